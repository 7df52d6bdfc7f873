import csv
import io

import numpy as np
import openpyxl
import pytest
from helpers import class_folders, prepared, settings, table_of, write, write_images
from hypothesis import given
from hypothesis import strategies as st

from pixelproof.core.errors import UserError
from pixelproof.sources.dataset import list_dataset

LABELS = ["NA", "None", "null", "01", "big, brown", "고양이"]
CLEAN = {f"images/{number:03}.png": LABELS[number % 6] for number in range(36)}


@pytest.fixture
def root(tmp_path):
    return write_images(tmp_path, CLEAN)


def save(root, rows, name="labels.csv", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return write(root / name, text.getvalue())


def entries(root, values=None):
    return {entry.path: entry for entry in list_dataset(str(root), settings(root, values).fetch).entries}


def read(root, values=None):
    return {path: entry.problem or entry.label for path, entry in entries(root, values).items()}


SPELLINGS = [
    lambda n: f"images/{n:03}.png", lambda n: f"{n:03}.png", lambda n: f"{n:03}", str, lambda n: f"{n:03}.PNG",
    lambda n: f"images\\{n:03}.png", lambda n: f"C:\\set\\images\\{n:03}.png", lambda n: f"./images/{n:03}.png",
]  # fmt: skip


@given(
    spell=st.sampled_from(SPELLINGS),
    header=st.sampled_from([("file", "label"), ("ID", "Class"), ("Bild", "Tier"), None]),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quirks=st.sets(st.sampled_from(["bom", "title", "blank", "index", "swap", "spaces", "quotes", "trailing", "xlsx"])),
)
def test_any_way_of_saving_gives_the_clean_result(root, spell, header, separator, line_end, quirks):
    rows = ([list(header)] if header else []) + [[spell(number), label] for number, label in enumerate(CLEAN.values())]
    if "swap" in quirks:
        rows = [row[::-1] for row in rows]
    if "index" in quirks and header:
        rows = [[str(number - 1) if number else "", *row] for number, row in enumerate(rows)]
    if "spaces" in quirks:
        rows = [[f" {cell} " for cell in row] for row in rows]
    if "trailing" in quirks:
        rows = [[*row, ""] for row in rows]
    if "blank" in quirks:
        rows = [[], *rows[:5], [""] * len(rows[0]), [], *rows[5:], []]
    if "title" in quirks:
        rows = [["Labels of 2024"], *rows]
    if "xlsx" in quirks:
        book, file = openpyxl.Workbook(), root / "labels.xlsx"
        for row in rows:
            book.active.append(row)
        book.save(file)
    else:
        file = save(root, rows, delimiter=separator, lineterminator=line_end, quoting=int("quotes" in quirks))
        file.write_bytes(b"\xef\xbb\xbf" * ("bom" in quirks) + file.read_bytes())
    try:
        assert read(root) == CLEAN
    finally:
        file.unlink()


def test_text_that_is_not_utf8(root):
    write(root / "labels.csv", "file,label\n000.png,café\n".encode("cp1252"))
    with pytest.raises(UserError, match="not UTF-8"):
        read(root)


def test_an_unquoted_comma_does_not_cut_a_label_short(root):
    write(root / "labels.csv", "file,label\n" + "".join(f"{path},{label}\n" for path, label in CLEAN.items()))
    with pytest.raises(UserError, match="more cells"):
        read(root)


def test_one_hot_columns(root):
    save(
        root,
        [["image", *LABELS], *([path, *(float(label == name) for name in LABELS)] for path, label in CLEAN.items())],
    )
    assert read(root) == CLEAN


def test_two_possible_label_columns_need_a_setting(root):
    save(root, [["file", "colour", "animal"], *([path, "rb"[len(label) % 2], label] for path, label in CLEAN.items())])
    with pytest.raises(UserError, match=r"fetch\.label_column"):
        read(root)
    with pytest.raises(UserError, match="Did you mean animal"):
        read(root, {"fetch.label_column": "anmal"})
    assert read(root, {"fetch.label_column": "Animal"}) == CLEAN


def test_faulty_rows_are_skipped_and_named(root):
    write_images(root, ["images/005.jpg"], seed=1)
    rows = [["999.png", "NA"], ["001.png", ""], ["002.png", "NA"], ["002.png", "01"], ["003.png", "01"], ["005", "NA"]]
    save(root, [["file", "label"], *rows, *list(CLEAN.items())[3:5], *list(CLEAN.items())[6:]])
    assert {path: note for path, note in read(root).items() if CLEAN.get(path) != note} == {
        "labels.csv: 999.png": "no such image",
        "images/001.png": "an empty label",
        "images/002.png": "has several labels: 01, na",
        "labels.csv: 005": "fits 2 files",
        **dict.fromkeys(["images/000.png", "images/005.png", "images/005.jpg"], "no row in the table"),
    }


@pytest.mark.parametrize("form", ["rows", "one-hot", "lists"])
def test_multi_label_data_is_refused(root, form):
    tables = {
        "rows": [["file", "label"], *CLEAN.items(), *([path, "outdoors"] for path in CLEAN)],
        "one-hot": [["file", "a", "b", "c"], *([path, 1, n % 2, n % 3 // 2] for n, path in enumerate(CLEAN))],
        "lists": [["file", "label"], *([path, ["a", "b", "a|b", "c", "b|c"][n % 5]] for n, path in enumerate(CLEAN))],
    }
    save(root, tables[form])
    with pytest.raises(UserError, match="multi-label data is not supported"):
        read(root)


def test_group_and_split_columns(root):
    rows = ([path, "ab"[n % 2], f"p{n // 3}", "Test" if n >= 30 else "Train"] for n, path in enumerate(CLEAN))
    save(root, [["file", "label", "Patient ID", "split"], *rows])
    sides = [split for _, split, _ in table_of(root).values()]
    assert all(len(set(sides[start : start + 3])) == 1 for start in range(0, 36, 3))
    assert [side == "test" for side in sides] == [False] * 30 + [True] * 6


def test_a_kaggle_competition(tmp_path):
    write_images(tmp_path, [f"{split}/{number}.jpg" for split in ("train", "test") for number in range(20)])
    save(tmp_path, [["id", "label"], *([number, number % 2] for number in range(20))], "train.csv")
    save(tmp_path, [["id"], *([number] for number in range(20))], "test.csv")
    save(tmp_path, [["id", "label"], *([number, 0] for number in range(20))], "sample_submission.csv")
    used = {path: label for path, (label, split, _) in table_of(tmp_path).items() if split != "skipped"}
    assert used == {f"train/{number}.jpg": str(number % 2) for number in range(20)}


def test_a_table_that_contradicts_the_folders(tmp_path):
    files = [file.relative_to(tmp_path).as_posix() for file in class_folders(tmp_path).rglob("*.png")]
    save(tmp_path, [["file", "label"], *([file, "xy"[number % 2]] for number, file in enumerate(files))])
    with pytest.raises(UserError, match=r"fetch\.layout"):
        read(tmp_path)
    assert set(read(tmp_path, {"fetch.layout": "table"}).values()) == {"x", "y"}


@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_pixels(tmp_path, header):
    pixels, names = np.random.default_rng(0).integers(0, 256, (30, 64)), [f"pixel{number}" for number in range(64)]
    save(tmp_path, [["label", *names]] * header + [[n % 2, *row] for n, row in enumerate(pixels)], "train.csv")
    save(tmp_path, [names, *pixels[:5]], "test.csv")
    data = prepared(tmp_path).data
    assert (data.pixels.reshape(30, 64) == pixels).all()
    assert data.label.tolist() == [0, 1] * 15


def test_an_unknown_split_spoils_only_its_own_row(root):
    splits = ["train"] * 20 + ["dev"] * 6 + ["test"] * 9 + ["exclude"]
    save(root, [["file", "label", "split"], *([path, "ab"[n % 2], splits[n]] for n, path in enumerate(CLEAN))])
    sides = [split for _, (_, split, _) in sorted(table_of(root).items())]
    assert sides == ["train"] * 20 + ["validation"] * 6 + ["test"] * 9 + ["skipped"]


@pytest.mark.parametrize("values", [{}, {"fetch.label_column": "label"}])
def test_another_column_of_an_unlabelled_test_table_is_no_label(root, values):
    save(
        root,
        [["file", "label", "source"], *([path, n % 2, n % 2] for n, path in enumerate(list(CLEAN)[:30]))],
        "train.csv",
    )
    save(root, [["file", "source"], *([path, n % 2] for n, path in enumerate(list(CLEAN)[30:]))], "test.csv")
    assert [split == "skipped" for _, (_, split, _) in sorted(table_of(root, values).items())] == [False] * 30 + [
        True
    ] * 6


def test_groups_come_from_a_table_beside_class_folders_and_all_columns_count(tmp_path):
    files = sorted(file.relative_to(tmp_path).as_posix() for file in class_folders(tmp_path).rglob("*.png"))
    rows = ([file, f"p{n // 4}" * (n % 2), f"l{n // 2}"] for n, file in enumerate(files))
    save(tmp_path, [["file", "patient_id", "lesion_id"], *rows])
    data = prepared(tmp_path).data
    assert (data.facts.classes, data.group.tolist()) == (["blue", "green", "red"], [n // 4 for n in range(60)])


def test_a_row_for_a_missing_file_does_not_label_its_namesake(root):
    save(root, [["file", "label"], ["elsewhere/000.png", "NA"], *list(CLEAN.items())[1:]])
    assert read(root)["images/000.png"] == "no row in the table"


def test_a_table_in_each_split_folder(tmp_path):
    write_images(tmp_path, [f"{split}/{number}.png" for split in ("train", "test") for number in range(10)])
    for shift, split in enumerate(("train", "test")):
        save(tmp_path / split, [["file", "label"], *([f"{n}.png", "ab"[(n + shift) % 2]] for n in range(10))])
    found = entries(tmp_path)
    assert (found["train/0.png"].label, found["test/0.png"].label, found["test/0.png"].split) == ("a", "b", "test")
