"""What is this item, who is it for, and what is like it?"""

import streamlit as st

from explorer import sidebar, state
from explorer.pages.item import findings
from explorer.pages.item.entity import entity_panel
from explorer.panels import controls
from explorer.panels.audience import audience_table, member_paths, reached
from explorer.panels.explanation import clickable, explanation
from explorer.panels.picker import picker
from explorer.widgets import charts, text
from explorer.widgets.saved import saveable
from explorer.widgets.table import Column, Rows, table

model = sidebar.model()
text.title("Item", "What is it, who is it for, and what is like it?")
item = state.known_one(model, "item", "item") or model.example().item_id
entity = state.known_one(model, "entity", "entity")
name, users = model.describe("item", [item]).iloc[0][["name", "size"]]


def open_item(key: str) -> None:
    state.update(item=key, entity=None, node=None, member=None, like=None)


def open_entity(key: str | None = None) -> None:
    state.update(entity=key, node=None, driven=None)


def facts() -> None:
    known = model.facts(item)
    with left:
        columns = {"relation": Column("Relation"), "entity_name": Column("Entity"), "entity_size": Column("Items")}
        table(known, "facts", columns, Rows("entity_id", on_select=open_entity), "Facts", 560)
    with right:
        text.finding(*findings.described(name, users, known))
        if known.empty:
            return
        clickable(model.neighbourhood(item))
        text.note(
            "The graph shows its main entities, and the most popular other items of each. The table has every fact."
        )
        controls.link("Change its facts in the lab", "lab", **state.another_start("known", item) | {"node": None})


def audience() -> None:
    with left:
        orders = {"score": "Highest score", "rank": "Ranks it highest"}
        if model.has_pace:
            orders = {"pace": "Likeliest", "score": "By score", "rank": "By rank"}
        by = controls.tabs("Order", "by", orders)
        reach, sample = model.reach(item), by == "rank"
        title = (
            f"Among {text.count(reach.counted, 'random user')}" if sample and reach.sampled else "Likeliest audience"
        )
        user = audience_table(model.audience(item, by=None if by == "pace" else by, sample=sample), title, 470)
        text.note(
            "Users who have it are left out. Scores favour users who choose a lot; its rank in their list does not."
        )
    with right, saveable(name, f"its audience, by {model.name}"):
        text.finding(*reached(name, reach, f"; as data comes in, expect {reach.low:,} to {reach.high:,}"))
        member_paths(model, user, item)


def similar() -> None:
    with right:
        if sidebar.says_it_lacks(model, "masks"):
            return
    found = model.similar(item, reasons=1)
    if found.empty:
        with right:
            return text.finding("No path leads from {} to any other item, so nothing is like it.", name)
    other = state.one_of("like", found["item_id"].tolist())
    with left:
        columns = {"name": Column("Item", under="reasons"), "similarity": Column("Similarity", "+.2f")}
        rows = Rows("item_id", other, lambda key: state.update(like=key, node=None))
        table(found, "similar", columns, rows, "Similar items", 560)
    with right, saveable(name, f"a similar item, by {model.name}"):
        text.finding(*findings.likeness(name, found, other))
        neutral = (
            ""
            if model.abilities.new_visitors
            else " This model needs a user, and is given a neutral one: the mean of all."
        )
        text.note("Similarity is what the paths add for someone who chose this item alone.{}", neutral)
        explanation(model, model.explain_similarity(item, other))


def over_time() -> None:
    periods = model.popularity_over_time(item)
    with left:
        columns = {"start": Column("From"), "choices": Column("Choices"), "share": Column("Share", ".2%", "bar")}
        table(
            periods[::-1].assign(start=periods["start"].dt.date), "periods", columns, title="Latest first", height=560
        )
    with right:
        text.finding(*findings.peak(name, periods))
        charts.periods(periods["start"], periods["choices"], "choices", "Times chosen", ",d")
        charts.periods(periods["start"], periods["share"], "share", "Share of all choices", ".2~%")
        text.note("The first and last periods may be partial, which lowers their counts but not their shares.")


TABS = {"facts": ("Facts", facts), "audience": ("Audience", audience), "similar": ("Similar items", similar)}
if "timestamp" in model.data.events:
    TABS["time"] = "Over time", over_time
first, second = st.columns([1, 2.15], gap="medium", vertical_alignment="bottom")
with first:
    picker(model, "item", "Item", "item", open_item, None if entity else item)
with second, st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    tab = "" if entity else controls.tabs("About", "about", {key: title for key, (title, _) in TABS.items()})
    picker(model, "entity", "Or an entity", "entity", open_entity, entity, open_entity)
if entity:
    entity_panel(model, entity)
else:
    left, right = st.columns([1, 2.15], gap="medium")
    TABS[tab][1]()
