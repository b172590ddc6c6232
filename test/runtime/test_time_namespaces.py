"""A process whose clocks a time namespace shifts has the same times in the log as any other."""
import sys
import time

import pytest

from support import live
from support.profile import profile
from support.waiting import eventually

USER = ["unshare", "--user", "--map-root-user"]
ENTER = ["unshare", "--time", "--monotonic", 100_000, "--boottime", 200_000, "--fork"]
WRITE = "import os, time; time.sleep(0.1); os.write(os.open('out', os.O_WRONLY | os.O_CREAT), b'x')"
# The child of a fork enters the new namespace without an exec, and then the parent does so with setns.
BY_CALLS = f"""
import ctypes, os
libc, CLONE_NEWTIME = ctypes.CDLL(None), 0x80
assert libc.unshare(CLONE_NEWTIME) == 0
with open("/proc/self/timens_offsets", "w") as offsets:
    offsets.write("monotonic -1 500\\nboottime 300000 0")
if os.fork():
    os.wait()
    assert libc.setns(os.open("/proc/self/ns/time_for_children", os.O_RDONLY), CLONE_NEWTIME) == 0
{WRITE}
"""


@pytest.mark.parametrize("clock", ["", "monotonic"], ids=["default", "monotonic"])
@pytest.mark.parametrize("wrapper, command, writes", [
    (USER, [*ENTER, sys.executable, "-ISc", WRITE], 1),
    ([*USER, *ENTER], [sys.executable, "-ISc", WRITE], 1),
    (USER, [sys.executable, "-ISc", BY_CALLS], 2)], ids=["inside", "around", "calls"])
def test_times_lie_within_the_run(wrapper, command, writes, clock):
    began = time.monotonic()
    log = profile(*command, wrapper=wrapper, trace=True, env={"LEKHA_CLOCK": clock} if clock else {})
    seconds = time.monotonic() - began
    events = [row for row in log.rows("trace", "out") if row["length"] == 1]
    assert len(events) == writes
    for number, event in enumerate(sorted(events, key=lambda row: row["start"]), 1):
        assert 0.1 * number < event["start"] <= event["end"] < seconds
    assert all(0 <= row["start"] < row["end"] < seconds for row in log.processes)
    assert max(row["end"] for row in log.processes) > 0.1 * writes


def test_a_running_process_is_seen_from_outside():
    with live.running(*USER, *ENTER, "--kill-child", "cat"):
        eventually(lambda: "read" in [row["function"] for row in live.threads("run.lekha")])
