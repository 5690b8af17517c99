"""AdamW through PyTorch's function. Its class imports the compiler, which takes longer than a short training."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import get_total_norm
from torch.optim.adamw import adamw


class Group(NamedTuple):
    parameters: list[Tensor]
    peak_rate: float
    decay: float = 0


class Optimizer:
    def __init__(self, groups: list[Group], clip_norm: float = math.inf) -> None:
        self._groups, self._clip_norm = groups, clip_norm
        self._moments = {
            x: (torch.zeros_like(x), torch.zeros_like(x), x.new_zeros(())) for group in groups for x in group.parameters
        }

    @property
    def state(self) -> dict[str, Tensor]:
        """The tensors themselves, so a checkpoint can be copied into them."""
        return {str(number): x for number, x in enumerate(x for three in self._moments.values() for x in three)}

    @torch.no_grad()
    def step(self, share: float) -> None:
        """At this share of the peak rates. The gradients are used up."""
        excess = None
        if self._clip_norm < math.inf:
            norm = get_total_norm([x.grad for x in self._moments if x.grad is not None], foreach=True)
            excess = (norm / self._clip_norm).clamp(min=1)
        for parameters, peak_rate, decay in self._groups:
            moved = {x: x.grad for x in parameters if x.grad is not None}
            means, squares, steps = ([self._moments[x][part] for x in moved] for part in range(3))
            adamw(
                list(moved),
                list(moved.values()),
                means,
                squares,
                [],
                steps,
                fused=True,
                grad_scale=excess,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=share * peak_rate,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )
            for x in moved:
                x.grad = None
