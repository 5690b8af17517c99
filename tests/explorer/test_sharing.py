"""Names stay text, links and exports can be trusted, and visitors never see each other's edits."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.explorer import firefox
from tests.explorer.bookshop import AUTHORS, AWKWARD
from tests.explorer.exports import CONTENT, answer_on, csv_of, download
from tests.explorer.wire import Caller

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


def test_a_csv_is_the_table_below_it(visitor, model):
    visitor.open(who="visitor", liked=list(AWKWARD), pick="cold")
    names = [name.replace("=1+1", "'=1+1") for name in AWKWARD.values()]
    assert csv_of(visitor, "liked")["name"].tolist() == names

    item = model.recommend("u14", k=11)["item_id"][10]
    visitor.open(user="u14", question="why-not", other=item, paths="grouped")
    for key in "asked", "rival", "paths-all":
        shown = visitor.rows(key).locator("td:first-child").all_inner_texts()
        assert [label.removeprefix("'") for label in csv_of(visitor, key)["label"]] == shown
    visitor.click("One by one")
    assert csv_of(visitor, "paths-each")["text"].tolist() == model.explain("u14", item).paths["text"].tolist()
    visitor.open("item", entity="Cleo")
    assert csv_of(visitor, "entity-items")["item_id"].tolist() == visitor.ids("entity-items")


@pytest.mark.parametrize(
    ("page", "view", "named"),
    [
        ("", {"who": "visitor", "liked": list(AWKWARD), "pick": "cold"}, ["who likes", *AWKWARD.values()]),
        ("", {"user": "u14", "edit": "add:b47", "only": "Genre 1"}, ["with Book 47", "Only items with Genre 1"]),
        ("", {"user": "u14", "question": "why-not", "other": "b47"}, ["Book 47 is outscored"]),
        ("", {"user": "u14", "pick": "b47"}, ["Book 47 is outscored"]),
        ("lab", {"start": "known", "base": "b20", "a": '["author","Cleo"]'}, ["without Cleo (author)"]),
    ],
)
def test_a_saved_file_is_the_answer_on_screen(new_visitor, tmp_path, page, view, named):
    visitor, file = new_visitor().open(page, **view), tmp_path / "why.html"
    file.write_bytes(download(visitor, "save"))
    reader, requests = new_visitor().page, []
    reader.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
    reader.goto(file.as_uri())
    reader.wait_for_selector(".kpar-graph[data-drawn]")
    assert requests == [file.as_uri()]
    assert reader.locator("body").evaluate(CONTENT) == answer_on(visitor)
    assert [words for words in named if words not in reader.inner_text("body")] == []


def test_all_paths_facts_or_people_are_offered_in_the_link_and_in_the_saved_file(new_visitor, model, tmp_path):
    visitor, file, reader = new_visitor().open(user="u14", through="people"), tmp_path / "why.html", new_visitor().page
    file.write_bytes(download(visitor, "save"))
    reader.goto(file.as_uri())
    kinds = "(root) => [...new Set(root.data.nodes.map((node) => node.kind))]"
    for title, key, drawn in ("Facts only", "facts", {"entity"}), ("People only", "people", {"crowd"}):
        visitor.click(title)
        assert visitor.link["through"] == [key]
        assert {*visitor.page.locator(".kpar-graph").evaluate(kinds)} & {"entity", "crowd"} == drawn
        reader.get_by_role("button", name=title).click()
        reader.wait_for_selector(".kpar-graph[data-drawn]")
        assert reader.locator("body").evaluate(CONTENT) == answer_on(visitor)
    assert "No such path" in visitor.open(user="u0", pick="cold", through="people").text


def test_a_saved_file_opens_offline_in_firefox(visitor, tmp_path):
    if not (program := shutil.which("firefox-esr")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No firefox-esr on the PATH.")
    file = tmp_path / "why.html"
    file.write_bytes(download(visitor.open(who="visitor", liked=list(AWKWARD), pick="cold"), "save"))
    script = f"""(async () => {{
      while (!document.querySelector(".kpar-graph[data-drawn]")) await new Promise((wake) => setTimeout(wake, 50));
      const canvas = document.querySelector("canvas");
      const isPainted = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
      return JSON.stringify([({CONTENT})(document.body), isPainted]);
    }})()"""
    assert firefox.evaluate(program, file, script, tmp_path / "profile") == [answer_on(visitor), True]


def test_removing_the_only_item_of_a_history_is_the_smallest_change(visitor, model):
    item, name = model.recommend("single").iloc[0][["item_id", "name"]]
    rank = model.edit(remove={"single": ["b0"]}).rank("single", item)["rank"][0]
    finding = visitor.open(user="single", question="smallest-change").finding
    assert finding == f"Removing {AWKWARD['b0']} from the history drops {name} from rank 1 to rank {rank}."


@pytest.mark.parametrize(
    ("page", "view", "sentence"),
    [
        ("", {"user": "single", "edit": "remove:b0"}, "No path leads to"),
        ("item", {"item": "bare"}, "has no facts"),
        ("attribution", {"user": "u14", "pick": "island"}, "nothing to attribute"),
        ("", {"user": "![x](http://x.invalid)", "edit": "add:gone"}, "“![x](http://x.invalid)”"),
        ("lab", {"model": "gone", "a": ["[", '["gone","x"]', '["author","Nobody"]']}, "never seen Nobody"),
        ("", {"edit": [f"add:b{number}" for number in range(51)]}, "at most 50 edits"),
        ("item", {"item": "x" * 2000}, "set aside"),
    ],
)
def test_a_hard_case_gets_a_sentence(visitor, page, view, sentence):
    assert sentence in visitor.open(page, **view).text
    assert visitor.finding


def test_eight_visitors_at_once_get_what_they_would_get_alone(address, model):
    """All ask about one user and one item, so that only their edits tell their answers apart."""
    history, item = model.history("u20")["item_id"][:8].tolist(), model.recommend("u20")["item_id"][0]
    together = Barrier(len(history), timeout=90)

    def visit(gone):
        view = {"user": "u20", "pick": item, "edit": f"remove:{gone}"}
        with Caller(address) as caller:
            caller.open(**view)
            together.wait()
            return caller.open("attribution", **view)

    with ThreadPoolExecutor(len(history)) as pool:
        pages = list(pool.map(visit, history))
    for page, gone in zip(pages, history, strict=True):
        alone = model.edit(remove={"u20": [gone]}).compare_methods("u20", item).features
        for title, method in ("Shapley values", "shapley"), ("Integrated Gradients", "integrated-gradients"):
            assert page.column("attributions", title) == pytest.approx(alone[method], abs=1e-5)
