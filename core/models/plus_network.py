"""The network of `kpar-plus`. It sees no id of any user, item or entity: only relations and strengths."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.models.encoder import TOKENS, PathTransformer
from core.paths.crowd import CrowdPaths
from core.paths.entity import EntityIndex
from core.paths.graph import Graph
from core.paths.ragged import sum_by

LENGTH_TERMS = 8
_FACT_FEATURES, _SUMMARY_WIDTH = 10, 32
# Bounds the weights, so that float32 sums keep a weak path's share beside a strong one's.
_AFFINITY_LIMIT = 8


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    # Not GELU, for which a CPU compiles and keeps a kernel for every batch size that it meets.
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def _scaled(count: Tensor) -> Tensor:
    return count.log1p() / 2 - 1.5


class PlusNetwork(nn.Module):
    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.blank = nn.Parameter(torch.randn(2, TOKENS, width, 1) * 0.3)  # of a crowd path, of an entity path
        self.relation = nn.Embedding(relations, width)
        nn.init.normal_(self.relation.weight, std=0.3)
        self.popularity = nn.Linear(2, width)
        self.crowd_strength = _mlp(9, 2 * width, width)
        self.entity_strength = _mlp(_FACT_FEATURES + 3, 2 * width, width)
        self.encoder = PathTransformer(width, heads=2)
        self.queries = nn.Linear(width, 2)
        self.fact_summary = _mlp(_FACT_FEATURES + width, _SUMMARY_WIDTH, _SUMMARY_WIDTH)
        self.item_terms = _mlp(5 + 2 * _SUMMARY_WIDTH, 64, 2 * LENGTH_TERMS)
        self.length_terms = _mlp(1, 16, LENGTH_TERMS - 1)

    def _item(self, popularity: Tensor) -> Tensor:
        return self.popularity(torch.stack([_scaled(popularity), popularity == 0], 1)).T

    def _tokens(self, kind: int, history_item: Tensor, middle: Tensor, item: Tensor) -> Tensor:
        """Tokens × width × paths. The user's token is the same for everyone."""
        return torch.stack([torch.zeros_like(item), history_item, middle, item]) + self.blank[kind]

    def crowd_tokens(self, graph: Graph, crowd: CrowdPaths, items: Tensor, paths: Tensor) -> Tensor:
        """For the crowd paths at the places `paths`, which end at `items`."""
        shared, ridge = crowd.shared[paths], crowd.ridge[paths]
        source, target = (
            graph.popularity[crowd.sources.values[paths]].float(),
            graph.popularity[items].float(),
        )
        strength = [
            _scaled(shared),
            _scaled(source),
            _scaled(target),
            shared * ((source + 10) * (target + 10)).rsqrt() * 6 - 1,
            shared / (source + 10) * 4 - 1,
            shared / (target + 10) * 4 - 1,
            (ridge * 100).asinh(),
            (ridge / target * graph.users * 10).asinh() / 2,
            _scaled(paths - crowd.sources.offsets[items]),
        ]
        middle = 2 * self.crowd_strength(torch.stack(strength, 1)).T
        return self._tokens(0, self._item(source), middle, self._item(target))

    def entity_tokens(self, into: Tensor, out_of: Tensor, strength: Tensor, popularity: Tensor) -> Tensor:
        """For entity paths with these two relations, to items of this popularity."""
        about = torch.stack([_scaled(popularity), popularity == 0, into == out_of], 1)
        middle = self.relation(out_of) + 2 * self.entity_strength(torch.cat([strength / 2 - 0.5, about], 1))
        return self._tokens(1, self.relation(into).T, middle.T, self._item(popularity))

    def read(self, tokens: Tensor, discount: Tensor | float = 0) -> tuple[Tensor, Tensor]:
        """Each path's affinity and value. `discount` is an entity's log size, which its many matches offset."""
        affinity, value = self.queries(self.encoder(tokens).T).unbind(1)
        return (2 * affinity / _AFFINITY_LIMIT).tanh() * _AFFINITY_LIMIT - discount, 6 * value

    def describe(self, index: EntityIndex, items: Tensor, popularity: Tensor, crowd_summary: Tensor) -> Tensor:
        """Items × 2 × terms: the prior and the log of the sink, as functions of the history's length."""
        row, facts = index.graph.facts.locate(items)
        relations, count = self.relation(index.graph.fact_relations[facts]), index.graph.facts.lengths[items]
        each = self.fact_summary(torch.cat([index.strength(facts) / 2 - 0.5, relations], 1))
        mean = sum_by(row, each, len(items)) / (count[:, None] + 2)
        peak = torch.zeros_like(mean).scatter_reduce(0, row[:, None].expand_as(each), each, "amax")
        about = torch.stack([_scaled(popularity), popularity == 0, _scaled(count)], 1)
        features = torch.cat([about, crowd_summary * (popularity[:, None] > 0), 2 * mean, peak], 1)
        return F.pad(self.item_terms(features).view(len(items), 2, LENGTH_TERMS), (0, 1), value=1)

    def length_basis(self, lengths: Tensor) -> Tensor:
        """Histories × 2 × terms. Its product with what `describe` gives is the prior and the log of the sink."""
        logged = lengths.float().log1p()[:, None]
        terms = F.pad(self.length_terms(logged / 1.5 - 2.5), (1, 0), value=1)
        return torch.stack([F.pad(2 * terms, (0, 1), value=-3), torch.cat([terms, logged / 2 + 1], 1)], 1)


def sink_weight(log_sink: Tensor) -> Tensor:
    return log_sink.clamp(0, 30).exp()
