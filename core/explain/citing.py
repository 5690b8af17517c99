"""Which history items, facts and people the reasons of some pairs cite. It is the same work for one pair or many."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from core.graph.graph import UserBatch
from core.graph.ragged import indices_in, sum_by
from core.models.pathset import PathSet, Via
from core.serving.view import View

MOST_FACTS = 2  # in one reason
Indices = NDArray[np.int64]


class Cited(NamedTuple):
    """A row a reason, by `pair` and then from the strongest. It cites only paths that speak for the item.

    Attributes:
        hop: The history item's entry of the histories.
        support: Summed over all paths from it, those against included.
        facts: Reasons × `MOST_FACTS` × (entity, relation in, relation out), filled up with -1.
        crowd, users: The people of its crowd path, and the number of its paths through single users.
    """

    pair: Indices
    hop: Tensor
    support: NDArray[np.float64]
    facts: Indices
    crowd: Indices
    users: Indices


def measure_of(view: View) -> str:
    """What says how much a path speaks for its item: its contribution, or the nearest that the model has."""
    if view.abilities.adds_up:
        return "contribution"
    return "removal_effect" if view.abilities.masks else "attention"


def _place_within(groups: Indices) -> Indices:
    """For ascending groups: 0 for the first of each, 1 for the second, and so on."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _strongest(group: Tensor, values: Tensor, groups: int, most: int) -> Tensor:
    """The places of each group's largest positive values, in order. A group's values lie together.

    Only few need sorting: if a group is dealt into piles, its `most` best pile tops are no better than its `most` best.
    """
    piles, least = 2 * most, values.new_tensor(torch.finfo(values.dtype).tiny)
    if len(values) > 4 * piles * groups:
        pile = torch.arange(len(values), device=values.device).remainder_(piles).add_(group, alpha=piles)
        tops = least.repeat(groups * piles).scatter_reduce_(0, pile, values, "amax").view(groups, piles)
        least = tops.topk(most).values[:, -1].index_select(0, group)
    found = (values >= least).nonzero()[:, 0]
    owner, size = (x.index_select(0, found).cpu().numpy() for x in (group, values))
    order = np.lexsort((-size, owner))
    return found.index_select(0, torch.from_numpy(order[_place_within(owner[order]) < most]).to(found.device))


def cite(view: View, batch: UserBatch, rows: Tensor, paths: PathSet, most: int, among: Tensor | None = None) -> Cited:
    """Each pair's `most` strongest history items, by all paths or by those that a mask leaves `among` them."""
    routes, histories, support = paths.routes, batch.histories, getattr(paths, measure_of(view))
    support = support if among is None else support * among
    # A cell is a pair with one of its user's history items.
    (pair, hop), lengths = histories.locate(rows), histories.lengths.index_select(0, rows)
    shift = lengths.cumsum(0) - lengths - histories.offsets.index_select(0, rows)
    cell = histories.find(rows.index_select(0, routes.pair), routes.history_item, view.graph.items)
    cell += shift.index_select(0, routes.pair)
    totals = sum_by(cell, support, len(pair))
    best = _strongest(pair, totals, len(rows), most)

    reason = indices_in(best, len(pair)).index_select(0, cell)
    named = (reason >= 0).nonzero()[:, 0]
    named = named[support.index_select(0, named) > 0]
    columns = reason, routes.via, routes.middle, routes.relation_in, routes.relation_out, support
    owner, via, middle, into, out_of, size = (x.index_select(0, named).cpu().numpy() for x in columns)
    is_fact, is_crowd = via == Via.ENTITY, via == Via.CROWD
    return Cited(
        pair.index_select(0, best).cpu().numpy(),
        hop.index_select(0, best),
        totals.index_select(0, best).cpu().numpy(),
        most_specific(view, len(best), owner[is_fact], np.stack([middle, into, out_of], 1)[is_fact], size[is_fact]),
        np.bincount(owner[is_crowd], middle[is_crowd], len(best)).astype(np.int64),
        np.bincount(owner[via == Via.USER], minlength=len(best)),
    )


def most_specific(view: View, reasons: int, owner: Indices, facts: Indices, support: NDArray[np.float64]) -> Indices:
    """The entities that the fewest items have. Each is named once, if possible in a role that both items give it."""
    entity, into, out_of = facts.T
    sizes = view.graph.entity_sizes.cpu().numpy()[entity]
    order = np.lexsort((-support, into != out_of, sizes << 32 | entity, owner))
    order = order[np.diff(owner[order] << 32 | entity[order], prepend=-1) != 0]
    place, found = _place_within(owner[order]), np.full((reasons, MOST_FACTS, 3), -1)
    order, place = order[place < MOST_FACTS], place[place < MOST_FACTS]
    found[owner[order], place] = facts[order]
    return found
