"""A table whose cells can be bars and whose rows can be clicked, with its CSV export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import streamlit as st

import core
from explorer.widgets import sheet, text
from explorer.widgets.files import component

_mount = component("table")
MOST_ROWS = 100


@dataclass(frozen=True)
class Column:
    """`format` is for numbers. `under` names a column to show in small print below. `hint` explains the title.

    `apart` names a column that is true for rows which get no bar, since theirs would dwarf the others.
    """

    title: str
    format: str = ""
    look: Literal["plain", "bar", "heat"] = "plain"
    under: str | None = None
    hint: str = ""
    apart: str | None = None


@dataclass(frozen=True)
class Rows:
    """What can be done with a row, which is known by its value in the column `id`.

    An action takes its row out of the table, so the row goes as soon as it is clicked.
    """

    id: str
    selected: str | None = None
    on_select: Callable[[str], object] | None = None
    action: str = ""
    on_action: Callable[[str], object] | None = None


def table(
    frame: pd.DataFrame,
    key: str,
    columns: Mapping[str, Column] | None = None,
    rows: Rows | None = None,
    title: str = "",
    height: int = 420,
) -> None:
    """Shows the first rows of some columns. The CSV, named after `key`, has all of `frame`."""
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            text.heading(title)
            st.download_button(
                "CSV",
                lambda: core.to_csv(frame).encode("utf-8-sig"),
                f"{key}.csv",
                "text/csv",
                key=f"{key}-csv",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )
        handlers = {"selected": rows.on_select, "acted": rows.on_action} if rows else {}
        _mount(key, table_data(frame, columns, rows) | {"height": height}, **handlers)
    sheet.record("table", lambda: table_data(frame, columns, most=len(frame)))


def bare_table(frame: pd.DataFrame, key: str) -> None:
    """Only to be looked at: no title, no export."""
    with st.container():
        _mount(key, table_data(frame, None))


def table_data(
    frame: pd.DataFrame, columns: Mapping[str, Column] | None, rows: Rows | None = None, most: int = MOST_ROWS
) -> dict[str, Any]:
    """What table.js draws."""
    shown = frame.head(most)
    columns = columns or {name: Column(str(name)) for name in frame.columns}
    more = f"The first {most} of {len(frame):,} rows; a heading sorts only these. The CSV has them all."
    data = {
        "columns": [_column(shown, name, column) for name, column in columns.items()],
        "more": more if len(frame) > most else "",
    }
    if rows is None:
        return data
    ids = [str(key) for key in shown[rows.id]]
    return data | {"ids": ids, "selected": rows.selected, "selectable": bool(rows.on_select), "action": rows.action}


def _column(frame: pd.DataFrame, name: str, column: Column) -> dict[str, Any]:
    cells = frame[name]
    numeric = pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)
    layout = column.format or (".3f" if pd.api.types.is_float_dtype(cells) else "," if numeric else "")
    missing = cells.isna().tolist()
    return {
        "title": column.title,
        "hint": column.hint,
        "look": column.look,
        "texts": ["–" if gone else _words(x, layout) for x, gone in zip(cells.tolist(), missing, strict=True)],
        "values": cells.astype(float).replace([float("inf"), -float("inf")], 0).fillna(0).tolist() if numeric else None,
        "under": [_words(cell, "") for cell in frame[column.under].tolist()] if column.under else None,
        "apart": frame[column.apart].tolist() if column.apart else None,
    }


def _words(cell: object, layout: str) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Sequence) and not isinstance(cell, str):
        return " · ".join(map(str, cell))
    return text.number(cell, layout) if layout and isinstance(cell, int | float) else format(cell, layout)
