"""Frames: when they end, and the memory and totals that they record."""
import pytest

from support import live
from support.annotated import annotated, by_name, command
from support.profile import Profile, profile
from support.waiting import eventually

MIB = 1 << 20
CALLED, INTERVAL, EXIT = range(3)


def totals(log, table, column):
    return [sorted((log.names[row["id"]], row[column]) for row in log.tables[table] if row["frame"] == frame["frame"])
            for frame in log.tables["frames"]]


def test_a_frame_records_resident_memory_and_its_peak():
    log = annotated("frame keep:20 frame grow:40 frame")
    first, second, third = frames = log.tables["frames"]
    assert [(row["frame"], row["cause"]) for row in frames] == [(0, CALLED), (1, CALLED), (2, CALLED)]
    assert first["end"] == second["start"] < second["end"] == third["start"]
    assert second["resident"] - first["resident"] == pytest.approx(20 * MIB, abs=2 * MIB)
    assert third["resident"] == pytest.approx(second["resident"], abs=2 * MIB)
    assert third["peak_resident"] - third["resident"] == pytest.approx(40 * MIB, abs=2 * MIB)


def test_a_frame_has_the_totals_of_what_changed_in_it():
    log = annotated("+all +a -a x=1 frame +a -a thread( +t -t ) join x=4 frame sleep:20 frame -all frame frame")
    assert totals(log, "frame_regions", "calls") == [
        [("a", 1), ("all", 1)], [("a", 2), ("all", 1), ("t", 1)], [("all", 1)], [("all", 1)], []]
    assert totals(log, "frame_counters", "sum") == [[("x", 1)], [("x", 5)], [], [], []]
    times = [dict(rows).get("all") for rows in totals(log, "frame_regions", "inclusive_time")]
    third = log.tables["frames"][2]
    assert times[2] - times[1] == pytest.approx(third["end"] - third["start"], abs=1e-6)
    assert times[3] == by_name(log, "regions")["all"]["inclusive_time"]


def test_frames_see_other_threads_whole():
    log = annotated("thread( repeat:300000( x=2 ) ) thread( repeat:500( frame ) ) repeat:500( frame ) join frame")
    assert sorted(row["frame"] for row in log.tables["frames"]) == list(range(1001))
    assert max(row["samples"] for row in log.tables["frame_counters"]) == 300000
    assert not log.notices("unseen")


def test_an_interval_gives_frames_to_a_program_that_was_not_changed():
    script = "import time\nfor _ in range(30): time.sleep(0.01); open('out', 'w').close()"
    log = profile("/usr/bin/python3", "-c", script, env={"LEKHA_FRAME_MS": 50})
    frames = log.tables["frames"]
    assert len(frames) >= 4 and [row["cause"] for row in frames] == [INTERVAL] * (len(frames) - 1) + [EXIT]
    for row, after in zip(frames, frames[1:]):
        assert row["frame"] < after["frame"] and row["end"] == after["start"]
        assert row["end"] >= (row["frame"] + 1) * 0.05
    assert all(row["peak_resident"] >= row["resident"] > MIB for row in frames)


def test_a_silent_process_gets_its_frames_from_the_launcher(monkeypatch):
    def of_child(rows):
        return [row for row in rows if row["process"] == 1]

    def await_frames(count, least_resident):
        eventually(lambda: sum(row["resident"] > least_resident for row in of_child(live.so_far("frames"))) >= count)

    monkeypatch.setenv("LEKHA_FRAME_MS", "50")
    with live.running(*command("fork( +a input keep:30 input -a )")) as job:
        await_frames(3, 0)
        live.go_on(job)
        await_frames(5, 30 * MIB)
        job.communicate(b"\n")
    frames = of_child(Profile("run.lekha").tables["frames"])
    assert len(frames) >= 9 and frames[-1]["cause"] == EXIT
    assert all(row["frame"] < after["frame"] and row["end"] == after["start"] for row, after in zip(frames, frames[1:]))
    assert frames[-2]["resident"] - frames[2]["resident"] == pytest.approx(30 * MIB, abs=2 * MIB)


def test_an_interval_adds_no_thread_and_catches_no_signal():
    def state(**env):
        text = profile("cat", "/proc/self/status", env=env).done.stdout
        return [line for line in text.splitlines() if line.startswith(("Threads", "SigCgt", "SigBlk"))]
    assert state(LEKHA_FRAME_MS=1) == state()
