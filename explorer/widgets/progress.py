"""One floating bar for work that reports its progress. The style sheet marks any other slow run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

_PATIENCE, _PACE = 0.4, 0.2  # seconds


def reserve() -> None:
    st.session_state["progress"] = st.container(key="progress").empty()


@contextmanager
def bar() -> Iterator[Callable[[float, str], None]]:
    """Yields a `progress` for core's verbs. Quick work shows nothing; a click elsewhere ends slow work."""
    place, due, shown = st.session_state["progress"], time.monotonic() + _PATIENCE, False

    def report(share: float, text: str) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + _PACE, True
            place.progress(min(1.0, share), f"{text} · {share:.0%}")

    try:
        yield report
    finally:
        if shown:
            place.empty()
