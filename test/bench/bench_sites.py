"""What the runtime costs LAMMPS: the same run bare, with LEKHA_SITES=0, and with sites on."""
import shutil
from collections.abc import Iterator
from functools import partial

from bench_mpi import lekha, melt, number
from harness import Figure, Setup, percent_slower

ROUNDS = 41


def figures(setup: Setup) -> Iterator[Figure]:
    if not shutil.which("lmp"):
        return
    loop = partial(number, "openmpi", 2, command=melt(10, 300), pattern=r"Loop time of ([\d.]+)")
    profiled = [partial(loop, settings=settings) for settings in (lekha(setup, "LEKHA_SITES=0"), lekha(setup))]
    for what, percent in zip(("off", "on"), percent_slower(partial(loop, settings=[]), profiled, ROUNDS)):
        yield Figure(f"LAMMPS with 4,000 atoms on 2 ranks slowed by, with sites {what}", "%", percent, limit=1)
