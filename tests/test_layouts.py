import shutil
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest
from helpers import class_folders, encoded, picture, prepared, table_of, write, write_images

from pixelproof.core.errors import UserError
from pixelproof.sources import archives

SPLITS = {"train", "validation", "test"}


def labels(table):
    return {label for label, split, _ in table.values() if split != "skipped"}


def given(root, *folders):
    for seed, folder in enumerate(folders):
        class_folders(root / folder, seed=seed)
    return root


def splits_of(table, folder):
    return {split for path, (_, split, _) in table.items() if path.startswith(f"{folder}/")}


def test_clutter_is_neither_a_class_nor_an_image(tmp_path):
    clean = table_of(class_folders(tmp_path))
    write_images(tmp_path, [".ipynb_checkpoints/a.png", ".git/b.png", "__MACOSX/red/c.png", "red/._x.jpg"], seed=9)
    for name in (".DS_Store", "red/Thumbs.db", "LICENSE", "licence.txt", "red/notes.txt", "docs/about.md"):
        write(tmp_path / name, "text")
    assert table_of(tmp_path) == clean


def test_nothing_writes_to_the_data_set(tmp_path):
    class_folders(tmp_path)
    before = {path: path.stat().st_mtime_ns for path in (tmp_path, *tmp_path.rglob("*"))}
    prepared(tmp_path)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path, *tmp_path.rglob("*"))} == before


def test_numbered_classes_stay_names_in_natural_order(tmp_path):
    assert prepared(class_folders(tmp_path, ["10", "2", "1"])).data.facts.classes == ["1", "2", "10"]


def test_letter_case_and_accents_make_one_class(tmp_path):
    class_folders(tmp_path / "Train", ["Cat", "café"])
    class_folders(tmp_path / "TEST", ["cat", unicodedata.normalize("NFD", "café")], seed=1)
    facts = prepared(tmp_path).data.facts
    assert dict(zip(facts.classes, facts.counts["test"], strict=True)) == {"Cat": 20, "café": 20}


def test_sub_folders_and_links_belong_to_their_class(tmp_path):
    root = class_folders(tmp_path / "set")
    write_images(tmp_path, ["set/red/2019/summer/a.png", "elsewhere/b.png"], seed=9)
    (root / "red" / "link.png").symlink_to(tmp_path / "elsewhere" / "b.png")
    (root / "red" / "broken.png").symlink_to(tmp_path / "gone.png")
    (root / "red" / "loop").symlink_to(root)
    table = table_of(root)
    assert len(table) == 63
    assert table["red/2019/summer/a.png"][0] == table["red/link.png"][0] == "red"
    assert table["red/link.png"][1] != table["red/broken.png"][1] == "skipped"


@pytest.mark.parametrize("folder", ["photos", "a/b", "train"])
def test_wrapper_folders(tmp_path, folder):
    class_folders(tmp_path / folder)
    assert labels(table_of(tmp_path)) == {"red", "green", "blue"}


@pytest.mark.parametrize(
    "names",
    [
        ("train", "val", "test"),
        ("Train", "VALID", "Test"),
        ("TrainSet", "devset", "TestSet"),
        ("train_val", "eval", "test"),
        ("x/training", "x/validation", "x/testing"),
        ("seg_train/seg_train", "seg_val/seg_val", "seg_test/seg_test"),
    ],
)
def test_given_splits_are_kept(tmp_path, names):
    table = table_of(given(tmp_path, *names))
    assert [splits_of(table, name) for name in names] == [{"train"}, {"validation"}, {"test"}]
    assert labels(table) == {"red", "green", "blue"}


def test_split_folders_inside_class_folders(tmp_path):
    table = table_of(
        write_images(tmp_path, [f"{c}/{s}/{n}.png" for c in "ab" for s in ("train", "test") for n in range(6)])
    )
    assert (labels(table), splits_of(table, "a/test")) == ({"a", "b"}, {"test"})


def test_a_class_named_train(tmp_path):
    assert labels(table_of(class_folders(tmp_path, ["bus", "train", "car"]))) == {"bus", "train", "car"}


@pytest.mark.parametrize("unlabelled", [None, "test", "test/unknown"])
def test_val_is_the_test_split_when_no_test_folder_has_labels(tmp_path, unlabelled):
    if unlabelled:
        write_images(tmp_path / unlabelled, [f"{number}.png" for number in range(80)], seed=9)
    table = table_of(given(tmp_path, "train", "val"))
    assert (splits_of(table, "train"), splits_of(table, "val")) == ({"train", "validation"}, {"test"})
    assert splits_of(table, "test") <= {"skipped"}
    assert labels(table) == {"red", "green", "blue"}


def test_an_unlabelled_test_folder_beside_the_classes_is_no_class(tmp_path):
    write_images(class_folders(tmp_path) / "test", [f"{number}.png" for number in range(40)], seed=9)
    assert labels(table_of(tmp_path)) == {"red", "green", "blue"}


def test_a_class_missing_from_a_given_split_shifts_no_label(tmp_path):
    given(tmp_path, "train", "val", "test")
    for folder in ("val/blue", "test/blue", "test/green"):
        shutil.rmtree(tmp_path / folder)
    data = prepared(tmp_path).data
    assert [data.facts.classes[label] for label in data.label] == [path.split("/")[1] for path in data.path]
    assert data.facts.counts["test"] == [0, 0, 20]


def test_a_class_too_small_or_only_in_test_is_skipped_and_named(tmp_path):
    result = prepared(write_images(given(tmp_path, "train", "test"), ["train/rare/a.png", "test/new/b.png"], seed=9))
    assert result.data.facts.classes == ["blue", "green", "red"]
    assert "Skipped test/new/b.png: class new has no training images." in result.data.facts.summary
    assert any("train/rare/a.png: class rare has 1 image" in line for line in result.data.facts.summary)


def test_a_single_class_or_no_images(tmp_path):
    with pytest.raises(UserError, match="no images"):
        prepared(write(tmp_path / "notes.txt", "text").parent)
    with pytest.raises(UserError, match="single class"):
        prepared(class_folders(tmp_path, ["red"]))


def test_every_split_has_every_class_even_with_three_images_each(tmp_path):
    assert prepared(class_folders(tmp_path, each=3)).data.facts.counts == {split: [1, 1, 1] for split in SPLITS}


@pytest.mark.parametrize("pattern", ["{}.{}.jpg", "{}_{}.jpg", "{} ({}).jpg", "{}{}.jpg"])
def test_labels_in_file_names(tmp_path, pattern):
    names = [f"train/{pattern.format(label, number)}" for label in ("cat", "great_dane") for number in range(8)]
    table = table_of(write_images(tmp_path, [*names, *(f"test1/{number}.jpg" for number in range(20))]))
    assert (labels(table), splits_of(table, "test1")) == ({"cat", "great_dane"}, {"skipped"})


def test_camera_prefixes_are_not_labels(tmp_path):
    with pytest.raises(UserError, match="without labels"):
        prepared(write_images(tmp_path, [f"{prefix}_{number}.jpg" for prefix in ("IMG", "DSC") for number in range(8)]))


def test_two_readings_need_a_setting(tmp_path):
    write_images(
        tmp_path, [f"{folder}/{label}.{n}.jpg" for folder in "ab" for label in ("cat", "dog") for n in range(5)]
    )
    with pytest.raises(UserError, match=r"fetch\.layout"):
        prepared(tmp_path)
    assert labels(table_of(tmp_path, {"fetch.layout": "names"})) == {"cat", "dog"}
    assert labels(table_of(tmp_path, {"fetch.layout": "folders"})) == {"a", "b"}


def test_groups_from_a_pattern_stay_on_one_side(tmp_path):
    write_images(tmp_path, [f"{'ab'[patient % 2]}/patient{patient}_{n}.png" for patient in range(20) for n in range(4)])
    table = table_of(tmp_path, {"fetch.group_pattern": r"patient(\d+)"})
    assert len({(path.split("_")[0], split) for path, (_, split, _) in table.items()}) == 20
    with pytest.raises(UserError, match="misses 80 of 80"):
        prepared(tmp_path, {"fetch.group_pattern": "video"})


def test_one_class_against_the_rest(tmp_path):
    facts = prepared(class_folders(tmp_path), {"preprocess.positive": "Green"}).data.facts
    assert (facts.classes, np.sum(list(facts.counts.values()), 0).tolist()) == (["not green", "green"], [40, 20])


@pytest.mark.parametrize("form", ["plain", "float", "channels first", "flat", "one-hot", "compressed"])
def test_npz(tmp_path, form):
    x, y = np.random.default_rng(0).integers(0, 256, (40, 8, 8, 3), np.uint8), np.arange(40) % 2
    stored = {"float": x / 255, "channels first": x.transpose(0, 3, 1, 2), "flat": x.reshape(40, -1)}.get(form, x)
    y_stored = np.eye(2)[y] if form == "one-hot" else y[:, None]
    save = np.savez_compressed if form == "compressed" else np.savez
    save(tmp_path / "set.npz", x_train=stored[:30], y_train=y_stored[:30], x_test=stored[30:], y_test=y_stored[30:])
    data = prepared(tmp_path / "set.npz").data
    assert (data.pixels == x).all()
    assert (data.label == y).all()
    assert data.path[data.rows("test")].tolist() == [f"x_test/{row}" for row in range(10)]


def test_an_npz_without_keras_keys(tmp_path):
    np.savez(tmp_path / "set.npz", images=np.zeros((3, 8, 8)))
    with pytest.raises(UserError, match="needs x_train and y_train"):
        prepared(tmp_path / "set.npz")


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder(tmp_path, format):
    root = class_folders(tmp_path / "set", ["고양이", "dog"])
    assert table_of(shutil.make_archive(tmp_path / "packed", format, root)) == table_of(root)


def nested(tmp_path, depth):
    archive = shutil.make_archive(tmp_path / "0", "zip", class_folders(tmp_path / "set"))
    for level in range(1, depth):
        with zipfile.ZipFile(tmp_path / f"{level}.zip", "w") as outer:
            outer.write(archive, "inner.zip")
        archive = outer.filename
    return archive


def test_archives_nest_up_to_a_limit(tmp_path):
    assert labels(table_of(nested(tmp_path, 3))) == {"red", "green", "blue"}
    with pytest.raises(UserError, match="inside 3 other archives"):
        prepared(nested(tmp_path, 4))


@pytest.mark.parametrize("name", ["../../../escaped.png", "..\\escaped.png", "C:/escaped.png", "{}/escaped.png"])
def test_an_archive_writes_nothing_outside_its_folder(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr(name.format(tmp_path), encoded(picture(0)))
    with pytest.raises(UserError, match="points outside"):
        prepared(tmp_path / "set.zip")
    assert not list(tmp_path.parent.rglob("escaped.png"))


def test_links_in_a_tar_lead_nowhere(tmp_path):
    write_images(tmp_path / "private", ["a.png"])
    (class_folders(tmp_path / "set") / "red" / "out").symlink_to(tmp_path / "private")
    assert len(table_of(shutil.make_archive(tmp_path / "packed", "tar", tmp_path / "set"))) == 60


def test_an_archive_past_the_size_limit_is_refused_unread(tmp_path):
    member = tarfile.TarInfo("a.png")
    member.size = archives.MAX_BYTES + 1
    with pytest.raises(UserError, match="unpacks to more than"):
        prepared(write(tmp_path / "set.tar", member.tobuf() + bytes(1024)))


@pytest.mark.parametrize("format", ["zip", "tar", "gztar"])
def test_an_archive_that_is_cut_off_never_passes_for_whole(tmp_path, format):
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", format, class_folders(tmp_path / "set"))
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 1024 * 512])
    for _ in range(2):
        with pytest.raises(UserError, match="cut off"):
            prepared(archive)


def test_a_linked_folder_that_dvc_would_not_watch_is_refused(tmp_path):
    (class_folders(tmp_path / "set") / "more").symlink_to(class_folders(tmp_path / "elsewhere", seed=1) / "red")
    with pytest.raises(UserError, match="link to a folder elsewhere"):
        prepared(tmp_path / "set")


def test_classes_named_like_splits_with_sub_folders(tmp_path):
    classes = {"train", "bus", "test_tube"}
    write_images(tmp_path, [f"{name}/{year}/{n}.png" for name in classes for year in (2019, 2020) for n in range(3)])
    assert labels(table_of(tmp_path)) == classes


def test_capital_and_small_letters_stay_two_classes(tmp_path):
    assert labels(table_of(class_folders(tmp_path, "AaB"))) == {"A", "a", "B"}


def test_images_moved_to_mend_their_labels_follow_their_folder(tmp_path):
    names = [f"{name}s/{name}.{number}.png" for name in ("cat", "dog") for number in range(9)]
    write_images(tmp_path / "pets", [*names, "cats/dog.9.png", "dogs/cat.9.png"])
    table = table_of(tmp_path / "pets")
    assert (table["cats/dog.9.png"][0], table["dogs/cat.9.png"][0]) == ("cats", "dogs")
