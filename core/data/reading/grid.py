"""Delimited text and spreadsheets: rows of cells, with a header somewhere near the top."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook

from core.data.reading.files import lines_of
from core.data.reading.limits import LIMITS, check_limit, check_shape
from core.data.reading.typed import cell_text
from core.errors import KparError

IsHeading = Callable[[str], bool]
Rows = Iterator[list[str]]

_TOP_ROWS = 50
csv.field_size_limit(LIMITS["characters in a row"])


class _Header(NamedTuple):
    known_headings: int
    fits_rows: bool
    width: int
    position: int


def read_delimited(name: str, text: str, is_heading: IsHeading) -> pd.DataFrame:
    def likelihood(separator: str) -> _Header:
        top = csv.reader(lines_of(text[:200_000]), delimiter=separator, skipinitialspace=True)
        return _find_header(list(islice(top, _TOP_ROWS)), is_heading)

    separator = max(",;\t|", key=likelihood)
    if '" ' in text:
        text = re.sub(f'" +(?=[{separator}\r\n]|$)', '"', text)
    try:
        return _below_header(name, _split(name, text, separator, quoted=True), is_heading)
    except csv.Error as error:
        if separator != "\t":
            raise KparError(str(error)) from None
    # Tab-separated files come in two kinds: in the other, a quote is an ordinary character.
    return _below_header(name, _split(name, text, separator, quoted=False), is_heading)


def read_workbook(name: str, content: bytes, is_heading: IsHeading) -> pd.DataFrame:
    """The worksheet with the most known headings; among equals, the first."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_limit(name, "bytes unpacked", sum(part.file_size for part in parts))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def rows(title: str, limit: int | None = None) -> Rows:
        cells = book.get_sheet_by_name(title, load_merged_cells=False).to_python(
            skip_empty_area=False, nrows=limit
        )
        return ([cell_text(cell) for cell in row] for row in cells)

    titles = book.sheet_names
    if len(titles) > 1:
        titles.sort(key=lambda title: -_find_header(list(rows(title, _TOP_ROWS)), is_heading).known_headings)
    return _below_header(name, rows(titles[0]), is_heading)


def frame_of(name: str, rows: Rows, headings: Sequence[str], first_row: int = 1) -> pd.DataFrame:
    """Short rows are padded. A long one is refused, since any of its cells may have slipped."""
    width, count = len(headings), 0
    columns: list[list[pa.Array]] = [[] for _ in headings]
    while chunk := list(islice(rows, 5_000)):
        check_shape(name, count + len(chunk), width)
        if set(map(len, chunk)) != {width}:
            for number, row in enumerate(chunk, first_row + count):
                if "".join(row[width:]).strip():
                    raise KparError(
                        f"{name}, row {number}: {len(row)} cells for {width} columns;"
                        " put quotes around a cell that holds the separator"
                    )
                row[:] = row[:width] + [""] * (width - len(row))
        cells = pa.array(chunk, pa.list_(pa.large_string()))
        for position, column in enumerate(columns):
            column.append(pc.list_element(cells, position))
        count += len(chunk)
    table = pa.table([pa.chunked_array(column, pa.large_string()) for column in columns], names=headings)
    return table.to_pandas().set_axis(pd.RangeIndex(first_row, first_row + count))


def _split(name: str, text: str, separator: str, quoted: bool) -> Rows:
    quote = '"' if quoted else None
    reader = csv.reader(
        lines_of(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for row in reader:
            number += 1
            yield row
    except csv.Error as error:
        raise csv.Error(f"{name}, row {number + 1}: a quoted cell is not closed properly ({error})") from None


def _find_header(top: list[list[str]], is_heading: IsHeading) -> _Header:
    """The first row with two known headings, or else the first that is as wide as a title is not."""
    filled = [[cell for cell in row if cell.strip()] for row in top]
    usual_width = mode([len(row) for row, cells in zip(top, filled, strict=True) if cells][::-1] or [0])
    known = [sum(map(is_heading, cells)) for cells in filled]
    named = (position for position, count in enumerate(known) if count > 1)
    widest = max(map(len, filled), default=0)
    wide = (position for position, cells in enumerate(filled) if 2 * len(cells) > min(widest, usual_width))
    position = next(chain(named, wide), None)
    if position is None:
        return _Header(0, False, 0, 0)
    width = len(top[position])
    return _Header(known[position], width == usual_width > 1, width, position)


def _below_header(name: str, rows: Rows, is_heading: IsHeading) -> pd.DataFrame:
    top = list(islice(rows, _TOP_ROWS))
    header = _find_header(top, is_heading)
    if not header.width:
        raise KparError(f"{name} is empty")
    check_shape(name, 0, header.width)
    headings: list[str] = []
    for number, cell in enumerate(top[header.position], 1):
        heading = cell.strip() or f"column {number}"
        headings.append(f"{heading} ({number})" if heading in headings else heading)
    return frame_of(name, chain(top[header.position + 1 :], rows), headings, header.position + 2)
