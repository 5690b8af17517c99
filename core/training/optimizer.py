"""AdamW through PyTorch's function. Its class would import the compiler, which takes longer than a hundred steps."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Group(NamedTuple):
    """Parameters that learn alike."""

    params: Sequence[Tensor]
    lr: float
    weight_decay: float = 0


class AdamW:
    def __init__(self, groups: list[Group]) -> None:
        self._groups = groups
        # For each parameter: its two moments, and how many steps it has taken.
        self._state = {
            x: (torch.zeros_like(x), torch.zeros_like(x), x.new_zeros(())) for group in groups for x in group.params
        }

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Uses up the gradients, at this share of each group's learning rate."""
        for group in self._groups:
            if moved := [(x, x.grad, *self._state[x]) for x in group.params if x.grad is not None]:
                params, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
                adamw(
                    *(params, gradients, means, squares, [], steps),
                    lr=group.lr * rate,
                    weight_decay=group.weight_decay,
                    beta1=0.9,
                    beta2=0.99,
                    eps=1e-8,
                    amsgrad=False,
                    maximize=False,
                    fused=True,
                )
        for x in self._state:
            x.grad = None

    def state_dict(self) -> list[Tensor]:
        return [part for parts in self._state.values() for part in parts]

    def load_state_dict(self, saved: list[Tensor]) -> None:
        for part, value in zip(self.state_dict(), saved, strict=True):
            part.copy_(value)
