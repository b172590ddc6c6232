"""Merging the logs of many small runs, beside darshan-merge on the same runs."""
import os
import resource
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Figure, Setup, Usage, measure, medians

FEW, MANY = 10_000, 100_000
USUAL_OPEN_FILES = 1024


def record(task: Path, folder: str, numbers: range, variable: str, settings: Mapping[str, str]) -> list[str]:
    """Runs the task once for each number, and returns the logs."""
    def run(number: int) -> str:
        subprocess.run([task, str(number)], env={**settings, variable: f"{folder}/{number}"}, check=True)
        return f"{folder}/{number}"

    Path(folder).mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(run, numbers))


def figures(setup: Setup) -> Iterator[Figure]:
    task = setup.program("task.c")
    Path("common.dat").write_bytes(bytes(4096))
    preload = {"LD_PRELOAD": str(setup.build / "lib/liblekha.so")}
    few = record(task, "few", range(FEW), "LEKHA_LOGFILE", preload)
    record(task, "more", range(FEW, MANY), "LEKHA_LOGFILE", preload)

    def ours(*inputs: str) -> Usage:
        Path("merged.lekha").unlink(missing_ok=True)
        return measure([setup.command("lekha-merge"), "--output", "merged.lekha", *inputs])

    contenders = [lambda: ours(*few).seconds, lambda: ours("few", "more").seconds]
    if setup.darshan:
        peer_merge = setup.darshan / "bin/darshan-merge"
        theirs = record(task, "darshan", range(FEW), "DARSHAN_LOGFILE",
                        {"LD_PRELOAD": str(setup.darshan / "lib/libdarshan.so"), "DARSHAN_ENABLE_NONMPI": "1"})

        def peer() -> float:
            Path("merged.darshan").unlink(missing_ok=True)
            return measure([peer_merge, "--output", "merged.darshan", *theirs]).seconds

        contenders += [peer, lambda: ours(*theirs).seconds]

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(USUAL_OPEN_FILES, limits[0]), limits[1]))
    short, long, *beside = medians(contenders, rounds=3)
    peak = ours("few", "more").peak_mib
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    yield Figure(f"Merging {FEW:,} native logs", "s", short, beside[0] if beside else None, ratio=0.2)
    if beside:
        yield Figure(f"Merging {FEW:,} Darshan logs", "s", beside[1], beside[0])
    yield Figure(f"Time for each of {MANY:,} logs, against each of {FEW:,}", "times",
                 long / MANY / (short / FEW), limit=1.3)
    yield Figure(f"Memory to merge {MANY:,} logs", "MiB", peak, limit=1024)
