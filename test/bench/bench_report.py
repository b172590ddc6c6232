"""The text report beside only reading its log, the listing of many jobs beside darshan-analyzer, and lekha-diff."""
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench_html import milliseconds
from bench_merge import record
from harness import Figure, Setup, Words, medians, peak_mib

LARGEST = ("partial_data_dxt", "e3sm_io_heatmap_only", "sample-badost", "imbalanced-io")
JOBS = 2000


def many_jobs(setup: Setup) -> Figure:
    """Small runs of their own, as Darshan logs so that both can read them."""
    record(setup.program("task.c"), "jobs", JOBS, "LEKHA_LOGFILE", {"LD_PRELOAD": str(setup.build / "lib/liblekha.so")},
           suffix=".darshan")
    programs = [setup.command("lekha-report"), *([setup.darshan / "bin/darshan-analyzer"] if setup.darshan else [])]
    ours, *peer = medians([partial(milliseconds, [program, "jobs"]) for program in programs], rounds=9)
    return Figure(f"Report of a folder of {JOBS:,} jobs", "ms", ours, peer[0] if peer else None, ratio=1)


def figures(setup: Setup) -> Iterator[Figure]:
    reader, maker = setup.build / "bench/read_all", setup.build / "bench/dense_log"
    dense = Path("100,000 ranks and 10,000,000 events")
    milliseconds([maker, dense, 100_000, 10_000_000])
    report, diff = setup.command("lekha-report"), setup.command("lekha-diff")
    for log in [*(next(setup.corpus.rglob(f"{name}.darshan")) for name in LARGEST if setup.corpus), dense]:
        commands: list[Words] = [[report, log], [reader, log]]
        ours, floor = medians([partial(milliseconds, command) for command in commands], rounds=3)
        yield Figure(f"Report of {log.name}, beside only reading it", "ms", ours, floor, limit=3 * floor + 50)
    yield Figure(f"Report of {dense}, peak memory", "MiB", peak_mib([report, dense]), limit=256)
    yield Figure("Comparing two such logs, peak memory", "MiB", peak_mib([diff, dense, dense]), limit=256)
    yield many_jobs(setup)
