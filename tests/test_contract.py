"""What every model promises, whatever it is made of."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from core import MODELS, Dataset, KparError, Recommender
from tests.oracles import all_logits
from tests.synthetic import director_of, planted, tangled, tangled_tables


def train(data, name, effort=0.0, seed=0, device="cpu"):
    """An `effort` of 0 is a few steps; 0.5 is enough for the planted data."""
    known = MODELS[name].settings.model_fields
    if "steps" in known:
        settings = {"steps": 3 + int(60 * effort)}
    elif "batches" in known:
        settings = {"epochs": 0.3 + 8 * effort, "width": 16}
    elif "epochs" in known:
        settings = {"epochs": 0.03 + 2.5 * effort, "serving_paths": 6}
    else:
        settings = {}
    return Recommender.train(data, name, seed, device, settings)


@cache
def on_tangled(name):
    return train(tangled(), name, effort=0.05)


@pytest.fixture(params=list(MODELS))
def name(request):
    return request.param


@pytest.fixture
def fitted(name):
    return on_tangled(name)


def scores(model, repeats=False):
    return model.recommend_all(k=1000, repeats=repeats).set_index(["user_id", "item_id"])["score"].sort_index()


def assert_usable(model):
    found = scores(model)
    assert len(found) == len(model.data.users) * len(model.data.items) - len(model.data.interactions)
    assert found.between(0, 1).all()
    if model.abilities.paths:
        for (user, item), score in found.iloc[[0, len(found) // 2, -1]].items():
            why = model.explain(user, item)
            assert why.score == pytest.approx(score, abs=1e-5)
            assert why.paths["attention"].between(0, 1).all()


def test_unknown_ids_are_named(fitted):
    for ask in (
        lambda: fitted.recommend("nobody"),
        lambda: fitted.recommend("u1", only=["nobody"]),
        lambda: fitted.audience("nobody"),
        lambda: fitted.explain("u1", "nobody"),
    ):
        with pytest.raises(KparError, match="nobody"):
            ask()


def test_a_list_is_ordered_and_leaves_out_the_history(fitted):
    found = fitted.recommend("u1", k=5)
    assert found["rank"].tolist() == [1, 2, 3, 4, 5]
    assert found["score"].is_monotonic_decreasing
    assert not set(found["item_id"]) & set(fitted.history("u1")["item_id"])


def test_users_and_items_without_interactions(name):
    data = tangled()
    first_and_last = data.interactions["user"].isin([0, len(data.users) - 1])
    assert_usable(train(replace(data, events=data.interactions[~first_and_last]), name))


def test_no_knowledge_graph(name):
    assert_usable(train(Dataset.from_tables(tangled_tables()[0]), name))


def test_data_too_small_to_validate_on(name):
    pairs = pd.DataFrame({"user_id": ["a", "a", "b"], "item_id": ["x", "y", "x"]})
    assert_usable(train(Dataset.from_tables(pairs), name))


def test_saving_and_loading_changes_no_score(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = Recommender.load(tmp_path / "model", "cpu")
    pd.testing.assert_series_equal(scores(loaded), scores(fitted), check_exact=True)
    assert (loaded.name, loaded.settings) == (fitted.name, fitted.settings)


def test_the_same_seed_gives_the_same_model(name):
    again = train(tangled(), name, effort=0.05)
    pd.testing.assert_series_equal(scores(again), scores(on_tangled(name)), check_exact=True)


def test_a_score_does_not_depend_on_its_batch(fitted):
    together = scores(fitted)
    for (user, item), score in together.sample(8, random_state=0).items():
        assert fitted.recommend(user, only=[item])["score"].item() == pytest.approx(score, abs=1e-5)
    audience = fitted.audience("i3").set_index("user_id")["score"]
    assert len(audience) > 5
    np.testing.assert_allclose(audience, together[:, "i3"][audience.index], atol=1e-5)


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].model.abilities.paths])
def test_explanations_agree_with_the_list_and_follow_real_edges(fitted):
    chosen, facts = ({*table.itertuples(index=False, name=None)} for table in tangled_tables())
    kinds = set()
    for user in "u0", "u1", "u2":
        for row in fitted.recommend(user, k=4, reasons=2).itertuples():
            why = fitted.explain(user, row.item_id)
            assert why.score == pytest.approx(row.score, abs=1e-5)
            texts = why.reasons(2)["text"].tolist()
            of_paths = [text for text in row.reasons if text in texts]
            assert of_paths == texts[: len(of_paths)] and row.reasons[0] == why.reason
            assert {*row.reasons} - {*texts} <= {*why.prior_parts["text"], "No single path speaks for it"}
            for path in why.paths.itertuples():
                start, first, middle, end = path.nodes
                kinds.add(path.via)
                assert (start, end) == (user, row.item_id)
                assert (user, first) in chosen
                if path.via == "entity":
                    assert {(first, path.relations[1], middle), (end, path.relations[2], middle)} <= facts
                else:
                    both = {person for person, item in chosen if item == first and (person, end) in chosen}
                    assert middle in both if path.via == "user" else path.people == len(both)
    assert "entity" in kinds
    assert len(kinds) == 2


def shows_paths(model):
    assert len(model.explain("u1", model.recommend("u1")["item_id"][0]).paths)


def masks_paths(model):
    assert len(model.similar("i3"))
    ablation = model.attribute("u1", "i22", "feature-ablation").features.set_index("group")["attribution"]
    effect = model.explain("u1", "i22").groups["removal_effect"]
    np.testing.assert_allclose(ablation[effect.index[:5]], effect[:5], atol=1e-6)
    assert effect.abs().max() > 0
    assert model.attribute("u1", "i22", "integrated-gradients").converged


def opens_paths(model):
    inside = model.inside_path("u1", "i22")
    assert inside.tokens["attribution"].sum() == pytest.approx(inside.gap, abs=1e-4)


def serves_visitors(model):
    twin = model.recommend(history=model.history("u1")["item_id"])
    np.testing.assert_allclose(twin["score"], model.recommend("u1")["score"], atol=1e-5)
    assert model.recommend(history=[], k=3)["score"].between(0, 1).sum() == 3


def scores_new_items(model):
    facts = model.facts("i22")[["relation", "entity_id"]].itertuples(index=False, name=None)
    twin, cold = (
        x.set_index("user_id")["score"].sort_index() for x in (model.audience(facts=facts), model.audience("i22"))
    )
    pd.testing.assert_series_equal(twin, cold, atol=1e-5)
    moved = (scores(model.edit(add_facts={"i0": [("genre", "G0")]})) - scores(model)).abs() > 1e-5
    sharing = {"i0", *model.facts(entity="G0")["item_id"]}
    assert {"i0"} <= set(moved[moved].index.get_level_values("item_id")) <= sharing


def sums_over_the_history(model):
    model.view.require("history_sums")
    why = model.explain_history("u1", model.recommend("u1")["item_id"][0])
    total = why.items["contribution"].sum()
    assert (total if why.sum_is_logit else np.log1p(total)) == pytest.approx(why.logit, rel=1e-5) and why.logit > 0


def follows_histories(model):
    history, before = model.history("u1")["item_id"], scores(model)
    why = model.explain_history("u1", "i22")
    without = [all_logits(model.edit(remove={"u1": [gone]})).loc["u1", "i22"] for gone in why.items["item_id"][:2]]
    np.testing.assert_allclose(why.logit - why.items["removal_effect"][:2], without, atol=1e-4)
    if model.name == "buy-again":  # only the items of the history move
        return np.testing.assert_array_less(
            before["u1", "i22"], scores(model.edit(add={"u1": ["i22"]}), True)["u1", "i22"]
        )
    for gone in history[:2], history:
        change = (scores(model.edit(remove={"u1": gone})) - before).abs()
        assert change.notna().all()
        assert change["u1"].max() > 1e-6
        assert change.drop("u1").max() < 1e-6


USES = {
    "paths": shows_paths,
    "masks": masks_paths,
    "opens_paths": opens_paths,
    "new_visitors": serves_visitors,
    "new_items": scores_new_items,
    "history_edits": follows_histories,
    "history_sums": sums_over_the_history,
}


@pytest.mark.parametrize("ability", USES)
def test_an_ability_works_or_is_refused_in_a_sentence(fitted, ability):
    if getattr(fitted.abilities, ability):
        USES[ability](fitted)
    else:
        with pytest.raises(KparError, match=f"^The model {fitted.name} .*\\.$"):
            USES[ability](fitted)


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].model.abilities.paths])
def test_contributions_add_up_or_are_left_out(fitted):
    why = fitted.explain("u1", "i22")
    assert len(why.paths)
    if fitted.abilities.adds_up:  # against the list's score, which is added up by other code
        logit = all_logits(fitted).loc["u1", "i22"]
        assert why.prior + why.paths["contribution"].sum() == pytest.approx(logit, abs=1e-4)
        assert abs(why.paths["contribution"].sum()) > 1e-3
    else:
        assert why.prior is None
        assert why.paths["contribution"].isna().all()


@cache
def planted_hit_rate(name):
    """How often a user's first recommendation among the warm films is by the director whom they follow."""
    data = planted()
    warm = data.items.index[data.interactions["item"].unique()]
    first = train(data, name, effort=0.5).recommend_all(k=1, only=warm)
    return (first["user_id"].map(director_of) == first["item_id"].map(director_of)).mean()


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name not in ("popularity", "recent-popularity", "buy-again")]
)
def test_beats_popularity_on_planted_data(name):
    assert planted_hit_rate(name) > planted_hit_rate("popularity") + 0.25


@pytest.mark.gpu
def test_trains_on_a_gpu_and_opens_on_a_cpu(name, tmp_path):
    assert_usable(train(Dataset.from_tables(tangled_tables()[0]), name, device="cuda"))
    model = train(tangled(), name, effort=0.05, device="cuda")
    assert_usable(model)
    for ability, use in USES.items():
        if getattr(model.abilities, ability):
            use(model)
    model.save(tmp_path / "model")
    pd.testing.assert_series_equal(scores(Recommender.load(tmp_path / "model", "cpu")), scores(model), atol=1e-4)


def test_every_missing_ability_has_its_sentence(fitted):
    assert {*USES, "adds_up"} == set(asdict(fitted.abilities))
    for ability, has_it in asdict(fitted.abilities).items():
        assert (fitted.lacks(ability) is None) == has_it
    with pytest.raises(KparError, match="Unknown ability 'flying'"):
        fitted.lacks("flying")
