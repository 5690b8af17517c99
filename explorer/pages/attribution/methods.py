"""Attention beside Captum's attributions for one pair: in numbers, as a graph, and inside one path."""

import streamlit as st

from core import Comparison, Explanation, HistoryExplanation, PathInside, path_diagram
from explorer import state
from explorer.pages.attribution import findings
from explorer.pages.attribution.findings import TITLES, Terms
from explorer.panels import controls
from explorer.panels.asker import Asker
from explorer.panels.by_history import sum_note
from explorer.panels.explanation import FIGURES, clickable, through
from explorer.widgets import charts, text
from explorer.widgets.table import Column, Rows, table

_SHORT = dict(zip(TITLES, ("Att.", "Con.", "IG", "Abl.", "Shap.", ""), strict=True))
_SUM_TO_GAP = ("integrated-gradients", "shapley")


def _method(label: str, name: str, comparison: Comparison, default: str) -> str:
    options = {method: TITLES[method] for method in comparison.attributions}
    return controls.select(label, name, options, state.one_of(name, [default, *options]))


def _figure(method: str) -> Column:
    return FIGURES.get(method) or Column(TITLES[method], "+.3f", "bar")


def _agreement(comparison: Comparison, terms: Terms, across: str, up: str) -> None:
    lead, (left, right) = st.container(), st.columns(2, gap="medium")
    with left:
        with st.container(horizontal=True):
            first, second = _method("Across", "first", comparison, across), _method("Up", "second", comparison, up)
        ranked = comparison.disagreements(first, second)
        charts.ranks(ranked, "scatter", TITLES[first], TITLES[second])
    with lead:
        text.finding(*findings.agreement(comparison, first, second, terms))
    with right:
        agreement = comparison.agreement.rename(index=TITLES).rename_axis("method").reset_index()
        columns = {
            method: Column(_SHORT[method], ".2f", "heat", hint=TITLES[method]) for method in comparison.attributions
        }
        table(agreement, "agreement", {"method": Column("Method"), **columns}, title="Rank agreement (Spearman)")
        for method in filter(_SUM_TO_GAP.__contains__, comparison.attributions):
            text.note("{}", findings.convergence(comparison.attributions[method], terms))
        text.note(f"Feature Ablation has one {terms.group} {terms.masked} at a time, so it need not add up to the gap.")


def _error(comparison: Comparison, layout: str) -> dict[str, Column]:
    error = Column("± error", layout, hint="Half the width of the Shapley value's 95% interval.")
    return {"shapley_error": error} if comparison.attributions["shapley"].steps else {}


def compare(comparison: Comparison, why: Explanation) -> None:
    _agreement(comparison, findings.PATHS, "attention", "integrated-gradients")
    columns = {"label": through(why), **{method: _figure(method) for method in comparison.attributions}}
    table(
        comparison.features,
        "attributions",
        columns | _error(comparison, ".4f"),
        title="Path by path, grouped by entity",
    )


def compare_on_history(comparison: Comparison, why: HistoryExplanation) -> None:
    _agreement(comparison, Terms.of(why), "feature-ablation", "shapley")


def item_by_item(comparison: Comparison, why: HistoryExplanation) -> None:
    terms, found = Terms.of(why), comparison.attributions["shapley"]
    text.finding(*findings.strongest(comparison, "shapley", why.item_name, terms))
    columns = {
        method: Column(TITLES[method], f"+{terms.layout}", "bar", apart="is_rest") for method in comparison.attributions
    }
    columns = {"label": Column("History item"), **columns, **_error(comparison, terms.layout)}
    rows = comparison.features.assign(is_rest=lambda each: each["items"] > 1).loc[found.ranked.index]
    table(rows, "attributions", columns, title="By Shapley value", height=460)
    text.note(
        f"Feature Ablation is the fall in the {terms.unit} when one item leaves the whole history. A Shapley value is "
        "that fall on average over parts of the history, so items that can stand in for each other share the credit."
    )
    text.note("{}", findings.convergence(found, terms))
    if sums := sum_note(why):
        text.note(*sums)


def coloured(comparison: Comparison, why: Explanation) -> None:
    lead, (left, right) = st.container(), st.columns([1, 2.15], gap="medium")
    with left:
        method = _method("Colour by", "second", comparison, "integrated-gradients")
        features = comparison.attributions[method].ranked.rename(columns={"attribution": method})
        table(features, "by-method", {"label": through(why), method: _figure(method)}, title="In its order")
    with lead:
        text.finding(*findings.strongest(comparison, method, why.item_name))
    with right:
        clickable(path_diagram(why, comparison.features.set_index("group")[method]), shaded=True)
        text.note("The deeper the colour, the larger the value. Width still shows attention.")
        if method in _SUM_TO_GAP:
            text.note("{}", findings.convergence(comparison.attributions[method]))


def inside(who: Asker, why: Explanation) -> None:
    if lack := who.model.lacks("opens_paths"):
        return text.finding("{}", text.Plain(lack))
    is_repeat = why.paths["via"] == "repeat"
    if is_repeat.all():
        return text.finding("The only path is a repeat, straight from the user to the item: it has no tokens.")
    paths = why.paths[~is_repeat].head(100)
    row = state.one_of("path", [str(index) for index in paths.index])
    opened = who.model.inside_path(who.user, why.item_id, int(row))
    text.finding(*findings.tokens(opened))
    left, right = st.columns([1, 1.5], gap="medium")
    with left:
        rows = Rows("row", row, lambda index: state.update(path=index))
        columns = {"text": Column("Path"), "removal_effect": FIGURES["removal_effect"]}
        table(paths.assign(row=paths.index), "path-list", columns, rows, "Choose a path", 540)
        if is_repeat.any():
            text.note("The repeat path is not listed: it runs straight from the user to the item, and has no tokens.")
    with right:
        columns = {"token": Column("Token"), "attribution": Column("Attribution", "+.3f", "bar")}
        table(opened.tokens, "tokens", columns, title="Attribution to each token")
        note = "Exact Shapley values, which add up to the path's removal effect: with it masked, the logit is {}."
        text.note(note, text.signed(opened.baseline, ".3f"))
        _heat_map(opened)


def _heat_map(opened: PathInside) -> None:
    heads = {"all": "Mean of heads"} | {str(head): str(head + 1) for head in opened.self_attention["head"].unique()}
    head = state.one_of("head", list(heads))
    grid = opened.heat_map(None if head == "all" else int(head))
    roles = dict(zip(grid.columns[1:], ("User", "Chosen item", "Link", "Item"), strict=True))
    columns = {
        "token": Column("This token reads…"),
        **{name: Column(role, ".0%", "heat") for name, role in roles.items()},
    }
    table(grid, "self-attention", columns, title="Self-attention within the path")
    controls.tabs("Head", "head", heads)
