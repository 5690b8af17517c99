"""The queue of trainings and evaluations, with real processes."""

import os
import signal
import time
from contextlib import suppress
from dataclasses import replace

import psutil

from core import Recommender, Report
from explorer.services import jobs, reports, training
from explorer.services.sources import job_queue
from tests.explorer.harness import WATCHED, serving
from tests.explorer.wire import Caller

ENDLESS = {"settings": {"steps": 10**7}}


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, job_queue().jobs()
        time.sleep(0.1)
    return found


def has_begun():
    return job_queue().jobs()[0].text != "Starting"


def runner():
    return jobs._runners[job_queue().file]


def test_requests_queue_up_and_a_cancel_makes_way_at_once(ledger):
    training.start(ledger, "kpar-plus", **ENDLESS)
    for _ in range(2):  # a double click
        name = reports.start(ledger, ["popularity"], protocol=["full"], seed=7)
    training.start(ledger, "popularity")
    until(has_begun)
    first, *others = ledger.jobs()
    assert [(job.ahead, job.text) for job in others] == [(1, "Starting"), (2, "Starting")]

    job_queue().remove(first)
    assert not training.is_running(ledger.model_folder("kpar-plus"))
    until(lambda: not ledger.jobs())
    assert Report.load(reports.reports_folder() / name).about.seed == 7
    assert Recommender.load(ledger.model_folder("popularity")).name == "popularity"
    assert not ledger.model_folder("kpar-plus").exists()


def test_an_evaluation_that_was_killed_with_its_server_is_done_after_a_restart(ledger, model, home, tmp_path):
    name = reports.start(ledger, ["popularity"], protocol=["full"])
    os.killpg(runner().pid, signal.SIGKILL)
    with serving(tmp_path, home / "bookshop", PYTHONPATH=WATCHED) as address, Caller(address) as caller:
        until(lambda: not ledger.jobs())
        assert "(80 users)" in caller.open("evaluation", data=ledger.key, report=name).text
    assert Report.peek(reports.reports_folder() / name).digest == model.data.digest


def test_a_job_that_fails_says_why_and_holds_up_no_other(ledger, model):
    training.start(ledger, "popularity")
    # While that job's process starts, other data takes the dataset's name.
    replace(model.data, events=model.data.events.iloc[1:]).save(ledger.location, force=True)
    training.start(ledger, "ease", no_such_argument=1)
    until(lambda: not job_queue().unfinished())
    replaced, crashed = job_queue().jobs()
    assert "has changed" in replaced.text and "ended early" in crashed.text
    assert not replaced.request.out.exists() and not ledger.model_folder("popularity").exists()


def test_a_job_is_out_of_reach_of_the_servers_ctrl_c_and_ends_with_its_runner(ledger):
    training.start(ledger, "kpar-plus", **ENDLESS)
    until(has_begun)
    processes = psutil.Process(runner().pid).children()
    assert processes and os.getpgid(0) not in [os.getpgid(process.pid) for process in processes]
    runner().kill()

    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    until(lambda: all(map(has_ended, processes)))


def test_a_job_that_is_refused_names_the_controls(ledger):
    training.start(ledger, "kpar-plus", settings={"question": "next"})
    reports.start(ledger, ["popularity"], protocol=["full"], test_from="2024-01-31")
    until(lambda: not job_queue().unfinished())
    untrained, unevaluated = (job.text for job in ledger.jobs())
    assert untrained.endswith("“Question” set to any needs neither.")
    assert unevaluated == "“Test from” goes with “Protocols” set to calendar."
