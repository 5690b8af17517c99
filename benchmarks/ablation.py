"""What each part of `kpar-plus` is worth, on a validation split that no protocol tests.

python -m benchmarks.ablation DATA [--jobs N]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pandas as pd
import torch

from benchmarks.common import print_table
from core import Dataset, evaluate
from core.evaluation.splits import never_tested
from core.paths import crowd

# A name in capitals is a constant of the crowd paths; any other is a setting.
VARIANTS = {
    "Defaults": {},
    "No focus": {"focus": 0},
    "More focus": {"focus": 0.3},
    "96 crowd paths": {"crowd_paths": 96},
    "384 crowd paths, no focus": {"crowd_paths": 384, "focus": 0},
    "All users count alike in the ridge": {"USER_DISCOUNT": 0},
    "No ridge by popularity": {"POPULARITY_RIDGE": 0},
    "No cold items in training": {"batch_cold_items": 0},
    "No shortened histories": {"shortened_share": 0},
}


def measure(options: argparse.Namespace, name: str) -> dict[str, object]:
    torch.set_num_threads(max(1, torch.get_num_threads() // options.jobs))
    vars(crowd).update({key: value for key, value in VARIANTS[name].items() if key.isupper()})
    settings = {key: value for key, value in VARIANTS[name].items() if key.islower()}
    run = partial(
        evaluate, never_tested(Dataset.load(options.data)), "kpar-plus", device=options.device, settings=settings
    )
    warm, cold = run("full", checks=["short-histories", "faithfulness"]), run("cold")
    return {
        "Variant": name,
        "nDCG@10": f"{warm.leaderboard['ndcg@10'].item():.4f}",
        "Three-item visitor": warm.short_histories.query("history == 3")["ndcg@10"].item(),
        "Cold nDCG@10": cold.leaderboard.query("protocol == 'cold'")["ndcg@10"].item(),
        "Drops out": f"{warm.faithfulness.set_index(['method', 'top']).drops_out['attention', 3]:.0%}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table("Ablation", pd.DataFrame(pool.map(partial(measure, options), VARIANTS)))
