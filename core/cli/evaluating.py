"""`kpar evaluate`, `kpar split` and `kpar tune`."""

from __future__ import annotations

import hashlib
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import core
from core.cli import common
from core.cli.common import assignments_option, progress_bar, read_settings, show
from core.errors import KparError

if TYPE_CHECKING:
    import pandas as pd

    from core.evaluation.report import Report

_BRIEF = ["users", "ndcg@10", "low", "high", "hit@10", "precision@10", "recall@10"]
_SEGMENT, _TESTED = ["protocol", "model", "by", "segment"], ["metric", "value", "low", "high", "others", "clear"]
_DIFFERENCE = ["difference", "difference_low", "difference_high"]
_SEGMENTS_SHOWN = 5
# What a terminal shows unless one table is asked for: these, and of the wide ones only some columns.
_OVERVIEW = {
    "leaderboard": ["protocol", "model", *_BRIEF, "map", "mpr", "coverage@10", "rival", "p_value", "training_seconds"],
    "lists": ["model", "metric", "value", "rival", "rival_value", *_DIFFERENCE, "p_value", "missing_users"],
    "exposure": ["protocol", "model", "popularity@10", "chosen_popularity", "novelty@10", "concentration@10"],
    "user-segments": [*_SEGMENT, "users", *_TESTED, "rival", *_DIFFERENCE, "popularity@10"],
    "item-segments": [*_SEGMENT, "items", *_TESTED, "list_share", "choice_share"],
    "long-tail": ["model", "removed", *_BRIEF],
    "audiences": slice(None),
    "launches": slice(None),
    "short-histories": ["protocol", "model", "history", *_BRIEF],
    "faithfulness": slice(None),
    "shuffled-graph": ["protocol", "model", "real", "shuffled", "difference", "p_value", "verdict"],
}
_TABLES = (*_OVERVIEW, "scores", "launched-items", "by-history", "by-popularity", "users", "top", "curves")


Names = tuple[str, ...]
Changes = list[tuple[str, str]]
_users_option = click.option(
    "--users", metavar="N", type=int, help="score a sample; default: all, unless a slow model runs on a CPU"
)


def _names_option(*names: str, help: str) -> common.Option:
    return click.option(*names, metavar="NAME...", multiple=True, help=help)


def _settings(models: Names, files: Names, changes: Changes) -> dict[str, dict[str, Any]]:
    """By model. The model's name may be left out where there is only one."""
    given = []
    for text in files:
        model, _, file = ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=")
        given.append((model, read_settings(file)))
    for name, value in changes:
        model, _, name = name.rpartition(".")
        given.append((model, {name: value}))
    settings: dict[str, dict[str, Any]] = {}
    for model, values in given:
        if not model and (len(models) != 1 or models == ("all",)):
            raise KparError("Say whose the settings are: --settings MODEL=FILE, or --set MODEL.NAME=VALUE.")
        settings.setdefault(model or models[0], {}).update(values)
    return settings


@click.command(cls=common.ListingCommand)
@click.argument("data", required=False)
@click.option("--report", metavar="REPORT", help="show a saved report instead")
@_names_option("--model", "models", help="default: kpar-plus and its baselines; or all")
@_names_option(
    "--protocol", help="calendar, next, full, paper, long-tail, temporal, given, cold, or all; default: the data's own"
)
@common.test_from_option
@click.option("--repeats", is_flag=True, help="what a user chose before may be listed, and be a positive")
@_names_option("--check", "checks", help="also run short-histories, faithfulness, shuffled-graph, or all")
@assignments_option("--lists", metavar="NAME=FILE", help="also score another recommender's user_id, item_id, rank")
@click.option("--encoding", metavar="NAME", help="of those files, such as windows-1252, if not UTF-8")
@click.option(
    "--by", metavar="COLUMN", multiple=True, help="break down by a column of the users or a relation of items"
)
@click.option("--settings", "files", metavar="[MODEL=]FILE", multiple=True, help="JSON, such as `kpar tune` prints")
@assignments_option("--set", "changes", metavar="[MODEL.]NAME=VALUE", help="change one setting")
@click.option("--out", metavar="REPORT", help="the folder to save the report in")
@click.option("--force", is_flag=True, help="replace an earlier report at --out")
@click.option("--table", metavar="NAME", type=click.Choice(_TABLES), help=f"show all of one: {', '.join(_TABLES)}")
@_users_option
@common.output_option
@common.seed_option
@common.device_option
def evaluate(data: str, report: str, out: str, force: bool, table: str, output: str, **options: Any) -> None:
    """Measure models on held-out interactions of a dataset folder, or of "sample"."""
    from core.data.folders import check_writable

    if not (data or report):
        raise click.UsageError("Give DATA, or --report.")
    if report and (
        out
        or bool(data) != bool(options["by"])
        or any(options[name] for name in ("models", "protocol", "checks", "test_from", "repeats", "lists"))
    ):
        raise KparError("--report shows a saved report; it goes with --table, --output, and DATA with --by.")
    if len(lists := dict(options["lists"])) < len(options.pop("lists")):
        raise KparError("Give each file of --lists a name of its own.")
    settings = _settings(options["models"], options.pop("files"), options.pop("changes"))
    if out:
        check_writable(out, "report", force)
    if report:
        saved = core.Report.load(report)
        return _show(saved.by(core.Dataset.load(data), options["by"]) if data else saved, table, output)
    given = {name: value for name, value in options.items() if value != ()}
    with progress_bar() as progress:
        found = core.evaluate(core.Dataset.load(data), settings=settings, lists=lists, progress=progress, **given)
    if out:
        found.save(out, force)
    _show(found, table, output)


def _show(report: Report, chosen: str | None, output: str) -> None:
    if chosen or output != "table":
        name = (chosen or "leaderboard").replace("-", "_")
        table = getattr(report, name)
        if table.empty:
            raise KparError(
                f"The report has no {chosen} table; it comes with its --protocol, --check, --lists or --by."
            )
        show(table, output, asdict(report.about) if output == "json" else None, name)
    else:
        for name, columns in _OVERVIEW.items():
            if not (table := getattr(report, name.replace("-", "_"))).empty:
                print(name if name == "leaderboard" else f"\n{name}")
                if name.endswith("segments"):
                    _show_segments(name, table, columns)
                else:
                    show(table.loc[:, columns], output)
    for note in report.about.notes:
        print(note, file=sys.stderr)


def _show_segments(name: str, table: pd.DataFrame, columns: Any) -> None:
    """The verdict on each model, and its first rows. A companion protocol would say much the same again."""
    from core.evaluation.segments import FEWEST

    table = table[table["protocol"].isin(core.PROTOCOLS)]
    tested = table[table[name.partition("-")[0] + "s"] >= FEWEST]
    for (protocol, _), rows in table.groupby(["protocol", "model"], sort=False):
        if rows["value"].notna().any():
            template, *values = core.segment_verdict(rows)
            print(common.printable(f"Under {protocol}: {template.format(*values)}"))
    show(shown := tested.groupby(["protocol", "model"]).head(_SEGMENTS_SHOWN)[columns], "table")
    if len(shown) < len(table):
        print(f"--table {name} has all the rows.")


@click.command()
@click.argument("data")
@click.option("--model", metavar="NAME", default="kpar-plus")
@click.option("--trials", metavar="N", default=20, help="in all, those of earlier runs included")
@click.option(
    "--protocol",
    type=click.Choice(["calendar", "next", "full", "cold"]),
    help="default: the data's own, but cold for fact-ridge",
)
@common.test_from_option
@click.option("--study", metavar="FILE", type=Path, help="keep the trials here, so that more can be added later")
@assignments_option("--set", "fixed", metavar="NAME=VALUE", help="hold one setting fixed")
@_users_option
@common.seed_option
@common.device_option
def tune(data: str, trials: int, study: Path | None, fixed: Changes, **options: Any) -> None:
    """Search a model's settings on validation data.

    Prints JSON for --settings. Run the same command again to resume a search that was interrupted.
    """
    from platformdirs import user_cache_path

    dataset, said = core.Dataset.load(data), []
    search = hashlib.sha256(json.dumps([dataset.digest, fixed, options], sort_keys=True).encode()).hexdigest()
    file = study or user_cache_path("kpar") / f"{search[:16]}.study"
    with progress_bar() as bar:

        def progress(share: float, text: str) -> None:
            said.append(text)
            bar(share, text)

        settings = core.tune(dataset, trials=trials, settings=dict(fixed), progress=progress, study=file, **options)
    print(json.dumps(settings, indent=1))
    print(said[-1], file=sys.stderr)
    if not study:
        file.unlink(missing_ok=True)


@click.command()
@click.argument("data")
@click.option("--protocol", metavar="NAME", help="as in `kpar evaluate`; default: the data's own")
@common.test_from_option
@click.option("--repeats", is_flag=True, help="what a user chose before may be a positive")
@click.option("--out", metavar="FOLDER", required=True, type=Path, help="where train.csv and test.csv go")
def split(data: str, out: Path, **options: Any) -> None:
    """Write the training choices and the test pairs of a protocol."""
    from core.evaluation.files import split_tables

    tables = {out / f"{name}.csv": x for name, x in split_tables(core.Dataset.load(data), **options).items()}
    if taken := [file for file in tables if file.exists()]:
        raise KparError(f"{taken[0]} exists already, and is not replaced.")
    out.mkdir(parents=True, exist_ok=True)
    for file, table in tables.items():
        file.write_text(core.to_csv(table), encoding="utf-8")
        print(f"{file}: {len(table):,} rows")


COMMANDS = evaluate, split, tune
