"""How much the runtime slows a Python data loader, with call sites on and writing the log included."""
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy
from harness import Figure, Setup
from profilers import BARE, lekha, medians_by_name, run

SAMPLES, SHAPE, EPOCHS, ROUNDS = 2000, (3, 128, 128), 4, 7


def figures(setup: Setup) -> Iterator[Figure]:
    generator = numpy.random.default_rng(1)
    Path("samples").mkdir()
    for number in range(SAMPLES):
        numpy.savez_compressed(f"samples/{number}.npz", image=generator.integers(0, 32, SHAPE, dtype=numpy.uint8))
    for workers in "serial", "threads", "processes":
        command = [sys.executable, str(Path(__file__).with_name("loader.py")), workers, str(EPOCHS)]
        times = medians_by_name([BARE, lekha(setup)], lambda profiler: run(command, profiler).seconds, ROUNDS)
        yield Figure(f"A Python loader of {SAMPLES:,} small files, {workers}: slowed by ({times['bare']:.1f} s bare)",
                     "%", 100 * (times["lekha"] / times["bare"] - 1), limit=3)
