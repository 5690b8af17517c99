"""The User page, checked against the model that it shows."""

import pytest

pytestmark = pytest.mark.browser


def test_pick_a_user_select_a_recommendation_and_click_a_node(visitor, model):
    visitor.open().pick("user", "u14")
    top = model.recommend("u14")
    assert visitor.ids("recommendations") == top["item_id"].tolist()
    assert visitor.rows("history").count() == len(model.history("u14"))

    visitor.click(visitor.rows("recommendations").nth(1))
    why = model.explain("u14", top["item_id"][1])
    assert why.item_name in visitor.finding and f"Score {why.score:.3f}" in visitor.text
    assert visitor.rows("paths-all").count() == len(why.groups)

    graph = visitor.widget("graph").locator(".kpar-graph")
    visitor.widget("graph").get_by_label("Zoom out").click()
    zoom = graph.evaluate("(root) => root.network.getScale()")
    entity = why.groups[why.groups["via"] == "entity"].iloc[0]
    visitor.click_node("graph", f"entity:{entity['middle_id']}")
    assert entity["label"] in visitor.widget("details").inner_text()
    assert visitor.rows("paths-selected").count() == entity["paths"]
    assert graph.evaluate("(root) => root.network.getScale()") == zoom
    assert graph.evaluate("(root) => root.data.nodes.some((node) => node.kind && !root.isLit(node))")

    edge = graph.evaluate("(root) => root.data.edges.find((edge) => edge.id.startsWith('entity:')).id")
    visitor.click_edge("graph", edge)
    assert visitor.link["node"] == [edge] and "→" in visitor.widget("details").inner_text()
    visitor.click_node("graph", f"entity:{entity['middle_id']}")

    visitor.click("Open the entity")
    assert sorted(visitor.ids("entity-items")) == sorted(model.facts(entity=entity["middle_id"])["item_id"])
    visitor.click("User")
    assert visitor.ids("recommendations") == top["item_id"].tolist()


def test_filter_why_not_and_smallest_change(visitor, model):
    visitor.open(user="u14").pick("only", "Genre 1")
    assert visitor.ids("recommendations") == (
        model.recommend("u14", only=model.facts(entity="Genre 1")["item_id"])["item_id"].tolist()
    )
    visitor.click(visitor.widget("only").get_by_label("Clear"))

    ranking = model.recommend("u14", k=11)
    visitor.click("Why not?")
    visitor.pick("other", ranking["item_id"][10])
    assert "it ranks 11" in visitor.finding.lower() and ranking["name"][9] in visitor.finding
    visitor.pick("other", model.history("u14")["item_id"][0])
    assert "already chosen" in visitor.finding
    visitor.pick("other", "Island")
    assert "unreachable" in visitor.finding

    visitor.click("Smallest change")
    change = model.smallest_change("u14", ranking["item_id"][0])
    assert f"from rank 1 to rank {change.new_rank}" in visitor.finding
    visitor.click("Try it as a what-if")
    assert ranking["item_id"][0] not in visitor.ids("recommendations")


def test_what_if_with_undo_and_its_link(new_visitor, model):
    visitor, gone = new_visitor().open(user="u14", question="what-if"), model.history("u14")["item_id"][0]
    removed = model.edit(remove={"u14": [gone]})
    both = removed.edit(add={"u14": ["b47"]}).recommend("u14")["item_id"].tolist()
    visitor.click(visitor.rows("history").first.get_by_role("button"))
    visitor.pick("add", "b47")
    assert visitor.ids("recommendations") == both

    other = new_visitor()
    with other.redrawing():
        other.page.goto(visitor.page.url)
    assert other.text == visitor.text

    visitor.click("Undo")
    assert visitor.ids("recommendations") == removed.recommend("u14")["item_id"].tolist()
    with visitor.redrawing():
        visitor.page.go_back()
    assert visitor.ids("recommendations") == both


def test_undo_takes_back_an_edit_that_cancelled_another(visitor, model):
    first, second = model.history("u14")["item_id"][:2]
    visitor.open(user="u14", question="what-if", edit=[f"remove:{first}", f"remove:{second}"]).pick("add", first)
    assert visitor.ids("recommendations") == model.recommend("u14", without=[second])["item_id"].tolist()
    assert first in visitor.ids("history") and "After 1 edit," in visitor.finding
    visitor.click("Undo")
    assert not {first, second} & set(visitor.ids("history"))


def test_a_new_visitor_types_what_they_like(visitor, model):
    visitor.open().click("New visitor")
    field = visitor.widget("like").locator("input")
    field.fill("book 45")
    field.press("Enter")  # before the server has answered
    visitor.rows("liked").filter(has_text="Book 45").wait_for()
    visitor.click(visitor.rows("liked").first.get_by_role("button"))
    liked = [*model.example().liked[1:], "b45"]
    assert visitor.ids("recommendations") == model.recommend(history=liked)["item_id"].tolist()


def test_a_member_of_an_audience_opens_as_themselves_after_a_new_visitor(visitor, model):
    member = model.audience("b20")["user_id"][0]
    visitor.open("item", who="visitor", liked="b1", item="b20", about="audience", node=f"asker:{member}")
    visitor.click("Open the user")
    assert visitor.link["user"] == [member] and "who" not in visitor.link


def test_the_paths_stand_beside_their_graph_on_a_wide_screen(visitor):
    visitor.page.set_viewport_size({"width": 1680, "height": 1000})
    graph, paths = (each.bounding_box() for each in map(visitor.open().widget, ("graph", "paths-all")))
    assert paths["x"] >= graph["x"] + graph["width"] and paths["y"] < graph["y"] + graph["height"]
