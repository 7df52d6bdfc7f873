import numpy as np
import pytest
from helpers import ROOT, class_folders, picture, planned, prepared
from hypothesis import given
from hypothesis import strategies as st

from pixelproof.augment.mirror import mirroring_is_safe
from pixelproof.augment.transform import STRENGTHS, alter
from pixelproof.core.errors import UserError
from pixelproof.core.settings import AugmentSettings

NOTHING = AugmentSettings(mirror=False, **dict.fromkeys(STRENGTHS, 0))
BATCH = np.stack([np.asarray(picture(seed)) for seed in range(32)])


def altered(images=BATCH, **policy):
    return alter(images, NOTHING.replace(policy), np.random.default_rng(0))


@given(st.integers(8, 20), st.integers(8, 20), st.sampled_from([1, 3]), st.sets(st.sampled_from(STRENGTHS)))
def test_shape_type_and_input_are_kept(height, width, channels, names):
    images = BATCH[:, :height, :width, :channels].copy()
    result = altered(images, mirror=True, **dict.fromkeys(names, 0.4))
    assert (result.shape, result.dtype) == (images.shape, np.uint8)
    assert (images == BATCH[:, :height, :width, :channels]).all()


@pytest.mark.parametrize("name", STRENGTHS)
def test_each_change_grows_with_its_strength(name):
    unit = 60 if name in ("rotate", "shear") else 1
    faint, weak, strong = (
        np.abs(altered(**{name: unit * share}).astype(int) - BATCH).mean() for share in (1e-5, 0.1, 0.4)
    )
    assert faint < 0.01 < weak < strong


def test_about_half_are_mirrored():
    mirrored, same = ((altered(mirror=True) == images).all((1, 2, 3)) for images in (BATCH[:, :, ::-1], BATCH))
    assert (mirrored ^ same).all()
    assert 8 < mirrored.sum() < 24


def test_rotation_turns_about_the_centre_within_its_limit():
    dots = np.zeros((200, 41, 41, 1), np.uint8)
    dots[:, 19:22, 34:37] = 255
    weights = altered(dots, rotate=30)[..., 0].astype(float)
    y, x = ((weights * (grid - 20)).sum((1, 2)) / weights.sum((1, 2)) for grid in np.mgrid[:41, :41])
    assert np.hypot(x, y) == pytest.approx(15, abs=0.2)
    assert 28 < np.degrees(np.abs(np.arctan2(y, x))).max() < 30.5


def test_validation_images_are_never_copied_into_training(tmp_path):
    """The notebooks take validation images after augmenting."""
    data, task, _ = planned(
        class_folders(tmp_path), {"augment.copies": 4, "augment.originals": False, "augment.rotate": 30}
    )
    assert sorted(task.train.rows) == sorted(np.repeat(data.rows("train"), 4))
    assert (task.train.read() != data.pixels[task.train.rows]).any((1, 2, 3)).all()
    assert (task.validation.read() == data.pixels[data.rows("validation")]).all()


def test_augmentation_that_would_change_nothing_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"augment\.copies"):
        planned(class_folders(tmp_path), {"model.kind": "sgd", "augment.rotate": 30})


def is_safe(pixels, labels):
    return mirroring_is_safe(pixels, labels, np.arange(len(labels)))


def test_digits_are_not_mirrored_even_without_their_card():
    data = prepared(ROOT / "datasets" / "digits.yaml").data
    assert not is_safe(data.pixels, data.label)


def test_left_and_right_classes_are_not_mirrored_even_among_others():
    rng, labels = np.random.default_rng(0), np.arange(1200) % 6
    wedge, images = np.tri(8, dtype=np.uint8)[..., None] * 150, rng.integers(0, 60, (1200, 24, 24, 1), np.uint8)
    marks = [
        wedge,
        wedge[:, ::-1],
        np.full_like(wedge, 150),
        np.full_like(wedge, 60),
        wedge * 0,
        np.indices((8, 8, 1))[0].astype(np.uint8) % 2 * 150,
    ]
    for image, label, (y, x) in zip(images, labels, rng.integers(0, 17, (1200, 2)), strict=True):
        image[y : y + 8, x : x + 8] += marks[label]
    assert not is_safe(images, labels)
    assert is_safe(images[labels > 1], labels[labels > 1])
    assert not is_safe(images, rng.permutation(labels))  # nothing learnt, so nothing shown
