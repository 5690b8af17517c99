"""Small datasets whose right answers are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from core import Dataset
from core.data.events import in_order
from core.graph.timeline import DAY

DIRECTORS, FILMS_EACH, COLD_EACH = 16, 10, 2
START = 19_700 * DAY


def director_of(key):
    """The planted director of a film `f<d>-<n>`, or the one that a user `u<d>-<n>` follows."""
    return f"Director {key[1:].split('-')[0]}"


def planted_tables(seed=0, fans=8):
    """Users follow one director and choose one film at random. Each director's last films are cold."""
    random = np.random.default_rng(seed)
    warm = [[f"f{d}-{n}" for n in range(FILMS_EACH - COLD_EACH)] for d in range(DIRECTORS)]
    choices = [
        (f"u{d}-{n}", film)
        for d in range(DIRECTORS)
        for n in range(fans)
        for film in [*random.choice(warm[d], random.integers(3, 6), replace=False), random.choice(np.ravel(warm))]
    ]
    facts = [
        (f"f{d}-{n}", relation, entity)
        for d in range(DIRECTORS)
        for n in range(FILMS_EACH)
        for relation, entity in [
            ("director", f"Director {d}"),
            ("genre", f"Genre {random.integers(4)}"),
            ("actor", f"Actor {random.integers(50)}"),
        ]
    ]
    return pd.DataFrame(choices, columns=["user_id", "item_id"]), _facts(facts)


@cache
def planted(seed=0, fans=8):
    return Dataset.from_tables(*planted_tables(seed, fans))


def tangled_tables(seed=0, users=30, items=24):
    """Random, with the awkward cases.

    People hold several roles, in one item too; `i0` has no facts; the last two items are cold; `u0` chose one
    item; and `loner` chose only `island`, which nothing joins to the rest.
    """
    random = np.random.default_rng(seed)
    choices = [
        (f"u{user}", f"i{item}")
        for user in range(users)
        for item in random.choice(items - 2, 1 if user == 0 else random.integers(2, 8), replace=False)
    ]
    facts = [("i1", "actor", "P0"), ("i1", "director", "P0"), ("i2", "writer", "Only once")]
    for item in range(1, items):
        facts += [
            (f"i{item}", str(role), f"P{random.integers(10)}") for role in random.choice(["actor", "director"], 3)
        ]
        facts.append((f"i{item}", "genre", f"G{random.integers(3)}"))
    return pd.DataFrame([*choices, ("loner", "island")], columns=["user_id", "item_id"]), _facts(facts)


@cache
def tangled(seed=0):
    return Dataset.from_tables(*tangled_tables(seed))


def tangled_log(seed=0, users=40):
    """Events on the catalogue of `tangled`: baskets, repeats, returns, dislikes, and minds that changed.

    `grump` has only a dislike, and `u0` only one basket.
    """
    random, rows = np.random.default_rng(seed), [("grump", "i3", START, 1, 1)]
    for user in range(users):
        favourite = random.integers(22)
        for day in np.sort(random.choice(200, 1 if user == 0 else random.integers(2, 9), replace=False)):
            time = START + int(day) * DAY + 3600 * int(random.integers(20))
            for item in {*random.choice(22, random.integers(1, 3)), *[favourite] * (random.random() < 0.4)}:
                rows.append((f"u{user}", f"i{item}", time, random.choice([np.nan, 5, 4, 1], p=[0.4, 0.3, 0.2, 0.1]), 1))
                if random.random() < 0.06:
                    rows.append((f"u{user}", f"i{item}", time + int(random.integers(1, 30)) * DAY, np.nan, -1))
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp", "rating", "quantity"])
    return log[log.timestamp < START + 200 * DAY].reset_index(drop=True)


def logged(log):
    """These very events, on the catalogue of `tangled`. A rating below 2.5 is a dislike."""
    catalogue = tangled()
    users = pd.Index(sorted(set(log.user_id)), dtype=str)
    types = {"timestamp": float, "position": float, "rating": np.float32, "quantity": np.float32}
    events = pd.DataFrame(
        {
            "user": users.get_indexer(log.user_id).astype(np.int32),
            "item": catalogue.items.index.get_indexer(log.item_id).astype(np.int32),
            **{name: log[name].to_numpy(kind) for name, kind in types.items() if name in log},
        }
    )
    return replace(catalogue, users=pd.DataFrame({"name": users}, users), events=in_order(events), dislike_below=2.5)


def _facts(rows):
    return pd.DataFrame(rows, columns=["item_id", "relation", "entity"]).drop_duplicates(ignore_index=True)
