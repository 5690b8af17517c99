"""How long the explorer keeps an analyst waiting, timed in Chromium.

    python benchmarks/browser.py MODEL [--clicks N] [--no-launch]
    python benchmarks/browser.py kkbox-shape --no-launch

A click is timed from the press of the button to the page's last change, and a search from the last key. Each round
turns to another user, item and entity, so that their answers are not cached; the last takes the largest of each.
The Overview and the deletion curves of a sample are the same in every round, and the Evaluation page opens its report
anew. `kkbox-shape` first trains a model on generated data. A report on data of that size tests 1,000 users.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser, Locator, sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import core
from benchmarks.common import seconds
from benchmarks.generated import KKBOX_SHAPE, generate
from core import Recommender
from tests.explorer.harness import Visitor, find_chromium, serving

Times = dict[tuple[str, str], float]
SEGMENTED = "segmented"
# What the server works out in the background once it has opened a model, in its order.
PREPARED = (
    ("the Overview", "overview", {}),
    ("an audience by rank", "item", {"about": "audience", "by": "rank"}),
    ("deletion curves of 20 users", "attribution", {"look": "deletion", "over": "20"}),
    ("deletion curves of 100 users", "attribution", {"look": "deletion", "over": "100"}),
)


class Case(NamedTuple):
    user: str
    item: str
    entity: str


def new_visitor(browser: Browser, address: str) -> Visitor:
    return Visitor(browser.new_context(viewport={"width": 1280, "height": 800}), address)


def launch_seconds(browser: Browser, home: str) -> float:
    """From starting the server on the sample to a drawn graph."""
    started = time.perf_counter()
    with serving(home) as address:
        page = new_visitor(browser, address).page
        page.goto(address)
        page.wait_for_selector(".kpar-graph[data-drawn]", timeout=600_000)
        taken = time.perf_counter() - started
        page.close()
    return taken


def cases_of(model: Recommender, count: int) -> list[Case]:
    """One to start from, `count` that grow larger by equal ratios of their rank, and then the very largest."""
    sizes, picks = model.counts(), []
    for kind, total in ("user", "users"), ("item", "items"), ("entity", "entities"):
        ids = model.search(kind, "", sizes[total])["id"]
        picks.append([ids[round((len(ids) / 2) ** (turn / (count + 1))) - 1] for turn in range(count + 1, -1, -1)])
    return [Case(*each) for each in zip(*picks, strict=True)]


def time_clicks(visitor: Visitor, turn: int, start: Case, case: Case) -> Times:
    times: Times = {}

    def note(page: str, action: str) -> None:
        taken = visitor.page.evaluate("window.changedAt - window.clickedAt")
        times[page, action] = max(taken, times.get((page, action), 0))

    def timed(page: str, action: str, target: Locator | str) -> None:
        visitor.click(target)
        note(page, action)

    def find(key: str, kind: str) -> Locator:
        options = visitor.search(key, getattr(case, kind))
        note("Search", f"for {kind}")
        return options.first

    visitor.open(user=start.user)
    timed("User", "pick a user", find("user", "user"))
    timed("User", "select a recommendation", visitor.rows("recommendations").nth(1))
    timed("User", "why not", "Why not?")
    timed("User", "smallest change", "Smallest change")
    timed("User", "what if", "What if?")
    timed("User", "remove from the history", visitor.rows("history").first.get_by_role("button"))
    visitor.click("Why?")
    timed("User", "only items with an entity", find("only", "entity"))
    visitor.open(who="visitor", liked=start.item)
    timed("User", "add what a visitor likes", find("like", "item"))

    visitor.open("item", item=start.item)
    timed("Item", "pick an item", find("item", "item"))
    timed("Item", "audience", "Audience")
    timed("Item", "audience by rank", "Ranks it highest")
    timed("Item", "similar items", "Similar items")
    timed("Item", "pick an entity", find("entity", "entity"))

    visitor.open("attribution", user=start.user)
    timed("Attribution", "all Captum methods", find("user", "user"))
    timed("Attribution", "coloured graph", "Graph")
    timed("Attribution", "inside a path", "Inside a path")
    timed("Attribution", "deletion curves", "Which is right?")
    timed("Attribution", "deletion curves of 100 users", "100 random users")

    for which, way in ("new", "clone"), ("known", "known"):
        visitor.open("lab", start=way, base=case.item)
        timed("Cold-item lab", f"add a fact to a {which} item", find("add-a", "entity"))
        timed("Cold-item lab", "select a user", visitor.rows("audience").nth(1))
        timed("Cold-item lab", f"each fact's effect on a {which} item", "Each fact's effect")
        timed("Cold-item lab", f"suggestions for a {which} item", "Suggestions")
    visitor.open("lab", start="blank")
    timed("Cold-item lab", "add a first fact to a blank item", find("add-a", "entity"))
    visitor.open("lab", start="trial", base=start.item)
    timed("Cold-item lab", "make an item cold", find("base", "item"))

    timed("Overview", "open", "Overview")
    timed("Overview", "never recommended", "Never recommended")
    timed("Overview", "training", "Training")
    timed("Overview", "export", "Export")
    timed("Data", "open", "Data")
    time_auditing(visitor, timed, turn)
    time_comparing(visitor, timed, find)
    return times


def time_auditing(visitor: Visitor, timed: Callable[..., None], turn: int) -> None:
    def choose(action: str, control: str, place: int) -> None:
        visitor.widget(f"control-{control}").get_by_role("combobox").click()
        timed("Evaluation", action, visitor.page.get_by_role("option").nth(place))

    timed("Evaluation", "open", "Evaluation")
    timed("Evaluation", "who is served", "Who is served")
    timed("Evaluation", "explain a user", visitor.rows("users").nth(turn).get_by_role("button"))
    visitor.open("data", data=f"added:{SEGMENTED}")
    timed("Evaluation", "open, with segments of users", "Evaluation")
    timed("Evaluation", "leaderboard", "Leaderboard")
    timed("Evaluation", "your lists", "Your lists")
    timed("Evaluation", "segments", "Segments")
    timed("Evaluation", "select a segment", visitor.rows("segments").nth(1))
    timed("Evaluation", "a user's list", visitor.rows("users").nth(1))
    choose("segments of another model", "measured", 0)
    choose("segments of items", "group", -1)
    timed("Evaluation", "exposure", "Exposure")


def time_comparing(visitor: Visitor, timed: Callable[..., None], find: Callable[[str, str], Locator]) -> None:
    """Against uploaded lists, and then against a copy of the model, which has paths."""
    visitor.open("data", data=f"added:{SEGMENTED}")
    timed("Compare", "open", "Compare")
    timed("Compare", "entities", "Entities")
    timed("Compare", "segments", "Segments")
    timed("Compare", "a segment's users", visitor.rows("segments").first)
    timed("Compare", "a user's lists", find("user", "user"))
    visitor.open("compare", data=f"added:{SEGMENTED}", angle="users", **{"data-a": "opened"})
    timed("Compare", "a user's lists and evidence", find("user", "user"))
    timed("Compare", "another item's evidence", visitor.rows("list-b").nth(1))


def is_large(data: core.Dataset) -> bool:
    return len(data.users) * len(data.items) > 2**29


def save_sides(folder: Path, data: core.Dataset, home: str) -> None:
    shutil.copytree(folder, Path(home, "data", "models", data.digest[:24], "kpar-plus"))
    (lists := Path(home, "data", "lists", data.digest[:24])).mkdir(parents=True)
    core.read_lists(Recommender.train(data, "popularity" if is_large(data) else "item-knn").recommend_all()).to_parquet(
        lists / "live.parquet"
    )


def with_segments(data: core.Dataset) -> core.Dataset:
    """Three columns at random, with as many values as MovieLens has genders, ages and occupations."""
    random = np.random.default_rng(0)
    columns = {f"one of {count}": random.integers(count, size=len(data.users)).astype(str) for count in (2, 7, 21)}
    return replace(data, users=data.users.assign(**columns))


def audit_of(data: core.Dataset) -> core.Report:
    """The page's work does not depend on how good a model is, so these are quick ones and copies of their lists."""
    models, users = (["popularity"], 1000) if is_large(data) else (["item-knn", "popularity"], None)
    top = core.evaluate(data, models[0], users=users).top
    lists = top.loc[top["protocol"] == core.default_protocol(data), ["user_id", "item_id", "rank"]]
    return core.evaluate(data, models, users=users, lists=dict.fromkeys(("live", "earlier"), lists))


def report(rounds: list[Times]) -> None:
    print("\n| Page | Click | Median ms | Slowest ms | On the largest, ms |\n|---|---|---|---|---|")
    pages: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for page, action in rounds[0]:
        pages[page][action] = [times[page, action] for times in rounds]
    for page, actions in pages.items():
        for action, each in actions.items():
            print(f"| {page} | {action} | {median(each):.0f} | {max(each):.0f} | {each[-1]:.0f} |")
        every, largest = [one for each in actions.values() for one in each], max(x[-1] for x in actions.values())
        print(f"| {page} | **every click** | {median(every):.0f} | {max(every):.0f} | {largest:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="the folder of a kpar-plus model, or kkbox-shape")
    parser.add_argument("--clicks", type=int, default=7, help="of each kind")
    parser.add_argument("--no-launch", action="store_true", help="do not time the launches on the sample")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        folder = Path(options.model).resolve()
        if options.model == "kkbox-shape":
            Recommender.train(generate(**KKBOX_SHAPE)).save(folder := Path(home, options.model))
        start, *cases = cases_of(model := Recommender.load(folder), options.clicks - 1)
        audit, segmented = audit_of(model.data), with_segments(model.data)
        segmented.save(Path(home, "data", "datasets", SEGMENTED))
        save_sides(folder, segmented, home)
        audits = {"own": audit, SEGMENTED: replace(audit, about=replace(audit.about, digest=segmented.digest))}
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for which in () if options.no_launch else ("First", "Second"):
            print(f"{which} launch to a drawn graph on the sample: {launch_seconds(browser, home):.1f} s", flush=True)
        with serving(home, folder) as address:
            visitor = new_visitor(browser, address)
            print(f"The first page, which opens the model: {seconds(visitor.open):.1f} s")
            for title, page, view in PREPARED:
                print(f"Then {title}: {seconds(partial(visitor.open, page, **view)):.1f} s", flush=True)
            comparing = partial(visitor.open, "compare", data=f"added:{SEGMENTED}")
            print(f"Then a comparison, which opens a model and ranks for all users: {seconds(comparing):.1f} s")
            rounds = []
            for turn, case in enumerate(cases):
                for name, each in audits.items():  # so that the server reads them anew
                    each.save(Path(home, "data", "reports", name), force=True)
                rounds.append(time_clicks(visitor, turn, start, case))
            report(rounds)
    print(f"\n{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    if visitor.problems:
        sys.exit("\n".join(visitor.problems))


if __name__ == "__main__":
    main()
