"""What is in the data, how did training go, and what drives the recommendations?"""

import streamlit as st

from explorer import sidebar, state
from explorer.pages.overview import findings
from explorer.pages.overview.exporting import export
from explorer.pages.overview.training import training
from explorer.panels import controls
from explorer.widgets import text
from explorer.widgets.table import Column, Rows, table

model = sidebar.model()
text.title("Overview", "What is in the data, and what drives the recommendations?")
counts = model.counts()
names = ("users", "items", "interactions", "entities", "relations", "facts", "cold_items")
text.figures({name.replace("_", " ").capitalize(): f"{counts[name]:,}" for name in names})
text.note(
    "Graph coverage: {} of items have facts and {} share an entity with another; "
    "{} of interactions are with an item that has facts.{}",
    text.percent(counts["items_with_facts"] / counts["items"]),
    text.percent(counts["items_sharing_an_entity"] / counts["items"]),
    text.percent(counts["interactions_with_facts"] / counts["interactions"]),
    findings.dislikes(counts["dislikes"], model.data.dislike_below),
)


def drivers() -> None:
    if sidebar.says_it_lacks(model, "paths"):
        return
    overview = model.overview()
    raw = overview.entities
    corrected = raw.sort_values("drive_per_item", ascending=False, kind="stable")
    text.finding(*findings.drivers(overview.relations, raw))
    if overview.prior:
        text.note(*findings.prior(overview.prior, overview.relations))
    measure = overview.measure.capitalize()
    total, each = Column(measure, "#.2g", "bar"), Column("Per item", "#.2g", "bar")
    rows = Rows("entity_id", state.get("entity"), lambda entity: state.update(entity=entity))
    left, middle, right = st.columns(3)
    with left:
        per_fact = overview.relations.assign(per_1000_facts=1000 * overview.relations["drive_per_fact"])
        columns = {
            "relation": Column("Relation"),
            "drive": total,
            "per_1000_facts": Column("Per 1,000 facts", "#.2g", "bar"),
        }
        table(per_fact, "relations", columns, title="Relations")
        text.note(
            "The mean {} in a recommendation, over {} from the top 10s of {}, which hold no repeats. "
            "“(people)” stands for paths through those who chose both items.",
            overview.measure,
            text.count(overview.explained, "random one"),
            text.whose(overview.counted, overview.total),
        )
        if state.get("entity"):
            controls.link("Open the selected entity", "item", node=None, driven=None)
    columns = {"name": Column("Entity"), "items": Column("Items")}
    with middle:
        table(raw, "entities", columns | {"drive": total}, rows, "Entities, in total", 470)
    with right:
        table(corrected, "entities-corrected", columns | {"drive_per_item": each}, rows, "Corrected for size", 470)


def exposure() -> None:
    overview = model.overview()
    never, title = overview.never_recommended, "Never recommended"
    text.finding(*findings.exposure(overview.items, text.whose(overview.counted, overview.total)))
    if overview.counted < overview.total:
        title = "Not recommended in the sample"
        text.note(
            "That is an upper bound: the sample's lists have only {} places, and other users may be shown these items.",
            f"{10 * overview.counted:,}",
        )
    columns = {"name": Column("Item"), "popularity": Column("Chosen by", look="bar")}
    rows = Rows("item_id", state.get("item"), lambda item: state.update(item=item))
    left, right = st.columns(2, gap="medium")
    with left:
        table(never, "never-recommended", columns, rows, f"{title}, most popular first", 440)
    with right:
        most = overview.items.sort_values("recommended", ascending=False, kind="stable")
        table(
            most,
            "most-recommended",
            columns | {"recommended": Column("Top 10s", look="bar")},
            rows,
            "Most recommended",
            440,
        )
    if state.get("item"):
        controls.link("Open the selected item", "item", entity=None, node=None)


def trained() -> None:
    training(model)
    sidebar.offer_another_question(model)


TABS = {
    "drivers": ("What drives it", drivers),
    "exposure": ("Never recommended", exposure),
    "training": ("Training", trained),
    "export": ("Export", lambda: export(model)),
}
TABS[controls.tabs("Topic", "topic", {key: title for key, (title, _) in TABS.items()})][1]()
