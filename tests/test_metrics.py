import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from pixelproof.core.errors import UserError
from pixelproof.evaluation.comparison import Comparison, HeldOut, in_common
from pixelproof.evaluation.metrics import Results
from pixelproof.evaluation.occlusion import heat_map
from pixelproof.evaluation.uncertainty import intervals
from pixelproof.models.calibration import calibrate, softmax, threshold_for, unsure_below


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 1000), st.integers(2, 6), st.integers(4, 60), st.booleans())
def test_scores_agree_with_scikit_learn(seed, classes, count, one_absent):
    rng = np.random.default_rng(seed)
    labels = np.r_[0, 1, rng.integers(classes - (one_absent and classes > 2), size=count)]
    probabilities = softmax(rng.integers(3, size=(len(labels), classes)) + np.eye(classes)[labels])  # with ties
    predictions = probabilities.argmax(1)
    results, pair = Results(labels, predictions, probabilities), (labels, predictions)
    expected = {
        "accuracy": sk.accuracy_score(*pair),
        "balanced_accuracy": sk.balanced_accuracy_score(*pair),
        "matthews": sk.matthews_corrcoef(*pair),
        "log_loss": sk.log_loss(labels, probabilities, labels=range(classes)),
        "auc": np.mean([sk.roc_auc_score(labels == label, probabilities[:, label]) for label in set(labels)]),
    }
    for mean, ending in [("macro", "_macro"), ("weighted", "_weighted"), ("binary", "")][: 2 + (classes == 2)]:
        three = sk.precision_recall_fscore_support(*pair, average=mean, zero_division=0)[:3]
        expected |= dict(zip((name + ending for name in ("precision", "recall", "f1")), three, strict=True))
        expected[f"f_beta{ending}"] = sk.fbeta_score(*pair, beta=2, average=mean, zero_division=0)
    scores, each = results.scores(beta=2), results.tally().per_class(2)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    per_class = sk.precision_recall_fscore_support(*pair, labels=range(classes), zero_division=0)[:3]
    assert np.allclose([each["precision"], each["recall"], each["f1"]], per_class)
    assert np.allclose(each["specificity"], [sk.recall_score(labels != k, predictions != k) for k in range(classes)])
    assert (results.confusion() == sk.confusion_matrix(*pair, labels=range(classes))).all()
    micro = sk.roc_auc_score(np.eye(classes)[labels].ravel(), probabilities.ravel())
    overall = micro if classes > 2 else sk.roc_auc_score(labels, probabilities[:, 1])
    assert results.overall_curve().auc() == pytest.approx(overall)
    assert np.allclose(
        results.curve(1).precision[::-1], sk.precision_recall_curve(labels == 1, probabilities[:, 1])[0][:-1]
    )


def simulated(rng, groups, size, accuracy):
    """Three classes, and groups whose images are mostly right or wrong together."""
    labels = np.repeat(rng.choice(3, groups, p=[0.5, 0.3, 0.2]), size)
    luck = np.where(rng.random(groups * size) < 0.8, np.repeat(rng.random(groups), size), rng.random(groups * size))
    predictions = np.where(luck < accuracy, labels, (labels + 1) % 3)
    return Results(labels, predictions, np.eye(3)[predictions]), np.repeat(np.arange(groups), size)


@pytest.mark.parametrize(("groups", "size", "accuracy"), [(300, 1, 0.8), (60, 1, 0.95), (60, 8, 0.8)])
def test_intervals_cover_the_truth_about_95_times_in_100(groups, size, accuracy):
    rng = np.random.default_rng(0)
    truth = simulated(rng, 300_000, 1, accuracy)[0].tally().headlines()
    found = [intervals(*simulated(rng, groups, size, accuracy)) for _ in range(400)]
    for name, value in truth.items():
        assert 0.92 <= np.mean([one[name][0] <= value <= one[name][1] for one in found]) <= 0.99, name


def test_no_mistakes_on_few_images_is_not_certainty():
    low, high = intervals(*simulated(np.random.default_rng(0), 20, 1, 1))["accuracy"]
    assert 0.8 < low < 0.92
    assert high == 1


def judged(rng, groups, size, accuracies):
    pairs = [simulated(rng, groups, size, accuracy) for accuracy in accuracies]
    labels = pairs[0][0].labels
    results = [Results(labels, np.where(one.right, labels, (labels + 1) % 3), one.probabilities) for one, _ in pairs]
    comparison = Comparison(list("abc"), labels, pairs[0][1], results, 0)
    return {comparison.judgement(run) for run in range(1, len(results))}


@pytest.mark.parametrize(("groups", "size", "models"), [(400, 1, 2), (50, 8, 2), (400, 1, 4)])
def test_equal_models_are_seldom_called_different(groups, size, models):
    rng = np.random.default_rng(0)
    assert np.mean([judged(rng, groups, size, [0.85] * models) != {"too close to call"} for _ in range(500)]) <= 0.06


def test_two_points_on_ten_thousand_images_are_found():
    rng = np.random.default_rng(0)
    assert np.mean([judged(rng, 10_000, 1, [0.85, 0.87]) == {"better"} for _ in range(50)]) >= 0.9


def test_runs_are_compared_on_what_both_held_out_with_the_newest_labels():
    def run(classes, hashes, labels, time):
        labels, hashes = np.array(labels), np.array(list(hashes))
        return HeldOut(np.array(classes), hashes, hashes, hashes, Results(labels, labels, np.eye(2)[labels]), time)

    comparison = in_common([run(["a", "b"], "wxyz", [0, 0, 1, 1], 1), run(["b", "a"], "zyxv", [1, 0, 1, 0], 2)], "test")
    assert (comparison.path.tolist(), comparison.relabelled) == (["x", "y", "z"], 1)
    assert [results.right.tolist() for results in comparison.results] == [[True, True, False], [True] * 3]
    with pytest.raises(UserError, match="no test image in common"):
        in_common([run(["a", "b"], "w", [0], 1), run(["a", "b"], "v", [0], 2)], "test")


@pytest.mark.parametrize("temperature", [0.2, 3, 1e5])
def test_calibration_finds_the_true_temperature(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    found, loss = calibrate(logits * temperature, labels)
    assert found == pytest.approx(temperature, rel=0.06)
    assert loss == pytest.approx(sk.log_loss(labels, softmax(logits * temperature / found)), abs=0.002)
    assert Results(labels, logits.argmax(1), softmax(logits)).scores(1)["calibration_error"] < 0.025
    assert Results(labels, logits.argmax(1), softmax(logits * 5)).scores(1)["calibration_error"] > 0.15


@given(st.integers(0, 1000), st.floats(0.5, 0.95))
def test_thresholds_meet_what_is_wanted_and_give_up_no_more(seed, wanted):
    rng = np.random.default_rng(seed)
    scores = np.r_[1, rng.random(200).round(2)]
    positive = rng.random(201) <= scores
    precision, recall, cuts = sk.precision_recall_curve(positive, scores)
    said = scores >= threshold_for(scores, positive, wanted, None)
    assert sk.precision_score(positive, said) >= wanted
    assert sk.recall_score(positive, said) == recall[precision >= wanted].max()
    said = scores >= threshold_for(scores, positive, None, wanted)
    assert sk.recall_score(positive, said) >= wanted
    assert sk.precision_score(positive, said) == precision[recall >= wanted].max()
    lowest = max(min(wanted, 0.75), cuts[precision[:-1] >= wanted].min())
    assert ((scores >= unsure_below(scores, positive, wanted)) == (scores >= lowest)).all()


@pytest.mark.parametrize("wanted", [(0.9, None), (None, 0.9)])
def test_a_threshold_falls_in_the_gap_between_separate_classes(wanted):
    scores = np.r_[np.linspace(0, 0.1, 50), np.linspace(0.9, 1, 50)]
    assert threshold_for(scores, scores > 0.5, *wanted) == pytest.approx(0.5)


def test_a_guess_is_unsure_even_when_validation_held_no_mistake():
    assert 0.52 < unsure_below(np.linspace(0.9, 1, 16), np.ones(16, bool), 0.95) < 0.9


def test_a_heat_map_finds_what_the_model_looks_at():
    image = np.zeros((24, 24, 1), np.uint8)
    image[5:7, 17:19] = image[18:20, 3:5] = 255
    heat = heat_map(lambda batch: softmax(np.outer(batch[:, 5, 17, 0] / 50, [1, 0])), image)
    assert (heat[5, 17], heat[18, 3]) == (1, 0)
