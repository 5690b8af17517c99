"""`kpar explore --scorer`, on a real server: why did this customer get that, and what if the scorer fails?"""

import sys

import pytest

from core import Recommender
from tests.als import Als
from tests.explorer.grocer import grocer
from tests.explorer.harness import APP, Visitor, serving
from tests.explorer.wire import Caller

TEAM = """
import time
import numpy as np
import pandas as pd
from core import Recommender
from tests.als import Als

score = Als(Recommender.load("shop").data)

def partial(histories):
    return pd.DataFrame(score(histories), columns=list(score.column)).drop(columns="g2")

def flaky(histories):
    if "g27" in histories[0]:
        time.sleep(60)
    if "g28" in histories[0]:
        raise KeyError("<b>g28</b>")
    return score(histories) * (np.nan if "g29" in histories[0] else 1e-5)
"""


@pytest.fixture(scope="module")
def als():
    return Recommender.from_scorer(grocer().data, Als(grocer().data), "als")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    grocer().save(folder / "shop")
    (folder / "team.py").write_text(TEAM)
    (folder / "unnamed.py").write_text("open('ran', 'w')\ndef score(histories): ...")
    scorers = "--scorer als=team:score --scorer flaky=team:flaky --scorer partial=team:partial --timeout 2"
    shell = f"exec '{sys.executable}' -P -m core explore shop {scorers} --port $PORT"
    settings = {"PYTHONPATH": str(APP.parents[1]), "STREAMLIT_SERVER_HEADLESS": "true"}
    with serving(folder, shell=shell, **settings) as address:
        yield address
    assert not (folder / "ran").exists()
    assert "Traceback" not in (log := "".join(file.read_text() for file in folder.glob("*.log"))), log


@pytest.fixture
def analyst(context, server):
    yield (visitor := Visitor(context, server))
    visitor.page.close()
    assert visitor.problems == []


@pytest.mark.browser
def test_why_did_this_customer_get_that(analyst, als):
    analyst.open().pick("user", "u7")
    top = als.recommend("u7")
    assert analyst.ids("recommendations") == top["item_id"].tolist()
    assert analyst.column("recommendations", "Score") == pytest.approx(top["score"], abs=6e-3)

    analyst.click(analyst.rows("recommendations").nth(1))
    why = als.explain_history("u7", item := top["item_id"][1])
    assert analyst.finding.startswith(f"{why.items['name'][0]} counts most for {item}: without it, the score falls")
    falls = [float(word.strip(".").replace("−", "-")) for word in analyst.finding.split()[-3::2]]
    again = als.edit(remove={"u7": why.items["item_id"][:1]}).rank("u7", [item])["score"].item()
    assert falls == pytest.approx([why.score, again], abs=6e-4)
    assert analyst.column("history-items", "Removal effect") == pytest.approx(why.items["removal_effect"], abs=6e-4)
    assert set(why.context["entity_name"]) < set(analyst.node_labels("graph"))
    assert "context only: they are not the reasons of als" in analyst.text and "attention" not in analyst.text

    analyst.click("Smallest change")
    change = als.smallest_change("u7", item)
    assert analyst.finding.endswith(f"from rank 2 to rank {change.new_rank}.")
    analyst.click("Try it as a what-if")
    assert f"now ranks {change.new_rank}." in analyst.text
    analyst.click("Undo")

    analyst.click("Why not?")
    analyst.pick("other", last := als.recommend("u7", k=100)["item_id"].iloc[-1])
    assert analyst.finding.startswith(f"{last} is outscored") and f"beat {top['item_id'][9]} for" in analyst.finding

    analyst.click("Attribution")
    comparison = als.compare_methods("u7", item)
    shapley = comparison.attributions["shapley"].ranked["attribution"]
    assert analyst.column("attributions", "Shapley values") == pytest.approx(shapley, abs=6e-4)
    analyst.click("Which is right?")
    falls = comparison.standings["fall_when_masked"]
    assert analyst.column("standings", "Fall when removed") == pytest.approx(falls, abs=6e-4)
    assert "path" not in analyst.text and "logit" not in analyst.text


@pytest.mark.browser
def test_a_what_if_can_buy_an_item_of_the_history_again(analyst):
    model = grocer()
    oldest = model.history("u7")["item_id"].iloc[-1]
    analyst.open(model="kpar-plus", user="u7", question="what-if", repeats="yes").pick("add", oldest)
    again = model.edit(add={"u7": [oldest]}).recommend("u7", repeats=True)
    assert analyst.column("recommendations", "Score") == pytest.approx(again["score"], abs=6e-4)
    assert again["score"].tolist() != pytest.approx(model.recommend("u7", repeats=True)["score"], abs=2e-3)
    assert f"choosing again {oldest}." in analyst.text and "just now" in analyst.rows("history").first.inner_text()
    analyst.pick("add", oldest)
    assert analyst.link["edit"] == [f"again:{oldest}"]


@pytest.mark.parametrize(
    ("item", "sentence"),
    [("g27", "gave no answer within its timeout of 2 s."), ("g28", "raised KeyError: '<b>g28</b>'."), ("g29", "NaN")],
)
def test_a_failing_scorer_gets_a_sentence_and_the_explorer_goes_on(server, item, sentence):
    with Caller(server) as caller:
        page = caller.open(model="flaky", who="visitor", liked=item)
        assert len(page.notices) == 1 and sentence in page.text and "<b>" not in page.notices[0]
        assert not page.of("exception") and "Start afresh" in page.buttons
        page = caller.open(model="flaky", who="visitor", liked="g1")
        assert not page.notices and "g1 counts most" in page.text and "0.000." not in page.text


def test_every_page_opens_on_a_live_model(server):
    views = [(file.parent.name, {}) for file in APP.with_name("pages").glob("*/page.py") if file.parent.name != "user"]
    views += [("", {"question": question}) for question in ("when", "why-not", "what-if", "smallest-change")]
    views += [("item", {"about": about}) for about in ("audience", "similar")]
    views += [("overview", {"topic": topic}) for topic in ("exposure", "training")]
    views += [("attribution", {"look": "compare"}), ("attribution", {"look": "deletion", "over": "20"})]
    views += [(path, {"who": "visitor"}) for path in ("", "attribution")]
    with Caller(server) as caller:
        for path, view in views:
            page = caller.open(path, model="als", **{"side-a": "kpar-plus"}, **view)
            assert not page.of("exception") and not page.notices, (path, view)


def test_an_item_that_the_scorer_does_not_know_is_said_to_have_no_score(server):
    with Caller(server) as caller:
        for path, view in ("", {}), ("", {"question": "why-not", "other": "g2"}), ("attribution", {}):
            page = caller.open(path, model="partial", who="visitor", liked="g1", pick="g2", **view)
            assert "The model gives g2 no score." in page.text and not page.notices
        for path, view in ("", {"question": "when", "pick": "g2"}), ("item", {"about": "audience", "item": "g2"}):
            page = caller.open(path, model="partial", **view)
            assert not page.of("exception") and not page.notices


def test_a_link_cannot_name_code(server):
    with Caller(server) as caller:
        page = caller.open(model="x=unnamed:score", scorer="x=unnamed:score", KPAR_SCORERS="x=unnamed:score")
        assert "which is not here" in page.notices[0] and "not the reasons of als" in page.text


@pytest.mark.parametrize("data", ["opened", "sample", ""])
def test_a_guest_sees_nothing_of_a_live_model(server, data):
    with Caller(server, guest=True) as guest:
        for path in "", "attribution":
            page = guest.open(path, data=data, model="als", user="u7")
            assert not [box for box in page.of("selectbox") if {"als", "flaky"} & set(box.options)]
            assert not any(secret in guest.received for secret in (b"team:", b"flaky", b"Aisle", b"live model"))
