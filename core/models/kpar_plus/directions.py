"""The direction of a crowd path: who chose the target after the source, before it, or in one basket with it."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import scipy.sparse as sparse
import torch
from torch import Tensor

from core.devices import block_size
from core.graph.timeline import Timeline, count_back

GAPS, DECAY = 5, 0.6  # how many baskets apart two choices may lie, and what each further one takes off


class Directions(NamedTuple):
    """Weighted counts. A choice counts for less in a large basket."""

    after: Tensor
    straight_after: Tensor
    before: Tensor
    together: Tensor


class Baskets:
    """Sparse products of sparse matrices, which SciPy works out on the host for any device."""

    def __init__(self, timeline: Timeline, items: int) -> None:
        events, parts, owners = timeline.events, [], []
        blocks = -(-len(events.values) // block_size(torch.device("cpu"), 4))
        for users in torch.arange(len(events), device=events.values.device).tensor_split(max(1, blocks)):
            block = events.take(users)
            back, _, size = count_back(block, timeline.known(block.columns["time"]))
            keys, basket = (block.rows << 32 | back).unique(return_inverse=True)
            cells = basket.int().cpu().numpy(), block.values.int().cpu().numpy()
            parts.append(sparse.csr_array((size.float().rsqrt().cpu().numpy(), cells), (len(keys), items)))
            owners.append(users[keys >> 32].int().cpu().numpy())
        # A row a basket, each user's from the last back.
        self._holds = sparse.csr_array(sparse.vstack(parts))
        self._by_item, self._owners = self._holds.T.tocsr(), np.pad(np.concatenate(owners), GAPS, constant_values=-1)

    def between(self, targets: Tensor, sources: Tensor) -> Directions:
        """Each targets × sources."""
        held = self._by_item[targets.cpu().numpy()]

        def back(gap: int) -> sparse.csr_array:
            """For each basket that held a target, the one that its user filled so many before."""
            theirs = self._owners[GAPS + held.indices] == self._owners[GAPS + held.indices + gap]
            return sparse.csr_array(
                (held.data * theirs, held.indices + np.int32(gap) * theirs, held.indptr), held.shape
            )

        after, before = (reduce(add, (DECAY**n * back(way * (n + 1)) for n in range(GAPS))) for way in (1, -1))
        counts = ((each @ self._holds)[:, sources.cpu().numpy()] for each in (after, back(1), before, held))
        return Directions(*(torch.from_numpy(each.toarray()).float().to(targets.device) for each in counts))
