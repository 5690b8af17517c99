import math

import numpy as np
import pandas as pd
import pytest
import torch

from core import KparError, Recommender
from core.explain.wording import through_entity
from core.serving.ids import IdIndex
from tests.oracles import all_logits, chosen_pairs
from tests.synthetic import COLD_EACH, FILMS_EACH, director_of, planted


def test_prior_and_contributions_add_up_to_the_logit_of_any_batch(model):
    logits = all_logits(model)
    for user in logits.index[::4]:
        for item in logits.columns[::2]:
            why = model.explain(user, item)
            assert why.prior + why.paths.contribution.sum() == pytest.approx(float(logits.loc[user, item]), abs=1e-4)
            if len(why.paths):
                assert why.paths.attention.sum() + why.sink_attention == pytest.approx(1)
                assert why.groups.contribution.sum() == pytest.approx(why.paths.contribution.sum())


def test_lists_explanations_and_a_reloaded_model_agree(model, tmp_path):
    model.save(tmp_path / "model")
    reloaded, everyone = Recommender.load(tmp_path / "model", "cpu"), model.recommend_all(k=5)
    for user in ["u0", "u4", "u17"]:
        listed = model.recommend(user, k=5)
        for other in everyone[everyone.user_id == user], reloaded.recommend(user, k=5):
            assert other.item_id.tolist() == listed.item_id.tolist()
            np.testing.assert_allclose(other.score, listed.score, atol=1e-6)
        for row in listed.itertuples():
            alone = model.recommend(user, only=[row.item_id]).score[0]
            assert [alone, reloaded.explain(user, row.item_id).score] == pytest.approx([row.score] * 2, abs=1e-6)


def test_paths_of_one_history_are_those_found_among_many(plus):
    scorer, graph = plus.view.scorer, plus.view.graph
    rows, items = torch.cartesian_prod(graph.everyone.users, graph.catalogue).T.contiguous()
    together = scorer.paths(graph.everyone, rows, items)
    alone = [
        scorer.paths(graph.everyone.take(user), torch.zeros_like(graph.catalogue), graph.catalogue)
        for user in graph.everyone.users.split(1)
    ]
    assert sum(len(paths.value) for paths in alone) == len(together.value)
    torch.testing.assert_close(torch.cat([paths.logit for paths in alone]), together.logit, atol=1e-5, rtol=0)


@pytest.mark.parametrize("k", [1, 10])
def test_a_list_is_an_ordinary_dataframe_of_the_callers_own(plus, k):
    for ask in lambda: plus.recommend("u5", k=k, reasons=2), lambda: plus.recommend_all(k=k):
        listed = ask()
        plain = pd.DataFrame(listed.to_dict("list"))
        pd.testing.assert_frame_equal(listed, plain)
        listed.loc[0, ["name", "rank", "score"]] = "other", 0, 0.0
        listed.columns.name = "mine"
        pd.testing.assert_frame_equal(ask(), plain)
    assert plus.recommend("u5", only=[], reasons=1).shape == (0, 8)


def test_lists_are_the_best_unseen_items(model):
    logits, chosen = all_logits(model), chosen_pairs(model.data)
    for user, listed in model.recommend_all(k=4).groupby("user_id"):
        unseen = logits.loc[user, [item for item in logits if (user, item) not in chosen]]
        assert listed.item_id.tolist() == unseen.sort_values(ascending=False, kind="stable").index[:4].tolist()
        assert listed["rank"].tolist() == [1, 2, 3, 4]


def test_removal_effect_is_the_fall_when_one_path_is_masked(plus):
    why = plus.explain("u5", "i1")
    paths = why.paths
    for masked, path in paths.iterrows():
        rest = paths.contribution.drop(masked).sum() / (1 - path.attention)
        assert path.removal_effect == pytest.approx(why.logit - why.prior - rest, abs=1e-9)
    assert len(paths) > 3 and paths.removal_effect.is_monotonic_decreasing


def test_without_evidence_the_score_is_the_prior(plus):
    why = plus.explain("loner", "i3")
    assert (len(why.paths), why.sink_attention, why.logit) == (0, 1, why.prior)
    assert why.score == pytest.approx(1 / (1 + math.exp(-why.prior)))
    assert len(plus.recommend(history=[])) == 10


def test_similarity_is_what_the_paths_add_for_a_history_of_one(model):
    others = [item for item in model.data.items.index if item != "i4"]
    each = {item: model.explain_similarity("i4", item) for item in others}
    added = {item: why.paths.contribution.sum() for item, why in each.items() if len(why.paths)}
    similar = model.similar("i4", k=5)
    assert similar.similarity.tolist() == pytest.approx(sorted(added.values(), reverse=True)[:5], abs=1e-5)
    assert similar.similarity.tolist() == pytest.approx([added[item] for item in similar.item_id], abs=1e-5)
    assert model.similar("island").empty
    if model.abilities.new_visitors:
        assert each["i1"].logit == pytest.approx(model.explain(None, "i1", history=["i4"]).logit)


def test_fans_of_a_director_get_that_directors_films_for_that_reason():
    model = Recommender.train(planted(), device="cpu", settings={"steps": 200})
    first, named = [], []
    for user in model.data.users.index[::4]:
        history = model.history(user).item_id
        unseen = FILMS_EACH - sum(director_of(item) == director_of(user) for item in history)
        listed = model.recommend(user, k=unseen, reasons=1)
        assert unseen > COLD_EACH
        first += [director_of(item) == director_of(user) for item in listed.item_id]
        named += [f"also directed by {director_of(user)}" in reasons[0] for reasons in listed.reasons]
    assert np.mean(first) == 1
    assert np.mean(named) == 1


@pytest.mark.parametrize(
    ("into", "out_of", "sentence"),
    [
        ("writer", "writer", "shares its writer X with B"),
        ("actor", "director", "has X as its actor, while B has X as its director"),
        ("Genres", "Genres", "shares its genre X with B"),
        ("categories", "categories", "shares its category X with B"),
        ("series", "series", "shares its series X with B"),
        ("has_publisher", "has_publisher", "shares its publisher X with B"),
        ("http://example.org/ns/film.film.directed_by",) * 2 + ("is directed by X, like B",),
        ("sungBy", "composer", "is sung by X, while B has X as its composer"),
        ("belongs to", "belongs to", "belongs to X, like B"),
    ],
)
def test_sentences_use_the_datas_own_relations(into, out_of, sentence):
    assert through_entity(into, "X", out_of, "B") == sentence


def test_mistakes_get_one_clear_line(plus):
    for mistake, message in [
        (lambda: plus.recommend("nobody"), "Unknown user id 'nobody'"),
        (lambda: plus.explain("u1", "ISLAND"), "'island' has the id 'island'"),
        (lambda: plus.recommend(), "either a user or a history"),
        (lambda: plus.recommend("u1", k=0), "at least 1"),
        (lambda: plus.audience(facts=[("colour", "red")]), "Unknown relation 'colour'"),
        (lambda: plus.attribute("u5", "i1", "magic"), "Unknown method 'magic'"),
        (lambda: plus.attribute("loner", "i1"), "No path"),
    ]:
        with pytest.raises(KparError, match=message):
            mistake()


@pytest.mark.parametrize("count", [-1, 2.5, "3", None])
def test_a_count_that_is_none_is_refused(plus, count):
    for mistake in [
        lambda: plus.recommend("u1", count),
        lambda: plus.recommend("u1", reasons=count),
        lambda: plus.audience("i1", count),
        lambda: plus.similar("i1", count),
        lambda: plus.why_not("u1", "i23", count),
        lambda: plus.smallest_change("u1", "i23", count),
        lambda: plus.suggest_facts("i1", count),
        lambda: plus.search("item", "", count),
        lambda: plus.faithfulness(count),
        lambda: Recommender.train(plus.data, "popularity", seed=count),
    ]:
        with pytest.raises(KparError, match="whole number"):
            mistake()


def test_numpy_integers_serve_as_counts_and_seeds(plus, tmp_path):
    Recommender.train(plus.data, "popularity", seed=np.int64(3)).save(tmp_path / "model")
    model = Recommender.load(tmp_path / "model")
    assert (model.seed, len(model.recommend("u1", np.int64(2)))) == (3, 2)


def test_a_lone_id_is_one_id_and_a_number_stands_for_its_text(plus):
    view = plus.edit(new_items={1: [], 2: [], 12: []})
    for lone in "12", 12, np.int64(12):
        assert view.describe("item", lone).id.tolist() == ["12"]
        assert view.recommend("u1", only=lone).item_id.tolist() == ["12"]
        assert view.search("item", lone).id[0] == "12"
    assert set(plus.faithfulness(3, "attention").method) == {"attention", "random"}
    with pytest.raises(KparError, match="already is an item with the id '1'"):
        plus.edit(new_items={1: [], "1": []})


def test_ranks_come_in_the_order_asked(model):
    listed = model.recommend("u1", k=8)
    assert model.rank("u1", listed.item_id)["rank"].tolist() == listed["rank"].tolist()
    np.testing.assert_allclose(model.rank("u1", listed.item_id[::-1]).score, listed.score[::-1], atol=1e-6)


def test_every_question_can_be_asked_of_a_filtered_list(model):
    facts = model.facts()
    for entity, relation in ("G0", None), ("P0", None), ("P0", facts.query("entity_id == 'P0'").relation.iloc[0]):
        having = facts[(facts.entity_id == entity) & ((facts.relation == relation) | (relation is None))].item_id
        within, everything = {"entity": entity, "relation": relation}, model.recommend("u5", k=100).item_id
        listed = model.recommend("u5", k=100, **within).item_id.tolist()
        assert listed == everything[everything.isin(having)].tolist()
        assert model.rank("u5", listed, **within)["rank"].tolist() == [*range(1, len(listed) + 1)]
        for rank, item in enumerate(listed, 1):
            answer = model.why_not("u5", item, k=1, **within)
            assert answer.rank == rank and (rank == 1 or answer.rival.item_id == listed[0])
        outside = everything[~everything.isin(having)].iloc[0]
        assert model.why_not("u5", outside, **within).verdict == "filtered"
        assert model.rank("u5", outside, **within)["rank"].isna().all()
        edited = model.edit(remove={"u5": model.history("u5").item_id[:2]})
        moves = edited.moves("u5", model, k=100, **within)
        assert moves.item_id.tolist() == edited.recommend("u5", k=100, **within).item_id.tolist()
        assert moves.sort_values("rank_before").item_id.tolist() == listed
    assert model.recommend("u5", entity="G0", relation=relation).empty
    assert model.why_not("u5", outside, only=[]).verdict == "filtered"


@pytest.mark.parametrize("within", [{}, {"entity": "G0"}])
def test_the_smallest_change_keeps_its_promise_when_an_addition_is_taken_back(plus, within):
    taken_back = 0
    for user in plus.data.users.index[::2]:
        added = set(plus.recommend(user, k=2, **within).item_id)
        view = plus.edit(add={user: added})
        for item in view.recommend(user, k=2, **within).item_id:
            change = view.smallest_change(user, item, k=2, reopen=added, **within)
            if gone := set(change.items.item_id):
                taken_back += bool(gone & added)
                after = plus.edit(add={user: added - gone}, remove={user: gone - added})
                assert after.rank(user, item, **within)["rank"][0] == change.new_rank > 2
    assert taken_back


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Go", "Go (1999)"),
        ("pi", "Pi (1998)"),
        ("up 2009", "Up (2009)"),
        ("Up (2009)", "Up (2009)"),
        ("wall-e", "WALL·E (2008)"),
        ("wall e", "WALL·E (2008)"),
        ("Matrix, The", "The Matrix (1999)"),
        ("matrix", "The Matrix (1999)"),
        ("The Godfather", "Godfather, The (1972)"),
        ("amelie", "Amélie (Le fabuleux destin) (2001)"),
        ("mash", "M*A*S*H (1970)"),
        ("C", "C"),
        ("3", "3 (2010)"),
        ("4", "Up (2009)"),
        ("+", "C++"),
        ("Dune (1984)", "Dune (1984)"),
        ("Dune", "Dune (2021)"),
    ],
)
def test_a_whole_title_is_found_before_more_popular_ones(typed, name):
    names = ["Dune (1984)", "Dune (2021)", "Go (1999)", "Pi (1998)", "Up (2009)", "WALL·E (2008)", "The Matrix (1999)"]
    names += ["Godfather, The (1972)", "Amélie (Le fabuleux destin) (2001)", "M*A*S*H (1970)", "C", "3 (2010)", "C++"]
    names += ["Fargo Pinup (2009)", "Wall Street", "The Matrix Reloaded", "The Godfather II", "Amelie's Smash 4"]
    items = IdIndex("item", pd.DataFrame({"name": names}).rename(index=str))
    assert names[items.search(typed, np.arange(len(names)), 1)[0]] == name
