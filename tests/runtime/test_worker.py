import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from jitscope.graph import JitscopeError
from jitscope.runtime.worker.parent import Worker


@pytest.fixture(scope="module")
def worker():
    worker = Worker()
    yield worker
    worker.close()


def process_id(worker):
    return worker.submit(lambda report: os.getpid()).wait(60).result


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def started(worker, reports):
    """A job that never ends by itself."""

    def task(report):
        report("started")
        while True:
            time.sleep(0.01)
            if reports:
                report("working")

    job = worker.submit(task)
    until(lambda: job.poll().progress)
    return job


def test_queued_jobs_keep_their_own_progress_and_results(worker):
    def task(name, report):
        print("What a task prints is not an answer.")
        report(f"{name} half")
        return name

    states = [job.wait(60) for job in [worker.submit(task, name) for name in "ab"]]
    assert [(s.status, s.progress, s.result) for s in states] == [
        ("done", ("a half",), "a"),
        ("done", ("b half",), "b"),
    ]


def test_no_thread_waits_on_standard_input(worker):
    """Windows cannot load SciPy while one does."""

    def task(report):
        return os.path.samestat(os.fstat(0), Path(os.devnull).stat()) and sys.stdin.read()

    assert worker.submit(task).wait(60).result == ""


def test_a_script_needs_no_guard_around_its_main_code(tmp_path):
    (tmp_path / "script.py").write_text("""
from jitscope.runtime.worker.parent import Worker
def task(report):
    return "done"
print(Worker().submit(task).wait(60).result)
""")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_an_error_arrives_whole_and_the_process_lives_on(worker):
    class PlacedError(JitscopeError):
        def __init__(self, line, column):
            super().__init__(f"at {line}:{column}", ["x"])

    def task(report):
        raise PlacedError(3, 4)

    before, error = process_id(worker), worker.submit(task).wait(60).error
    assert (type(error), str(error), error.nodes) == (PlacedError, "at 3:4", ("x",))
    assert "ZeroDivisionError" in str(worker.submit(lambda report: 1 / 0).wait(60).error)
    assert process_id(worker) == before


@pytest.mark.parametrize("reports", [True, False])
def test_a_cancelled_task_is_killed_only_if_it_does_not_report(worker, reports):
    before, job = process_id(worker), started(worker, reports)
    waiting = worker.submit(lambda report: "never")
    waiting.cancel()
    assert (waiting.poll().status, job.poll().status) == ("cancelled", "running")
    job.cancel()
    assert job.wait(60).status == "cancelled"
    assert (process_id(worker) == before) == reports


def test_a_killed_process_gives_a_message_and_the_next_job_a_fresh_one(worker):
    before, job = process_id(worker), started(worker, reports=False)
    after = worker.submit(lambda report: os.getpid())
    psutil.Process(before).kill()
    assert "The worker process" in str(job.wait(60).error)
    assert after.wait(60).result not in (None, before)


def test_the_worker_is_light_to_import_and_dies_with_its_parent():
    script = """
import os, sys, time
from jitscope.runtime.worker.parent import Worker
assert "jax" not in sys.modules
job = Worker().submit(lambda report: (report(os.getpid()), time.sleep(100)))
while not job.poll().progress:
    time.sleep(0.01)
print(job.poll().progress[0], flush=True)
os._exit(0)
"""
    child = int(subprocess.check_output([sys.executable, "-c", script]))

    def has_ended():
        try:
            return psutil.Process(child).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)
