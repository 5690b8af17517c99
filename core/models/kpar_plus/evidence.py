"""Which paths each of many users sets out along, as two compact matrices: sources × users."""

from typing import NamedTuple

import torch
from torch import Tensor

from core.graph.graph import Graph
from core.graph.ragged import Ragged, indices_in

# The commonest roles, such as genres, make most of the matches: a dense product counts those far faster.
_COMMON_ROLES = 32


def cells_of(entries: Ragged) -> Tensor:
    """Where each entry lies in a flat matrix of values × rows."""
    return entries.values * len(entries) + entries.rows


def by_user(entries: Ragged, height: int, gates: Tensor | None = None) -> Tensor:
    """Height × users: how often each value stands in each user's row, or the sum of those hops' `gates`."""
    cells = cells_of(entries)
    amounts = (
        torch.ones(len(cells), device=cells.device) if gates is None else gates.index_select(0, entries.columns["hop"])
    )
    return amounts.new_zeros(height * len(entries)).scatter_add_(0, cells, amounts).view(height, len(entries))


class Sources(NamedTuple):
    """Where the paths of some items start: distinct history items, and distinct roles, the commonest first.

    Attributes:
        crowd, entity: For each item, its paths' indices in `history_items` and in `roles`.
        holds_common: Catalogue × the first roles: whether the item holds the role.
        holds_rare: For each item of the catalogue, which of the other roles it holds.
        scored_as: For each item of the catalogue, its indices among the items. In training it may have several.
    """

    history_items: Tensor
    roles: Tensor
    crowd: Ragged
    entity: Ragged
    holds_common: Tensor
    holds_rare: Ragged
    scored_as: Ragged

    @staticmethod
    def of(graph: Graph, items: Tensor, crowd: Ragged, entity: Ragged) -> "Sources":
        history_items = torch.bincount(crowd.values, minlength=graph.items).nonzero()[:, 0]
        crowd = Ragged(crowd.offsets, indices_in(history_items, graph.items).index_select(0, crowd.values))
        roles, role_of_path = entity.values.unique(return_inverse=True)
        role, holder = graph.role_holders(roles)
        order = torch.bincount(role, minlength=len(roles)).argsort(descending=True, stable=True)
        renumbered = order.argsort()
        role, entity = renumbered[role], Ragged(entity.offsets, renumbered[role_of_path])
        common, holds_common = role < _COMMON_ROLES, torch.zeros(graph.items, _COMMON_ROLES, device=graph.device)
        holds_common[holder[common], role[common]] = 1
        holder, by_holder = holder[~common].sort()
        holds_rare = Ragged.of_sorted(holder, role[~common][by_holder], graph.items)
        return Sources(
            history_items,
            roles[order],
            crowd,
            entity,
            holds_common,
            holds_rare,
            Ragged.of_sorted(*items.sort(), graph.items),
        )


class Evidence(NamedTuple):
    """Some histories, laid against the `sources`.

    Attributes:
        history_items, rare_roles, own: For each user, the indices in `sources` of the history items that they have,
            of the rare roles that their items hold, and of the scored items that they have.
            The column `hop` is the entry of `histories` that each comes from, if there are gates.
    """

    sources: Sources
    histories: Ragged
    history_items: Ragged
    rare_roles: Ragged
    own: Ragged

    @staticmethod
    def of(sources: Sources, histories: Ragged, gated: bool) -> "Evidence":
        width, hops = len(sources.holds_rare), torch.arange(len(histories.values), device=histories.values.device)
        histories = histories.with_columns(**{"hop": hops} if gated else {})

        def through(by_item: Ragged) -> Ragged:
            # When few items are scored, most hops lead nowhere.
            leading = (by_item.lengths > 0).index_select(0, histories.values).nonzero()[:, 0]
            found = by_item.take(histories.values.index_select(0, leading))
            offsets = found.offsets[torch.searchsorted(leading, histories.offsets)]
            return Ragged(offsets, found.values, {"hop": leading[found.rows]} if gated else {})

        history_items = histories.within(sources.history_items, width)
        return Evidence(sources, histories, history_items, through(sources.holds_rare), through(sources.scored_as))

    def of_crowd(self, gates: Tensor | None) -> Tensor:
        """History items × users."""
        return by_user(self.history_items, len(self.sources.history_items), gates)

    def of_roles(self, gates: Tensor | None) -> Tensor:
        """Roles × users, summed over the user's items that hold the role."""
        counts = by_user(self.rare_roles, max(_COMMON_ROLES, len(self.sources.roles)), gates)
        histories = self.histories if gates is None else self.histories.with_columns(weight=gates)
        counts[:_COMMON_ROLES] = (histories @ self.sources.holds_common).T
        return counts
