"""Asking for a test of a team's own lists: the split to train on, the upload, and the models to set beside them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import core
from explorer import state
from explorer.pages.evaluation import options
from explorer.panels import list_upload
from explorer.server import access
from explorer.services import lists, reports
from explorer.services.sources import Source, job_queue
from explorer.services.worker import as_control
from explorer.widgets import text


def offer(source: Source, start: Callable[..., None]) -> None:
    able = [name for name in source.protocols if name in core.FOR_LISTS]
    if not able or access.refusal("evaluate", reports.reports_folder(), job_queue().file):
        return
    key = f"audit-{source.data.digest[:24]}"
    closing = f"{key}-{len(st.session_state['evaluations'])}"  # a new key closes it
    with st.popover("Score your own lists", icon=":material/upload:", key=closing):
        split = _split(source.data, able, key)
        text.heading("2. Upload its lists")
        list_upload.draw(source.data)
        if saved := lists.saved_for(source.data):
            step = _step("3. Test them on what was held out")
            # The newest are chosen, and so the key changes with them.
            newest = max(saved, key=lambda name: saved[name].version)
            usual = core.default_models(source.data, [split["protocol"]], split["repeats"])
            with st.container(horizontal=True):
                names = st.multiselect("Lists", list(saved), newest, key=f"{key}-{saved[newest].version}", width=200)
                models = st.multiselect("Beside these models", list(core.MODELS), usual, placeholder="None")
            if earlier := [name for name in names if saved[name].is_earlier]:
                text.note("{}: uploaded for the earlier data, and so not made from this split.", text.listed(earlier))
            if step.button("Score the lists", f"{key}-run", type="primary", disabled=not names):
                state.update(figure="lists", measured=None)
                start(models, **split | {"protocol": [split["protocol"]]}, lists={name: saved[name] for name in names})


def _step(title: str) -> DeltaGenerator:
    """A heading, with room for buttons beside it."""
    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        text.heading(title)
    return row


def _split(data: core.Dataset, able: list[str], key: str) -> dict[str, Any]:
    own, step = options.own_protocol(data), _step("1. Train your recommender on this split")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first, hint = able.index(own) if own in able else 0, options.protocols_hint(able)
        protocol = st.selectbox("Protocol", able, first, help=hint, width=130, key=f"{key}-split")
        test_from = options.test_from(data, f"{key}-from") if protocol == "calendar" else None
        repeats = protocol in core.IN_TIME and options.repeats(data, f"{key}-repeats")
    split = {"protocol": protocol, "test_from": test_from, "repeats": repeats}
    if test_from and (refusal := _refusal(data.digest, data, test_from, repeats)):
        text.notice(refusal, here=True)
        return split
    with step:
        for part in "train", "test":

            def content(part: str = part) -> bytes:
                return core.to_csv(core.split_tables(data, protocol, test_from, repeats)[part]).encode()

            name = f"{part}.csv"
            st.download_button(name, content, name, "text/csv", on_click="ignore", icon=":material/download:")
    return split


@st.cache_resource(max_entries=16, show_spinner=False)
def _refusal(digest: str, _data: core.Dataset, test_from: str, repeats: bool) -> str:
    """A download cannot say why it failed."""
    try:
        with core.naming_options(as_control):
            core.split_tables(_data, "calendar", test_from, repeats)
    except core.KparError as error:
        return str(error)
    return ""
