"""Serving `kpar-plus`: scores and paths from items that are already encoded."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from itertools import count

import torch
from torch import Tensor

from core.devices import block_size, shuffled
from core.errors import KparError
from core.graph.graph import UserBatch
from core.graph.ragged import Ragged
from core.models.base import Model, Scorer
from core.models.kpar_plus.by_source import PathsBySource
from core.models.kpar_plus.evidence import Evidence, Sources
from core.models.kpar_plus.features import ItemFeatures, Mined
from core.models.kpar_plus.model import EncodedItems, EncodedUsers, PlusNetwork, prior_and_sink, sum_entity_paths
from core.models.kpar_plus.pairs import Pairs, routes_of
from core.models.kpar_plus.user_features import Users
from core.models.pathset import OpenPath, PathSet, Routes, Via

PRIOR_PARTS = "base", "facts", "popularity", "trend"
_TYPICAL_ITEMS, _MOST_TABLED = 512, 2**15
_VECTOR = 64  # a product takes hardly less for fewer users
# Listing more paths by their source would hold up a first answer, and takes as long as so many searches of them.
_MOST_LISTED, _SEARCHES_A_LISTING = 2**21, 32
_PRODUCT_ADVANTAGE = 150  # a product takes so many paths for a user in the time that one is followed from its source


def with_facts_of(own: Tensor, typical: Tensor) -> Tensor:
    """Typical features, but each item's own number of facts."""
    return own.where(own.new_tensor([name == "facts" for name in ItemFeatures._fields]).bool(), typical)


def encode(network: PlusNetwork, mined: Mined, items: Tensor, cold: Tensor) -> EncodedItems:
    """A block at a time. Crowd paths keep the columns that they were mined with."""
    size = block_size(items.device, 2**15)
    first, *rest = (network.encode(mined.describe(*x)) for x in zip(items.split(size), cold.split(size), strict=True))
    crowd, entity = first.crowd.concat(*(x.crowd for x in rest)), first.entity.concat(*(x.entity for x in rest))
    crowd = crowd.with_columns(**crowd.columns, **mined.crowd_of(items, cold).columns)
    return EncodedItems(
        crowd, entity, *(torch.cat([getattr(x, name) for x in (first, *rest)]) for name in ("terms", "features"))
    )


class PlusScorer(Scorer):
    """What a saved model and its what-ifs have in common."""

    network: PlusNetwork
    mined: Mined
    typical: tuple[Tensor, Tensor]  # the features and terms of a typical item that sells steadily

    @abstractmethod
    def encoded(self, items: Tensor) -> tuple[EncodedItems, Tensor]:
        """A table that holds these distinct items, and the row of each."""

    def block(self, items: int) -> int:
        # A user needs a score and a few rows of evidence for each item, and about as much for the history.
        # The sparse products read those rows again and again, so they should stay in the cache, in whole vectors.
        return _VECTOR * max(1, block_size(self.graph.device, _VECTOR * (16 * items + 512)))

    def users(self, histories: Ragged) -> EncodedUsers:
        return self.network.encode_users(Users.of(histories, self.graph.timeline, self.mined.question))

    def score(self, table: EncodedItems, sources: Sources, histories: Ragged) -> Tensor:
        users = self.users(histories)
        return self.network.score(table, users, Evidence.of(sources, histories, users.hops is not None)).T

    def priors(self, batch: UserBatch, items: Tensor) -> Tensor:
        table, rows = self.encoded(items)
        return self.users(batch.histories).terms[0, :, 0] @ table.terms[rows, 0].T

    def prior_parts(self, batch: UserBatch, rows: Tensor, items: Tensor) -> dict[str, Tensor]:
        histories, (distinct, which) = batch.histories, items.unique(return_inverse=True)
        shorter = (histories.find(rows, items, self.graph.items) >= 0).long()
        users = self.users(histories).terms[shorter, rows, 0].double()
        parts = (self.prior_terms(distinct)[which].double() @ users[:, :, None])[..., 0]
        named = PRIOR_PARTS if self.mined.question == "calendar" else PRIOR_PARTS[:-1]
        return dict(zip(named, parts.unbind(1), strict=False))

    def prior_terms(self, items: Tensor) -> Tensor:
        """Items × `PRIOR_PARTS` × terms. From a typical item, each part puts in one more thing of the item's own."""
        (typical_features, typical_terms), (table, stored) = self.typical, self.encoded(items)
        facts, steady = self.mined.about(items, self.graph.launching[items], steady=True)
        stages = [self.network.describe(facts, x) for x in (with_facts_of(steady, typical_features), steady)]
        stages = [typical_terms.expand(len(items), -1, -1), *stages, table.terms[stored]]
        return torch.stack(stages, 1)[:, :, 0].diff(dim=1, prepend=torch.zeros_like(stages[0][:, :1]))

    def paths(self, batch: UserBatch, rows: Tensor, items: Tensor) -> PathSet:
        distinct, which = items.unique(return_inverse=True)
        (table, stored), users = self.encoded(distinct), self.users(batch.histories)
        pairs = Pairs(self.graph, batch.histories, rows, items, stored.index_select(0, which))
        own = batch.histories.find(rows, items, self.graph.items)
        found = [pairs.by_crowd(table.crowd, users.crowd_gates), pairs.by_entity(table.entity, users.entity_gates)]
        if users.hops is not None:
            again = ((own >= 0) & ~self.graph.cold[items]).nonzero()[:, 0]
            read = self.network.repeat_paths(users.hops[own[again]], table.features[pairs.stored[again]])
            found.append((routes_of(again, items[again], Via.REPEAT), *read))
        routes, affinity, value = (torch.cat(parts, -1) for parts in zip(*found, strict=True))
        products = (table.terms.index_select(0, pairs.stored) * users.terms[(own >= 0).long(), rows]).sum(2)
        prior, sink = prior_and_sink(products.T.double())
        return PathSet(Routes(*routes.unbind()), affinity.double(), value.double(), prior, sink)

    def open_path(self, batch: UserBatch, item: int, paths: PathSet, path: int) -> OpenPath:
        routes, network = paths.routes, self.network
        items = self.mined.describe(self.graph.catalogue[item, None], self.graph.launching[item, None])
        if routes.via[path] == Via.REPEAT:
            raise KparError("A repeat path runs straight from the user to the item, so it has no tokens to inspect.")
        if routes.via[path] == Via.ENTITY:
            role = routes.middle[path] * self.graph.relations + routes.relation_in[path]
            it = (items.entity.values == role) & (items.entity.columns["relation_out"] == routes.relation_out[path])
            tokens, bias = network.entity_tokens(items.entity.keep(it))
        else:
            tokens, bias = network.crowd_tokens(items.crowd.keep(items.crowd.values == routes.history_item[path]))

        gate = paths.affinity[path] - network.read(tokens, bias)["affinity"]

        def read(variants: Tensor) -> tuple[Tensor, Tensor]:
            found = network.read(variants, bias)
            return found["affinity"] + gate, found["value"]

        return OpenPath(tokens[..., 0], network.encoder.self_attention(tokens)[..., 0], read)


class SavedScorer(PlusScorer):
    def __init__(self, model: Model, network: PlusNetwork, mined: Mined, items: EncodedItems) -> None:
        self.model, self.network, self.mined, self.graph, self.items = model, network, mined, mined.graph, items
        self._searches = count()

    def encoded(self, items: Tensor) -> tuple[EncodedItems, Tensor]:
        return self.items, items

    def cache(self) -> dict[str, Tensor]:
        cache = {"terms": self.items.terms, "features": self.items.features}
        for kind, paths in ("crowd", self.items.crowd), ("entity", self.items.entity):
            parts = {"offsets": paths.offsets, "sources": paths.values, **paths.columns}
            cache |= {f"{kind}.{name}": part for name, part in parts.items()}
        return cache

    @cached_property
    def typical(self) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        warm = self.graph.popularity.nonzero()[:, 0]
        warm = warm[shuffled(len(warm), warm.device)[:_TYPICAL_ITEMS]]
        facts, features = self.mined.about(warm, self.graph.launching[warm], steady=True)
        return features.mean(0), self.network.describe(facts, with_facts_of(features, features.mean(0))).mean(0)

    @cached_property
    def _prior_terms(self) -> Tensor:
        return super().prior_terms(self.graph.catalogue)

    def prior_terms(self, items: Tensor) -> Tensor:
        return self._prior_terms[items] if self.graph.items <= _MOST_TABLED else super().prior_terms(items)

    @cached_property
    def _sources(self) -> Sources:
        return Sources.of(self.graph, self.graph.catalogue, self.items.crowd, self.items.entity)

    def logits(self, batch: UserBatch, items: Tensor | None = None) -> Tensor:
        histories = batch.histories
        if self._leave_few_paths(histories, items):
            logits = self._from_sources(histories)
            return logits if items is None else logits[:, items]
        table = self.items if items is None else self.items.take(items)
        sources = self._sources if items is None else Sources.of(self.graph, items, table.crowd, table.entity)
        return self.score(table, sources, histories)

    # Most histories leave so few of the paths that following those is quicker than a product over all of them.

    def _leave_few_paths(self, histories: Ragged, items: Tensor | None) -> bool:
        if len(histories) == 1:
            return items is None or 32 * len(items) > self.graph.items
        if items is not None or not histories.values.is_cpu:
            return False
        left = int(self._paths_from.index_select(0, histories.values).sum())
        return left * _PRODUCT_ADVANTAGE < len(self.items.crowd.values) * max(len(histories), _VECTOR)

    def _from_sources(self, histories: Ragged) -> Tensor:
        users, hops = self.users(histories), torch.arange(len(histories.values), device=self.graph.device)
        if len(histories) == 1:
            sums = self._entity_sums_of_one(histories.values, users.entity_gates)
        else:
            evidence = Evidence.of(self._entity_sources, histories, users.hops is not None)
            sums = sum_entity_paths(self.items, users, evidence)
        self._crowd_from(histories).add_to(sums, histories, users.crowd_gates)
        return self.network.pool(self.items, users, sums, histories.with_columns(hop=hops)).T

    def _entity_sums_of_one(self, history: Tensor, gates: Tensor | None) -> list[Tensor]:
        (role_of_fact, paths), (hop, fact) = self._entity_by_source, self.graph.facts.locate(history)
        counts = torch.bincount(role_of_fact.index_select(0, fact), gates if gates is None else gates[hop]).float()
        roles, sums = counts.nonzero()[:, 0], list(counts.new_zeros(2, self.graph.items, 1))
        paths.add_to(sums, Ragged.of_rows([roles]), counts.index_select(0, roles))
        return sums

    def _crowd_from(self, histories: Ragged) -> PathsBySource:
        crowd = self.items.crowd
        if len(crowd.values) <= _MOST_LISTED or next(self._searches) >= _SEARCHES_A_LISTING:
            return self._crowd_by_source
        reached = torch.zeros_like(self.graph.made_cold).index_fill_(0, histories.values, True)
        return PathsBySource(crowd.keep(reached.index_select(0, crowd.values)), self.graph.items)

    @cached_property
    def _paths_from(self) -> Tensor:
        return torch.bincount(self.items.crowd.values, minlength=self.graph.items)

    @cached_property
    def _crowd_by_source(self) -> PathsBySource:
        return PathsBySource(self.items.crowd, self.graph.items)

    @cached_property
    def _entity_by_source(self) -> tuple[Tensor, PathsBySource]:
        roles, paths = self.mined.index.roles, self.items.entity
        of_fact, of_path = (torch.searchsorted(roles, x.values) for x in (self.graph.facts, paths))
        return of_fact, PathsBySource(Ragged(paths.offsets, of_path, paths.columns), len(roles))

    @cached_property
    def _entity_sources(self) -> Sources:
        catalogue = self.graph.catalogue
        return Sources.of(self.graph, catalogue, self.items.crowd.take(catalogue[:0]), self.items.entity)
