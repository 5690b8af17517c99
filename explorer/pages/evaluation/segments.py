"""Which segment of the users or of the items is served worst, and who is in it."""

from __future__ import annotations

import pandas as pd
import streamlit as st

import core
from explorer import sidebar, state
from explorer.pages.evaluation import tested
from explorer.pages.evaluation.accuracy import interval
from explorer.panels import controls
from explorer.services.reports import broken_down
from explorer.widgets import text
from explorer.widgets.table import Column, Rows, table

_VERDICT = Column("Worse than the rest", hint="By a test that allows for the number of segments.")


def columns_of(kind: str) -> list[str]:
    return [name for name, own in core.segment_columns(sidebar.source().data).items() if own == kind]


def _of_users(report: core.Report, protocol: str) -> core.Report:
    """All of the users' columns at once, so that looking through them finds no more by chance than one would."""
    return broken_down(report, sidebar.source().data, columns_of("user"), protocol)


def lead(report: core.Report, protocol: str, model: str) -> None:
    """The worst-served segment of users, if there is one, with the way to it."""
    rows = _of_users(report, protocol).user_segments if columns_of("user") else pd.DataFrame()
    if rows.empty or not (rows := rows[rows["model"] == model])["clear"].any():
        return
    view = {"figure": "segments", "group": rows["by"].iloc[0], "segment": None, "measured": model}
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.finding(*core.segment_verdict(rows))
        controls.button("See its users", lambda: state.update(**view))


def segments(report: core.Report, protocol: str) -> None:
    kinds, (model, *_) = core.segment_columns(sidebar.source().data), tested.in_focus(report)
    by_users = _of_users(report, protocol)
    worst = by_users.user_segments.query("model == @model")["by"].tolist()[:1] if "user" in kinds.values() else []
    titles = {name: f"{kind.title()}s by {name}" for name, kind in kinds.items()}
    with st.container(horizontal=True):
        by = controls.select("Segments", "group", titles, state.one_of("group", [*worst, *kinds]))
        tested.choose_model("Model", report)
    if kinds[by] == "user":
        _users(by_users, protocol, model, by)
    else:
        _items(broken_down(report, sidebar.source().data, [by], protocol), model, by)


def _table(rows: pd.DataFrame, unit: str, more: dict[str, Column]) -> str:
    """Returns the selected segment. Those too small to test come last."""
    text.finding(*core.segment_verdict(rows))
    rows = pd.concat([rows.dropna(subset="p_value"), rows[rows["p_value"].isna()].nlargest(len(rows), unit)])
    chosen = state.one_of("segment", rows["segment"].tolist())
    verdicts = rows["clear"].map({True: "clearly", False: "not clearly"}).mask(rows["value"] >= rows["others"], "no")
    rows = rows.assign(
        interval=interval(rows, "low", "high"), verdict=verdicts.mask(rows["p_value"].isna(), "not tested")
    )
    columns = {"segment": Column("Segment"), unit: Column(unit.title())}
    columns |= {"value": Column(core.metric_title(rows["metric"].iloc[0]), ".3f", "bar")}
    columns |= {"interval": Column("95% interval", hint=f"Over {unit}."), "verdict": _VERDICT, **more}
    select = Rows("segment", chosen, lambda name: state.update(segment=name, tested=None))
    table(rows, "segments", columns, select, f"By {rows['by'].iloc[0]}", 290)
    return chosen


def _members(report: core.Report, by: str, segment: str) -> pd.Series:
    members = report.tables["segments"]
    return members.loc[(members["by"] == by) & (members["segment"] == segment), "id"]


def _users(report: core.Report, protocol: str, model: str, by: str) -> None:
    rows = report.user_segments.query("model == @model and by == @by")
    rows, more = rows.assign(gap=interval(rows, "difference_low", "difference_high", "+.3f")), {}
    if pd.notna(rival := rows["rival"].iloc[0]):
        more["difference"] = Column(f"Against {rival}", "+.3f", "bar", hint="The best of the other models, overall.")
        more["gap"] = Column("Its interval", hint="95%, for this segment alone.")
    if rows["popularity@10"].notna().any():
        more["popularity@10"] = Column(
            "Popularity", ",.0f", hint="How many users had chosen a listed item, on average."
        )
    segment, users = _table(rows, "users", more), report.users
    users = users[(users["model"] == model) & users["user_id"].isin(_members(report, by, segment))]
    left, right = st.columns([1.15, 1], gap="medium")
    with left:
        user = tested.users_table(model, users, f"Users in {segment}", rows["metric"].iloc[0], pick=True)
    with right:
        tested.top_of(report, protocol, model, user)


def _items(report: core.Report, model: str, by: str) -> None:
    rows = report.item_segments.query("model == @model and positives > 0")
    if rows["value"].isna().all():
        return text.finding("The lists {} are too short for recall@10. Exposure has each segment's share.", model)
    segment, items = (
        _table(rows, "items", {"positives": Column("Choices", hint="That were held out.")}),
        report.tables["items"],
    )
    items = items[(items["model"] == model) & (items["variant"] == "")]
    items = items[items["item_id"].isin(_members(report, by, segment))].drop(columns=["variant", "level", "best_rank"])
    items = items.sort_values("positives", ascending=False, kind="stable").astype({"hits": int})
    items = items.assign(name=sidebar.source().data.items["name"].reindex(items["item_id"]).to_numpy())
    columns = {"name": Column("Item"), "popularity": Column("Popularity", hint="How many users had chosen it.")}
    columns |= {"positives": Column("Held-out choices", look="bar"), "hits": Column("Found in a top 10", look="bar")}
    opening = Rows("item_id", action="Open", on_action=lambda item: st.session_state.update(opened=item))
    table(items, "segment-items", columns, opening, f"Items in {segment}", 300)
    if item := st.session_state.pop("opened", None):
        view = state.changed(item=item, **dict.fromkeys(("entity", "node", "member", "like")))
        st.switch_page("pages/item/page.py", query_params=view)
