"""A comparison against plain sets, worked values and a planted segment."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core import Dataset, KparError, Recommender, compare, to_csv
from core.cli import main
from tests.synthetic import tangled, tangled_tables


def lists_of(**items):
    rows = [(user, item, rank) for user, own in items.items() for rank, item in enumerate(own, 1)]
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rank"])


def tops(model, k):
    return model.recommend_all(k).groupby("user_id")["item_id"].agg(list).to_dict()


@pytest.fixture(scope="module")
def found(both):
    return compare(both["kpar"], both["kpar-plus"], k=5)


def test_every_table_against_sets(both, found):
    a, b = (tops(both[name], 5) for name in ("kpar", "kpar-plus"))
    for row in found.users.itertuples():
        first, second = a[row.user_id], b[row.user_id]
        depths = [len({*first[:depth]} & {*second[:depth]}) / depth for depth in range(1, 6)]
        assert (row.overlap, row.agreement) == pytest.approx((depths[-1], np.mean(depths)))
        assert row.same_first == (first[0] == second[0]) and row.history == len(both["kpar"].history(row.user_id))
    assert found.users["overlap"].is_monotonic_increasing and len(found.users) == len(a)
    assert 0 < found.summary["overlap"] == pytest.approx(found.users["overlap"].mean()) and found.notes == []
    for row in found.items.itertuples():
        first, second = ({user for user, items in side.items() if row.item_id in items} for side in (a, b))
        counts = len(first), len(second), len(second - first), len(first - second), len(second) - len(first)
        assert (row.places_a, row.places_b, row.gained, row.lost, row.change) == counts
    facts = both["kpar"].facts().groupby(["relation", "entity_id"])["item_id"].agg(set)
    for row in found.entities.itertuples():
        first, second = (sum(len(facts[row.relation, row.entity_id] & {*x}) for x in side.values()) for side in (a, b))
        assert (row.places_a, row.change, row.share_b) == (first, second - first, second / (5 * len(b)))


def test_one_user_side_by_side_and_the_evidence(both, found):
    user, models = "u5", [both["kpar"], both["kpar-plus"]]
    table = found.side_by_side(user)
    assert set(table["item_id"]) == {item for model in models for item in tops(model, 5)[user]}
    evidence = found.evidence(user, item := table["item_id"][0]).set_index(["kind", "id"])
    for side, model in zip("ab", models, strict=True):
        assert table[f"rank_{side}"].tolist() == model.rank(user, table["item_id"])["rank"].tolist()
        paths = model.explain(user, item).paths
        for kind, own in ("history item", paths.groupby("history_item_id")), ("link", paths.groupby("middle_id")):
            rows = evidence.loc[kind]
            assert rows[f"contribution_{side}"].sum() == pytest.approx(paths["contribution"].sum())
            expected = own["attention"].sum().filter(rows.index) / paths["attention"].sum()
            assert len(expected) and rows[f"attention_{side}"][expected.index].tolist() == pytest.approx(list(expected))
    assert evidence["change"].abs().is_monotonic_decreasing and found.evidence("loner", item).empty


def test_a_model_agrees_with_its_own_export_and_has_no_evidence_against_it(plus, tmp_path):
    (tmp_path / "lists.csv").write_text(to_csv(plus.recommend_all(k=3)))
    found = compare(tmp_path / "lists.csv", plus, users=7)
    assert (found.summary["identical"], found.summary["users"], found.k) == (1, 7, 3) and len(found.notes) == 2
    outside = plus.data.users.index.difference(found.compared)[0]
    assert found.side_by_side(outside)[["rank_a", "rank_b"]].to_numpy().tolist() == [[1, 1], [2, 2], [3, 3]]
    assert compare(plus, tmp_path / "lists.csv", users=7).compared.equals(found.compared)
    with pytest.raises(KparError, match="has no paths"):
        found.evidence(outside, "i1")


def test_a_note_counts_the_chosen_items_that_only_the_lists_may_hold(plus):
    user = plus.example().user_id
    lists = lists_of(**{user: [*plus.history(user)["item_id"][:2], plus.recommend(user)["item_id"][0], "unknown"]})
    for sides in (lists, plus), (plus, lists):
        assert "Of the 4 places of lists, 2 hold what the user has chosen already" in compare(*sides).notes[-1]
    assert not any("chosen already" in note for note in compare(lists, plus, repeats=True).notes)


def test_lists_of_other_lengths_users_and_items_without_data():
    found = compare(lists_of(u="abc", v="a", w="ab", x="a"), lists_of(u="cbd", v="abc", w="ab", y="a"))
    assert found.users[["user_id", "shared"]].to_numpy().tolist() == [["v", 1], ["u", 2], ["w", 2]]
    assert found.users["overlap"].tolist() == [1 / 3, 2 / 3, 1] and found.summary["identical"] == 1 / 3
    assert found.side_by_side("u").fillna(0)[["rank_a", "rank_b"]].T.to_numpy().tolist() == [[1, 2, 3, 0], [0, 2, 1, 3]]
    assert found.entities.empty and found.segments.empty and sum("left out: 1." in x for x in found.notes) == 2
    with pytest.raises(KparError, match=r"lists \(B\) has no list for the user 'x'"):
        found.side_by_side("x")
    with pytest.raises(KparError, match="A side is a model"):
        compare(None, lists_of(v="a"))
    with pytest.raises(KparError, match="no user in common"):
        compare(lists_of(u="a"), lists_of(v="a"))


def test_two_trainings_meet_by_ids():
    choices, facts = tangled_tables()
    more = pd.DataFrame({"user_id": ["a newcomer", *(f"u{n}" for n in range(1, 21))], "item_id": "a hit"})
    old, new = (
        Recommender.train(Dataset.from_tables(x, facts), "popularity") for x in (choices, pd.concat([more, choices]))
    )
    found = compare(old, new)
    assert found.items.iloc[0][["item_id", "places_a", "places_b"]].tolist() == ["a hit", 0, 11]
    assert pd.isna(found.side_by_side("u0").set_index("item_id")["rank_a"]["a hit"]) and "out: 1." in found.notes[0]


def test_a_planted_segment_is_found_and_a_shuffled_one_is_not():
    data, random = tangled(), np.random.default_rng(0)
    region = np.where(np.arange(len(data.users)) % 3, "south", "north")
    first = {user: [f"i{n}" for n in random.permutation(20)[:4]] for user in data.users.index}
    second = {
        user: ["i23", "i22", "i21", own[0]] if place == "north" else own[: random.integers(3, 5)]
        for (user, own), place in zip(first.items(), region, strict=True)
    }
    data = replace(data, users=data.users.assign(region=region, shuffled=random.permutation(region)))
    found = compare(lists_of(**first), lists_of(**second), data)
    clear = found.segments[found.segments["clear"]]
    assert clear[["by", "segment", "users", "overlap"]].to_numpy().tolist() == [["region", "north", 11, 0.25]]
    lost = pd.Series([x for user in data.users.index[::3] for x in first[user][1:]]).value_counts()
    assert clear["gains_most"].item() in ("i21", "i22", "i23") and lost[clear["loses_most"].item()] == lost.max()
    assert set(found.users_in("region", "north")["user_id"]) == set(data.users.index[::3])


def test_the_command(both, tmp_path, monkeypatch, capsys):
    def run(words, status=0):
        assert main(["compare", *words.split()]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    for name, model in both.items():
        model.save(name)
    both["kpar"].recommend_all().to_parquet("live.parquet")
    found = compare(both["kpar"], both["kpar-plus"])
    assert all(f"\n{title}\n" in run("kpar kpar-plus").out for title in ("items that gain", "entities that lose"))
    assert run("live.parquet kpar-plus --table users --output csv").out == to_csv(found.users)
    assert json.loads(run("kpar kpar-plus --output json").out)["overlap"] == pytest.approx(found.summary["overlap"])
    assert run("kpar kpar-plus --user u3 --output csv").out == to_csv(found.side_by_side("u3"))
    assert len(pd.read_csv(io.StringIO(run("kpar kpar-plus --user u3 --item i1 --output csv").out))) > 1
    assert "sample of 5 of the 31" in run("live.parquet live.parquet --users 5").err
    assert "without --data" in run("live.parquet live.parquet --table entities", 1).err
    for words, status in ("kpar gone", 1), ("kpar .", 1), ("kpar kpar --users 0", 1), ("kpar kpar --item i1", 2):
        assert len(run(words, status).err.splitlines()) == 1
