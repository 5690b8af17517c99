"""A dataset as Parquet tables, and the digest of its content."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from core.data.events import SPLITS
from core.errors import KparError

if TYPE_CHECKING:
    from core.data.dataset import Dataset

_COLUMN_TYPES = {"user": "<i4", "item": "<i4", "rating": "<f4", "timestamp": "<f8"}
_COLUMN_TYPES |= {"position": "<f8", "quantity": "<f4", "disliked": "<f4", "meaning": "<i1", "amount": "<f4"}


def write_tables(data: Dataset, folder: Path) -> None:
    """Write nodes, triples and interactions. A node's position is its row among those of its kind."""
    relations = pd.DataFrame({"name": data.relations}, index=data.relations)
    kinds = {"user": data.users[["name"]], "item": data.items, "entity": data.entities, "relation": relations}
    nodes = pd.concat(kinds, names=["kind", "id"]).reset_index().astype(str)
    folder.mkdir(exist_ok=True)
    tables = {"nodes": nodes, "triples": data.triples, "interactions": data.events}
    if len(data.users.columns) > 1:
        tables["segments"] = data.users.drop(columns="name")
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")
    settings = {name: getattr(data, name) for name in ("dislike_below", "plan", "earlier_digests")}
    (folder / "data.json").write_text(json.dumps(settings))


def read_tables(folder: Path) -> dict[str, Any]:
    """The fields of a `Dataset`."""
    nodes, triples, interactions = (
        pd.read_parquet(Path(folder, f"{name}.parquet")) for name in ("nodes", "triples", "interactions")
    )
    users, items, entities, relations = (
        nodes.loc[nodes["kind"] == kind, ["id", "name"]].set_index("id")
        for kind in ("user", "item", "entity", "relation")
    )
    if (segments := Path(folder, "segments.parquet")).exists():
        users = users.join(pd.read_parquet(segments).set_axis(users.index))
    fields = {"users": users, "items": items, "entities": entities, "relations": relations.index.rename(None)}
    return fields | {"events": interactions, "triples": triples} | read_settings(folder)


def read_settings(folder: Path) -> dict[str, Any]:
    """The fields that are no tables. Formats 1 and 2 have none."""
    file = Path(folder, "data.json")
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError):
        raise KparError(f"{folder} is damaged: {file.name} was altered") from None


def digest(data: Dataset) -> str:
    """Hashes values in fixed encodings, so that no library's version or choice of dtype can change it."""
    sha = hashlib.sha256()
    texts = [[nodes.index.tolist(), nodes["name"].tolist()] for nodes in (data.users, data.items, data.entities)]
    columns = sorted(data.events.columns)
    sizes = [len(data.events), len(data.triples)]
    sha.update(json.dumps([texts, data.relations.tolist(), columns, sizes]).encode())
    for name in columns:
        column = data.events[name]
        if name == "split":
            sha.update(pd.Index(SPLITS).get_indexer(pd.Index(column)).astype("i1").tobytes())
        else:  # a missing value has many bit patterns
            sha.update(column.astype(float).fillna(float("inf")).to_numpy(_COLUMN_TYPES[name]).tobytes())
    for name in sorted(data.triples.columns):
        sha.update(data.triples[name].to_numpy("<i4").tobytes())
    if data.dislike_below:
        sha.update(json.dumps(float(data.dislike_below)).encode())
    for name in sorted(data.users.columns.drop("name")):
        sha.update(json.dumps([name, data.users[name].tolist()]).encode())
    return sha.hexdigest()
