"""A walk through the Item, Attribution, Lab and Overview pages, checked against the model that they show."""

import pytest

from core import mean_curves, standings

pytestmark = pytest.mark.browser


def test_item(visitor, model):
    visitor.open("item").pick("item", "Book 20")
    assert {"Book 20", *model.facts("b20")["entity_name"]} < set(visitor.node_labels("graph"))

    visitor.click("Audience")
    assert visitor.ids("audience") == model.audience("b20")["user_id"].tolist()
    assert f"estimated {model.reach('b20').users} of" in visitor.finding
    visitor.click("Ranks it highest")
    users = model.audience("b20", by="rank")["user_id"].tolist()
    assert visitor.ids("audience") == users
    visitor.click(visitor.rows("audience").nth(2))
    assert users[2] in visitor.node_labels("graph")

    visitor.click("Similar items")
    similar = model.similar("b20")
    assert visitor.ids("similar") == similar["item_id"].tolist()
    assert {"Book 20", similar["name"][0]} < set(visitor.node_labels("graph"))

    visitor.pick("entity", "Cleo")
    assert f"{model.driven_by('Cleo').recommended} places" in visitor.finding
    assert visitor.rows("entity-items").locator("small").all_inner_texts() == ["author"] * 8


def test_attribution(visitor, model):
    item = model.recommend("u14")["item_id"][0]
    comparison = model.compare_methods("u14", item)
    visitor.open("attribution", user="u14")
    assert f"{comparison.agreement['attention']['integrated-gradients']:.2f}" in visitor.finding
    assert visitor.column("attributions", "Shapley sampling") == pytest.approx(comparison.features["shapley"], abs=6e-4)
    assert "under 1% of the gap" in visitor.text and "every path faded out" in visitor.text
    visitor.widget("scatter").locator(".point").first.wait_for()

    visitor.click("Graph")
    visitor.select("second", "Feature Ablation")
    assert visitor.finding.startswith("Feature Ablation puts")

    visitor.click("Inside a path")
    visitor.click(visitor.rows("path-list").nth(1))
    opened = model.inside_path("u14", item, 1)
    assert visitor.column("tokens", "Attribution") == pytest.approx(opened.tokens["attribution"], abs=6e-4)
    assert visitor.column("self-attention", "Link") == pytest.approx(100 * opened.heat_map()["reads_2"], abs=0.51)

    visitor.click("Which is right?")
    for tab, curves in ("This pair", comparison.deletion), ("20 random users", mean_curves(model.faithfulness(20))):
        if tab != "This pair":
            visitor.click(tab)
        falls = standings(curves)["fall_when_masked"]
        assert visitor.column("standings", "Fall when masked") == pytest.approx(falls, abs=6e-3)


def test_lab(visitor, model):
    visitor.open("lab").pick("add-a", "Genre 3")
    facts = list({*model.example().facts, ("genre", "Genre 3")})
    assert f"estimated {model.reach(facts=facts).users} of" in visitor.finding
    assert visitor.ids("audience") == model.audience(facts=facts)["user_id"].tolist()
    visitor.click_node("graph", "item:Your new item")
    assert "Your new item" in visitor.widget("details").inner_text() and "Open the item" not in visitor.text

    visitor.click("Real cold item")
    visitor.click("Each fact's effect")
    assert visitor.column("effects", "Reach") == model.fact_effects("cold")["reach_change"].tolist()
    visitor.click("Suggestions")
    visitor.click(visitor.rows("suggestions").first.get_by_role("button"))
    best = model.suggest_facts("cold").iloc[0]
    assert f"estimated {best['reach_with']} of" in visitor.finding
    visitor.click("Compare variants")
    assert f"estimated {best['reach_with']} users and variant B {best['reach_without']};" in visitor.finding

    visitor.open("lab", start="known", base="b20")
    visitor.click(visitor.rows("facts-a").filter(has_text="Cleo").get_by_role("button"))
    edited = model.edit(remove_facts={"b20": [("author", "Cleo")]})
    assert f"estimated {edited.reach('b20').users} of" in visitor.finding
    assert f"against {model.reach('b20').users} before" in visitor.finding

    visitor.click("Clone")
    clone = list(model.facts(model.example().item_id)[["relation", "entity_id"]].itertuples(False, None))
    assert visitor.ids("audience") == model.audience(facts=clone)["user_id"].tolist()

    visitor.open("lab", start="trial", base="b20")
    assert f"{model.cold_trial('b20').hits} of the" in visitor.finding and "saw this item in training" in visitor.text


def test_overview(visitor, model):
    overview = model.overview()
    visitor.open("overview")
    assert f"{model.counts()['interactions']:,}" in visitor.text
    assert f"through {overview.relations['relation'][0].replace('(people)', 'people')} drive" in visitor.finding
    assert visitor.ids("entities") == overview.entities["entity_id"].tolist()
    assert visitor.ids("entities-corrected")[0] == overview.entities.set_index("entity_id")["drive_per_item"].idxmax()
    visitor.click("Never recommended")
    assert visitor.ids("never-recommended") == overview.never_recommended["item_id"].tolist()
    visitor.click("Training")
    assert visitor.column("training", "Step") == model.curve["step"].tolist()
    visitor.widget("loss").locator(".point").first.wait_for()
