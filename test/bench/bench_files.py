"""What many folders, files and renames cost the log and the report. bench_patterns.py times a failing stat."""
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Setup, measure, medians

COUNT = 100_000
SEARCH = "for n in range({count}): os.access(f'none{{n}}/x', 0)"
IMAGES = "for n in range({count}): open(f'images/{{n % 100}}_{{n}}.jpg', 'w').close()"
CHECKPOINTS = "for n in range({count}): open(f't{{n}}', 'w').close(); os.rename(f't{{n}}', 'out')"


def record(setup: Setup, script: str, count: int) -> Path:
    log = Path(f"{count}.lekha")
    measure([setup.command("lekha-run"), "-o", log, "--", sys.executable, "-c",
             "import os\n" + script.format(count=count)], quiet=True)
    return log


def figures(setup: Setup) -> Iterator[Figure]:
    size = record(setup, SEARCH, 10 * COUNT).stat().st_size
    yield Figure(f"Log of a search through {10 * COUNT:,} folders", "KiB", size / 1024, limit=128)
    Path("images").mkdir()
    for what, script in ("files of one pattern", IMAGES), ("temporary files renamed to one", CHECKPOINTS):
        small, large = (record(setup, script, count) for count in (COUNT // 4, COUNT))
        ours, quarter = medians([lambda: 1000 * measure([setup.command("lekha-report"), large]).cpu_seconds,
                                 lambda: 1000 * measure([setup.command("lekha-report"), small]).cpu_seconds], rounds=3)
        yield Figure(f"CPU time of the report of {COUNT:,} {what}", "ms", ours, quarter, ratio=6,
                     peer_name="a quarter as many")
