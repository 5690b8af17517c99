"""Ranked lists: items for users, and items like an item."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from core.errors import check_count
from core.explain.explanation import top_reasons
from core.explain.frames import frame_of
from core.explain.ranking import BARRED, best_keys, items_of, key_blocks, keys_of, logits_of, top_keys
from core.explain.view import View
from core.paths.graph import Cohort
from core.paths.ragged import Ragged
from core.training.loop import Progress


def scores_of(keys: Tensor) -> Any:
    return logits_of(keys).double().sigmoid().cpu().numpy()


def item_columns(view: View, items: Tensor) -> dict[str, Any]:
    places = items.cpu().numpy()
    return {"item_id": view.items.id_column(places), "name": view.items.name_column(places)}


@torch.inference_mode()
def recommendations(
    view: View, users: Tensor, k: int, only: Tensor | None, reasons: int = 0, progress: Progress | None = None
) -> pd.DataFrame:
    check_count(reasons, "reasons", least=0)
    if reasons:  # for few users, whose histories are needed twice
        check_count(k)
        cohort, barred = view.asking(users)
        keys = best_keys(keys_of(view, cohort, barred, only), k)
    else:
        keys = top_keys(view, users, k, only, progress)
    listed = keys != BARRED
    (rows, places), keys = listed.nonzero(as_tuple=True), keys.masked_select(listed)
    items = items_of(keys)
    columns = {"user_id": view.users.id_column(users.index_select(0, rows).cpu().numpy()), **item_columns(view, items)}
    columns |= {"rank": places.cpu().numpy() + 1, "score": scores_of(keys)}
    if reasons > 0:
        columns["reasons"] = np.fromiter(top_reasons(view, cohort, rows, items, reasons), object)
    return frame_of(columns)


def ranks(view: View, user: int, items: Tensor) -> pd.DataFrame:
    """A barred item has a score but no rank."""
    users = view.tensor([user])
    keys = next(key_blocks(view, users))[0]
    rank = len(keys) - torch.searchsorted(keys.sort().values, keys[items])
    ranked = pd.array(rank.tolist(), "Int64")
    ranked[(keys[items] == BARRED).cpu().numpy()] = pd.NA
    score = view.scorer.logits(view.cohort(users), items)[0].double().sigmoid()
    return pd.DataFrame(item_columns(view, items) | {"rank": ranked, "score": score.tolist()})


def neutral_user(view: View, item: int) -> Cohort:
    """No one in particular, who chose this item alone."""
    return Cohort(view.tensor([len(view.users)]), Ragged.of_rows([view.tensor([item])]))


def similar(view: View, item: int, k: int, reasons: int) -> pd.DataFrame:
    """By what the paths from `item` add to each other item's logit. Items with no path are left out."""
    check_count(k)
    check_count(reasons, "reasons", least=0)
    view.require("masks")
    cohort, catalogue = neutral_user(view, item), view.graph.catalogue
    added = (view.scorer.logits(cohort) - view.scorer.priors(cohort, catalogue))[0].index_fill(
        0, cohort.histories.values, -torch.inf
    )
    # Rounding blurs the difference above, so the paths of a generous shortlist decide.
    items = added.topk(min(2 * k + 16, len(added))).indices.sort().values
    paths = view.scorer.paths(cohort, torch.zeros_like(items), items)
    joined = paths.per_pair(torch.ones_like(paths.value)) > 0
    similarity, order = (paths.logit - paths.prior)[joined].sort(descending=True, stable=True)
    items = items[joined][order[:k]]
    columns = item_columns(view, items) | {
        "rank": range(1, len(items) + 1),
        "similarity": similarity[:k].tolist(),
    }
    if reasons > 0:
        columns["reasons"] = top_reasons(view, cohort, torch.zeros_like(items), items, reasons, lead="{} ")
    return pd.DataFrame(columns)
