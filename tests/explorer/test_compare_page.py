"""A walk through the Compare page, checked against `compare`; and its findings against worked values."""

import pandas as pd
import pytest

from core import Recommender, Upload, compare, to_csv
from explorer.pages.compare import findings
from explorer.services import comparisons, lists, sources
from explorer.widgets import text


def said(sentence):
    return sentence[0].format(*sentence[1:])


@pytest.mark.browser
def test_the_walk(visitor, model, home):
    digest = model.data.digest[:24]
    published = Recommender.train(model.data, "kpar", device="cpu", settings={"epochs": 0.1, "serving_paths": 4})
    published.save(home / "cache" / "models" / digest / "kpar")
    theirs = model.recommend_all(k=3)[["user_id", "item_id", "rank"]].assign(rank=lambda rows: 4 - rows["rank"])
    found = compare(published, model)
    visitor.open("compare")
    assert f"kpar and kpar-plus share {text.percent(found.summary['overlap'])} of a top 10" in visitor.finding
    assert visitor.column("items-that-gain", "Change") == found.items.query("change > 0")["change"].tolist()
    visitor.click("Entities")
    visitor.select("among", "genre")
    losing = found.entities.query("relation == 'genre' and change < 0")["change"]
    assert visitor.column("entities-that-lose", "Change") == sorted(losing)

    visitor.click("Segments")
    segment = found.segments.iloc[0]
    visitor.click(visitor.rows("segments").first)
    assert visitor.ids("users") == found.users_in(segment["by"], segment["segment"])["user_id"].tolist()
    visitor.click("Show all users")
    assert visitor.ids("users") == found.users["user_id"].tolist()
    visitor.click(visitor.rows("users").nth(3))
    user = found.users["user_id"][3]
    for side, each in ("a", published), ("b", model):
        assert visitor.ids(f"list-{side}") == each.recommend(user)["item_id"].tolist()
    visitor.click(visitor.rows("list-a").nth(1))
    links = found.evidence(user, visitor.ids("list-a")[1]).query("kind == 'link'")
    assert visitor.column("link", "B") == pytest.approx(list(100 * links["attention_b"]), abs=0.051)

    visitor.select("side-a", "kprn (not trained)")
    assert "has not been trained" in visitor.finding and "Train it" in visitor.text
    visitor.select("side-a", "kpar-plus")
    assert "Both sides are kpar-plus" in visitor.finding

    (folder := home / "data" / "lists" / digest).mkdir(parents=True)
    theirs.to_parquet(folder / "in production.parquet")
    visitor.open("compare", angle="users", user="u7")
    assert "in production and kpar-plus share 100% of a top 3" in visitor.finding
    assert visitor.ids("list-a") == visitor.ids("list-b")[::-1] and "has no paths" in visitor.text


def test_lists_are_told_apart_from_a_live_model_of_their_name(ledger, model, monkeypatch):
    lists.add(ledger.data, "als", Upload("als.csv", to_csv(model.recommend_all(k=2)).encode()))
    monkeypatch.setattr(sources.Source, "scorers", {"als": "team:score"})
    assert comparisons.sides(ledger)[:2] == ["als.lists", "als"]
    assert comparisons.compared((ledger, "als.lists"), (ledger, "als.lists"), lambda *_: None).k == 2


def test_gains_name_every_leader():
    names = pd.Series(["x", "y", "z"])
    assert said(findings.gains(names, pd.Series([2, 2, -1]), "B")) == (
        "With B, x and y gain most, 2 places each; z loses most, 1 place."
    )
    assert said(findings.gains(names, pd.Series([0, 0, 0]), "B")) == "None gains or loses a place with B."


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ([1, 2], "hold the same items, in the same order"),
        ([2, 1], "hold the same items, in another order"),
        ([None, 2], "share 1 of 2 items"),
        ([9, None], "share none of 2 items"),
    ],
)
def test_one_user(second, words):
    both = pd.DataFrame({"rank_a": [1, 2], "rank_b": second}, dtype="Int64")
    assert said(findings.one_user("u", both, 2)) == f"For user u, the lists {words}."


def test_only_a_clear_segment_is_announced():
    rows = pd.DataFrame({"by": "age", "segment": ["few", "many"], "overlap": [0.1, 0.3], "clear": [False, True]})
    assert "differ most for many: they share 30%, against 50%" in said(findings.segments(rows, 0.5))
    assert "no segment" in said(findings.segments(rows.assign(clear=False), 0.5))


def test_the_evidence_that_moves_most_of_each_kind():
    rows = pd.DataFrame({"kind": ["link", "history item", "link"], "name": ["Ann", "Up", "Bo"]})
    rows = rows.assign(attention_a=[0.1, 0.5, 0.3], attention_b=[0.4, 0.25, 0.2], change=[0.3, -0.25, -0.1])
    assert said(findings.evidence(rows, "It")) == (
        "For It, attention moves most by history item on Up (50% to 25%), and by link on Ann (10% to 40%)."
    )
    assert "no evidence moves" in said(findings.evidence(rows.assign(change=0.001), "It"))
