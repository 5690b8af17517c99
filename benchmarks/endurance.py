"""Many visitors at once on one server: any errors, any crossed results, and does its memory level off?

    python -m benchmarks.endurance MODEL [--visitors 20] [--seconds 300] [--views 400]

A click in the explorer changes the view in the URL, so a visitor here asks for view after view over Streamlit's
websocket, and no browser competes for the cores. Then one visitor alone asks a fresh server for the same views.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.common import print_table
from core import Recommender
from tests.explorer.harness import serving
from tests.explorer.wire import Caller, Page

CLICKS_A_VISIT, PAUSE_SECONDS, LEVEL = 15, (0.5, 3.5), 1.05
View = tuple[str, dict[str, object]]


@dataclass(frozen=True)
class Click:
    view: int
    seconds: float
    answer: int
    error: str


def make_views(model: Recommender, count: int, chance: random.Random) -> list[View]:
    """Few users and items with many edits, so that views differ in little and a crossed answer has its chance."""
    users, items = (
        chance.sample(ids, min(len(ids), 1 + count // 25))
        for ids in (model.data.users.index.tolist(), model.search("item", "", 500)["id"].tolist())
    )
    views: list[View] = []
    while len(views) < count:
        user, item = chance.choice(users), chance.choice(items)
        gone = chance.choice(model.history(user)["item_id"].tolist())
        facts = [json.dumps(fact) for fact in model.facts(item)[["relation", "entity_id"]].to_numpy().tolist()]
        edited = {"user": user, "edit": f"remove:{gone}"}
        lab = {"start": chance.choice(["clone", "known"]), "base": item, "a": chance.sample(facts, min(1, len(facts)))}
        views += [
            ("", {"user": user}),
            ("", edited),
            ("", edited | {"question": chance.choice(["why-not", "what-if", "smallest-change"])}),
            ("", {"who": "visitor", "liked": [item, gone]}),
            ("item", {"item": chance.choice([item, gone]), "about": chance.choice(["facts", "audience", "similar"])}),
            ("attribution", edited | {"look": chance.choice(["compare", "graph", "inside"])}),
            ("lab", lab),
            ("overview", {"topic": chance.choice(["drivers", "exposure", "training"])}),
        ]
    return views[:count]


def answer_of(page: Page) -> int:
    """Every sentence, table, graph and chart."""
    drawn = [part.json or part.mixed.json for part in page.of("bidi_component")]
    return hash((page.text, *drawn, *(chart.spec for chart in page.of("plotly_chart"))))


def click(caller: Caller, views: list[View], number: int) -> Click:
    started, (path, view) = time.perf_counter(), views[number]
    page = caller.open(path, **view)
    errors = [*page.notices, *["an exception"] * len(page.of("exception"))]
    if "kpar-finding" not in "".join(part.body for part in page.of("html")):
        errors.append("no finding")
    return Click(number, time.perf_counter() - started, answer_of(page), " ".join(errors))


def visit(address: str, views: list[View], until: float, chance: random.Random) -> list[Click]:
    """Leaves and comes back now and then, so that ended sessions pile up if they are going to."""
    clicks = []
    while time.monotonic() < until:
        with Caller(address) as caller:
            for _ in range(CLICKS_A_VISIT):
                time.sleep(chance.uniform(*PAUSE_SECONDS))
                if time.monotonic() >= until:
                    break
                clicks.append(click(caller, views, chance.randrange(len(views))))
    return clicks


def crowd(address: str, views: list[View], visitors: int, seconds: float) -> tuple[list[Click], list[float]]:
    """The clicks, and the server's resident megabytes at each second."""
    with Caller(address) as first:
        click(first, views, 0)
    (server,), memory, until = psutil.Process().children(), [], time.monotonic() + seconds
    with ThreadPoolExecutor(visitors) as pool:
        visits = [pool.submit(visit, address, views, until, random.Random(seed)) for seed in range(visitors)]
        while wait(visits, 1).not_done and time.monotonic() < until:
            memory.append(server.memory_info().rss / 1e6)
    return [each for done in visits for each in done.result()], memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--visitors", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--views", type=int, default=400, help="how many views the visitors choose from")
    options = parser.parse_args()
    if not (0 < options.visitors <= 100 and 10 <= options.seconds <= 3600 and 0 < options.views <= 5000):
        parser.error("choose 1 to 100 visitors, 10 to 3,600 seconds and 1 to 5,000 views")
    folder = options.model.resolve()
    views = make_views(Recommender.load(folder), options.views, random.Random(0))
    with tempfile.TemporaryDirectory() as home:
        with serving(home, folder) as address:
            clicks, memory = crowd(address, views, options.visitors, options.seconds)
        with serving(home, folder) as address, Caller(address) as caller:
            alone = {number: click(caller, views, number) for number in sorted({each.view for each in clicks})}
        log = "".join(file.read_text() for file in Path(home).glob("*.log"))

    faults = [(each.error, views[each.view]) for each in [*clicks, *alone.values()] if each.error]
    crossed = [("crossed", views[each.view]) for each in clicks if each.answer != alone[each.view].answer]
    size = len(memory) // 5
    fifths = [statistics.median(memory[part * size : (part + 1) * size]) for part in range(5)]
    is_level, waits = fifths[-1] <= LEVEL * fifths[-2], pd.Series([each.seconds for each in clicks])
    results = {
        "clicks": f"{len(clicks):,}, on {len(alone)} views with {len({one.answer for one in clicks})} answers",
        "errors": len(faults) + log.count("Traceback"),
        "crossed results": len(crossed),
        "wait, median and 95th percentile": f"{waits.median():.2f} s, {waits.quantile(0.95):.2f} s",
        "wait alone, median": f"{statistics.median(each.seconds for each in alone.values()):.2f} s",
        "memory in each fifth of the run, MB": ", ".join(f"{each:,.0f}" for each in fifths),
        "peak memory, MB": f"{max(memory):,.0f}",
        f"last fifth within {LEVEL - 1:.0%} of the one before": "yes" if is_level else "no",
    }
    heading = f"{options.visitors} visitors for {options.seconds} s"
    print_table(heading, pd.DataFrame(results.items(), columns=["measure", "result"]))
    for fault in (faults + crossed)[:10]:
        print(*fault, file=sys.stderr)
    if "Traceback" in log:
        print(log[-4000:], file=sys.stderr)
    return int(bool(results["errors"] or crossed or not is_level))


if __name__ == "__main__":
    sys.exit(main())
