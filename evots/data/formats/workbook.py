"""A spreadsheet as the CSV file that it would be saved as, so that the same rules read both."""

import csv
import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from evots.data.limits import check_values
from evots.data.sources.files import check_zipped_size
from evots.data.text import listed, quote


def sheet_as_text(data: bytes, input_name: str) -> tuple[bytes, list[str]]:
    """The largest sheet, with a line for each row; and a note if there are others."""
    check_zipped_size(data, input_name)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except CalamineError as error:
        raise ValueError(
            f"{input_name} is not a readable workbook ({error}): save it again."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.start]
    if not sheets:
        return b"", []
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_values(sheet.height * sheet.width, input_name)
    top = sheet.to_python(nrows=1)
    if len(alike := [one.name for one in sheets if one.to_python(nrows=1) == top]) > 1:
        raise ValueError(
            f"{input_name}: the sheets {listed(alike)} hold the same columns: join them in one "
            "sheet, or save each as a file."
        )
    text = io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])
    csv.writer(text).writerows(map(_spelled, row) for row in sheet.to_python(preserve_errors=True))
    others = listed(one.name for one in sheets if one is not sheet)
    note = f"Read the largest sheet, {quote(sheet.name)}, and left out {others}."
    return text.getvalue().encode(), [note] if others else []


def _spelled(cell: Any) -> Any:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else cell
