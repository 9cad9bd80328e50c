"""A table as an Excel sheet that is ready to read: a fixed header with filters, and wide columns."""

import math
from typing import Any, BinaryIO

import pyarrow as pa

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_ROWS_MEASURED, _WIDEST, _NUMBER_WIDTH = 1000, 60, 10


def write_sheet(table: pa.Table, file: BinaryIO) -> None:
    try:
        import xlsxwriter
    except ImportError:
        raise ImportError("writing .xlsx needs xlsxwriter, from the extra `excel`") from None
    for noun, size, most in zip(
        ("rows", "columns"), table.shape, (_MOST_ROWS, _MOST_COLUMNS), strict=True
    ):
        if size > most:
            raise ValueError(f"a sheet holds {most:,} {noun}, and the table has {size:,}")
    options = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with xlsxwriter.Workbook(file, options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for at, name in enumerate(table.column_names):
            cells = table.column(at).to_pylist()
            sheet.write_string(0, at, name, bold)
            sheet.set_column(at, at, _width([name, *cells[:_ROWS_MEASURED]]))
            for row, cell in enumerate(cells, 1):
                if not _needs_text(cell):
                    sheet.write(row, at, cell)
                elif sheet.write_string(row, at, str(cell)):
                    raise ValueError(f"{name} has a text of over {_MOST_CHARACTERS:,} characters")
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.num_columns - 1)


def _needs_text(cell: Any) -> bool:
    if isinstance(cell, float):
        return not math.isfinite(cell)
    if isinstance(cell, int):
        return abs(cell) >= 10**15  # a sheet keeps 15 digits, which would change a long id
    return isinstance(cell, str | bytes) or getattr(cell, "year", 1900) < 1900


def _width(cells: list[Any]) -> int:
    widest = max(_NUMBER_WIDTH if isinstance(cell, float) else len(str(cell)) for cell in cells)
    return min(widest + 3, _WIDEST)  # with room for the filter's button
