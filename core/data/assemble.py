"""From tables of string ids to a dataset of positions."""

import numpy as np
import pandas as pd

from core.data.dataset import Dataset, Table
from core.errors import KparError


def _read(table: Table, what: str, required: list[str]) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        separator = "\t" if ".tsv" in str(table) else ","
        table = pd.read_csv(table, sep=separator, dtype=str, keep_default_na=False)
    for column in required:
        if column not in table:
            raise KparError(f"the {what} table has no column {column}")
    return table.astype(dict.fromkeys(required, str))


def _nodes(*ids: pd.Series) -> pd.DataFrame:
    distinct = pd.Series(pd.concat(ids).unique()).astype(str)
    keys = pd.DataFrame(
        {"stem": distinct.str.rstrip("0123456789"), "size": distinct.str.len(), "id": distinct}
    )
    ordered = keys.sort_values(list(keys))["id"]
    return pd.DataFrame({"name": ordered}).set_index(pd.Index(ordered))


def assemble(interactions: Table, knowledge: Table | None, items: Table | None) -> Dataset:
    pairs = _read(interactions, "interactions", ["user_id", "item_id"])
    if pairs.empty:
        raise KparError("the interactions table has no rows")
    columns = ["item_id", "relation", "entity"]
    facts = _read(pd.DataFrame(columns=columns) if knowledge is None else knowledge, "knowledge", columns)
    listed = facts if items is None else _read(items, "items", ["item_id"])
    users, catalogue = _nodes(pairs["user_id"]), _nodes(pairs["item_id"], listed["item_id"])
    if "name" in listed:
        catalogue.update(listed.drop_duplicates("item_id").set_index("item_id")[["name"]])
    facts = facts[facts["item_id"].isin(catalogue.index)]
    entities, relations = _nodes(facts["entity"]), _nodes(facts["relation"]).index.rename(None)
    chosen = pd.DataFrame(
        {
            "user": users.index.get_indexer(pairs["user_id"]),
            "item": catalogue.index.get_indexer(pairs["item_id"]),
        },
        dtype=np.int32,
    )
    for name, dtype in {"rating": "float32", "timestamp": "float64", "split": "str"}.items():
        if name in pairs:
            chosen[name] = pairs[name].astype(dtype).to_numpy()
    chosen = chosen.sort_values(list(chosen)).drop_duplicates(
        ["user", "item"], keep="last", ignore_index=True
    )
    triples = pd.DataFrame(
        {
            "head_is_item": True,
            "head": catalogue.index.get_indexer(facts["item_id"]).astype(np.int32),
            "relation": relations.get_indexer(facts["relation"]).astype(np.int32),
            "tail_is_item": False,
            "tail": entities.index.get_indexer(facts["entity"]).astype(np.int32),
        }
    )
    triples = triples.drop_duplicates().sort_values(list(triples), ignore_index=True)
    return Dataset(users, catalogue, entities, relations, chosen, triples)
