"""MPICH 5 and HDF5 2, which `make newer-libraries` fetches. Mark a test that uses them with `@needs_newer`."""
import os
from dataclasses import dataclass

import pytest

from support import tools
from support.mpi import MPICH, OPEN_MPI, Mpi

PREFIX = os.environ.get("LEKHA_TEST_NEWER_LIBRARIES", "")
needs_newer = pytest.mark.skipif(not PREFIX, reason="needs MPICH 5 and HDF5 2: run `make newer-libraries`")


def flags(library):
    """The compiler's flags for one of the libraries. These need the prefix's own C++ runtime, among others."""
    return [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", f"-l{library}"]


@dataclass(frozen=True)
class NewerMpi(Mpi):
    def program(self, source, *more_flags):
        return tools.program(source, *more_flags, *flags("mpi"))


MPICH_5 = NewerMpi("mpich5", (
    "env", "HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp",
    "FI_TCP_IFACE=lo", f"{PREFIX}/bin/mpiexec.hydra", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"))

# The ranks of different launches cannot use Open MPI's shared memory, so they talk over loopback.
SPAWNING_OPEN_MPI = Mpi("openmpi", (*("self,tcp" if word in ("self,vader", "self,sm") else word
                                      for word in OPEN_MPI.launcher),
                                    "--mca", "btl_tcp_if_include", "lo"))


def each_of(*libraries):
    return pytest.mark.parametrize("mpi", [
        pytest.param(mpi, id=mpi.name, marks=[needs_newer] * (mpi is MPICH_5)) for mpi in libraries])


each_mpich = each_of(MPICH, MPICH_5)
each_spawning_mpi = each_of(SPAWNING_OPEN_MPI, MPICH_5)
