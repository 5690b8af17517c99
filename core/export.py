"""Tables for other programs: CSV that a spreadsheet opens without running anything, JSON, Parquet and HTML."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

_FORMULA, _NUMBER = r"\s*[=+\-@]|[\t\r]", r"[+-]?\d+(\.\d+)?"


def flatten_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Joins the cells that hold several texts, such as reasons or a path's nodes."""

    def joined(cell: object) -> object:
        if not isinstance(cell, list | tuple):
            return cell
        return " | ".join(["; ".join(part) if isinstance(part, tuple) else part or "" for part in cell])

    return table.apply(lambda column: column.map(joined) if column.dtype == object else column)


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def defused(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column):
            return column
        text = column.astype("string")
        distinct = text.drop_duplicates()  # ids come again and again
        starting = distinct[distinct.str.match(_FORMULA, na=False)]
        risky = text.isin(starting[~starting.str.fullmatch(_NUMBER)])
        return text.mask(risky, "'" + text) if risky.any() else text

    safe = flatten_cells(table).apply(defused)
    return safe.to_csv(index=False, header=header and defused(pd.Series(table.columns)).tolist(), lineterminator="\n")


def to_json(table: pd.DataFrame) -> str:
    return table.to_json(orient="records", force_ascii=False, double_precision=15, date_format="iso")


def _filled(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Those with rows, or else the last, for its columns."""
    has_rows = False
    for block in blocks:
        if len(block):
            has_rows = True
            yield block
    if not has_rows:
        yield block


def _as_text(kind: pa.DataType) -> pa.DataType:
    """Where the first block has only missing values, later ones may have ids."""
    if pa.types.is_list(kind):
        return pa.list_(_as_text(kind.value_type))
    return pa.string() if pa.types.is_null(kind) else kind


def _parquet(blocks: Iterator[pd.DataFrame]) -> Iterator[bytes]:
    """A row group a block. The footer comes only after the last, so a part never looks like the whole."""
    first, written = next(blocks), io.BytesIO()
    found = pa.Schema.from_pandas(first, preserve_index=False)
    schema = pa.schema([field.with_type(_as_text(field.type)) for field in found])
    with pyarrow.parquet.ParquetWriter(written, schema, compression="zstd") as writer:
        for block in chain([first], blocks):
            writer.write_table(pa.Table.from_pandas(block, schema, preserve_index=False))
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


def encode_blocks(blocks: Iterable[pd.DataFrame], output: str) -> Iterator[bytes]:
    """One "csv", "json" or "parquet" file, a piece for each block of its rows."""
    if output == "parquet":
        yield from _parquet(_filled(blocks))
        return
    for done, block in enumerate(_filled(blocks)):
        text = to_csv(block, header=not done) if output == "csv" else ("," if done else "[") + to_json(block)[1:-1]
        yield text.encode()
    if output == "json":
        yield b"]\n"


def notebook_block(html: str) -> str:
    """A notebook would read what stands between two dollar signs in names as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
