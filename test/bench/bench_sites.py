"""What call sites cost LAMMPS: the same run bare, with LEKHA_SITES=0, and with sites on."""
import shutil
from collections.abc import Iterator
from functools import partial

from bench_mpi import lekha, melt, number
from harness import Figure, Setup

ROUNDS = 15


def figures(setup: Setup) -> Iterator[Figure]:
    if not shutil.which("lmp"):
        return
    loop = partial(number, "openmpi", 2, command=melt(10, 300), pattern=r"Loop time of ([\d.]+)")
    # Other work only ever adds time, and far more than the difference that is sought.
    times = [[loop(settings=settings) for settings in ([], lekha(setup, "LEKHA_SITES=0"), lekha(setup))]
             for _ in range(ROUNDS)]
    bare, off, on = (min(row[column] for row in times) for column in range(3))
    yield Figure(f"LAMMPS slowed by, with sites off (best of {ROUNDS})", "%", 100 * (off / bare - 1), limit=1)
    yield Figure(f"LAMMPS slowed by, with sites on (best of {ROUNDS})", "%", 100 * (on / bare - 1), limit=1)
