"""A dataset that was added: its training, what became of its files' rows, and the way to delete it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core import KparError
from explorer import sidebar, state
from explorer.panels import controls
from explorer.services import datasets, training
from explorer.services.sources import Source
from explorer.widgets import text
from explorer.widgets.table import Column, table


def draw(source: Source) -> None:
    with st.container(border=True, key="training"):
        if training.is_done(source, sidebar.model_name()):
            text.finding("{} is trained on {}.", sidebar.model_name(), source.title)
            controls.link("Explore it", "user")
        else:
            sidebar.offer_training()
    if report := datasets.import_report(source):
        _report(report)
    _offer_deletion(source, "Delete this dataset")


def draw_damaged() -> None:
    """Each damaged dataset, with its cause and the way to delete it."""
    for source, cause in datasets.damaged().items():
        with st.container(border=True):
            text.note("“{}” cannot be opened: {}.", source.title, cause)
            _offer_deletion(source, "Delete it")


def _offer_deletion(source: Source, label: str) -> None:
    with st.expander(label, type="compact"):
        text.note("This deletes {} from the server, with its models and evaluations.", source.title)
        # With its time in the key, a stale tab cannot delete other data that has taken the name.
        if st.button("Delete for good", key=f"delete-{source.key}-{Path(source.location).stat().st_mtime_ns}"):
            _delete(source)


def _report(report: dict[str, Any]) -> None:
    text.figures({what.capitalize(): f"{number:,}" for what, number in report["counts"].items()})
    files = pd.DataFrame(
        {
            **file,
            "dropped": file["read"] - file["kept"],
        }
        for file in report["files"]
    )
    columns = {"name": Column("File")}
    columns |= {"read": Column("Rows"), "kept": Column("Kept"), "dropped": Column("Dropped")}
    findings = [
        {**finding, "reason": f"{file['name']}: dropped, {finding['reason']}"}
        for file in report["files"]
        for finding in file["dropped"]
    ] + [{**finding, "reason": finding["reason"].capitalize()} for finding in report["findings"]]
    left, right = st.columns(2, gap="medium")
    with left:
        table(files, "import-files", columns, title="What was read")
        if report["relations"]:
            relations = pd.DataFrame(report["relations"].items(), columns=["relation", "facts"])
            shown = {"relation": Column("Relation"), "facts": Column("Facts", look="bar")}
            table(relations, "import-relations", shown, title="Facts by relation", height=200)
    with right:
        if findings:
            shown = {"reason": Column("Finding, with examples", under="examples"), "count": Column("Count")}
            table(pd.DataFrame(findings), "import-findings", shown, title="Worth a look")
        else:
            text.heading("Every row was kept, and every item has facts and interactions.")
    with st.container(border=True, key="import-plan", gap="xsmall"):
        text.heading("The plan that was followed")
        for file in report["files"]:
            lines = file.get("plan") or [f"{role} = {heading}" for role, heading in file["columns"].items()]
            text.note("{}: {}.", file["name"], "; ".join(lines))
        for note in report["notes"]:
            text.note("{}.", note)


def _delete(source: Source) -> None:
    try:
        datasets.delete(source)
    except KparError as error:
        return text.notice(str(error), here=True)
    state.start_afresh(data=None, model=None)
    st.rerun()
