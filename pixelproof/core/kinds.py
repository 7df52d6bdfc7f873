"""Which settings each kind of model has a use for."""

from pixelproof.core.errors import UserError
from pixelproof.core.settings import Params

_GRADIENTS = {"lr", "dropout", "train.epochs", "train.batch_size", "train.label_smoothing", "train.class_weights"}
_PLAIN = _GRADIENTS | {"model.scaling", "train.optimizer", "train.patience"}
USES = {
    "cnn": _GRADIENTS | {"filters", "train.effort", "train.precision", "train.patience"},
    "pretrained": _GRADIENTS | {"model.backbone", "model.fine_tune"},
    "plain_cnn": _PLAIN | {"filters", "train.precision", "model.block", "model.head"},
    "mlp": _PLAIN | {"model.head"},
    "custom": _PLAIN | {"filters"},
    "sgd": {"model.alpha", "model.scaling", "train.epochs", "train.class_weights"},
    "forest": {"model.trees", "model.leaf_size", "train.class_weights"},
    "constant": set(),
}
SCIKIT_LEARN = ("sgd", "forest", "constant")


def unused_by(kind: str) -> set[str]:
    return set().union(*USES.values()) - USES[kind]


def refuse_unused(params: Params, kind: str) -> None:
    """A setting that changes nothing would make an experiment lie."""
    values, defaults = params.flat(), Params().flat()
    for name in sorted(unused_by(kind) & values.keys()):
        if values[name] != defaults[name]:
            users = ", ".join(other for other in USES if name in USES[other])
            default = {None: "null", False: "false"}.get(defaults[name], defaults[name])
            raise UserError(
                f"params.yaml: {name} is {values[name]}, but a {kind} model does not use it. "
                f"Set it to {default}, or set model.kind to one that does: {users}."
            )
