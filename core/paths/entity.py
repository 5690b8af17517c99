"""Entity paths: user -> history item -> entity -> item, one for each pair of relations."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from core.paths.graph import ROLE_BITS, Graph
from core.paths.ragged import Ragged, matches, occurrences, sum_by


@dataclass(frozen=True, eq=False)
class EntityPaths:
    """Row i of `sources` holds the roles through which a history item reaches the i-th item asked for.

    Attributes:
        fact: Per path, the item's fact that it ends on, as a place in `Graph.facts.values`.
        own: Per path, whether the item itself holds the source role, and so would count as its own evidence.
    """

    sources: Ragged
    fact: Tensor
    own: Tensor


class EntityIndex:
    """What the graph knows about each entity, ready to be asked about any item."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.roles, self.role_of_fact, self.holders = graph.facts.values.unique(return_inverse=True, return_counts=True)
        self.role_entities = self.roles // graph.relations
        popularity = graph.popularity.double()
        logged = popularity.log1p()
        self.item_totals = torch.stack([popularity > 0, popularity, logged, logged**2], 1)
        items, entities = graph.item_entity_pairs
        self.entity_totals = sum_by(entities, self.item_totals[items], graph.entities)
        self.role_totals = sum_by(self.role_of_fact, self.item_totals[graph.facts.rows], len(self.roles))

    def paths_to(self, items: Tensor) -> EntityPaths:
        row, fact = self.graph.facts.locate(items)
        pick, role = matches(self.graph.fact_entities[fact], self.role_entities)
        row, fact = row[pick], fact[pick]
        own = occurrences(items[row] << ROLE_BITS | self.roles[role], self.graph.fact_keys) > 0
        real = self.holders[role] > own
        return EntityPaths(Ragged.of_sorted(row[real], self.roles[role[real]], len(items)), fact[real], own[real])

    def strength(self, facts: Tensor) -> Tensor:
        """Per fact: how many other items with interactions share it, and how popular those are."""
        own = self.item_totals[self.graph.facts.rows[facts]]
        columns = []
        for totals in (
            self.entity_totals[self.graph.fact_entities[facts]],
            self.role_totals[self.role_of_fact[facts]],
        ):
            others, audience, logged, squared = (totals - own).T
            some, each = others > 0, others.clamp(min=1)
            columns += [others.log1p(), (audience / each).log1p(), logged / each * some, some]
            columns.append((squared / each - (logged / each) ** 2).clamp(min=0).log1p() * some)
        return torch.stack(columns, 1).float()
