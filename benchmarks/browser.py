"""How long the explorer keeps an analyst waiting, timed in Chromium.

    python benchmarks/browser.py MODEL [--clicks N] [--no-launch]

A click is timed from the press of the button to the page's last change. Each round turns to other users and
items, so that their answers are not cached. The Overview is the same in every round.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Locator, sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.explorer.harness import Visitor, find_chromium, serving

Times = dict[tuple[str, str], list[float]]


def new_visitor(browser: Browser, address: str) -> Visitor:
    return Visitor(browser.new_context(viewport={"width": 1280, "height": 800}), address)


def launch_seconds(browser: Browser, home: str) -> float:
    """From starting the server on the sample to a drawn graph."""
    started = time.perf_counter()
    with serving(home) as address:
        page = new_visitor(browser, address).page
        page.goto(address)
        page.wait_for_selector(".kpar-graph[data-drawn]", timeout=600_000)
        seconds = time.perf_counter() - started
        page.close()
    return seconds


def time_clicks(visitor: Visitor, clicks: int) -> Times:
    times: Times = defaultdict(list)

    def timed(page: str, action: str, target: Locator | str) -> None:
        visitor.click(target)
        times[page, action].append(visitor.page.evaluate("window.changedAt - window.clickedAt"))

    def match(key: str, words: str, turn: int) -> Locator:
        options = visitor.search(key, words)
        return options.nth(turn % options.count())

    for turn in range(clicks):
        digits, letter = str(11 + 7 * turn), "aeiourstn"[turn % 9]
        visitor.click("User")
        visitor.pick("user", digits)
        timed("User", "select a recommendation", visitor.rows("recommendations").nth(1 + turn % 4))
        timed("User", "why not", "Why not?")
        timed("User", "smallest change", "Smallest change")
        visitor.click("What if?")
        timed("User", "remove from the history", visitor.rows("history").first.get_by_role("button"))
        visitor.click("Why?")
        timed("User", "pick a user", match("user", digits + "1", 0))

        visitor.click("Item")
        timed("Item", "pick an item", match("item", letter, turn + 1))
        timed("Item", "audience", "Audience")
        timed("Item", "audience by rank", "Ranks it highest")
        visitor.click("Highest score")
        timed("Item", "similar items", "Similar items")
        visitor.click("Facts")
        timed("Item", "select an entity", visitor.rows("facts").first)

        visitor.click("Attribution")
        timed("Attribution", "all Captum methods", match("user", digits + "2", 0))
        timed("Attribution", "coloured graph", "Graph")
        timed("Attribution", "inside a path", "Inside a path")
        timed("Attribution", "deletion curves", "Which is right?")
        visitor.click("Compare")

        visitor.click("Cold-item lab")
        timed("Cold-item lab", "add a fact", match("add-a", f"{letter} {'lmn'[turn % 3]}", turn))
        timed("Cold-item lab", "select a user", visitor.rows("audience").nth(1))
        timed("Cold-item lab", "each fact's effect", "Each fact's effect")
        timed("Cold-item lab", "suggestions", "Suggestions")
        visitor.click("Paths")
        visitor.click("Edit an item")
        visitor.pick("base", letter, turn % 4)
        timed("Cold-item lab", "remove a known item's fact", visitor.rows("facts-a").first.get_by_role("button"))
        timed("Cold-item lab", "each fact's effect, known item", "Each fact's effect")
        visitor.click("Paths")
        visitor.click("Make a known item cold")
        timed("Cold-item lab", "make an item cold", match("base", letter, turn + 1))
        visitor.click("Invent")

        timed("Overview", "open", "Overview")
        timed("Overview", "never recommended", "Never recommended")
        timed("Overview", "training", "Training")
        visitor.click("What drives it")
    return times


def report(times: Times) -> None:
    print("| Page | Click | Median ms | Slowest ms |\n|---|---|---|---|")
    for page in dict.fromkeys(page for page, _ in times):
        actions = {action: each for (owner, action), each in times.items() if owner == page}
        actions["**every click**"] = [one for each in actions.values() for one in each]
        for action, each in actions.items():
            print(f"| {page} | {action} | {median(each):.0f} | {max(each):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="a model folder whose users have numbers for ids, as in MovieLens")
    parser.add_argument("--clicks", type=int, default=7, help="of each kind")
    parser.add_argument("--no-launch", action="store_true", help="do not time the launches on the sample")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for which in () if options.no_launch else ("First", "Second"):
            print(f"{which} launch to a drawn graph on the sample: {launch_seconds(browser, home):.1f} s", flush=True)
        with serving(home, options.model.resolve()) as address:
            visitor = new_visitor(browser, address).open("overview")  # waits for the server to finish warming up
            report(time_clicks(visitor, options.clicks))
    print(f"\n{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    if visitor.problems:
        sys.exit("\n".join(visitor.problems))


if __name__ == "__main__":
    main()
