"""The lists of a team's own recommenders, kept with the dataset that they were uploaded for. Guests see none."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow.parquet as pq
import streamlit as st

import core
from explorer.server import access
from explorer.services.sources import data_folder

LONGEST_NAME = 40
_NOT_IN_A_NAME = re.compile(r"[^\w -]+")


def lists_folder(data: core.Dataset) -> Path:
    return _folder(data.digest)


def _folder(digest: str) -> Path:
    return data_folder() / "lists" / digest[:24]


@dataclass(frozen=True)
class Saved:
    """`version` changes when the lists are replaced, so a cache can be keyed on the whole."""

    file: Path
    version: int
    is_earlier: bool  # uploaded before an update of the data

    @property
    def rows(self) -> int:
        return pq.read_metadata(self.file).num_rows

    def open(self) -> pd.DataFrame:
        """As `core.read_lists` gives them. All visitors share the frame, so none may change it."""
        return _open(str(self.file), self.version)


@st.cache_resource(max_entries=4, show_spinner=False)
def _open(file: str, version: int) -> pd.DataFrame:
    return pd.read_parquet(file)


def saved_for(data: core.Dataset) -> dict[str, Saved]:
    """By name, which is never a model's. Pages reach lists through here alone."""
    digests = [] if access.is_guest() else [data.digest, *data.earlier_digests]
    latest = {file.stem: (file, each) for each in digests[::-1] for file in _folder(each).glob("*.parquet")}
    return {
        name: Saved(file, file.stat().st_mtime_ns, each != data.digest) for name, (file, each) in sorted(latest.items())
    }


def name_for(file_name: str) -> str:
    name = _NOT_IN_A_NAME.sub(" ", file_name.partition(".")[0])[: LONGEST_NAME - 6].strip() or "live"
    return f"{name} lists" if name in core.MODELS else name


def add(data: core.Dataset, name: str, upload: core.Upload, encoding: str | None = None) -> None:
    """Lists replace earlier ones of their name."""
    if not name or _NOT_IN_A_NAME.search(name) or len(name) > LONGEST_NAME:
        raise core.KparError(f"A name for lists is up to {LONGEST_NAME} letters, digits, spaces, - and _.")
    if name in core.MODELS:
        raise core.KparError(f"“{name}” is the name of a model. Choose another.")
    file = lists_folder(data) / f"{name}.parquet"
    access.require("import", file)
    table, partial = core.read_lists(upload, data, encoding), file.with_name(f".{uuid4().hex}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        table.to_parquet(partial, index=False, compression="zstd")
        partial.replace(file)
    except OSError as error:
        raise core.KparError(f"Cannot save “{name}”: {error.strerror}.") from None


def remove(data: core.Dataset, name: str) -> None:
    if saved := saved_for(data).get(name):
        access.require("delete", saved.file)
        saved.file.unlink(missing_ok=True)
