"""The commands that put a question to a saved model."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.cli.common import add_device, add_output, assignment, progress_bar, show
from core.errors import KparError

if TYPE_CHECKING:
    from core.recommender import Recommender

Answer = Callable[["Recommender", argparse.Namespace], None]


def register(commands: Any) -> None:
    def command(name: str, summary: str, answer: Answer, k: int | None = None) -> argparse.ArgumentParser:
        def run(options: argparse.Namespace) -> None:
            from core import Recommender

            answer(Recommender.load(options.model, options.device), options)

        parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
        parser.add_argument("model", metavar="MODEL", help="a folder that `kpar train` wrote")
        if k:
            parser.add_argument("-k", metavar="N", type=int, default=k, help=f"length of the list (default {k})")
            parser.add_argument("--reasons", metavar="N", type=int, default=0, help="add up to N reasons a row")
        add_output(parser)
        add_device(parser)
        parser.set_defaults(run=run)
        return parser

    parser = command("recommend", "list the top items for a user, a new visitor or everyone", _recommend, 10)
    who = parser.add_mutually_exclusive_group(required=True).add_argument
    who("--user", metavar="ID")
    who(
        "--history",
        metavar="ID",
        action="append",
        help="an item that a new visitor likes; repeat it for more",
    )
    who("--all", action="store_true", help="every user")
    parser.add_argument("--only", metavar="FILE", type=Path, help="a table whose item_id column lists the candidates")
    parser.add_argument("--without", metavar="ID", action="append", default=[], help="leave an item out of the history")

    parser = command("explain", "list the paths behind one user's score for one item", _explain)
    parser.add_argument("--user", metavar="ID", required=True)
    parser.add_argument("--item", metavar="ID", required=True)
    parser.add_argument(
        "--method",
        metavar="NAME",
        help="attention, contribution, integrated-gradients, feature-ablation or shapley",
    )

    command("similar", "list the items most like one item", _similar, 10).add_argument(
        "--item", metavar="ID", required=True
    )

    parser = command("audience", "list the likeliest users for an item, real or invented", _audience, 100)
    what = parser.add_mutually_exclusive_group(required=True).add_argument
    what("--item", metavar="ID")
    what("--fact", metavar="RELATION=ENTITY", type=assignment, action="append", help="a fact of a new item")
    parser.add_argument(
        "--by", choices=("score", "rank"), default="score", help="rank: by its place in each user's list"
    )


def _recommend(model: Recommender, options: argparse.Namespace) -> None:
    from core.data.importing import read_sheet

    only = options.only and read_sheet("items", options.only).rows["item"].loc[lambda ids: ids != ""]
    if not options.all:
        table = model.recommend(options.user, options.k, only, options.without, options.reasons, options.history)
    elif options.without or options.reasons:
        raise KparError("--without and --reasons go with --user or --history, not with --all.")
    else:
        with progress_bar() as progress:
            table = model.recommend_all(options.k, only, progress)
    show(table, options.output)


def _explain(model: Recommender, options: argparse.Namespace) -> None:
    why = model.explain(options.user, options.item)
    summary: dict[str, Any] = {"score": why.score, "logit": why.logit, "prior": why.prior}
    table, brief = why.paths, ["attention", "contribution", "removal_effect", "text"]
    if options.method:
        found = model.attribute(options.user, options.item, options.method)
        summary |= {name: getattr(found, name) for name in ("method", "baseline", "gap", "delta", "steps")}
        table = found.features.sort_values("attribution", ascending=False, kind="stable")
        brief = ["attribution", "paths", "label"]
    show(table[brief] if options.output == "table" else table, options.output, summary, "paths")


def _similar(model: Recommender, options: argparse.Namespace) -> None:
    show(model.similar(options.item, options.k, options.reasons), options.output)


def _audience(model: Recommender, options: argparse.Namespace) -> None:
    item = options.item
    if options.fact:
        item = model.unused_id("item", "the new item")
        model = model.edit(new_items={item: options.fact})
    for relation, entity in model.unknown_facts:
        print(
            f"kpar: the graph has never seen {entity!r}, so that {relation} carries no evidence",
            file=sys.stderr,
        )
    with progress_bar() as progress:
        table = model.audience(item, options.k, by=options.by, reasons=options.reasons, progress=progress)
    show(table, options.output)
