"""What the runtime adds to a small write of netCDF and of PnetCDF, with what it adds to the calls inside that."""
from collections.abc import Iterator
from functools import partial

from bench_mpiio import MPIRUN
from harness import Figure, Setup, Words, measure, medians


def printed(command: Words) -> float:
    return float(measure(command, keep_output=True).output)


def added(setup: Setup, launcher: Words, command: Words) -> float:
    profiled: Words = [*launcher, setup.command("lekha-run"), "-o", "cost.lekha", "--", *command]
    ours, bare = medians([partial(printed, profiled), partial(printed, [*launcher, *command])])
    return ours - bare


def figures(setup: Setup) -> Iterator[Figure]:
    program = setup.program("nccost.c", "-lnetcdf")
    for kind, what in ("classic", "a classic file"), ("record", "a record of one"), ("netcdf4", "netCDF-4"):
        yield Figure(f"Added to a 32-byte nc_put_vara to {what}", "ns", added(setup, [], [program, kind]), limit=1000)
    program = setup.program("nccost.c", "-DPARALLEL", "-lpnetcdf", compiler="mpicc.openmpi")
    for kind, what in ("blocking", "ncmpi_put_vara"), ("nonblocking", "ncmpi_iput_vara and its part of a wait"):
        yield Figure(f"Added to a 32-byte {what}", "ns", added(setup, [*MPIRUN, "-n", 1], [program, kind]), limit=1000)
