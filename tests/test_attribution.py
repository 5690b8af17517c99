"""Captum's answers against closed forms, and the counterfactual questions against scoring again."""

from itertools import permutations

import numpy as np
import pytest

from core.explain import attribution, counterfactual

USER, ITEM = "u5", "i1"


def logit_with(why, groups):
    """From the printed table alone: attention is shared out again among what is left, and the sink."""
    kept = why.groups.loc[list(groups)]
    mass = kept.attention.sum() + why.sink_attention
    return why.prior + (kept.contribution.sum() / mass if mass else 0)


def test_ablation_equals_the_closed_form(model):
    why, found = model.explain(USER, ITEM), model.attribute(USER, ITEM, "feature-ablation").features
    expected = [why.logit - logit_with(why, why.groups.index.drop(group)) for group in found.group]
    np.testing.assert_allclose(found.attribution, expected, atol=1e-6)
    np.testing.assert_allclose(why.groups.removal_effect, expected, atol=1e-6)


def test_shapley_values_sum_to_the_gap_repeat_and_approach_the_exact_ones(model, monkeypatch):
    first, again = (model.attribute(USER, ITEM, "shapley") for _ in range(2))
    assert first.features.attribution.sum() == pytest.approx(first.gap, abs=1e-5)
    assert first.gap == pytest.approx(model.explain(USER, ITEM).paths.contribution.sum())
    assert first.features.attribution.tolist() == again.features.attribution.tolist()

    item = next(item for item in model.data.items.index if len(model.explain("u0", item).groups) == 3)
    why, exact = model.explain("u0", item), np.zeros(3)
    for order in permutations(range(3)):
        exact[list(order)] += np.diff([logit_with(why, order[:size]) for size in range(4)]) / 6
    monkeypatch.setattr(attribution, "_SHAPLEY_SAMPLES", 600)
    sampled = model.attribute("u0", item, "shapley").features.attribution
    np.testing.assert_allclose(sampled, exact, atol=0.1 * np.abs(exact).max())


def test_integrated_gradients_converge(model):
    found = model.attribute(USER, ITEM)
    assert found.converged and abs(found.gap) > 1e-3
    assert found.baseline == pytest.approx(model.explain(USER, ITEM).prior)


def test_integrated_gradients_equal_the_integral_worked_by_hand(plus):
    why = plus.explain(USER, ITEM)
    said, share, sink = why.groups.contribution, why.groups.attention, why.sink_attention
    # With every gate at t, the paths add t Σsaid / (t Σshare + sink).
    mass = 1 - sink
    expected = said * -np.log(sink) / mass - share * said.sum() * (-np.log(sink) - mass) / mass**2
    np.testing.assert_allclose(plus.attribute(USER, ITEM).features.attribution, expected, rtol=1e-3, atol=1e-5)


def test_paths_beyond_the_limit_become_one_feature(plus, monkeypatch):
    monkeypatch.setattr(attribution, "MOST_FEATURES", 2)
    why, found = plus.explain(USER, ITEM), plus.attribute(USER, ITEM, "contribution")
    assert found.features.group.tolist()[2:] == [-1]
    assert found.features.paths.sum() == len(why.paths)
    assert found.delta == pytest.approx(0, abs=1e-9)


def test_token_attributions_account_for_the_whole_path(model):
    why = model.explain(USER, ITEM)
    for row in why.paths.drop_duplicates("via").index:
        inside = model.inside_path(USER, ITEM, row)
        assert inside.tokens.attribution.sum() == pytest.approx(why.logit - inside.baseline, abs=1e-4)
        np.testing.assert_allclose(inside.self_attention.groupby(["head", "reader"]).attention.sum(), 1, atol=1e-5)


def test_deletion_curves_mask_each_methods_top_groups(model):
    why, curves = model.explain(USER, ITEM), model.compare_methods(USER, ITEM).deletion.set_index(["method", "top"])
    top = why.groups.attention.nlargest(2).index
    assert curves.loc[("attention", 2)].tolist() == pytest.approx(
        [why.logit - logit_with(why, why.groups.index.drop(top)), why.logit - logit_with(why, top)], abs=1e-6
    )


def test_faithfulness_removes_the_most_attended_history_items(model):
    table = model.faithfulness(users=12, methods=["attention"]).query("method == 'attention' and top == 3")
    for row in table.itertuples():
        attended = model.explain(row.user_id, row.item_id).paths.groupby("history_item_id").attention.sum()
        listed = model.recommend(row.user_id, without=attended.nlargest(3).index)
        assert row.drops_out == (row.item_id not in set(listed.item_id))
    assert len(table) > 8


def test_the_smallest_change_holds_when_scored_again_and_has_nothing_to_spare(model):
    found = 0
    for user in model.data.users.index[::3]:
        item = model.recommend(user, k=3).item_id[2]
        change = model.smallest_change(user, item, k=3)
        gone = change.items.item_id.tolist()
        if gone:
            found += 1
            assert model.edit(remove={user: gone}).rank(user, [item])["rank"][0] == change.new_rank > 3
            for spared in gone:
                assert item in set(model.recommend(user, k=3, without=set(gone) - {spared}).item_id)
    assert found


def test_the_smallest_change_is_confirmed_beyond_its_rivals(plus, monkeypatch):
    monkeypatch.setattr(counterfactual, "_RIVALS", 1)
    for user in plus.data.users.index[2:12]:
        item = plus.recommend(user).item_id[0]
        change = plus.smallest_change(user, item, k=3)
        if change.new_rank:
            assert plus.edit(remove={user: change.items.item_id}).rank(user, [item])["rank"][0] == change.new_rank > 3
        else:
            assert item in set(plus.recommend(user, k=3, without=plus.history(user).item_id).item_id)


def test_why_not_names_the_cause(model):
    listed, history = model.recommend(USER, k=100), model.history(USER).item_id[0]
    assert model.why_not(USER, history).verdict == "chosen"
    assert model.edit(remove={USER: [history]}).why_not(USER, history).verdict == "removed"
    assert model.why_not(USER, listed.item_id[0]).verdict == "recommended"
    assert model.why_not("loner", model.recommend("loner", k=5).item_id[4], k=2).verdict == "unreachable"
    beaten = model.why_not(USER, listed.item_id[4], k=2)
    assert (beaten.verdict, beaten.rank, beaten.rival.item_id) == ("outscored", 5, listed.item_id[1])


def test_moves_compare_two_lists(model):
    view = model.edit(remove={USER: model.history(USER).item_id[:2]})
    moves = view.moves(USER, since=model, k=5)
    for column, source in ("rank", view), ("rank_before", model):
        assert moves.sort_values(column).item_id[:5].tolist() == source.recommend(USER, k=5).item_id.tolist()


def test_the_overview_sums_the_contributions_of_every_recommendation(model):
    listed, overview = model.recommend_all().query("score > 0"), model.overview()
    pairs = zip(listed.user_id, listed.item_id, strict=True)
    drive = {pair: model.explain(*pair).paths.query("middle_id == 'P0'").contribution.sum() for pair in pairs}
    assert overview.entities.set_index("entity_id").drive["P0"] == pytest.approx(np.mean([*drive.values()]), abs=1e-5)
    assert set(overview.never_recommended.item_id) == set(model.data.items.index) - set(listed.item_id)
    driven = model.driven_by("P0").recommendations.set_index(["user_id", "item_id"]).drive.to_dict()
    assert driven == pytest.approx({pair: value for pair, value in drive.items() if value > 0}, abs=1e-5)
