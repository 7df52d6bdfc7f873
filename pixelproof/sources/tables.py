"""Find the tables that lie beside the images, and the image that each row is about."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from pixelproof.core.errors import UserError, suggest
from pixelproof.core.settings import AUTO, FetchSettings
from pixelproof.sources.cells import column_key, read_cells
from pixelproof.sources.listing import TRAIN, folded, split_named
from pixelproof.sources.tree import IMAGE_SUFFIXES, TABLE_SUFFIXES, Tree

LABEL_NAMES = {"label", "labels", "class", "classname", "category", "target", "y", "breed", "species", "diagnosis"}
_FILE_NAMES = {"file", "filename", "filepath", "path", "image", "imageid", "imagename", "imagepath", "img", "id"}
_INDEX_NAMES = {"", "index", "unnamed0", "row", "no"}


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
    index: FileIndex

    def values(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def named(self, names: set[str]) -> list[int]:
        return [column for column, name in enumerate(self.header) if column_key(name) in names]

    def column(self, name: str, setting: str) -> int:
        if not (found := self.named({column_key(name)})):
            raise UserError(f"params.yaml: {setting} is {name}, which {self.name} lacks. {suggest(name, self.header)}")
        return found[0]

    def files(self, splits: list[str]) -> list[list[str]]:
        """The images that each row may mean, given the split that it is in."""
        home, cells = self.name.rpartition("/")[0], self.values(self.file_column)
        found = [self.index.find(cell) for cell in cells]
        # If the table's folders are the real ones, a row for siteB/7.png is not about siteA/7.png.
        fitting = [
            [path for path in files if _folder(cell) in ("", _folder(path))]
            for cell, files in zip(cells, found, strict=True)
        ]
        if any(_folder(cell) and files for cell, files in zip(cells, fitting, strict=True)):
            found = fitting
        for at, split in enumerate(splits):  # train/7.png and test/7.png
            near = [path for path in found[at] if path.startswith(f"{home}/")] or found[at]
            found[at] = [path for path in near if split and split in map(split_named, path.split("/")[:-1])] or near
        return found


def _folder(path: str) -> str:
    return folded(PureWindowsPath(path).parent.name)


def open_tables(tree: Tree, images: list[str], settings: FetchSettings) -> list[Table]:
    """Those about training images come first."""
    names = [name for name in tree if name.lower().endswith(TABLE_SUFFIXES) and "submission" not in name.lower()]
    if settings.table != AUTO:
        if settings.table not in tree:
            raise UserError(f"params.yaml: fetch.table {settings.table} is not there. {suggest(settings.table, names)}")
        names = [settings.table]
    index = FileIndex(images if names else [])
    opened = (_open_table(name, tree[name], index, settings) for name in names)
    return sorted(filter(None, opened), key=lambda table: split_named(table.name) not in ("", TRAIN))


def _open_table(name: str, file: str, index: FileIndex, settings: FetchSettings) -> Table | None:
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
    table = Table(name, header, [row for row in body if row != header], fitting[0], index)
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
