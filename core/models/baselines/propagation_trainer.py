"""Training by propagation: a step predicts some interactions from the graph without them."""

import math

import torch
from torch import Tensor

from core.devices import generator_for
from core.graph.ragged import occurrences
from core.models.baselines.propagation import EdgeMask, PropagationModel
from core.training.loop import Run, Trainer
from core.training.optimizer import Group

_SHARING = 16  # this many pairs share their negatives, whose scores are then one small matrix product


class PropagationTrainer(Trainer):
    model: PropagationModel
    checks = 10

    def __init__(self, model: PropagationModel, run: Run) -> None:
        super().__init__(model, run)
        histories, settings = self.graph.histories, model.settings
        self.steps = math.ceil(settings.epochs * settings.batches)
        self.batch = math.ceil(len(histories.values) / settings.batches)
        self.edges, self.warm = model.wire(self.graph), self.graph.popularity.nonzero()[:, 0]
        self.chosen = histories.rows * self.graph.items + histories.values

    def parameter_groups(self) -> list[Group]:
        model, rate, decay = self.model, self.model.settings.learning_rate, self.model.settings.decay
        network = [x for x in model.parameters() if x is not model.node and x is not model.user]
        return [
            Group(params=[model.node, model.user], lr=rate, weight_decay=decay),
            Group(params=network, lr=rate * model.network_rate, weight_decay=decay),
        ]

    def loss(self, step: int, random: torch.Generator) -> Tensor:
        histories, device = self.graph.histories, self.graph.device
        picked = torch.randint(len(histories.values), (self.batch,), generator=random, device=device)
        mask = EdgeMask(torch.ones(len(histories.values), device=device).index_fill_(0, picked, 0), random)
        return self._loss_of(histories.rows[picked], histories.values[picked], mask, random)

    def watch(self) -> dict[str, float | None]:
        validation, random = self.run.validation, generator_for(self.graph.device, self.model.seed, -2)
        users, items = validation.batch.users[validation.held.rows], validation.held.values
        return {"validation_loss": float(self._loss_of(users, items, None, random)) if len(items) else None}

    def _loss_of(self, users: Tensor, items: Tensor, mask: EdgeMask | None, random: torch.Generator) -> Tensor:
        model, graph, groups = self.model, self.graph, math.ceil(len(users) / _SHARING)
        item_vectors, passed = model.propagate(self.edges, mask)
        filled = torch.arange(groups * _SHARING, device=graph.device) % len(users)
        users, items = users[filled], items[filled]
        user = model.user_vectors(graph.everyone, passed, mask).index_select(0, users)
        draws = torch.randint(len(self.warm), (groups, model.settings.negatives), generator=random, device=graph.device)
        others = self.warm[draws]
        negatives = item_vectors.index_select(0, others.flatten()).unflatten(0, others.shape)
        counted = occurrences(users.view(groups, -1, 1) * graph.items + others[:, None], self.chosen) == 0
        return model.loss(
            (user * item_vectors.index_select(0, items)).sum(1),
            (user.view(groups, _SHARING, -1) @ negatives.mT).flatten(0, 1),
            counted.flatten(0, 1),
        )
