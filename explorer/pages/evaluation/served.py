"""Whom and what a model serves well, down to a single user."""

from __future__ import annotations

import pandas as pd
import streamlit as st

import core
from explorer import state
from explorer.pages.evaluation import findings, tested
from explorer.pages.evaluation.accuracy import NDCG, lines_by_model, of
from explorer.widgets import text
from explorer.widgets.table import Column, Rows, table


def _named(bands: pd.DataFrame) -> pd.DataFrame:
    ends = zip(bands["least"], bands["most"], strict=True)
    return bands.assign(band=[f"{least:,} to {most:,}" if most else "none" for least, most in ends])


def served(report: core.Report, protocol: str) -> None:
    histories, popularity = (_named(of(bands, protocol)) for bands in (report.by_history, report.by_popularity))
    if histories.empty:
        return text.finding(*findings.best_model(of(report.leaderboard, protocol)))
    lead = st.container()
    left, right = st.columns(2, gap="medium")
    with left:
        axes = ("band", "Items in the user's history"), ("ndcg@10", "nDCG@10")
        lines_by_model(report, protocol, findings.telling(histories), "by-history", *axes)
    with right:
        axes = ("band", "Users who chose the item"), ("recall@10", "Share found in a top 10")
        lines_by_model(report, protocol, popularity, "by-popularity", *axes)
    left, right = st.columns([1, 1.3], gap="medium")
    with left:
        model = tested.choose_model("Users of", report, histories["model"].tolist())
        bands = histories[histories["model"] == model]
        band = state.one_of("band", [*findings.telling(bands)["band"], *bands["band"]])
        columns = {"band": Column("History"), "users": Column("Users"), "ndcg@10": NDCG}
        table(bands, "bands", columns, Rows("band", band, lambda name: state.update(band=name)), "By length of history")
    with lead:
        text.finding(*findings.by_history(bands))
    with right:
        least, most = bands.set_index("band")[["least", "most"]].to_numpy()[bands["band"] == band][0]
        users = of(report.users, protocol)
        title = "Users with no history" if band == "none" else f"Users with a history of {band}"
        tested.users_table(model, users[(users["model"] == model) & users["history"].between(least, most)], title)
