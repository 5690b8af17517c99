"""How far the cold-item lab's estimates can be trusted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd
import streamlit as st

import core
from explorer.panels import controls
from explorer.services import reports
from explorer.widgets import text
from explorer.widgets.table import Column, table
from explorer.widgets.text import Sentence

_LAUNCHES = {
    "name": Column("Item"),
    "buyers": Column("Real users", hint="Known users who chose it after the date."),
    "reach": Column("Reach"),
    "hits": Column("Predicted", hint="Real users among the 100 who were predicted."),
    "most_active_hits": Column("Most active", hint="Real users among the 100 with the longest histories."),
    "list_share": Column("Share of lists", ".2%", "bar", hint="Of the top 10s of those who came back."),
    "choice_share": Column("Share of choices", ".2%", "bar", hint="Of what those users really chose."),
}


def _reports(model: core.Recommender, protocol: str) -> Iterator[reports.Saved]:
    """Of this dataset, model and settings, newest first. A protocol sets the question, so that may differ."""
    for saved in reports.saved_for(model.data):
        settings, unasked = saved.about.settings.get(model.name), {"question": None}
        if (
            protocol in saved.about.protocols
            and settings is not None
            and settings | unasked == model.settings | unasked
        ):
            yield saved


def cold_accuracy(model: core.Recommender) -> None:
    """From the newest cold report; or else from the model's own validation."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        for saved in _reports(model, "cold"):
            board = saved.open().leaderboard
            own = board[(board["protocol"] == "cold") & (board["model"] == model.name)]
            if len(own):
                _measured(saved, model.name, own["ndcg@10"].item(), own["chance"].item())
                return controls.link("See the report", "evaluation", report=saved.folder.name, figure="cold")
        if "cold_ndcg" in model.validation:
            template = "Not yet tested on cold items. On validation during training, they reached an nDCG@10 of {}."
            text.note(template, f"{model.validation['cold_ndcg']:.2f}")
        else:
            text.note("The accuracy of {} on this dataset's cold items has not been measured.", model.name)
        controls.link("Run a cold evaluation", "evaluation")


def _dated(saved: reports.Saved, template: str, *values: object) -> None:
    text.note(template + " That was on the data before an update." * saved.is_earlier, *values)


def _measured(saved: reports.Saved, name: str, ndcg: float, chance: float) -> None:
    report = saved.open()
    row = report.audiences[report.audiences["model"] == name].iloc[0]
    _dated(
        saved,
        "Measured on {}: nDCG@10 {} among them, against {} for a random order; "
        "audiences {} by nDCG@100, against {} for the most active users; {}.",
        text.count(row["items"], "held-out cold item") + (" and a sample of users" if report.about.sample else ""),
        *(f"{value:.2f}" for value in (ndcg, chance, row["ndcg@100"], row["most_active_ndcg@100"])),
        _tracking(row["reach_correlation"]),
    )


def _tracking(correlation: float) -> str:
    if pd.isna(correlation):
        return "reach did not tell their sizes apart"
    return f"rank correlation of reach and real size {text.signed(correlation)}"


def past_launches(model: core.Recommender) -> None:
    """From the newest `calendar` report whose model answered the same question as this one."""
    for saved in _reports(model, "calendar"):
        asked = saved.about.settings[model.name].get("question", model.question)
        if model.question != ("calendar" if asked == "auto" else asked):
            continue
        for row in saved.open().launches.to_dict("records"):
            if row["model"] == model.name:
                with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                    _dated(saved, *back_tested(row))
                    is_shown = controls.switch("Each launch", "launches", "The back-test, item by item.")
                if is_shown:
                    items = saved.open().launched_items
                    own = items[items["model"] == model.name].sort_values("buyers", ascending=False, kind="stable")
                    table(own, "launches", _LAUNCHES, title="Launches, most chosen first", height=260)
                return
    if model.question == "calendar":
        text.note(
            "No launch has been back-tested. A calendar evaluation does that for items first chosen after its date."
        )


def back_tested(row: dict[Any, Any]) -> Sentence:
    """`row` is one of `Report.launches`."""
    is_clear = row["ratio_low"] > 1 or row["ratio_high"] < 1
    return (
        "Back-tested on {} among {}: audiences of 100 caught {} of their {}, against {} for the most active users{}; "
        "{}. Together they took {} of the lists, and {} of the real choices.",
        text.count(row["items"], "real launch", "real launches"),
        text.count(row["users"], "user"),
        f"{row['hits']:,}",
        text.count(row["buyers"], "choice"),
        f"{row['most_active_hits']:,}",
        "" if is_clear else ", which is no clear difference",
        _tracking(row["reach_correlation"]),
        text.percent(row["list_share"]),
        text.percent(row["choice_share"]),
    )
