"""Everything that was read for one dataset, in the one shape that every importer produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from core.data.columns import heading_key
from core.data.item_facts import column_facts, suggest_fact_columns
from core.data.report import FileReport, listing
from core.data.sheet import Sheet


@dataclass
class Sources:
    """Sheets whose columns are named by role, as in `columns.ROLES`. `facts` come from other sheets."""

    interactions: Sheet
    items: Sheet | None = None
    item_names: Sheet | None = None
    knowledge: list[Sheet] = field(default_factory=list)
    triples: Sheet | None = None
    links: Sheet | None = None
    entities: Sheet | None = None
    facts: list[pd.DataFrame] = field(default_factory=list)
    other_files: list[FileReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_items(
        self,
        sheet: Sheet,
        columns: Mapping[str, str],
        facts: Sequence[str] | None = None,
        separator: str | None = None,
    ) -> None:
        """Take facts from the columns named, or else from those that look like facts, and say which."""
        if facts is None:
            facts = suggest_fact_columns(sheet.rows, columns.values())
        self.facts += [column_facts(sheet.column(columns["item"]), sheet.column(h), separator) for h in facts]
        taken = {*map(heading_key, columns.values()), *map(heading_key, facts)}
        unused = [heading for heading in sheet.headings if heading_key(heading) not in taken]
        if facts:
            self.notes.append(f"Facts from the columns of {sheet.name}: {listing(list(facts), 30)}")
        if unused:
            self.notes.append(f"Columns of {sheet.name} not used: {listing(unused, 30)}")
        self.items = sheet.select(**columns)

    def reports(self) -> list[FileReport]:
        sheets = [
            self.interactions,
            self.items,
            self.item_names,
            *self.knowledge,
            self.triples,
            self.links,
            self.entities,
        ]
        return [sheet.report for sheet in sheets if sheet] + self.other_files
