"""The log of a job of 100,000 ranks, simulated from real runs of eight: its size, and the work of writing it.

Each rank has the MPI calls of LAMMPS, and the I/O of mpicheckpoints.c. The load on the file system is not measured, but
follows from the parts' sizes by the rules of runtime/modules/mpi/abi/log.c.
"""
from collections.abc import Iterator
from pathlib import Path

from bench_mpi import LAUNCHERS
from harness import Figure, Setup, Words, measure

RANKS, RANKS_PER_NODE, SEED_RANKS = 100_000, 128, 8
MESSAGE_SIZE, BYTES_PER_WRITER, MAX_WRITERS, STRETCH_ALIGNMENT = 4 << 20, 64 << 20, 64, 64 << 10


def record(setup: Setup, log: str, command: Words) -> str:
    measure([setup.command("lekha-run"), "-o", log, "--", *LAUNCHERS["openmpi"], "-n", SEED_RANKS, *command])
    return log


def writers_and_writes(parts: list[int]) -> tuple[int, int]:
    """A write ends with its part, with its message, or with its writer's stretch of the log."""
    writers = min(1 + sum(parts) // BYTES_PER_WRITER, MAX_WRITERS, len(parts))
    stretch = -(-sum(parts) // (writers * STRETCH_ALIGNMENT)) * STRETCH_ALIGNMENT
    at = writes = 0
    for part in parts:
        end = at + part
        while at < end:
            at += min(end - at, MESSAGE_SIZE, stretch - at % stretch)
            writes += 1
    return writers, writes


def simulate(setup: Setup, what: str, seeds: list[str]) -> Iterator[Figure]:
    log = Path("wide.lekha")
    sizes, counts = measure([setup.build / "bench/widen_log", log, RANKS, RANKS_PER_NODE, *seeds],
                            keep_output=True).output.splitlines()
    rows, chunks, encoding, sealing = map(float, counts.split())
    writers, writes = writers_and_writes([int(size) for size in sizes.split()])
    what = f"{RANKS:,} simulated ranks, {what}"
    yield Figure(f"{what}, {rows / RANKS:.0f} rows each: the log", "MB", log.stat().st_size / 1e6)
    yield Figure(f"{what}: encoding the rows of a node's {RANKS_PER_NODE}", "ms", 1000 * encoding)
    yield Figure(f"{what}: writes of parts, by {writers} writers", "calls", writes)
    yield Figure(f"{what}: sealing {chunks:,.0f} chunks on a local disk", "ms", 1000 * sealing)


def figures(setup: Setup) -> Iterator[Figure]:
    program = setup.program("mpicheckpoints.c", compiler="mpicc.openmpi")
    Path("input.dat").write_bytes(bytes(4096))
    lammps = record(setup, "lammps.lekha", ["lmp", "-in", Path(__file__).with_name("melt.lammps"), "-var", "cells", 10,
                                            "-var", "steps", 40, "-screen", "none"])
    for what, mode in ("a file for each", "own"), ("shared files", "shared"):
        yield from simulate(setup, what, [record(setup, f"{mode}.lekha", [program, mode]), lammps])
