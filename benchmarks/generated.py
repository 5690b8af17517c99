"""Long-tailed datasets of any size, with tastes planted in them."""

import numpy as np
import pandas as pd

from core import Dataset

KKBOX_SHAPE = {"users": 10_000, "items": 210_000, "interactions": 2_400_000, "entities": 100_000}
MILLION_USERS = {"users": 1_000_000, "items": 5000, "interactions": 3_000_000, "entities": 2500, "evenly": True}
_TASTES = 200


def generate(users: int, items: int, interactions: int, entities: int, evenly: bool = False) -> Dataset:
    """One user has 20,000 items and one entity 50,000, or a tenth and a quarter of a smaller catalogue."""
    random = np.random.default_rng(0)

    def long_tailed(count: int, size: int, head: float) -> np.ndarray:
        """Zipf's law, flattened over the first `head` ranks."""
        return (head * (1 + count / head) ** random.random(size) - head).astype(np.int64)

    # Items and entities with the same remainder belong to one taste; a user keeps to two, most of the time.
    def of_taste(number: np.ndarray, taste: np.ndarray, count: int) -> np.ndarray:
        return (number // _TASTES * _TASTES + taste) % count

    activity, draws = random.lognormal(0, 1, users), int(1.6 * interactions)
    user = np.arange(draws) % users if evenly else random.choice(users, draws, p=activity / activity.sum())
    item = long_tailed(items, draws, 400)
    taste = random.integers(_TASTES, size=(users, 2))[user, random.integers(2, size=draws)]
    item = np.where(random.random(draws) < 0.6, of_taste(item, taste, items), item)
    heavy = random.choice(items, min(20_000, items // 10), replace=False)
    everyone = random.integers(1, users, items) * items + np.arange(items)  # so that no item is cold
    pairs = pd.unique(np.concatenate([heavy, everyone, (user * items + item)[user > 0]]))[:interactions]

    catalogue = np.arange(items)
    genre = np.where(catalogue % (items / min(50_000, items / 4)) < 1, 0, 1 + long_tailed(150, items, 10))
    facts = [pd.DataFrame({"item_id": catalogue, "relation": "genre", "entity": genre + entities})]
    for relation in "artist", "composer", "lyricist":
        person = of_taste(long_tailed(entities, items, 10_000), catalogue % _TASTES, entities)
        facts.append(pd.DataFrame({"item_id": catalogue, "relation": relation, "entity": person}))
    return Dataset.from_tables(pd.DataFrame({"user_id": pairs // items, "item_id": pairs % items}), pd.concat(facts))
