"""Counting, for many users at once, how often a history sets out along each of some items' paths."""

import torch
from torch import Tensor

from core.paths.graph import Graph
from core.paths.ragged import Ragged


class Evidence:
    """The crowd and entity paths of some items, renumbered to the rows of one compact matrix of counts.

    A crowd path's row is 1 where the user has its history item. An entity path's row counts the user's
    items that hold its role.
    """

    def __init__(self, graph: Graph, items: Tensor, crowd: Ragged, entity: Ragged) -> None:
        needed = torch.zeros_like(graph.made_cold).index_fill_(0, crowd.values, True).index_fill_(0, items, True)
        item_row = needed.cumsum(0) - 1
        roles, role_row = entity.values.unique(return_inverse=True)
        first_role = int(item_row[-1]) + 1
        self.height = first_role + len(roles)
        self.own_rows = item_row[items]
        self.crowd = Ragged(crowd.offsets, item_row.index_select(0, crowd.values))
        self.entity = Ragged(entity.offsets, role_row + first_role)

        place = torch.searchsorted(roles, graph.facts.values)
        held = torch.cat([roles, roles.new_full((1,), -1)])[place] == graph.facts.values
        feeding, order = torch.cat([graph.catalogue[needed], graph.facts.rows[held]]).sort()
        rows = torch.cat([item_row[needed], place[held] + first_role])
        self._feeds = Ragged.of_sorted(feeding, rows[order], graph.items)

    def count(self, histories: Ragged) -> Tensor:
        """Rows × users."""
        entry, place = self._feeds.locate(histories.values)
        cells = self._feeds.values.index_select(0, place).mul_(len(histories))
        cells += histories.rows.index_select(0, entry)
        counts = torch.zeros(self.height * len(histories), device=cells.device)
        return counts.index_add_(0, cells, counts.new_ones(1).expand(len(cells))).view(self.height, -1)
