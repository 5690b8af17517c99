"""Styles and scripts, read once."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ASSETS = ROOT / "assets"


@cache
def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def component(name: str) -> Callable[..., Any]:
    """The widget in `name`.js. It takes its looks from the page's style sheet."""
    return st.components.v2.component(f"kpar_{name}", js=read(HERE / f"{name}.js"), isolate_styles=False)


def on_event(key: str, event: str, handle: Callable[[str], object] | None) -> Callable[[], object]:
    """A component's callback, which passes on what the browser sent, as text."""
    return lambda: handle and (sent := st.session_state[key].get(event)) and handle(str(sent["value"]))
