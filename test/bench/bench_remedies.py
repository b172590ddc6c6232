"""The time of each program with a fault after its finding's remedy, beside its time before. No profiler runs."""
import contextlib
import os
import tempfile
from collections.abc import Iterator
from functools import partial

from bench_mpiio import MPIRUN
from harness import ROOT, Figure, Setup, Words, measure, medians

FOLDER = ROOT / "test/runtime/programs/faults"
MPICH = ["env", "UCX_TLS=self,sm", "mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
ROUNDS = int(os.environ.get("REMEDY_ROUNDS", "5"))
LEAST_SAVING = 0.1

# The scale of each kind. `hang` has no time to compare. `unaligned` and `file_imbalance` are left out too: a local file
# system lets one process write a file at a time, wherever in it that is.
SERIAL = dict(small_reads=10, small_writes=10, random_reads=10, random_writes=10, small_stream_calls=10,
              frequent_syncs=2, repeated_reads=10, repeated_writes=10, seeks=20, reopening=20, repeated_stats=5,
              small_files=3, metadata=3, failed_lookups=10, lookups=5, lock_waits=1, startup=2)
LIBRARY = dict(library_time=1, small_library_calls=10, amplification=4, fragmented_calls=4, library_metadata=4,
               prefill=8)
OPEN_MPI = dict(small_collectives=50, mpiio_metadata=4, imbalance=5, cpu_wait=1, load_imbalance=1,
                small_messages=5, mpi_wait=1)
ROMIO = dict(data_sieving=10, independent_mpiio=10, mpiio_time=1)


def milliseconds(command: Words) -> float:
    """What the program itself measures, in a fresh folder."""
    with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.chdir(folder):
        return 1000 * float(measure(command, keep_output=True).output)


def compare(command: Words, scales: dict[str, int]) -> Iterator[Figure]:
    for kind, scale in scales.items():
        after, before = medians([partial(milliseconds, [*command, kind, form, scale]) for form in ("mended", "faulty")],
                                ROUNDS)
        yield Figure(f"`{kind}`, after the remedy", "ms", after, before, ratio=1 - LEAST_SAVING, peer_name="before")


def figures(setup: Setup) -> Iterator[Figure]:
    flags = measure(["pkg-config", "--cflags", "--libs", "hdf5-serial", "netcdf"], keep_output=True).output.split()
    parallel = str(FOLDER / "parallel.c")
    yield from compare([setup.program(str(FOLDER / "serial.c"))], SERIAL)
    yield from compare([setup.program(str(FOLDER / "library.c"), *flags)], LIBRARY)
    yield from compare([*MPIRUN, "-n", 2, setup.program(parallel, compiler="mpicc.openmpi")], OPEN_MPI)
    yield from compare([*MPICH, "-n", 2, setup.program(parallel, compiler="mpicc.mpich")], ROMIO)
