"""The report's times and endings agree with what real programs measure and do."""
import shlex
import signal
from pathlib import Path

import pytest
from pytest import approx

from support.archive import query
from support.intervals import union
from support.mpi import OPEN_MPI
from support.profile import profile
from support.reports import report
from support.tools import program, run


@pytest.mark.parametrize("workers", ["threads", "pool", "turns"])
def test_io_time_is_the_time_during_which_any_worker_was_in_a_call(workers):
    """The trace lacks the time for recording the calls, and a worker's clock has its waits for a CPU between them."""
    log = profile(program("test/runtime/programs/timed_writers.c"), workers, trace=True)
    starts, ends, cpu_times = zip(*(map(float, line.split()) for line in log.done.stdout.splitlines()))
    in_calls = union((row["start"], row["end"]) for row in log.rows("trace", "out"))
    measured, total = union(zip(starts, ends)), report("run.lekha")["total"]
    margin, classes = 0.05 * total["run_seconds"], total["elapsed"].values()
    assert (sum if workers == "turns" else max)(cpu_times) - margin <= in_calls <= measured + 1e-3
    assert in_calls - margin <= total["io_seconds"] <= measured + margin and not total["time_is_estimated"]
    assert sum(seconds for seconds in classes if seconds > 0) == approx(total["run_seconds"])
    halves = [report("--time", window, "run.lekha")["total"] for window in (":0.07", "0.07:")]
    assert in_calls - margin <= sum(half["io_seconds"] for half in halves) <= measured + margin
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
