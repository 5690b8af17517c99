"""Seconds for each feature of a saved `kpar-plus` model, through Python and through the command line.

    python -m benchmarks.features MODEL [--no-commands] [--update] [--cpu]

Python asks one opened model, in the table's order. Each command is a new process, which imports and opens it again.
The user and the item are at the 90th percentile of size. On large data, what ranks for everyone takes as many users
as reach counts, and what would take minutes is left out: `recommend --all`, and the update.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import core
from benchmarks.common import print_table, seconds
from core import Recommender
from core.explain.reasons import with_reasons
from core.serving.lists import recommendations

_MOST_SCORES = 2**26  # users × items


class Feature(NamedTuple):
    title: str
    work: Callable[[], object]
    command: tuple[object, ...] = ()


def large(model: Recommender, kind: str) -> str:
    return model.search(kind, "", model.counts()[f"{kind}s"] // 10 + 1)["id"].iloc[-1]


def of_one_user(model: Recommender, folder: Path, user: str) -> Iterator[Feature]:
    item = model.recommend(user)["item_id"][0]
    listing, pair = ("recommend", folder, "--user", user), ("explain", folder, "--user", user, "--item", item)
    yield Feature(
        "A top 10 with three reasons each", lambda: model.recommend(user, reasons=3), (*listing, "--reasons", 3)
    )
    yield Feature("A top 10 with repeats", lambda: model.recommend(user, repeats=True), (*listing, "--repeats"))
    yield Feature("A pair's paths, reasons and prior", lambda: model.explain(user, item)._repr_html_(), pair)
    yield Feature("Its Shapley values", lambda: model.attribute(user, item, "shapley"), (*pair, "--method", "shapley"))
    yield Feature("Its smallest change", lambda: model.smallest_change(user, item))
    live = Recommender.from_scorer(model.data, random_factors(model.data), "live")
    item = live.recommend(user)["item_id"][0]
    yield Feature("A live model: each history item's effect", lambda: live.explain_history(user, item).items)
    yield Feature("A live model: Shapley values", lambda: live.attribute(user, item, "shapley"))


def random_factors(data: core.Dataset) -> Callable[[list[list[str]]], np.ndarray]:
    """It costs what a factorisation of 16 factors does to fold a user in and score them."""
    factors = np.random.default_rng(0).standard_normal((len(data.items), 16), np.float32)
    place = {key: index for index, key in enumerate(data.items.index)}
    return lambda histories: np.stack([factors[[place[key] for key in own]].sum(0) for own in histories]) @ factors.T


def of_one_item(model: Recommender, folder: Path, item: str) -> Iterator[Feature]:
    own = model.facts(item)
    facts = list(zip(own["relation"], own["entity_id"], strict=True))
    flags = [part for relation, entity in facts for part in ("--fact", f"{relation}={entity}")]
    yield Feature("The first reach, which ranks for the users that it counts", lambda: model.reach(item))
    yield Feature("A new item's facts from a text", lambda: model.facts_from(" ".join(own["entity_name"])))
    yield Feature("A new item's audience", lambda: model.audience(facts=facts), ("audience", folder, *flags))
    yield Feature("A new item's reach", lambda: model.reach(facts=facts))
    new = model.edit(new_items={(key := model.unused_id("item", "new")): facts})
    for which, asked, subject in ("new", new, key), ("known", model, item):
        yield Feature(f"Each fact's effect on a {which} item", partial(asked.fact_effects, subject))
        yield Feature(f"Suggestions for a {which} item", partial(asked.suggest_facts, subject))
    yield Feature("A known item made cold", lambda: model.cold_trial(item))


def of_everyone(model: Recommender, folder: Path, users: int) -> Iterator[Feature]:
    view, twin, is_all = model.view, Recommender.load(folder), users == len(model.data.users)

    def export() -> str:
        """As `recommend_all` does it."""
        some = view.all_users()[-users:]
        return core.to_csv(with_reasons(view, view.batch(some), recommendations(view, some, 10, None), 3))

    command = "recommend", folder, "--all", "--reasons", 3, "--output", "csv"
    yield Feature(f"A CSV of {users:,} users' lists with three reasons a row", export, command * is_all)
    command = "compare", folder, folder, "--users", users
    yield Feature(
        f"Comparing two models on {users:,} users", lambda: read(core.compare(model, twin, users=users)), command
    )


def of_a_test(data: core.Dataset, scratch: Path, users: int) -> Iterator[Feature]:
    """The audit's own work does not depend on the model, so that is the quickest one."""
    data.save(folder := scratch / "data")
    top, lists = core.evaluate(data, "popularity", users=users).top, scratch / "lists.csv"
    top.loc[top["protocol"] == core.default_protocol(data), ["user_id", "item_id", "rank"]].to_csv(lists, index=False)
    by = list(core.segment_columns(data))[:1]
    command = "split", folder, "--out", scratch / "split"
    yield Feature("Writing a split", lambda: [*map(core.to_csv, core.split_tables(data).values())], command)
    command = "evaluate", folder, "--model", "popularity", "--lists", f"live={lists}", "--users", users
    yield Feature(
        f"Auditing {users:,} users' lists beside popularity" + ", by segment" * len(by),
        lambda: read(core.evaluate(data, "popularity", users=users, lists={"live": lists}, by=by)),
        (*command, *(f"--by={name}" for name in by)),
    )


def update(model: Recommender, folder: Path, scratch: Path) -> Feature:
    """New users repeat a hundredth of the events, under the headings of the dataset's plan."""
    data, new, out = model.data, scratch / "new.csv", scratch / "updated"
    events = data.events.sample(frac=0.01, random_state=0)
    rows = events.filter(["timestamp", "position", "rating", "quantity", "split"])
    rows = rows.assign(user="new " + data.users.index[events["user"]], item=data.items.index[events["item"]])
    rows.rename(columns=(data.plan or {}).get("roles", {}).get("interactions", {})).to_csv(new, index=False)
    command = "update", folder, "--interactions", new, "--out", out, "--force"
    return Feature(f"An update with {len(rows):,} rows, saved", lambda: model.update(new).save(out), command)


def read(result: core.Report | core.ListComparison) -> list[pd.DataFrame]:
    """Its tables are worked out when they are first read."""
    of_report = "leaderboard", "lists", "exposure", "user_segments", "item_segments"
    names = of_report if isinstance(result, core.Report) else ("items", "entities", "segments", "users")
    return [getattr(result, name) for name in names]


def features(folder: Path, scratch: Path, with_update: bool) -> Iterator[Feature]:
    model = Recommender.load(folder)
    data, user, item = model.data, large(model, "user"), large(model, "item")
    users, command = min(len(data.users), _MOST_SCORES // len(data.items)), ("recommend", folder, "--user", user)
    yield Feature("Opening the model, and a first top 10", lambda: Recommender.load(folder).recommend(user), command)
    yield from of_one_user(model, folder, user)
    yield from of_one_item(model, folder, item)
    yield from of_everyone(model, folder, users)
    yield from of_a_test(data, scratch, users)
    if with_update or users == len(data.users):
        yield update(model, folder, scratch)


def run(command: tuple[object, ...]) -> None:
    done = subprocess.run([sys.executable, "-m", "core", *map(str, command)], capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and of the commands that it ran."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--no-commands", action="store_true", help="time Python alone")
    parser.add_argument("--update", action="store_true", help="time an update even of large data")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a machine that is busy")
    options, rows = parser.parse_args(), []
    timed = cpu_seconds if options.cpu else seconds
    with tempfile.TemporaryDirectory() as scratch:
        for title, work, command in features(options.model, Path(scratch), options.update):
            row = {"Feature": title, "Python, s": timed(work)}
            is_run = command and not options.no_commands
            rows.append(row | {"Command, s": timed(partial(run, command)) if is_run else np.nan})
            print(title, file=sys.stderr)
    print_table(options.model.name + ", in CPU time" * options.cpu, pd.DataFrame(rows))


if __name__ == "__main__":
    main()
