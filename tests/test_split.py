from collections import defaultdict

import numpy as np
import pytest
from helpers import ROOT, class_folders, encoded, picture, prepared, table_of, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.reading import found_copies
from pixelproof.core.settings import PreprocessSettings
from pixelproof.data.duplicates import near_copies
from pixelproof.data.split import EXCEPTION, split_images
from pixelproof.sources.listing import Entry

IMAGES = st.tuples(st.sampled_from("abc"), st.integers(0, 150), st.integers(0, 60))


def listing(images, prefix=""):
    """Hashes repeat, and a third of the images have a named group."""
    return [
        Entry(f"{prefix}{number}", label, group=f"{prefix}g{group}" * (group < 20), hash=f"{prefix}{content}")
        for number, (label, content, group) in enumerate(images)
    ]


def outcome(entries, near=(), seed=0):
    split = split_images(entries, np.array(near, int).reshape(-1, 2), PreprocessSettings(split_seed=seed))
    return {
        e.path: (side, EXCEPTION in "".join(notes))
        for e, side, notes in zip(entries, split.side, split.notes, strict=True)
    }


@given(
    st.lists(IMAGES, min_size=20, max_size=80),
    st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=5),
    st.integers(0, 30),
)
def test_no_group_spans_two_splits(images, near, given_test):
    entries = listing(images)
    for entry in entries[:given_test]:
        entry.split = "test"
    sides, seen = outcome(entries, near), defaultdict(set)
    for entry in entries:
        for key in (entry.hash, entry.group or entry.hash):
            seen[key].add(sides[entry.path][0])
    for first, second in near:
        seen[first, second] = {sides[str(first)][0], sides[str(second)][0]}
    assert all(len(found - {"skipped"}) <= 1 for found in seen.values())


@given(st.lists(IMAGES, min_size=5, max_size=60), st.randoms())
def test_file_order_changes_nothing(images, random):
    entries = listing(images)
    assert outcome(entries) == outcome(random.sample(entries, len(entries)))


@given(st.lists(IMAGES, min_size=10, max_size=80), st.lists(IMAGES, max_size=40))
def test_added_images_move_no_others_without_saying_so(images, added):
    before, after = outcome(listing(images)), outcome(listing(images) + listing(added, "new"))
    for path, (side, exception) in before.items():
        assert side == after[path][0] or exception or after[path][1] or "skipped" in (side, after[path][0])


def test_shares_follow_the_settings_and_the_seed():
    entries = [Entry(str(number), "ab"[number % 2], hash=str(number)) for number in range(5000)]
    sides = [side for side, _ in outcome(entries).values()]
    assert (sides.count("test") / 5000, sides.count("validation") / 5000) == pytest.approx((0.2, 0.08), abs=0.015)
    assert outcome(entries, seed=1) != outcome(entries)


def test_renaming_moves_nothing(tmp_path):
    before = table_of(class_folders(tmp_path))
    for file in list(tmp_path.rglob("*.png")):
        file.rename(file.with_name(f"z{file.name}"))
    assert {path.replace("/z", "/"): row for path, row in table_of(tmp_path).items()} == before


def test_a_given_test_split_stays_whole_and_its_copies_leave_training(tmp_path):
    for seed, split in enumerate(("train", "test")):
        class_folders(tmp_path / split, size=48, seed=seed)
    write(tmp_path / "train/red/exact.png", (tmp_path / "test/red/1_0.png").read_bytes())
    write(tmp_path / "train/blue/near.jpg", encoded(Image.open(tmp_path / "test/red/1_1.png").resize((40, 40)), "JPEG"))
    result = prepared(tmp_path)
    table = {path: (split, note) for path, _, split, note in result.table}
    assert sum(result.data.facts.counts["test"]) == 60
    assert table["train/red/exact.png"][0] == table["train/blue/near.jpg"][0] == "skipped"
    assert "near duplicate of test/red/1_1.png; the copies' labels conflict" in table["train/blue/near.jpg"][1]
    assert any("repeats them: 2 images" in line for line in result.data.facts.summary)


def test_one_shape_in_two_colours_is_two_pictures():
    grey = np.asarray(picture(0).convert("L"))[..., None]
    assert not len(near_copies(np.stack([grey * np.uint8([1, 0, 0]), grey * np.uint8([0, 0, 1])])))


@pytest.mark.parametrize(("name", "side"), [("cats_dogs", 224), ("cifar10", 32)])
def test_planted_near_copies_are_found_and_little_else(real, name, side):
    shares = found_copies(real(name) / "test", side, 500)
    assert shares["found"] >= 0.99
    assert shares["merged"] <= 0.001


def test_digits_do_not_collapse():
    assert np.bincount(prepared(ROOT / "datasets" / "digits.yaml").data.group).max() <= 2
