"""`kpar-plus` on an edited graph. Only what is asked about is encoded again; the saved tables answer the rest."""

from __future__ import annotations

from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from core.caching import Memo
from core.devices import block_size
from core.graph.edits import EditedGraph
from core.graph.graph import ROLE_BITS, UserBatch
from core.graph.ragged import Ragged, occurrences
from core.models.kpar_plus.evidence import Sources
from core.models.kpar_plus.features import Mined
from core.models.kpar_plus.model import EncodedItems, EncodedUsers
from core.models.kpar_plus.scorer import PlusScorer, SavedScorer

_ROUNDING = 1e-3  # more than two ways of adding up the same logit in float32 differ by


class _Unchanged:
    """What no edit of facts changes, and all what-ifs of one model share. `users` last as long as their histories."""

    def __init__(self, items: EncodedItems, mined: Mined) -> None:
        self.items, self.mined, self.users = items, mined, WeakKeyDictionary[Ragged, EncodedUsers]()

    @cached_property
    def features(self) -> Tensor:
        """Of every item. Formats 1 and 2 did not save them."""
        return self.mined.about(self.mined.graph.catalogue, self.mined.graph.launching)[1]

    @cached_property
    def spread(self) -> Tensor:
        """Per item, from the least value of its paths to the greatest."""
        low, high = (
            torch.stack([_extreme(x, end) for x in (self.items.crowd, self.items.entity)]) for end in ("min", "max")
        )
        return high.amax(0) - low.amin(0)


_unchanged = WeakKeyDictionary[SavedScorer, _Unchanged]()


class EditedScorer(PlusScorer):
    graph: EditedGraph

    def __init__(self, origin: SavedScorer, graph: EditedGraph) -> None:
        self.model, self.network, self.graph, self.origin = origin.model, origin.network, graph, origin
        self._latest = Memo(2)  # blocks of users ask about the same items in turn
        self._unchanged = _unchanged.setdefault(origin, _Unchanged(origin.items, origin.mined))

    @cached_property
    def mined(self) -> Mined:  # type: ignore[override]
        return self.origin.mined.on(self.graph)

    @property
    def typical(self) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        return self.origin.typical

    @cached_property
    def _is_changed(self) -> Tensor:
        return torch.zeros_like(self.graph.made_cold).index_fill_(0, self.graph.changed_items, True)

    def _encode(self, items: Tensor) -> EncodedItems:
        """Crowd paths do not depend on facts, so only entity paths and terms are worked out again."""
        graph, network, rows = self.graph, self.network, self._is_changed[items].nonzero()[:, 0]
        saved, fresh = (
            self.origin.items.take(items.clamp(max=graph.origin.items - 1)),
            (items[rows], graph.launching[items[rows]]),
        )
        entity = self.mined.entity_paths(*fresh)
        entity = entity.with_columns(**entity.columns, **network.read(*network.entity_tokens(entity)))
        facts, features = self.mined.about(*fresh)
        terms = saved.terms.index_copy(0, rows, network.describe(facts, features))
        return EncodedItems(
            saved.crowd.keep(~graph.cold[items][saved.crowd.rows]),
            saved.entity.replacing(rows, entity),
            terms,
            saved.features.index_copy(0, rows, features),
        )

    def encoded(self, items: Tensor) -> tuple[EncodedItems, Tensor]:
        table = self._latest.get(items.cpu().numpy().tobytes(), lambda _: self._encode(items))
        return table, torch.arange(len(items), device=items.device)

    def users(self, histories: Ragged) -> EncodedUsers:
        kept = self._unchanged.users
        return kept.get(histories) or kept.setdefault(histories, self.origin.users(histories))

    def _score(self, histories: Ragged, items: Tensor) -> Tensor:
        table = self.encoded(items)[0]
        return self.score(table, Sources.of(self.graph, items, table.crowd, table.entity), histories)

    def logits(self, batch: UserBatch, items: Tensor | None = None) -> Tensor:
        graph, histories = self.graph, batch.histories
        items = graph.catalogue if items is None else items
        changed = self._is_changed[items]
        # In a history, an edited item that no one chose is evidence of which the saved tables know nothing.
        if changed.all() or (graph.edited_items & (graph.popularity == 0)).index_select(0, histories.values).any():
            return self._score(histories, items)
        saved = items.clamp(max=graph.origin.items - 1)
        if 2 * len(items) > graph.items:
            logits = self.origin.logits(batch)[:, saved]
        else:
            logits = torch.empty(len(batch), len(items), device=items.device)
            logits[:, ~changed] = self.origin.logits(batch, saved[~changed])
        if changed.any():
            logits[:, changed] = self._score(histories, items[changed])
        return logits

    def drift(self, items: Tensor, batch: UserBatch) -> Tensor:
        """An item that was not edited keeps its paths, and only those through a changed entity take other numbers.

        If log weights move within a span s, at most s / 4 of the attention passes from one value to another.
        """
        graph, network, saved, drift = self.graph, self.network, self.origin.items, super().drift(items, batch)
        kept = ~graph.edited_items[items]
        items = items[kept]
        paths = saved.entity.take(items)
        paths = paths.keep(occurrences(paths.values // graph.relations, graph.changed_entities) > 0)
        roles = paths.values - paths.values % graph.relations + paths.columns["relation_out"]
        facts = torch.searchsorted(graph.fact_keys, items[paths.rows] << ROLE_BITS | roles)
        now = self.mined.with_entity_features(paths.with_columns(**paths.columns, fact=facts), graph.popularity[items])
        affinity, value = (
            _extreme(paths.with_columns(value=(after - paths.columns[name]).abs()), "max")
            for name, after in network.read(*network.entity_tokens(now)).items()
        )
        own = graph.facts.locate(items)[1]
        about = Ragged.of_lengths(
            graph.facts.lengths[items],
            graph.facts.values[own] % graph.relations,
            features=self.mined.index.features(own),
        )
        terms = network.describe(about, self._unchanged.features[items]) - saved.terms[items]
        users = self.users(batch.histories).terms[0]
        prior, sink = (_greatest_products(terms[:, part], users[:, part]) for part in range(2))
        passed = (affinity + torch.maximum(affinity, sink)) / 4
        return drift.masked_scatter_(kept, prior + value + passed * self._unchanged.spread[items] + _ROUNDING)


def _extreme(paths: Ragged, end: str) -> Tensor:
    """Per item, among the values of its paths and the sink's 0."""
    return torch.segment_reduce(paths.columns["value"], end, offsets=paths.offsets, initial=0)


def _greatest_products(items: Tensor, users: Tensor) -> Tensor:
    """For each item's terms, the largest size of their product with any user's."""
    parts = users.split(block_size(items.device, len(items)))
    return torch.stack([(part @ items.T).abs_().amax(0) for part in parts]).amax(0)
