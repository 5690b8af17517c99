"""In which order the people of a crowd path chose its two items."""

import torch
from torch import Tensor

from core.devices import block_lengths
from core.graph.graph import Graph
from core.graph.ragged import sum_by
from core.serving.view import View

_MOST_KEPT = 2**17  # pairs of items


def _count(graph: Graph, keys: Tensor) -> Tensor:
    """Goes through the smaller of each pair's two audiences, for as many pairs at a time as fit a block."""
    ends, histories, counts = torch.stack([keys >> 32, keys % 2**32]), graph.histories, []
    sizes, smaller = graph.popularity[ends].min(0, keepdim=True)
    blocks = block_lengths(sizes[0].cumsum(0), 8)
    for two, items in zip(ends.split(blocks, 1), ends.gather(0, smaller)[0].split(blocks), strict=True):
        pair, entry = graph.audiences.locate(items)
        found = histories.find(graph.audiences.values[entry].repeat(2), two[:, pair].flatten(), graph.items).view(2, -1)
        both = (found >= 0).all(0)
        source, target = histories.columns["first"][found[:, both]]
        orders = torch.stack([target > source, target == source, target < source], 1)
        counts.append(sum_by(pair[both], orders.long(), len(items)))
    return torch.cat(counts)


def directions(view: View, sources: Tensor, targets: Tensor) -> Tensor:
    """Pairs × 3: how many people first chose the target after the source, in one basket with it, and before it.

    The counts are kept: the pairs that most lists cite have the largest audiences.
    """
    kept = (view.origin or view).memo.get("directions", lambda _: dict[int, list[int]]())
    keys, which = (sources << 32 | targets).unique(return_inverse=True)
    found = {key: kept.get(key) for key in keys.tolist()}
    if missing := [key for key, counts in found.items() if counts is None]:
        fresh = dict(zip(missing, _count(view.graph, view.tensor(missing)).tolist(), strict=True))
        if len(kept) > _MOST_KEPT:
            kept.clear()
        kept |= fresh
        found |= fresh
    return keys.new_tensor(list(found.values())).view(-1, 3)[which]
