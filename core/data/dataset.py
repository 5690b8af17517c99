"""Interactions and a knowledge graph, with every id replaced by its position."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

Table = pd.DataFrame | str | Path


@dataclass(frozen=True, eq=False)
class Dataset:
    """Users, items and entities have separate id spaces; the other tables refer to them by position.

    Attributes:
        users, items, entities: A `name` column, indexed by the unique string id.
        relations: The relation names.
        interactions: One row a distinct pair, sorted by `user` then `item` (both int32). Optional columns:
            `rating` (float32), `timestamp` (float64, Unix seconds), `split` ("train", "valid" or "test").
        triples: Distinct rows of `head_is_item`, `head`, `relation`, `tail_is_item`, `tail` (bool, int32).
            A triple between an item and an entity always has the item as its head.
    """

    users: pd.DataFrame
    items: pd.DataFrame
    entities: pd.DataFrame
    relations: pd.Index
    interactions: pd.DataFrame
    triples: pd.DataFrame

    @classmethod
    def from_tables(
        cls, interactions: Table, knowledge: Table | None = None, items: Table | None = None
    ) -> Dataset:
        raise NotImplementedError

    @cached_property
    def facts(self) -> pd.DataFrame:
        """The triples from an item to an entity, as `item`, `relation`, `entity`."""
        facts = self.triples[self.triples["head_is_item"] & ~self.triples["tail_is_item"]]
        return pd.DataFrame({"item": facts["head"], "relation": facts["relation"], "entity": facts["tail"]})
