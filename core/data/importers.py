"""Import plain tables or a published dataset, with a report; add to a dataset; or look at the tables first."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from core.data.dataset import Dataset
from core.data.events import is_kept
from core.data.formats import add_folder
from core.data.importing.assemble import assemble
from core.data.importing.plan import TABLES, Plan
from core.data.importing.preview import Preview, previews
from core.data.importing.reading.tables import Tables
from core.data.importing.report import Finding, ImportReport, listing, unusable
from core.data.importing.sources import Sources
from core.data.store import read_settings
from core.data.updating.merge import merged
from core.data.updating.reading import read_for_update
from core.errors import KparError, option


def import_tables(
    interactions: Tables, knowledge: Tables | None = None, items: Tables | None = None, **options: Any
) -> tuple[Dataset, ImportReport]:
    """Build a dataset from DataFrames or files, and say what became of their rows and columns.

    Each table may be a list of several. Besides these three:
        users: A row a user, with columns such as region, to evaluate by.
        links, entities: Which node of the `knowledge` triples each item is, and the names of entities.
        plan: A dataset, or the folder of one or of a model, whose files were read as these should be.

    The other options are those of `core.data.importing.plan.Plan`, such as `columns`, `event` and `encoding`.
    """
    tables, plan = _tables_and_plan(options | {"interactions": interactions, "knowledge": knowledge, "items": items})
    return _imported(Sources(plan), tables)


def import_folder(
    format: str, folder: str | Path, knowledge: Tables | None = None, **options: Any
) -> tuple[Dataset, ImportReport]:
    """Build a dataset from a folder or zip archive. It takes the options of `import_tables`, and its other tables."""
    tables, plan = _tables_and_plan(options | {"knowledge": knowledge})
    add_folder(sources := Sources(plan), format, folder)
    return _imported(sources, tables)


def update_tables(data: Dataset, interactions: Tables, **options: Any) -> tuple[Dataset, ImportReport]:
    """The dataset with the rows of more tables, which are read by its plan. Options can say only how to read them."""
    tables = {table: options.pop(table, None) for table in TABLES} | {"interactions": interactions}
    sources = read_for_update(data, tables, options)
    updated = Dataset(**merged(data, sources), earlier_digests=[data.digest, *data.earlier_digests])
    if updated.digest == data.digest:
        updated = replace(updated, earlier_digests=data.earlier_digests)
    return updated, _report(updated, sources)


def preview_tables(*, rows: int = 10, **options: Any) -> dict[str, Preview]:
    """What `import_tables` would make of any of its tables, given and returned under the same keywords."""
    return previews(*_tables_and_plan(options), rows)


def _tables_and_plan(options: dict[str, Any]) -> tuple[dict[str, Tables | None], Plan]:
    tables = {table: options.pop(table, None) for table in TABLES}
    if isinstance(earlier := options.pop("plan", None), Dataset):
        earlier = earlier.plan
    elif earlier is not None and not isinstance(earlier, Mapping):
        folder, earlier = earlier, read_settings(Path(earlier)).get("plan")
        if earlier is None:
            raise KparError(f"{folder} is no dataset or model with a saved plan")
    return tables, Plan.of(options, earlier)


def _imported(sources: Sources, tables: Mapping[str, Tables | None]) -> tuple[Dataset, ImportReport]:
    sources.add_files(tables)
    data = Dataset(**assemble(sources))
    return data, _report(data, sources)


def _report(data: Dataset, sources: Sources) -> ImportReport:
    sized = {"users": data.users, "items": data.items, "events": data.events, "interactions": data.interactions}
    counts = {what: len(table) for what, table in (sized | {"entities": data.entities, "facts": data.triples}).items()}
    sizes = data.triples["relation"].value_counts()
    relations = dict(zip(data.relations[sizes.index], sizes.tolist(), strict=True))
    notes = sources.notes + _rules(data, sources.plan)
    findings = _short_of_evidence(data) + _unshared_facts(data) + sources.findings
    return ImportReport(sources.reports(), notes, counts, relations, findings)


def _rules(data: Dataset, plan: Plan) -> list[str]:
    """What made interactions of the events."""
    events, rules = data.events, []
    if plan.ids == "numbers":
        rules.append("Ids that are one number, such as 7, 007 and 7.0, are one id")
    if plan.blank_users == "repeat":
        rules.append("A row with no user takes the one above it")
    if "timestamp" in events:
        days = (events["timestamp"].agg(["min", "max"]).clip(-6e10, 2.5e11) // 86_400).astype(int)
        order = {True: ", day first", False: ", month first", None: ""}[plan.day_first]
        untimed = f"; events with none: {count:,}" if (count := events["timestamp"].isna().sum()) else ""
        first, last = days.to_numpy().astype("datetime64[D]")
        rules.append(f"Times run from {first} to {last}{order}{untimed}")
    if "quantity" in events and (returns := events["quantity"] < 0).any():
        undone = is_kept(events[~returns]).sum() - is_kept(events).sum()
        rules.append(
            f"A return takes back the latest choices before it: returns {returns.sum():,}, choices undone {undone:,}"
        )
    if data.dislike_below:
        rules.append(
            f"A rating below {data.dislike_below:g} is a dislike, and no choice: dislikes {len(data.dislikes):,}"
        )
    elif "rating" in events and plan.is_update:
        rules.append("Every rating counts as a choice")
    elif "rating" in events:
        rules.append(f"Every rating counts as a choice, unless {option('dislike_below')} says what a dislike is")
    if repeats := len(data.choices) - len(data.interactions):
        rules.append(f"Choosing an item again adds an event to the same interaction: repeats {repeats:,}")
    return rules


def _unshared_facts(data: Dataset) -> list[Finding]:
    facts = data.facts
    alone = facts[facts.groupby("entity")["item"].transform("nunique") == 1]
    sizes = alone["relation"].value_counts()
    by_relation = dict(zip(data.relations[sizes.index], sizes.tolist(), strict=True))
    return unusable("that no other item shares", by_relation)


def _short_of_evidence(data: Dataset) -> list[Finding]:
    triples, everything = data.triples, np.arange(len(data.items))
    chosen = np.isin(everything, data.interactions["item"])
    described = np.isin(everything, triples["head"][triples["head_is_item"]])
    described |= np.isin(everything, triples["tail"][triples["tail_is_item"]])
    groups = {
        "items with no facts": chosen & ~described,
        "cold items, with facts but no interactions": described & ~chosen,
        "items with neither facts nor interactions": ~chosen & ~described,
    }
    return [
        Finding(reason, int(mask.sum()), tuple(listing([name]) for name in data.items["name"][mask][:3]))
        for reason, mask in groups.items()
        if mask.any()
    ]
