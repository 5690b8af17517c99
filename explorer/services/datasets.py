"""Adding a dataset with the report of its import, and deleting one with all that was made from it."""

from __future__ import annotations

import json
import re
import shutil
from contextlib import suppress
from dataclasses import astuple
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import core
from explorer.server import access
from explorer.services import lists, reports, sources
from explorer.services.worker import beside

LONGEST_NAME = 50
_NOT_IN_A_NAME = re.compile(r"[^\w -]+")
_SAVED_FILES = re.compile(r"(manifest|data)\.json|(nodes|triples|interactions|segments)\.parquet")


def free_name(file_name: str) -> str:
    """A name for the dataset in this file that no other has."""
    stem = _NOT_IN_A_NAME.sub(" ", file_name.partition(".")[0])[: LONGEST_NAME - 5].strip() or "data"
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in names if not (sources.datasets_folder() / name).exists())


def folder_for(name: str) -> Path:
    """Refuses, before any long work, a name that `add` could not use."""
    if not name or _NOT_IN_A_NAME.search(name) or len(name) > LONGEST_NAME:
        raise core.KparError(f"A dataset's name is up to {LONGEST_NAME} letters, digits, spaces, - and _.")
    folder = sources.datasets_folder() / name
    access.require("import", folder)
    if folder.exists():
        raise core.KparError(f"There is a dataset called “{name}” already. Choose another name.")
    return folder


def add(name: str, data: core.Dataset, report: dict[str, Any]) -> sources.Source:
    folder = folder_for(name)
    try:
        data.save(folder)
        partial = beside(folder, "import.partial")
        partial.write_text(json.dumps(report | {"digest": data.digest}))
        partial.replace(beside(folder, "import"))
    except OSError as error:
        raise core.KparError(f"Cannot save “{name}”: {error.strerror}.") from None
    return next(source for source in sources.available() if source.location == str(folder))


def import_report(source: sources.Source) -> dict[str, Any] | None:
    """None for a dataset that came some other way, such as `kpar import`."""
    file = beside(Path(source.location), "import")
    report = json.loads(file.read_bytes()) if file.exists() else None
    return report if report and report["digest"] == source.data.digest else None


def damaged() -> dict[sources.Source, str]:
    """The added datasets that cannot be opened, each with the cause."""
    found = {}
    for source in sources.available():
        try:
            if source.kind == "added":
                core.Dataset.check(source.location)
        except core.KparError as error:
            found[source] = str(error)
    return found


class _Remains(sources.Source):
    """A damaged dataset. Only its digest is left, if that, which is all that finds its models and evaluations."""

    @property
    def data(self) -> Any:
        for file in Path(self.location, "manifest.json"), beside(Path(self.location), "import"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                if re.fullmatch("[0-9a-f]{64}", digest := json.loads(file.read_bytes())["digest"]):
                    return SimpleNamespace(digest=digest, earlier_digests=())
        return SimpleNamespace(digest="unknown", earlier_digests=())


def delete(source: sources.Source) -> None:
    """Models hold a copy of the data, so they go too, unless another dataset has the very same content."""
    folder, others = Path(source.location), [other for other in sources.available() if other != source]
    access.require("delete", folder)
    if source in damaged():
        if foreign := [file.name for file in folder.iterdir() if not _SAVED_FILES.fullmatch(file.name)]:
            raise core.KparError(f"“{source.title}” holds {foreign[0]}, which is no part of a dataset, so it stays.")
        source = _Remains(*astuple(source))
    data, jobs = source.data, source.jobs()
    if any(not job.failed for job in jobs):
        raise core.KparError("A training or an evaluation is running on this dataset. Cancel it first.")
    twins = [other for other in others if _holds(other, data)]
    models = source.model_folder(source.default_model).parent
    made = [] if twins else [saved.folder for saved in reports.saved_for(data) if not saved.is_earlier]
    made += [] if twins else filter(Path.exists, [lists.lists_folder(data)])
    made += [models] if models.exists() and not any(twin.kind == "added" for twin in twins) else []
    for each in [*made, folder]:
        shutil.rmtree(each)
    for job in jobs:
        sources.job_queue().remove(job)
    beside(folder, "import").unlink(missing_ok=True)


def _holds(source: sources.Source, data: core.Dataset) -> bool:
    try:
        return source.data.digest == data.digest
    except core.KparError:  # a damaged dataset is no one's twin
        return False
