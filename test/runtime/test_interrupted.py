"""A child that a signal handler forks may return into its parent's bookkeeping, and must leave no trace of that."""
import os

import pytest

from support.profile import cases, profile

FORKS = 600


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize("child_writes", ["in_handler", "afterwards"])
def test_a_handler_may_fork_at_any_instruction(child_writes, trace):
    log = profile(cases("interrupted"), "forks", FORKS, child_writes, trace=trace,
                  only=("jobs", "names", "posix", "stdio", "processes", "notices"))
    assert log.job["finalized"] and not log.tables["notices"]
    assert log.moved("children") == (0, FORKS)
    (parent,) = {row["process"] for row in log.rows("posix", "children") if row["opens"]}
    assert {log.names[row["id"]]: row["bytes_written"] for row in log.tables["stdio"] if row["process"] == parent} == \
        {os.path.abspath(name): os.path.getsize(name) for name in os.listdir() if name.startswith("f")}
    # A child makes the interrupted call at most.
    assert all(row["writes"] <= 1 for row in log.tables["stdio"] if row["process"] != parent)
