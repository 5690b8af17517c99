"""Tables as CSV that a spreadsheet opens without running anything."""

import pandas as pd

_FORMULA, _NUMBER = r"\s*[=+\-@]|[\t\r]", r"[+-]?\d+(\.\d+)?"


def flatten_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Joins the cells that hold several texts, such as reasons or a path's nodes."""

    def joined(cell: object) -> object:
        return " | ".join(part or "" for part in cell) if isinstance(cell, list | tuple) else cell

    return table.apply(lambda column: column.map(joined) if column.dtype == object else column)


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def defused(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column):
            return column
        text = column.astype("string")
        risky = text.str.match(_FORMULA, na=False) & ~text.str.fullmatch(_NUMBER, na=False)
        return text.mask(risky, "'" + text)

    safe = flatten_cells(table).apply(defused)
    return safe.to_csv(index=False, header=defused(pd.Series(table.columns)).tolist(), lineterminator="\n")
