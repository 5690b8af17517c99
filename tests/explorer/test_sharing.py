"""Names stay text, links and exports can be trusted, and visitors never see each other's edits."""

import io
import time

import pandas as pd
import pytest

from tests.explorer.bookshop import AUTHORS, AWKWARD

pytestmark = pytest.mark.browser


def test_awkward_names_appear_as_typed_and_the_right_item_is_picked(visitor):
    visitor.open("item")
    for item, name in AWKWARD.items():
        option = visitor.search("item", name).first
        assert option.locator("span").inner_text() == name
        visitor.click(option)
        assert visitor.link["item"] == [item]
        assert visitor.finding.startswith(name) and name in visitor.node_labels("graph")
    for place in 0, 1:
        option = visitor.search("item", "Twin").nth(place)
        label = option.locator("span").inner_text()
        visitor.click(option)
        assert label == f"Twin [{visitor.link['item'][0]}]"

    visitor.open(who="visitor", liked=list(AWKWARD), pick="cold")
    assert visitor.rows("liked").locator("span").all_inner_texts() == list(AWKWARD.values())
    assert {AWKWARD["b0"], AUTHORS[0]} < set(visitor.node_labels("graph"))
    visitor.hover_node("graph", "chosen:b0")
    assert visitor.page.locator(".vis-tooltip").inner_text() == AWKWARD["b0"]
    visitor.click("Attribution")
    assert AUTHORS[0] in visitor.widget("attributions").inner_text()
    visitor.open("lab", start="clone", base="b1")
    assert AWKWARD["b1"] in visitor.finding and AUTHORS[1] in visitor.widget("facts-a").inner_text()
    assert not visitor.page.get_by_test_id("stMain").locator("img, a[href*=invalid]").count()


def test_exports(new_visitor, model, tmp_path):
    visitor = new_visitor().open(who="visitor", liked=list(AWKWARD), pick="cold")
    with visitor.page.expect_download() as download:
        visitor.widget("liked-csv").get_by_role("button").click()
    names = pd.read_csv(io.BytesIO(download.value.path().read_bytes()), dtype=str)["name"].tolist()
    assert names == [name.replace("=1+1", "'=1+1") for name in AWKWARD.values()]

    with visitor.page.expect_download() as download:
        visitor.page.get_by_text("Save this explanation").click()
    download.value.save_as(tmp_path / "why.html")
    reader, requests = new_visitor().page, []
    reader.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    reader.goto((tmp_path / "why.html").as_uri())
    reader.wait_for_selector(".kpar-graph[data-drawn]")
    assert requests == [(tmp_path / "why.html").as_uri()]
    assert "in a what-if" in reader.locator("header").inner_text()
    assert reader.locator("canvas button").all_text_contents() == visitor.node_labels("graph")
    paths = model.explain(None, "cold", history=list(AWKWARD)).paths
    assert reader.locator("tbody td:first-child").all_inner_texts() == paths["text"].tolist()


@pytest.mark.parametrize(
    ("page", "view", "sentence"),
    [
        ("", {"user": "single", "question": "smallest-change"}, " drops "),
        ("", {"user": "single", "edit": "remove:b0"}, "No path leads to"),
        ("item", {"item": "bare"}, "has no facts"),
        ("attribution", {"user": "u14", "pick": "island"}, "nothing to attribute"),
        ("", {"user": "![x](http://x.invalid)", "edit": "add:gone", "data": "opened"}, "“![x](http://x.invalid)”"),
        ("lab", {"model": "gone", "a": ["[", '["gone","x"]', '["author","Nobody"]']}, "never seen Nobody"),
        ("", {"edit": [f"add:b{number}" for number in range(51)]}, "at most 50 edits"),
        ("item", {"item": "x" * 2000}, "set aside"),
    ],
)
def test_a_hard_case_gets_a_sentence(visitor, page, view, sentence):
    assert sentence in visitor.open(page, **view).text
    assert visitor.finding


def test_eight_visitors_at_once_get_what_they_would_get_alone(new_visitor, model):
    """All ask about one user and one item, so that only their edits tell their answers apart."""
    history, item = model.history("u20")["item_id"][:8].tolist(), model.recommend("u20")["item_id"][0]
    visitors = [new_visitor().open(user="u20", pick=item, edit=f"remove:{gone}") for gone in history]
    moment = 1000 * (time.time() + 1)
    for visitor in visitors:
        visitor.page.get_by_role("link", name="Attribution").evaluate(
            "(link, at) => void setTimeout(() => link.click(), at - Date.now())",
            moment,
        )
    for visitor, gone in zip(visitors, history, strict=True):
        visitor.rows("attributions").first.wait_for()
        alone = model.edit(remove={"u20": [gone]}).compare_methods("u20", item).features
        for title, method in ("Shapley sampling", "shapley"), ("Integrated Gradients", "integrated-gradients"):
            assert visitor.column("attributions", title) == pytest.approx(alone[method], abs=6e-4)
