"""What the lab concludes, each from the figures that it shows."""

from __future__ import annotations

import math

import pandas as pd

import core
from explorer.widgets import text
from explorer.widgets.text import Sentence

_FIGURES = {
    "users": ("Estimated reach", ",.0f"),
    "paths": ("Mean logit: paths", ".2f"),
    "prior": ("Mean logit: prior", ".2f"),
}


def reach_figures(reach: core.Reach, before: core.Reach | None = None) -> dict[str, str]:
    """The logit's parts are missing where the item has a score for no one."""
    figures = {}
    for field, (label, layout) in _FIGURES.items():
        now, then = getattr(reach, field), getattr(before, field, math.nan)
        if now is not None and math.isfinite(now):
            change = f" ({text.signed(now - then, layout)})" if then is not None and math.isfinite(then) else ""
            figures[label] = text.number(now, layout) + change
        if field == "users":
            figures["Range, as data comes in"] = f"{reach.low:,} to {reach.high:,}"
    return figures


def strongest_fact(effects: pd.DataFrame) -> Sentence:
    if not effects["reach_change"].gt(0).any():
        return ("No single fact widens the reach: the item would reach as many without any one of them.",)
    best = effects[effects["reach_change"] == effects["reach_change"].max()]
    names = text.listed((best["name"] + " (" + best["relation"] + ")").tolist())
    verb = text.agreeing(len(best), "does most: without it", "do most: without any one of them")
    return f"{{}} {verb} the reach would be {{}}.", names, f"{best['reach_without'].iloc[0]:,}"


def best_suggestion(suggested: pd.DataFrame) -> Sentence:
    if suggested.empty:
        return ("No single fact that was tried widens the reach or raises the score.",)
    if not (best := suggested.iloc[0])["reach_change"]:
        return (
            "No single fact that was tried widens the reach. These raise the score most, and several together may.",
        )
    fact, reach = (best["name"], best["relation"]), f"{best['reach_with']:,}"
    if best["replaces"]:
        return "With {} ({}) in place of {}, the reach would be {}.", *fact, best["replaced_names"], reach
    return "With {} ({}), the reach would be {}.", *fact, reach


def variants(one: core.Reach, other: core.Reach, are_same: bool) -> Sentence:
    sample = f" Counted on {text.whose(one.counted, one.total)}." if one.sampled else ""
    if are_same:
        return (f"Both variants have the same facts. Change either to compare them.{sample}",)
    both = one.shared_with(other)
    verb = text.agreeing(both, "is", "are")
    template = f"Variant A reaches an estimated {{}} and variant B {{}}; {{}} {verb} reached by both."
    return template + sample, text.count(one.users, "user"), f"{other.users:,}", f"{both:,}"


def foreseen(name: str, trial: core.ColdTrial) -> Sentence:
    size = len(trial.audience)
    template = f"From its facts alone, {{}} of the {text.count(size, 'user')} predicted for {{}} really chose it"
    return f"{template}, against {{}} of the {size} most active.", trial.hits, name, trial.active_hits
