"""The sides that a dataset offers for comparing, and comparisons, each made once for all visitors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import core
from explorer.services import lists
from explorer.services.sources import Source

Progress = Callable[[float, str], None]
_OF_LISTS = ".lists"
_comparisons = core.Memo(4)


def side_of_lists(source: Source, name: str) -> str:
    """Those that have a live model's name are told apart from it."""
    return name + _OF_LISTS * (name in source.models)


def _lists(source: Source) -> dict[str, lists.Saved]:
    return {side_of_lists(source, name): each for name, each in lists.saved_for(source.data).items()}


def is_earlier(source: Source, name: str) -> bool:
    """Whether a side is lists from before an update of the data."""
    return name not in source.models and _lists(source)[name].is_earlier


def sides(source: Source) -> list[str]:
    """The names of the lists that this visitor may see, and of every model, those that are ready first."""
    return [*_lists(source), *sorted(source.models, key=lambda name: not source.is_ready(name))]


def compared(
    first: tuple[Source, str], second: tuple[Source, str], progress: Progress, **options: Any
) -> core.ListComparison:
    """`options` go to `compare`. The sides are opened first, so the cache gives no one what they may not open."""
    opened = [source.open(name) if name in source.models else _lists(source)[name] for source, name in (first, second)]
    is_one_dataset = first[0] == second[0]
    a, b = (
        name.replace(_OF_LISTS, " (lists)") + f" on {source.title}" * (not is_one_dataset)
        for source, name in (first, second)
    )

    def work(report: Progress) -> core.ListComparison:
        one, other = (each.open() if isinstance(each, lists.Saved) else each for each in opened)
        return core.compare(one, other, second[0].data, names=(a, b), progress=report, **options)

    return _comparisons.get(repr((opened, a, b, options)), work, progress)
