"""`kpar-plus` on the GPU: training time, agreement with the CPU, and the rate of scoring all users on each.

python -m benchmarks.gpu DATA [--kkbox-shape]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.common import median_ms, print_table, seconds
from benchmarks.generated import KKBOX_SHAPE, generate
from core import Dataset, Recommender


def show(heading: str, figures: dict[str, float]) -> None:
    print_table(heading, pd.DataFrame({"Figure": list(figures), "Value": [f"{x:.3g}" for x in figures.values()]}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help='a dataset folder, or "sample"')
    parser.add_argument("--kkbox-shape", action="store_true", help="also train on generated data of that shape")
    options = parser.parse_args()
    data = Dataset.load(options.data)
    figures = {"Training in a new process, s": Recommender.train(data, device="cuda").training_seconds}
    gpu = Recommender.train(data, device="cuda")
    figures["Training again, s"] = gpu.training_seconds
    with tempfile.TemporaryDirectory() as work:
        gpu.save(Path(work, "model"))
        cpu = Recommender.load(Path(work, "model"), "cpu")
    figures["Largest difference in score"] = np.abs(gpu.recommend_all().score - cpu.recommend_all().score).max()
    user = data.users.index[0]
    pair = user, cpu.recommend(user).item_id[0]
    attributions = [model.compare_methods(*pair).features.select_dtypes(float) for model in (gpu, cpu)]
    figures["Largest difference in attribution"] = (attributions[0] - attributions[1]).abs().max(axis=None)
    on_gpu = figures["Top 10 of all users on the GPU, ms"] = median_ms(lambda _: gpu.recommend_all(), range(5))
    for threads in dict.fromkeys([torch.get_num_threads(), 2]):
        torch.set_num_threads(threads)
        on_cpu = figures[f"On {threads} CPU threads, ms"] = median_ms(lambda _: cpu.recommend_all(), range(3))
        figures[f"Ratio to {threads} threads"] = on_cpu / on_gpu
    show(torch.cuda.get_device_name(), figures)
    if options.kkbox_shape:
        large = Recommender.train(generate(**KKBOX_SHAPE), device="cuda")
        times = {"Training, s": large.training_seconds, "Top 10 of all users, s": seconds(large.recommend_all)}
        show("KKBox's shape", times)


if __name__ == "__main__":
    main()
