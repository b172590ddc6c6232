"""The two parsers beside Darshan's on the largest public logs, and their time and memory as a trace grows."""
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Words, measure, medians, peak_mib

CASES = [
    ("parser", "--base", "e3sm_io_heatmap_only"),
    ("parser", "--all", "e3sm_io_heatmap_only"),
    ("parser", "--base", "sample-badost"),
    ("parser", "--all", "sample-badost"),
    ("dxt-parser", "--show-incomplete", "partial_data_dxt"),
]
FEW, MANY = 1_000_000, 10_000_000


def milliseconds(command: Words) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - start)


def compare(setup: Setup, what: str, tool: str, flag: str, log: Path, ratio: float | None) -> Figure:
    programs = [setup.command(f"lekha-{tool}"), *([setup.darshan / f"bin/darshan-{tool}"] if setup.darshan else [])]
    ours, *peer = medians([partial(milliseconds, [program, flag, log]) for program in programs], rounds=9)
    return Figure(what, "ms", ours, peer[0] if peer else None, ratio=ratio)


def record(setup: Setup, events: int) -> tuple[Path, Path]:
    """A copy whose reads and writes alternate, which the parser must sort apart; then the same as a Darshan log."""
    native, darshan = Path(f"{events}.lekha"), Path(f"{events}.darshan")
    Path("in").write_bytes(bytes(events // 2))
    measure([setup.command("lekha-run"), "--trace", "-o", native, "--", "dd", "if=in", "of=out", "bs=1", "status=none"])
    milliseconds([setup.command("lekha-convert"), native, darshan])
    return native, darshan


def figures(setup: Setup) -> Iterator[Figure]:
    for tool, flag, name in CASES if setup.corpus else []:
        log = next((setup.corpus or Path()).rglob(f"{name}.darshan"))
        yield compare(setup, f"lekha-{tool} {flag} on {name}", tool, flag, log, ratio=0.2)

    few, many = record(setup, FEW), record(setup, MANY)
    parser = setup.command("lekha-dxt-parser")
    yield compare(setup, f"Printing {FEW:,} events of a Darshan log", "dxt-parser", "--show-incomplete", few[1], None)
    yield Figure(f"Sorting and printing {FEW:,} events of a native log", "ms",
                 medians([partial(milliseconds, [parser, few[0]])])[0])
    for kind, short, long in zip(("native", "Darshan"), few, many):
        peak = peak_mib([parser, long])
        yield Figure(f"Memory to print {MANY:,} events of a {kind} log", "MiB", peak, limit=64)
        yield Figure(f"The same against {FEW:,} events", "times", peak / peak_mib([parser, short]), limit=1.2)
