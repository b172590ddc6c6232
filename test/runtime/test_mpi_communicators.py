"""Files on every kind of communicator, at every thread level, traced or not: the program runs as it does without us."""
import os
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.mpi import MPICH, each_mpi
from support.profile import pick

PROGRAMS = "test/runtime/programs/mpi/"
SHARED = ["world", "dup", "idup", "reversed", "cart", "merged", "attributed", "freed", "finalize"]


@cache
def bare_output(mpi):
    with TemporaryDirectory() as folder:
        return mpi.run(2, mpi.program(PROGRAMS + "file_communicators.c"), 0, 0, cwd=folder).stdout


@each_mpi
@pytest.mark.parametrize("trace", [False, True], ids=["counted", "traced"])
@pytest.mark.parametrize("levels", [(0, 1), (2, 3), (3, 3)], ids=["single-funneled", "serialized-multiple", "multiple"])
def test_ordered_calls_work_on_every_kind_of_communicator(mpi, levels, trace):
    log = mpi.profile(2, mpi.program(PROGRAMS + "file_communicators.c"), *levels, trace=trace)
    assert log.done.stdout == bare_output(mpi) and not log.tables["notices"]
    shared = SHARED + ["thread_a", "thread_b"] * (levels == (3, 3) and mpi is not MPICH)
    for rank, size in enumerate([10, 11]):
        for name in [*shared, f"self{rank}", f"alone{rank}"]:
            (row,) = [row for row in log.rows("mpiio", name) if row["rank"] == rank]
            assert pick(row, "bytes_written", "bytes_read") == (2 * size, size), name
            places = [found.start() for found in re.finditer(re.escape(bytes([size] * size)), Path(name).read_bytes())]
            traced = [pick(row, "operation", "offset") for row in log.rows("trace", name)
                      if pick(row, "rank", "layer") == (rank, 2) and row["operation"] < 2]
            assert len(places) == 2 and sorted(traced) == [(0, places[0]), (1, places[0]), (1, places[1])] * trace, name
    assert not os.path.exists("inter")


@pytest.mark.parametrize("size, trace, lengths", [(10, True, [7, 3]), (10, False, None), (14, False, [7, 7])])
def test_an_ordered_read_past_the_end_is_exact_or_has_a_notice(size, trace, lengths):
    Path("in").write_bytes(bytes(size))
    log = MPICH.profile(2, MPICH.program(PROGRAMS + "ordered_past_end.c"), trace=trace)
    if lengths:
        assert sorted(pick(row, "rank", "bytes_read") for row in log.rows("mpiio", "in")) == list(enumerate(lengths))
    assert any("past the end" in text for text in log.notices("estimated")) == (not lengths)
