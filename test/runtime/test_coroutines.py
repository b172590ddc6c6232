"""A coroutine's stack may be freed while the runtime still knows of a call on it."""
import pytest

from support.mpi import calls, each_mpi
from support.profile import profile
from support.tools import program, run

SOURCE = "test/runtime/programs/coroutines.c"
each_case = pytest.mark.parametrize("case", ["one_is_never_resumed", "the_first_to_begin_ends_first"])


@each_case
def test_a_coroutine_may_be_suspended_in_hdf5(case):
    flags = run("pkg-config", "--cflags", "--libs", "hdf5-serial").stdout.split()
    log = profile(program(SOURCE, "-DWITH_HDF5", *flags), case)
    assert log.moved("out") == (0, 10) and log.row("h5f", "out.h5")["opens"] == 1


@each_mpi
@each_case
def test_a_coroutine_may_be_suspended_in_mpi(mpi, case):
    log = mpi.profile(1, mpi.program(SOURCE), case)
    assert log.moved("out") == (0, 10) and calls(log)["MPI_Barrier"][0] == 1
