"""Every user's top 10 without reasons, in turns with `implicit`'s ALS on the same interactions.

python -m benchmarks.all_users MODEL ... [--turns 3]          (needs the `benchmark` extra)
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.common import print_table, seconds
from core import Dataset, Recommender


def fitted_als(data: Dataset) -> tuple[AlternatingLeastSquares, csr_matrix]:
    cells = data.interactions["user"], data.interactions["item"]
    chosen = csr_matrix((np.ones(len(cells[0]), np.float32), cells), (len(data.users), len(data.items)))
    with threadpool_limits(1, "blas"):  # as `implicit` asks
        als = AlternatingLeastSquares(factors=64, random_state=0)
        als.fit(chosen, show_progress=False)
    return als, chosen


def measure(path: Path, turns: int) -> dict[str, object]:
    model, times = Recommender.load(path, "cpu"), []
    als, chosen = fitted_als(model.data)
    users, items = chosen.shape
    for _ in range(turns):
        ours = seconds(model.recommend_all)
        with threadpool_limits(1, "blas"):
            times.append((ours, seconds(lambda: als.recommend(np.arange(users), chosen))))
    ours, theirs = np.median(times, 0)
    sizes = {"Model": path.name, "Users": f"{users:,}", "Items": f"{items:,}"}
    return sizes | {"Seconds": f"{ours:.3g}", "ALS": f"{theirs:.3g}", "Ratio": f"{ours / theirs:.2f}"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    print_table("The top 10 of all users", pd.DataFrame(measure(path, options.turns) for path in options.models))
