"""Which interactions are held out for testing.

A split follows from the ids and times alone, whatever the seed or device. So a dataset has one test part a protocol,
and tuning can keep clear of them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from pandas.util import hash_array

from core.data.dataset import Dataset
from core.data.events import PAIR, is_among
from core.errors import KparError, option
from core.training.questions import NEEDS, Cut, after_date, cut_for, in_last_baskets

TEST_SHARE, COLD_SHARE = 0.2, 0.1
# Independent streams of noise.
TEST, VALIDATION, SHORTENING = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """`train` keeps every item and fact of the dataset. A split in time leaves out the users who came later.

    Attributes:
        test: Rows of `user` and `item`, sorted.
        candidates: Per item, whether it may be listed. Under a split at random, one that no one chose can never be
            a positive, and is left out. A split in time cannot know that.
        repeats: Whether a user's own items may be listed, and be positives.
    """

    name: str
    train: Dataset
    test: pd.DataFrame
    candidates: np.ndarray
    repeats: bool = False

    @property
    def question(self) -> str:
        """What a model is trained for: `any`, unless the training part can pose the split's own."""
        asked = _IN_TIME[self.name][1] if self.name in _IN_TIME else "any"
        return asked if asked != "any" and cut_for(self.train, asked) else "any"


def _id_noise(nodes: pd.DataFrame, stream: int) -> np.ndarray:
    return hash_array(hash_array(nodes.index.to_numpy(object), categorize=False) + np.uint64(stream))


def random_order(data: Dataset, pairs: pd.DataFrame, stream: int) -> np.ndarray:
    """Each of some sorted pairs' index, from 0, when every user's are put in a random order."""
    user, item = (pairs[name].to_numpy() for name in PAIR)
    noise = hash_array(_id_noise(data.users, stream)[user] * np.uint64(3) + _id_noise(data.items, stream)[item])
    # One sort of packed keys is several times faster than sorting by two columns.
    order = np.argsort(user.astype(np.uint64) << np.uint64(32) | noise >> np.uint64(32), kind="stable")
    indices = np.empty(len(order), np.int64)
    indices[order] = np.arange(len(order)) - np.searchsorted(user, user)
    return indices


def _seen(data: Dataset) -> pd.DataFrame:
    """The pairs that were chosen or disliked, so that a split does not depend on what counts as a dislike."""
    return pd.concat([data.interactions, data.dislikes]).sort_values(PAIR) if len(data.dislikes) else data.interactions


def _random(data: Dataset, pairs: pd.DataFrame, stream: int) -> np.ndarray:
    user = pairs["user"].to_numpy()
    return random_order(data, pairs, stream) < np.rint(TEST_SHARE * np.bincount(user))[user]


def _given(data: Dataset, pairs: pd.DataFrame, _: int) -> np.ndarray:
    return (pairs["split"] == "test").to_numpy() if "split" in pairs else np.zeros(len(pairs), bool)


def _cold(data: Dataset, pairs: pd.DataFrame, stream: int) -> np.ndarray:
    able = np.intersect1d(pairs["item"], data.facts["item"])
    return np.isin(
        pairs["item"], able[np.argsort(_id_noise(data.items, stream)[able])[: round(COLD_SHARE * len(able))]]
    )


# Which pairs are held out, and what that takes.
_OF_PAIRS: dict[str, tuple[Callable[[Dataset, pd.DataFrame, int], np.ndarray], str]] = {
    "random": (_random, "a user with three interactions or more"),
    "given": (_given, "a `split` column with training rows and test rows"),
    "cold": (_cold, "six items or more that have both facts and interactions"),
}
# Which events come later, and the question that this poses.
_IN_TIME: dict[str, tuple[Callable[[Dataset], np.ndarray], str]] = {
    "calendar": (after_date, "calendar"),
    "next": (in_last_baskets, "next"),
    "temporal": (partial(in_last_baskets, share=TEST_SHARE), "next"),
}
IN_TIME = tuple(_IN_TIME)


def _held_events(data: Dataset, name: str, stream: int = TEST) -> np.ndarray:
    if name in _IN_TIME:
        return _IN_TIME[name][0](data)
    pairs = _seen(data)
    return is_among(data.events, pairs[_OF_PAIRS[name][0](data, pairs, stream)])


def _without_times(data: Dataset, kept: np.ndarray) -> Dataset:
    """One event for each pair that ends as a choice or a dislike among the `kept` ones."""
    data = replace(data, events=data.events[kept].reset_index(drop=True))
    pairs = _seen(data).drop(columns=["timestamp", "position", "split"], errors="ignore").reset_index(drop=True)
    if len(data.dislikes):
        pairs["disliked"] = pd.array(is_among(pairs, data.dislikes), "boolean")
    return replace(data, events=pairs)


def make_split(
    data: Dataset, name: str, stream: int = TEST, test_from: float | None = None, repeats: bool = False
) -> Split:
    """`test_from` is the date of a `calendar` split, and `repeats` is for any split in time."""
    held = after_date(data, test_from) if name == "calendar" else _held_events(data, name, stream)
    if held.any() and not held.all():
        if name in _IN_TIME:
            cut = Cut.of(data, held)
            test = cut.future[repeats | ~cut.future["repeat"]]
            if len(cut.future) and test.empty:
                way_out = f"{option('repeats', True)} tests on that"
                raise KparError(f"Nothing can be held out: all that follows the cut had been chosen before; {way_out}.")
            split = Split(name, cut.past, test[PAIR].reset_index(drop=True), np.ones(len(data.items), bool), repeats)
        else:
            test = data.interactions[is_among(data.interactions, data.events[held])]
            candidates = np.bincount(_seen(data)["item"], minlength=len(data.items)) > 0
            split = Split(name, _without_times(data, ~held), test[PAIR].reset_index(drop=True), candidates)
        if len(split.test) and len(split.train.interactions):
            return split
    needs = NEEDS[_IN_TIME[name][1]] if name in _IN_TIME else _OF_PAIRS[name][1]
    raise KparError(f"Nothing can be held out: a {name} split needs {needs}.")


def can_split(data: Dataset, name: str) -> bool:
    try:
        make_split(data, name)
    except KparError:
        return False
    return True


def never_tested(data: Dataset) -> Dataset:
    """The dataset without its times, and without the test part of any protocol."""
    tested = np.any([_held_events(data, name) for name in (*_OF_PAIRS, *_IN_TIME)], axis=0)
    return _without_times(data, ~is_among(data.events, data.events[tested]))


def with_shuffled_graph(data: Dataset, seed: int) -> Dataset:
    """The items trade places in the knowledge graph, which keeps its shape and loses its meaning."""
    triples, index = data.triples.copy(), np.arange(len(data.items), dtype=np.int32)
    ends = {end: triples[f"{end}_is_item"].to_numpy() for end in ("head", "tail")}
    linked = np.union1d(*(triples.loc[is_item, end] for end, is_item in ends.items()))
    index[linked] = np.random.default_rng(seed).permutation(linked)
    for end, is_item in ends.items():
        triples.loc[is_item, end] = index[triples.loc[is_item, end]]
    return replace(data, triples=triples)
