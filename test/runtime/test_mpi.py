"""What is counted of MPI communication."""
from support.mpi import each_mpi

PROGRAMS = "test/runtime/programs/mpi/"


@each_mpi
def test_ring(mpi):
    log = mpi.profile(4, mpi.program(PROGRAMS + "ring.c"), trace=True)
    assert {(row["rank"], row["destination"], row["messages"], row["bytes"]) for row in log.tables["mpi_messages"]} \
        == {(rank, (rank - 1) % 4, 10, 10240) for rank in range(4)}
