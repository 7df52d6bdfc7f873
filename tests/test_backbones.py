import json
import shutil

import numpy as np
import pytest
from helpers import class_folders, planned, prepared, write
from safetensors.numpy import save_file
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from pixelproof.backbones.catalog import NAMED, find_backbone
from pixelproof.backbones.embed import Embedder
from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays
from pixelproof.core.errors import UserError
from pixelproof.inference.classifier import Classifier
from pixelproof.models.examples import Examples, Task
from pixelproof.models.fit import fit
from pixelproof.models.head import Head
from pixelproof.models.loop import Watch, run_epochs
from pixelproof.models.suspects import left_out_margins
from pixelproof.models.train import train_model


def test_photographs_get_a_pretrained_model_that_learns_from_ten_images_a_class(real, backbone, tmp_path):
    backbone("auto")
    for folder in (real("dogs6") / "train").iterdir():
        for file in sorted(folder.iterdir())[:10]:
            write(tmp_path / "train" / folder.name / file.name, file.read_bytes())
    shutil.copytree(real("dogs6") / "test", tmp_path / "test")
    moved = sorted((tmp_path / "train").glob("*/*"))[0]
    moved = moved.rename(sorted((tmp_path / "train").iterdir())[1] / "mislabelled.jpg")
    data, task, plan = planned(tmp_path)
    train_model(data, task, plan, Watch(), "test")
    margins = map_arrays(paths.FINDINGS)["margin"]
    assert tmp_path / data.path[data.rows("train", "validation")[margins.argmin()]] == moved
    assert margins.min() < 0
    test = data.rows("test")
    assert data.facts.kind == "pretrained"
    assert (Classifier(paths.MODEL).probabilities(data.pixels[test]).argmax(1) == data.label[test]).mean() >= 0.95


def test_the_head_learns_what_no_linear_layer_can_and_resumes_exactly(tmp_path):
    data, _, plan = planned(class_folders(tmp_path, "ab", each=5), {"model.kind": "mlp", "lr": 0.01, "dropout": 0})
    features = np.random.default_rng(0).normal(size=(1200, 4)).astype(np.float32)
    rows, labels = np.arange(1200), (features[:, 0] * features[:, 1] > 0).astype(int)
    examples = Examples(features, features[:0], rows, rows, labels)
    task = Task(data.facts, examples[rows[:1000]], examples[rows[1000:]])
    head, resumed = Head(task, plan), Head(task, plan.replace({"seed": 1}))
    assert run_epochs(head, task, plan, Watch()).history[-1]["val_accuracy"] > 0.9
    resumed.restore(head.state())
    for learner in (head, resumed):
        run_epochs(learner, task, plan, Watch())
    assert (resumed.logits(features) == head.logits(features)).all()


def test_the_head_steps_as_keras_would(tmp_path):
    from pixelproof.networks import keras, tf

    values = {"model.kind": "mlp", "lr": 0.01, "dropout": 0.25, "train.label_smoothing": 0.2}
    data, _, plan = planned(class_folders(tmp_path, each=5), values | {"train.class_weights": "partial"})
    inputs = np.random.default_rng(0).normal(size=(60, 6)).astype(np.float32)
    rows, labels = np.arange(60), np.repeat([0, 1, 2], [40, 15, 5])
    examples = Examples(inputs, inputs[:0], rows, rows, labels)
    head = Head(Task(data.facts, examples, examples), plan)
    linear, bias, inward, outward = variables = [tf.Variable(array) for array in head.weights]
    adam, loss = keras.optimizers.Adam(0.01, epsilon=1e-9), keras.losses.CategoricalCrossentropy(True, 0.2)
    for step in range(6):
        head.step(inputs, labels, 0, np.random.default_rng(step), None)
        kept = np.frombuffer(np.random.default_rng(step).bytes(inputs.size), np.uint8).reshape(inputs.shape) >= 64
        features = tf.constant((inputs - head.mean) * head.scale * kept / 0.75, tf.float32)
        with tf.GradientTape() as tape:
            logits = features @ linear + bias + tf.nn.relu(features @ inward) @ outward
            value = loss(np.eye(3)[labels], logits, np.array([1, 1, 1.6])[labels] / 1.05)
        adam.apply(tape.gradient(value, variables), variables)
    for ours, theirs in zip(head.weights, variables, strict=True):
        assert np.abs(ours - theirs.numpy()).mean() < 1e-4


def test_a_label_is_judged_as_by_a_regression_that_never_saw_its_group():
    rng = np.random.default_rng(0)
    rows, truth = np.arange(90), np.arange(90) % 3
    inputs = (rng.normal(size=(90, 200)) + 0.5 * rng.normal(size=(3, 200))[truth]).astype(np.float32)
    labels = (truth + (rows < 4)) % 3
    inputs[89], labels[89], groups = inputs[0], labels[0], np.where(rows > 80, rows % 89 % 3, rows)  # 89 copies 0
    margins, rivals = left_out_margins(Examples(inputs, inputs[:0], rows, rows, labels), groups, 3)
    assert np.flatnonzero(margins < 0).tolist() == [0, 1, 2, 3, 89]
    assert rivals[margins < 0].tolist() == [0, 1, 2, 0, 0]

    features = (inputs - inputs.mean(0)) / (inputs.std(0) + 0.1 * np.median(inputs.std(0)))
    shares = np.bincount(labels) / 90
    ridge, targets = Ridge(200, fit_intercept=False), np.eye(3)[labels] - shares
    scores = cross_val_predict(ridge, features, targets, groups=groups, cv=LeaveOneGroupOut()) + shares
    given = scores[rows, labels]
    scores[rows, labels] = -np.inf
    assert margins == pytest.approx((given - scores.max(1)).clip(-1, 1), abs=1e-3)


def test_added_images_alone_are_decoded_and_embedded(backbone, tmp_path):
    counts = []
    for seed, each in enumerate((6, 1)):
        result = prepared(class_folders(tmp_path, each=each, size=80, seed=seed))
        pixels = result.data.pixels
        embedder = Embedder(backbone("auto"), pixels.shape[1:])
        features = np.concatenate(list(embedder.stream(pixels, np.ones(len(pixels), bool)).pieces))
        assert (features == embedder.model(pixels)).all()
        counts.append((len(pixels) - result.reused, embedder.computed))
    assert counts == [(18, 18), (3, 3)]


def test_fine_tuning_spares_early_layers_and_batch_norm_and_is_kept_only_if_better(backbone, tmp_path, monkeypatch):
    from pixelproof.networks.pretrained import unfreeze_last_blocks, with_head

    resnet = backbone("resnet18")
    values = {"model.backbone": "resnet18", "model.fine_tune": True, "preprocess.size": 72}
    monkeypatch.setattr("pixelproof.networks.learners.FINE_TUNING_RATE", 30)  # far too high
    _, task, plan = planned(class_folders(tmp_path, each=30, size=72), values | {"preprocess.validation": 0.3})
    model = with_head(resnet, (72, 72, 3), Head(task.embedded, plan))
    unfreeze_last_blocks(model)
    names = " ".join(variable.path for variable in model.trainable_variables)
    assert ("stack3" in names, "head" in names, "stack0" in names, "_bn" in names) == (True, True, False, False)

    fitted, frozen = (fit(task, plan.replace({"model.fine_tune": on}), Watch()) for on in (True, False))
    assert fitted.chosen == {"model.kept": "frozen"}
    assert len(fitted.seen.history) > len(frozen.seen.history)
    assert (fitted.logits(task) == frozen.logits(task)).all()


def random_b5(folder):
    """EfficientNet-B5's tensors as timm names and shapes them."""
    rng, tensors = np.random.default_rng(0), {}

    def convolution(name, outputs, inputs, side, norm=None):
        tensors[f"{name}.weight"] = rng.normal(0, (inputs * side**2) ** -0.5, (outputs, inputs, side, side))
        if norm:
            tensors.update({f"{norm}.{part}": rng.uniform(0.5, 1, outputs) for part in ("weight", "running_var")})
            tensors.update({f"{norm}.{part}": rng.normal(0, 0.1, outputs) for part in ("bias", "running_mean")})
        else:
            tensors[f"{name}.bias"] = rng.normal(0, 0.1, outputs)

    convolution("conv_stem", width := 48, 3, 3, "bn1")
    for stage, (blocks, outputs, side) in enumerate(
        zip((3, 5, 5, 7, 7, 9, 3), (24, 40, 64, 128, 176, 304, 512), (3, 3, 5, 3, 5, 5, 3), strict=True)
    ):
        for block in (f"blocks.{stage}.{number}" for number in range(blocks)):
            inner = 6 * width if stage else width
            if stage:
                convolution(f"{block}.conv_pw", inner, width, 1, f"{block}.bn1")
            convolution(f"{block}.conv_dw", inner, 1, side, f"{block}.bn{1 + bool(stage)}")
            convolution(f"{block}.se.conv_reduce", width // 4, inner, 1)
            convolution(f"{block}.se.conv_expand", inner, width // 4, 1)
            convolution(
                f"{block}.conv_pw{'l' * bool(stage)}", width := outputs, inner, 1, f"{block}.bn{2 + bool(stage)}"
            )
    convolution("conv_head", 2048, width, 1, "bn2")
    config = {"input_size": [3, 448, 448], "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    write(folder / "config.json", json.dumps({"architecture": "efficientnet_b5", "pretrained_cfg": config}))
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, folder / "model.safetensors")
    return tensors


def test_efficientnet_b5_takes_every_weight_of_a_local_file(tmp_path):
    from pixelproof.networks.backbone import feature_extractor

    tensors = random_b5(tmp_path)
    assert sum(tensor.size for name, tensor in tensors.items() if "running" not in name) == 28_340_784  # as in timm
    model = feature_extractor(find_backbone(str(tmp_path)), (96, 96, 3))
    loaded = sorted(np.abs(weight.numpy().astype(float)).sum() for weight in model.weights)
    assert loaded == pytest.approx(sorted(np.abs(tensor).sum() for tensor in tensors.values()), rel=1e-6)


def test_weights_that_cannot_be_had_stop_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"set model\.backbone in params.yaml to that folder"):
        find_backbone("auto")
    with pytest.raises(UserError, match="Did you mean resnet18"):
        find_backbone("resnt18")
    with pytest.raises(UserError, match="is incomplete"):
        find_backbone(str(tmp_path))


def test_a_downloaded_backbone_is_found_offline_by_name_and_by_id(backbone, monkeypatch):
    folder = backbone("resnet18").folder
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert find_backbone("ResNet-18").folder == find_backbone("@".join(NAMED["resnet18"][:2])).folder == folder


def test_a_knob_that_a_backbone_does_not_use_is_an_error(backbone, tmp_path):
    backbone("auto")
    with pytest.raises(UserError, match="pretrained model does not use it"):
        planned(class_folders(tmp_path, each=3, size=80), {"filters": 32})
