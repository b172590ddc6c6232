"""A rank that ends its job with MPI_Abort is named, and is not shown in the calls that MPI_Abort itself makes."""
import pytest

from support.mpi import MPICH, each_mpi
from support.profile import pick, profile
from support.reports import report
from support.tools import run


@pytest.mark.parametrize("how, calls", [("abort", []), ("handler", ["MPI_Send"])])
def test_the_aborting_rank_stands_where_it_called_mpi_abort(how, calls):
    log = profile(*MPICH.command(2, MPICH.program("test/runtime/programs/mpi/life.c"), how), status=None)
    (job,) = report("run.lekha")["jobs"]
    assert pick(job["first_failed"], "rank", "exit_status") == (1, 5)
    assert [log.names[row["function"]] for row in log.tables["calls_in_flight"] if row["rank"] == 1] == calls


@each_mpi
def test_a_rank_that_exits_without_mpi_finalize_is_blamed_and_not_those_that_are_killed_for_it(mpi):
    profile(*mpi.command(2, mpi.program("test/runtime/programs/mpi/life.c"), "exit"), status=None)
    (job,) = report("run.lekha")["jobs"]
    assert pick(job["first_failed"], "rank", "exit_status") == (1, 0)
    assert "without calling MPI_Finalize" in run("lekha-report", "run.lekha").stdout
