from types import SimpleNamespace

import pytest
import torch

from core.graph.graph import UserBatch
from core.graph.ragged import Ragged
from core.serving.ranking import EXCLUDED, items_of, logits_of, top_keys


@pytest.mark.parametrize(("items", "k"), [(4, 1), (7, 10), (41, 10), (97, 3), (400, 10)])
def test_the_top_is_that_of_a_plain_sort_among_ties_exclusions_and_missing_scores(items, k):
    random, users = torch.Generator().manual_seed(items), torch.arange(60)
    logits = torch.randint(-20, 20, (len(users), items), generator=random) / 4
    unscored, excluded = (
        torch.rand(2, len(users), items, generator=random) < torch.rand(2, 60, 1, generator=random) * 1.2
    )
    logits[unscored] = -torch.inf
    left_out = Ragged.of_lengths(excluded.sum(1), excluded.nonzero()[:, 1])
    view = SimpleNamespace(
        graph=SimpleNamespace(items=items, catalogue=torch.arange(items)),
        scorer=SimpleNamespace(block=lambda _: 16, logits=lambda batch, _=None: logits[batch.users]),
        asking=lambda block: (UserBatch(block, left_out.take(block)), left_out.take(block)),
    )
    for keys, row, hidden in zip(top_keys(view, users, k), logits.tolist(), excluded.tolist(), strict=True):
        expected = sorted((item for item in range(items) if not hidden[item]), key=lambda item: -row[item])[:k]
        listed = keys[keys != EXCLUDED]
        assert items_of(listed).tolist() == expected
        assert logits_of(listed).tolist() == [row[item] for item in expected]
