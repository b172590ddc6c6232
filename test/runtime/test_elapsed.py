"""The tables `elapsed` and `activity` against the intervals that programs measure themselves."""
import collections
import os

import pytest

from support.intervals import union
from support.mpi import each_mpi
from support.profile import cases
from support.spool import MODES, record

IO = ("write", "read", "sync", "metadata")
CLASSES = (*IO, "mpi", "startup", "cpu", "cpu_wait", "other")
MASKS = ("writing", "reading", "syncing", "metadata")
TABLES = ("jobs", "names", "processes", "elapsed", "activity", "calls_in_flight", "trace")


def measure(*case, mode="launched", wrapper=(), **options):
    return record(mode, *wrapper, cases("elapsed"), *case, only=TABLES, **options)


def intervals(log, *kinds):
    lines = (line.split() for line in log.done.stdout.splitlines())
    return sorted((float(start), float(end)) for kind, start, end in lines if kind in kinds)


def summed(log, *kinds):
    return sum(end - start for start, end in intervals(log, *kinds))


def seconds(row, *classes):
    return sum(row[f"{name}_time"] or 0 for name in classes)


def lifetime(log, row):
    process = log.processes[row["process"]]
    return process["end"] - process["start"]


def assert_near(log, found, expected, row=None):
    """Within 5 points. A wait for a CPU between two calls lies inside the program's interval, and in no call."""
    margin = 0.05 * log.job["run_time"]
    assert expected - margin - (seconds(row, "cpu_wait") if row else 0) <= found <= expected + margin


def assert_is_union(log, found):
    """Within 5 points of the time in any call, which lies between that of the trace and that which the program saw."""
    margin = 0.05 * log.job["run_time"]
    traced = [(row["start"], row["end"]) for row in log.tables["trace"] if log.names[row["id"]] != "<STDOUT>"]
    assert union(traced) - margin <= found <= union(intervals(log, *IO)) + margin


def assert_adds_up(log):
    assert len(log.tables["elapsed"]) == len(log.processes) and not log.tables["calls_in_flight"]
    for row in log.tables["elapsed"]:
        assert seconds(row, *CLASSES) == pytest.approx(lifetime(log, row), abs=1e-6)


@pytest.mark.parametrize("mode", MODES)
def test_each_class_has_the_time_of_its_calls(mode):
    log = measure("classes", mode=mode)
    assert_adds_up(log)
    (row,) = log.tables["elapsed"]
    for name in IO:
        assert_near(log, seconds(row, name), summed(log, name), row)
    assert row["summed_io_time"] == pytest.approx(seconds(row, *IO), abs=1e-6) and row["mpi_time"] == 0


@pytest.mark.parametrize("case", ["thread_pool", "turns", "lockstep"])
def test_the_calls_of_threads_count_once_where_they_overlap(case):
    log = measure(case, env={"LEKHA_TRACE": 1})
    assert_adds_up(log)
    (row,) = log.tables["elapsed"]
    assert_is_union(log, seconds(row, *IO))
    assert seconds(row, *IO) - 1e-6 <= row["summed_io_time"] <= 1.05 * summed(log, *IO) + 0.05 * log.job["run_time"]


@pytest.mark.parametrize("case", ["processes_in_turn", "process_pool"])
def test_the_samples_tell_how_far_processes_overlap(case):
    log = measure(case, env={"LEKHA_TRACE": 1})
    assert_adds_up(log)
    busy = collections.Counter()
    for row in log.tables["activity"]:
        assert sum(row[mask] for mask in MASKS) == row["writing"] | row["reading"] | row["syncing"] | row["metadata"]
        busy.update((row["start"], bit) for mask in MASKS for bit in range(32) if row[mask] >> bit & 1)
    (step,) = {row["step"] for row in log.tables["activity"]}
    assert log.job["run_time"] / step < 2100
    total = sum(seconds(row, *IO) for row in log.tables["elapsed"])
    assert_is_union(log, total * len(busy) / sum(busy.values()))


def test_tiny_calls_include_the_cost_of_recording_them():
    log = measure("tiny_calls")
    (row,) = log.tables["elapsed"]
    margin = 0.05 * log.job["run_time"]
    assert summed(log, "cpu") - margin <= row["read_time"] <= summed(log, "read") + margin


@pytest.mark.parametrize("function", ["fprintf", "fwrite"])
def test_calls_that_a_buffer_serves_have_a_fair_time(function):
    """It is an estimate from samples, which leaves out the time for which the thread was preempted."""
    log = measure("stream_calls", function)
    (row,) = log.tables["elapsed"]
    assert 0.75 * summed(log, "cpu") <= row["write_time"] <= 1.05 * summed(log, "write")


def test_pipes_and_excluded_files_are_no_io_time():
    log = record("launched", "sh", "-c", "mkfifo f; (sleep 0.3; echo) >f & cat f | cat >/dev/null", only=TABLES)
    readers = [row for row in log.tables["elapsed"] if log.processes[row["process"]]["command"].startswith("cat")]
    assert len(readers) == 2 and all(row["read_time"] == row["write_time"] == 0 for row in readers)


@pytest.mark.parametrize("images", [1, 2])
def test_cpu_time_inside_calls_does_not_count_again(images):
    log = measure(*["write_compute_sleep"] * images)
    assert_adds_up(log)
    (row,) = log.tables["elapsed"]
    assert_near(log, row["write_time"], summed(log, "write"), row)
    assert_near(log, row["cpu_time"], 0.1 * images)
    # The program may have waited outside its intervals too, so only the other classes limit these from above.
    waited = summed(log, "compute", "sleep") - 0.1 * images
    assert seconds(row, "cpu_wait", "other") >= waited - 0.05 * log.job["run_time"]
    assert 0 < row["startup_time"] <= lifetime(log, row) - summed(log, "write", "compute", "sleep")


def test_several_threads_give_no_more_cpu_time_than_the_lifetime():
    log = measure("parallel_compute")
    assert_adds_up(log)
    (row,) = log.tables["elapsed"]
    assert row["cpu_time"] >= 0.09


@pytest.mark.parametrize("ending", ["silent", "writing", "unawaited"])
def test_a_fork_has_the_time_for_which_it_computed_before_any_call(ending):
    log = measure("compute_in_fork", ending)
    assert_adds_up(log)
    parent, child = log.tables["elapsed"]
    assert_near(log, parent["cpu_time"], 0)
    assert_near(log, child["cpu_time"], 0.1)


@pytest.mark.parametrize("ending, cpu_time", [("killed", 0.1), ("brief", 0)])
def test_a_fork_that_leaves_no_record_counts_as_its_parent(ending, cpu_time):
    log = measure("compute_in_fork", ending)
    (row,) = log.tables["elapsed"]
    assert_near(log, row["cpu_time"], cpu_time)


def test_a_call_keeps_its_time_when_a_handler_on_a_higher_stack_makes_another():
    log = measure("handler_on_higher_stack")
    (row,) = log.tables["elapsed"]
    assert_near(log, row["metadata_time"], union(intervals(log, "metadata")), row)


def test_waiting_for_a_cpu_is_told_from_sleeping():
    log = measure("crowd", wrapper=("taskset", "-c", min(os.sched_getaffinity(0))))
    children = [row for row in log.tables["elapsed"] if row["process"]]
    assert len(children) == 3
    waited = summed(log, "waited")
    assert sum(row["cpu_wait_time"] for row in children) >= 0.8 * waited > 0
    for row in children:
        assert_near(log, row["cpu_time"], 0.05)
    # Beside the sleep, that has the time for which the host of a virtual machine took the CPU away.
    asleep = summed(log, "compute_and_sleep") - waited - 3 * 0.05
    assert_near(log, sum(row["other_time"] for row in children) / 3, asleep / 3)


# A shell that was started unseen may have had children before, so only one that it starts can tell.
TWO_SHELLS = ("sh", "-c", 'sh -c \'"$@"; true\' sh "$@"; true', "sh")


@pytest.mark.parametrize("mode, wrapper", [("launched", ()), ("preloaded", TWO_SHELLS)])
def test_a_killed_process_has_its_cpu_time(mode, wrapper):
    log = measure("compute_and_die", mode=mode, wrapper=wrapper, status=None)
    assert_adds_up(log)
    row = log.tables["elapsed"][-1]
    assert row["cpu_time"] == pytest.approx(0.2, abs=0.02) and seconds(row, "cpu_wait", "other") >= 0.09
    assert (row["cpu_wait_time"] is None) == (mode == "preloaded")


@each_mpi
def test_spinning_in_mpi_is_no_cpu_time_and_mpi_init_is_start_up(mpi):
    log = mpi.profile(2, mpi.program("test/runtime/programs/mpi/timed_ranks.c"), only=TABLES)
    assert_adds_up(log)
    rows = {row["rank"]: row for row in log.tables["elapsed"]}
    for rank, _, init, barrier in map(str.split, log.done.stdout.splitlines()):
        row = rows.pop(int(rank))
        # The runtime works just before and after these calls, and may wait for a CPU meanwhile.
        slack = 0.05 * log.job["run_time"] + seconds(row, "cpu_wait")
        assert row["startup_time"] >= float(init) - slack and row["mpi_time"] >= float(barrier) - slack
        assert_near(log, row["cpu_time"], 0.2 if rank == "0" else 0)
    assert not rows
