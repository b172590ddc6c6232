"""lekha-to-h5 on a long trace and on a wide MPI job, and what the runtime adds to a small H5Dwrite."""
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Words, measure, measure_alone, medians

EVENTS, RANKS = 10_000_000, 100_000


def printed(command: Words) -> float:
    return float(measure(command, keep_output=True).output)


def hdf5_program(setup: Setup, source: str) -> Path:
    flags = measure(["pkg-config", "--cflags", "--libs", "hdf5-serial"], keep_output=True).output
    return setup.program(source, *flags.split())


def long_trace(setup: Setup) -> Iterator[Figure]:
    Path("in").write_bytes(bytes(EVENTS // 2))
    measure([setup.command("lekha-run"), "--trace", "-o", "dd.lekha", "--",
             "dd", "if=in", "of=out", "bs=1", "status=none"])
    export: Words = [setup.command("lekha-to-h5"), "-o", "dd.h5", "dd.lekha"]
    copy = hdf5_program(setup, "h5copy.c")
    ours, plain = measure_alone(export), printed([copy, "dd.h5", "trace"])
    yield Figure(f"Exporting {EVENTS:,} events, beside HDF5 writing their numbers", "s", ours.seconds, plain, ratio=2)
    yield Figure("Memory for that", "MiB", ours.peak_mib, limit=256)


def wide_job(setup: Setup) -> Iterator[Figure]:
    measure([sys.executable, "-B", Path(__file__).with_name("star.py"), "star.lekha", RANKS])
    ours = measure_alone([setup.command("lekha-to-h5"), "-o", "star.h5", "star.lekha"])
    yield Figure(f"Exporting {RANKS:,} ranks, of which one talks to all", "s", ours.seconds)
    yield Figure("Memory for that", "MiB", ours.peak_mib, limit=256)
    yield Figure("Its file; padded, it has 560 GB", "MiB", Path("star.h5").stat().st_size / 2 ** 20, limit=64)


def small_writes(setup: Setup) -> Iterator[Figure]:
    program = hdf5_program(setup, "h5cost.c")
    for what, arguments in (("a hyperslab", ""), ("a whole dataset", "all")):
        command = [str(program), *arguments.split()]
        profiled = [str(setup.command("lekha-run")), "-o", "cost.lekha", "--", *command]
        ours, bare = medians([partial(printed, profiled), partial(printed, command)])
        yield Figure(f"Added to a 32-byte H5Dwrite of {what}", "ns", ours - bare, limit=1000)


def figures(setup: Setup) -> Iterator[Figure]:
    for part in (long_trace, wide_job, small_writes):
        yield from part(setup)
