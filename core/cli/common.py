"""Options and output that several commands share. Results go to standard output, progress to standard error."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import click

from core.errors import KparError

if TYPE_CHECKING:
    import pandas as pd

    from core.progress import Progress


Command = TypeVar("Command", bound=Callable[..., Any])


class Option(Protocol):
    def __call__(self, command: Command, /) -> Command: ...


def _choice(name: str, *values: str, help: str | None = None) -> Option:
    return click.option(name, type=click.Choice(values), default=values[0], help=help)


device_option = _choice("--device", "auto", "cpu", "cuda", help="auto takes a GPU if there is one")
output_option = _choice("--output", "table", "csv", "json")
test_from_option: Option = click.option("--test-from", metavar="DATE", help="the first day that calendar tests")
seed_option: Option = click.option("--seed", metavar="N", default=0)


def assignments_option(*names: str, metavar: str, help: str) -> Option:
    """Gives a list of pairs."""

    def pair(text: str) -> tuple[str, str]:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"expected {metavar}, not {text!r}")
        return name, value

    return click.option(*names, metavar=metavar, type=pair, multiple=True, help=help)


def one_of(**given: object) -> None:
    if sum(value not in (None, False, ()) for value in given.values()) != 1:
        raise click.UsageError(f"Give one of {', '.join(f'--{name}' for name in given)}.")


class ListingCommand(click.Command):
    """Lets an option whose metavar ends in "..." take several values in a row, as in `--model ease item-knn`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        listing = {name for each in self.params if (each.metavar or "").endswith("...") for name in each.opts}
        repeated, option = list[str](), ""
        for word in args:
            if word.startswith("-"):
                option = word
            elif option in listing and repeated[-1] != option:
                repeated.append(option)
            repeated.append(word)
        return super().parse_args(ctx, repeated)


def read_settings(file: str | Path) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(file).read_bytes()))
    except (ValueError, TypeError):
        raise KparError(f"{file} does not hold a JSON object of settings.") from None


@contextmanager
def progress_bar(after_seconds: float = 1) -> Iterator[Progress]:
    """A bar on a terminal, and an occasional line in a log. Quick work shows nothing."""
    from tqdm import tqdm

    pace = 0.1 if sys.stderr.isatty() else 5
    layout = "{desc} {percentage:3.0f}%|{bar:24}| {elapsed}"
    with tqdm(total=1, bar_format=layout, leave=False, delay=after_seconds, mininterval=pace, miniters=0) as bar:

        def report(share: float, text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update(share - bar.n)

        yield report


def show(table: pd.DataFrame, output: str, summary: Mapping[str, Any] | None = None, name: str = "rows") -> None:
    """With a `summary`, JSON is an object that holds the rows under `name`; CSV is always the rows alone."""
    import pandas as pd

    from core.export import flatten_cells, to_csv, to_json

    if output == "csv":
        sys.stdout.write(to_csv(table))
    elif output == "json":
        rows = to_json(table)
        if summary is not None:
            head = pd.Series(summary, dtype=object).to_json(force_ascii=False, double_precision=15)
            rows = f"{head[:-1]},{json.dumps(name)}:{rows}}}"
        print(rows)
    else:
        if summary:
            print(*(f"{key} {printable(value)}" for key, value in summary.items() if value is not None), sep="   ")
        columns = []
        for heading, column in flatten_cells(table).items():
            cells = [printable(cell) for cell in (heading, *column)]
            align, width = (
                str.rjust if pd.api.types.is_numeric_dtype(column) else str.ljust,
                max(map(len, cells)),
            )
            columns.append([align(cell, width) for cell in cells])
        print(*("  ".join(line).rstrip() for line in zip(*columns, strict=True)), sep="\n")


def printable(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.4f}"
    # A name must not move the cursor or recolour the terminal.
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(value))
