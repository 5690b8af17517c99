"""Timing and printing that the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_ms(work: Callable[[object], object], cases: Iterable[object]) -> float:
    return 1000 * statistics.median(seconds(lambda case=case: work(case)) for case in cases)


def peak_megabytes() -> float:
    """Of this process, on Linux. `getrusage` would count its parent's peak too."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def cell(value: object, column: str = "") -> str:
    if not isinstance(value, float):
        return str(value)
    layout = {"mpr": ".2%", "training_seconds": ".1f", "step": ".0f", "p_value": ".2g"}.get(column, ".3f")
    return "" if pd.isna(value) else format(value, layout)


def print_table(heading: str, table: pd.DataFrame) -> None:
    rows = [[cell(value, name) for name, value in row.items()] for row in table.to_dict("records")]
    print(f"### {heading}\n")
    for row in [list(table.columns), ["---"] * table.shape[1], *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)
