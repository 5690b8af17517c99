"""`kpar-plus`: paths belong to the item, so each is encoded once and serving is two sparse products."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from core.devices import block_size
from core.models.base import Abilities, Model, Scorer
from core.models.pathset import OpenPath, PathSet, Routes, Via
from core.models.plus_items import EncodedItems, EncodedPaths, ItemEncoder
from core.models.plus_network import PlusNetwork, sink_weight
from core.models.settings import Settings
from core.paths.crowd import CrowdPaths, mine_crowd
from core.paths.entity import EntityIndex
from core.paths.graph import ROLE_BITS, Cohort, Graph
from core.paths.ragged import Ragged, matches, occurrences

_SAVED_COLUMNS = ("label", "own", "affinity", "value")


@dataclass(frozen=True)
class PlusSettings(Settings):
    steps: int = 400
    learning_rate: float = 1e-2
    batch_items: int = 64
    batch_cold_items: int = 96
    batch_users: int = 512
    crowd_paths: int = 192
    ridge: float = 0  # 0: chosen on held-out users
    focus: float = 0.15
    shortened_share: float = 0.1
    may_be_zero = ("batch_cold_items", "ridge", "focus", "shortened_share")


class KparPlus(Model):
    abilities = Abilities(paths=True, masks=True, adds_up=True, opens_paths=True, new_visitors=True, new_items=True)
    settings: PlusSettings
    ridge: Tensor

    def __init__(self, graph: Graph, settings: PlusSettings, seed: int) -> None:
        super().__init__(graph, settings, seed)
        self.network = PlusNetwork(graph.relations, width=16)
        self.register_buffer("ridge", torch.tensor(float(settings.ridge)))

    def mine(self, graph: Graph) -> ItemEncoder:
        crowd = mine_crowd(graph, float(self.ridge), self.settings.crowd_paths)
        return ItemEncoder(self.network, EntityIndex(graph), crowd)

    def serve(self, graph: Graph, cache: dict[str, Tensor] | None = None) -> Scorer:
        if cache is None:
            encoder = self.mine(graph)
            return PlusScorer(self, encoder, encoder.encode(graph.catalogue, graph.cold))
        crowd, entity = (
            EncodedPaths(
                Ragged(cache[f"{kind}.offsets"], cache[f"{kind}.sources"]),
                *(cache[f"{kind}.{name}"] for name in _SAVED_COLUMNS),
            )
            for kind in ("crowd", "entity")
        )
        mined = CrowdPaths(crowd.sources, crowd.label.float(), cache["ridge"])
        encoded = EncodedItems(self.network, graph, graph.catalogue, crowd, entity, cache["terms"])
        return PlusScorer(self, ItemEncoder(self.network, EntityIndex(graph), mined), encoded)


class PlusScorer(Scorer):
    def __init__(self, model: Model, encoder: ItemEncoder, encoded: EncodedItems) -> None:
        self.model, self.graph, self.encoder, self.encoded = model, encoded.graph, encoder, encoded

    def cache(self) -> dict[str, Tensor]:
        mined, encoded = self.encoder.mined, self.encoded
        cache = {"ridge": mined.ridge, "terms": encoded.terms}
        for kind, paths in ("crowd", encoded.crowd), ("entity", encoded.entity):
            cache |= {f"{kind}.offsets": paths.sources.offsets, f"{kind}.sources": paths.sources.values}
            cache |= {f"{kind}.{name}": getattr(paths, name) for name in _SAVED_COLUMNS}
        return cache

    def block(self, items: int) -> int:
        # A user needs a score and a few rows of evidence for each item, and about as much for the history.
        return max(64, block_size(self.graph.device, 4 * items + 512))

    def logits(self, cohort: Cohort, items: Tensor | None = None) -> Tensor:
        encoded = self.encoded if items is None else self.encoded.take(items)
        return encoded.score(cohort.histories).logits.T

    def priors(self, cohort: Cohort, items: Tensor) -> Tensor:
        return self.encoded.network.length_basis(cohort.histories.lengths)[:, 0] @ self.encoded.terms[items, 0].T

    def on(self, graph: Graph, changed: Tensor) -> Scorer:
        old, encoder = self.encoded, replace(self.encoder, index=EntityIndex(graph))
        entity, terms = encoder.encode_facts(changed, graph.cold[changed])
        latest = graph.catalogue.index_copy(
            0, changed, torch.arange(len(changed), device=graph.device) + self.graph.items
        )
        crowd = replace(old.crowd, sources=old.crowd.sources.padded(graph.items + 1))
        if graph.made_cold.any():  # such items take the empty row at the end
            crowd = crowd.take(graph.catalogue.masked_fill(graph.made_cold, graph.items))
        crowd = replace(crowd, sources=crowd.sources.padded(graph.items))
        entity, terms = old.entity.then(entity).take(latest), torch.cat([old.terms, terms])[latest]
        return PlusScorer(self.model, encoder, EncodedItems(old.network, graph, graph.catalogue, crowd, entity, terms))

    def paths(self, cohort: Cohort, rows: Tensor, items: Tensor) -> PathSet:
        graph, histories = self.graph, cohort.histories
        chosen = histories.rows << ROLE_BITS | histories.values
        entry, fact = graph.facts.locate(histories.values)
        held, order = (histories.rows[entry] << ROLE_BITS | graph.facts.values[fact]).sort(stable=True)

        found = []
        for via, table, keys, entries in (
            (Via.CROWD, self.encoded.crowd, chosen, histories.values),
            (Via.ENTITY, self.encoded.entity, held, histories.values[entry[order]]),
        ):
            pair, path = table.sources.locate(items)
            hit, key = matches(rows[pair] << ROLE_BITS | table.sources.values[path], keys)
            other = entries[key] != items[pair[hit]]
            pair, path, history_item = pair[hit[other]], path[hit[other]], entries[key[other]]
            label, source, zero = table.label[path].long(), table.sources.values[path], torch.zeros_like(pair)
            middle = (
                (label, zero, zero)
                if via == Via.CROWD
                else (source // graph.relations, source % graph.relations, label)
            )
            found.append((pair, history_item, zero + via, *middle, table.affinity[path], table.value[path]))
        *routes, affinity, value = map(torch.cat, zip(*found, strict=True))

        lengths = histories.lengths[rows] - occurrences(rows << ROLE_BITS | items, chosen)
        prior, log_sink = (self.encoded.terms[items] * self.encoded.network.length_basis(lengths)).sum(2).double().T
        return PathSet(Routes(*routes), affinity.double(), value.double(), prior, sink_weight(log_sink))

    def open_path(self, cohort: Cohort, item: int, paths: PathSet, path: int) -> OpenPath:
        graph, routes, network = self.graph, paths.routes, self.encoded.network
        items, discount = graph.catalogue[item, None], torch.zeros((), device=graph.device)
        if routes.via[path] == Via.CROWD:
            sources = self.encoder.mined.sources
            place = sources.offsets[items] + (sources[item] == routes.history_item[path]).nonzero()[0]
            tokens = self.encoder.crowd_tokens(items, place)
        else:
            entity = routes.middle[path, None] * graph.relations
            fact = torch.searchsorted(graph.fact_keys, items << ROLE_BITS | entity + routes.relation_out[path])
            popularity = (graph.popularity * ~graph.cold)[items].float()
            tokens, discount = self.encoder.entity_tokens(entity + routes.relation_in[path], fact, popularity)
        attention = network.encoder.self_attention(tokens)[..., 0]
        return OpenPath(tokens[..., 0], attention, lambda variants: network.read(variants, discount))
