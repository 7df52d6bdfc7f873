"""Read labels from a table that lies beside the images."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pixelproof.core.errors import UserError, suggest
from pixelproof.core.settings import AUTO, FetchSettings
from pixelproof.sources.cells import column_key, read_cells
from pixelproof.sources.listing import Entry, folded, split_named
from pixelproof.sources.tree import IMAGE_SUFFIXES

LABEL_NAMES = {"label", "labels", "class", "classname", "category", "target", "y", "breed", "species", "diagnosis"}
_FILE_NAMES = {"file", "filename", "filepath", "path", "image", "imageid", "imagename", "imagepath", "img", "id"}
_GROUP_NAMES = {name + end for name in ("group", "patient", "subject", "video", "lesion") for end in ("", "id")}
_SPLIT_NAMES = {"split", "set", "subset", "usage", "dataset", "partition"}
_INDEX_NAMES = {"", "index", "unnamed0", "row", "no"}
_HOT = {"1": True, "1.0": True, "1,0": True, "true": True, "0": False, "0.0": False, "0,0": False, "false": False}


class FileIndex:
    """Finds the images that a cell may mean: by path, by name, without the extension, or by number."""

    def __init__(self, images: list[str]) -> None:
        self.exact: dict[str, list[str]] = defaultdict(list)
        self.loose: dict[str | int, list[str]] = defaultdict(list)
        for path in images:
            parts = path.split("/")
            for ending in ("/".join(parts[start:]) for start in range(len(parts))):
                self.exact[ending].append(path)
                for key in {folded(ending), folded(ending.rpartition(".")[0] or ending)}:
                    self.loose[key].append(path)
            if (stem := parts[-1].rpartition(".")[0]).isdecimal():
                self.loose[int(stem)].append(path)

    def find(self, cell: str) -> list[str]:
        parts = cell.replace("\\", "/").split("/")
        for ending in ("/".join(parts[start:]) for start in range(len(parts))):  # the table may know more folders
            if found := self.exact.get(ending) or self.loose.get(folded(ending)):
                return found
        number = cell.removesuffix(".0")
        return self.loose.get(int(number), []) if number.isdecimal() and len(number) < 30 else []


@dataclass
class Table:
    name: str
    header: list[str]
    rows: list[list[str]]
    file_column: int

    def values(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def named(self, names: set[str]) -> list[int]:
        return [column for column, name in enumerate(self.header) if column_key(name) in names]

    def column(self, name: str, setting: str) -> int:
        if not (found := self.named({column_key(name)})):
            raise UserError(f"params.yaml: {setting} is {name}, which {self.name} lacks. {suggest(name, self.header)}")
        return found[0]


def open_table(name: str, file: str, index: FileIndex, settings: FetchSettings) -> Table | None:
    """The table below its header, or None if none of its columns names the images."""
    rows = list(read_cells(Path(file)))
    width = max(map(len, rows), default=0)
    sample = rows if len(rows) < 2000 else rows[:: len(rows) // 1000]
    found = [
        len({files[0] for row in sample if column < len(row) and (files := index.find(row[column]))})
        for column in range(min(width, 50))
    ]
    if max(found, default=0) < 2:
        return None
    fitting = [column for column, count in enumerate(found) if count >= 0.8 * max(found)]
    first = next(at for at, row in enumerate(rows) if any(index.find(row[c]) for c in fitting if c < len(row)))
    widths = Counter(map(len, rows[first:]))
    usual = widths.most_common(1)[0][0]
    for row in rows[first:]:
        if any(row[usual:]) and len(_header(rows[:first], usual)) <= usual:
            raise UserError(f"{name}: the row {row} has more cells than the others. Put text with commas in quotes.")
    header = _header(rows[:first], usual)
    below = rows.index(header) + 1 if header in rows else 0
    body = [row for row in rows[below:first] if sum(map(bool, row)) > 1] + rows[first:]  # without a title
    body = [row + [""] * (len(header) - len(row)) for row in body]
    table = Table(name, header, [row for row in body if row != header], fitting[0])
    if settings.file_column != AUTO:
        table.file_column = table.column(settings.file_column, "fetch.file_column")
    elif len(fitting) > 1:
        table.file_column = _likeliest_file_column(table, fitting, index)
    return table


def _header(above: list[list[str]], width: int) -> list[str]:
    """Tell the header from a title and from rows whose file is missing. Without one, columns go by number."""
    full = [row for row in above if len(row) >= width and sum(map(bool, row)) > 1]
    known = [row for row in full if any(column_key(cell) in LABEL_NAMES | _FILE_NAMES for cell in row)]
    wordy = [row for row in full if not any(c.lower().endswith(IMAGE_SUFFIXES) or c.isdecimal() for c in row)]
    return (known or wordy or [[f"column {number + 1}" for number in range(width)]])[-1]


def _likeliest_file_column(table: Table, fitting: list[int], index: FileIndex) -> int:
    """A row number finds `7.png` as well as an id does."""
    exact = [
        column for column in fitting if any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in table.values(column))
    ]
    plausible = exact or [column for column in fitting if column not in table.named(_INDEX_NAMES | LABEL_NAMES)]
    readings = {str([index.find(cell) for cell in table.values(column)]) for column in plausible}
    if len(readings) != 1:
        names = " and ".join(repr(table.header[column]) for column in fitting)
        raise UserError(f"{table.name}: both {names} could name the images. Set fetch.file_column in params.yaml.")
    return plausible[0]


def table_entries(table: Table, index: FileIndex, settings: FetchSettings) -> tuple[list[Entry], str]:
    """An entry for each row and the reading in words; or nothing, if the table has no labels."""
    split = next((c for c in table.named(_SPLIT_NAMES) if all(split_named(v) for v in table.values(c) if v)), None)
    group = _group_column(table, settings)
    labels, reading = _labels(table, settings, taken={table.file_column, split, group})
    if not any(labels):
        return [], ""
    table_split, entries = split_named(PurePosixPath(table.name).stem), []
    for row, row_labels in zip(table.rows, labels, strict=True):
        cell, given = row[table.file_column], table_split if split is None else split_named(row[split])
        files = index.find(cell)
        if len(files) > 1:  # train/7.png and test/7.png
            files = [path for path in files if given and given in map(split_named, path.split("/")[:-1])] or files
        problem = "" if len(files) == 1 else f"fits {len(files)} files" if files else "no such image"
        path = f"{table.name}: {cell}" if problem else files[0]
        for label in row_labels or [""]:
            name = "" if group is None else folded(row[group])
            entries.append(Entry(path, label, given, name, problem=problem or ("" if label else "an empty label")))
    grouped = "" if group is None else f", grouped by {table.header[group]!r}"
    return entries, f"{reading} of {table.name}{grouped}"


def _group_column(table: Table, settings: FetchSettings) -> int | None:
    if settings.group_column != AUTO:
        return None if settings.group_column is None else table.column(settings.group_column, "fetch.group_column")
    # A "group" with a handful of values is a category, like an age group.
    columns = [c for c in table.named(_GROUP_NAMES) if len(table.header) > 2 and len(set(table.values(c))) >= 8]
    return min(columns, key=lambda column: len(set(table.values(column))), default=None)


def _labels(table: Table, settings: FetchSettings, taken: set[int | None]) -> tuple[list[list[str]], str]:
    if settings.label_column != AUTO:
        columns = [table.column(settings.label_column, "fetch.label_column")]
    else:
        free = [column for column in range(len(table.header)) if column not in taken and any(table.values(column))]
        repeating = [column for column in free if len(set(table.values(column))) < len(table.rows)]
        columns = [column for column in table.named(LABEL_NAMES) if column in free] or repeating
    if len(columns) > 1 and all(cell.lower() in _HOT for c in columns for cell in table.values(c) if cell):
        hot = [[table.header[column] for column in columns if _HOT.get(row[column].lower())] for row in table.rows]
        return hot, "the one-hot columns"
    if len(columns) > 1:
        names = ", ".join(repr(table.header[column]) for column in columns)
        raise UserError(f"{table.name}: any of {names} could hold the labels. Set fetch.label_column in params.yaml.")
    if not columns:
        return [], ""
    return [[cell] if cell else [] for cell in table.values(columns[0])], f"column {table.header[columns[0]]!r}"


def one_entry_each(entries: list[Entry], images: list[str], tables: str) -> list[Entry]:
    """Join the rows that name one file, and add the files that have no row."""
    rows: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        rows[entry.path].append(entry)
    joined, several = [], 0
    for same in rows.values():
        entry = max(same, key=lambda row: (not row.problem, row.split == "test", row.split == "validation"))
        if len(labels := {folded(row.label) for row in same if row.label}) > 1:
            entry.problem = f"has several labels: {', '.join(sorted(labels))}"
            several += 1
        joined.append(entry)
    if several > len(rows) / 4 or _are_label_lists({entry.label for entry in entries}):
        raise UserError(
            f"{tables} gives many images more than one label, and multi-label data is not supported. "
            "Give each image one label, or set fetch.label_column to a column that does."
        )
    return joined + [Entry(path, problem="no row in the table") for path in images if path not in rows]


def _are_label_lists(labels: set[str]) -> bool:
    """Whether many labels, like `cat|dog`, are made of other labels."""
    lists = [label for label in labels for mark in "|;, " if mark in label and _parts(label, mark) <= labels]
    return len(lists) > max(1, len(labels) / 4)


def _parts(label: str, mark: str) -> set[str]:
    return {part.strip() for part in label.split(mark)}
