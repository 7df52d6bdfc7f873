"""Settle the `auto` values of a fit. Each is a function of the data and the other settings alone."""

import math
from collections.abc import Mapping
from typing import Any

from pixelproof.augment.transform import STRENGTHS
from pixelproof.backbones.catalog import DEFAULT
from pixelproof.core.errors import UserError
from pixelproof.core.kinds import SCIKIT_LEARN, refuse_unused
from pixelproof.core.settings import AUTO, Params
from pixelproof.models.examples import Task
from pixelproof.models.head import HIDDEN

# effort: the first block's width, and the epochs for 45,000 images
EFFORTS = {"quick": (32, 4), "normal": (32, 13), "thorough": (64, 14)}
HEAD_TRIALS = 4  # a head does about as well over a wide range of settings
SEARCH_BUDGET = 2.4e12  # floating-point operations, for `tune.trials: auto`
STEP_COST = 1.5e9  # what a step costs before it does any arithmetic, on the same scale


def make_plan(params: Params, task: Task, policy: Mapping[str, Any], tuned: Mapping[str, Any]) -> Params:
    """The user's values come first, then the tuned ones, then the defaults."""
    kind, facts = task.facts.kind, task.facts
    refuse_unused(params, kind)
    altering = [name for name in ("mirror", *STRENGTHS) if getattr(params.augment, name) not in (AUTO, 0)]
    if altering and not params.augment.copies and not alters_batches(params, kind):
        raise UserError(
            f"params.yaml: augment.{altering[0]} is set, but with these settings a {kind} model sees no fresh "
            "augmentation. Set augment.copies to 1 or more, or set it back to auto."
        )
    if (params.train.wanted_precision or params.train.wanted_recall) and len(facts.classes) > 2:
        raise UserError(
            f"params.yaml: train.wanted_precision and train.wanted_recall need two classes, and there are "
            f"{len(facts.classes)}. Set preprocess.positive to the class that matters."
        )
    plan = params.settle(tuned).settle(
        {"model.kind": kind, "train.class_weights": "partial" if facts.imbalance > 5 else False}
    )
    plan = plan.settle(_defaults(kind, plan, task))
    if kind in ("plain_cnn", "mlp") and params.dropout != AUTO:
        layers = plan.model.head + (plan.model.block if kind == "plain_cnn" else [])
        if "dropout" not in layers:
            raise UserError("params.yaml: dropout is set, but no layer is a bare `dropout`. Add one to model.head.")
    if kind == "cnn" and plan.train.epochs < 8:  # too few epochs to overfit, so shifts would only slow learning
        plan = plan.settle({"augment.shift": 0.0})
    plan = plan.settle(policy)
    if kind in ("cnn", "plain_cnn") and len(plan.filters) == 1:
        blocks = 2 if kind == "cnn" and facts.tiny else 3
        plan = plan.replace({"filters": [plan.filters[0] * 2**block for block in range(blocks)]})
    return plan


def alters_batches(params: Params, kind: str) -> bool:
    return params.augment.fresh and kind not in SCIKIT_LEARN and (kind != "pretrained" or params.model.fine_tune)


def _defaults(kind: str, plan: Params, task: Task) -> dict[str, Any]:
    count = len(task.train)
    if kind in SCIKIT_LEARN:
        scaling = "channel" if kind == "sgd" else "none"
        return {
            "model.scaling": scaling,
            "model.alpha": 1e-4,
            "model.trees": 100,
            "model.leaf_size": 1,
            "train.epochs": 1000,
        }
    shared = {"lr": 1e-3, "dropout": 0.25, "filters": [32], "train.optimizer": "adam", "train.label_smoothing": 0.0}
    if kind == "pretrained":
        epochs = max(10, math.ceil(300 / math.ceil(count / 64)))
        return shared | {
            "model.backbone": DEFAULT,
            "train.batch_size": 64,
            "train.epochs": epochs,
            "train.label_smoothing": 0.2,
        }
    if kind == "cnn":
        effort = "normal" if plan.train.effort == AUTO else plan.train.effort
        width, epochs = EFFORTS[effort]
        # A small set gains from more passes, unless its images are too small for augmentation to vary them.
        most = 0.75 if task.facts.tiny else 4
        epochs = max(2, round(epochs * min(most, (45_000 / count) ** 0.25)))
        batch = min(256, max(16, 2 ** round(math.log2(count**0.5 * 1.5))))
        return shared | {
            "dropout": 0.0, "filters": [width], "train.effort": effort, "train.epochs": epochs,
            "train.batch_size": batch, "train.label_smoothing": 0.2,
        }  # fmt: skip
    return shared | {
        "model.scaling": "channel",
        "model.block": ["conv same", "conv same", "batch_norm", "pool", "dropout"],
        "model.head": ["dense 256", "batch_norm", "dropout"],
        "train.batch_size": 32,
        "train.epochs": 10,
    }


def affordable_trials(plan: Params, task: Task) -> int:
    """As many trials as fit a fixed amount of arithmetic. A search of fewer than three is not worth starting."""
    rule, kind, count = task.facts.rule, plan.model.kind, len(task.train)
    area = rule.height * rule.width
    if kind == "constant":
        return 0
    if kind in SCIKIT_LEARN:
        cost = 2e5 * area * rule.channels * count
    elif task.embedded:
        each = task.embedded.train.originals.shape[1] * 20 * (HIDDEN + len(task.facts.classes))
        return HEAD_TRIALS if 3 * plan.train.epochs * count * each <= SEARCH_BUDGET else 0
    else:
        each = 3000 * area * rule.channels if kind == "mlp" else 120 * plan.filters[0] ** 2 * area
        cost = (
            plan.train.epochs * (count * each + math.ceil(count / plan.train.batch_size) * STEP_COST) + 100 * STEP_COST
        )
    trials = min(12, int(SEARCH_BUDGET // cost))
    return trials if trials >= 3 else 0
