"""The calls that a hung or killed process was in, and the length of its life."""
import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.mpi import each_mpi
from support.profile import Profile, cases, preload, spools
from support.tools import BUILD, run
from support.waiting import eventually, stays_asleep

HANG = 0.3
RUNNING = 3


@contextlib.contextmanager
def hung(*case, launcher=(BUILD / "bin/lekha-run", "-o", "run.lekha", "--"), env=None):
    """Gives the job and the pid of its process that has been blocked for HANG seconds, and then kills that."""
    with subprocess.Popen([*launcher, cases("elapsed"), *case], stdout=subprocess.PIPE, text=True,
                          env={**os.environ, **(env or {})}) as job:
        pid = int(job.stdout.readline())
        try:
            eventually(lambda: stays_asleep(pid, HANG))
            yield job, pid
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def has_ended(pid):
    return not os.path.exists(f"/proc/{pid}/exe")


def read_spool():
    run("lekha-merge", "--output", "now.lekha", *spools())
    return Profile("now.lekha")


def calls(log):
    """(function, the file's last component) of each call in flight."""
    return [(log.names[row["function"]], os.path.basename(log.names.get(row["id"], "")).partition(":")[0])
            for row in log.tables["calls_in_flight"]]


def assert_hung(log):
    for row in log.tables["calls_in_flight"]:
        assert row["end"] - row["start"] >= HANG and row["end"] == log.processes[row["process"]]["end"]
    assert log.job["run_time"] >= HANG


@pytest.mark.parametrize("how, expected", [
    ("read", [("read", "fifo")]), ("fgets", [("read", "fifo")]), ("fprintf", [("write", "fifo")]),
    ("open", [("open", "fifo")]), ("pipe", [("read", "pipe")]), ("threads", [("read", "pipe")] * 3)])
def test_a_job_that_hangs_on_a_pipe_shows_it_live_and_after_the_kill(how, expected):
    with hung("hang", how):
        live = read_spool()
        # lekha-run has no record of a file that only the kernel can name before it has looked.
        eventually(lambda: b"fifo\0" in spools()[0].read_bytes() if how == "open" else
                   expected[0][1] == "fifo" or spools()[0].read_bytes().count(b"pipe:[") >= len(expected))
    for log in live, Profile("run.lekha"):
        assert calls(log) == expected
        assert_hung(log)
        (row,) = log.tables["elapsed"]
        assert row["read_time"] == row["write_time"] == 0 and row["other_time"] + row["cpu_wait_time"] >= 0.9 * HANG
    if how in ("read", "fgets"):
        assert live.total("fifo", "f_read_time") >= HANG and live.total("fifo", "reads") == 0


def test_the_time_of_a_write_that_never_returns_counts_once_everywhere():
    with hung("hang_in_write"):
        pass
    log = Profile("run.lekha")
    assert calls(log) == [("write", "out")]
    assert_hung(log)
    (call,), (row,), file = log.tables["calls_in_flight"], log.tables["elapsed"], log.row("posix", "out")
    for found in row["write_time"], file["f_write_time"]:
        assert call["end"] - call["start"] - 1e-5 <= found <= log.processes[0]["end"] - log.processes[0]["start"]
    assert (file["writes"], file["bytes_written"], file["size_write_0_100"]) == (1, 10, 1)
    assert sum(bin(sample["writing"]).count("1") * sample["step"] for sample in log.tables["activity"]) >= 0.95 * HANG


def test_an_open_that_hangs_names_its_file_and_is_metadata_time():
    with hung("hang_on_lease"):
        log = read_spool()
    assert calls(log) == [("wait", ""), ("open", "leased")]
    assert log.tables["elapsed"][1]["metadata_time"] >= HANG


def test_a_call_stays_in_flight_while_a_signal_handler_does_io():
    with hung("hang", "read") as (job, pid):
        os.kill(pid, signal.SIGUSR1)
        job.stdout.readline()
        eventually(lambda: stays_asleep(pid, 0))
    log = Profile("run.lekha")
    assert calls(log) == [("read", "fifo")] and log.tables["elapsed"][0]["write_time"] > 0
    assert_hung(log)


def test_a_call_that_longjmp_has_left_is_not_in_flight():
    with hung("hang", "read") as (job, pid):
        os.kill(pid, signal.SIGUSR2)
        job.stdout.readline()
        eventually(lambda: stays_asleep(pid, 0))
    assert not calls(Profile("run.lekha"))


def test_a_preloaded_parent_gives_its_killed_child_the_true_length():
    with hung("hang", "read", launcher=("sh", "-c", '"$@"; true', "sh"), env=preload()):
        pass
    log = Profile("run.lekha")
    assert calls(log) == [("read", "fifo")]
    assert_hung(log)


def test_a_child_lives_as_long_as_the_parent_that_waits_for_it():
    """Only the parent is reaped, by the shell, which goes on until the child has been killed too."""
    with subprocess.Popen(["sh", "-c", '"$@"; read line; true', "sh", cases("elapsed"), "hang", "child"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **preload()}) as job:
        child = int(job.stdout.readline())
        parent = parent_of(child)
        eventually(lambda: stays_asleep(parent, 0) and stays_asleep(child, HANG))
        for pid in parent, child:
            os.kill(pid, signal.SIGKILL)
            eventually(lambda: not Path(f"/proc/{pid}/fd/0").exists())
    log = Profile("run.lekha")
    assert calls(log) == [("wait", ""), ("read", "fifo")]
    assert_hung(log)


def test_the_launcher_keeps_the_length_of_a_job_that_is_killed_along_with_it():
    with hung("hang", "pipe") as (job, pid):
        eventually(lambda: b"pipe:[" in spools()[0].read_bytes())
        job.kill()
    eventually(lambda: not Path(f"/proc/{pid}/fd/1").exists())
    log = read_spool()
    (call,) = log.tables["calls_in_flight"]
    assert calls(log) == [("read", "pipe")] and call["end"] > call["start"] and log.job["run_time"] >= 0.1


@each_mpi
@pytest.mark.parametrize("is_launched", [False, True])
def test_ranks_that_mpirun_kills_have_their_time_in_mpi(mpi, is_launched):
    command = mpi.command(2, mpi.program("test/runtime/programs/mpi/timed_ranks.c"), "hang")
    launcher = [BUILD / "bin/lekha-run", "-o", "run.lekha", "--"] * is_launched
    with subprocess.Popen([*launcher, *map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          stdin=subprocess.DEVNULL, env={**os.environ, **({} if is_launched else preload())}) as job:
        try:
            ranks = [int(job.stdout.readline().split()[1]) for _ in range(2)]
            parents = [parent_of(rank) for rank in ranks]
            eventually(lambda: calls(read_spool()) == [("MPI_Recv", "")] * 2)
            time.sleep(HANG)
        finally:
            job.terminate()
            job.communicate()
    # Hydra's proxy may outlive mpirun, and would then write the log.
    eventually(lambda: all(map(has_ended, ranks + parents)))
    eventually(lambda: not spools() or all(row["ending"] != RUNNING for row in read_spool().processes))
    log = read_spool() if spools() else Profile("run.lekha")
    assert calls(log) == [("MPI_Recv", "")] * 2
    assert_hung(log)
    for call in log.tables["calls_in_flight"]:
        assert (call["peer"], call["tag"]) == (1 - call["rank"], 77)
        (site,) = (row for row in log.tables["mpi_calls"]
                   if (row["rank"], row["function"]) == (call["rank"], call["function"]))
        (row,) = (row for row in log.tables["elapsed"] if row["process"] == call["process"])
        assert site["calls"] == 0 and site["time"] == pytest.approx(call["end"] - call["start"], abs=1e-4)
        assert row["mpi_time"] >= site["time"]
