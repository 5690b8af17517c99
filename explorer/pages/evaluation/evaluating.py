"""Choosing a report, asking for a new one, and watching it being made."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from functools import partial
from typing import Any

import streamlit as st

import core
from explorer import job_list, sidebar, state
from explorer.pages.evaluation import auditing, options
from explorer.panels import controls
from explorer.server import access
from explorer.services import reports
from explorer.services.jobs import Job
from explorer.services.sources import Source, job_queue
from explorer.services.worker import CONTROLS
from explorer.widgets import text


def chosen_report(source: Source) -> core.Report | None:
    # Jobs first: one that ends in between has saved its report by then.
    jobs = reports.jobs_for(source)
    saved = {each.folder.name: each for each in reports.saved_for(source.data)}
    asked = st.session_state.setdefault("evaluations", [])
    if (wanted := state.get("report")) and wanted not in [*saved, *(job.request.out.name for job in jobs)]:
        if wanted not in asked:
            text.notice("The report that this link names is not here. The page goes on without it.")
        state.update(report=None)
    is_busy = any(not job.failed for job in jobs)
    if saved or is_busy:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if saved:
                name = controls.select("Report", "report", {name: _title(each) for name, each in saved.items()})
            else:
                text.finding("The models are being trained and tested. You can close this page: the work carries on.")
            with st.popover("New evaluation", icon=":material/add:", key=f"new-{len(asked)}"):  # a new key closes it
                _ask(source)
            auditing.offer(source, partial(_start, source))
        job_list.draw(jobs, _job_title)
    else:
        text.finding("No model has been evaluated on this dataset yet.")
        job_list.draw(jobs, _job_title)
        _ask(source)
        auditing.offer(source, partial(_start, source))
    if saved and saved[name].is_earlier:
        text.notice(
            "This report is of the data as it was before an update. Evaluate again to test the present data.", here=True
        )
    return saved[name].open() if saved else None


def _title(saved: reports.Saved) -> str:
    about = saved.about
    summary = _summary([*about.lists, *about.settings], about.protocols, about.test_from, about.repeats)
    return f"{datetime.fromtimestamp(saved.made):%d %b %H:%M} · {'earlier data · ' * saved.is_earlier}{summary}"


def _job_title(job: Job) -> str:
    asked = job.request.options
    models = [*asked.get("lists", ()), *asked["models"]]
    return f"Evaluation of {_summary(models, asked['protocol'], asked.get('test_from'), asked.get('repeats'))}"


def _summary(models: Collection[str], protocols: Collection[str], test_from: str | None, repeats: bool | None) -> str:
    how = ", ".join(protocols) + f" from {test_from}" * bool(test_from) + " with repeats" * bool(repeats)
    return f"{', '.join(models) if len(models) < 5 else f'{len(models)} models'} · {how}"


def _start(source: Source, models: list[str], **asked: Any) -> None:
    name = reports.start(source, models, **asked)
    st.session_state["evaluations"].append(name)
    state.update(report=name)
    st.rerun()


def _ask(source: Source) -> None:
    data = source.data
    if reason := access.refusal("evaluate", reports.reports_folder(), job_queue().file):
        return text.note("{}", reason)
    if not (able := source.protocols):
        return text.note("This dataset has too few interactions to hold any out.")
    in_time, own = [name for name in able if name in core.IN_TIME], options.own_protocol(data)
    # Outside the form, since it changes what the form offers.
    repeats = bool(in_time) and options.repeats(data)
    able = in_time if repeats else able
    usual = [name for name in able if name in ((own,) if own in in_time else ("full", "long-tail", "cold"))] or able[:1]
    first, *baselines = core.default_models(data, usual, repeats)
    rivals = [sidebar.model_name() if sidebar.model_name() in core.MODELS else first, *baselines]
    hints = iter([options.protocols_hint(able), options.hint_of(core.CHECKS)])
    # By its key, a press counts only for the data that the form was drawn for.
    with st.form(f"evaluation-{data.digest[:24]}", border=False):
        models = st.pills("Models", list(core.MODELS), selection_mode="multi", default=list(dict.fromkeys(rivals)))
        protocols = st.pills(CONTROLS["protocol"], able, selection_mode="multi", default=usual, help=next(hints))
        test_from = options.test_from(data) if "calendar" in able else None
        checks = st.pills("Further checks", list(core.CHECKS), selection_mode="multi", help=next(hints))
        text.note("Each model is trained anew, without the interactions that it is tested on.")
        if st.form_submit_button("Run evaluation", type="primary"):
            if not (models and protocols):
                return text.notice("Choose at least one model and one protocol.", here=True)
            _start(source, models, protocol=protocols, checks=checks, test_from=test_from, repeats=repeats)
    text.note("A report that kpar evaluate --out saves under {} is listed here too.", reports.reports_folder())
