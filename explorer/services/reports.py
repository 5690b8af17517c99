"""The saved reports of a dataset, and asking for another."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st

import core
from explorer.server import access
from explorer.services.jobs import Job
from explorer.services.models import open_model
from explorer.services.sources import Source, data_folder, job_queue

_breakdowns = WeakKeyDictionary[core.Report, core.Memo]()


def reports_folder() -> Path:
    """Each report in here is offered with the dataset that it was made from."""
    return data_folder() / "reports"


@dataclass(frozen=True)
class Saved:
    folder: Path
    made: float
    about: core.ReportAbout
    is_earlier: bool  # made before an update of the data

    def open(self) -> core.Report:
        return _open(str(self.folder), self.made)


@st.cache_resource(max_entries=4, show_spinner=False)
def _open(folder: str, version: float) -> core.Report:
    return core.Report.load(folder)


def saved_for(data: core.Dataset) -> list[Saved]:
    """Newest first, those from before an update last. Guests get none with a team's own lists, even on a sample."""
    found = []
    for folder in reports_folder().glob("[!.]*"):
        with suppress(core.KparError, OSError):  # not a whole report
            about = core.Report.peek(folder)
            if about.digest in (data.digest, *data.earlier_digests) and not (about.lists and access.is_guest()):
                found.append(Saved(folder, folder.stat().st_mtime, about, about.digest != data.digest))
    return sorted(found, key=lambda each: (each.is_earlier, -each.made))


def jobs_for(source: Source) -> list[Job]:
    """The evaluations that wait, run or have failed, under the same rule."""
    jobs = [job for job in source.jobs() if job.request.action == "evaluate"]
    return [job for job in jobs if not (job.request.options.get("lists") and access.is_guest())]


def broken_down(report: core.Report, data: core.Dataset, by: list[str], protocol: str) -> core.Report:
    """Kept for as long as the report is."""
    memo = _breakdowns.setdefault(report, core.Memo(12))
    return memo.get((protocol, *by), lambda _: report.by(data, by, protocol))


def start(source: Source, models: list[str], **options: Any) -> str:
    """The name that the report will have. Asking the same again replaces it. `options` go to `evaluate`.

    Its `lists` are saved ones, whose versions count in the name.
    """
    settings = options.pop("settings", {})
    if source.kind == "opened" and source.default_model in models:
        settings = {source.default_model: open_model(Path(source.location)).settings} | settings
    options |= {"models": models, "settings": settings}
    asked = json.dumps([source.data.digest, options], sort_keys=True, default=str)
    folder = reports_folder() / hashlib.sha256(asked.encode()).hexdigest()[:12]
    access.require("evaluate", folder, job_queue().file)
    if "lists" in options:
        options["lists"] = {name: str(saved.file) for name, saved in options["lists"].items()}
    source.submit("evaluate", folder, **options)
    return folder.name
