"""Crowd paths: user -> history item -> the people who chose both -> item.

A ridge regression on an item's neighbourhood picks the history items that its paths start from, and a second
one on just those gives their strength. Similar items share a neighbourhood, so one factorisation serves a
whole group and memory does not grow with the catalogue.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from core.devices import block_size
from core.paths.graph import Graph
from core.paths.grouping import group_items
from core.paths.ragged import Ragged

GROUP, NEIGHBOURHOOD = 256, 1024
# Each item's penalty also grows with its popularity, as dropout on the history would make it.
POPULARITY_RIDGE = 0.5
# A user counts for the length of their history to this power: a long one says less about each pair in it.
USER_DISCOUNT = -0.6
RIDGES = (10.0, 30.0, 100.0, 300.0, 1000.0)


@dataclass(frozen=True, eq=False)
class CrowdPaths:
    """Row i of `sources` holds the history items of item i's paths, strongest first.

    Attributes:
        shared, ridge: Per path, the number of people who chose both items, and the regression weight.
    """

    sources: Ragged
    shared: Tensor
    ridge: Tensor

    def summary(self, popularity: Tensor) -> Tensor:
        """Per item: its number of paths, and the share of its audience that their weights account for."""
        sources = self.sources.padded(len(popularity))
        accounted = sources.times(popularity[:, None].float(), self.ridge)[:, 0]
        return torch.stack([sources.lengths / 100, 2 * accounted / popularity.clamp(min=1)], 1)


class Neighbourhood:
    """A group of items, then the items most often chosen with them, and how often each two go together."""

    def __init__(self, graph: Graph, group: Tensor) -> None:
        scale, weights = (graph.popularity + 10).rsqrt()[:, None], user_weights(graph)
        member = torch.zeros_like(scale).index_fill_(0, group, 1)
        reach = graph.histories.times(member * scale) * weights[:, None]
        affinity = (graph.audiences.times(reach) * scale)[:, 0].index_fill_(0, group, 0)
        nearest = affinity.topk(min(NEIGHBOURHOOD - len(group), graph.items))
        self.items, self.targets = torch.cat([group, nearest.indices[nearest.values > 0]]), len(group)
        self.popularity, size = graph.popularity[self.items], len(self.items)
        self.gram = torch.zeros(size, size, device=graph.device)  # with users weighted
        self.shared = torch.zeros(size, self.targets, device=graph.device)  # in plain counts
        histories = graph.histories.within(self.items, graph.items)
        for users in histories.lengths.nonzero()[:, 0].split(block_size(graph.device, 4 * size)):
            block = histories.take(users)
            chosen, audiences = block.dense(size), block.transposed(size)
            self.gram += audiences.times(chosen, weights[users][audiences.values])
            self.shared += audiences.times(chosen[:, : self.targets].contiguous())
        self.shared.diagonal().zero_()

    def _penalised(self, ridge: float) -> Tensor:
        return self.gram + (ridge + POPULARITY_RIDGE * self.gram.diagonal()).diag()

    def regress(self, ridge: float) -> Tensor:
        """Neighbourhood × group: each member regressed on all the other items (Steck's EASE, 2019)."""
        members = torch.eye(len(self.items), self.targets, device=self.gram.device)
        inverse = torch.cholesky_solve(members, torch.linalg.cholesky(self._penalised(ridge)))
        return (-inverse / inverse.diagonal() * (1 - members)).contiguous()

    def strongest(self, ridge: float, most: int) -> tuple[Tensor, Tensor, Tensor]:
        """Group × paths: each member's best history items, the people who chose both (0 for no path), and weights."""
        strength = (self.regress(ridge).T * self.popularity**0.25).masked_fill(self.shared.T == 0, -torch.inf)
        best = strength.topk(min(most, len(self.items))).indices
        people, gram, kept = self.shared.T.gather(1, best), self._penalised(ridge), best.shape[1]
        # An empty slot points past the Gram matrix, to a row that is joined to nothing.
        gram = torch.block_diag(gram, torch.eye(kept, device=gram.device))
        slots = torch.where(people > 0, best, len(self.items) + torch.arange(kept, device=gram.device))
        weights = []
        for members in torch.arange(self.targets, device=gram.device).split(
            block_size(gram.device, 4 * kept * len(gram))
        ):
            own = slots[members]
            rows = gram.index_select(0, own.flatten()).view(len(members), kept, -1)
            factor = torch.linalg.cholesky_ex(rows.gather(2, own[:, None].expand(-1, kept, -1))).L
            half = torch.linalg.solve_triangular(factor, gram[members[:, None], own][..., None], upper=False)
            weights.append(torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0])
        return self.items[best], people, torch.cat(weights)


def user_weights(graph: Graph) -> Tensor:
    """They average 1 over the interactions."""
    lengths = graph.histories.lengths.clamp(min=1).float()
    weights = lengths**USER_DISCOUNT
    return weights * lengths.sum() / (weights * lengths).sum()


def choose_ridge(mined: Graph, held_out: Graph) -> float:
    """The ridge whose regressions, fitted on some users, best predict what other users chose."""
    groups = group_items(mined, GROUP)
    if not groups:
        return RIDGES[0]
    near = Neighbourhood(mined, max(groups, key=lambda group: int(mined.popularity[group].sum())))
    histories = held_out.histories.within(near.items, mined.items)
    histories = histories.take(histories.lengths.nonzero()[:2048, 0])
    weights = (histories.lengths[:, None] + 1).rsqrt()
    chosen = histories.dense(len(near.items))[:, : near.targets] * weights

    def error(ridge: float) -> float:
        return float((histories.times(near.regress(ridge)) * weights - chosen).square().sum())

    return min(RIDGES, key=error)


def mine_crowd(graph: Graph, ridge: float, most: int) -> CrowdPaths:
    """Up to `most` crowd paths an item."""
    most = min(most, NEIGHBOURHOOD)
    sources = torch.zeros(graph.items, most, dtype=torch.long, device=graph.device)
    shared, weights = torch.zeros(2, graph.items, most, device=graph.device)
    for group in group_items(graph, GROUP):
        found = Neighbourhood(graph, group).strongest(ridge, most)
        for table, part in zip((sources, shared, weights), found, strict=True):
            table[group, : part.shape[1]] = part
    real = shared > 0
    return CrowdPaths(Ragged.of_lengths(real.sum(1), sources[real]), shared[real], weights[real])
