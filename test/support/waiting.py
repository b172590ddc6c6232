"""Waiting for what another process does."""
import time
from pathlib import Path


def eventually(condition):
    """Returns once `condition()` is true, and fails if that takes a minute."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stays_asleep(pid, seconds):
    """Whether every thread of a process sleeps now, and does not run once in the next `seconds`."""
    def states():
        return {path: [line for line in path.read_text().splitlines() if line.startswith("State") or "ctxt" in line]
                for path in Path(f"/proc/{pid}/task").glob("*/status")}

    try:
        before = states()
        if not before or any("(sleeping)" not in state for state, *_ in before.values()):
            return False
        time.sleep(seconds)
        return states() == before
    except (FileNotFoundError, ProcessLookupError):  # A thread has just ended.
        return False
