"""A rank that ends its job with MPI_Abort is named, and is not shown in the calls that MPI_Abort itself makes."""
import pytest

from support.mpi import MPICH
from support.profile import pick, profile
from support.reports import report


@pytest.mark.parametrize("how, calls", [("abort", []), ("handler", ["MPI_Send"])])
def test_the_aborting_rank_stands_where_it_called_mpi_abort(how, calls):
    log = profile(*MPICH.command(2, MPICH.program("test/runtime/programs/mpi/life.c"), how), status=None)
    (job,) = report("run.lekha")["jobs"]
    assert pick(job["first_failed"], "rank", "exit_status") == (1, 5)
    assert [log.names[row["function"]] for row in log.tables["calls_in_flight"] if row["rank"] == 1] == calls
