"""Read a CSV, TSV or xlsx file as rows of text, however it was saved."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pixelproof.core.errors import UserError
from pixelproof.core.files import read_text


def read_cells(path: Path) -> Iterator[list[str]]:
    """The rows that hold anything. Cells stay as typed, so `NA` and `01` are labels like any other."""
    try:
        for row in _sheet_rows(path) if path.suffix.lower() == ".xlsx" else _text_rows(path):
            if any(cells := [cell.strip() for cell in row]):
                yield cells
    except csv.Error as error:
        raise UserError(f"{path} is not a valid table ({error}). Look for a quotation mark left open.") from None


def column_key(name: str) -> str:
    """What `File Name`, `file_name` and `filename` have in common."""
    return re.sub(r"[\W_]", "", name.casefold())


def _text_rows(path: Path) -> Iterator[list[str]]:
    text = read_text(path)

    def rows(content: str, separator: str, strict: bool) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True, strict=strict)

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in islice(rows(text[:100_000], separator, False), 200) if len(row) > 1)
        return max(widths.values(), default=0)

    for row in rows(text, max("\t;,|", key=evenness), strict=False):
        if any(cell.count("\n") > 20 for cell in row):
            raise csv.Error("one cell runs over many lines")
        yield row


def _sheet_rows(path: Path) -> Iterator[list[str]]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except Exception:  # openpyxl passes on errors from zip and XML readers
        raise UserError(f"{path} is not a readable workbook. Save it again, as xlsx or CSV.") from None
    sheet = max(book.worksheets, key=lambda sheet: sheet.max_row or 0)
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]
