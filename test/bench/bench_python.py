"""How much the runtime slows a Python data loader, with call sites on and writing the log included."""
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy
from harness import Figure, Setup, percent_slower
from profilers import BARE, lekha, run

SAMPLES, SHAPE, EPOCHS, ROUNDS = 2000, (3, 128, 128), 1, 31


def figures(setup: Setup) -> Iterator[Figure]:
    generator = numpy.random.default_rng(1)
    Path("samples").mkdir()
    for number in range(SAMPLES):
        numpy.savez_compressed(f"samples/{number}.npz", image=generator.integers(0, 32, SHAPE, dtype=numpy.uint8))
    for workers in "serial", "threads", "processes":
        command = [sys.executable, str(Path(__file__).with_name("loader.py")), workers, str(EPOCHS)]
        (percent,) = percent_slower(lambda: run(command, BARE).seconds, [lambda: run(command, lekha(setup)).seconds],
                                    ROUNDS)
        yield Figure(f"A Python loader of {SAMPLES:,} small files, {workers}: slowed by", "%", percent, limit=3)
