"""One server and one browser for the session, on a small bookshop whose names are awkward on purpose."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from streamlit.components.v2.component_manager import BidiComponentManager

from core import Dataset, Recommender
from explorer.services import models, sources
from tests.explorer.bookshop import AUTHORS, NAMES
from tests.explorer.browser import FLAGS, SCREEN, Tabs, still
from tests.explorer.harness import find_chromium, serving


def _bookshop():
    """Readers follow two authors. `single` chose one book twice, `bare` has no facts, and `island` no paths."""
    random, books = np.random.default_rng(0), [f"b{number}" for number in range(48)]
    facts = [(book, "author", AUTHORS[place % 6]) for place, book in enumerate(books)]
    facts += [(book, "genre", f"Genre {place % 4}") for place, book in enumerate(books)]
    facts += [("cold", "author", AUTHORS[0]), ("cold", "genre", "Genre 0"), ("island", "author", "A recluse")]
    chosen = [*[("single", "b0")] * 2, *((f"u{reader}", "bare") for reader in range(1, 6))]
    for reader in range(80):
        liked = [book for place, book in enumerate(books) if place % 6 in (reader % 6, (reader + 1) % 6)]
        chosen += [(f"u{reader}", book) for book in random.choice(liked, 9, replace=False)]
    names = {book: f"Book {book[1:]}" for book in books} | NAMES
    return Dataset.from_tables(
        pd.DataFrame(chosen, columns=["user_id", "item_id"]),
        pd.DataFrame(facts, columns=["item_id", "relation", "entity"]),
        pd.DataFrame(names.items(), columns=["item_id", "name"]),
    )


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("explorer")


@pytest.fixture(scope="session")
def model(home):
    """What the server shows, to check its pages against."""
    Recommender.train(_bookshop(), device="cpu", settings={"steps": 60}).save(home / "bookshop")
    return Recommender.load(home / "bookshop")


@pytest.fixture
def ledger(model, tmp_path, monkeypatch):
    """An added dataset, for tests that call the explorer in this process, as a trusted visitor."""
    monkeypatch.setenv("KPAR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("KPAR_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("KPAR_PROXY_GUARDS", "true")
    monkeypatch.setattr(models, "_warm", lambda model: None)
    # Each AppTest would search every installed package for components, and the explorer uses only its own.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", lambda *_, **__: None)
    model.data.save(sources.datasets_folder() / "ledger")
    queue = sources.job_queue()
    yield sources.find("added:ledger")
    for job in queue.jobs():
        queue.remove(job)


@pytest.fixture(scope="session")
def context(tmp_path_factory):
    """It has a profile on disk, without which Chromium keeps no compiled script."""
    if not (chromium := find_chromium()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium on the PATH or in KPAR_CHROMIUM.")
    with sync_playwright() as playwright:
        options = {"executable_path": chromium, "args": FLAGS, "viewport": SCREEN}
        yield still(playwright.chromium.launch_persistent_context(tmp_path_factory.mktemp("profile"), **options))


@pytest.fixture
def own_cookies(context):
    """The browser with no cookie from another test. A new one would have to compile Streamlit's scripts again."""
    earlier = context.pages
    context.clear_cookies()
    yield context
    for page in set(context.pages) - set(earlier):
        page.close()
    context.clear_cookies()


@pytest.fixture(scope="session")
def address(context, home, model):
    with serving(home, home / "bookshop") as address:
        yield address


@pytest.fixture(scope="session")
def tabs(context, address):
    return Tabs(context, address)


@pytest.fixture
def new_visitor(tabs, home):
    """Opens a tab. The test fails on any console error, outside request or traceback. What it saved is deleted."""
    visitors = []

    def opened():
        visitors.append(tabs.take())
        return visitors[-1]

    yield opened
    problems = [problem for visitor in reversed(visitors) for problem in tabs.give_back(visitor)]
    for folder in home / "data", home / "cache" / "models":
        shutil.rmtree(folder, ignore_errors=True)
    assert problems == []
    log = "".join(file.read_text() for file in Path(home).glob("*.log"))
    assert "Traceback" not in log, log


@pytest.fixture
def visitor(new_visitor):
    return new_visitor()
