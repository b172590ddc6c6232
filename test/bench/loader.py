"""loader.py threads|processes|serial EPOCHS: reads the folder `samples`, as the loader of a training job does.

Each sample is a compressed array in a file of its own, which is read, decoded and normalised.
"""
import io
import multiprocessing
import random
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy

BATCH, WORKERS = 32, 2


def load_sample(path: Path) -> float:
    with path.open("rb") as file, numpy.load(io.BytesIO(file.read())) as archive:
        image = archive["image"].astype(numpy.float32)
    return float(((image - image.mean()) / image.std())[:, ::-1].sum())


def load_batch(paths: list[Path]) -> float:
    return sum(load_sample(path) for path in paths)


def train(apply: Callable[[Callable[[list[Path]], float], list[list[Path]]], Iterable[float]], epochs: int) -> None:
    paths, generator = sorted(Path("samples").iterdir()), random.Random(1)
    for _ in range(epochs):
        generator.shuffle(paths)
        sum(apply(load_batch, [paths[start:start + BATCH] for start in range(0, len(paths), BATCH)]))


if __name__ == "__main__":
    if sys.argv[1] == "threads":
        with ThreadPoolExecutor(WORKERS) as threads:
            train(threads.map, int(sys.argv[2]))
    elif sys.argv[1] == "processes":
        with multiprocessing.get_context("fork").Pool(WORKERS) as processes:
            train(processes.imap, int(sys.argv[2]))
    else:
        train(map, int(sys.argv[2]))
