"""What a table's columns say about the images: label, split and group."""

from collections import Counter, defaultdict
from pathlib import PurePosixPath

from pixelproof.core.errors import UserError, suggest
from pixelproof.core.settings import AUTO, FetchSettings
from pixelproof.sources.cells import column_key
from pixelproof.sources.listing import Entry, folded, split_named
from pixelproof.sources.tables import LABEL_NAMES, Table

_GROUP_NAMES = {name + end for name in ("group", "patient", "subject", "video", "lesion") for end in ("", "id")}
_SPLIT_NAMES = {"split", "set", "subset", "usage", "dataset", "partition"}
_HOT = {"1": True, "1.0": True, "1,0": True, "true": True, "0": False, "0.0": False, "0,0": False, "false": False}


def labelled_by_table(tables: list[Table], images: list[str], settings: FetchSettings) -> tuple[list[Entry], str]:
    """An entry for each image, and the reading in words; or nothing, if no table has labels."""
    names = [] if settings.label_column == AUTO else [settings.label_column]
    tables = sorted(tables, key=lambda table: not table.named({*map(column_key, names)} or LABEL_NAMES))
    if names and tables:
        tables[0].column(names[0], "fetch.label_column")
    read = {}
    for table in tables:
        # The first table with labels settles their columns. One that lacks them, like Kaggle's test.csv, has none.
        names = names or _label_columns(table, settings)
        if names and all(table.named({column_key(name)}) for name in names) and any(labels := _labels(table, names)):
            read[table.name] = _entries(table, labels)
    if not read:
        return [], ""
    mentions = Counter(path for entries in read.values() for path in {entry.path for entry in entries})
    if sum(count > 1 for count in mentions.values()) > len(mentions) / 4:
        raise UserError(f"{' and '.join(read)} describe the same images. Set fetch.table in params.yaml to one.")
    rows, source = [entry for entries in read.values() for entry in entries], " and ".join(read)
    return _one_entry_each(
        rows, images, source
    ), f"{f'column {names[0]!r}' if len(names) == 1 else 'the one-hot columns'} of {source}"


def add_splits_and_groups(entries: list[Entry], tables: list[Table], settings: FetchSettings) -> str:
    """Tables say these wherever the labels come from. Returns the reading in words."""
    by_path = {entry.path: entry for entry in entries}
    words: dict[str, None] = {}
    parent: dict[str, str] = {}  # with several group columns, sharing any one value joins two images

    def root(name: str) -> str:
        while parent.setdefault(name, name) != name:
            name = parent[name]
        return name

    for table in tables:
        split, groups, splits = _split_column(table), _group_columns(table, settings), _splits(table)
        words |= dict.fromkeys(f"grouped by {table.header[column]!r}" for column in groups)
        words |= {} if split is None else {f"split by {table.header[split]!r}": None}
        for row, given, files in zip(table.rows, splits, table.files(splits), strict=True):
            if len(files) != 1 or not (entry := by_path.get(files[0])):
                continue
            entry.split = max(entry.split, given, key=["", "train", "validation", "test"].index)
            if split is not None and row[split] and not given:
                entry.problem = entry.problem or f"outside the splits: its row says {row[split]}"
            names = [f"{column_key(table.header[column])} {folded(row[column])}" for column in groups if row[column]]
            if roots := sorted(map(root, filter(None, [entry.group, *names]))):
                parent |= dict.fromkeys(roots, roots[0])
                entry.group = roots[0]
    if settings.group_column not in (AUTO, None) and not parent:
        advice = suggest(settings.group_column, tables[0].header) if tables else "Add a table, or set it to auto."
        raise UserError(f"params.yaml: fetch.group_column is {settings.group_column}, which no table has. {advice}")
    for entry in entries:
        entry.group = entry.group and root(entry.group)
    return "".join(f", {phrase}" for phrase in words)


def _entries(table: Table, labels: list[list[str]]) -> list[Entry]:
    entries = []
    for cell, files, own in zip(table.values(table.file_column), table.files(_splits(table)), labels, strict=True):
        if "\n" in cell + "".join(own):
            raise UserError(f"{table.name}: the row for {cell.split()[0]} runs over several lines. Close its quotes.")
        problem = "" if len(files) == 1 else f"fits {len(files)} files" if files else "no such image"
        path = f"{table.name}: {cell}" if problem else files[0]
        entries += [Entry(path, label, problem=problem or ("" if label else "an empty label")) for label in own or [""]]
    return entries


def _split_column(table: Table) -> int | None:
    return next(
        (column for column in table.named(_SPLIT_NAMES) if any(map(split_named, set(table.values(column))))), None
    )


def _splits(table: Table) -> list[str]:
    if (column := _split_column(table)) is None:
        return [split_named(PurePosixPath(table.name).stem)] * len(table.rows)
    return [split_named(value) for value in table.values(column)]


def _group_columns(table: Table, settings: FetchSettings) -> list[int]:
    if settings.group_column != AUTO:
        return table.named({column_key(settings.group_column)}) if settings.group_column else []
    # A plain "group" with a handful of values is a category, as is a "subject" in a table with no other label.
    vague = table.named({"group"} if table.named(LABEL_NAMES) else {"group", "subject", "lesion"})
    columns = [c for c in table.named(_GROUP_NAMES) if c not in vague or len(set(table.values(c))) >= 8]
    return [column for column in columns if column_key(table.header[column]) != column_key(settings.label_column)]


def _label_columns(table: Table, settings: FetchSettings) -> list[str]:
    taken = {table.file_column, _split_column(table), *_group_columns(table, settings)}
    free = [column for column in range(len(table.header)) if column not in taken and any(table.values(column))]
    repeating = [column for column in free if len(set(table.values(column))) < len(table.rows)]
    columns = [column for column in table.named(LABEL_NAMES) if column in free] or repeating
    names = [table.header[column] for column in columns]
    if len(columns) > 1 and not all(cell.lower() in _HOT for c in columns for cell in table.values(c) if cell):
        listed = ", ".join(map(repr, names))
        raise UserError(f"{table.name}: any of {listed} could hold the labels. Set fetch.label_column in params.yaml.")
    return names


def _labels(table: Table, names: list[str]) -> list[list[str]]:
    """Each row's labels: one as a rule, but one-hot columns may give none or several."""
    columns = [
        table.header.index(name) if name in table.header else table.column(name, "fetch.label_column") for name in names
    ]
    if len(columns) == 1:
        return [[cell] if cell else [] for cell in table.values(columns[0])]
    return [[table.header[column] for column in columns if _HOT.get(row[column].lower())] for row in table.rows]


def _one_entry_each(entries: list[Entry], images: list[str], tables: str) -> list[Entry]:
    """Join the rows that name one file, and add the files that have no row."""
    rows: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        rows[entry.path].append(entry)
    joined, several = [], 0
    for same in rows.values():
        entry = max(same, key=lambda row: not row.problem)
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
