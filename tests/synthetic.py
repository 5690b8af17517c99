"""Small datasets whose right answers are known."""

import numpy as np
import pandas as pd

from core import Dataset

DIRECTORS, FILMS_EACH, COLD_EACH = 16, 10, 2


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


def tangled(seed=0):
    return Dataset.from_tables(*tangled_tables(seed))


def _facts(rows):
    return pd.DataFrame(rows, columns=["item_id", "relation", "entity"]).drop_duplicates(ignore_index=True)
