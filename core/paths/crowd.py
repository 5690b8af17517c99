"""Crowd paths: user -> history item -> the people who chose both -> item.

An item keeps the history items that a ridge regression on its neighbourhood weighs most. Similar items
share a neighbourhood, so one factorisation serves a whole group and memory does not grow with the catalogue.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from core.devices import block_size
from core.paths.graph import Graph
from core.paths.grouping import group_items
from core.paths.ragged import Ragged

GROUP, NEIGHBOURHOOD = 512, 2048
# Each item's penalty also grows with its popularity, as dropout on the history would make it.
POPULARITY_RIDGE = 0.25
RIDGES = (10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0)


@dataclass(frozen=True, eq=False)
class CrowdPaths:
    """Row i of `sources` holds the history items of item i's paths, strongest first.

    Attributes:
        shared, ridge: Per path, the number of people who chose both items, and the regression weight.
        expected: Per item, the regression's mean prediction from the paths kept, and from those dropped.
    """

    sources: Ragged
    shared: Tensor
    ridge: Tensor
    expected: Tensor


class Neighbourhood:
    """A group of items, then the items most often chosen with them, and how often each two go together."""

    def __init__(self, graph: Graph, group: Tensor) -> None:
        scale = (graph.popularity + 10).rsqrt()[:, None]
        member = torch.zeros_like(scale).index_fill_(0, group, 1)
        reach = graph.histories.times(member * scale) * user_weights(graph)[:, None]
        affinity = (graph.audiences.times(reach) * scale)[:, 0].index_fill_(0, group, 0)
        nearest = affinity.topk(min(NEIGHBOURHOOD - len(group), graph.items))
        self.items, self.targets = torch.cat([group, nearest.indices[nearest.values > 0]]), len(group)
        self.gram, self.shared = self.cooccurrence(graph)

    def cooccurrence(self, graph: Graph) -> tuple[Tensor, Tensor]:
        """Neighbourhood × neighbourhood with users weighted, and plain counts for neighbourhood × group."""
        size, weights = len(self.items), user_weights(graph)
        histories = graph.histories.within(self.items, graph.items)
        gram = torch.zeros(size, size, device=graph.device)
        shared = torch.zeros(size, self.targets, device=graph.device)
        for users in histories.lengths.nonzero()[:, 0].split(block_size(graph.device, size // 2)):
            block = histories.take(users)
            chosen, audiences = block.dense(size), block.transposed(size)
            gram += audiences.times(chosen, weights[users][audiences.values])
            shared += audiences.times(chosen[:, : self.targets].contiguous())
        return gram, shared

    def regress(self, ridge: float) -> Tensor:
        """Neighbourhood × group: each member regressed on all the other items (Steck's EASE, 2019)."""
        identity = torch.eye(len(self.items), device=self.gram.device)
        factor = torch.linalg.cholesky(self.gram + identity * (ridge + POPULARITY_RIDGE * self.gram.diagonal()))
        inverse = torch.cholesky_solve(identity[:, : self.targets], factor)
        return (-inverse / inverse.diagonal()).mul_(1 - identity[:, : self.targets])


def user_weights(graph: Graph) -> Tensor:
    """A long history says less about each pair of its items. Weights average 1 over the interactions."""
    lengths = graph.histories.lengths.clamp(min=1).float()
    weights = lengths.rsqrt()
    return weights * lengths.sum() / (weights * lengths).sum()


def choose_ridge(mined: Graph, held_out: Graph) -> float:
    """The ridge whose regressions, fitted on some users, best rank the items of other users."""
    groups = group_items(mined, GROUP)
    if not groups:
        return 1
    near = Neighbourhood(mined, max(groups, key=lambda group: int(mined.popularity[group].sum())))
    histories = held_out.histories.within(near.items, mined.items)
    histories = histories.take(histories.lengths.nonzero()[:2048, 0])
    chosen = histories.dense(len(near.items))[:, : near.targets]
    weights = (histories.lengths[:, None] + 1).rsqrt()

    def error(ridge: float) -> float:
        """One minus the squared correlation: shrinking all predictions alike changes no ranking."""
        predicted, truth = (histories.times(near.regress(ridge).contiguous()) * weights), chosen * weights
        return 1 - float(torch.cosine_similarity(predicted.flatten(), truth.flatten(), dim=0))

    return min(RIDGES, key=error)


def mine_crowd(graph: Graph, ridge: float, most: int) -> CrowdPaths:
    """Up to `most` crowd paths an item."""
    sources = torch.zeros(graph.items, most, dtype=torch.long, device=graph.device)
    shared, weights = torch.zeros(2, graph.items, most, device=graph.device)
    expected = torch.zeros(graph.items, 2, device=graph.device)
    for group in group_items(graph, GROUP):
        near = Neighbourhood(graph, group)
        weight, people = near.regress(ridge).T, near.shared.fill_diagonal_(0).T
        popularity = graph.popularity[near.items].float()
        strength = weight.abs() * popularity**0.25
        best = strength.masked_fill(people == 0, -torch.inf).topk(min(most, len(near.items))).indices
        kept = best.shape[1]
        sources[group, :kept], shared[group, :kept] = near.items[best], people.gather(1, best)
        weights[group, :kept] = weight.gather(1, best) * (shared[group, :kept] > 0)
        from_kept = (weights[group, :kept] * popularity[best]).sum(1)
        expected[group] = torch.stack([from_kept, weight @ popularity - from_kept], 1) / popularity[: len(group), None]
    real = shared > 0
    return CrowdPaths(Ragged.of_lengths(real.sum(1), sources[real]), shared[real], weights[real], expected)
