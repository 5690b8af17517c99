"""Which dataset and model a visitor is looking at, and the offer to train one that is missing."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import streamlit as st

import core
from explorer import job_list, state
from explorer.panels import controls
from explorer.server import access
from explorer.services import sources, training
from explorer.services.models import open_pretrained
from explorer.services.worker import CONTROLS
from explorer.widgets import text

_QUESTIONS = {
    "auto": "The first of these that the data has enough to learn.",
    "calendar": "What will a user choose soon after the data ends?",
    "next": "What is in a user's next basket?",
    "any": "What belongs in a user's history, at whatever time?",
}


def source() -> sources.Source:
    """The chosen dataset."""
    return sources.find(state.get("data"))


def model_name() -> str:
    if state.get("model") and state.get("model") not in source().models:
        state.report_stale("model", state.get("model"))
        state.update(model=None)
    return state.get("model") or next(iter(source().scorers), None) or source().default_model


def model() -> core.Recommender:
    """The chosen model, for a page that needs one. If it is not ready, the page ends here and says why."""
    name = model_name()
    if name in source().scorers:
        return source().open(name)
    if training.is_done(source(), name):
        try:
            return source().open(name)
        except core.KparError as damage:  # the explorer trained this one, so it can do so again
            text.notice(str(damage))
            if source().comes_with(name):
                text.note("The model that comes with the sample is shown instead.")
                return open_pretrained(source().location, name)
    text.title(f"{name} on {source().title}", core.MODELS[name].summary)
    offer_training()
    state.write_link()
    st.stop()


def says_it_lacks(chosen: core.Recommender, ability: str) -> bool:
    """If it does, the page says so, and offers the model that has every ability."""
    if lack := chosen.lacks(ability):
        text.finding("{}", text.Plain(lack))
        controls.button(f"Switch to {sources.DEFAULT_MODEL}", lambda: state.update(model=sources.DEFAULT_MODEL))
    return bool(lack)


def offer_training(chosen: sources.Source | None = None, name: str = "") -> None:
    """A button that trains a model, by default the chosen one, or the progress of its training."""
    chosen, name = chosen or source(), name or model_name()
    folder = chosen.model_folder(name)
    job = training.job_for(folder)
    if job and not job.failed:
        doing = "waits its turn to be trained" if job.ahead else "is being trained"
        text.finding(f"The model {doing}. You can close this page: the work carries on.")
    elif folder.exists():
        text.finding("This model must be trained again.")
    else:
        text.finding("This model has not been trained on this dataset yet.")
    _draw_job(folder, name)
    if not job or job.failed:
        _offer(chosen, name)


def draw() -> bool:
    """False if the chosen dataset is gone or damaged. The page then says so, and shows no other in its place."""
    titles = titles_of(sources.available())
    try:
        chosen = source()
        chosen.model_folder(name := model_name())
    except core.KparError as error:
        _offer_others(titles, str(error))
        return False
    with st.sidebar:
        controls.select("Dataset", "data", titles, chosen.key, _open)
        if chosen.caveat:
            text.note("{}", chosen.caveat)
        controls.select("Model", "model", {each: each for each in chosen.models}, name)
        text.note("{}", chosen.models[name])
        if not chosen.is_ready(name):
            text.note("Training…" if training.is_running(chosen.model_folder(name)) else "Not trained yet.")
        if others := [each for each in chosen.models if each != name and chosen.is_ready(each)]:
            text.note("Also ready: {}.", text.listed(others))
    return True


def titles_of(offered: list[sources.Source]) -> dict[str, str]:
    """A model's folder is often named as its dataset is."""
    uses = Counter(each.title for each in offered)
    return {each.key: each.title + f" ({each.kind})" * (uses[each.title] > 1) for each in offered}


def _open(key: str) -> None:
    state.start_afresh(data=key, model=None)


def _offer_others(titles: dict[str, str], fault: str) -> None:
    key, sample = state.get("data") or next(iter(titles)), sources.SAMPLES[0]
    with st.sidebar:
        controls.select("Dataset", "data", {key: "Choose one"} | titles, key, _open)
    text.notice(fault)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(f"Open {sample.title}", on_click=_open, args=(sample.key,))
        if key in titles and key.startswith("added:"):
            controls.link("Delete it on the Data page", "data", data=sample.key, model=None)


def offer_another_question(trained: core.Recommender) -> None:
    """For a model that the explorer trained. One that it was opened on is never replaced."""
    chosen = source()
    folder = chosen.model_folder(trained.name)
    if str(folder) != chosen.location and _questions(chosen, trained.name) and not access.is_guest():
        _draw_job(folder, trained.name)
        _offer(chosen, trained.name, "Train again, in place of this model")


def _draw_job(folder: Path, name: str) -> None:
    job = training.job_for(folder)
    job_list.draw([job] if job else [], lambda _: f"Training of {name}")


def _questions(chosen: sources.Source, name: str) -> list[str]:
    """None, unless the model and the data leave a choice."""
    if name not in core.MODELS or "question" not in core.MODELS[name].settings.model_fields:
        return []
    in_time = [each for each in _QUESTIONS if each in chosen.protocols]
    return ["auto", *in_time, "any"] if in_time else []


def _offer(chosen: sources.Source, name: str, label: str = "Train it") -> None:
    folder = chosen.model_folder(name)
    if reason := access.refusal("train", folder, sources.job_queue().file):
        return text.note("{}", reason)
    # By its key, a press counts only for the data and the model that the button was drawn for.
    key, options = f"{chosen.data.digest[:24]}-{name}", {}
    if questions := _questions(chosen, name):
        hints = [_QUESTIONS[each] for each in questions]
        question = st.radio(CONTROLS["settings"], questions, captions=hints, key=f"question-{key}")
        options = {"settings": {"question": question}}
    if st.button("Resume training" if training.can_resume(folder) else label, type="primary", key=f"train-{key}"):
        training.start(chosen, name, **options)
        st.rerun()
