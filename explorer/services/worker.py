"""The process that does one job."""

import atexit
import gc
import multiprocessing
import os
import threading
import time
from pathlib import Path

import core
from explorer.services.jobs import Job, Queue

_PACE = 0.4  # seconds between reports of progress
CONTROLS = {"settings": "Question", "protocol": "Protocols", "test_from": "Test from", "repeats": "Include repeats"}
CONTROLS |= {"lists": "Lists", "encoding": "Encoding"}


def as_control(name: str, value: object) -> str:
    """How a message from `core` names an option of a job. The question is the one setting that has a control."""
    chosen = value.get("question") if isinstance(value, dict) else value
    return f"“{CONTROLS.get(name, name)}”" + ("" if chosen in (None, True) else f" set to {chosen}")


def beside(folder: Path, purpose: str) -> Path:
    return folder.with_name(f".{folder.name}.{purpose}")


@core.naming_options(as_control)
def work(queue: Queue, job: Job) -> None:
    threading.Thread(target=_end_with_runner, daemon=True).start()
    atexit.register(gc.freeze)  # the next job would wait a second for Python to collect torch's objects
    request, due = job.request, 0.0

    def progress(share: float, text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            queue.report(job, share, text)
            due = time.monotonic() + _PACE

    try:
        progress(0, "Reading the data")
        location = request.location
        data = core.Recommender.load(location).data if request.is_in_model else core.Dataset.load(location)
        if data.digest != request.digest:
            raise core.KparError("The dataset has changed since this was asked for.")
        if request.action == "evaluate":
            core.evaluate(data, **request.options, progress=progress).save(request.out, force=True)
        else:
            checkpoint = beside(request.out, "checkpoint")
            model = core.Recommender.train(data, **request.options, progress=progress, checkpoint=checkpoint)
            model.save(request.out, force=True)
            checkpoint.unlink(missing_ok=True)
    except (core.KparError, OSError) as error:
        queue.report(job, 0, str(error), failed=True)
    else:
        queue.remove(job)


def _end_with_runner() -> None:
    """Or the next runner would do the same job beside this one."""
    if runner := multiprocessing.parent_process():
        runner.join()
        os._exit(1)
