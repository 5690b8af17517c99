"""An entity's items, and the recommendations that it drives."""

import streamlit as st

from core import Recommender
from explorer import state
from explorer.pages.item import findings
from explorer.panels.explanation import explanation, user_link
from explorer.widgets import text
from explorer.widgets.saved import saveable
from explorer.widgets.table import Column, Rows, table


def entity_panel(model: Recommender, entity: str) -> None:
    name, size = model.describe("entity", [entity]).iloc[0][["name", "size"]]
    lead, (left, right) = st.container(), st.columns([1, 2.15], gap="medium")
    with left:
        columns = {"name": Column("Item", under="relation"), "popularity": Column("Users")}
        rows = Rows("item_id", on_select=lambda item: state.update(item=item, entity=None, node=None))
        facts = model.facts(entity=entity)
        items = facts.drop_duplicates("item_id")
        # Only those with several roles are grouped: a genre can have 100,000 items.
        roles = facts[facts["item_id"].duplicated(keep=False)].groupby("item_id")["relation"].agg(" · ".join)
        items = items.assign(relation=items["item_id"].map(roles).astype("str").fillna(items["relation"]))
        table(items, "entity-items", columns, rows, "Its items", 560)
    if lack := model.lacks("paths"):
        with lead:
            return text.finding("{}", text.Plain(lack))
    driven = model.driven_by(entity)
    found = driven.recommendations
    with lead:
        text.finding(*findings.driving(name, size, driven))
    if found.empty:
        return
    with right:
        row = state.one_of("driven", [str(place) for place in found.index])
        measure = "Contribution" if model.abilities.adds_up else "Attention"
        columns = {"user_id": Column("User"), "name": Column("Item"), "drive": Column(measure, ".3f", "bar")}
        rows = Rows("row", row, lambda place: state.update(driven=place, node=None))
        table(found.assign(row=found.index), "driven", columns, rows, "Recommendations that it drives", 175)
        user, item, title = found.iloc[int(row)][["user_id", "item_id", "name"]]
        with saveable(title, f"for user {user}, by {model.name}"):
            explanation(model, model.explain(user, item))
        user_link("Open this recommendation", user, item)
