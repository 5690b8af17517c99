"""Time and peak memory of training `kpar-plus`, each dataset in a process of its own.

python -m benchmarks.scale DATA ... [--keep FOLDER]

DATA is a dataset folder, "kkbox-shape", "million-users", or a number of interactions to generate for 20,000 items.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.common import peak_megabytes, print_table
from benchmarks.generated import KKBOX_SHAPE, MILLION_USERS, generate
from core import Dataset, Recommender


def prepare(name: str, folder: Path) -> None:
    if shape := {"kkbox-shape": KKBOX_SHAPE, "million-users": MILLION_USERS}.get(name):
        generate(**shape).save(folder)
    else:
        (generate(int(name) // 100, 20_000, int(name), 10_000) if name.isdigit() else Dataset.load(name)).save(folder)


def measure(folder: Path, device: str, keep: Path | None) -> dict[str, object]:
    model = Recommender.train(Dataset.load(folder), device=device)
    sizes = {name: f"{model.counts()[name]:,}" for name in ("users", "items", "interactions", "entities")}
    figures = sizes | {"training_seconds": model.training_seconds, "peak MB": f"{peak_megabytes():,.0f}"}
    if keep:
        model.save(keep, force=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--keep", type=Path, help="save the models here")
    parser.add_argument("--device", default="auto")
    options, rows = parser.parse_args(), []
    for name in options.data:
        keep = options.keep and options.keep / Path(name).name
        with (
            tempfile.TemporaryDirectory() as work,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            pool.submit(prepare, name, Path(work, "data")).result()
            rows.append(
                {"data": Path(name).name} | pool.submit(measure, Path(work, "data"), options.device, keep).result()
            )
    print_table("Training kpar-plus", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
