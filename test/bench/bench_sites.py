"""What the runtime costs LAMMPS: the same run bare, with LEKHA_SITES=0, and with sites on."""
import shutil
import statistics
from collections.abc import Iterator
from functools import partial

from bench_mpi import lekha, melt, number
from harness import Figure, Setup

ROUNDS = 41


def figures(setup: Setup) -> Iterator[Figure]:
    if not shutil.which("lmp"):
        return
    loop = partial(number, "openmpi", 2, command=melt(10, 300), pattern=r"Loop time of ([\d.]+)")
    # The machine drifts by more than the difference that we seek, so each run is compared with the bare one beside it.
    times = [[loop(settings=settings) for settings in (lekha(setup, "LEKHA_SITES=0"), [], lekha(setup))]
             for _ in range(ROUNDS)]
    for what, column in ("off", 0), ("on", 2):
        slowing = statistics.median(row[column] / row[1] for row in times) - 1
        yield Figure(f"LAMMPS with 4,000 atoms on 2 ranks slowed by, with sites {what}", "%", 100 * slowing, limit=1)
