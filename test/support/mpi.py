"""Builds and runs programs under each MPI. Parametrize a test with `@each_mpi`, which passes it `mpi`."""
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


OPEN_MPI = Mpi("openmpi", (
    "env", "HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio", "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe",
    "--bind-to", "none", "--mca", "plm", "isolated", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
    "--mca", "btl_vader_single_copy_mechanism", "none", "--mca", "osc", "sm,pt2pt", "--mca", "oob_tcp_if_include", "lo",
    "--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"))
MPICH = Mpi("mpich", ("env", "HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio", "UCX_TLS=self,sm", "mpirun.mpich",
                      "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"))

each_mpi = pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=lambda mpi: mpi.name)
