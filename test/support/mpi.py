"""Builds and runs programs under each MPI. Parametrize a test with `@each_mpi`, which passes it `mpi`."""
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import tools
from support.profile import profile

COMPILERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpifort", ".F90": "mpifort"}


@dataclass(frozen=True)
class Mpi:
    name: str  # The suffix of Debian's commands.
    launcher: tuple  # Any user, any number of ranks, and no network but loopback and shared memory.

    def program(self, source, *flags):
        """Builds a source file, named from the top of the tree."""
        return tools.program(source, *flags, compiler=f"{COMPILERS[Path(source).suffix]}.{self.name}")

    def command(self, ranks, *command):
        return [*self.launcher, "-n", ranks, *command]

    def run(self, ranks, *command, **options):
        return tools.run(*self.command(ranks, *command), **options)

    def profile(self, ranks, *command, **options):
        """lekha-run -- mpirun -n RANKS COMMAND, with the options of support.profile.profile."""
        return profile(*self.command(ranks, *command), **options)


# Open MPI 5 has other components for the same jobs, and its launcher starts no daemon for the local node.
IS_OPEN_MPI_4 = Path("/usr/bin/orterun").exists()
ON_ONE_NODE = {"plm": "isolated", "btl": "self,vader", "btl_vader_single_copy_mechanism": "none", "osc": "sm,pt2pt",
               "oob_tcp_if_include": "lo", "odls_base_sigkill_timeout": "0"} if IS_OPEN_MPI_4 else {
               "btl": "self,sm", "smsc": "^cma", "osc": "sm,rdma"}
OPEN_MPI = Mpi("openmpi", (
    "env", "HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio", "PMIX_MCA_gds=hash", "mpirun.openmpi", "--allow-run-as-root",
    "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "1",
    *(word for setting in ON_ONE_NODE.items() for word in ("--mca", *setting))))
MPICH = Mpi("mpich", ("env", "HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio", "UCX_TLS=self,sm", "mpirun.mpich",
                      "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"))

each_mpi = pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=lambda mpi: mpi.name)


def need_launches_of_several_programs():
    """Debian's Open MPI 5 crashes on them without lekha too (open-mpi/ompi#13303). Version 4 is never excused."""
    if not IS_OPEN_MPI_4 and OPEN_MPI.run(1, "true", ":", "-n", 1, "true", status=None).returncode:
        pytest.skip("this Open MPI cannot start several programs in one launch")


def calls(log, rank=None):
    """For each function: (calls, bytes sent, bytes received, bytes in collectives), of one rank or of all."""
    totals = {}
    for row in log.tables["mpi_calls"]:
        if rank in (None, row["rank"]):
            name = log.names[row["function"]]
            figures = row["calls"], row["bytes_sent"], row["bytes_received"], row["bytes_collective"]
            totals[name] = tuple(map(sum, zip(totals.get(name, (0, 0, 0, 0)), figures)))
    return totals


def pairs(log):
    """For each (sender, destination): (messages, bytes)."""
    totals = {}
    for row in log.tables["mpi_messages"]:
        messages, size = totals.get((row["rank"], row["destination"]), (0, 0))
        totals[row["rank"], row["destination"]] = messages + row["messages"], size + row["bytes"]
    return totals


def sites(log, function):
    """The calls of a function, by the name of their site."""
    totals = Counter()
    for row in log.tables["mpi_calls"]:
        if log.names[row["function"]] == function:
            totals[log.names[row["site"]]] += row["calls"]
    return totals


def place(source, comment):
    """file:line of the line that has a comment."""
    lines = (tools.ROOT / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if comment in line]
    return f"{Path(source).name}:{number}"
