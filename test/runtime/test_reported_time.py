"""The report's times and endings agree with what real programs measure and do."""
import shlex
import signal
from pathlib import Path

import pytest
from pytest import approx

from support.archive import query
from support.mpi import OPEN_MPI
from support.reports import report
from support.tools import program, run


def union(intervals):
    total = reached = 0
    for start, end in sorted(intervals):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


@pytest.mark.parametrize("workers", ["threads", "pool", "turns"])
def test_io_time_is_the_time_during_which_any_worker_was_in_a_call(workers):
    done = run("lekha-run", "--trace", "-o", "run.lekha", "--", program("test/runtime/programs/timed_writers.c"),
               workers)
    measured = union(tuple(map(float, line.split())) for line in done.stdout.splitlines())
    total = report("run.lekha")["total"]
    margin, classes = 0.05 * total["run_seconds"], total["elapsed"].values()
    assert total["io_seconds"] == approx(measured, abs=margin) and not total["time_is_estimated"]
    assert sum(seconds for seconds in classes if seconds > 0) == approx(total["run_seconds"])
    halves = [report("--time", window, "run.lekha")["total"] for window in (":0.07", "0.07:")]
    assert sum(half["io_seconds"] for half in halves) == approx(measured, abs=margin)
    assert sum(half["bytes_written"] for half in halves) == approx(total["bytes_written"], abs=8)


def test_the_status_of_a_script_and_the_program_that_caused_it_are_told():
    Path("step").write_text("#!/bin/sh\nulimit -c 0\nkill -SEGV $$\n")
    Path("step").chmod(0o755)
    run("lekha-run", "-o", "run.lekha", "--", "sh", "-c", "false; /bin/false; ./step || exit 7", status=7)
    (job,) = report("run.lekha")["jobs"]
    assert (job["exit_status"], job["first_failed"]["signal"]) == (7, signal.SIGSEGV)
    assert "The job ended with exit status 7." in run("lekha-report", "run.lekha").stdout


def test_the_first_rank_that_failed_is_named():
    rank = 'if [ $OMPI_COMM_WORLD_RANK = 2 ]; then exit 3; fi; exec sleep 60'
    run("lekha-run", "-o", "run.lekha", "--", *OPEN_MPI.command(3, "sh", "-c", rank), status=3)
    (job,) = report("run.lekha")["jobs"]
    assert (job["exit_status"], job["first_failed"]["rank"], job["first_failed"]["exit_status"]) == (3, 2, 3)


@pytest.mark.parametrize("stage, components", [("", ["stuck"]),
                                               ("LEKHA_COMPONENT=copy cp run.sh copy", ["sh", "stuck", "copy"])])
def test_the_only_launch_of_a_script_is_named_after_its_program(stage, components):
    launch = OPEN_MPI.command(2, OPEN_MPI.program("test/runtime/programs/mpi/stuck.c"), "finalize", "finalize")
    name = Path(launch[-3]).name
    Path("run.sh").write_text(f"{shlex.join(map(str, launch))}\n{stage}\n")
    run("lekha-run", "-o", "run.lekha", "--", "sh", "run.sh")
    assert [part["name"] for part in report("run.lekha")["components"]] == [
        name if part == "stuck" else part for part in components]
    assert query("SELECT program FROM job_totals WHERE has_ranks", "run.lekha") == [(name,)]
