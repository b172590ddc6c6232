"""Indexing an archive beside darshan-analyzer and PyDarshan, its growth, and the manual's questions on the index."""
import os
import random
import re
import shlex
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from bench_merge import record
from harness import ROOT, Figure, Setup, Words, measure, measure_alone, medians

COMPARED_LOGS, PYDARSHAN_LOGS = 5000, 500
LARGEST = int(os.environ.get("LEKHA_BENCH_LOGS", "1000000"))
HEADER_SIZE, REGIONS = 1328, 130
YEAR_2026, SECONDS_PER_YEAR = 1767225600, 365 * 86400


class Seed:
    """A Darshan log of version 3.41, of which copies with another user, program and time can be made."""

    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        self.places = struct.unpack_from(f"<{REGIONS}q", self.data, 32)
        self.job = zlib.decompress(self.data[HEADER_SIZE:self.places[0]])

    def copy(self, uid: int, program: str, start: int, job_id: int) -> bytes:
        _, old_start, start_ns, old_end, end_ns, ranks, _ = struct.unpack_from("<7q", self.job)
        text = re.sub(rb"^\S*", program.encode(), self.job[56 + 1024:], count=1)
        job = zlib.compress(struct.pack("<7q", uid, start, start_ns, start + old_end - old_start, end_ns, ranks, job_id)
                            + self.job[56:56 + 1024] + text, 1)
        shift = HEADER_SIZE + len(job) - self.places[0]
        places = [place + shift if i % 2 == 0 and place else place for i, place in enumerate(self.places)]
        return b"".join((self.data[:32], struct.pack(f"<{REGIONS}q", *places), self.data[32 + 8 * REGIONS:HEADER_SIZE],
                         job, self.data[self.places[0]:]))


def make_seeds(setup: Setup) -> list[Seed]:
    """Real programs recorded here, and the public logs of up to 100 kB, all in the one version of the format."""
    record(setup.program("task.c"), "seeds", 4, "LEKHA_LOGFILE", {"LD_PRELOAD": str(setup.build / "lib/liblekha.so")},
           suffix=".darshan")
    for number, script in enumerate((f"tar cf all.tar -C {ROOT} include", "dd if=/dev/zero of=out bs=100 count=20000")):
        measure([setup.command("lekha-run"), "-o", f"seeds/real{number}.darshan", "sh", "-c", script], quiet=True)
    for number, log in enumerate(sorted((setup.corpus / "darshan").glob("[adg]*/*.darshan")) if setup.corpus else []):
        if log.stat().st_size < 100_000:
            measure([setup.command("lekha-convert"), log, f"seeds/public{number}.darshan"], quiet=True)
    return [Seed(path) for path in sorted(Path("seeds").iterdir())]


def fill(folder: str, seeds: list[Seed], first: int, end: int, of: int) -> None:
    """Logs `first` to `end` of a year of `of` jobs, in a folder for each day. There are 200 users."""
    chance = random.Random(first)
    for number in range(first, end):
        kind, start = chance.randrange(len(seeds)), number * SECONDS_PER_YEAR // of
        day = Path(folder, str(start // 86400))
        day.mkdir(parents=True, exist_ok=True)
        (day / f"{number}.darshan").write_bytes(
            seeds[kind].copy(1000 + chance.randrange(200), f"solver{kind}", YEAR_2026 + start, number + 1))


def index_anew(setup: Setup, folder: str) -> Words:
    Path("site.db").unlink(missing_ok=True)
    return [setup.command("lekha-index"), "-o", "site.db", folder]


def beside_peers(setup: Setup, seeds: list[Seed]) -> Iterator[Figure]:
    fill("varied", seeds, 0, COMPARED_LOGS, COMPARED_LOGS)
    analyzer = [setup.darshan / "bin/darshan-analyzer", "varied"] if setup.darshan else None
    ours, report, *peer = medians([
        lambda: measure(index_anew(setup, "varied"), quiet=True).seconds,
        lambda: measure([setup.command("lekha-report"), "varied"], quiet=True).seconds,
        *([lambda: measure(analyzer, quiet=True).seconds] if analyzer else [])])
    yield Figure(f"Indexing {COMPARED_LOGS:,} logs", "s", ours, *peer, ratio=3, peer_name="darshan-analyzer")
    yield Figure("The report of that folder", "s", report, *peer, peer_name="darshan-analyzer")
    yield Figure("Its peak memory", "MiB", measure_alone([setup.command("lekha-report"), "varied"], quiet=True).peak_mib)

    environment = {"LD_LIBRARY_PATH": f"{setup.darshan}/lib"}
    if subprocess.run([sys.executable, "-c", "import darshan.cli.job_stats"], env=os.environ | environment,
                      stderr=subprocess.DEVNULL).returncode == 0:
        fill("fewer", seeds, 0, PYDARSHAN_LOGS, PYDARSHAN_LOGS)
        stats: Words = [sys.executable, "-m", "darshan", "job_stats", "--csv", *Path("fewer").glob("*/*")]
        ours, theirs = medians([lambda: measure(index_anew(setup, "fewer"), quiet=True).seconds,
                                lambda: measure(stats, environment, quiet=True).seconds], rounds=1)
        yield Figure(f"Indexing {PYDARSHAN_LOGS} logs", "s", ours, theirs, ratio=1 / 50, peer_name="PyDarshan's job_stats")


def questions() -> Iterator[tuple[str, list[str]]]:
    """The heading and the command of each of the manual's numbered questions."""
    for heading, command in re.findall(r"(?ms)^### (\d+\. .*?)$.*?^```sh\n(.*?)^```", (ROOT / "docs/site.md").read_text()):
        yield heading, shlex.split(command.replace("\\\n", " "))


def at_scale(setup: Setup, seeds: list[Seed]) -> Iterator[Figure]:
    small = [seed for seed in seeds if len(seed.data) < 4096]
    fill("year", small, 0, LARGEST // 10, LARGEST)
    tenth = measure_alone(index_anew(setup, "year"), quiet=True)
    fill("year", small, LARGEST // 10, LARGEST, LARGEST)
    whole = measure_alone(index_anew(setup, "year"), quiet=True)
    yield Figure(f"Indexing {LARGEST:,} logs", "s", whole.seconds)
    yield Figure("Time for each, beside that in a tenth as many", "µs", 1e6 * whole.seconds / LARGEST,
                 1e7 * tenth.seconds / LARGEST, ratio=1.3)
    yield Figure("Peak memory", "MiB", whole.peak_mib, limit=256)
    yield Figure("Size of the index, for each job", "B", Path("site.db").stat().st_size / LARGEST)
    yield Figure("A rerun that finds nothing new", "s",
                 measure([setup.command("lekha-index"), "-o", "site.db", "year"], quiet=True).seconds)
    for heading, words in questions():
        yield Figure(heading, "s", min(measure([setup.command(words[0]), *words[1:]]).seconds for _ in range(2)), limit=2)


def figures(setup: Setup) -> Iterator[Figure]:
    seeds = make_seeds(setup)
    yield from beside_peers(setup, seeds)
    yield from at_scale(setup, seeds)
