"""From a log of events to what stands at its end: returns are netted, and dislikes set apart.

Only the rows that are given count, so a log that was cut at a date knows nothing of later returns or ratings.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

PAIR = ["user", "item"]
SPLITS = ("train", "valid", "test")


def order_column(events: pd.DataFrame) -> str | None:
    """What puts the events in order, if anything does."""
    return next((name for name in ("timestamp", "position") if name in events), None)


def pair_keys(rows: pd.DataFrame) -> NDArray[np.int64]:
    return rows["user"].to_numpy(np.int64) << 32 | rows["item"].to_numpy(np.int64)


def is_among(rows: pd.DataFrame, others: pd.DataFrame) -> NDArray[np.bool_]:
    """Per row, whether the others have its user and item. NumPy's `isin` takes several times as long."""
    return pd.Index(pair_keys(rows)).isin(pair_keys(others))


def in_order(events: pd.DataFrame) -> pd.DataFrame:
    """By pair and then time, whatever the order of the file. At one time, returns and the highest rating come last."""
    keys = pair_keys(events)
    order = np.argsort(keys, kind="stable")
    events, keys = events.iloc[order].reset_index(drop=True), keys[order]
    repeated = np.flatnonzero(np.r_[False, keys[1:] == keys[:-1]] | np.r_[keys[1:] == keys[:-1], False])
    ties = events.iloc[repeated]
    ties = ties.assign(returned=ties["quantity"] < 0 if "quantity" in ties else False)
    by = [*PAIR, "timestamp", "position", "returned", "disliked", "rating", "quantity", "split", "meaning", "amount"]
    ties = ties.sort_values([name for name in by if name in ties], na_position="first")
    order = np.arange(len(events))
    order[repeated] = ties.index
    return events.iloc[order].reset_index(drop=True)


def is_disliked(events: pd.DataFrame, dislike_below: float | None) -> NDArray[np.bool_]:
    """Per event, whether the last opinion on its pair is a dislike."""
    opinion = pd.Series(np.nan, events.index)
    if dislike_below and "rating" in events:
        opinion = (events["rating"] < np.float32(dislike_below)).astype(float).where(events["rating"].notna())
    if "disliked" in events:
        opinion = opinion.fillna(events["disliked"].astype(float)).mask(events["disliked"].fillna(False), 1)
    if not opinion.any():
        return np.zeros(len(events), bool)
    return (opinion.groupby(pair_keys(events), sort=False).transform("last") == 1).to_numpy()


def is_kept(events: pd.DataFrame) -> NDArray[np.bool_]:
    """Per event, whether it is a choice of which something is left. A return takes back the latest ones before it."""
    quantity = events["quantity"].astype(float).fillna(1) if "quantity" in events else pd.Series(1.0, events.index)
    if "disliked" in events:
        quantity = quantity.mask(events["disliked"].fillna(False), 0)
    if (quantity >= 0).all():
        return (quantity > 0).to_numpy()
    pairs = pair_keys(events)
    bought = quantity.clip(lower=0).groupby(pairs, sort=False).transform("sum")
    quantity = quantity.clip(lower=-bought)
    balance = quantity.groupby(pairs, sort=False).cumsum()
    lowest_later = balance[::-1].groupby(pairs[::-1], sort=False).cummin()[::-1]
    left = lowest_later - (balance - quantity)
    return ((quantity > 0) & (left > 2e-7 * bought)).to_numpy()  # any less is float32's rounding


def last_of_each_pair(events: pd.DataFrame) -> pd.DataFrame:
    """The last time and the last rating. A pair that stands in the training part too is no test."""
    keys = pair_keys(events)
    table = events.drop(columns=["quantity", "disliked", "meaning", "amount"], errors="ignore")
    if (keys[1:] != keys[:-1]).all():
        return table.reset_index(drop=True)
    last = table.groupby(keys, sort=False).last().reset_index(drop=True)
    if "split" in table:
        earliest = pd.Series(pd.Index(SPLITS).get_indexer(pd.Index(table["split"]))).groupby(keys, sort=False).min()
        last["split"] = pd.Index(SPLITS)[earliest]
    return last
