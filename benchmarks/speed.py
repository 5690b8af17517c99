"""How quickly a saved model answers on the CPU, beside `implicit`'s ALS on the same interactions.

python -m benchmarks.speed MODEL          (needs the `benchmark` extra)
"""

import subprocess
import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.all_users import fitted_als
from benchmarks.common import median_ms, print_table, seconds
from core import Recommender

REASONS = "Top 10 with three reasons each"
ALL_REASONS = "Top 10 of all users, with three reasons each"


def beside_als(model: Recommender, users: np.ndarray) -> dict[str, float]:
    data, (als, chosen) = model.data, fitted_als(model.data)

    def explain(user: int, items: np.ndarray) -> None:
        weights = None  # factorised once a user, as its documentation advises
        for item in items:
            weights = als.explain(user, chosen, item, weights, N=3)[2]

    def als_with_reasons(user: int) -> None:
        explain(user, als.recommend(user, chosen[user])[0])

    def als_for_all_with_reasons() -> None:
        for user, items in enumerate(als.recommend(np.arange(len(data.users)), chosen)[0]):
            explain(user, items)

    rounds = []
    for _ in range(7):  # in turns, since a machine's speed drifts
        ours = median_ms(lambda user: model.recommend(user, reasons=3), data.users.index[users])
        with threadpool_limits(1, "blas"):
            rounds.append((ours, median_ms(als_with_reasons, users)))
    ours, theirs = np.median(rounds, 0)
    times = {REASONS: ours, "ALS: top 10 with three reasons each": theirs}
    rounds = []
    for _ in range(3):
        ours = seconds(lambda: model.recommend_all(reasons=3))
        with threadpool_limits(1, "blas"):
            rounds.append((ours, seconds(als_for_all_with_reasons)))
    ours, theirs = 1000 * np.median(rounds, 0)
    return times | {ALL_REASONS: ours, f"ALS: {ALL_REASONS.lower()}": theirs}


def main(path: str) -> None:
    def command(*arguments: str) -> None:
        subprocess.run([sys.executable, "-m", "core", *arguments], check=True, capture_output=True)

    times = {"Load, after imports": median_ms(lambda _: Recommender.load(path, "cpu"), range(3))}
    model, random = Recommender.load(path, "cpu"), np.random.default_rng(0)
    slow, ids = model.view.scorer.model.slow, model.data.users.index
    users = random.choice(len(ids), 30 if slow else 300)
    items = model.data.items.index[random.choice(model.data.facts["item"], 20)]
    times["`kpar --help`"] = median_ms(lambda _: command("--help"), range(5))
    times["`kpar recommend`"] = median_ms(lambda _: command("recommend", path, "--user", ids[0]), range(3))
    times["Top 10"] = median_ms(model.recommend, ids[users])
    times[REASONS] = median_ms(lambda user: model.recommend(user, reasons=3), ids[users])
    times["Every path of one pair"] = median_ms(lambda user: model.explain(user, items[0]).paths, ids[users])
    if not slow:
        times["The first reach, which ranks for all users"] = 1000 * seconds(lambda: model.reach(items[0]))

        def audience_and_reach(facts: list[tuple[str, str]]) -> None:
            view = model.edit(new_items={"a new item": facts})
            view.audience("a new item"), view.reach("a new item")

        clones = [list(model.facts(item)[["relation", "entity_id"]].itertuples(index=False)) for item in items]
        times["A new item's audience and reach"] = median_ms(audience_and_reach, clones)
        times |= beside_als(model, users)
    print_table(f"{model}: medians", pd.DataFrame({"Task": list(times), "ms": [f"{x:,.2f}" for x in times.values()]}))


if __name__ == "__main__":
    main(sys.argv[1])
