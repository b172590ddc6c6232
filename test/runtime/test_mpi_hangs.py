"""The log of a hung MPI job says which call each rank was in, for whom it waited, and why it could not go on."""
import os
import signal
import time

import pytest

from support import live
from support.mpi import MPICH, OPEN_MPI, each_mpi, place
from support.profile import spools
from support.reports import report
from support.tools import run
from support.waiting import eventually

STUCK = "test/runtime/programs/mpi/stuck.c"
FUNCTIONS = dict(recv="MPI_Recv", ssend="MPI_Ssend", probe="MPI_Probe", waitall="MPI_Waitall", barrier="MPI_Barrier",
                 ibarrier="MPI_Wait", fence="MPI_Win_fence", epoch="MPI_Win_wait", finalize="MPI_Finalize")
BLOCKED_SECONDS = 1.0


def hang(mpi, *calls):
    """Returns the report, after checking that lekha-top saw the same causes. Stopping the ranks spares the CPU."""
    wanted = {rank: FUNCTIONS[call.removeprefix("world-")] for rank, call in enumerate(calls)}
    ranks = {}

    def have_arrived():
        ranks.clear()
        ranks.update({row["rank"]: row for row in live.threads("run.lekha") if row["thread"] == row["pid"]})
        return {rank: row["function"] for rank, row in ranks.items()} == wanted

    with live.running(*mpi.command(len(calls), mpi.program(STUCK), *calls)) as job:
        eventually(have_arrived)
        for row in ranks.values():
            os.kill(row["pid"], signal.SIGSTOP)
        time.sleep(BLOCKED_SECONDS)
        (seen,) = live.runs("run.lekha")
        for row in ranks.values():
            os.kill(row["pid"], signal.SIGCONT)
        # Without lekha too, Open MPI 4's mpirun hangs or crashes if the last rank to die is one in MPI_Finalize.
        for row in ranks.values():
            if row["function"] == "MPI_Finalize" and mpi is OPEN_MPI:
                os.kill(row["pid"], signal.SIGKILL)
                job.wait()
    eventually(lambda: os.path.exists("run.lekha") and not spools())
    found = report("run.lekha")
    assert {row["rank"]: row["function"] for row in found["in_flight"]} == wanted
    assert causes(seen) == causes(found)
    return found


def causes(found):
    return [(cause["kind"], cause["waiting"], cause["awaited"]) for cause in found["hangs"]]


def hang_finding(found):
    """In a deadlock no rank is late, so a load imbalance can have only the time before it."""
    findings = {finding["kind"]: finding for finding in found["findings"]}
    before = max(row["start"] for row in found["in_flight"])
    assert findings.get("load_imbalance", dict(seconds=0))["seconds"] <= before
    return findings["hang"]


def awaited(found):
    return [[(party["kind"], party["peer"], party["tag"], party["communicator"] != 0) for party in row["waits_for"]]
            for row in found["in_flight"]]


@each_mpi
def test_a_cycle_is_named_with_world_ranks_tags_and_sites(mpi):
    found = hang(mpi, "recv", "ssend", "waitall")
    assert awaited(found) == [[("receive", 2, 77, True)], [("send", 0, 78, True)],
                              [("receive", 1, 9, True), ("send", 1, 8, True)]]
    assert causes(found) == [("cycle", [0, 2, 1], [])]
    receive = found["in_flight"][0]
    assert place(STUCK, "The receive that hangs") in receive["site"] and receive["seconds"] >= BLOCKED_SECONDS
    text = run("lekha-report", "run.lekha").stdout
    assert "from rank 2, tag 77, in a communicator of 3" in text and "0 -> 2 -> 1 -> 0" in text
    assert "peers and tags" in hang_finding(found)["remedy"]


@each_mpi
def test_ranks_that_never_joined_or_had_finished_are_named(mpi):
    found = hang(mpi, "world-recv", "finalize", "world-barrier")
    assert awaited(found) == [[("receive", 1, 77, False)], [("group", -1, -1, False)], [("group", -1, -1, False)]]
    assert causes(found) == [("ended", [0], [1]), ("not_joined", [2], [0, 1])]


@pytest.mark.parametrize("mpi, calls, wanted, cause", [
    (OPEN_MPI, ("fence", "probe"), [[("group", -1, -1, True)], [("receive", -1, 79, True)]], ("not_joined", [0], [1])),
    (MPICH, ("epoch", "ibarrier"), [[("receive", 1, -1, True)], [("group", -1, -1, True)]], ("not_joined", [1], [0])),
], ids=["openmpi", "mpich"])
def test_probes_windows_and_nonblocking_collectives_say_what_they_wait_for(mpi, calls, wanted, cause):
    found = hang(mpi, *calls)
    assert awaited(found) == wanted and causes(found) == [("cycle", [0, 1], []), cause]
    assert "same collective calls" in hang_finding(found)["remedy"]


def test_a_rank_that_skipped_ahead_to_a_collective_is_named_in_the_remedy():
    remedy = hang_finding(hang(OPEN_MPI, "world-recv", "world-barrier"))["remedy"]
    assert "rank 1 is in MPI_Barrier" in remedy and "tags" not in remedy


def poll(mpi, *calls, polling):
    """The report of a job that is ended once the ranks `polling` have been seen in their loops."""
    with live.running(*mpi.command(len(calls), mpi.program(STUCK), *calls)):
        eventually(lambda: {row["rank"] for row in live.threads("run.lekha") if row["polls"]} >= polling)
    eventually(lambda: os.path.exists("run.lekha") and not spools())
    found = report("run.lekha")
    assert {row["rank"] for row in found["in_flight"] if row["polls"]} == polling
    return found


@each_mpi
def test_ranks_that_poll_each_other_are_a_cycle(mpi):
    found = poll(mpi, "world-test", "world-iprobe", polling={0, 1})
    assert awaited(found) == [[("receive", 1, 81, False)], [("receive", 0, 80, False)]]
    assert causes(found) == [("cycle", [0, 1], [])]
    test = found["in_flight"][0]
    assert place(STUCK, "The poll that finds nothing") in test["site"] and test["seconds"] >= BLOCKED_SECONDS
    assert "MPI_Test (polling)" in run("lekha-report", "run.lekha").stdout
    assert found["jobs"][0]["most_mpi"]["mpi_seconds"] <= found["jobs"][0]["run_seconds"]


def test_a_rank_that_polls_between_other_work_is_not_blocked():
    found = poll(MPICH, "world-test", "world-seldom", polling={0})
    assert causes(found) == [("busy", [0], [1])]
