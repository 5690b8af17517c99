"""Any input gives a sound dataset or one clear line, and every row is accounted for."""

import gzip
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Dataset, KparError, import_folder, import_tables
from core.data.importing.reading.limits import LIMITS

quick = settings(max_examples=15, derandomize=True, database=None, deadline=None)
IDS = st.sampled_from(["1", "2", "3", "007", "NA", "é"])
ODD = st.sampled_from(["", " ", "4,5", "a|b", '"', "\n", "1/2/2024", "2024-01-01", "1e99", "{}", "-"]) | st.text(
    max_size=3
)
LAYOUTS = {
    "plain": {
        "interactions": ("user_id,item_id,rating,timestamp", ",", 4),
        "knowledge": ("item_id,relation,entity,entity_id", ",", 4),
        "items": ("item_id,name,genres", ",", 3),
    },
    "movielens": {"ratings.dat": ("", "::", 4), "movies.dat": ("", "::", 3)},
    "kgat": {
        "train.txt": ("", " ", 3),
        "test.txt": ("", " ", 2),
        "kg_final.txt": ("", " ", 3),
        "entity_list.txt": ("org_id remap_id", " ", 2),
    },
    "recbole": {
        "a.inter": ("user_id:token\titem_id:token", "\t", 2),
        "a.item": ("item_id:token\tclass:token_seq", "\t", 2),
        "a.kg": ("head_id:token\trelation_id:token\ttail_id:token", "\t", 3),
        "a.link": ("item_id:token\tentity_id:token", "\t", 2),
    },
    "kkbox": {
        "train.csv": ("msno,song_id,target", ",", 3),
        "songs.csv": ("song_id,genre_ids,artist_name,composer,lyricist,language", ",", 6),
    },
    "amazon": {
        "a.jsonl": ("", ("user_id", "asin", "rating"), 3),
        "meta.jsonl": ("", ("asin", "title", "author"), 3),
    },
}


@st.composite
def files(draw, layout):
    """Well-formed rows of a few ids, so that the files join, with up to two cells then spoiled."""
    cell = st.sampled_from("1234")
    tables = {
        name: draw(st.lists(st.lists(cell, min_size=width, max_size=width), min_size=1, max_size=6))
        for name, (_, _, width) in layout.items()
    }
    for _ in range(draw(st.integers(0, 2))):
        row = draw(st.sampled_from([row for rows in tables.values() for row in rows]))
        row[draw(st.integers(0, len(row) - 1))] = draw(IDS | ODD)
    texts = {}
    for name, (header, between, _) in layout.items():
        rows = tables[name]
        lines = (
            map(between.join, rows)
            if isinstance(between, str)
            else (repr(dict(zip(between, r, strict=True))) for r in rows)
        )
        texts[name] = "\n".join([header, *lines])
    return texts


def check_sound(data, report):
    for file in report.files:
        assert file.read == file.kept + sum(finding.count for finding in file.dropped)
    assert sum(file.kept for file in report.files if {"user", "item"} <= set(file.columns)) == len(data.events)
    assert all(nodes.index.is_unique for nodes in (data.users, data.items, data.entities))
    assert all(nodes["name"].str.len().gt(0).all() for nodes in (data.users, data.items, data.entities))
    pairs = pd.MultiIndex.from_frame(data.interactions[["user", "item"]])
    assert pairs.is_unique and pairs.is_monotonic_increasing
    assert data.interactions["item"].between(0, len(data.items) - 1).all()
    assert set(data.events["user"]) == set(range(len(data.users)))
    triples = data.triples
    assert triples.dtypes.astype(str).tolist() == ["bool", "int32", "int32", "bool", "int32"]
    assert not triples.duplicated().any() and not (triples["tail_is_item"] & ~triples["head_is_item"]).any()
    for end in ("head", "tail"):
        sizes = triples[f"{end}_is_item"].map({True: len(data.items), False: len(data.entities)})
        assert ((triples[end] >= 0) & (triples[end] < sizes)).all()


@pytest.mark.parametrize("format", LAYOUTS)
@quick
@given(source=st.data())
def test_any_files_give_a_sound_dataset_or_one_line(format, source):
    with TemporaryDirectory() as folder:
        paths = {}
        for name, text in source.draw(files(LAYOUTS[format])).items():
            paths[name] = Path(folder, name)
            paths[name].write_bytes(text.encode())
        try:
            check_sound(*(import_tables(**paths) if format == "plain" else import_folder(format, folder)))
        except KparError as error:
            assert "\n" not in str(error)


CELLS = {
    "Customer ID": ["ann", "bob", "cy", "", "Guest", "Total"],
    "SKU": [*"ABCDEFGHIJKL", "", "(not set)", "#REF!"],
    "Qty": ["1", "2", "-1", "0", ""],
    "Date": ["2024-01-01", "2024-02-01", ""],
    "Event": ["view", "purchase", "refund", "remove_from_cart", "dislike", "impression"],
    "Status": ["paid", "cancelled", ""],
    "Rating": ["0", "1", "5", ""],
    "Split": ["train", "test"],
    "Clicked": ["1", "1", "0"],
    "Brand": ["Acme", "a|b", ""],
    "Region": ["North", "South"],
    "Note": ["", "x"],
}


@pytest.mark.parametrize("seed", range(15))
def test_every_row_and_column_is_accounted_for(seed, write):
    random, written = np.random.default_rng(seed), {}

    def file(name, *needed):
        headings = random.permutation([h for h in CELLS if h in needed or random.random() < 0.5])
        written[name] = pd.DataFrame({h: random.choice(CELLS[h], 40) for h in headings.tolist()})
        return write(name, written[name].to_csv(index=False))

    options = {"min_interactions": 1, "sample_users": 3, "keep_placeholders": True, "blank_users": "repeat"}
    data, report = import_tables(
        [file(name, "Customer ID", "SKU", "Date") for name in ("a.csv", "b.csv")],
        items=file("items.csv", "SKU", "Brand") if seed % 2 else None,
        users=file("users.csv", "Customer ID", "Region"),
        **{name: value for name, value in options.items() if random.random() < 0.3},
    )
    check_sound(data, report)
    assert [each.name for each in report.files] == list(written)
    for each in report.files:
        assert each.read == len(written[each.name])
        assert sorted([*each.columns.values(), *each.extras, *each.unused]) == sorted(written[each.name])


@quick
@given(content=st.binary(max_size=40), name=st.sampled_from(["a.csv", "a.jsonl", "a.xlsx", "a.parquet"]))
def test_any_bytes_give_one_line(content, name):
    with TemporaryDirectory() as folder, pytest.raises(KparError, match=rf"\A.*{name}.*\Z"):
        Path(folder, name).write_bytes(content)
        Dataset.from_tables(Path(folder, name))


@settings(quick, max_examples=10)
@given(rows=st.lists(st.tuples(IDS, IDS, st.integers(1, 5), IDS), min_size=1, max_size=12), order=st.randoms())
def test_the_order_of_rows_changes_nothing(rows, order):
    def digest():
        frame = pd.DataFrame(rows, columns=["user", "item", "rating", "text"])
        triples = pd.DataFrame({"head": frame["item"], "relation": frame["rating"], "tail": frame["text"]})
        items = frame[["item"]].assign(name=frame["text"], brand=frame["user"])
        links = frame[["item"]].assign(entity=frame["item"])
        return import_tables(frame, triples, items, links=links)[0].digest

    before = digest()
    order.shuffle(rows)
    assert digest() == before


@pytest.mark.parametrize("end", [b"\n", b"\r"])
@pytest.mark.parametrize(("limit", "value"), [("bytes unpacked", 2_000_000), ("rows", 1_000)])
def test_an_oversized_file_is_refused_before_it_is_held(limit, value, end, write, monkeypatch):
    file = write("large.csv.gz", gzip.compress(b"user,item" + (end + b"1,1") * 5_000_000, compresslevel=1))
    monkeypatch.setitem(LIMITS, limit, value)
    tracemalloc.start()
    with pytest.raises(KparError, match=f"large.csv.gz is too large: the limit is {value:,} {limit}"):
        Dataset.from_tables(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize("limit", ["bytes unpacked", "rows", "columns", "cells", "characters in a cell"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "json"])
def test_every_kind_of_table_has_the_limits(limit, suffix, tmp_path, monkeypatch):
    frame = pd.DataFrame({"user": ["a" * 2_000] * 50, "item": "x", "more": "y"}, dtype="category")
    path = tmp_path / f"large.{suffix}"
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    writers.get(suffix, lambda path: frame.to_json(path, orient="records"))(path)
    monkeypatch.setitem(LIMITS, limit, {"bytes unpacked": 15_000, "rows": 40, "columns": 2}.get(limit, 100))
    with pytest.raises(KparError, match=f"too large: .* {limit}"):
        Dataset.from_tables(path)


def test_an_oversized_cell_is_not_blamed_on_a_quote(write):
    with pytest.raises(KparError, match=r"too large: .* characters in a cell"):
        Dataset.from_tables(write("large.csv", "user,item\nann," + "x" * (LIMITS["characters in a cell"] + 1)))
