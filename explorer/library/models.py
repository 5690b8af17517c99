"""Saved models, each opened once for all visitors."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from threading import Timer

import streamlit as st

import core


def open_model(folder: Path) -> core.Recommender:
    return _open(str(folder), folder.stat().st_mtime_ns if folder.exists() else 0)


@st.cache_resource(max_entries=4, show_spinner=False)
def _open(folder: str, version: int) -> core.Recommender:
    model = core.Recommender.load(folder)
    warming = Timer(2, _warm, [model])  # after the first page is drawn
    warming.daemon = True
    warming.start()
    return model


def _warm(model: core.Recommender) -> None:
    """Do now what another page would otherwise keep its first visitor waiting for."""
    for module in "captum.attr", "plotly.graph_objects":
        import_module(module)
    if not model.slow:
        model.overview()
