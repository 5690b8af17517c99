"""Any supported table as a sheet."""

import zipfile
from os import PathLike
from pathlib import Path

import pandas as pd

from core.data.columns import heading_weight
from core.data.dataset import Table
from core.data.reading.files import File, read_bytes, read_text, reading, single_file, suffix
from core.data.reading.grid import Weigh, read_delimited, read_workbook
from core.data.reading.typed import frame_text, read_json, read_parquet
from core.data.sheet import Sheet
from core.errors import KparError

_MOST_NOTES = 5


def read_table(source: Table | File, weigh: Weigh = heading_weight, label: str = "the table") -> Sheet:
    """`weigh` helps to tell the header from a title above it; `label` names a DataFrame in messages."""
    if isinstance(source, pd.DataFrame):
        with reading(label):
            indexed = any(isinstance(name, str) and name not in source for name in source.index.names)
            return Sheet(label, frame_text(source.reset_index(allow_duplicates=True) if indexed else source))
    if not isinstance(source, str | PathLike | zipfile.Path):
        raise KparError(f"{label} must be a pandas DataFrame or the path of a file, not a {type(source).__name__}")
    file = source if isinstance(source, zipfile.Path) else single_file(Path(source))
    with reading(file.name):
        match suffix(file):
            case ".parquet" | ".pq":
                rows = read_parquet(file.name, read_bytes(file))
            case ".xlsx" | ".xlsm" | ".xls" | ".ods":
                rows = read_workbook(file.name, read_bytes(file), weigh)
            case ".jsonl" | ".ndjson" | ".json":
                rows = read_json(file.name, read_text(file))
            case _:
                rows = read_delimited(file.name, read_text(file), weigh)
    return tidy_sheet(file.name, rows)


def tidy_sheet(name: str, rows: pd.DataFrame) -> Sheet:
    """Without stray spaces, and without the rows that are there for the eye."""
    sheet = Sheet(name, pd.DataFrame({key: rows[key].str.strip() for key in rows}, index=rows.index))
    if rows.empty:
        return sheet

    def first() -> pd.Series:
        return sheet.rows.iloc[:, 0]

    if (first().str.strip("-=`") == "").any():
        sheet.drop(sheet.rows.apply(lambda column: column.str.strip("-=`") == "").all(axis=1), "empty")
    if (first() == rows.columns[0]).any():
        sheet.drop((sheet.rows == list(rows.columns)).all(axis=1), "repeating the header")
    _drop_total(sheet)
    return sheet


def _drop_total(sheet: Sheet) -> None:
    """A total ends the table. Notes of one cell may follow it, unless rows above it have one cell too."""
    end = sheet.rows.iloc[-_MOST_NOTES - 1 :, 0]
    if not len(totals := end.index[end.str.fullmatch("(grand )?totals?:?", case=False)]):
        return
    row, total = sheet.rows.index, totals[-1]
    one_cell = (sheet.rows.iloc[:, 1:] == "").all(axis=1)
    if total == row[-1] or (one_cell[row > total].all() and not one_cell[row < total].any()):
        sheet.drop(row == total, "giving a total")
        sheet.drop(sheet.rows.index > total, "below the total")
