"""Every page, drawn by Streamlit's AppTest, so that a machine with no Chromium checks them too."""

import re
import shutil
from dataclasses import replace
from datetime import date
from html import escape
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from core import Dataset, Recommender, evaluate
from explorer import shell
from explorer.pages.overview import exporting
from explorer.services import jobs, reports, sources
from tests.explorer.grocer import FAD, grocer, log
from tests.explorer.harness import APP


@pytest.fixture
def draw(ledger, home, monkeypatch):
    """Opens a page on the bookshop's model. Jobs are queued, but not run."""
    monkeypatch.setenv("KPAR_MODEL", str(home / "bookshop"))
    monkeypatch.setattr(jobs.Queue, "_start_runner", lambda queue: None)

    def drawn(page, **view):
        app = AppTest.from_file(APP, default_timeout=120)
        app.query_params.update(view)
        app.run()
        if page != "user":
            app.switch_page(f"pages/{page}/page.py").run()
        assert not app.exception
        return app

    return drawn


def text_of(app):
    return "\n".join(each.proto.body for each in app.main.get("html") if "<style>" not in each.proto.body)


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


@pytest.mark.parametrize("page", shell.PAGES)
def test_each_page_states_a_finding(draw, model, page):
    if page == "evaluation":
        evaluate(model.data, "popularity").save(reports.reports_folder() / "mine")
    said = text_of(draw(page))
    assert ("<h1>User</h1>" in said) == (page == "user")
    assert "kpar-finding" in said and "kpar-notice" not in said


def test_a_view_has_room_for_a_choice_in_every_control_of_every_page(draw):
    code = "".join(file.read_text("utf-8") for file in APP.parent.rglob("*.py"))
    names = set(re.findall(r'(?:state\.(?:get|one_of)\(|controls\.\w+\("[^"]*", )"([a-z-]+)"', code))
    assert len(names) > 50
    assert "kpar-notice" not in text_of(draw("user", **{f"other-{name}": "x" for name in names}))


def test_a_live_models_large_export_is_not_sent_to_a_command_that_cannot_open_it(draw, model, monkeypatch):
    monkeypatch.setattr(exporting, "_MOST_ROWS", 1)
    assert "kpar recommend MODEL" in text_of(draw("overview", topic="export"))
    live = Recommender.from_scorer(model.data, lambda histories: [range(len(model.data.items))] * len(histories), "als")
    monkeypatch.setattr(sources, "open_scorer", lambda *_: live)
    monkeypatch.setenv("KPAR_SCORERS", "als=team:score")
    said = text_of(draw("overview", topic="export"))
    assert "recommend_all(10)" in said and "kpar recommend" not in said


def test_an_export_of_few_rows_from_a_vast_catalogue_is_left_to_the_command(draw, monkeypatch):
    assert "The file holds" in text_of(draw("overview", topic="export"))
    monkeypatch.setattr(exporting, "_MOST_SCORES", 100)
    assert "kpar recommend MODEL" in text_of(draw("overview", topic="export"))


def test_a_model_without_paths_explains_an_audience_and_offers_a_way_into_the_lab(draw, model):
    Recommender.train(model.data, "item-knn").save(sources.find("opened").model_folder("item-knn"))
    assert "from what counts most" in text_of(draw("item", model="item-knn", about="audience"))
    app = draw("lab", model="item-knn")
    assert "cannot score an item from its facts" in text_of(app)
    press(app, "Switch to kpar-plus")
    assert "Your new item" in text_of(app)


def test_every_folder_of_pages_is_in_the_menu():
    assert {file.parent.name for file in APP.parent.glob("pages/*/page.py")} == set(shell.PAGES)


@pytest.mark.parametrize(("page", "label"), [("user", "Train it"), ("evaluation", "Run evaluation")])
def test_a_press_starts_nothing_once_its_dataset_is_deleted(draw, ledger, page, label):
    app = draw(page, data=ledger.key, model="ease")
    shutil.rmtree(ledger.location)
    press(app, label)
    assert sources.job_queue().jobs() == [] and label not in [button.label for button in app.button]
    assert "The dataset “ledger” is not on this server" in text_of(app) and "added:" not in text_of(app)


@pytest.mark.parametrize(("page", "label"), [("user", "Train it"), ("evaluation", "Run evaluation")])
def test_a_press_starts_nothing_on_other_data_of_the_same_name(draw, ledger, model, page, label):
    app = draw(page, data=ledger.key, model="ease")
    replace(model.data, events=model.data.events.iloc[1:]).save(ledger.location, force=True)
    press(app, label)
    assert sources.job_queue().jobs() == []
    press(app, label)
    assert [job.request.digest for job in sources.job_queue().jobs()] == [ledger.data.digest]


def test_a_second_evaluation_waits_its_turn_and_a_cancel_is_acknowledged_at_once(draw, ledger):
    app = draw("evaluation", data=ledger.key)
    press(app, "Run evaluation")
    app.pills[0].set_value(["popularity"])
    press(app, "Run evaluation")
    assert len(ledger.jobs()) == 2 and "Waiting for 1 earlier job" in text_of(app)
    press(app, "Cancel")
    assert "Cancelled: " in text_of(app) and "Waiting" not in text_of(app)
    assert [job.request.options["models"] for job in ledger.jobs()] == [["popularity"]]


def test_a_link_to_a_report_that_is_gone_says_so(draw, model):
    evaluate(model.data, "popularity").save(reports.reports_folder() / "mine")
    assert "The report that this link names is not here" in text_of(draw("evaluation", report="theirs"))


def test_a_damaged_dataset_offers_ways_out_that_work(draw, ledger, model):
    model.save(sources.SAMPLES[0].model_folder("kpar-plus"))
    Path(ledger.location, "triples.parquet").unlink()
    app = draw("user", data=ledger.key)
    assert "is damaged" in text_of(app) and app.get("page_link")
    press(app, "Open Sample films")
    assert "kpar-finding" in text_of(app) and "is damaged" not in text_of(app)


def test_datasets_of_one_name_are_told_apart_in_words(draw, model):
    model.data.save(sources.datasets_folder() / "bookshop")
    assert {"bookshop (opened)", "bookshop (added)"} < set(draw("data").sidebar.selectbox[0].options)


def test_a_guest_sees_the_sample_shop_at_once_even_if_its_retrained_model_is_damaged(draw, monkeypatch):
    monkeypatch.delenv("KPAR_PROXY_GUARDS")
    assert "Top 10" in text_of(draw("user", data="sample-shop")) and not sources.job_queue().jobs()
    sources.SAMPLES[1].model_folder("kpar-plus").mkdir(parents=True)
    shown = text_of(draw("user", data="sample-shop"))
    assert "Top 10" in shown and "comes with the sample is shown instead" in shown


@pytest.fixture
def timed(draw):
    """The view of an added dataset with times, whose model is trained."""
    grocer().data.save(sources.datasets_folder() / "grocer")
    grocer().save(sources.find("added:grocer").model_folder("kpar-plus"))
    return {"data": "added:grocer"}


@pytest.mark.parametrize(
    ("page", "view", "words"),
    [
        ("user", {"user": "u1", "repeats": "yes", "pick": "g4"}, "The list includes repeats"),
        ("user", {"user": "u1", "question": "when", "pick": "g7", "edit": f"add:{FAD}"}, "kpar-timeline"),
        ("user", {"who": "visitor", "liked": "g1", "question": "when", "edit": "dislike:g4"}, "and dislikes g4"),
        ("user", {"user": "u1", "question": "why-not", "other": "g2"}, "was disliked"),
        ("user", {"who": "visitor", "question": "when"}, "Nothing in this history"),
        ("item", {"item": FAD, "about": "audience"}, "Why user"),
        ("attribution", {"user": "u1", "pick": "g4", "look": "inside"}, "The repeat path is not listed"),
        ("overview", {"topic": "training"}, "40 dislikes (rated below 2.5) are left out"),
    ],
)
def test_pages_on_a_log_name_its_question_and_last_day(draw, timed, page, view, words):
    said = text_of(draw(page, **timed, **view))
    assert words in said and "kpar-notice" not in said and FAD not in said
    assert f"“calendar”: a score is {escape(grocer().score_meaning)}. “Today” is 30 Jun 2024" in said


@pytest.mark.parametrize(
    ("name", "settings"), [("kpar-plus", {"question": "next", "steps": 2}), ("kpar", {"epochs": 0.1})]
)
def test_a_timeline_of_positions(draw, name, settings):
    events = log().assign(position=log().groupby("user_id")["timestamp"].rank(method="dense")).drop(columns="timestamp")
    (data := Dataset.from_tables(events)).save(sources.datasets_folder() / "ordered")
    Recommender.train(data, name, settings=settings).save(sources.find("added:ordered").model_folder(name))
    said = text_of(draw("user", data="added:ordered", model=name, user="u1", question="when", edit="add:g0"))
    assert "<small>1</small><small>4.5</small><small>8</small>" in said and "Today" not in said


def test_a_calendar_report_has_its_row_for_known_items(draw, timed):
    evaluate(grocer().data, "buy-again", "calendar", repeats=True).save(reports.reports_folder() / "mine")
    for figure in "leaderboard", "served":
        said = text_of(draw("evaluation", **timed, protocol="calendar-known", figure=figure))
        assert "only the items that had been chosen by then" in said and "choosing it again is a positive" in said


def test_the_controls_of_time_reach_the_jobs(draw, timed):
    app = draw("evaluation", **timed)
    app.toggle[0].set_value(True).run()
    assert "buy-again" in app.pills[0].value and "full" not in app.pills[1].options
    app.date_input[0].set_value(date(2024, 6, 1))
    press(app, "Run evaluation")
    assert "calendar from 2024-06-01 with repeats" in text_of(app)
    app = draw("overview", **timed, topic="training")
    app.radio[0].set_value("next")
    press(app, "Train again, in place of this model")
    tested, trained = (job.request.options for job in sources.job_queue().jobs())
    assert (tested["test_from"], tested["repeats"], trained["settings"]) == ("2024-06-01", True, {"question": "next"})


def test_the_lab_quotes_a_cold_report_whatever_its_question(draw, model):
    report = evaluate(model.data, "kpar-plus", "cold", settings={"steps": 1})
    settings = {"kpar-plus": model.settings | {"question": "auto"}}
    replace(report, about=replace(report.about, settings=settings)).save(reports.reports_folder() / "mine")
    assert "Measured on" in text_of(draw("lab"))
