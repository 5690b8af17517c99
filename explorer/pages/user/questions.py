"""The questions that the User page answers about one person's list."""

from contextlib import AbstractContextManager
from functools import partial

import pandas as pd
import streamlit as st

from core import Explanation, HistoryExplanation
from explorer import state
from explorer.pages.user import findings
from explorer.pages.user.history import history, over_time
from explorer.pages.user.listing import TOP, Listing
from explorer.panels import controls
from explorer.panels.asker import history_words, undo
from explorer.panels.by_history import by_history, figure_columns, score_layout
from explorer.panels.edits import DISLIKE, REMOVE
from explorer.panels.explanation import FIGURES, explanation
from explorer.panels.picker import picker
from explorer.widgets import text
from explorer.widgets.saved import saveable
from explorer.widgets.table import Column, table


def _saveable(listing: Listing, title: str) -> AbstractContextManager[None]:
    return saveable(title, f"for {listing.who.title}, by {listing.who.model.name}")


def _premises(listing: Listing, *more: str) -> None:
    """The likes, edits and filter that an answer rests on. The note is always there, so that what follows stays put."""
    text.note("{}", " ".join(filter(None, [*more, history_words(listing.who), listing.filter_words])))


def _explain(listing: Listing, pair: Explanation | HistoryExplanation, lead: bool = False) -> None:
    if isinstance(pair, HistoryExplanation):
        by_history(listing.who.model, pair, lead)
    else:
        explanation(listing.who.model, pair, lead=lead)


def why(listing: Listing, item: str) -> None:
    answer = listing.why_not(item)
    with _saveable(listing, answer.explanation.item_name):
        # A link, a filter or a what-if can leave an item selected that is not in the list.
        if is_listed := answer.verdict == "recommended":
            _premises(listing, f"Rank {answer.rank}{listing.scope or ' among all items'}.")
        else:
            _premises(listing)
            text.finding(*findings.verdict(answer, listing.scope))
        _explain(listing, answer.explanation, is_listed)
    if (abilities := listing.who.model.abilities).history_edits:
        label = "Is attention telling the truth?" if abilities.masks else "See the history's Shapley values"
        controls.link(label, "attribution", pick=item, node=None)


def when(listing: Listing, item: str) -> None:
    who = listing.who
    if lack := who.model.lacks("history_edits"):
        return text.finding("{}", text.Plain(lack))
    pair = who.model.explain(who.user, item) if who.model.abilities.paths else who.model.explain_history(who.user, item)
    with _saveable(listing, f"Which choices speak for {pair.item_name}?"):
        _premises(listing)
        over_time(who, pair)


def why_not(listing: Listing) -> None:
    model = listing.who.model
    examples = [model.example().item_id, *listing.top(25)["item_id"]]
    item = state.known_one(model, "item", "other") or examples[-1]
    picker(model, "item", "Why not this item?", "other", lambda key: state.update(other=key, node=None), item)
    answer = listing.why_not(item)
    with _saveable(listing, f"Why not {answer.explanation.item_name}?"):
        _premises(listing)
        text.finding(*findings.verdict(answer, listing.scope))
        if answer.rival:
            sides = ("asked", answer.explanation, answer.rank), ("rival", answer.rival, answer.rival_rank)
            for column, side in zip(st.columns(2), sides, strict=True):
                with column:
                    _side(*side)
        _explain(listing, answer.explanation)


def _side(key: str, pair: Explanation | HistoryExplanation, rank: int | None) -> None:
    if isinstance(pair, HistoryExplanation):
        columns = {"name": Column("History item"), pair.measure: figure_columns(pair)[pair.measure]}
        table(pair.items, key, columns, title=pair.item_name, height=200)
        return text.figures({"Rank": f"{rank:,}", "Score": text.number(pair.score, score_layout(pair))})
    figures = {"Rank": f"{rank:,}", "Score": f"{pair.score:.3f}"}
    if pair.prior and pair.score:
        figures |= {"Prior": text.signed(pair.prior), "Paths": text.signed(pair.logit - pair.prior)}
    measure = "attention" if pair.prior is None else "contribution"
    table(pair.groups, key, {"label": Column("Through"), measure: FIGURES[measure]}, title=pair.item_name, height=200)
    text.figures(figures)


def what_if(listing: Listing) -> None:
    who = listing.who
    if lack := who.model.lacks("history_edits"):
        return text.finding("{}", text.Plain(lack))
    moves, steps = listing.moves(), state.get_all("edit")
    with _saveable(listing, "What if the history were different?"):
        with st.container(key="moved"):
            _what_moved(listing, moves, bool(steps))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            picker(who.model, "item", "Add an item to the history", "add", who.choose)
            picker(who.model, "item", "Mark an item as disliked", "dislike", partial(who.edit, DISLIKE))
            refusal = None if steps else "There is no edit to undo."
            controls.button("Undo", undo, refusal, ":material/undo:")
            controls.button("Undo all", lambda: state.update(edit=None, node=None), refusal)
        left, right = st.columns(2)
        with left:
            history(who, removable=True)
        with right:
            columns = {"rank": Column("Now"), "name": Column("Item"), "rank_before": Column("Was")}
            columns["rise"] = Column("Rise", "+,", "bar")
            table(moves, "moves", columns, title="How the ranks move", height=480)
        _premises(listing)


def _what_moved(listing: Listing, moves: pd.DataFrame, is_edited: bool) -> None:
    who = listing.who
    if not is_edited:
        text.finding("Remove, add or dislike an item, and watch the ranks move. The model is not changed.")
    elif who.is_visitor or who.edits:
        cause = "the last edit" if who.is_visitor else text.count(len(who.edits), "edit")
        text.finding(*findings.moved(moves, cause, listing.scope))
    else:
        text.finding("The edits cancel out, so this is the saved history again.")
    if item := who.picked(None):
        text.note(*findings.selected(listing.rank(item), listing.scope))


def smallest_change(listing: Listing, item: str) -> None:
    who = listing.who
    if lack := who.model.lacks("history_edits"):
        return text.finding("{}", text.Plain(lack))
    name, listed = who.model.describe("item", [item])["name"].iloc[0], listing.top()["item_id"].tolist()
    with _saveable(listing, f"What would push {name} out?"):
        _premises(listing)
        if item not in listed:
            template = f"{{}} is not in the top {TOP}{listing.scope}, so there is nothing to push it out of."
            return text.finding(f"{template} Select an item that is.", name)
        change = listing.smallest_change(item)
        text.finding(*findings.pushed_out(change, name, len(listed), listing.scope, item in who.history))
        if change.new_rank is None:
            return
        text.note(
            "The new rank was confirmed by scoring again. "
            "It is the smallest set found, not a proof that none is smaller."
        )
        table(change.items, "smallest-change", {"name": Column("Item")}, title="Items to remove")
        try_it = partial(who.edit, REMOVE, *change.items["item_id"], question="what-if", pick=item)
        too_many = not state.has_room(edit=[*state.get_all("edit"), *change.items["item_id"]])
        refusal = f"These are too many to try: a view holds at most {state.MOST_EDITS} edits." if too_many else None
        controls.button("Try it as a what-if", try_it, refusal)
        if refusal:
            st.caption(refusal)
