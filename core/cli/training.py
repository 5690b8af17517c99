"""`kpar train`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from core.cli.common import add_device, as_numbers, assignment, progress_bar, read_settings


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "train",
        help="train a model on a dataset",
        description="Run the same command again to resume a training that was interrupted.",
    )
    add = parser.add_argument
    add("data", metavar="DATA", help='a dataset folder, or "sample"')
    add("--out", metavar="MODEL", required=True, help="the folder to write")
    add(
        "--model",
        metavar="NAME",
        default="kpar-plus",
        help="kpar-plus (default), kpar as published, or a baseline",
    )
    add("--seed", metavar="N", type=int, default=0)
    add("--settings", metavar="FILE", type=Path, help="a JSON object of settings, such as `kpar tune` prints")
    add("--set", metavar="NAME=VALUE", type=assignment, action="append", default=[], help="change one setting")
    add("--force", action="store_true", help="replace an earlier model at --out")
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    from core.data.folders import check_writable

    settings = (read_settings(options.settings) if options.settings else {}) | as_numbers(options.set)
    out = Path(options.out).resolve()
    check_writable(options.out, "model", options.force)

    from core import Dataset, Recommender

    data, checkpoint = Dataset.load(options.data), out.with_name(f".{out.name}.checkpoint")
    with progress_bar() as progress:
        model = Recommender.train(data, options.model, options.seed, options.device, settings, progress, checkpoint)
    model.save(options.out, options.force)
    checkpoint.unlink(missing_ok=True)
    print(
        f"Trained {model.name} on the {model.device} in {model.training_seconds:.0f} s: {options.out}",
        file=sys.stderr,
    )
