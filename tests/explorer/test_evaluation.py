import shutil

import pytest
from playwright.sync_api import expect

from core import Report, evaluate

pytestmark = pytest.mark.browser


@pytest.fixture
def reports(home):
    return home / "data" / "reports"


@pytest.fixture(scope="module")
def report(model):
    models, settings = ["kpar-plus", "fact-ridge", "popularity"], {"kpar-plus": {"steps": 5}}
    return evaluate(model.data, models, "all", settings=settings, users=12, checks="all")


def test_an_evaluation_is_run_from_the_page_and_quoted_in_the_lab(visitor, model, reports, report):
    report.save(reports / "other-settings")
    assert "Measured on" not in visitor.open("lab").text
    shutil.rmtree(reports)
    visitor.click("Run a cold evaluation")
    assert "No model has been evaluated" in visitor.finding
    visitor.click("Run evaluation")
    expect(visitor.rows("leaderboard")).to_have_count(4, timeout=120_000)

    (made,) = map(Report.load, reports.iterdir())
    assert made.about.settings["kpar-plus"] == model.settings
    best = made.leaderboard.iloc[0]
    assert f"{best['ndcg@10']:.3f}" in visitor.finding
    assert best["model"] in visitor.rows("leaderboard").first.inner_text()
    cold = made.leaderboard.query("protocol == 'cold' and model == 'kpar-plus'")["ndcg@10"].item()
    assert f"nDCG@10 {cold:.2f} among them" in visitor.open("lab").text
    visitor.click("See the report")
    expect(visitor.rows("audiences")).to_have_count(4)


def test_a_cancelled_evaluation_leaves_no_report(visitor, reports):
    visitor.open("evaluation").click("Run evaluation")
    visitor.click("Cancel")
    expect(visitor.page.get_by_text("No model has been evaluated")).to_be_visible()
    assert not list(reports.glob("*")) and "ended early" not in visitor.text


def test_every_topic_of_a_saved_report_shows_its_figures(visitor, reports, report):
    report.save(reports / "mine")
    (reports / "not-a-report").mkdir()
    assert "random sample of up to 12" in visitor.open("evaluation", protocol="paper").text
    board = report.leaderboard.groupby("protocol")["ndcg@10"].max()
    own = "protocol == 'paper' and model == 'kpar-plus'"
    for topic, figure in {
        "Long tail": board["long-tail"],
        "Cold items": board["cold"],
        "Who is served": report.by_history.query(own)["ndcg@10"].iloc[0],
        "New visitors": report.short_histories.query(own)["ndcg@10"].iloc[0],
        "Does the graph help?": report.shuffled_graph.query(own)["shuffled"].item(),
        "Leaderboard": board["paper"],
    }.items():
        visitor.click(topic)
        assert f"{figure:.3f}" in visitor.finding, topic
    visitor.click("Cold items")
    chance = report.leaderboard.query("protocol == 'cold'")["chance"].iloc[0]
    assert f"A random order would get an nDCG@10 of {chance:.3f}" in visitor.text and "about 0" not in visitor.text
    visitor.click("Faithfulness")
    expect(visitor.page.locator(".js-plotly-plot")).to_have_count(2)


def test_a_badly_served_users_explanation_is_one_click_away(visitor, model, reports, report):
    report.save(reports / "mine")
    users = report.users.query("protocol == 'full' and model == 'kpar-plus'").set_index("user_id")["ndcg@10"]
    first = visitor.open("evaluation", figure="served").rows("users").first
    user = first.locator("td").first.inner_text()
    assert users[user] == users.min()
    visitor.click(first.get_by_text("Explain"))
    expect(visitor.rows("recommendations").first).to_contain_text(model.recommend(user)["name"].iloc[0])
    assert f"user={user}" in visitor.page.url
