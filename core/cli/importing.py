"""`kpar import`: from tables or a published dataset to a saved dataset."""

import argparse
from typing import Any

from core.errors import KparError

_TABLE_OPTIONS = ("items", "links", "entities", "column", "facts", "no_facts", "dates")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "import",
        help="turn tables or a published dataset into a dataset folder",
        description="Tables may be CSV, TSV, Parquet, xlsx or JSON Lines, gzipped or not.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--interactions", metavar="FILE", help="user_id, item_id[, rating, timestamp, split]")
    source.add_argument(
        "--format",
        choices=("movielens", "recbole", "kgat", "kkbox", "amazon"),
        help="read FOLDER as its owners publish it",
    )
    add = parser.add_argument
    add("folder", metavar="FOLDER", nargs="?", help="with --format: a folder or a zip archive")
    add("--items", metavar="FILE", help="item_id, name, and any columns of facts, such as brand")
    add("--knowledge", metavar="FILE", help="item_id, relation, entity[, entity_id], or head, relation, tail")
    add("--links", metavar="FILE", help="item_id, entity_id: which node of the triples each item is")
    add("--entities", metavar="FILE", help="entity_id, name")
    add(
        "--column",
        metavar="ROLE=HEADING",
        action="append",
        type=_choice,
        help="name a column, as in user=Kunde or items.item=Nr; rating= ignores the ratings",
    )
    facts = parser.add_mutually_exclusive_group().add_argument
    facts("--facts", metavar="HEADING", action="append", help="take facts from these item columns only")
    facts("--no-facts", action="store_true", help="take no facts from the item table")
    add("--min-rating", metavar="N", type=float, help="keep only interactions rated N or more")
    add("--dates", choices=("day-first", "month-first"), help="how to read 01/02/2024")
    add("--out", metavar="DATA", required=True, help="the folder to write")
    add("--force", action="store_true", help="replace an earlier dataset at --out")
    parser.set_defaults(run=_run)


def _choice(text: str) -> tuple[str, str | None]:
    role, equals, heading = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected ROLE=HEADING, such as user=Kunde, not {text!r}")
    return role.strip().lower(), heading.strip() or None


def _run(options: argparse.Namespace) -> None:
    from core.data.folders import check_writable

    if bool(options.format) != bool(options.folder):
        raise KparError("--format and FOLDER go together")
    if options.format and (given := [name for name in _TABLE_OPTIONS if getattr(options, name)]):
        raise KparError(f"--{given[0].replace('_', '-')} goes with --interactions, not with --format")
    if options.out == "sample":
        raise KparError('"sample" names the built-in dataset: choose another name, or write ./sample')
    check_writable(options.out, "dataset", options.force)

    from core import import_folder, import_tables

    if options.format:
        data, report = import_folder(options.format, options.folder, options.knowledge, min_rating=options.min_rating)
    else:
        data, report = import_tables(
            options.interactions,
            options.knowledge,
            options.items,
            links=options.links,
            entities=options.entities,
            columns=dict(options.column or ()),
            fact_columns=[] if options.no_facts else options.facts,
            min_rating=options.min_rating,
            day_first=options.dates and options.dates == "day-first",
        )
    data.save(options.out, options.force)
    print(report)
    print(f"Saved to {options.out}")
