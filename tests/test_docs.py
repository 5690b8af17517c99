"""Every `sh` and `python` block of the manual runs, page by page, and every link leads somewhere."""

import importlib
import re
import shlex
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import pytest

from core import MODELS, Dataset
from core.cli import main
from core.models.kpar_plus.estimator import PlusSettings
from tests.shop import write_exports

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def sliced(data, users, every, named=()):
    """The first users, on a share of the catalogue."""
    is_kept = (np.arange(len(data.items)) % every == 0) | data.items.index.isin(named)
    place = (is_kept.cumsum() - 1).astype(np.int32)
    events = data.events[(data.events["user"] < users) & is_kept[data.events["item"]]].reset_index(drop=True)
    facts = data.triples[is_kept[data.triples["head"]]].reset_index(drop=True)
    events, facts = events.assign(item=place[events["item"]]), facts.assign(head=place[facts["head"]])
    return replace(data, users=data.users[:users], items=data.items[is_kept], events=events, triples=facts)


@pytest.fixture(scope="module")
def samples():
    films = sliced(Dataset.load("sample"), 60, 8, named=["1", "260", "2355", "3114", "new-1", "new-2"])
    return {"sample": films, "sample-shop": sliced(Dataset.load("sample-shop"), 40, 6)}


@pytest.fixture
def brief_training(samples, monkeypatch):
    """The examples show usage, so they train briefly, on a slice of the sample that has the ids they name."""

    class Brief(PlusSettings):
        steps: int = 2
        batch_items: int = 8
        batch_cold_items: int = 8

    load = Dataset.load
    monkeypatch.setattr(Dataset, "load", lambda path: samples.get(path) or load(path))
    monkeypatch.setitem(MODELS, "kpar-plus", replace(MODELS["kpar-plus"], settings=Brief))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, brief_training):
    write_exports(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for language, code in blocks(page):
        if module := re.match(r"# (\w+)\.py\n", code):  # a file, which later blocks may import
            Path(f"{module[1]}.py").write_text(code, encoding="utf-8")
            sys.modules.pop(module[1], None)
            importlib.invalidate_caches()
            importlib.import_module(module[1])
            continue
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            program, *words = shlex.split(line, comments=True)
            end = words.index(">") if ">" in words else len(words)
            with redirect_stdout(TextIOWrapper(printed := BytesIO(), write_through=True)) as _output:
                assert (program, main(words[:end])) == ("kpar", 0), line
            for target in words[end + 1 :]:
                Path(target).write_bytes(printed.getvalue())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
