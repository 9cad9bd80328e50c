"""A sheet of an Excel workbook, as CSV for the one reader of tables."""

import csv
import io
import re
import warnings
from typing import Any

from pyminer.data.files.options import FileOptions

_ESCAPED_CONTROL = re.compile("_x00([01][0-9A-F])_")  # openpyxl leaves these as they are


def sheet_as_csv(file: Any, name: str, options: FileOptions) -> bytes:
    try:
        import openpyxl
    except ImportError:
        raise ImportError(f"reading {name} needs openpyxl, from the extra `excel`") from None

    def spell(value: Any) -> Any:
        if isinstance(value, str):
            return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
        if not isinstance(value, float):
            return value
        is_whole = value.is_integer() and abs(value) < 2**53  # a sheet has no integers of its own
        return int(value) if is_whole else repr(value).replace(".", options.decimal or ".")

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _choose(book.worksheets, options.sheet)
            sheet.reset_dimensions()  # some programs state too few rows
            rows = [list(map(spell, row)) for row in sheet.values]
    except MemoryError:
        raise
    except KeyError:
        raise ValueError(f"{name} is a zip archive, but no workbook: unpack it first") from None
    except Exception as error:  # a damaged workbook fails in many ways
        raise ValueError(f"cannot read {name} as a workbook: {error}") from None
    for row in rows:
        while row and row[-1] is None:
            row.pop()
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        row and row + [None] * (width - len(row)) for row in rows
    )
    return text.getvalue().encode()


def _choose(sheets: list[Any], wanted: str | int | None) -> Any:
    """By default the first sheet, unless a longer one suggests that it only holds notes."""
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    if wanted is None:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        lengths = [sheet.max_row or sum(1 for _ in sheet.values) for sheet in sheets[1:]]
        if lengths and max(lengths) > (sheets[0].max_row or sum(1 for _ in sheets[0].values)):
            raise ValueError(f"its first sheet is not its longest, so pass sheet= one of {titles}")
        return sheets[0]
    by_name = {sheet.title.casefold(): sheet for sheet in sheets if isinstance(wanted, str)}
    by_number = {str(at): sheet for at, sheet in enumerate(sheets)}  # a command gives it as text
    if (sheet := (by_number | by_name).get(str(wanted).casefold())) is not None:
        return sheet
    raise ValueError(f"it has no sheet {wanted!r}, only {titles}")
