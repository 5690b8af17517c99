"""Who would be recommended an item, and along which paths."""

import pandas as pd

from core import Reach, Recommender
from explorer import state
from explorer.panels.by_history import by_history, layout_for
from explorer.panels.explanation import explanation
from explorer.panels.scores import score_note
from explorer.widgets import text
from explorer.widgets.table import Column, Rows, table
from explorer.widgets.text import Sentence

_EXTRAS = {
    "pace": Column("Pace", ".1f", hint="Their recent baskets a horizon. The order is by score × pace."),
    "item_rank": Column("Its rank", hint="The item's place in this user's own list."),
    "chose_it": Column("Chose it"),
}


def audience_columns(users: pd.DataFrame) -> dict[str, Column]:
    scores = users["score"]
    layout = ".3f" if 0.01 <= scores.abs().max() < 10 else layout_for(scores)  # an unlikely item's would read 0.000
    columns = {"user_id": Column("User"), "score": Column("Score", layout, "bar")}
    return columns | {name: column for name, column in _EXTRAS.items() if name in users}


def audience_table(users: pd.DataFrame, title: str, height: int) -> str | None:
    """Returns the selected user."""
    ids = users["user_id"].tolist()
    user = state.one_of("member", ids) if ids else None
    columns = {"rank": Column("#"), **audience_columns(users)}
    rows = Rows("user_id", user, lambda key: state.update(member=key, node=None))
    table(users, "audience", columns, rows, title, height)
    return user


def member_paths(model: Recommender, user: str | None, item: str) -> None:
    if user is None:
        text.note("It has no audience: everyone has it already, or no path leads to it from anyone.")
    elif lack := not model.abilities.history_edits and model.lacks("paths"):
        text.note("{}", lack)
        score_note(model)
    else:
        text.heading(f"Why user {user}?")
        if model.abilities.paths:
            explanation(model, model.explain(user, item))
        else:
            by_history(model, model.explain_history(user, item))


def reached(name: str, reach: Reach, tail: str = "") -> Sentence:
    sample = f", judging by a random sample of {reach.counted:,}" if reach.sampled else ""
    template = f"{{}} would be in the top 10 of an estimated {{}} of {text.count(reach.total, 'user')}{sample}{tail}."
    return template, name, f"{reach.users:,}"
