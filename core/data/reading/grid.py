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
from core.data.report import listing
from core.errors import KparError

Weigh = Callable[[str], int]  # how much a cell looks like a heading
Rows = Iterator[list[str]]

_TOP_ROWS = 50
csv.field_size_limit(LIMITS["characters in a row"])


class _Header(NamedTuple):
    weight: int
    fits_rows: bool
    width: int
    position: int


def read_delimited(name: str, text: str, weigh: Weigh) -> pd.DataFrame:
    def likelihood(separator: str) -> _Header:
        top = csv.reader(lines_of(text[:200_000]), delimiter=separator, skipinitialspace=True)
        return _find_header(list(islice(top, _TOP_ROWS)), weigh)

    separator = max(",;\t|", key=likelihood)
    check_shape(name, text.count("\n") - 1, likelihood(separator).width)
    # Where every line has all its tabs, a quote that seems to join lines is only a character.
    lines_are_rows = separator == "\t" and '"' in text and _has_even_tabs(text)
    for attempt in _readings(text, separator):
        try:
            return _below_header(name, _split(name, attempt, separator, '"', lines_are_rows), weigh)
        except csv.Error as error:
            refusal = KparError(str(error))
    if separator != "\t":
        raise refusal
    # Tab-separated files come in two kinds: in the other, a quote is an ordinary character.
    return _below_header(name, _split(name, text, separator, None), weigh)


def _has_even_tabs(text: str) -> bool:
    return len({line.count("\t") for line in lines_of(text) if line.strip()}) == 1


def _readings(text: str, separator: str) -> Iterator[str]:
    """The text, and then the text with no spaces after closing quotes, which may take some from inside a cell."""
    yield text
    if '" ' in text:
        yield re.sub(f'" +(?=[{separator}\r\n]|$)', '"', text)


def read_workbook(name: str, content: bytes, weigh: Weigh) -> pd.DataFrame:
    """The worksheet with the most known headings; among equals, the first. Two with one header are refused."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_limit(name, "bytes unpacked", sum(part.file_size for part in parts))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def rows(title: str, limit: int | None = None) -> Rows:
        cells = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False, nrows=limit)
        return ([cell_text(cell) for cell in row] for row in cells)

    titles = book.sheet_names
    if len(titles) > 1:
        tops = {title: list(rows(title, _TOP_ROWS)) for title in titles}
        headers = {title: _find_header(top, weigh) for title, top in tops.items()}
        titles.sort(key=lambda title: -headers[title].weight)
        below = {title: top[headers[title].position :] for title, top in tops.items()}
        alike = [title for title in titles if below[title][1:] and below[title][:1] == below[titles[0]][:1]]
        if len(alike) > 1:
            raise KparError(f"{name} has several worksheets with one header ({listing(alike)}): join them, or keep one")
    return _below_header(name, rows(titles[0]), weigh)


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


def _split(name: str, text: str, separator: str, quote: str | None, lines_are_rows: bool = False) -> Rows:
    reader = csv.reader(lines_of(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    number = 0
    try:
        for row in reader:
            if lines_are_rows and reader.line_num > number + 1:
                raise csv.Error("it runs into the next row")
            number += 1
            yield row
    except csv.Error as error:
        raise csv.Error(f"{name}, row {number + 1}: a quoted cell is not closed properly ({error})") from None


def _find_header(top: list[list[str]], weigh: Weigh) -> _Header:
    """The row that looks most like headings or, if none does, the first that is too wide for a title."""
    filled = [[cell for cell in row if cell.strip()] for row in top]
    usual_width = mode([len(row) for row, cells in zip(top, filled, strict=True) if cells][::-1] or [0])
    known = [sum(map(weigh, cells)) for cells in filled]
    best, most = max(zip(known, map(len, filled), strict=True), default=(0, 0))
    # Values such as `video` and `id` can outweigh the header by a little, but a title seldom has the table's width.
    table_width = max(map(len, filled[known.index(best) :])) if filled else 0
    needed = [best - (max(3, most) <= len(cells) <= table_width) for cells in filled]
    named = (position for position, weight in enumerate(known) if weight > 1 and weight >= needed[position])
    widest = max(map(len, filled), default=0)
    wide = (position for position, cells in enumerate(filled) if 2 * len(cells) > min(widest, usual_width))
    position = next(chain(named, wide), None)
    if position is None:
        return _Header(0, False, 0, 0)
    width = len(top[position])
    return _Header(known[position], width == usual_width > 1, width, position)


def _below_header(name: str, rows: Rows, weigh: Weigh) -> pd.DataFrame:
    top = list(islice(rows, _TOP_ROWS))
    header = _find_header(top, weigh)
    if not header.width:
        raise KparError(f"{name} is empty")
    headings: list[str] = []
    for number, cell in enumerate(top[header.position], 1):
        heading = cell.strip() or f"column {number}"
        headings.append(f"{heading} ({number})" if heading in headings else heading)
    return frame_of(name, chain(top[header.position + 1 :], rows), headings, header.position + 2)
