"""From a team's lists to "is it better, for whom, and why?", and none of it for guests."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from core import Dataset, Recommender, Report, Upload, evaluate, segment_verdict, split_tables
from explorer.pages.evaluation import findings
from explorer.services import datasets, lists, reports, sources
from tests.explorer.harness import WATCHED, Visitor, serving
from tests.explorer.test_without_browser import draw, text_of  # noqa: F401
from tests.regions import planted_regions

ISLANDS = "<b>*Islands*</b>"
SCORER = """
from core import Dataset
items = Dataset.load({data!r}).items.index
def score(histories):
    return [[sum(item[:2] == own[:2] for own in history) for item in items] for history in histories]
"""


def said(finding):
    return finding[0].format(*finding[1:])


@pytest.fixture(scope="module")
def data():
    data = planted_regions()
    data.users["region"] = data.users["region"].replace("Islands", ISLANDS)
    return data


def team_lists(train):
    return Recommender.train(Dataset.from_tables(train), "item-knn", settings={"shrink": 1}).recommend_all(20)


@pytest.mark.browser
def test_from_an_upload_to_the_worst_segment_and_one_customers_reasons(context, data, tmp_path):
    Recommender.train(data, "popularity").save(tmp_path / "shop")
    data.save(tmp_path / "tables")
    (tmp_path / "team.py").write_text(SCORER.format(data=str(tmp_path / "tables")))
    with serving(tmp_path, tmp_path / "shop", KPAR_SCORERS="live=team:score", PYTHONPATH=WATCHED) as address:
        visitor = Visitor(context, address).open("evaluation")
        page = visitor.page
        page.get_by_role("button", name="Score your own lists").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="train.csv").click()
        train = pd.read_csv(download.value.path())
        assert train.equals(split_tables(data)["train"])

        def upload(table):
            with visitor.redrawing():
                file = {"name": "live.csv", "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}
                visitor.widget("upload-lists").locator("input").set_input_files(file)

        theirs = team_lists(train).query("user_id != 'u0'")
        upload(theirs.drop(columns=["user_id"]))
        expect(page.get_by_role("alert")).to_contain_text("live.csv has no user_id column")
        upload(theirs)
        visitor.click(page.get_by_role("button", name="Remove kpar-plus"))
        visitor.click("Score the lists")
        expect(visitor.rows("beside")).to_have_count(3, timeout=90_000)

        (report,) = map(Report.load, (tmp_path / "data" / "reports").iterdir())
        row = report.lists.iloc[0]
        assert f"{row['value']:.3f} against {row['rival_value']:.3f}" in visitor.finding
        assert "1 user has no list" in visitor.text and f"live serves region: {ISLANDS} worst" in visitor.text

        visitor.click("See its users")
        islanders = set(data.users.index[data.users["region"] == ISLANDS])
        assert visitor.ids("segments")[0] == ISLANDS and set(visitor.ids("users")) == islanders
        user = visitor.ids("users")[2]
        visitor.click(visitor.rows("users").nth(2))
        listed = theirs.loc[theirs["user_id"] == user, "item_id"].tolist()[:10]
        assert visitor.ids("tested-list") == listed
        here = visitor.link
        visitor.click("Compare this user's lists")
        assert "A: live" in visitor.text and "B: popularity" in visitor.text and visitor.link["user"] == [user]
        visitor.open("evaluation", **here)
        visitor.click(visitor.rows("tested-list").nth(1).get_by_text("Why?"))
        assert {name: visitor.link[name] for name in ("model", "user", "pick")} == {
            "model": ["live"],
            "user": [user],
            "pick": [listed[1]],
        }
        assert listed[1] in visitor.finding and "Shapley values" in visitor.text

        visitor.open("evaluation", figure="segments").select("group", "Items by shelf")
        assert "shelf: Oddments worst" in visitor.finding
        assert all(item.startswith("odd") for item in visitor.ids("segment-items"))
        visitor.click("Exposure")
        shares = report.by(data, "shelf").item_segments.query("model == 'live'").set_index("segment")["list_share"]
        shown = dict(
            zip(
                visitor.rows("shares").locator("td:first-child").all_text_contents(),
                visitor.column("shares", "Share of the lists"),
                strict=True,
            )
        )
        assert shown == pytest.approx((100 * shares).to_dict(), abs=0.051)
        page.close()
    assert visitor.problems == []


def test_guests_see_no_lists_and_nothing_made_from_them(draw, monkeypatch):  # noqa: F811
    source = sources.find("sample")
    frame = pd.DataFrame({"user_id": source.data.users.index[:3], "item_id": source.data.items.index[0]})
    lists.add(source.data, "secret", Upload("a.csv", frame.to_csv(index=False).encode()))
    evaluate(source.data, [], users=20, lists={"secret": frame}).save(reports.reports_folder() / "ours")
    reports.start(source, [], protocol=["full"], lists=lists.saved_for(source.data))
    view = {"data": "sample", "report": "ours", "figure": "lists", "measured": "secret"}
    app = draw("evaluation", **view)
    assert "Evaluation of secret" in text_of(app) and "<b>secret</b> reaches" in text_of(app)

    monkeypatch.delenv("KPAR_PROXY_GUARDS")
    app = draw("evaluation", **view)
    assert "secret" not in text_of(app) and "No model has been evaluated" in text_of(app)
    assert not app.get("file_uploader") and not app.get("download_button") and lists.saved_for(source.data) == {}
    with pytest.raises(ValueError, match="read-only"):
        lists.add(source.data, "mine", Upload("a.csv", b""))
    lists.remove(source.data, "secret")
    assert [file.name for file in lists.lists_folder(source.data).iterdir()] == ["secret.parquet"]
    assert "not open to guests" in text_of(draw("evaluation", data="added:ledger", figure="segments"))


def test_the_link_to_compare_names_the_lists_and_not_the_live_model_of_their_name(draw, model, monkeypatch):  # noqa: F811
    monkeypatch.setenv("KPAR_SCORERS", "als=team:score")
    lists.add(model.data, "als", Upload("als.csv", model.recommend_all(3).to_csv(index=False).encode()))
    evaluate(model.data, [], lists={"als": model.recommend_all(3)}).save(reports.reports_folder() / "ours")
    app = draw("evaluation", model="kpar-plus", figure="lists")
    assert "side-a=als.lists&" in app.get("page_link")[0].proto.query_string


def test_lists_are_named_safely_and_go_with_their_dataset(ledger):
    upload = Upload("a.csv", b"user_id,item_id\nu1,b1\n")
    for name in "../up", "ease", "":
        with pytest.raises(ValueError, match="name"):
            lists.add(ledger.data, name, upload)
    lists.add(ledger.data, lists.name_for("ease.2024.csv"), upload)
    assert lists.saved_for(ledger.data)["ease lists"].open().values.tolist() == [["u1", "b1", 1]]
    folder = lists.lists_folder(ledger.data)
    datasets.delete(ledger)
    assert not folder.exists()


@pytest.mark.parametrize("length", [5, 20])
def test_every_topic_draws_short_leaked_and_older_reports(draw, data, length):  # noqa: F811
    data.save(sources.datasets_folder() / "regions")
    today = Recommender.train(data, "item-knn", settings={"shrink": 1}).recommend_all(length)
    report = evaluate(data, ["popularity"] * (length == 20), lists={"today": today})
    report.save(reports.reports_folder() / "new")
    older = evaluate(data, "popularity")
    users = older.tables["users"].drop(columns=["popularity@10", "novelty@10"])
    Report(older.about, {"users": users} | {x: older.tables[x] for x in ("items", "runs")}).save(
        reports.reports_folder() / "old"
    )
    for name, figure, group in (
        *(("new", figure, "region") for figure in ("leaderboard", "lists", "segments", "exposure", "served")),
        ("new", "segments", "shelf"),
        ("old", "segments", "region" if length == 5 else "shelf"),
    ):
        shown = text_of(draw("evaluation", data="added:regions", report=name, figure=figure, group=group))
        assert "kpar-finding" in shown and "nan" not in shown
        assert shown.count("seen the test part") == (name == "new")


def test_the_findings_say_what_the_tables_hold(data):
    theirs = team_lists(split_tables(data)["train"])
    report = evaluate(data, "popularity", lists={"live": theirs.query("user_id != 'u0'")}, by=["region", "plan"])
    row, rows = report.lists.iloc[0], report.user_segments.query("model == 'live'")
    assert said(findings.against_ours(row)).startswith("live is clearly ahead of popularity, the best of the models")
    assert "clearly behind" in said(findings.against_ours(row.replace(row["difference"], -1)))
    assert f"For the other 239, nDCG@10 is {row['value'] * 240 / 239:.3f}" in said(findings.with_lists(row))
    worst = rows.iloc[0]
    assert said(segment_verdict(rows)) == (
        f"live serves region: {ISLANDS} worst: nDCG@10 is {worst['value']:.3f} for its {worst['users']} users, and"
        f" {worst['others']:.3f} for the others, a gap that chance would rarely make (p<0.001)."
    )
    beside_a_lower = rows.assign(value=rows["value"].where(rows["clear"], 0))
    assert "clearly worse than the others: nDCG" in said(segment_verdict(beside_a_lower))
    assert "no segment by plan clearly worse" in said(segment_verdict(rows.query("by == 'plan'")))
    assert said(segment_verdict(rows.assign(p_value=None))).startswith("Too few users")
