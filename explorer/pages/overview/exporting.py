"""Everyone's list, with its reasons, as one file."""

import streamlit as st

import core
from explorer.panels import controls
from explorer.server import access
from explorer.services.sources import has_repeats
from explorer.widgets import text
from explorer.widgets.table import Column, table

_MOST_ROWS, _MOST_SCORES = 200_000, 2**28  # a download is held in memory, and shows no progress
_FORMATS = {"csv": "CSV", "json": "JSON", "parquet": "Parquet"}
_EXAMPLE = '[reason]\nbecause = "Since you {chose} {history_item}: {links}"'


def _own_sentences() -> core.Upload | None:
    """A guest gets the built-in ones, whose length is known."""
    if access.is_guest():
        return None
    hint = "A TOML file's text, with the entries to change. The manual's page on reasons lists them."
    typed = st.text_area("Your own sentences", key="templates", placeholder=_EXAMPLE, help=hint, max_chars=20_000)
    return core.Upload("Your own sentences", typed.encode()) if typed.strip() else None


def export(model: core.Recommender) -> None:
    left, right = st.columns([1, 2.15], gap="medium")
    with left:
        k = int(controls.tabs("Items a user", "length", {x: x for x in ("10", "20", "50")}, labelled=True))
        counts = {"3": "Three", "1": "One", "0": "None"}
        reasons = (
            int(controls.tabs("Reasons an item", "reasons", counts, labelled=True)) if model.abilities.paths else 0
        )
        output = controls.tabs("Format", "output", _FORMATS, labelled=True)
        hint = "Lets a list hold what its user has chosen before."
        repeats = has_repeats(model.data) and controls.switch("Include repeats", "repeats", hint, pick=None, node=None)
        try:
            templates = core.read_templates(_own_sentences() if reasons else None)
        except core.KparError as error:
            return text.notice(str(error), here=True)

    def file() -> bytes:
        # Not through the page's model, which would keep the spent iterator and look for a progress bar.
        blocks = core.Recommender(model.view).recommend_in_blocks(
            k, repeats=repeats, reasons=reasons, templates=templates
        )
        return b"\xef\xbb\xbf" * (output == "csv") + b"".join(core.encode_blocks(blocks, output))

    with right:
        users, user = len(model.data.users), model.example().user_id
        if model.slow or users * k > _MOST_ROWS or users * len(model.data.items) > _MOST_SCORES:
            flags = f"--all -k {k} --reasons {reasons}{' --repeats' * repeats} --output {output}"
            call = f"recommend_all({k}{', repeats=True' * repeats}) on Recommender.from_scorer(…) in Python"
            way = call if model.live else f"kpar recommend MODEL {flags}"  # a live model has no folder
            text.finding("These lists are too much work for a page. Run {}.", way)
        else:
            text.finding(
                f"The file holds the top {k} for each of {text.count(users, 'user')}{', with reasons' * bool(reasons)}."
            )
            st.download_button("Download everyone's list", file, f"lists.{output}", key="lists", on_click="ignore")
        sample = model.recommend(user, k, reasons=reasons, repeats=repeats, templates=templates)
        sample = sample.assign(reasons=sample["reasons"].str.join("\n")) if reasons else sample
        columns = {"rank": Column("#"), "name": Column("Item", under="reasons" if reasons else None)}
        table(
            sample,
            "sample-list",
            columns | {"score": Column("Score", ".3f")},
            title=f"For example, user {user}",
            height=520,
        )
