"""Each way of summing paths gives what the product does, which test_equations.py holds to the formula."""

import pytest
import torch

from core.graph.graph import UserBatch
from core.models.kpar_plus import scorer as scoring
from tests.kpar_plus.conftest import QUESTIONS, on_the_log


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("most_listed", [0, 2**21], ids=["searched", "listed"])
def test_following_paths_from_their_sources_sums_the_same(question, most_listed, monkeypatch):
    scorer = on_the_log(question).view.scorer
    graph = scorer.graph
    histories = graph.histories.concat(graph.choosing(graph.catalogue[:0]), graph.choosing(graph.catalogue))
    batch = UserBatch(torch.arange(len(histories)), histories)
    monkeypatch.setattr(scoring, "_PRODUCT_ADVANTAGE", 10**9)
    by_product = scorer.logits(batch)
    monkeypatch.setattr(scoring, "_PRODUCT_ADVANTAGE", 0)
    monkeypatch.setattr(scoring, "_MOST_LISTED", most_listed)
    monkeypatch.setattr(scoring, "_SEARCHES_A_LISTING", 10**9)
    monkeypatch.setattr(scorer, "score", None)
    for size in 1, 3, len(batch):
        followed = torch.cat([scorer.logits(batch.take(rows)) for rows in batch.users.split(size)])
        torch.testing.assert_close(followed, by_product, atol=1e-5, rtol=1e-5)
