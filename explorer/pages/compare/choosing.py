"""Choosing the two sides, and the users to compare them on."""

from __future__ import annotations

import streamlit as st

import core
from explorer import sidebar, state
from explorer.panels import controls
from explorer.services import comparisons, sources, training
from explorer.widgets import progress, text

_EXAMPLE = "kpar"  # the published model, against the default one
_SIZES = {"auto": "Automatic", "100": "100 at random", "1000": "1,000 at random", "all": "All"}
_LENGTHS = {length: length for length in ("10", "5", "20", "50")}
_OF_A_COMPARISON = dict.fromkeys(("within", "listed"))


def chosen_comparison() -> core.ListComparison | None:
    """None if a side is not there yet; the page then says what to do."""
    here, offered = sidebar.source(), sources.available()
    there = sources.find(state.get("data-a")) if state.get("data-a") else here
    second = _named("side-b", here) or sidebar.model_name()
    first = _named("side-a", there) or _rival(there, second if there == here else None)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _select("A", "side-a", there, first)
        controls.select("A's dataset", "data-a", sidebar.titles_of(offered), there.key, lambda key: _turn(key, here))
        _select("B", "side-b", here, second, **{"side-a": first})
        size = controls.select("Users", "sample", _SIZES)
        with st.container(width=90):
            k = int(controls.select("Top", "top", _LENGTHS))
        repeats = sources.has_repeats(here.data) and controls.switch(
            "Include repeats", "repeats", "A model may list what the user has chosen before."
        )
    if (there, first) == (here, second):
        text.finding("Both sides are {}. Choose another for one of them.", first)
        return None
    for source, name in (there, first), (here, second):
        if not training.is_done(source, name):
            text.heading(f"{name} on {source.title}")
            sidebar.offer_training(source, name)
            return None
        if comparisons.is_earlier(source, name):
            text.notice(
                f"The lists {name.removesuffix('.lists')} were uploaded for the data as it was before an update.",
                here=True,
            )
    users = None if size == "auto" else len(here.data.users) if size == "all" else int(size)
    with progress.bar() as watch:
        return comparisons.compared((there, first), (here, second), watch, k=k, users=users, repeats=repeats)


def _named(side: str, source: sources.Source) -> str:
    if (name := state.get(side)) and name not in comparisons.sides(source):
        state.report_stale("model or lists", name)
        state.update(**{side: None})
    return state.get(side)


def _rival(source: sources.Source, other: str | None) -> str:
    """A team's own recommender if there is one; or else the worked example, or any that is ready."""
    names = [name for name in comparisons.sides(source) if name != other]
    order = ([sidebar.model_name()] if other is None else []) + [name for name in names if name not in core.MODELS]
    ready = (name for name in (*order, _EXAMPLE, *names) if name in names and training.is_done(source, name))
    return next(ready, _EXAMPLE if _EXAMPLE in names else names[0])


def _select(label: str, side: str, source: sources.Source, value: str, **other: str) -> None:
    """The `other` side is written down too, if its default depends on this one."""
    titles = {
        name: name + " (not trained)" * (not source.is_ready(name))
        if name in source.models
        else f"{name.removesuffix('.lists')} ({'earlier ' * comparisons.is_earlier(source, name)}lists)"
        for name in comparisons.sides(source)
    }
    controls.select(label, side, titles, value, lambda name: state.update(**{side: name}, **other, **_OF_A_COMPARISON))


def _turn(key: str, here: sources.Source) -> None:
    state.update(**{"data-a": None if key == here.key else key, "side-a": None}, **_OF_A_COMPARISON)
