"""Every command at a usual size and at ten times that, along each axis: the growth of CPU time and of peak memory.

Run by itself, as bench_growth.py BUILD [AXIS...], it prints every measurement.
"""
import contextlib
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Figure, Setup, Usage, measure, measure_alone

FACTOR = 10
MAX_GROWTH = 15  # Leaves room for a sort's logarithm, and for tables that outgrow the processor's caches.
MAX_MIB_FOR_EVENTS = 256  # Buffers may fill up, but memory must not follow events.
LEAST_SECONDS = 0.01  # Shorter times are mostly noise.
TIMED_OUT = 124

# The arguments of steady_logs: jobs, ranks, files of a rank, and steps of a rank, which have seven events each.
AXES = {
    "files": ("5,000", (1, 2, 2500, 2500), (1, 2, 25_000, 25_000)),
    "ranks": ("1,000", (1, 1000, 1, 4), (1, 10_000, 1, 4)),
    "events": ("280,000", (1, 4, 2, 10_000), (1, 4, 2, 100_000)),
    "logs": ("300", (300, 2, 2, 4), (3000, 2, 2, 4)),
}
COMMANDS = [
    *(f"parser {flag} IN" for flag in ("--base", "--total", "--perf", "--file", "--file-list", "--mpi")),
    "dxt-parser IN",
    "merge --output out/log.lekha IN",
    "merge --shared-redux --output out/log.lekha IN",
    "convert IN out/log.lekha",
    "convert --obfuscate IN out/log.lekha",
    "convert IN log.darshan",
    "parser --all log.darshan",
    "dxt-parser log.darshan",
    *(f"to-json --layout {layout} IN" for layout in ("tables", "workflow", "perfetto")),
    "to-csv --table posix IN",
    "to-csv --table trace IN",
    "to-h5 -o out/log.h5 IN",
    "to-otf -o out/log.otf IN",
    "to-otf2 -o out/log IN",
    *(f"to-adios --layout {layout} -o out/log.bp IN" for layout in ("trace", "profile")),
    "report IN",
    "report --html out/page.html IN",
    "diff IN IN",
]


@dataclass(frozen=True)
class Growth:
    command: str
    usual: Usage
    large: Usage

    @property
    def time(self) -> float:
        return self.large.cpu_seconds / max(self.usual.cpu_seconds, LEAST_SECONDS)

    @property
    def memory(self) -> float:
        return self.large.peak_mib / self.usual.peak_mib

    @property
    def name(self) -> str:
        words = [word for word in self.command.split() if word not in ("IN", "-o", "--output") and "out/" not in word]
        return "lekha-" + " ".join(words)


def run(setup: Setup, command: str, folder: Path, patience: float) -> Usage:
    """Unless `patience` is 0, a command that takes more seconds is ended, and its time is infinite."""
    with contextlib.chdir(folder):
        logs = list(Path("logs").iterdir())
        tool, *words = [str(logs[0]) if word == "IN" and len(logs) == 1 else "logs" if word == "IN" else word
                        for word in command.split()]
        Path("out").mkdir()
        try:
            return measure_alone(["timeout", f"{patience:.0f}", setup.command(f"lekha-{tool}"), *words], quiet=True)
        except subprocess.CalledProcessError as error:
            if error.returncode != TIMED_OUT:
                raise
            return Usage(math.inf, 0, "", math.inf)
        finally:
            shutil.rmtree("out")


def grow(setup: Setup, axis: str) -> Iterator[Growth]:
    folders = [Path(f"usual-{axis}"), Path(f"large-{axis}")]
    for folder, shape in zip(folders, AXES[axis][1:]):
        (folder / "logs").mkdir(parents=True)
        measure([setup.build / "bench/steady_logs", folder / "logs", *shape])
    for command in COMMANDS:
        if setup.command(f"lekha-{command.split()[0]}").exists():
            usual = run(setup, command, folders[0], 0)
            yield Growth(command, usual, run(setup, command, folders[1], min(10 + 4 * FACTOR * usual.seconds, 60)))
    for folder in folders:
        shutil.rmtree(folder)


def worst(rows: list[Figure]) -> list[Figure]:
    """Those past their limit, or else the one nearest to it."""
    rows = sorted(rows, key=lambda row: -row.ours)
    return [row for row in rows if row.ours > (row.limit or 0)] or rows[:1]


def figures(setup: Setup) -> Iterator[Figure]:
    for axis, (usual, *_) in AXES.items():
        growths = list(grow(setup, axis))
        what = f"{FACTOR} times {usual} {axis}, worst of {len(growths)} commands"
        yield from worst([Figure(f"{what}: CPU time of {growth.name}", "times", growth.time, limit=MAX_GROWTH)
                          for growth in growths])
        yield from worst([Figure(f"{what}: memory of {growth.name}", "MiB", growth.large.peak_mib,
                                 limit=MAX_MIB_FOR_EVENTS) if axis == "events" else
                          Figure(f"{what}: memory of {growth.name}", "times", growth.memory, limit=FACTOR)
                          for growth in growths])


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory(prefix="lekha-bench-") as scratch, contextlib.chdir(scratch):
        for axis in sys.argv[2:] or AXES:
            for growth in grow(Setup(build, Path(scratch), None, None), axis):
                print(f"{axis:7}{growth.name:36}{growth.usual.cpu_seconds:7.3f} to{growth.large.cpu_seconds:7.3f} s"
                      f"{growth.time:6.1f}x{growth.usual.peak_mib:7.0f} to{growth.large.peak_mib:5.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
