"""Who would be recommended an item that no one has chosen yet?"""

import streamlit as st

from explorer import sidebar, state
from explorer.pages.lab import experiments
from explorer.pages.lab.starts import ask_before_dropping, choose_start
from explorer.pages.lab.variants import description_box, facts_editor, keep_version, variant
from explorer.panels import controls
from explorer.panels.audience import audience_table, member_paths
from explorer.panels.cold_accuracy import cold_accuracy, past_launches
from explorer.widgets import text
from explorer.widgets.saved import saveable

TABS = {"audience": "Paths", "effects": "Each fact's effect", "suggest": "Suggestions", "compare": "Compare variants"}

saved = sidebar.model()
text.title("Cold-item lab", "Who would be recommended an item that no one has chosen yet?")
if not saved.counts()["facts"]:
    text.finding("This dataset has no facts to make an item from.")
    st.stop()
if sidebar.says_it_lacks(saved, "new_items"):
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    start, base = choose_start(saved)
    if start == "blank":
        description_box(saved)
with st.container():
    ask_before_dropping(saved)
    cold_accuracy(saved)
    past_launches(saved)
if start not in state.WITHOUT_AN_ITEM and base is None:
    text.finding("Someone has chosen every item in this dataset, so none is cold. Invent one, or clone one.")
elif start == "trial" and base:
    experiments.cold_trial(saved, base)
else:
    item, earlier = (variant(saved, slot, start, base) for slot in "ab")
    tab = state.one_of("measure", list(TABS))
    left, right = st.columns([1, 2.15], gap="medium")
    with right:
        controls.tabs("Measure", "measure", TABS)
    if tab == "compare":
        experiments.compare(saved, item, earlier)
    else:
        with left:
            facts_editor(item, "The item", 250)
            user = audience_table(item.model.audience(item.item), "Likeliest audience", 205)
            with st.container(horizontal=True):
                is_kept = state.get("kept") and item.is_like(earlier)
                controls.button("Keep this version", keep_version, "It is kept." if is_kept else None)
                refusal = None if item.switched else "There is no edit to undo."
                controls.button("Undo all edits", item.start_over, refusal)
        with right, saveable(item.name, f"in the cold-item lab, by {saved.name}"):
            experiments.summary(item, earlier)
            if tab == "audience":
                member_paths(item.model, user, item.item)
            else:
                (experiments.effects if tab == "effects" else experiments.suggestions)(item)
            text.note("{}", item.facts_words)
