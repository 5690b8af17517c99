"""From sheets of string ids to a dataset of positions, and the report on it."""

import numpy as np
import pandas as pd

from core.data.dataset import Dataset
from core.data.interactions import distinct_interactions
from core.data.knowledge import TRIPLE_COLUMNS, fact_triples, sheet_triples
from core.data.nodes import node_table, positions
from core.data.report import ImportReport, report_on
from core.data.sheet import Sheet
from core.data.sources import Sources
from core.data.triples import link_triples, links_by_id


def assemble(
    sources: Sources, min_rating: float | None = None, day_first: bool | None = None
) -> tuple[Dataset, ImportReport]:
    """With an item table, it and the interactions are the catalogue. Without, any item with facts is in."""
    sources.interactions.drop_incomplete("user", "item")
    named = [sources.interactions.rows.filter(["item", "name"]).drop_duplicates()]
    pairs = distinct_interactions(sources.interactions, min_rating, day_first)
    known = pd.Index(named[0]["item"].unique())
    listed = [pairs["item"].drop_duplicates()]
    if sources.items:
        sources.items.drop_incomplete("item")
        sources.items.check_ids_meet("item", known, sources.interactions.name)
        named.insert(0, sources.items.rows)
        sources.items.drop(
            sources.items.rows["item"].duplicated(), "repeating an item, whose facts still count"
        )
        listed.append(sources.items.rows["item"])
        known = known.union(pd.Index(sources.items.rows["item"]), sort=False)

    if sources.item_names:
        sources.item_names.drop(
            known.get_indexer(pd.Index(sources.item_names.rows["item"])) < 0, "matching no item"
        )
        named.insert(0, sources.item_names.rows)

    triples = _triples(sources, known)
    ends = [(triples[end], triples[f"{end}_is_item"]) for end in ("head", "tail")]
    items = node_table([*listed, *(ids[is_item] for ids, is_item in ends)], named, "item")
    entity_names = [triples[["tail", "name"]].rename(columns={"tail": "entity"})]
    if sources.entities:
        sources.entities.drop_incomplete("entity", "name")
        entity_names.insert(0, sources.entities.rows)
    entities = node_table([ids[~is_item] for ids, is_item in ends], entity_names, "entity")
    if sources.entities:
        sources.entities.check_ids_meet("entity", entities.index, "the facts")
        sources.entities.drop(positions(entities, sources.entities.rows["entity"]) < 0, "matching no fact")
    users, relations = node_table([pairs["user"]]), node_table([triples["relation"]])

    pairs = pairs.assign(user=positions(users, pairs["user"]), item=positions(items, pairs["item"]))
    pairs = pairs.iloc[
        np.argsort(pairs["user"].to_numpy(np.int64) << 32 | pairs["item"].to_numpy(), kind="stable")
    ]
    if "split" in pairs:
        pairs = pairs.astype({"split": str})
    for end, (ids, is_item) in zip(("head", "tail"), ends, strict=True):
        triples[end] = np.where(is_item, positions(items, ids), positions(entities, ids))
    triples["relation"] = positions(relations, triples["relation"])
    triples = triples[TRIPLE_COLUMNS].drop_duplicates().sort_values(TRIPLE_COLUMNS, ignore_index=True)

    data = Dataset(
        users, items, entities, relations.index.rename(None), pairs.reset_index(drop=True), triples
    )
    return data, report_on(data, sources.reports(), sources.notes)


def _triples(sources: Sources, known: pd.Index) -> pd.DataFrame:
    def match_items(sheet: Sheet) -> None:
        sheet.drop_incomplete("item")
        sheet.check_ids_meet("item", known, sources.interactions.name)
        if sources.items:
            sheet.drop(known.get_indexer(pd.Index(sheet.rows["item"])) < 0, "matching no item")

    nothing = pd.DataFrame(columns=["item", "relation", "entity"], dtype=str)
    parts = [fact_triples(facts) for facts in sources.facts or [nothing]]
    for sheet in sources.knowledge:
        match_items(sheet)
        parts.append(sheet_triples(sheet))
    if sources.triples:
        if links := sources.links:
            match_items(links)
            links.drop_incomplete("entity")
            links.drop(links.rows.duplicated(), "duplicates")
            nodes = pd.Index(pd.concat([sources.triples.rows["head"], sources.triples.rows["tail"]]).unique())
            links.check_ids_meet("entity", nodes, sources.triples.name)
        parts.append(
            link_triples(sources.triples, links.rows if links else links_by_id(sources.triples, known))
        )
    return pd.concat(parts, ignore_index=True)
