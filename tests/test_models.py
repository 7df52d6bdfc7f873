import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, class_folders, planned, prepared, write

from pixelproof.commands.recipe import Recipe
from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_yaml
from pixelproof.core.params import checked, load_params
from pixelproof.evaluation.assessment import assess, verdict
from pixelproof.inference.classifier import Classifier
from pixelproof.models import loop
from pixelproof.models.fit import fit
from pixelproof.models.folds import make_folds
from pixelproof.models.loop import Diverged, Watch
from pixelproof.models.train import train_model

DIGITS = ROOT / "datasets" / "digits.yaml"


def assessed(dataset, values):
    data, task, plan = planned(dataset, values)
    train_model(data, task, plan, Watch(), "test")
    return assess(data, Classifier(paths.MODEL), map_arrays(paths.FINDINGS), 2)


def recipe(name):
    values = Recipe(**read_yaml(ROOT / "recipes" / f"{name}.yaml")).params
    return {key: value for key, value in values.items() if key != "dataset"}


def test_the_same_seed_gives_the_same_model_also_after_an_interruption(tmp_path, monkeypatch):
    _, task, plan = planned(
        class_folders(tmp_path), {"train.epochs": 4, "dropout": 0.3, "filters": 8, "augment.rotate": 9}
    )
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    whole, epochs = fit(task, plan, Watch()), []

    def interrupt(epoch, scores):
        if epoch == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(task, plan, Watch(interrupt, Path("checkpoints")))
    assert len(np.load("checkpoints/Training.npz")["history"]) == 2
    resumed = fit(task, plan, Watch(lambda epoch, _: epochs.append(epoch), Path("checkpoints")))
    assert (resumed.logits(task) == whole.logits(task)).all()
    assert (resumed.seen.history, epochs) == (whole.seen.history, [0, 1, 2, 3])
    assert (fit(task, plan.replace({"seed": 1}), Watch()).logits(task) != whole.logits(task)).any()


@pytest.mark.parametrize(("size", "precision"), [([8, 8], "float32"), ([9, 64], "auto"), ([64, 64], "auto")])
def test_the_fast_cnn_takes_any_small_size_and_fewer_images_than_a_batch(tmp_path, size, precision):
    values = {"preprocess.size": size, "train.batch_size": 256, "train.precision": precision, "filters": 16}
    assert assessed(class_folders(tmp_path), values).metrics["accuracy"] >= 0.8


@pytest.mark.parametrize("shape", [(288, 64), (72, 128)])
def test_muon_evens_out_singular_values_and_keeps_their_directions(shape):
    from pixelproof.networks.muon import _orthogonalised

    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    turned = left.T @ _orthogonalised(matrix).numpy() @ right.T
    assert np.abs(turned - np.diag(turned.diagonal())).max() < 1e-3
    assert 0.6 < turned.diagonal().min() < turned.diagonal().max() < 1.3


def test_batch_norm_keeps_up_with_a_short_training(tmp_path):
    values = {"model.kind": "plain_cnn", "model.scaling": "unit", "filters": [8, 8], "train.epochs": 20}
    assert assessed(class_folders(tmp_path), values).metrics["accuracy"] >= 0.9


def test_the_learning_curve_does_not_lag_while_images_are_small():
    values = {"preprocess.size": 32, "train.epochs": 2, "filters": 16}
    _, task, plan = planned(DIGITS, values)
    coarse, _ = fit(task, plan, Watch()).seen.history
    assert coarse["val_accuracy"] > max(0.9, coarse["train_accuracy"])


@pytest.mark.parametrize("sides", [(1, 1), (2, 5), (6, 4)])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1)])
def test_the_convolution_that_trains_answers_and_learns_as_the_stock_one(sides, precision, tolerance):
    from pixelproof.networks import tf
    from pixelproof.networks.precision import layer_options

    rng, results = np.random.default_rng(0), []
    images, kernel = (rng.uniform(-1, 1, shape).astype(np.float32) for shape in ((2, *sides, 8), (3, 3, 8, 8)))
    for dtype, conv, _ in (layer_options(precision), layer_options(None)):
        layer = conv(8, 3, padding="same", use_bias=False, dtype=dtype)
        layer.build(images.shape)
        layer.kernel.assign(kernel)
        with tf.GradientTape() as tape:
            outputs = tf.cast(layer(images), tf.float32)
        results.append([outputs.numpy(), tape.gradient(outputs, layer.trainable_variables)[0].numpy()])
    for ours, stock in zip(*results, strict=True):
        np.testing.assert_allclose(ours, stock, atol=tolerance)


def test_a_nan_names_its_likely_cause():
    _, task, plan = planned(DIGITS, {"model.kind": "mlp", "lr": 1e30, "train.optimizer": "sgd"})
    with pytest.raises(Diverged, match="lr, 1e"):
        fit(task, plan, Watch())


def test_early_stopping_keeps_the_best_epoch():
    _, task, plan = planned(DIGITS, {"model.kind": "mlp", "lr": 0.03, "train.epochs": 60, "train.patience": 2})
    fitted = fit(task, plan, Watch())
    losses = [epoch["val_loss"] for epoch in fitted.seen.history]
    assert np.argmin(losses) == len(losses) - 3 < 50
    kept = -loop.log_softmax(fitted.logits(task))[np.arange(len(task.validation)), task.validation.labels].mean()
    assert kept == pytest.approx(min(losses), rel=1e-4)


def test_a_class_at_100_to_1_is_learnt_and_the_report_leads_with_a_balanced_score(tmp_path):
    rng = np.random.default_rng(0)
    y = np.concatenate([np.arange(4848) % 101 == 0, np.arange(2000) % 4 == 0]).astype(int)  # 500 to measure recall on
    x = rng.integers(0, 200, (len(y), 8, 8), np.uint8)
    x[y == 1, 2:6, 2:6] += 55
    np.savez(tmp_path / "set.npz", x_train=x[:4848], y_train=y[:4848], x_test=x[4848:], y_test=y[4848:])
    assessment = assessed(tmp_path / "set.npz", {"filters": 8})
    assert min(assessment.metrics["recall"], assessment.metrics["precision"]) >= 0.75
    assert verdict(assessment)[0].startswith("Balanced accuracy")


def test_nothing_learns_from_the_test_split_and_all_of_it_is_scored(tmp_path):
    """The notebooks standardise test images by their own statistics, and drop the last partial batch."""
    digits, outcomes = prepared(DIGITS).data, []
    x, y = digits.pixels, digits.label
    others = np.concatenate([x[1500:1537], 255 - x[1537:]])
    for x_test, y_test in ((x[1500:], y[1500:]), (x[1500:], y[:1499:-1]), (others, y[1500:])):
        np.savez(tmp_path / "set.npz", x_train=x[:1500], y_train=y[:1500], x_test=x_test, y_test=y_test)
        outcomes.append(
            assessed(tmp_path / "set.npz", {"model.kind": "mlp", "model.scaling": "pixel", "train.epochs": 3})
        )
    honest, shuffled, inverted = (outcome.test.probabilities for outcome in outcomes)
    assert len(honest) == outcomes[0].metrics["test_images"] == 297
    assert outcomes[0].metrics["accuracy"] > 0.85 > 0.3 > outcomes[1].metrics["accuracy"]
    assert (honest == shuffled).all()
    assert (honest[:37] == inverted[:37]).all()


def test_the_dog_recipe_has_every_layer_wired_in(tmp_path):
    """The notebooks wire a layer to the wrong input, and so lose it."""
    from pixelproof.networks.plain import plain_network

    _, task, plan = planned(class_folders(tmp_path, "abcdef", each=3), recipe("dog-breeds-cnn"))
    model = plain_network(task, plan)
    block = ["Conv2D", "Conv2D", "BatchNormalization", "MaxPooling2D", "Dropout"]
    assert model.count_params() == 38_556_326
    assert [type(layer).__name__ for layer in model.layers] == [
        "Rescaling",
        *block * 3,
        "Flatten",
        "Dense",
        "BatchNormalization",
        "Dropout",
        "Dense",
    ]
    assert all(after.input is before.output for before, after in zip(model.layers, model.layers[1:], strict=False))


def test_all_nine_recipes_are_valid(tmp_path):
    files = list((ROOT / "recipes").glob("*.yaml"))
    assert len(files) == 9
    for file in files:
        values = checked(recipe(file.stem), file.name)
        text = load_params(ROOT / "params.yaml").replace(values).model_dump_json(warnings=False)
        assert load_params(write(tmp_path / "params.yaml", text)).model.kind == values["model.kind"]


def test_blocks_that_shrink_the_image_to_nothing():
    _, task, plan = planned(DIGITS, {"model.kind": "plain_cnn", "model.block": ["conv valid", "pool"]})
    with pytest.raises(UserError, match="to nothing"):
        fit(task, plan, Watch())


def test_a_custom_model_that_is_broken():
    write(paths.CUSTOM_MODEL, (ROOT / "custom_model.py").read_text().replace("Dense(classes)", "Dense(3)"))
    with pytest.raises(UserError, match="must give 10 numbers"):
        fit(*planned(DIGITS, {"model.kind": "custom"})[1:], Watch())


def test_cross_validation_is_stratified_keeps_groups_and_is_out_of_fold(tmp_path):
    for file in list(class_folders(tmp_path, each=40).rglob("*.png")):
        shutil.copy(file, file.with_suffix(".copy.png"))
    values = {"model.kind": "forest", "model.trees": 20, "train.folds": 3}
    data, _, plan = planned(tmp_path, values)
    folds = make_folds(data, plan)
    assert sorted(np.concatenate(folds)) == data.rows("train", "validation").tolist()
    assert sum(len(set(data.group[fold])) for fold in folds) == len(set(data.group[np.concatenate(folds)]))
    assert np.ptp([np.bincount(data.label[fold]) for fold in folds], axis=0).max() <= 2

    noise = np.random.default_rng(0).integers(0, 256, (300, 8, 8), np.uint8)
    np.savez("noise.npz", x_train=noise, y_train=np.arange(300) % 2)
    assert assessed("noise.npz", values).metrics["cv_accuracy"] < 0.62  # a forest knows its own images by heart


def test_a_threshold_is_chosen_on_validation_and_saved():
    values = {
        "model.kind": "sgd",
        "preprocess.positive": "8",
        "preprocess.validation": 0.3,
        "train.wanted_recall": 0.97,
    }
    assessment = assessed(DIGITS, values)
    assert assessment.validation.scores(1)["recall"] >= 0.97
    assert (assessment.test.predictions != assessment.test.probabilities.argmax(1)).any()
    answers = Classifier(paths.MODEL).predict(assessment.data.pixels[assessment.rows])
    assert [answer.prediction == "8" for answer in answers] == assessment.test.predictions.astype(bool).tolist()


def test_flipped_labels_lead_the_list_of_suspects():
    digits, rng = prepared(DIGITS).data, np.random.default_rng(0)
    flipped = rng.random(len(digits.label)) < 0.05
    np.savez(
        "set.npz", x_train=digits.pixels, y_train=(digits.label + flipped * rng.integers(1, 10, len(flipped))) % 10
    )
    assessment = assessed("set.npz", {"filters": 16, "train.epochs": 8})
    ranked = flipped[assessment.suspects]
    assert (assessment.rivals == digits.label[assessment.suspects])[ranked].mean() >= 0.8
    assert ranked[: round(0.075 * len(ranked))].sum() >= 0.8 * ranked.sum()
