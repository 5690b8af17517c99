"""Putting items in order for users.

A key packs a logit and an item into one integer, so that ties always go to the earlier item and lists,
ranks and reach agree.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from core.errors import check_count
from core.graph.graph import UserBatch
from core.graph.ragged import Ragged
from core.progress import Progress
from core.serving.view import View

TOP = 10  # the length of the lists that reach, overviews and deletion tests count
EXCLUDED = -(2**63)
_LOW = 2**32 - 1


def _flip_negatives(bits: Tensor) -> Tensor:
    """Makes the bits of floats sort as the floats do. It is its own inverse."""
    return (bits >> 31).bitwise_and_(0x7FFFFFFF).bitwise_xor_(bits)


def logits_of(keys: Tensor) -> Tensor:
    return _flip_negatives((keys >> 32).int()).view(torch.float32)


def items_of(keys: Tensor) -> Tensor:
    return ~keys & _LOW


NO_SCORE = int(_flip_negatives(torch.tensor(-torch.inf).view(torch.int32))) << 32 | _LOW  # the best key of a -inf


def packed(logits: Tensor, items: Tensor) -> Tensor:
    keys = _flip_negatives(logits.view(torch.int32)).to(torch.long, memory_format=torch.contiguous_format)
    return keys.bitwise_left_shift_(32).bitwise_or_(items ^ _LOW)


def keys_of(view: View, batch: UserBatch, excluded: Ragged, items: Tensor | None = None) -> Tensor:
    """Users × items."""
    keys = packed(view.scorer.logits(batch, items), view.graph.catalogue if items is None else items)
    excluded = excluded if items is None else excluded.within(items, view.graph.items)
    keys.view(-1).index_fill_(0, excluded.values.add(excluded.rows, alpha=keys.shape[1]), EXCLUDED)
    return keys


def _contending_keys(view: View, batch: UserBatch, excluded: Ragged, k: int) -> Tensor:
    """Some of the catalogue's keys: the best k lie in the k runs of items whose own best are greatest."""
    logits, catalogue = view.scorer.logits(batch), view.graph.catalogue
    allowed = logits.clamp(min=torch.finfo(logits.dtype).min)
    allowed[excluded.rows, excluded.values] = -torch.inf
    length = math.isqrt(len(catalogue) // k)
    whole = len(catalogue) // length * length
    best = packed(allowed.T[:whole].unflatten(0, (-1, length)).amax(1).T, catalogue[:whole:length])
    items = (items_of(best.topk(k, sorted=False).values)[..., None] + catalogue[:length]).flatten(1)
    items = torch.cat([items, catalogue[whole:].expand(len(batch), -1)], 1)
    return packed(logits.gather(1, items), items).masked_fill_(allowed.gather(1, items).isneginf(), EXCLUDED)


def _user_blocks(view: View, users: Tensor, items: Tensor | None, progress: Progress | None) -> Iterator[Tensor]:
    blocks = users.split(view.scorer.block(view.graph.items if items is None else len(items)))
    for done, block in enumerate(blocks):
        if progress:
            progress(done / len(blocks), "Scoring users")
        yield block


def key_blocks(
    view: View, users: Tensor, items: Tensor | None = None, progress: Progress | None = None
) -> Iterator[Tensor]:
    """The keys of some users, a block of them at a time."""
    return (keys_of(view, *view.asking(block), items) for block in _user_blocks(view, users, items, progress))


def top_keys(
    view: View, users: Tensor, k: int, items: Tensor | None = None, progress: Progress | None = None
) -> Tensor:
    """Users × k, best first, filled up with `EXCLUDED`. There are fewer columns if there are fewer items."""
    check_count(k)
    blocks: Iterator[Tensor]
    if items is None and len(users) > 1 and 4 * k <= view.graph.items:
        blocks = (_contending_keys(view, *view.asking(x), k) for x in _user_blocks(view, users, None, progress))
    else:
        blocks = key_blocks(view, users, items, progress)
    return torch.cat([keys.topk(min(k, keys.shape[1])).values for keys in blocks])


def ranks_in(keys: Tensor, items: Tensor) -> Tensor:
    """The rank, from 1, of each row's item among that row's keys for the whole catalogue; 0 if it is excluded."""
    own = keys.gather(1, items.expand(len(keys))[:, None])
    return (keys >= own).sum(1) * (own[:, 0] != EXCLUDED)
