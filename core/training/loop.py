"""Gradient descent with one learning-rate cycle, checks on validation, early stopping and checkpoints."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from core.devices import generator_for
from core.errors import KparError
from core.progress import Progress
from core.training.checkpoint import Checkpoint
from core.training.optimizer import AdamW, Group
from core.training.questions import Cut
from core.training.validation import Validation

if TYPE_CHECKING:
    from core.models.base import Model

Curve = list[dict[str, float | None]]  # a row a check: step, loss, ndcg, and whatever else a trainer measures

_PATIENCE = 3


@dataclass
class TrainState:
    """How far training has come, and the last weights that validation approved."""

    step: int = 0
    best: float = 0
    setbacks: int = 0
    kept_step: int = 0
    curve: Curve = field(default_factory=list)
    kept: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """What fitting a model needs. It learns from `validation.graph`, which is the past of any `cut`."""

    validation: Validation
    progress: Progress
    checkpoint: Checkpoint
    cut: Cut | None = None


class Trainer(ABC):
    """What one kind of model is shown at each step."""

    steps: int
    checks = 5
    clip_norm: float | None = None
    tolerance = 0.03  # a check within this share of the best is no setback: a few hundred users measure no finer

    def __init__(self, model: "Model", run: Run) -> None:
        self.model, self.run, self.graph = model, run, run.validation.graph

    @classmethod
    def fit(cls, model: Any, run: Run) -> Curve:
        return cls(model, run).descend()

    def parameter_groups(self) -> list[Group]:
        return [Group(params=list(self.model.parameters()), lr=self.model.settings.learning_rate)]

    @abstractmethod
    def loss(self, step: int, random: torch.Generator) -> Tensor:
        """Depends only on the step, the seed and the weights, so that a resumed run ends where a whole one does."""

    def backward(self, step: int, random: torch.Generator) -> Tensor:
        """Sets the gradients, and gives the loss."""
        loss = self.loss(step, random)
        loss.backward()
        return loss.detach()

    def rate(self, step: int) -> float:
        """The share of the peak learning rate: a short warm-up, then half a cosine."""
        done = (step + 1) / (self.steps + 1)
        return min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)

    def validate(self) -> dict[str, float | None]:
        """Figures for the curve, higher being better. Their sum decides which weights are kept."""
        return {"ndcg": self.run.validation.ndcg(self.model.serve(self.graph).logits)}

    def watch(self) -> dict[str, float | None]:
        """Further figures for the curve, which decide nothing."""
        return {}

    def descend(self) -> Curve:
        model, checkpoint = self.model, self.run.checkpoint
        optimizer = AdamW(self.parameter_groups())
        parts: dict[str, Any] = {"model": model, "optimizer": optimizer}
        state, parameters = TrainState(), list(model.parameters())
        if saved := checkpoint.restore():
            state = TrainState(**saved["state"])
            for name, part in parts.items():
                part.load_state_dict(saved[name])
        checks = {math.ceil(self.steps * (check + 1) / self.checks) for check in range(self.checks)}
        total, since = torch.zeros((), device=self.graph.device), state.step
        model.train()
        while state.step < self.steps and state.setbacks < _PATIENCE:
            step = state.step
            self.run.progress(step / self.steps, "Training")
            total += self.backward(step, generator_for(self.graph.device, model.seed, step))
            if self.clip_norm:
                torch.nn.utils.clip_grad_norm_(parameters, self.clip_norm, foreach=True)
            optimizer.step(self.rate(step))
            state.step += 1
            if state.step in checks:
                self._check(state, float(total) / (state.step - since))
                model.train()
                checkpoint.save({name: part.state_dict() for name, part in parts.items()} | {"state": vars(state)})
                total, since = total.zero_(), state.step
        if not state.kept:
            raise KparError("Training diverged before its first check; lower the learning rate.")
        model.load_state_dict(state.kept)
        return [row | {"kept": row["step"] == state.kept_step} for row in state.curve]

    @torch.no_grad()
    def _check(self, state: TrainState, loss: float) -> None:
        if not (math.isfinite(loss) and all(x.isfinite().all() for x in self.model.parameters())):
            state.setbacks = _PATIENCE
            return
        self.model.eval()
        figures = self.validate()
        state.curve.append({"step": state.step, "loss": loss, **figures, **self.watch()})
        merit = sum(figure or 0 for figure in figures.values())
        state.best = max(state.best, merit)
        if merit >= state.best * (1 - self.tolerance):
            state.kept = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
            state.kept_step, state.setbacks = state.step, 0
        else:
            state.setbacks += 1
