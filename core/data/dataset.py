"""Interactions and a knowledge graph, with every id replaced by its position."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd

from core.data.events import is_disliked, is_kept, last_of_each_pair
from core.data.folders import read_manifest, writing
from core.data.importing.assemble import assemble
from core.data.importing.plan import Plan
from core.data.importing.reading.tables import Tables
from core.data.importing.sources import Sources
from core.data.relations import ITSELF
from core.data.store import digest, read_tables, write_tables
from core.errors import KparError

SAMPLES = ("sample", "sample-shop")
_STRAY_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Dataset:
    """Users, items and entities have separate id spaces; the other tables refer to them by position.

    Attributes:
        users, items, entities: A `name` column, indexed by the unique string id. Users may have more columns of
            text, their segments, with "" where a value is not known.
        relations: The relation names.
        events: One row an event, `in_order`, with `user` and `item` (both int32). Optional columns: `timestamp`
            (float64, Unix seconds) or `position` (float64, an order with no clock), `rating` (float32), `quantity`
            (float32; negative for a return, and -inf to take back all before it), `disliked` (boolean; False for a
            like, NA for no opinion), and `split` ("train", "valid" or "test"). Where events had names, an update
            needs their `meaning` (int8, a place in `MEANINGS`), and the `amount` that a return or a removal stated.
        dislike_below: A lower rating is a dislike. None or 0 where every rating counts as a choice.
        triples: Distinct rows of `head_is_item`, `head`, `relation`, `tail_is_item`, `tail` (bool, int32).
            A triple between an item and an entity always has the item as its head.
        plan: How its files were read, for `import_tables(plan=...)`. It is no part of the `digest`.
        earlier_digests: Those of the data that updates made it from, the latest first. Nor are they part of it.
    """

    users: pd.DataFrame
    items: pd.DataFrame
    entities: pd.DataFrame
    relations: pd.Index
    events: pd.DataFrame
    triples: pd.DataFrame
    dislike_below: float | None = None
    plan: dict[str, Any] | None = None
    earlier_digests: Sequence[str] = ()

    @classmethod
    def from_tables(
        cls,
        interactions: Tables,
        knowledge: Tables | None = None,
        items: Tables | None = None,
        users: Tables | None = None,
    ) -> Dataset:
        """Build a dataset from DataFrames or files. `import_tables` offers more choices, and a report."""
        return cls._of({"interactions": interactions, "knowledge": knowledge, "items": items, "users": users}, Plan())

    @classmethod
    def _of(cls, tables: Mapping[str, Tables | None], plan: Plan) -> Dataset:
        sources = Sources(plan)
        sources.add_files(tables)
        return cls(**assemble(sources))

    @classmethod
    def load(cls, path: str | Path) -> Dataset:
        """Open a saved dataset, or a built-in one if `path` is the string "sample" or "sample-shop"."""
        if path in SAMPLES:
            tables = {file.name.partition(".")[0]: file for file in sample_folder(str(path)).iterdir()}
            return cls._of(tables, Plan(derive=[]))
        read_manifest(path, "dataset")
        return cls(**read_tables(Path(path)))

    @staticmethod
    def check(path: str | Path) -> None:
        """Refuse a folder as `load` would, without building its tables."""
        read_manifest(path, "dataset")

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a folder, whole or not at all. `force` replaces an earlier dataset, and nothing else."""
        with writing(path, "dataset", {"digest": self.digest}, force) as folder:
            write_tables(self, folder)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the content, which saving and loading leave unchanged."""
        return digest(self)

    @cached_property
    def choices(self) -> pd.DataFrame:
        """The events that stand: neither returned nor of a pair that ended in a dislike."""
        stands = is_kept(self.events) & ~is_disliked(self.events, self.dislike_below)
        return self.events if stands.all() else self.events[stands].reset_index(drop=True)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """One row for each pair among the `choices`, sorted, with its last time and rating."""
        return last_of_each_pair(self.choices)

    @cached_property
    def dislikes(self) -> pd.DataFrame:
        """Likewise for the pairs that were seen and disliked."""
        return last_of_each_pair(self.events[is_disliked(self.events, self.dislike_below)])

    @cached_property
    def facts(self) -> pd.DataFrame:
        """The triples from an item to an entity, as `item`, `relation`, `entity`."""
        facts = self.triples[self.triples["head_is_item"] & ~self.triples["tail_is_item"]]
        return pd.DataFrame({"item": facts["head"], "relation": facts["relation"], "entity": facts["tail"]})

    @cached_property
    def one_valued(self) -> frozenset[str]:
        """The relations, such as a price range, of which hardly any item has two values."""
        has_several = self.facts.groupby(["relation", "item"]).size() > 1
        shares = has_several.groupby(level="relation").mean()
        return frozenset(self.relations[shares.index[shares <= _STRAY_SHARE]])

    def roles_of(self, entity: str) -> list[str]:
        """The relations in which another item could have the entity with this id, the commonest first."""
        held = self.facts.loc[self.facts["entity"] == self.entities.index.get_loc(entity), "relation"]
        return [name for name in self.relations[held.value_counts().index] if name != ITSELF]


def check_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        kind = type(data).__name__
        raise KparError(f"The data must be a Dataset, not a {kind}: use Dataset.load or Dataset.from_tables.")


def sample_folder(name: str) -> Path:
    # Found from its sibling: `assets` is a namespace package, which an editable install cannot list.
    return Path(str(resources.files("core"))).with_name("assets") / name
