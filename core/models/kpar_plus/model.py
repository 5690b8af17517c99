"""The network and the score of `kpar-plus`, from top to bottom.

    logit = prior + Σ gate × weight × value / (Σ gate × weight + sink)

A path runs user -> history item -> people or an entity -> item. Its weight and value belong to the item, so they are
encoded once for everyone. Its gate belongs to the first hop, and reads when and how often that item was chosen.
A repeat path runs from the user straight to an item that they have. The sink is the attention that goes to no path.

The network sees no id, only the named numbers of features.py and user_features.py; a new feature goes there. Those
of a crowd path include its directions, and those of an item its trend. An entity path starts from a role, such as
*director Nolan*. The constants below only start a fresh network at a sensible scale, and saved models rely on them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.devices import block_size
from core.graph.ragged import Ragged, sum_by
from core.models.encoder import TOKENS, PathTransformer
from core.models.kpar_plus.entity import FactFeatures
from core.models.kpar_plus.evidence import Evidence, cells_of
from core.models.kpar_plus.features import CrowdFeatures, EntityFeatures, ItemFeatures, Items
from core.models.kpar_plus.user_features import HopFeatures, UserFeatures, Users
from core.models.pathset import attention_pooling

WIDTH, TERMS, _SUMMARY_WIDTH = 16, 8, 32
_AFFINITY_LIMIT = 8  # bounds the weights, so that float32 sums keep a weak path's share beside a strong one's
_GATE_LIMIT, _PRIOR_OFFSET = 3, -3

Tokens = tuple[Tensor, Tensor]  # tokens × width × paths, and a number for each path that is added to its affinity
Addends = tuple[Tensor, Tensor]  # per path: weight × value for the numerator, and weight for the denominator


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    # Not GELU, for which a CPU compiles and keeps a kernel for every batch size that it meets.
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


@dataclass(frozen=True, eq=False)
class EncodedItems:
    """A row an item. Its paths have the columns `affinity`, the log of the weight, and `value`."""

    crowd: Ragged
    entity: Ragged
    terms: Tensor  # items × (prior, sink) × terms
    features: Tensor

    def take(self, rows: Tensor) -> EncodedItems:
        return EncodedItems(self.crowd.take(rows), self.entity.take(rows), self.terms[rows], self.features[rows])

    @cached_property
    def by_crowd(self) -> Addends:
        return addends(self.crowd)

    @cached_property
    def by_entity(self) -> Addends:
        return addends(self.entity)

    @cached_property
    def through_itself(self) -> list[Tensor]:
        """Per item, the addends of its paths from its own roles."""
        return [sum_by(self.entity.rows, x * self.entity.columns["own"], len(self.terms)) for x in self.by_entity]


def addends(paths: Ragged) -> Addends:
    weight = paths.columns["affinity"].exp()
    return weight * paths.columns["value"], weight


class EncodedUsers(NamedTuple):
    """The gates are per hop, for crowd paths and for entity paths. They and `hops` are None for the question `any`."""

    terms: Tensor  # (whole history, less one item) × users × (prior, sink) × terms
    crowd_gates: Tensor | None
    entity_gates: Tensor | None
    hops: Tensor | None


class PlusNetwork(nn.Module):
    calibration: Tensor

    def __init__(self, relations: int, density: float) -> None:
        super().__init__()
        of_fact, of_crowd, of_entity, of_item, of_user, of_hop = (
            len(kind._fields)
            for kind in (FactFeatures, CrowdFeatures, EntityFeatures, ItemFeatures, UserFeatures, HopFeatures)
        )
        self.blank = nn.Parameter(torch.randn(2, TOKENS, WIDTH, 1) * 0.3)  # of a crowd path, of an entity path
        self.relation = nn.Embedding(relations, WIDTH)
        nn.init.normal_(self.relation.weight, std=0.3)
        self.popularity = nn.Linear(2, WIDTH)
        self.crowd_middle = _mlp(of_crowd, 2 * WIDTH, WIDTH)
        self.regression_power = nn.Parameter(torch.ones(()))
        self.entity_middle = _mlp(of_fact + of_entity, 2 * WIDTH, WIDTH)
        self.encoder = PathTransformer(WIDTH, heads=2)
        self.queries = nn.Linear(WIDTH, 2)
        self.fact_summary = _mlp(of_fact + WIDTH, _SUMMARY_WIDTH, _SUMMARY_WIDTH)
        self.item_terms = _mlp(of_item + 2 * _SUMMARY_WIDTH, 64, 2 * TERMS)
        self.user_terms = _mlp(of_user, 16, TERMS - 1)
        self.register_buffer("calibration", torch.zeros(1 + of_user))
        self.gate, self.gate_decay = _mlp(of_hop + of_user, 16, 2), nn.Parameter(torch.ones(2))
        self.repeat = _mlp(of_hop + of_user + of_item, 48, 2)
        # The prior starts near the share of all pairs that were chosen, which sparse data is slow to teach.
        self.item_terms[-1].get_parameter("bias").data[0] = (math.log(density) - _PRIOR_OFFSET) / 2

    def forward(self, items: Items, users: Users, evidence: Evidence) -> Tensor:
        """Logits, items × users. Serving keeps what `encode` gives, and runs the rest."""
        return self.score(self.encode(items), self.encode_users(users), evidence)

    # Once an item: each path becomes four tokens, which self-attention reads into an affinity and a value.

    def encode(self, items: Items) -> EncodedItems:
        crowd, entity = self.crowd_tokens(items.crowd), self.entity_tokens(items.entity)
        own, relation_out = items.entity.columns["own"], items.entity.columns["relation_out"]
        return EncodedItems(
            items.crowd.with_columns(**self.read(*crowd)),
            items.entity.with_columns(**self.read(*entity), own=own, relation_out=relation_out),
            self.describe(items.facts, items.features),
            items.features,
        )

    def crowd_tokens(self, paths: Ragged) -> Tokens:
        """A path's weight is also scaled by a learnt power of its coefficient in the regression."""
        features = paths.columns["features"]
        named, warm = CrowdFeatures(*features.unbind(1)), features.new_zeros(len(features))
        source, target = (
            self._item_token(named.source_popularity, warm),
            self._item_token(named.target_popularity, warm),
        )
        bias = self.regression_power * (named.coefficient.sinh().clamp(min=0) + 0.05).log()
        return self._tokens(0, source, 2 * self.crowd_middle(features), target), bias

    def entity_tokens(self, paths: Ragged) -> Tokens:
        """A path's weight is divided by the entity's size, which its many matches offset."""
        fact, features = paths.columns["fact_features"], paths.columns["features"]
        named = EntityFeatures(*features.unbind(1))
        source = self.relation(paths.columns["relation_in"])
        middle = 2 * self.entity_middle(torch.cat([fact / 2 - 0.5, features], 1))
        middle = middle + self.relation(paths.columns["relation_out"])
        target = self._item_token(named.target_popularity, named.target_is_cold)
        return self._tokens(1, source, middle, target), -FactFeatures(*fact.unbind(1)).entity_items

    def _item_token(self, popularity: Tensor, is_cold: Tensor) -> Tensor:
        return self.popularity(torch.stack([popularity, is_cold], 1))

    def _tokens(self, kind: int, source: Tensor, middle: Tensor, target: Tensor) -> Tensor:
        """Paths × width -> tokens × width × paths. The user's token is the same for everyone."""
        return torch.stack([torch.zeros_like(target.T), source.T, middle.T, target.T]) + self.blank[kind]

    def read(self, tokens: Tensor, bias: Tensor) -> dict[str, Tensor]:
        blocks = tokens.split(block_size(tokens.device, 400) if tokens.is_cpu else max(1, len(bias)), 2)
        affinity, value = self.queries(torch.cat([*map(self.encoder, blocks)], 1).T).unbind(1)
        return {"affinity": (2 * affinity / _AFFINITY_LIMIT).tanh() * _AFFINITY_LIMIT + bias, "value": 6 * value}

    # The prior and the log of the sink: each the product of an item's terms and a user's.

    def describe(self, facts: Ragged, features: Tensor) -> Tensor:
        """Items × 2 × terms."""
        each = self.fact_summary(torch.cat([facts.columns["features"] / 2 - 0.5, self.relation(facts.values)], 1))
        mean = sum_by(facts.rows, each, len(facts)) / (facts.lengths[:, None] + 2)
        peak = torch.zeros_like(mean).scatter_reduce(0, facts.rows[:, None].expand_as(each), each, "amax")
        terms = self.item_terms(torch.cat([2 * mean, peak, features], 1))
        return F.pad(terms.view(len(facts), 2, TERMS), (0, 1), value=1)

    def user_inputs(self, features: Tensor) -> Tensor:
        """(whole history, less one item) × users × features."""
        length, others = features.tensor_split([1], 1)  # the log of one more than the length
        length = torch.stack([length, length.expm1().clamp(min=1).log()])
        # Centred on a history of about 40 items.
        return torch.cat([length / 1.5 - 2.5, others.expand(2, -1, -1)], 2)

    def describe_users(self, features: Tensor) -> Tensor:
        """(whole history, less one item) × users × 2 × terms."""
        features = self.user_inputs(features)
        terms = F.pad(self.user_terms(features), (1, 0), value=1)
        offset = F.linear(features, self.calibration[None, 1:], self.calibration[:1] + _PRIOR_OFFSET)
        log_sink = 0.75 * features[..., :1] + 2.875  # starts as e × √length
        return torch.stack([torch.cat([2 * terms, offset], 2), torch.cat([terms, log_sink], 2)], 2)

    # For each user: the gates, the repeat paths, and the sum over all paths.

    def encode_users(self, users: Users) -> EncodedUsers:
        if users.hops is None:
            return EncodedUsers(self.describe_users(users.features), None, None, None)
        baskets_ago = users.hops[:, HopFeatures._fields.index("baskets_ago"), None]
        gates = (self.gate(users.hops) - self.gate_decay * baskets_ago).clamp(-20, _GATE_LIMIT).exp().T.contiguous()
        return EncodedUsers(self.describe_users(users.features), gates[0], gates[1], users.hops)

    def repeat_paths(self, hops: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """Affinity and value, from the features of a hop and of the item that it reaches. A cold item has none."""
        affinity, value = self.repeat(torch.cat([hops, items], 1)).unbind(1)
        is_cold = ItemFeatures(*items.unbind(1)).is_cold > 0
        # It starts strong and positive, since one path must stand up to all the others.
        return (2 * affinity + 2).clamp(max=12).masked_fill(is_cold, -torch.inf), 3 * value + 4

    def score(self, items: EncodedItems, users: EncodedUsers, evidence: Evidence) -> Tensor:
        return self.pool(items, users, sum_paths(items, users, evidence), evidence.own)

    def pool(self, items: EncodedItems, users: EncodedUsers, sums: Iterable[Tensor], own: Ragged) -> Tensor:
        """Logits, which use up the `sums`. A user's `own` item is no evidence for itself, but has a repeat path."""
        corrections = [-x.index_select(0, own.values) for x in items.through_itself]
        if users.hops is not None and users.entity_gates is not None:
            hop = own.columns["hop"]
            gate = users.entity_gates.index_select(0, hop)
            affinity, value = self.repeat_paths(
                users.hops.index_select(0, hop), items.features.index_select(0, own.values)
            )
            corrections = [gate * corrections[0] + affinity.exp() * value, gate * corrections[1] + affinity.exp()]
        cells = cells_of(own)
        numerator, denominator = (
            x.view(-1).scatter_add_(0, cells, fix).view_as(x) for x, fix in zip(sums, corrections, strict=True)
        )
        # Nor does it count in the length of their history.
        both = items.terms.transpose(0, 1).bmm(users.terms[0].permute(1, 2, 0))
        shorter = items.terms.index_select(0, own.values) * users.terms.diff(dim=0)[0].index_select(0, own.rows)
        both.flatten(1).scatter_add_(1, cells.expand(2, -1), shorter.sum(2).T)
        prior, sink = prior_and_sink(both)
        return attention_pooling(numerator, denominator.clamp(min=0), sink).add_(prior)


def sum_paths(items: EncodedItems, users: EncodedUsers, evidence: Evidence) -> list[Tensor]:
    """Σ gate × weight × value and Σ gate × weight, each items × users."""
    crowd, history_items = evidence.sources.crowd, evidence.of_crowd(users.crowd_gates)
    sums = zip(sum_entity_paths(items, users, evidence), items.by_crowd, strict=True)
    return [total.add_(crowd.with_columns(weight=x) @ history_items) for total, x in sums]


def sum_entity_paths(items: EncodedItems, users: EncodedUsers, evidence: Evidence) -> list[Tensor]:
    roles = evidence.of_roles(users.entity_gates)
    return [evidence.sources.entity.with_columns(weight=x) @ roles for x in items.by_entity]


def prior_and_sink(products: Tensor) -> tuple[Tensor, Tensor]:
    """From the products of items' and users' terms, with those two on the first axis."""
    prior, log_sink = products.unbind()
    return prior, log_sink.clamp(0, 30).exp_()
