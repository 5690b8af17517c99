"""A table of text on its way into a dataset, which accounts for every row that it loses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from core.data.columns import find_heading
from core.data.report import FileReport, Finding, listing
from core.errors import KparError

LISTED = "\x1f"  # between the values of a list that a typed source held in one cell


class Sheet:
    """`rows` holds text, "" where a cell is empty, and is indexed by the row's number in its file."""

    def __init__(self, name: str, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.report = FileReport(name, read=len(rows), kept=len(rows))

    @property
    def name(self) -> str:
        return self.report.name

    @property
    def headings(self) -> list[str]:
        return list(self.rows.columns)

    @classmethod
    def join(cls, parts: Sequence[Sheet]) -> Sheet:
        """Files that hold one table between them."""
        rows = pd.concat([part.rows for part in parts]).fillna("")
        whole = cls(" + ".join(part.name for part in parts), rows)
        whole.report.read = sum(part.report.read for part in parts)
        whole.report.dropped = [finding for part in parts for finding in part.report.dropped]
        whole.report.columns = parts[0].report.columns
        return whole

    def column(self, heading: str) -> pd.Series:
        if (found := find_heading(heading, self.headings)) is None:
            raise KparError(f"{self.name} has no column {heading!r}, only {listing(self.headings, 12)}")
        return self.rows[found]

    def select(self, **headings: str) -> Sheet:
        """Keep only these columns, under the names of their roles."""
        self.rows = pd.DataFrame({role: self.column(heading) for role, heading in headings.items()})
        self.report.columns = headings
        for role in headings:
            if (listed := self.rows[role].str.contains(LISTED, regex=False)).any():
                self.rows[role] = self.rows[role].str.replace(LISTED, "|")
                if role != "name":
                    self.refuse(role, self.rows[role][listed].iloc[0], "is a list: give each of its values a row")
        return self

    def drop(self, where: ArrayLike, reason: str) -> None:
        mask = np.asarray(where, dtype=bool)
        if found := np.flatnonzero(mask).size:
            first = self.rows.iloc[np.flatnonzero(mask)[:2]]
            examples = tuple(
                f"row {number}: {listing([cell for cell in cells if isinstance(cell, str) and cell])}".rstrip(": ")
                for number, *cells in first.itertuples(name=None)
            )
            self.report.dropped.append(Finding(reason, found, examples))
            self.report.kept -= found
            self.rows = self.rows[~mask]

    def drop_incomplete(self, *columns: str) -> None:
        for column in columns:
            self.drop(self.rows[column] == "", f"with no {column}")

    def drop_unknown(self, column: str, known: pd.Index, reason: str) -> None:
        self.drop(known.get_indexer(pd.Index(self.rows[column])) < 0, reason)

    def check_ids_meet(self, column: str, known: pd.Index, other: str) -> None:
        ids = pd.Index(self.rows[column].unique())
        if len(ids) and (known.get_indexer(ids) < 0).all():
            raise KparError(
                f"no {column} id in {self.name} ({listing(list(ids[:4]))})"
                f" matches one in {other} ({listing(list(known[:4]))})"
            )

    def refuse(self, column: str, value: str, cause: str) -> NoReturn:
        """Stop at the first row that holds this value."""
        number = (self.rows[column] == value).idxmax()
        raise KparError(f"{self.name}, row {number}: the {column} {value[:60]!r} {cause}")
