"""Waiting for what another process does."""
import time


def eventually(condition):
    """Returns once `condition()` is true, and fails if that takes a minute."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
