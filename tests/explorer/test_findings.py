"""Each finding against the table beside it, over random users, items, filters and edits, for both KPAR models."""

import random
import re

import pytest

from explorer.pages.item import findings as item_findings
from explorer.pages.lab import findings as lab_findings
from explorer.pages.user import findings
from explorer.pages.user.history import lanes_of, sources_of
from explorer.pages.user.listing import Listing
from explorer.panels.asker import Asker
from explorer.panels.audience import reached
from explorer.panels.edits import ADD, DISLIKE, REMOVE, disliked_after, history_after, with_action, without_last_action
from explorer.panels.explanation import leading_prior, reason
from explorer.widgets import text
from tests.explorer.grocer import FAD, grocer, log


@pytest.fixture(params=["kpar-plus", "kpar"])
def model(request, both):
    return both[request.param]


def said(sentence):
    words = sentence[0].format(*sentence[1:])
    assert not re.search(r"\b1 (users|items|paths|facts|places|edits|are)\b|[−+]0\.00\b|\bnan\b|<NA>|[{}]", words)
    return words


def ranking(saved, listing, history, disliked):
    """The oracle: the whole list for this history, less the dislikes, and filtered by the table of facts."""
    who, entity, relation = listing.who, listing.entity, listing.relation
    if who.is_visitor:
        items = saved.recommend(history=history, k=100, repeats=listing.repeats)["item_id"]
    else:
        start = set(who.start)
        edited = saved.edit(add={who.user: set(history) - start}, remove={who.user: start - set(history)})
        items = edited.recommend(who.user, k=100, repeats=listing.repeats)["item_id"]
    items = items[~items.isin(disliked)]
    if entity:
        facts = saved.facts(entity=entity)
        items = items[items.isin((facts[facts["relation"] == relation] if relation else facts)["item_id"])]
    return items.tolist()


def random_listing(saved, chance):
    """With the history and the dislikes that the listing's what-if is set against."""
    items, user = saved.data.items.index.tolist(), chance.choice(saved.data.users.index.tolist())
    is_visitor = saved.abilities.new_visitors and chance.random() < 0.3
    start, steps = chance.sample(items, 3) if is_visitor else saved.history(user)["item_id"].tolist(), []
    for _ in range(chance.randrange(4)):
        verb, history = chance.choice([ADD, REMOVE, DISLIKE]), history_after(start, steps)
        some = chance.sample(items, 2) + history[:1]
        after = with_action(start, steps, verb, dict.fromkeys(some))
        assert with_action(start, after, verb, some) == after
        assert after == steps or without_last_action(after) == steps
        steps = after
    who = Asker.visitor(saved, start, steps) if is_visitor else Asker.known(saved, user, steps)
    relation, entity = saved.facts().sample(random_state=chance.randrange(999))[["relation", "entity_id"]].iloc[0]
    limit = chance.choice([(None, None), (None, None), (entity, None), (entity, relation)])
    earlier, repeats = without_last_action(steps) * is_visitor, saved.question != "any" and chance.random() < 0.5
    return Listing(who, *limit, repeats), (history_after(start, earlier), disliked_after(earlier))


def check_reason(why):
    words = said(reason(why))
    if why.paths.empty:
        assert words.startswith("No path leads")
    elif (net := why.paths.groupby("history_item_id")["contribution"].sum()).max() <= 0:
        assert words.startswith("Nothing that was chosen speaks")
    else:
        best = why.reasons(1).iloc[0]
        assert net[best["history_item_id"]] == pytest.approx(net.max())
        assert ("repeat path" in words) == (best["history_item_id"] == why.item_id)
        assert best["history_item_name"] in reason(why)[1:]
        assert words.endswith(f"{re.split('[:;] ', best['text'], maxsplit=1)[-1]}.")
    parts, of_paths = why.prior_parts.set_index("part"), why.paths["contribution"].sum()
    if sentence := leading_prior(why):
        size, words = parts["contribution"][sentence[2]], said(sentence)
        assert size > max(of_paths, 0) and words.endswith(f". {why.reason}.")
        assert f"({text.signed(size)}) than to all its paths ({text.signed(of_paths)})" in words
    else:
        assert (parts["contribution"][parts["text"] == why.reason] <= of_paths).all()


def check_verdict(listing, item, ranked):
    answer = listing.why_not(item)
    words, rank = said(findings.verdict(answer, listing.scope)), ranked.index(item) + 1 if item in ranked else None
    if rank is None:
        was_removed = item in listing.who.start and not listing.who.is_visitor
        hated = log()["item_id"][(log()["rating"] < 2) & (log()["user_id"] == listing.who.user)].tolist()
        if item in listing.who.history:
            assert ("filter" if listing.repeats else "already chosen") in words
        elif item in listing.who.disliked + hated:
            assert "disliked" in words
        else:
            assert ("removed" if was_removed else "filter") in words
    elif rank <= 10:
        assert words == f"{item} is recommended, at rank {rank}{listing.scope}."
    else:
        assert ("unreachable" if answer.explanation.paths.empty else "outscored") in words
        assert f"ranks {rank}{listing.scope}," in words and f" {ranked[9]} " in words
    assert (f"ranks {rank}" if rank else "not in") in said(findings.selected(listing.rank(item), listing.scope))
    check_reason(answer.explanation)
    return answer.verdict


def check_moves(listing, now, before):
    words = said(findings.moved(listing.moves(), "it", listing.scope))
    if entered := [item for item in now if item not in before]:
        assert f"{text.count(len(entered), 'item')} entered" in words
        assert words.endswith(f": {entered[0]} is now at rank {now.index(entered[0]) + 1}.")
    elif left := [item for item in before if item not in now]:
        assert f"{text.listed(left)} left" in words
    else:
        assert ("the same order" if now == before else "another order") in words


@pytest.mark.parametrize("name", ["kpar-plus", "kpar", "calendar"])
def test_the_user_page(both, name):
    model, chance, verdicts, promises = both.get(name) or grocer(), random.Random(0), set(), 0
    for _ in range(20):
        listing, earlier = random_listing(model, chance)
        who = listing.who
        ranked = ranking(model, listing, who.history, who.disliked)
        assert listing.top()["item_id"].tolist() == ranked[:10]
        for item in *chance.sample(model.data.items.index.tolist(), 2), *who.start[:1]:
            verdicts.add(check_verdict(listing, item, ranked))
        check_moves(listing, ranked[:10], ranking(model, listing, *earlier)[:10])
        if ranked:
            item = chance.choice(ranked[:10])
            change = listing.smallest_change(item)
            words = said(findings.pushed_out(change, item, len(ranked[:10]), listing.scope, item in who.history))
            gone = set(change.items["item_id"]) if change.new_rank else set(who.history) - {item}
            after = ranking(model, listing, [each for each in who.history if each not in gone], who.disliked)
            assert f"from rank {ranked.index(item) + 1} " in words
            if item in who.history and not change.new_rank:
                assert words.startswith("No removal") and "whole history" not in words
                continue
            rank = after.index(item) + 1
            assert words.endswith(f"to rank {rank}{listing.scope}.") if rank > 10 else words.startswith("No removal")
            promises += rank > 10
    assert promises and verdicts >= {"recommended", "chosen", "disliked", "removed", "filtered", "outscored"}


def test_a_timeline_holds_the_log_and_adds_up_to_the_paths():
    chance, model, seen = random.Random(0), grocer(), set()
    for user in chance.sample(model.data.users.index.tolist(), 8):
        who, own = Asker.known(model, user, []), log().query("user_id == @user")
        events = model.events(user).rename(columns={"timestamp": "time"})
        for item in FAD, *model.recommend(user, k=2, repeats=True)["item_id"], model.recommend(user)["item_id"][0]:
            why = model.explain(user, item)
            sources = sources_of(who, why)
            *lanes, hated = lanes_of(events, sources, "+.6f")
            figures = [float(lane.figure.replace("−", "-")) for lane in lanes]
            assert sum(figures) == pytest.approx(why.logit - why.prior, abs=1e-4)
            assert sum(len(lane.times) for lane in lanes) == len(own) - 1 and hated.title == "1 dislike"
            for lane, figure in zip(lanes, figures, strict=True):
                if lane.tone != "rest":
                    assert sorted(lane.times) == sorted(own["timestamp"][own["item_id"] == lane.title])
                    assert figure == 0 or lane.tone == ("for" if figure > 0 else "against")
            words, drives = (
                said(findings.timing(sources, item, "contribution")),
                why.paths.groupby("history_item_id")["contribution"].sum(),
            )
            if (drives > 0).any():
                times = own["timestamp"][own["item_id"] == drives.idxmax()]
                assert f" {drives.idxmax()} " in words and words.endswith(f"on {text.day(times.max())}.")
                assert (f"{len(times)} times" in words) == (len(times) > 1)
            else:
                assert words.startswith("Nothing")
            check_reason(why)
            seen |= {"repeat" if "having chosen" in words else "other", "prior" if leading_prior(why) else "paths"}
    assert seen == {"repeat", "other", "prior", "paths"}


def test_an_items_busiest_period():
    weeks = log().query("item_id == @FAD").groupby(log()["timestamp"].dt.to_period("W")).size()
    words = said(item_findings.peak("It", grocer().popularity_over_time(FAD)))
    busiest = weeks[::-1].idxmax().start_time
    assert f"chosen {weeks.sum()} times" in words and f"week from {text.day(busiest)} ({weeks.max()} times)" in words


def test_the_item_page(model):
    chance, tops = random.Random(0), model.recommend_all().query("score > 0")
    for item in "i0", "island", *chance.sample(model.data.items.index.tolist(), 6):
        users, facts = model.describe("item", item)["size"][0], model.facts(item)
        assert f"{len(facts) or 'no'} fact" in said(item_findings.described(item, users, facts))
        assert f"estimated {(tops['item_id'] == item).sum()} of 31 users" in said(reached(item, model.reach(item)))
        similar = model.similar(item, k=3)
        for rank, other in enumerate(similar["item_id"], 1):
            why = model.explain_similarity(item, other)
            words = said(item_findings.likeness(item, similar, other))
            added = float(re.search(r"add (\S+) to", words)[1].replace("−", "-"))
            assert words.startswith(f"{other} is number {rank} ")
            assert added == pytest.approx(why.logit - why.prior, abs=0.0051)
    for entity in "Only once", *chance.sample(model.data.entities.index.tolist(), 3):
        items, driven = model.facts(entity=entity)["item_id"].unique(), model.driven_by(entity)
        words = said(item_findings.driving(entity, len(items), driven))
        assert f"with {tops['item_id'].isin(items).sum()} place" in words
        assert f"supports {len(driven.recommendations)} of" in words or not driven.recommended


def test_the_lab(model):
    chance = random.Random(0)
    known = sorted(set(model.facts()[["relation", "entity_id"]].itertuples(False, None)))

    def reached_by(facts):
        tops = model.edit(new_items={"new": facts}).recommend_all().query("item_id == 'new' and score > 0")
        return set(tops["user_id"])

    for _ in range(5):
        facts, others = (chance.sample(known, chance.randint(1, 3)) for _ in "ab")
        view, users = model.edit(new_items={"new": facts}), reached_by(facts)
        without = {fact: len(reached_by([each for each in facts if each != fact])) for fact in facts}
        words, least = said(lab_findings.strongest_fact(view.fact_effects("new"))), min(without.values())
        leaders = [fact for fact in facts if without[fact] == least < len(users)]
        assert [fact for fact in facts if f"{fact[1]} ({fact[0]})" in words] == leaders
        assert words.endswith(f"would be {least}.") if leaders else words.startswith("No single fact")

        words = said(lab_findings.best_suggestion(suggested := view.suggest_facts("new")))
        if suggested["reach_change"].any():
            best = tuple(suggested.loc[suggested["reach_change"].idxmax(), ["relation", "entity_id"]])
            assert words == f"With {best[1]} ({best[0]}), the reach would be {len(reached_by([*facts, best]))}."

        one, other, theirs = view.reach("new"), model.reach(facts=others), reached_by(others)
        figures = map(int, re.findall(r"\d+", said(lab_findings.variants(one, other, False))))
        assert [*figures] == [len(users), len(theirs), len(users & theirs)]
        assert said(("{}", lab_findings.reach_figures(other, one)["Estimated reach"])) == (
            f"{len(theirs)} ({text.signed(len(theirs) - len(users), 'd')})"
        )

        trial = model.cold_trial(item := f"i{chance.randrange(1, 20)}", k=5)
        hits = sum(item in set(model.history(user)["item_id"]) for user in trial.audience["user_id"])
        assert f"alone, {hits} of the" in said(lab_findings.foreseen(item, trial))
