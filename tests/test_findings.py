"""The findings of the Attribution, Evaluation and Overview pages, read back and held against their tables."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr, ttest_rel

from core import Recommender, evaluate, standings
from core.evaluation import summaries
from core.explain import attribution, shapley
from core.metrics import METRICS
from explorer.pages.attribution import findings as on_attribution
from explorer.pages.attribution.findings import TITLES
from explorer.pages.evaluation import findings as on_evaluation
from explorer.pages.overview import findings as on_overview
from explorer.pages.overview.training import trials_of
from tests.explorer.grocer import grocer
from tests.synthetic import tangled


def said(finding):
    template, *values = finding
    sentence = template.format(*values)
    assert not re.search(r"\bnan\b|\b1 (users|items|steps|others)|−0\.0+\b(?!\d)|-\d+\.\d", sentence), sentence
    return sentence.replace("−", "-")


def what_if(model, random):
    """The model as it is, or with a history, an item's facts or its audience edited."""
    user, item = random.choice(model.data.users.index), random.choice(model.data.items.index)
    edits = [
        {},
        {"add": {user: list(random.choice(model.data.items.index, 3))}},
        {"remove": {user: model.history(user).item_id[:1].tolist()}},
        {"add_facts": {item: [("genre", f"G{random.integers(3)}")]}},
        {"make_cold": [item]},
    ]
    return model.edit(**edits[random.integers(len(edits))]), user


def check_agreement(comparison, first, second):
    sentence, table = said(on_attribution.agreement(comparison, first, second)), comparison.features.query("group >= 0")
    one, other = (table[method].astype(float).round(7) for method in (first, second))
    if "too few" in sentence:
        assert len(table) < 3 or min(one.nunique(), other.nunique()) == 1
        return "too few"
    if "converge" in sentence:
        assert not (comparison.attributions[first].converged and comparison.attributions[second].converged)
        return "unsettled"
    degree, shown = re.search(r"(partly agree|disagree|agree) on .* correlation (\S+?)\)", sentence).groups()
    assert float(shown) == pytest.approx(spearmanr(one, other)[0], abs=0.006)
    assert degree == ("agree" if float(shown) >= 0.8 else "partly agree" if float(shown) >= 0.4 else "disagree")
    if far := re.search(r"differ most on (.+), number (\d+) for one and (\d+)", sentence):
        row = table.index[table.label == far[1]][0]
        assert [1 + (values > values[row]).sum() for values in (one, other)] == [int(far[2]), int(far[3])]
        assert abs(int(far[2]) - int(far[3])) >= len(table) / 3
    return degree


def check_strongest(comparison, method):
    sentence, ranked = said(on_attribution.strongest(comparison, method, "it")), comparison.attributions[method].ranked
    first, rest = ranked.iloc[0], ranked.iloc[1:].query("group >= 0")
    assert first.group >= 0 and "All other paths" not in sentence
    assert ("no group of paths" in sentence) == (first.attribution <= 0)
    if first.attribution > 0:
        alone = (rest.attribution + rest.error < first.attribution * (1 - 1e-6) - first.error).all()
        assert (f", {first.label} comes first" in sentence) == alone
        assert alone or "share first place" in sentence


def check_tokens(opened, effect):
    sentence = said(on_attribution.tokens(opened))
    if abs(effect) < 0.0005:
        assert "nothing to share" in sentence
        return "nothing"
    verb, values = "raises" if effect > 0 else "lowers", opened.tokens.set_index("token").attribution
    leader = values.idxmax() if effect > 0 else values.idxmin()
    assert f"{verb} the logit by {abs(effect):.3f}" in sentence and leader in sentence
    shown = float(re.search(r"most: (\S+?)( each)?\.$", sentence)[1])
    assert shown == pytest.approx(values[leader], abs=6e-4) and shown * effect >= 0
    return verb


def check_deletion(table, curves):
    sentence = said(on_attribution.most_faithful(table, "Here"))
    falls = curves[curves.top > 0].groupby("method").fall_when_masked.mean()
    if falls.empty:
        assert "no order to test" in sentence
        return "one group"
    ends, at_random = re.search(r"logit is (.+), against (\S+) at random", sentence).groups()
    assert float(at_random) == pytest.approx(falls["random"], abs=6e-4)
    if "no method" in sentence:
        assert not (table.p_value < 0.05).any()
        assert float(ends) == pytest.approx(falls.drop("random").max(), abs=6e-4)
        return "chance"
    winners = [name for name in falls.drop("random").index if TITLES[name] in sentence or "all methods" in sentence]
    p_values = table.set_index("method").p_value
    assert (p_values[winners] < 0.05).all() and (falls[winners] > falls["random"]).all()
    assert falls[winners].max() == falls[p_values.index[p_values < 0.05]].max()
    assert float(ends.split(" to ")[-1]) == pytest.approx(falls[winners].max(), abs=6e-4)
    return "winner"


def test_attribution_findings_match_their_tables(model, monkeypatch):
    random, seen = np.random.default_rng(0), set()
    estimate = attribution.Features.estimate

    def scrambled(features, method):
        """The methods mostly agree, so one of them is made to talk nonsense."""
        found = estimate(features, method)
        return (
            replace(found, values=found.values[random.permutation(features.count)])
            if method == "contribution"
            else found
        )

    monkeypatch.setattr(attribution.Features, "estimate", scrambled)
    for turn in range(16):
        # The data is small, so the limits come down to meet it.
        monkeypatch.setattr(attribution, "MOST_FEATURES", 4 if turn % 4 == 0 else 30)
        monkeypatch.setattr(shapley, "MOST_EXACT", 4 if turn % 2 else 14)
        edited, user = what_if(model, random)
        why = edited.explain(user, random.choice(edited.recommend(user, k=12).item_id))
        if why.paths.empty:
            continue
        comparison, row = edited.compare_methods(user, why.item_id), int(random.integers(len(why.paths)))
        seen |= {check_agreement(comparison, *pair) for pair in combinations(comparison.attributions, 2)}
        for method in comparison.attributions:
            check_strongest(comparison, method)
        opened, effect = edited.inside_path(user, why.item_id, row), why.paths.removal_effect[row]
        mirrored = replace(opened, gap=-opened.gap, tokens=opened.tokens.assign(attribution=-opened.tokens.attribution))
        seen |= {check_tokens(opened, effect), check_tokens(mirrored, -effect)}
        seen.add(check_deletion(comparison.standings, comparison.deletion))
    deletions = model.faithfulness(10)
    check_deletion(standings(deletions), deletions)
    assert {"agree", "disagree", "chance", "winner", "raises", "lowers"} <= seen


def test_a_lone_group_is_put_in_no_order(model):
    fact = model.facts(model.history("u0").item_id[0]).query("relation != 'genre'").iloc[0]
    edited = model.edit(new_items={"new": [(fact.relation, fact.entity_id)]})
    comparison = edited.compare_methods("u0", "new")
    assert check_deletion(comparison.standings, comparison.deletion) == "one group"
    assert check_agreement(comparison, "attention", "shapley") == "too few"
    check_strongest(comparison, "shapley")


def test_shapley_values_report_their_error_and_never_their_delta(plus, monkeypatch):
    assert on_attribution.convergence(plus.attribute("u5", "i1", "shapley")).endswith("; exact.")
    monkeypatch.setattr(shapley, "MOST_EXACT", 0)
    comparison = plus.compare_methods("u5", "i1")
    found = comparison.attributions["shapley"]
    note = on_attribution.convergence(found)
    assert f"±{found.features.error.max():.2g}" in note and "delta" not in note
    comparison.attributions["shapley"] = replace(found, converged=False)
    assert check_agreement(comparison, "attention", "shapley") == "unsettled"


def test_overview_findings_match_their_tables(model):
    random = np.random.default_rng(1)
    for _ in range(5):
        overview = what_if(model, random)[0].overview()
        relations, entities = overview.relations.set_index("relation").drive, overview.entities.set_index("name")
        sentence = said(on_overview.drivers(overview.relations, overview.entities))
        assert (f"through {relations.idxmax().strip('()')} drive" in sentence) == (relations.max() > 0)
        leading = f"{entities.drive.idxmax()} leads in total, and {entities.drive_per_item.idxmax()} for its size"
        assert (leading in sentence) == (min(relations.max(), entities.drive.max()) > 0)
        never = len(overview.never_recommended)
        assert said(on_overview.exposure(overview.items, "all")).startswith(f"{never} of" if never else "Every item")


def test_the_overview_accounts_for_the_whole_logit_and_counts_no_repeat_as_people():
    model = grocer()
    overview, top = model.overview(), model.recommend_all()
    pairs = [model.explain(user, item) for user, item in zip(top.user_id, top.item_id, strict=True)]
    paths, relations = pd.concat(why.paths for why in pairs), overview.relations.set_index("relation").drive
    assert relations["(people)"] == pytest.approx(paths.contribution[paths.via == "crowd"].sum() / len(top), abs=1e-4)
    assert sum(overview.prior.values()) + relations.sum() == pytest.approx(np.mean([x.logit for x in pairs]), abs=1e-4)
    for size, leads in (relations.sum() - 0.1, False), (abs(relations.sum()) + 0.1, True):
        sentence = said(on_overview.prior({"base": 9, "trend": size}, overview.relations))
        assert ("owes more to its trend" in sentence) == leads and "base" not in sentence


def test_a_repeat_path_is_attributed_like_any_other():
    model = grocer()
    comparison = model.compare_methods("u1", model.history("u1").sort_values("times").item_id.iloc[-1])
    assert "Chosen before" in set(comparison.features.label)
    check_agreement(comparison, "attention", "integrated-gradients")
    check_strongest(comparison, "shapley")
    check_deletion(comparison.standings, comparison.deletion)


def test_a_tie_among_entities_has_no_leader():
    relations = pd.DataFrame({"relation": ["actor"], "drive": [1.0]})
    entities = pd.DataFrame({"name": ["Laurel", "Hardy"], "drive": 0.5, "drive_per_item": [0.1, 0.2]})
    assert "Laurel and Hardy lead in total, and Hardy for its size" in said(on_overview.drivers(relations, entities))


@pytest.mark.parametrize("name", ["ease", "item-knn", "fact-ridge", "popularity"])
def test_a_baseline_has_trials_and_no_steps(name):
    model = Recommender.train(tangled(), name, device="cpu")
    tried, kept = trials_of(model), model.validation
    sentence = said(on_overview.trials(name, tried))
    assert f"{tried.ndcg.max():.3f}" in sentence and "not trained step by step" in sentence
    assert all(f"{setting} {kept[setting]:,.6g}" in sentence for setting in model.settings.keys() - {"question"})


def board_of(each, listed):
    """A leaderboard from each model's nDCG@10 by user, with one positive in lists of this length."""
    labels = {"protocol": "full", "variant": "", "level": 0.0, "positives": 1, "listed": listed}
    users = pd.DataFrame(each).rename_axis("user_id").reset_index().melt("user_id", var_name="model")
    users = users.assign(**labels, **dict.fromkeys(METRICS, users.value))
    scores = summaries.scores(users, users.assign(best_rank=1))
    return summaries.leaderboard(scores, summaries.plain(users), pd.DataFrame({"split": "random", "model": list(each)}))


def test_the_leaderboard_names_a_winner_only_beyond_ties_noise_and_chance():
    random, seen = np.random.default_rng(2), set()
    for turn in range(16):
        users, listed = random.choice([1, 2, 40, 40, 40]), random.choice([6, 1000, 1000])
        each = {name: random.random(users) * random.choice([0.4, 0.45, 0.9]) for name in "ABC"}
        best, second, third = sorted(each, key=lambda name: -each[name].mean())
        if is_tie := turn % 4 == 0:
            each[second] = each[best][::-1]
        board = board_of(each, listed)
        sentence, chance = (
            said(on_evaluation.best_model(board)),
            (1 / np.log2(np.arange(2, 12)))[:listed].sum() / listed,
        )
        assert f"{each[best].mean():.3f}" in sentence and f"{chance:.3f}" in on_evaluation.chance(board)
        if not board.low[0] > chance:
            verdict = "No model stands out from chance"
        elif is_tie:
            verdict = " tie,"
        elif all(ttest_rel(each[best], each[other]).pvalue < 0.05 for other in (second, third)):
            verdict = "ranks best"
            assert sentence.startswith(best) and f"ahead of {second}" in sentence
        else:
            verdict = "No model is clearly best"
        assert verdict in sentence and ("ranks best" in sentence) == (verdict == "ranks best")
        seen.add(verdict)
    assert len(seen) == 4


def test_a_reports_other_findings_match_their_tables():
    report = evaluate(tangled(), ["kpar-plus"], settings={"steps": 5}, checks="all")
    whole, rows = report.leaderboard["ndcg@10"].item(), report.short_histories
    figures = re.findall(r"\d\.\d{3}", said(on_evaluation.visitors(rows, whole)))
    assert [*map(float, figures)] == pytest.approx([*rows["ndcg@10"], whole], abs=6e-4)
    last = report.by_history.query("users >= 5").iloc[-1]
    assert f"{last['ndcg@10']:.3f} for {last.users} user" in said(on_evaluation.by_history(report.by_history))
    with_a_loner = pd.concat([report.by_history[:1].assign(users=1, least=-1), report.by_history])
    assert on_evaluation.by_history(with_a_loner) == on_evaluation.by_history(report.by_history)
    graph = report.shuffled_graph.iloc[0]
    assert ("no clear difference" in said(on_evaluation.shuffled_graph(graph))) == (graph.p_value >= 0.05)
    deletions = report.tables["deletions"]
    for drops_out, verdict in (
        (deletions.method == "attention", "100% of first .* 0%. So attention does better than chance"),
        (deletions.method == "random", "does worse than chance"),
        ((deletions.method == "attention") & (deletions.user_id == deletions.user_id[0]), "not clearly differ"),
    ):
        rows = summaries.faithfulness(deletions.assign(drops_out=drops_out))
        assert re.search(verdict, said(on_evaluation.faithfulness(rows)))
