"""The HTML report beside only reading its log, and its memory and size for the largest runs."""
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Words, measure, medians, peak_mib

PAGE = Path("page.html")


def milliseconds(command: Words) -> float:
    return 1000 * measure(command).seconds


def figures(setup: Setup) -> Iterator[Figure]:
    reader, maker = setup.build / "bench/read_all", setup.build / "bench/dense_log"
    report: Words = [setup.command("lekha-report"), "--html", PAGE]

    def timed(log: Path, rounds: int) -> Figure:
        ours, floor = medians([partial(milliseconds, [*report, log]), partial(milliseconds, [reader, log])], rounds)
        return Figure(f"Page of {log.name}, beside only reading it", "ms", ours, floor, limit=3 * floor + 50)

    if setup.corpus:
        logs = [*setup.corpus.glob("darshan*/**/*.darshan"), *setup.corpus.glob("darshan2/*.darshan.gz"),
                *(path for path in (setup.corpus / "tau").iterdir() if path.is_dir())]
        yield from sorted((timed(log, 3) for log in logs), key=lambda row: (row.limit or 0) - row.ours)[:3]

    for ranks, events, copies in ((100_000, 10_000_000, 1), (256, 100_000_000, 50)):
        log = Path(f"{ranks:,} ranks and {events:,} events")
        measure([maker, log, ranks, events // copies, copies])
        if events == 10_000_000:
            yield timed(log, 1)
        yield Figure(f"Page of {log}, peak memory", "MiB", peak_mib([*report, log]), limit=256)
        yield Figure(f"Page of {log}, size", "MB", PAGE.stat().st_size / 1e6, limit=5)
        log.unlink()
