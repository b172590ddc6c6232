"""How processes ended must not distort what a report says of their job."""
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from support import logs
from support.archive import query
from support.profile import preload, spools
from support.reports import report
from support.tools import run

RECEIVE = 2  # Of enum lekha_wait.
WORKER = """
import os, signal, sys
ready, tell = os.pipe()
worker = os.fork()
if not worker:
    os.write(tell, b'x')
    signal.pause()
os.read(ready, 1)
os.kill(worker, signal.{})
os.wait()
sys.exit({})
"""


@pytest.mark.parametrize("name, status, finished", [("SIGTERM", 0, 1), ("SIGKILL", 0, 0), ("SIGTERM", 1, 0)])
def test_a_job_that_stops_its_own_workers_has_finished(name, status, finished):
    run("lekha-run", "-o", "run.lekha", "--", sys.executable, "-c", WORKER.format(name, status), status=status)
    assert ("unfinished" in [caveat["kind"] for caveat in report("run.lekha")["caveats"]]) == (not finished)
    assert query("SELECT finished FROM job_totals", "run.lekha") == [(finished,)]


def test_an_obfuscated_script_still_counts_its_stages_once():
    run("lekha-run", "-o", "run.lekha", "--", "sh", "-c", "LEKHA_COMPONENT=a sleep 0.1; true")
    run("lekha-convert", "--obfuscate", "run.lekha", "public.lekha")
    found = report("public.lekha")
    script, stage = (part["run_seconds"] for part in found["components"])
    assert stage >= 0.1 and found["total"]["run_seconds"] == approx(script, abs=1e-5)
    ids = "SELECT value FROM metadata WHERE key = 'lekha_run'"
    assert not set(query(ids, "run.lekha")) & set(query(ids, "public.lekha"))


def test_ranks_that_exit_from_within_a_deadlock_are_still_deadlocked():
    log = logs.write(
        "in.lekha", [logs.job(run_time=10.0, nprocs=2, ranking=logs.BY_MPI)],
        process=lambda rank: dict(start=0.0, end=10.0 - rank / 10, ending=1, ending_code=195),
        calls_in_flight=[dict(rank=rank, thread=1, function="MPI_Recv", start=1.0, end=10.0 - rank / 10,
                              waits_to=RECEIVE, peer=1 - rank, tag=7, communicator=0) for rank in range(2)])
    found = report(log)
    assert [cause["kind"] for cause in found["hangs"]] == ["cycle"] and found["findings"][0]["kind"] == "hang"


@pytest.mark.parametrize("function, culprit", [("MPI_Init", 1), ("MPI_Finalize", 0)])
def test_an_exit_with_status_0_is_blamed_only_before_mpi_finalize(function, culprit):
    log = logs.write("in.lekha", [logs.job(run_time=10.0, nprocs=2, ranking=logs.BY_MPI)],
                     process=lambda rank: dict(pid=1 + rank, end=9.0 - rank, ending=2 - rank, ending_code=9 - 9 * rank),
                     mpi_calls=[dict(rank=1, function=function, calls=1, time=1.0)])
    assert report(log)["jobs"][0]["first_failed"]["rank"] == culprit


def test_a_process_that_becomes_a_daemon_has_exited_and_its_child_is_followed():
    text = """import ctypes, os
here = os.getcwd()
assert ctypes.CDLL(None).daemon(0, 0) == 0 and os.getsid(0) == os.getpid()
os.write(1, b"to nowhere")
with open(here[1:] + "/out", "wb") as file: file.write(bytes(100))"""
    assert run(sys.executable, "-IS", "-c", text, env=preload()).stdout == ""
    deadline = time.monotonic() + 60
    while (spools() or not Path("run.lekha").exists()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert query("SELECT finished, bytes_written FROM job_totals", "run.lekha") == [(1, 100)]
    assert [file["name"] for file in report("run.lekha")["files"] if file["bytes_written"] > 0] == [
        str(Path("out").resolve())]
