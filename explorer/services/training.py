"""Asking for a model to be trained."""

from pathlib import Path
from typing import Any

from explorer.server import access
from explorer.services.jobs import Job
from explorer.services.sources import Source, job_queue
from explorer.services.worker import beside


def start(source: Source, name: str, **options: Any) -> None:
    """`options` go to `Recommender.train`."""
    access.require("train", source.model_folder(name), job_queue().file)
    source.submit("train", source.model_folder(name), model=name, **options)


def job_for(folder: Path) -> Job | None:
    return next((job for job in job_queue().jobs() if job.request.out == folder), None)


def is_running(folder: Path) -> bool:
    """Or waiting its turn."""
    return (job := job_for(folder)) is not None and not job.failed


def is_done(source: Source, name: str) -> bool:
    """Whether a model is there, and not being replaced. Lists need no training."""
    return name not in source.models or (source.is_ready(name) and not is_running(source.model_folder(name)))


def can_resume(folder: Path) -> bool:
    """A training that was cancelled or cut short leaves its checkpoint."""
    return beside(folder, "checkpoint").exists()
