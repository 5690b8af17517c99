"""Who is asking: a known user or a new visitor, with the edits of their history that the view holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from core import Recommender
from explorer import state
from explorer.panels.edits import (
    ADD,
    AGAIN,
    DISLIKE,
    REMOVE,
    VERBS,
    again_after,
    disliked_after,
    history_after,
    parse,
    with_action,
    without_last_action,
)
from explorer.panels.picker import picker
from explorer.widgets import text


@dataclass(frozen=True)
class Asker:
    """Attributes:
    start, history: The items before any edit, and now.
    disliked: The items that the edits mark as disliked.
    model: Knows the user with `history`.
    before: What a what-if is set against: a known user's saved history, or a visitor's before the last action.
    again: The items of a saved history that the edits choose once more.
    """

    user: str
    is_visitor: bool
    start: list[str]
    history: list[str]
    disliked: list[str]
    before: Recommender
    model: Recommender
    again: Sequence[str] = ()

    @staticmethod
    def known(saved: Recommender, user: str, steps: Sequence[str]) -> Asker:
        start = (chosen := saved.history(user))["item_id"].tolist()
        history, disliked = history_after(start, steps), disliked_after(steps)
        again = [item for item in again_after(steps) if "times" in chosen and item in start and item in history]
        edits = _for(user, add=_outside(history, start) + again, remove=_outside(start, history), dislike=disliked)
        return Asker(user, False, start, history, disliked, saved, saved.edit(**edits) if edits else saved, again)

    @staticmethod
    def visitor(saved: Recommender, liked: list[str], steps: Sequence[str]) -> Asker:
        user = saved.unused_id("user", state.VISITOR)
        before, now = (
            saved.edit(visitors={user: history_after(liked, each)}, **_for(user, dislike=disliked_after(each)))
            for each in (without_last_action(steps), steps)
        )
        return Asker(user, True, liked, history_after(liked, steps), disliked_after(steps), before, now)

    @property
    def title(self) -> str:
        return "a new visitor" if self.is_visitor else f"user {self.user}"

    @property
    def added(self) -> list[str]:
        """What no saved history holds. Once it is removed it can be recommended, as if it had never been added."""
        return self.history if self.is_visitor else _outside(self.history, self.start)

    @property
    def just_now(self) -> list[str]:
        return [*self.added, *self.again]

    @property
    def edits(self) -> list[tuple[str, str]]:
        """How a known user's history differs from the saved one."""
        if self.is_visitor:
            return []
        items = self.added, _outside(self.start, self.history + self.disliked), self.disliked, self.again
        return [(verb, item) for verb, some in zip(VERBS, items, strict=True) for item in some]

    def picked(self, default: str | None) -> str | None:
        return state.known_one(self.model, "item", "pick") or default

    def choose(self, item: str) -> None:
        """Adds it. One that the saved history holds is chosen again, if the model may read when."""
        model = self.model
        is_timed = (model.question != "any" or not model.abilities.paths) and "times" in model.history(self.user)
        is_held = not self.is_visitor and item in self.start and item in self.history
        self.edit(AGAIN if is_timed and is_held else ADD, item)

    def edit(self, verb: str, *items: str, **also: state.Change) -> None:
        """One action. It builds on the view as it is now, which may be ahead of this page."""
        user = state.get("user") if self.is_visitor else self.user
        state.update(edit=with_action(self.start, state.get_all("edit"), verb, items), user=user, node=None, **also)


def _for(user: str, **edits: list[str]) -> dict[str, Any]:
    return {verb: {user: items} for verb, items in edits.items() if items}


def _outside(items: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [item for item in items if item not in known]


def asker(saved: Recommender) -> Asker:
    """If the model cannot answer for them, the page ends here and says why."""
    steps = _steps(saved)
    if state.get("who") == "visitor":
        if lack := saved.lacks("new_visitors"):
            text.finding("{}", text.Plain(lack))
            st.button("Turn to a known user", on_click=lambda: state.update(**state.another_user(state.get("user"))))
            state.write_link()
            st.stop()
        return Asker.visitor(saved, state.known(saved, "item", "liked"), steps)
    if steps and (lack := saved.lacks("history_edits")):
        text.notice(f"{lack} This is the saved history; your edits are kept for other models.")
        steps = []
    return Asker.known(saved, state.known_one(saved, "user", "user") or saved.example().user_id, steps)


def _steps(model: Recommender) -> list[str]:
    steps = [(step, *parse(step)) for step in state.get_all("edit")]
    items = set(model.describe("item", [item for *_, item in steps])["id"]) if steps else set()
    usable = [step for step, verb, item in steps if verb in VERBS and item in items]
    if stale := [item for step, _, item in steps if step not in usable]:
        state.report_stale("edited item", stale[0])
        state.update(edit=usable)
    return usable


def undo() -> None:
    state.update(edit=without_last_action(state.get_all("edit")), node=None)


def user_picker(who: Asker) -> None:
    known = None if who.is_visitor else who.user

    def turn_to(user: str) -> None:
        if user != known:
            state.update(**state.another_user(user))

    picker(who.before, "user", "User (now a new visitor)" if who.is_visitor else "User", "user", turn_to, known)


def history_words(who: Asker) -> str:
    """What an answer rests on, where that is not a saved history."""

    def named(items: list[str]) -> str:
        return text.listed(who.model.describe("item", items)["label"].tolist()) if items else ""

    if who.is_visitor:
        dislikes = f", and dislikes {named(who.disliked)}" if who.disliked else ""
        return f"For a new visitor who likes {named(who.history) or 'nothing yet'}{dislikes}."
    words = {ADD: "with", REMOVE: "without", DISLIKE: "disliking", AGAIN: "choosing again"}
    names = {word: named([item for verb, item in who.edits if verb == wanted]) for wanted, word in words.items()}
    parts = [f"{word} {some}" for word, some in names.items() if some]
    return f"What-if in force: {'; '.join(parts)}." if parts else ""


def edits_note(who: Asker) -> None:
    if words := history_words(who):
        text.note("{}", words)
