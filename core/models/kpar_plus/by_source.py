"""The sum over paths for the whole catalogue, from only the paths that leave some histories."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from core.graph.ragged import Ragged
from core.graph.strips import Strips
from core.models.kpar_plus.model import addends


class PathsBySource:
    """Encoded paths, listed by where they start: one of so many history items, or roles."""

    def __init__(self, paths: Ragged, sources: int) -> None:
        self._strips, count = Strips(torch.bincount(paths.values, minlength=sources)), len(paths.values)
        order = self._strips.table(paths.values.int().argsort(stable=True).int(), padding=count)
        ends = torch.repeat_interleave(paths.lengths.int(), output_size=count)
        self._ends, *self._addends = (
            F.pad(x, (0, 1)).index_select(0, order.view(-1)).view_as(order) for x in (ends, *addends(paths))
        )

    def add_to(self, sums: Sequence[Tensor], sources: Ragged, amounts: Tensor | None) -> None:
        """`sums` are as `sum_paths` gives. Each user sets out from their `sources`, once or by these amounts."""
        hop, strips = self._strips.locate(sources.values)
        users = sources.rows.index_select(0, hop)[:, None]
        cells = users.add(self._ends.index_select(0, strips), alpha=len(sources)).view(-1)
        for total, table in zip(sums, self._addends, strict=True):
            carried = table.index_select(0, strips)
            if amounts is not None:
                carried.mul_(amounts.index_select(0, hop)[:, None])
            total.view(-1).scatter_add_(0, cells, carried.view(-1))
