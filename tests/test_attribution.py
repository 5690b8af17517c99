"""Captum's answers against closed forms, and the counterfactual questions against scoring again."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import ShapleyValues
from scipy.stats import spearmanr

from core import standings
from core.explain import attribution, counterfactual, shapley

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


def test_shapley_values_of_few_groups_are_exact(model):
    item = next(item for item in model.data.items.index if len(model.explain("u0", item).groups) == 3)
    why, exact = model.explain("u0", item), np.zeros(3)
    for order in permutations(range(3)):
        exact[list(order)] += np.diff([logit_with(why, order[:size]) for size in range(4)]) / 6
    found = model.attribute("u0", item, "shapley")
    np.testing.assert_allclose(found.features.attribution, exact, atol=1e-9)
    assert found.gap == pytest.approx(why.paths.contribution.sum())
    assert found.steps is None and found.converged and not found.features.error.any()


def share(sums):
    return sums[..., 0] / (sums[..., 1] + 0.5)


def players(count, seed=0):
    random = np.random.default_rng(seed)
    weight = random.lognormal(size=count)
    return torch.tensor(np.stack([weight * random.normal(1, 1, count), weight], 1))


def test_exact_shapley_values_are_captums():
    rows = players(5)
    theirs = ShapleyValues(lambda gates: share(gates @ rows)).attribute(torch.ones(1, 5).double())[0]
    np.testing.assert_allclose(shapley.shapley(share, rows).values, theirs, atol=1e-5)


def test_sampled_shapley_values_repeat_rank_rightly_and_lie_within_their_errors(monkeypatch):
    games = [players(12, seed) for seed in range(25)]
    exact = [shapley.shapley(share, rows).values for rows in games]
    monkeypatch.setattr(shapley, "MOST_EXACT", 0)
    sampled = [shapley.shapley(share, rows) for rows in games]
    assert torch.equal(sampled[0].values, shapley.shapley(share, games[0]).values)
    covered = [(found.values - truth).abs() <= found.errors for found, truth in zip(sampled, exact, strict=True)]
    assert 0.9 < torch.cat(covered).double().mean() < 0.995
    assert all(found.converged for found in sampled) and len({found.steps for found in sampled}) > 1
    assert min(spearmanr(found.values, truth)[0] for found, truth in zip(sampled, exact, strict=True)) > 0.97


def test_sampling_admits_unstable_ranks_and_keeps_twins_tied():
    assert shapley.shapley(share, players(10).repeat(2, 1)).values.float().unique().numel() == 10
    # Unequal weights make the noise; the values differ by far less.
    weight = players(20)[:, 1]
    found = shapley.shapley(lambda sums: (sums[..., 1] * 50).sin() * 1e-3, torch.stack([weight, weight], 1))
    assert not found.converged and found.errors.min() > 0


def test_methods_that_must_agree_in_kpar_do(both):
    """One product gives a path both its attention and its value, so among lone paths the order is one."""
    model, checked = both["kpar"], 0
    for user in model.data.users.index[1:20]:
        comparison = model.compare_methods(user, model.recommend(user).item_id[0])
        if (comparison.features.paths == 1).all() and comparison.features.attention.nunique() > 2:
            checked += 1
            assert comparison.agreement["attention"]["shapley"] == pytest.approx(1)
    assert checked


def test_ties_and_errors_are_no_disagreement(plus):
    comparison = plus.compare_methods(USER, ITEM)
    found, reverse = comparison.attributions["shapley"], -comparison.features.attention
    for values, error, disagree in (reverse, 0.0, True), (reverse, 1.0, False), (1.0, 0.0, False):
        comparison.attributions["shapley"] = replace(
            found, features=found.features.assign(attribution=values, error=error)
        )
        assert comparison.disagreements("attention", "shapley").disagree.any() == disagree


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
    attention = plus.attribute(USER, ITEM, "attention")
    crowded = replace(attention, features=attention.features.assign(attribution=[0.1, 0.2, 0.7]))
    assert crowded.ranked.attribution.tolist() == [0.2, 0.1, 0.7]


def test_token_attributions_add_up_to_the_paths_removal_effect(model):
    why = model.explain(USER, ITEM)
    for row in why.paths.drop_duplicates("via").index:
        inside = model.inside_path(USER, ITEM, row)
        assert inside.tokens.attribution.sum() == pytest.approx(why.paths.removal_effect[row], abs=1e-5)
        assert inside.gap == pytest.approx(why.paths.removal_effect[row], abs=1e-9)
        np.testing.assert_allclose(inside.self_attention.groupby(["head", "reader"]).attention.sum(), 1, atol=1e-5)


def test_deletion_curves_mask_each_methods_top_groups(model):
    why, curves = model.explain(USER, ITEM), model.compare_methods(USER, ITEM).deletion.set_index(["method", "top"])
    top = why.groups.attention.nlargest(2).index
    assert curves.loc[("attention", 2)].tolist() == pytest.approx(
        [why.logit - logit_with(why, why.groups.index.drop(top)), why.logit - logit_with(why, top)], abs=1e-6
    )


def test_no_deletion_masks_every_group(both):
    model = both["kpar"]
    deletions = model.faithfulness(users=6, methods=["attention"]).query("method == 'attention' and top == 10")
    for row in deletions.itertuples():
        why = model.explain(row.user_id, row.item_id)
        last = why.logit - logit_with(why, [why.groups.attention.idxmin()])
        assert row.fall_when_masked == pytest.approx(last, abs=1e-6)
        assert model.compare_methods(row.user_id, row.item_id).deletion.top.max() == len(why.groups) - 1


def test_over_users_no_method_wins_by_noise_or_at_chance():
    noise = np.random.default_rng(0).normal(size=(3, 40))
    noise -= noise.mean(1, keepdims=True)

    def best(**falls):
        rows = pd.DataFrame(falls | {"random": np.zeros(40)}).rename_axis("user_id").reset_index()
        table = standings(rows.melt("user_id", var_name="method", value_name="fall_when_masked").assign(top=1))
        return table.method[table.best].tolist()

    assert best(lucky=0.1 + noise[0], other=noise[1]) == []
    assert best(first=2.1 + noise[0], close=2 + noise[1], behind=1 + noise[2]) == ["first", "close"]
    assert best(first=2.1 + noise[0], steadily_behind=2 + noise[0]) == ["first"]
    assert best(lucky=3 + 50 * noise[0], steady=1 + noise[1]) == ["steady"]


def test_for_a_pair_chance_is_the_share_of_orders_that_do_as_well(model):
    item = next(item for item in model.data.items.index if len(model.explain("u0", item).groups) == 3)
    why, table = model.explain("u0", item), model.compare_methods("u0", item).standings.set_index("method")
    falls = [why.logit - (logit_with(why, x[1:]) + logit_with(why, x[2:])) / 2 for x in permutations(range(3))]
    as_good = np.mean(np.array(falls) >= table.fall_when_masked["attention"] - 1e-9)
    assert table.p_value["attention"] == pytest.approx(as_good, abs=0.08) and not table.best.any()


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
    theirs = set(model.facts(entity="P0").item_id)  # no path through P0 leads to any other
    paths = {pair: model.explain(*pair).paths for pair in pairs if pair[1] in theirs}
    drive = {pair: each.contribution[each.middle_id == "P0"].sum() for pair, each in paths.items()}
    assert overview.entities.set_index("entity_id").drive["P0"] == pytest.approx(
        sum(drive.values()) / len(listed), abs=1e-5
    )
    assert set(overview.never_recommended.item_id) == set(model.data.items.index) - set(listed.item_id)
    driven = model.driven_by("P0").recommendations.set_index(["user_id", "item_id"]).drive.to_dict()
    assert driven == pytest.approx({pair: value for pair, value in drive.items() if value > 0}, abs=1e-5)


def test_changing_an_answer_changes_no_later_one(plus):
    questions = [
        *(lambda name=name: getattr(plus.overview(), name) for name in ("relations", "entities", "items")),
        lambda: plus.faithfulness(3),
        lambda: plus.driven_by("P0").recommendations,
        lambda: plus.audience(ITEM, by="rank", sample=True),
        lambda: plus.compare_methods(USER, ITEM).features,
        lambda: plus.recommend_all(),
        lambda: plus.curve,
    ]
    for ask in questions:
        before, answer = ask().copy(), ask()
        answer.iloc[0] = answer.iloc[-1]
        pd.testing.assert_frame_equal(ask(), before)


def test_reach_is_finite_when_no_user_can_be_given_the_item(model):
    everyone = model.edit(add={user: [ITEM] for user in model.data.users.index})
    reach = everyone.reach(ITEM)
    assert (reach.users, reach.paths) == (0, 0) and np.isfinite(reach.prior)
    one_fact = model.edit(new_items={"new": [("genre", "G0")]})  # without it, kpar has no path to the item
    for effects in everyone.fact_effects(ITEM), one_fact.fact_effects("new"):
        assert len(effects) and np.isfinite(effects.select_dtypes("number")).all(axis=None)
