"""Items with their paths encoded, ready to be scored for any history."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from core.devices import block_size
from core.models.pathset import attention_pooling
from core.models.plus_network import PlusNetwork, sink_weight
from core.paths.crowd import CrowdPaths
from core.paths.entity import EntityIndex
from core.paths.evidence import Evidence
from core.paths.graph import Graph
from core.paths.ragged import Ragged, spread, sum_by


@dataclass(frozen=True, eq=False)
class EncodedPaths:
    """Row i of `sources` holds the history items, or the roles, from which the i-th item's paths set out.

    Attributes:
        label: Per path, how many people it stands for, or the entity's relation to the item.
        own: Per path, whether the item itself would set it off.
    """

    sources: Ragged
    label: Tensor
    own: Tensor
    affinity: Tensor
    value: Tensor

    def _columns(self) -> tuple[Tensor, ...]:
        return self.label, self.own, self.affinity, self.value

    def take(self, rows: Tensor) -> EncodedPaths:
        places = self.sources.locate(rows)[1]
        sources = Ragged.of_lengths(self.sources.lengths[rows], self.sources.values.index_select(0, places))
        return EncodedPaths(sources, *(column.index_select(0, places) for column in self._columns()))

    def then(self, other: EncodedPaths) -> EncodedPaths:
        columns = zip(self._columns(), other._columns(), strict=True)
        return EncodedPaths(self.sources.then(other.sources), *map(torch.cat, columns))


class Scores(NamedTuple):
    """Items × users: logits, 1 where the user chose the item, and Σ weight × value. Then the evidence counted."""

    logits: Tensor
    chosen: Tensor
    total: Tensor
    counts: Tensor


@dataclass(frozen=True, eq=False)
class EncodedItems:
    network: PlusNetwork
    graph: Graph
    items: Tensor
    crowd: EncodedPaths
    entity: EncodedPaths
    terms: Tensor

    def take(self, rows: Tensor) -> EncodedItems:
        crowd, entity = self.crowd.take(rows), self.entity.take(rows)
        return replace(self, items=self.items[rows], crowd=crowd, entity=entity, terms=self.terms[rows])

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.graph, self.items, self.crowd.sources, self.entity.sources)

    @cached_property
    def _own(self) -> list[Tensor]:
        """Items × 1: what each would add to its own Σ weight × value and Σ weight."""
        paths = self.entity
        weight = paths.affinity.exp() * paths.own
        return [sum_by(paths.sources.rows, x, len(self.items))[:, None] for x in (weight * paths.value, weight)]

    @cached_property
    def _weights(self) -> list[tuple[Tensor, Tensor]]:
        """For Σ weight × value and for Σ weight: per crowd path, and per entity path."""
        crowd, entity = self.crowd.affinity.exp(), self.entity.affinity.exp()
        return [(crowd * self.crowd.value, entity * self.entity.value), (crowd, entity)]

    def score(self, histories: Ragged) -> Scores:
        """An item is no evidence for itself, nor does it count in the history's length."""
        evidence, lengths = self._evidence, histories.lengths
        counts = evidence.count(histories)
        chosen = counts.index_select(0, evidence.own_rows)
        sums = [
            evidence.crowd.times(counts, crowd) + evidence.entity.times(counts, entity)
            for crowd, entity in self._weights
        ]
        whole, shorter = self.network.length_basis(torch.cat([lengths, (lengths - 1).clamp(min=0)])).chunk(2)
        logits, total = self.pool(sums, chosen, whole, shorter)
        return Scores(logits, chosen, total, counts)

    def pool(self, sums: Iterable[Tensor], chosen: Tensor, whole: Tensor, shorter: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and Σ weight × value, from sums that still count each chosen item as evidence for itself."""
        total, mass = (x.addcmul_(chosen, own, value=-1) for x, own in zip(sums, self._own, strict=True))
        bases = whole.permute(1, 2, 0).unbind(), (shorter - whole).permute(1, 2, 0).unbind()
        prior, log_sink = (
            terms.mm(basis).addcmul_(chosen, terms.mm(change))
            for terms, basis, change in zip(self.terms.unbind(1), *bases, strict=True)
        )
        return prior + attention_pooling(total, mass, sink_weight(log_sink)), total

    def concentration(self, scores: Scores) -> Tensor:
        """Items × users: 1 where one crowd path says all that the paths say, and 1 / √n where n say as much each."""
        squares = self._evidence.crowd.times(scores.counts, self._weights[0][0].clamp(min=0).square())
        return ((squares + 1e-8).sqrt() / (scores.total.abs() + 1e-3)).clamp(max=1)


@dataclass(frozen=True, eq=False)
class ItemEncoder:
    """The network, beside the paths mined from one graph."""

    network: PlusNetwork
    index: EntityIndex
    mined: CrowdPaths

    @cached_property
    def _crowd_summary(self) -> Tensor:
        return self.mined.summary(self.index.graph.popularity)

    def encode(self, items: Tensor, cold: Tensor) -> EncodedItems:
        """The `cold` ones among `items` are encoded as if no one had chosen them."""
        entity, terms = self.encode_facts(items, cold)
        return EncodedItems(self.network, self.index.graph, items, self._encode_crowd(items, cold), entity, terms)

    def encode_facts(self, items: Tensor, cold: Tensor) -> tuple[EncodedPaths, Tensor]:
        """All that depends on the knowledge graph: the entity paths, and the terms of the prior and sink."""
        graph, found = self.index.graph, self.index.paths_to(items)
        popularity = (graph.popularity[items] * ~cold).float()
        parts = self._split(found.sources.values, found.fact, popularity[found.sources.rows])
        affinity, value = zip(*(self.network.read(*self.entity_tokens(*part)) for part in parts), strict=True)
        relation = graph.fact_relations[found.fact]
        summary = self._crowd_summary[items]
        terms = [self.network.describe(self.index, *part) for part in self._split(items, popularity, summary)]
        return EncodedPaths(found.sources, relation, found.own, torch.cat(affinity), torch.cat(value)), torch.cat(terms)

    def entity_tokens(self, roles: Tensor, facts: Tensor, popularity: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens of the paths from `roles` to `facts`, and the log size of their entities."""
        graph, strength = self.index.graph, self.index.strength(facts)
        relations = roles % graph.relations, graph.fact_relations[facts]
        return self.network.entity_tokens(*relations, strength, popularity), strength[:, 0]

    def crowd_tokens(self, items: Tensor, paths: Tensor) -> Tensor:
        return self.network.crowd_tokens(self.index.graph, self.mined, items, paths)

    def _encode_crowd(self, items: Tensor, cold: Tensor) -> EncodedPaths:
        lengths = self.mined.sources.lengths[items] * ~cold
        row, paths = spread(self.mined.sources.offsets[items], lengths)
        read = (self.network.read(self.crowd_tokens(*part)) for part in self._split(items[row], paths))
        affinity, value = map(torch.cat, zip(*read, strict=True))
        sources = Ragged.of_lengths(lengths, self.mined.sources.values[paths])
        return EncodedPaths(sources, self.mined.shared[paths].int(), paths < 0, affinity, value)

    def _split(self, *columns: Tensor) -> list[tuple[Tensor, ...]]:
        size = block_size(self.index.graph.device, 256)
        return list(zip(*(column.split(size) for column in columns), strict=True))
