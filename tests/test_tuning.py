import pytest
from helpers import ROOT, planned, settings

from pixelproof.core.settings import AUTO, Range
from pixelproof.models.plan import make_plan
from pixelproof.tuning.search import search
from pixelproof.tuning.space import search_space, trial_count

DIGITS = ROOT / "datasets" / "digits.yaml"
STILL = {f"augment.{name}": 0 for name in ("mirror", "shift", "rotate", "zoom", "shear", "brightness", "contrast")}


def searched(values, space, count, ran=None):
    params = settings(DIGITS, values).replace({"tune.space": {name: Range(**bounds) for name, bounds in space.items()}})
    return search("study", count, params, planned(DIGITS, values)[1], STILL, (ran if ran is not None else []).append)


def test_the_defaults_go_first_and_more_trials_continue_the_study():
    arguments, ran = (
        ({"model.kind": "sgd", "train.epochs": 5}, {"model.alpha": {"low": 1e-3, "high": 1, "log": True}}),
        [],
    )
    three, five, again = (searched(*arguments, count, ran) for count in (3, 5, 3))
    assert three["trials"][0]["values"] == {"model.alpha": 1e-4}
    assert [trial["number"] for trial in ran] == [0, 1, 2, 3, 4]
    assert len({trial["values"]["model.alpha"] for trial in five["trials"]}) == 5
    assert again == three


def test_a_trial_that_diverges_fails_alone_and_augmentation_can_be_searched():
    values = {"model.kind": "mlp", "train.epochs": 1, "train.optimizer": "sgd"}
    tuned = searched(values, {"lr": {"choices": [1e30]}, "augment.rotate": {"low": 5, "high": 20}}, 3)
    assert [trial["state"] for trial in tuned["trials"]] == ["complete", "diverged", "diverged"]
    assert 5 <= tuned["trials"][1]["values"]["augment.rotate"] <= 20
    assert tuned["values"] == {"lr": 1e-3, "augment.rotate": 0}


def test_hopeless_trials_are_pruned():
    tuned = searched({"model.kind": "mlp", "train.epochs": 3}, {"lr": {"low": 1e-7, "high": 1e-5, "log": True}}, 6)
    assert "pruned" in {trial["state"] for trial in tuned["trials"]}


def test_a_users_value_beats_the_tuned_one():
    params, task = settings(DIGITS, {"lr": 0.5}), planned(DIGITS)[1]
    plan = make_plan(params, task, STILL, {"lr": 0.1, "dropout": 0.2, "filters": [8]})
    assert (plan.lr, plan.dropout, plan.filters) == (0.5, 0.2, [8, 16])


@pytest.mark.parametrize(
    ("values", "tunes"), [({}, True), ({"train.epochs": 2000}, False), ({"model.kind": "constant"}, False)]
)
def test_auto_tunes_only_where_it_is_cheap(values, tunes):
    params = settings(DIGITS, values).replace({"tune.space": {"lr": Range(low=1, high=2)}})
    assert params.tune.trials == AUTO
    assert (trial_count(params, planned(DIGITS, values)[1], STILL) >= 3) == tunes
    assert not search_space(params, "forest")
