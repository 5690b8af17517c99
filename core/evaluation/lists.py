"""Another recommender's lists, put through the same test as our models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch

from core.data.dataset import Dataset
from core.data.events import is_among
from core.devices import block_size
from core.evaluation.protocols import Listing
from core.evaluation.scoring import Tables, Tally, TestSet, join
from core.evaluation.statistics import paired
from core.evaluation.summaries import common_metric
from core.evaluation.wording import metric_title
from core.graph.ragged import Ragged
from core.metrics import METRICS, Ranking
from core.models.registry import MODELS
from core.serving.ranking import EXCLUDED, NO_SCORE, TOP, logits_of, packed

LEAK = "look as if they had seen the test part"
_FEWEST_EXPECTED_HITS, _FEWEST_LATE_LISTS = 7, 5
_TOO_FAR_AHEAD, _BEST_WITHOUT_RIVAL = 2, 0.45


def score_lists(ranked: pd.DataFrame, data: Dataset, test_set: TestSet, listings: list[Listing]) -> Tables:
    """The tables of `TestSet.take`, and a row of `lists` that counts what could not be scored.

    Items that the protocol would not let our models list are taken out, and the rest move up.
    """
    split, train = test_set.split, test_set.split.train
    every = ranked.assign(
        user=train.users.index.get_indexer(pd.Index(ranked["user_id"])),
        item=train.items.index.get_indexer(pd.Index(ranked["item_id"])),
    )
    rows = every[every["user"].isin(test_set.users.tolist())].sort_values(["user", "rank"])
    seen = pd.concat([train.dislikes, *[train.interactions] * (not split.repeats)]).sort_values("user")
    unknown, chosen = (rows["item"] < 0).to_numpy(), is_among(rows, seen)
    kept = rows[~unknown & ~chosen & split.candidates[rows["item"]]]
    lengths = rows.groupby("user_id").size()
    tallies = _tallies(kept, seen, test_set, listings)
    whole = tallies[0].tables(train)
    counts = {
        "protocol": listings[0].protocol,
        "length": _usual(lengths),
        "missing_users": len(test_set.users) - len(lengths),
        "unknown_users": (~pd.Index(every["user_id"].unique()).isin(data.users.index)).sum(),
        "entries": len(rows),
        "unknown_items": unknown.sum(),
        "already_chosen": chosen.sum(),
        "cut_short": (lengths.clip(upper=TOP) > kept.groupby("user_id").size().reindex(lengths.index).fillna(0)).sum(),
        "hits": whole["items"]["hits"].sum(),
        "swapped_hits": whole["items"]["shown"] @ whole["items"]["positives"] / max(1, len(test_set.users)),
        "late_lists": _own_lists(every[(every["user"] < 0) & every["user_id"].isin(data.users.index)]),
    }
    run = {"split": split.name, "question": None, "training_seconds": np.nan, "scoring_seconds": np.nan}
    parts = [{"lists": pd.DataFrame([counts]), "runs": pd.DataFrame([run])}]
    for tally in tallies:
        outside = kept[~tally.listing.items.cpu().numpy()[kept["item"]]].groupby("user_id").size()
        tables = _supported(tally.tables(train), _usual(lengths.sub(outside, fill_value=0)))
        parts.append(tables | {"users": tables["users"].assign(has_list=lambda x: x["user_id"].isin(lengths.index))})
    return join(parts)


def _usual(lengths: pd.Series) -> int:
    return int(lengths.quantile(0.5, "higher")) if len(lengths) else 0


def _own_lists(rows: pd.DataFrame) -> int:
    """How many lists there are, if most differ. Everyone may get the same ones without having been seen."""
    lists = rows.groupby("user_id")["item_id"].agg(tuple)
    return len(lists) if 2 * lists.nunique() > len(lists) else 0


def _tallies(kept: pd.DataFrame, seen: pd.DataFrame, test_set: TestSet, listings: list[Listing]) -> list[Tally]:
    device, train = test_set.users.device, test_set.split.train

    def ragged(rows: pd.DataFrame, *columns: str) -> Ragged:
        tensors = {
            name: torch.tensor(rows[name].to_numpy(), device=device).long() for name in ("user", "item", *columns)
        }
        return Ragged.of_sorted(tensors.pop("user"), tensors.pop("item"), len(train.users), **tensors)

    lists, excluded, tallies = ragged(kept, "rank"), ragged(seen), [*map(Tally, listings)]
    for users in test_set.users.split(block_size(device, 8 * len(train.items))):
        own, barred = lists.take(users), excluded.take(users)
        keys = torch.full((len(users), len(train.items)), NO_SCORE, device=device)
        keys[own.rows, own.values] = packed(1 / own.columns["rank"].float(), own.values)
        keys[barred.rows, barred.values] = EXCLUDED
        ranking = Ranking(logits_of(keys), test_set.positives.take(users))
        for tally in tallies:
            tally.add(users, keys, ranking, test_set.seed)
    return tallies


def _supported(tables: Tables, length: int) -> Tables:
    """Without the metrics that look further down than lists of this length go."""
    beyond = [name for name in METRICS if "@" not in name or int(name.partition("@")[2]) > max(1, length)]
    items = tables["items"] if length >= TOP else tables["items"].assign(hits=np.nan)
    return tables | {"users": tables["users"].assign(**dict.fromkeys(beyond, np.nan)), "items": items}


def summary(counts: pd.DataFrame, users: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for row in counts.to_dict("records"):
        tested = users[users["protocol"] == row["protocol"]].set_index("user_id")
        own, ours = tested[tested["model"] == row["model"]], tested[tested["model"].isin(MODELS)]
        metric = common_metric(own)
        means = ours.groupby("model")[metric].mean().sort_values(ascending=False, kind="stable")
        rival = next(iter(means.index), None)
        theirs = ours.loc[ours["model"] == rival, metric].reindex(own.index)
        with_list = own["has_list"].astype(bool)
        figures = {
            "users": len(own),
            "metric": metric,
            "value": own[metric].mean(),
            "rival": rival,
            "rival_value": theirs.mean(),
            **paired(own[metric], theirs),
            "value_with_list": own[metric][with_list].mean(),
            "rival_with_list": theirs[with_list].mean(),
        }
        personal = means[[name for name in means.index if MODELS[name].model.abilities.history_edits]]
        whole = dict[Any, Any](model=row["model"], protocol=row["protocol"], **figures) | row
        rows.append(whole | {"leak": "; ".join(_signs_of_leak(whole, personal))})
    return pd.DataFrame(rows)


def _signs_of_leak(row: dict[Any, Any], personal: pd.Series) -> Iterator[str]:
    """`personal` has the figures of those of our models that read a history, the best first."""
    if row["swapped_hits"] >= _FEWEST_EXPECTED_HITS and 10 * row["hits"] < row["swapped_hits"]:
        yield (
            f"they hold {row['hits']:,} of their users' held-out items, and would hold about"
            f" {row['swapped_hits']:,.0f} if dealt out at random, as if those were left out as already chosen"
        )
    if row["late_lists"] >= _FEWEST_LATE_LISTS:
        yield f"{row['late_lists']:,} users who came after the cut have lists of their own"
    bar = personal.iloc[0] if len(personal) else _BEST_WITHOUT_RIVAL
    if row["value"] > _TOO_FAR_AHEAD * bar and (row["clear"] or personal.empty):
        beside = f", where {personal.index[0]} gets {bar:.3f}" if len(personal) else ""
        yield f"their {metric_title(row['metric'])} is {row['value']:.3f}{beside}"


def notes_on(table: pd.DataFrame) -> list[str]:
    """What a reader of each row of `summary` must know."""
    notes = []
    for row in table.to_dict("records"):
        name, entries = row["model"], f"of the tested users' {row['entries']:,} entries"
        sentences = {
            "leak": f"The lists {name} {LEAK}: {row['leak']}. Make them from the train.csv that kpar split writes.",
            "missing_users": f"{name}: {row['missing_users']:,} of the {row['users']:,} tested users have no list,"
            " and score 0.",
            "unknown_users": f"{name}: lists of users whom the dataset lacks were left out: {row['unknown_users']:,}.",
            "unknown_items": f"{name}: {row['unknown_items']:,} {entries} are unknown items, and were taken out.",
            "already_chosen": f"{name}: {row['already_chosen']:,} {entries} had been chosen or disliked before,"
            " and were taken out.",
            "cut_short": f"{name}: lists left with a gap in their top {min(TOP, row['length'])}:"
            f" {row['cut_short']:,}. Longer lists would fill it.",
            "length": f"{name}: the usual length of a list is {row['length']:,}. Metrics that look further down,"
            " such as map and mpr, are left out.",
        }
        notes += [sentence for column, sentence in sentences.items() if row[column]]
    return notes
