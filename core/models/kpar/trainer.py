"""Training on sampled paths, with fresh negatives and fresh paths in every epoch: equation 6 of the paper."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from core.devices import generator_for
from core.graph.ragged import occurrences
from core.graph.sampling import PathSampler
from core.models.kpar.sampled import SampledModel
from core.training.loop import Run, Trainer
from core.training.optimizer import Group

_MOST_POSITIVES = 2**20  # in one round, whose paths are all in memory


@dataclass(frozen=True, eq=False)
class Round:
    """Shuffled pairs that have a path: an epoch's worth, or a random part of one."""

    number: int
    users: Tensor
    items: Tensor
    labels: Tensor
    edges: Tensor


class SampledTrainer(Trainer):
    model: SampledModel
    checks = 4

    def __init__(self, model: SampledModel, run: Run) -> None:
        super().__init__(model, run)
        positives, settings = len(self.graph.histories.values), model.settings
        # On little data the batches shrink, so that there are still enough steps to learn from.
        self.batch = min(settings.batch_positives, math.ceil(positives / 128))
        self.steps = math.ceil(settings.epochs * positives / self.batch)
        self.round_steps = math.ceil(min(positives, _MOST_POSITIVES) / self.batch)
        self.sampler = PathSampler(self.graph)
        self.round: Round | None = None

    def parameter_groups(self) -> list[Group]:
        settings, nodes = self.model.settings, self.model.node.weight
        return [
            Group(params=[nodes], lr=settings.node_learning_rate, weight_decay=settings.node_decay),
            Group(params=[x for x in self.model.parameters() if x is not nodes], lr=settings.learning_rate),
        ]

    def loss(self, step: int, random: torch.Generator) -> Tensor:
        number, index = divmod(step, self.round_steps)
        steps = min(self.round_steps, self.steps - number * self.round_steps)
        if self.round is None or self.round.number != number:
            self.round = None  # frees its memory first
            self.round = self._draw_round(number, steps * self.batch)
        pairs = self.round
        batch = slice(len(pairs.labels) * index // steps, len(pairs.labels) * (index + 1) // steps)
        logits = self.logits(pairs.users[batch], pairs.items[batch], pairs.edges[:, :, batch])
        return F.binary_cross_entropy_with_logits(logits, pairs.labels[batch], reduction="sum") / max(1, len(logits))

    def logits(self, users: Tensor, items: Tensor, edges: Tensor) -> Tensor:
        model, sampler = self.model, self.sampler
        return model.pool(*model.score_paths(model.node.weight, sampler, users, items + sampler.middles, edges))

    def _draw_round(self, number: int, positives: int) -> Round:
        graph, settings, histories = self.graph, self.model.settings, self.graph.histories
        random, device = generator_for(graph.device, self.model.seed, -3, number), graph.device
        picked = torch.randperm(len(histories.values), generator=random, device=device)[:positives].sort().values
        warm = graph.popularity.nonzero()[:, 0]
        negatives = warm[torch.randint(len(warm), (len(picked), settings.negatives), generator=random, device=device)]
        items = torch.cat([histories.values[picked, None], negatives], 1)
        users = histories.rows[picked, None].expand_as(items)
        labels = occurrences(users * graph.items + items, histories.rows * graph.items + histories.values) > 0
        meant = labels == (torch.arange(items.shape[1], device=device) == 0)
        users, items, labels = users[meant], items[meant], labels[meant]
        draws = torch.randint(2**40, users.shape, generator=random, device=device)
        edges = self.sampler.sample(graph.everyone, users, items, draws, settings.training_paths)
        order = torch.randperm(len(users), generator=random, device=device)
        order = order[edges[0, 0, order] >= 0]
        return Round(number, users[order], items[order], labels[order].float(), edges[:, :, order])
