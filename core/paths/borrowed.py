"""Borrowed paths, for a cold item: user -> history item -> the people who chose it and a related item -> item.

Related items share an entity that few items have, such as a director. Their audiences stand in for the one that
the item lacks. Only plain counts are used, so an item that is made cold leaves no trace in its own paths.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from core.paths.entity import EntityIndex
from core.paths.graph import ITEM_BITS
from core.paths.ragged import Ragged

MOST_RELATED = 64  # through one entity
_SHRINK, _USER_DISCOUNT = 10, -0.6
# A user's weight is a whole number of these, so that sums are exact and every device picks the same paths.
_UNIT = 2**-8


class BorrowedPaths(NamedTuple):
    """Row i of `sources` holds the history items of the i-th item's paths, strongest first. The rest is per path.

    Attributes:
        people, overlap: How many people chose both the history item and a related item, and their weight.
        cosine, lift, share: The overlap beside the two audiences, beside chance, and beside the borrowed audience.
        kinship, direct: How closely all items are related to the item, and how closely the history item is.
    """

    sources: Ragged
    people: Tensor
    overlap: Tensor
    cosine: Tensor
    lift: Tensor
    share: Tensor
    kinship: Tensor
    direct: Tensor


def _kinship(index: EntityIndex, items: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each two facts that relate one of `items` to an item that people chose: its row, that item and a weight."""
    graph = index.graph
    row, fact = graph.facts.locate(items)
    entities = graph.facts.values[fact] // graph.relations
    others = index.entity_totals[entities, 0] - index.item_totals[items[row], 0]
    few = ((others > 0) & (others <= MOST_RELATED)).nonzero()[:, 0]
    place, related = graph.holders(entities[few])
    row, weight = row[few[place]], 1 / (others[few[place]] + _SHRINK)
    real = (related != items[row]) & (graph.popularity[related] > 0)
    return row[real], related[real], weight[real]


def borrow(index: EntityIndex, items: Tensor, most: int) -> BorrowedPaths:
    """Up to `most` paths for each item, as if no one had chosen it."""
    graph, asked = index.graph, len(items)
    audiences, popularity = graph.audiences, graph.popularity.float()
    row, related, closeness = _kinship(index, items if most else items[:0])
    borrowers, row = row.unique(return_inverse=True)  # each costs a pass over the interactions
    items, count = items[borrowers], len(borrowers)
    link, place = audiences.locate(related)
    audience = closeness.new_zeros(graph.users * count)
    audience.index_add_(0, audiences.values[place] * count + row[link], closeness[link])
    lengths = graph.histories.lengths[:, None] - audiences.take(items).dense(graph.users).T
    audience = audience.view(graph.users, count) * (lengths.clamp(min=1).double() / 100) ** _USER_DISCOUNT
    audience = ((audience / _UNIT + 1e-9).ceil() * _UNIT * (audience > 0)).float()

    overlap, people = audiences.times(torch.cat([audience, audience > 0], 1)).T.tensor_split(2)
    overlap = overlap.scatter(1, items[:, None], 0)
    # The bits of a positive float sort as it does, and the item's number settles ties.
    root = (popularity + _SHRINK).sqrt()
    merit = (overlap / (root * root.sqrt())).view(torch.int32).long() << ITEM_BITS | graph.catalogue
    best = merit.topk(min(most, graph.items)).indices
    end, rank = (overlap.gather(1, best) > 0).nonzero().unbind(1)
    source = best[end, rank]

    kinship = overlap.new_zeros(count, graph.items).index_put_((row, related), closeness.float(), accumulate=True)
    found, size = overlap[end, source], popularity[source] + _SHRINK
    chance = size / (popularity.sum() - popularity[items])[end]
    return BorrowedPaths(
        Ragged.of_sorted(borrowers[end], source, asked),
        people[end, source],
        found,
        cosine=found / audience.norm(dim=0)[end] * size.rsqrt(),
        lift=found / overlap.sum(1)[end] / chance,
        share=found / audience.sum(0)[end],
        kinship=kinship.sum(1)[end],
        direct=kinship[end, source],
    )
