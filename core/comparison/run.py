"""Opening two sides, and ranking the users whom they share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.comparison.result import ListComparison
from core.comparison.sides import ListSide, ModelSide, Side
from core.data.dataset import Dataset, check_dataset
from core.data.events import is_among
from core.data.importing.reading.files import Upload
from core.data.importing.reading.tables import Tables
from core.data.ranked_lists import read_lists
from core.errors import KparError, check_count, checked_seed, option
from core.progress import Progress, part_of
from core.recommender import Recommender


def compare(
    a: Recommender | Tables,
    b: Recommender | Tables,
    data: Dataset | None = None,
    k: int = 10,
    users: int | None = None,
    seed: int = 0,
    repeats: bool = False,
    encoding: str | None = None,
    device: str = "auto",
    names: tuple[str, str] | None = None,
    progress: Progress | None = None,
) -> ListComparison:
    """How the top `k` of two recommenders differ. Each is a model or its folder, or a table or file of lists.

    Args:
        data: For names, facts and segments. By default that of the model `b`, or else of `a`.
        users: How many to compare, drawn by `seed`. By default all, but 100 for a slow model on a CPU, and as many
            as reach is counted on in a large dataset.
        repeats: Whether a model may list what the user has chosen before.
        encoding: Of a file of lists that is not UTF-8.
    """
    check_count(k)
    if users is not None:
        check_count(users, option("users"))
    if data is not None:
        check_dataset(data)
    for each in a, b:
        if not (_is_model(each) or isinstance(each, pd.DataFrame | str | Path | Upload | list | tuple)):
            raise KparError(f"A side is a model or its folder, or a table or file of lists, not {each!r:.60}.")
    given: list[Any] = [Recommender.load(str(each), device) if _is_folder(each) else each for each in (a, b)]
    data = data or next((each.data for each in given[::-1] if _is_model(each)), None)
    sides: list[Side] = [
        ModelSide(name, each, repeats) if _is_model(each) else ListSide(name, read_lists(each, data, encoding))
        for name, each in zip(names or _names(a, b), given, strict=True)
    ]
    shared = sides[0].users.intersection(sides[1].users).sort_values()
    if shared.empty:
        raise KparError(f"{sides[0].name} and {sides[1].name} have no user in common.")
    size = users or min((side.affordable for side in sides if isinstance(side, ModelSide)), default=len(shared))
    compared = shared[np.sort(np.random.default_rng(checked_seed(seed)).permutation(len(shared))[:size])]
    depth = min([k, *(int(side.lists["rank"].max()) for side in sides if isinstance(side, ListSide))])
    first, second = (
        side.top(compared, depth, part_of(progress, place / 2, 1 / 2, f"{side.name}: "))
        for place, side in enumerate(sides)
    )
    if first.empty or second.empty:
        raise KparError(f"{sides[not first.empty].name} has nothing left to recommend to these users.")
    notes = [f"Figures are for a random sample of {size:,} of the {len(shared):,} users."] * (size < len(shared))
    notes += [f"One side's lists end at {depth}, so both are cut there."] * (depth < k)
    for side, lists in zip(sides, (first, second), strict=True):
        notes += _notes(side, lists, len(shared), data)
    for side, lists, other in (sides[0], first, sides[1]), (sides[1], second, sides[0]):
        if repeats or isinstance(side, ModelSide) or isinstance(other, ListSide):
            continue
        if barred := _chosen_before(lists, other.model.data):
            notes.append(
                f"Of the {len(lists):,} places of {side.name}, {barred:,} hold what the user has chosen already,"
                f" which {other.name} may not list. That lowers the overlap."
            )
    return ListComparison(sides[0], sides[1], data, depth, compared, len(shared), (first, second), notes)


def _is_folder(given: object) -> bool:
    return isinstance(given, str | Path) and Path(given).is_dir()


def _is_model(given: object) -> bool:
    """Or something that stands in for one."""
    return not isinstance(given, pd.DataFrame) and hasattr(given, "recommend")


def _names(*given: Any) -> list[str]:
    first, second = (
        str(each) if isinstance(each, str | Path) else each.name if _is_model(each) else "lists" for each in given
    )
    return [f"{first} (A)", f"{second} (B)"] if first == second else [first, second]


def _notes(side: Side, lists: pd.DataFrame, shared: int, data: Dataset | None) -> list[str]:
    notes = []
    if alone := len(side.users) - shared:
        notes.append(f"Users who have a list only from {side.name} are left out: {alone:,}.")
    if data and (unknown := int((data.items.index.get_indexer(pd.Index(lists["item_id"].unique())) < 0).sum())):
        notes.append(f"Items that {side.name} lists and the data lacks have no facts or popularity: {unknown:,}.")
    return notes


def _chosen_before(lists: pd.DataFrame, data: Dataset) -> int:
    """Lists that were made for a test hold held-out items, which are history to a model of all the data."""
    known = {"user": data.users.index, "item": data.items.index}
    rows = pd.DataFrame({role: ids.get_indexer(pd.Index(lists[f"{role}_id"])) for role, ids in known.items()})
    return int(is_among(data.interactions, rows).sum())
