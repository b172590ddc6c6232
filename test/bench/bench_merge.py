"""Merging the logs of many small runs, beside darshan-merge on the same runs."""
import os
import resource
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from harness import Figure, Setup, Usage, measure, measure_alone, medians

FEW, MANY = 10_000, 100_000
USUAL_OPEN_FILES = 1024


def record(task: Path, folder: str, count: int, variable: str, settings: Mapping[str, str],
           suffix: str = "") -> list[str]:
    """Runs the task `count` times, and returns the logs."""
    def run(number: int) -> str:
        log = f"{folder}/{number}{suffix}"
        subprocess.run([task, f"own-{number:06}"], env={**settings, variable: log}, check=True)
        return log

    Path("common.dat").write_bytes(bytes(4096))
    Path(folder).mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(run, range(count)))


def repeat(setup: Setup, seed: str, folder: str, first: int, end: int) -> None:
    """Copies with their own runs, times and files are made several times as fast as real runs."""
    Path(folder).mkdir()
    bounds = [first, (first + end) // 2, end]
    with ThreadPoolExecutor() as pool:
        list(pool.map(measure, ([setup.build / "bench/repeat_log", seed, folder, *half] for half in pairwise(bounds))))


def figures(setup: Setup) -> Iterator[Figure]:
    task = setup.program("task.c")
    few = record(task, "few", FEW, "LEKHA_LOGFILE", {"LD_PRELOAD": str(setup.build / "lib/liblekha.so")})
    repeat(setup, few[0], "more", FEW, MANY)

    def ours(*words: str) -> Usage:
        Path("merged.lekha").unlink(missing_ok=True)
        return measure_alone([setup.command("lekha-merge"), "--output", "merged.lekha", *words])

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(USUAL_OPEN_FILES, limits[0]), limits[1]))
    (short,) = medians([lambda: ours(*few).seconds], rounds=3)
    # The first reading of a file also stores its access time, which the median above leaves out as well.
    reduced, long = ours("--shared-redux", "few", "more"), ours("few", "more")
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    peer = None
    if setup.darshan and (setup.darshan / "lib/libdarshan.so").exists():
        theirs = record(task, "darshan", FEW, "DARSHAN_LOGFILE",
                        {"LD_PRELOAD": str(setup.darshan / "lib/libdarshan.so"), "DARSHAN_ENABLE_NONMPI": "1"})
        peer = measure([setup.darshan / "bin/darshan-merge", "--output", "merged.darshan", *theirs]).seconds
        yield Figure(f"Merging {FEW:,} Darshan logs", "s", medians([lambda: ours(*theirs).seconds], rounds=3)[0], peer)
    yield Figure(f"Merging {FEW:,} native logs", "s", short, peer, ratio=0.2)
    yield Figure(f"Time for each of {MANY:,} logs, against each of {FEW:,}", "times",
                 long.seconds / MANY / (short / FEW), limit=1.3)
    yield Figure(f"Memory to merge {MANY:,} logs", "MiB", long.peak_mib, limit=1024)
    yield Figure("The same with --shared-redux", "MiB", reduced.peak_mib, limit=1024)
