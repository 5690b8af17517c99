"""Paths listed by where they set out, so that one history reads only those that leave it."""

import torch
from torch import Tensor

from core.paths.ragged import spread

# Paths lie in strips of this many, since copying whole strips is several times faster than picking single paths.
_STRIP = 16


class Departures:
    """Each path leaves one of `count` sources, and carries a complex number to its end."""

    def __init__(self, sources: Tensor, ends: Tensor, carried: Tensor, count: int) -> None:
        order, paths = sources.int().argsort(stable=True), torch.bincount(sources, minlength=count)
        self._strips = (paths + _STRIP - 1) // _STRIP
        self._first_strip = self._strips.cumsum(0) - self._strips
        slots, strips = spread(self._first_strip * _STRIP, paths)[1], int(self._strips.sum())
        self._ends, self._carried = (
            column.new_zeros(strips * _STRIP).index_copy_(0, slots, column.index_select(0, order)).view(strips, _STRIP)
            for column in (ends, carried)
        )

    def taken(self, times: Tensor) -> tuple[Tensor, Tensor]:
        """The ends that are reached and what is carried there, when each source is left this many times."""
        sources = times.nonzero().view(-1)
        owner, strips = spread(self._first_strip.index_select(0, sources), self._strips.index_select(0, sources))
        carried = self._carried.index_select(0, strips)
        carried.view(times.dtype).mul_(times.index_select(0, sources.index_select(0, owner)).unsqueeze(1))
        return self._ends.index_select(0, strips).view(-1), carried.view(-1)
