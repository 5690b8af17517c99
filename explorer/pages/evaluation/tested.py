"""The tested users of a report: what a model listed for each, and the way to its explanation."""

from __future__ import annotations

import pandas as pd
import streamlit as st

import core
from explorer import sidebar, state
from explorer.pages.evaluation.accuracy import MPR
from explorer.panels import controls
from explorer.services import comparisons, lists
from explorer.widgets import text
from explorer.widgets.table import Column, Rows, table

_ORDERS = {"worst": "Worst served first", "best": "Best served first"}


def in_focus(report: core.Report, among: list[str] | None = None) -> list[str]:
    """The report's models, with first the chosen one, or else a team's own lists, or else the sidebar's."""
    ahead = [state.get("measured"), *report.about.lists, sidebar.model_name()]
    offered = report.about.models if among is None else among
    return sorted(offered, key=lambda name: ahead.index(name) if name in ahead else len(ahead))


def choose_model(label: str, report: core.Report, among: list[str] | None = None) -> str:
    offered = {name: name for name in report.about.models if among is None or name in among}
    return controls.select(label, "measured", offered, in_focus(report, list(offered))[0])


def users_table(model: str, users: pd.DataFrame, title: str, metric: str = "ndcg@10", pick: bool = False) -> str:
    """With `pick`, a user can be selected. Returns that one, or else the first."""
    worst = controls.select("Order", "order", _ORDERS) == "worst"
    users = users.sort_values([metric, "mpr", "positives"], ascending=[worst, not worst, False])
    user = state.one_of("tested", users["user_id"].tolist())
    columns = {"user_id": Column("User"), "history": Column("History"), "positives": Column("Tested")}
    columns |= {metric: Column(core.metric_title(metric), ".3f", "bar")} | ({"mpr": MPR} if users["mpr"].any() else {})
    select = (lambda user: state.update(tested=user)) if pick else None
    rows = Rows(
        "user_id", user if pick else None, select, "Explain", lambda key: st.session_state.update(explained=key)
    )
    table(users, "users", columns, rows, title, 260)
    source = sidebar.source()
    if model in source.scorers:
        text.note("Explain asks the live model {}, which is given the whole history.", model)
    elif model in source.models:
        text.note("Explain opens the model that has learnt from all of the data, the held-out items included.")
    else:
        how = "Lists hold no reasons, so Explain opens {}. To ask {} itself, start kpar explore with --scorer {}=…"
        text.note(how, source.default_model, model, model)
    if explained := st.session_state.pop("explained", None):
        _explain(model, explained)
    return user


def top_of(report: core.Report, protocol: str, model: str, user: str) -> None:
    if (top := report.top).empty:
        return text.note("This report is from before reports kept their lists. Run it again to see them.")
    own = top[top["user_id"] == user]
    own = own[(own["protocol"] == protocol) & (own["model"] == model)]
    own = own.assign(name=sidebar.source().data.items["name"].reindex(own["item_id"].astype(str)).to_numpy())
    columns = {
        "rank": Column("Rank"),
        "name": Column("Item"),
        "hit": Column("Hit", hint="Whether it is among the user's held-out choices."),
    }
    asking = Rows("item_id", action="Why?", on_action=lambda item: st.session_state.update(questioned=item))
    can_ask = model in sidebar.source().models
    table(own, "tested-list", columns, asking if can_ask else None, f"What {model} listed for {user}", 400)
    if item := st.session_state.pop("questioned", None):
        _explain(model, user, pick=item)
    link_to_compare("Compare this user's lists", model, angle="users", **state.another_user(user))


def link_to_compare(label: str, name: str, **view: state.Change) -> None:
    """For lists that are kept here. Those of a report from the command line may not be."""
    if name in lists.saved_for((source := sidebar.source()).data):
        sides = {"side-a": comparisons.side_of_lists(source, name), "data-a": None, "side-b": source.default_model}
        controls.link(label, "compare", **sides, **view)


def _explain(model: str, user: str, **more: str) -> None:
    source = sidebar.source()
    view = state.another_user(user) | dict.fromkeys(("question", "only", "repeats"))
    view |= {"model": model if model in source.models else source.default_model, **more}
    st.switch_page("pages/user/page.py", query_params=state.changed(**view))
