from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from core import Dataset, KparError, Recommender, Report, evaluate, segments_of
from core.cli import main
from core.evaluation import segments
from core.evaluation.statistics import chance_of_shortfall
from tests.regions import planted_regions


@pytest.fixture(scope="module")
def data():
    return planted_regions()


@pytest.fixture(scope="module")
def report(data):
    return evaluate(data, ["item-knn", "popularity"], "full", by=["region", "plan", "shelf"])


def own(table):
    return table[table["model"] == "item-knn"]


def test_the_planted_segments_are_found_and_no_others(report):
    for table, planted in (report.user_segments, "Islands"), (report.item_segments, "Oddments"):
        assert own(table).query("clear")["segment"].tolist() == [planted] == own(table)["segment"].tolist()[:1]


@pytest.mark.parametrize("kind", ["user", "item"])
def test_with_shuffled_segments_hardly_any_is_announced(report, kind):
    """At a level of 1%, more than 4 in 100 would be chance once in three hundred times."""
    random, members = np.random.default_rng(0), report.tables["segments"].query("kind == @kind")
    tables = {name: own(report.tables[name]) for name in ("users", "items")}
    announced = 0
    for _ in range(100):
        shuffled = members.assign(segment=members.groupby("by")["segment"].transform(random.permutation))
        announced += getattr(segments, f"of_{kind}s")(tables | {"segments": shuffled})["clear"].any()
    assert announced <= 4


@pytest.mark.parametrize("size", [8, 40, 580])
def test_the_chance_of_a_shortfall_is_that_of_real_shuffles(size):
    random = np.random.default_rng(0)
    values = random.exponential(0.2, 600) * (random.random(600) < 0.5)
    gaps = values - values.mean()
    sums = random.permuted(np.tile(gaps, (10_000, 1)), axis=1)[:, :size].sum(1)
    for level in 0.03, 0.005:
        (chance,) = chance_of_shortfall(gaps, np.array([size]), np.quantile(sums, [level]))
        assert 0.7 * level < chance < (2 if size > 8 else 8) * level  # it is cautious about a handful


def test_a_few_users_who_all_score_zero_prove_nothing():
    scores = np.r_[np.zeros(6), np.tile([0, 0, 0.5], 100)]
    users = pd.DataFrame({"user_id": map(str, range(306)), "ndcg@10": scores})
    members = pd.DataFrame({"by": "c", "kind": "user", "id": users["user_id"], "segment": ["few"] * 6 + ["many"] * 300})
    users = users.assign(protocol="full", model="m", variant="", level=0)
    few = segments.of_users({"users": users, "segments": members}).set_index("segment").loc["few"]
    assert (few["value"], few["clear"]) == (0, False) and few["high"] > few["others"]


def test_a_user_segments_figures_are_its_users_means(data, report):
    users = report.users.set_index(["model", "user_id"])
    inside = data.users.index[data.users["region"] == "North"]
    mine, rival = (users.loc[name].loc[inside] for name in ("item-knn", "popularity"))
    row = own(report.user_segments).set_index("segment").loc["North"]
    for values, columns in (
        (mine["ndcg@10"], ["value", "low", "high"]),
        (mine["ndcg@10"] - rival["ndcg@10"], ["difference", "difference_low", "difference_high"]),
        (mine["novelty@10"], ["novelty@10", "novelty_low", "novelty_high"]),
    ):
        interval = stats.ttest_1samp(values, 0).confidence_interval()
        assert row[columns].tolist() == pytest.approx([values.mean(), *interval])
    assert row["others"] == pytest.approx(users.loc["item-knn"].drop(inside)["ndcg@10"].mean())
    assert (row["users"], row["rival"]) == (len(inside), "popularity")


def test_exposure_is_counted_from_the_lists(data, report):
    top, items = own(report.top).astype({"item_id": str}), own(report.tables["items"]).set_index("item_id")
    popularity, row = top["item_id"].map(items["popularity"]), own(report.exposure).iloc[0]
    novelty = -np.log2(popularity / len(data.users))
    means = [each.groupby(top["user_id"]).mean().mean() for each in (popularity, novelty)]
    shown = top["item_id"].value_counts().reindex(items.index, fill_value=0).to_numpy()
    gini = np.abs(shown[:, None] - shown).mean() / (2 * shown.mean())
    assert row[["popularity@10", "novelty@10", "concentration@10"]].tolist() == pytest.approx([*means, gini])

    shelf = segments_of(data, "shelf").query("segment == 'Shelf 1'")["id"]
    shares = top["item_id"].isin(shelf).groupby(top["user_id"]).mean()
    row, inside = own(report.item_segments).set_index("segment").loc["Shelf 1"], items[items.index.isin(shelf)]
    interval = stats.ttest_1samp(shares, 0).confidence_interval()
    assert row[["list_share", "list_share_low", "list_share_high"]].tolist() == pytest.approx(
        [shares.mean(), *interval]
    )
    assert row["choice_share"] == pytest.approx(inside["positives"].sum() / items["positives"].sum())
    assert row["low"] < row["value"] == pytest.approx(inside["hits"].sum() / inside["positives"].sum())


def test_an_older_report_opens_and_is_broken_down_as_far_as_it_can_be(data, report, tmp_path):
    users = report.tables["users"].drop(columns=["listed", "popularity@10", "novelty@10"])
    tables = {"users": users, "items": report.tables["items"].drop(columns="shown"), "runs": report.tables["runs"]}
    replace(report, tables=tables).save(tmp_path)
    older = Report.load(tmp_path)
    assert all(table.empty for table in (older.exposure, older.lists, older.top, older.user_segments))
    again = older.by(data, ["region", "plan", "shelf"])
    for name, lacking in ("user_segments", "novelty@10"), ("item_segments", "list_share"):
        assert_frame_equal(getattr(again, name).loc[:, :"clear"], getattr(report, name).loc[:, :"clear"])
        assert getattr(again, name)[lacking].isna().all()
    with pytest.raises(KparError, match="another dataset"):
        older.by(Dataset.load("sample"), "genre")


def test_a_report_that_the_last_release_saved_keeps_its_figures():
    fixtures = Path(__file__).parents[1] / "fixtures"
    report, data = Report.load(fixtures / "reports/format-2"), Recommender.load(fixtures / "format-2/kpar-plus").data
    assert report.leaderboard["ndcg@10"].tolist() == pytest.approx([0.63193765, 0.60626912])
    assert report.about.models == ["ease", "popularity"] and report.warnings == []
    assert report.by(data, "genre").item_segments["value"].notna().any()


def test_the_command_leads_with_the_worst_segment_also_of_a_saved_report(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    data.save("data")
    for line in "data --model item-knn --by Region --out report", "data --report report --by region":
        assert main(["evaluate", *line.split()]) == 0
        assert "user-segments\nUnder full: item-knn serves region: Islands worst" in capsys.readouterr().out
    assert main(["evaluate", "data", "--report", "report", "--by", "plan"]) == 0
    assert "serves no segment by plan clearly worse" in capsys.readouterr().out
