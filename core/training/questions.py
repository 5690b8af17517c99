"""What a model predicts, and the cuts of a log that pose each question."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.data.dataset import Dataset
from core.data.events import is_among, order_column
from core.errors import KparError, option

Question = Literal["calendar", "next", "any"]
PAST_SHARE = 0.9  # of the events, before the date of a `calendar` cut
_RETURNING_USERS, _USERS_WITH_TWO_BASKETS = 200, 2000
NEEDS = {
    "calendar": "timestamps, and users who come back after the date",
    "next": "timestamps or positions, and a user with two baskets",
}


@dataclass(frozen=True, eq=False)
class Cut:
    """The `past` knows nothing of what follows: not its returns or ratings, nor the users who are yet to come.

    Attributes:
        future: Sorted rows of `user` and `item` that were chosen next, and whether that is a `repeat`.
        span: From the past's last event to the log's last.
    """

    past: Dataset
    future: pd.DataFrame
    span: float

    @staticmethod
    def of(data: Dataset, later: NDArray[np.bool_]) -> Cut:
        earlier = data.events[~later]
        known = np.bincount(earlier["user"], minlength=len(data.users)) > 0
        renumbered = (known.cumsum() - 1).astype(np.int32)

        def part(events: pd.DataFrame) -> Dataset:
            events = events[known[events["user"]]].reset_index(drop=True)
            return replace(data, users=data.users[known], events=events.assign(user=renumbered[events["user"]]))

        past, future = part(earlier), part(data.events[later]).interactions[["user", "item"]]
        disliked = is_among(future, past.dislikes)
        future = future[future["user"].isin(past.interactions["user"]) & ~disliked].reset_index(drop=True)
        repeat, times = is_among(future, past.interactions), _times(data)
        return Cut(past, future.assign(repeat=repeat), float(times.max() - times[~later].max()))


def _times(data: Dataset) -> pd.Series:
    """An event without a time is never taken for one of the latest."""
    column = order_column(data.events)
    return (data.events[column] if column else pd.Series(np.nan, data.events.index)).fillna(-np.inf)


def after_date(data: Dataset, date: float | None = None) -> NDArray[np.bool_]:
    """Per event, whether it is from the date on, or by default after the one that ends nine tenths of them."""
    if "timestamp" not in data.events:
        return np.zeros(len(data.events), bool)
    times = data.events["timestamp"]
    return (times > times.quantile(PAST_SHARE) if date is None else times >= date).to_numpy()


def in_last_baskets(data: Dataset, share: float = 0) -> NDArray[np.bool_]:
    """Per event, whether it is from its user's last basket on, or from the last that hold this share of their events.

    A user's first basket is always past. Returns and dislike events are no baskets, and a rating does not move the cut.
    """
    events, users, times = data.events, data.events["user"], _times(data)
    bought = times.mask(events["quantity"] <= 0) if "quantity" in events else times
    bought = bought.mask(events["disliked"].fillna(False)) if "disliked" in events else bought
    by_user = bought.groupby(users)
    wanted = (share * by_user.transform("count")).round() if share else 1
    tested = (by_user.rank(method="min", ascending=False) <= wanted) & (bought > by_user.transform("min"))
    return (times >= bought.where(tested).groupby(users).transform("min")).to_numpy()


LATER: dict[str, Callable[[Dataset], NDArray[np.bool_]]] = {"calendar": after_date, "next": in_last_baskets}


def cut_for(data: Dataset, question: str) -> Cut | None:
    """None if the data cannot pose the question."""
    later = LATER[question](data)
    cut = Cut.of(data, later) if later.any() else None
    return cut if cut and len(cut.future) else None


def checked_cut(data: Dataset, question: str) -> Cut:
    if cut := cut_for(data, question):
        return cut
    way_out = option("settings", {"question": "any"})
    raise KparError(f"To learn the question {question!r} takes {NEEDS[question]}; {way_out} needs neither.")


def question_for(data: Dataset) -> Question:
    """The most telling question that the data has enough to learn."""
    if not order_column(data.events):
        return "any"
    users, later = data.events["user"], after_date(data)
    if users[later & users.isin(users[~later].unique())].nunique() >= _RETURNING_USERS:
        return "calendar"
    return "next" if users[in_last_baskets(data)].nunique() >= _USERS_WITH_TWO_BASKETS else "any"
