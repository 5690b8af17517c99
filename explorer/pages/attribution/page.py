"""What really makes the score: the paths that attention points at, or which items of the history?"""

import streamlit as st

from explorer import sidebar, state
from explorer.pages.attribution import methods
from explorer.pages.attribution.deletion import deletion
from explorer.pages.attribution.findings import PATHS, Terms
from explorer.panels import controls
from explorer.panels.asker import asker, edits_note, user_picker
from explorer.panels.by_history import unexplainable
from explorer.panels.explanation import leading_prior, reason
from explorer.panels.picker import picker
from explorer.panels.scores import score_note
from explorer.widgets import text

TABS = {"compare": "Compare", "graph": "Graph", "inside": "Inside a path", "deletion": "Which is right?"}
HISTORY_TABS = {"items": "Item by item"} | {key: TABS[key] for key in ("compare", "deletion")}

saved = sidebar.model()
if saved.abilities.masks:
    text.title("Attention against attribution", "Does attention point at the paths that make the score?")
else:
    text.title("Attribution", "Which items of the history make the score?")
if sidebar.says_it_lacks(saved, "history_edits"):
    st.stop()
who = asker(saved)
top = who.model.recommend(who.user, k=1, repeats=bool(state.get("repeats")))
item = who.picked(next(iter(top["item_id"]), None)) or saved.example().item_id
first, second, third = st.columns([0.9, 1.7, 2.3], vertical_alignment="bottom")
with first:
    user_picker(who)
with second:
    picker(who.model, "item", "Item", "pick", lambda key: state.update(pick=key, node=None, path=None), item)
with third:
    tab = controls.tabs("View", "look", TABS if saved.abilities.masks else HISTORY_TABS)
edits_note(who)


def of_paths() -> None:
    why = who.model.explain(who.user, item)
    if prior := leading_prior(why):
        text.note(f"{prior[0]} Only paths are attributed here.", *prior[1:])
    if why.paths.empty:
        text.finding(*reason(why))
        return text.note("There is nothing to attribute. Choose another item.")
    if tab == "inside":
        return methods.inside(who, why)
    comparison = who.model.compare_methods(who.user, item)
    if tab == "compare":
        methods.compare(comparison, why)
    elif tab == "graph":
        methods.coloured(comparison, why)
    else:
        deletion(saved, comparison, PATHS)


def of_history() -> None:
    why = who.model.explain_history(who.user, item)
    if obstacle := unexplainable(why):
        text.finding(*obstacle)
        return text.note("There is nothing to attribute.")
    comparison = who.model.compare_methods(who.user, item)
    if tab == "items":
        methods.item_by_item(comparison, why)
    elif tab == "compare":
        methods.compare_on_history(comparison, why)
    else:
        deletion(saved, comparison, Terms.of(why))


if saved.abilities.masks:
    of_paths()
else:
    of_history()
score_note(saved)
