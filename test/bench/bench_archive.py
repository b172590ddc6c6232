"""Indexing an archive beside darshan-analyzer and PyDarshan, its growth, and the manual's questions on the index.

The million logs and their index take 5 GB of TMPDIR. A disk may take longer to delete them than to index them, so
/dev/shm suits best. LEKHA_BENCH_LOGS sets another number.
"""
import os
import random
import re
import shlex
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench_merge import record
from harness import ROOT, Figure, Setup, Words, measure, measure_alone, medians

LARGEST = int(os.environ.get("LEKHA_BENCH_LOGS", "1000000"))
COMPARED_LOGS = min(5000, LARGEST // 10)
HEADER_SIZE, REGIONS, METADATA_SIZE, MAX_JOB_SIZE = 1328, 130, 1024, 4096
NUMBERS = struct.Struct("<7q")
YEAR_2026, DAYS = 1767225600, 360


class Seed:
    """A Darshan log of version 3.41, of which copies with another user, start and run time can be made."""

    def __init__(self, path: Path, program: str) -> None:
        data = path.read_bytes()
        self.size = len(data)
        places = struct.unpack_from(f"<{REGIONS}q", data, 32)
        job = zlib.decompress(data[HEADER_SIZE:places[0]])
        _, start, self.start_ns, end, self.end_ns, self.ranks, _ = NUMBERS.unpack_from(job)
        self.seconds = end - start
        command_at = NUMBERS.size + METADATA_SIZE
        self.text = (job[NUMBERS.size:command_at] + re.sub(rb"^\S*", program.encode(), job[command_at:], count=1)
                     )[:MAX_JOB_SIZE - NUMBERS.size]
        # The job's numbers go into a stored block of their own, so that a copy needs no compressing.
        packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self.packed_text = packer.compress(self.text) + packer.flush()
        opening = b"\x78\x9c" + struct.pack("<BHH", 0, NUMBERS.size, NUMBERS.size ^ 0xffff)
        shift = HEADER_SIZE + len(opening) + NUMBERS.size + len(self.packed_text) + 4 - places[0]
        moved = [place + shift if i % 2 == 0 and place else place for i, place in enumerate(places)]
        self.head = data[:32] + struct.pack(f"<{REGIONS}q", *moved) + data[32 + 8 * REGIONS:HEADER_SIZE] + opening
        self.tail = data[places[0]:]

    def copy(self, uid: int, start: int, slowdown: float, job_id: int) -> bytes:
        numbers = NUMBERS.pack(uid, start, self.start_ns, start + round(self.seconds * slowdown), self.end_ns,
                               self.ranks, job_id)
        checksum = zlib.adler32(self.text, zlib.adler32(numbers)).to_bytes(4, "big")
        return b"".join((self.head, numbers, self.packed_text, checksum, self.tail))


def make_seeds(setup: Setup) -> list[Seed]:
    """Real programs recorded here, and the public logs of up to 100 kB, all in the one version of the format."""
    record(setup.program("task.c"), "seeds", 4, "LEKHA_LOGFILE", {"LD_PRELOAD": str(setup.build / "lib/liblekha.so")},
           suffix=".darshan")
    for number, script in enumerate((f"tar cf all.tar -C {ROOT} include", "dd if=/dev/zero of=out bs=100 count=20000")):
        measure([setup.command("lekha-run"), "-o", f"seeds/real{number}.darshan", "sh", "-c", script], quiet=True)
    for number, log in enumerate(sorted((setup.corpus / "darshan").glob("[adg]*/*.darshan")) if setup.corpus else []):
        if log.stat().st_size < 100_000:
            measure([setup.command("lekha-convert"), log, f"seeds/public{number}.darshan"], quiet=True)
    return [Seed(path, f"solver{number}") for number, path in enumerate(sorted(Path("seeds").iterdir()))]


def write_days(folder: str, seeds: list[Seed], per_year: int, days: range) -> None:
    for day in days:
        chance = random.Random(day)
        os.makedirs(f"{folder}/{day}")
        for number in range(day * per_year // DAYS, (day + 1) * per_year // DAYS):
            start = YEAR_2026 + number * DAYS * 86400 // per_year
            with open(f"{folder}/{day}/{number}.darshan", "wb", buffering=0) as log:
                log.write(chance.choice(seeds).copy(1000 + chance.randrange(200), start, chance.uniform(1, 1.3),
                                                    number + 1))


def fill(folder: str, seeds: list[Seed], per_year: int, first_day: int = 0, end_day: int = DAYS) -> None:
    """Some days of a year of jobs, in a folder for each day. There are 200 users."""
    workers = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(workers) as pool:
        list(pool.map(partial(write_days, folder, seeds, per_year),
                      (range(first_day + i, end_day, workers) for i in range(workers))))


def index_anew(setup: Setup, folder: str) -> Words:
    Path("site.db").unlink(missing_ok=True)
    return [setup.command("lekha-index"), "-o", "site.db", folder]


def beside_peers(setup: Setup, seeds: list[Seed]) -> Iterator[Figure]:
    fill("varied", seeds, COMPARED_LOGS)
    analyzer: Words = [setup.darshan / "bin/darshan-analyzer", "varied"] if setup.darshan else []
    ours, report, *others = medians([
        lambda: measure(index_anew(setup, "varied"), quiet=True).seconds,
        lambda: measure([setup.command("lekha-report"), "varied"], quiet=True).seconds,
        *([lambda: measure(analyzer, quiet=True).seconds] if analyzer else [])], rounds=3)
    peer = others[0] if others else None
    yield Figure(f"Indexing {COMPARED_LOGS:,} logs", "s", ours, peer, ratio=3, peer_name="darshan-analyzer")
    yield Figure("The report of that folder", "s", report, peer, peer_name="darshan-analyzer")
    yield Figure("Its peak memory", "MiB",
                 measure_alone([setup.command("lekha-report"), "varied"], quiet=True).peak_mib)

    environment = {"LD_LIBRARY_PATH": f"{setup.darshan}/lib"}
    if subprocess.run([sys.executable, "-c", "import darshan.cli.job_stats"], env=os.environ | environment,
                      stderr=subprocess.DEVNULL).returncode == 0:
        stats: Words = [sys.executable, "-m", "darshan", "job_stats", "--csv", *Path("varied").glob("*/*")]
        yield Figure(f"Indexing {COMPARED_LOGS:,} logs", "s", ours, measure(stats, environment, quiet=True).seconds,
                     ratio=1 / 50, peer_name="PyDarshan's job_stats")


def questions() -> Iterator[tuple[str, list[str]]]:
    """The heading and the command of each of the manual's numbered questions."""
    page = (ROOT / "docs/site.md").read_text()
    for heading, command in re.findall(r"(?ms)^### (\d+\. .*?)$.*?^```sh\n(.*?)^```", page):
        yield heading, shlex.split(command.replace("\\\n", " "))


def at_scale(setup: Setup, seeds: list[Seed]) -> Iterator[Figure]:
    small = [seed for seed in seeds if seed.size < 4096]
    fill("year", small, LARGEST, end_day=DAYS // 10)
    tenth = measure_alone(index_anew(setup, "year"), quiet=True)
    fill("year", small, LARGEST, first_day=DAYS // 10)
    whole = measure_alone(index_anew(setup, "year"), quiet=True)
    yield Figure(f"Indexing {LARGEST:,} logs", "s", whole.seconds)
    yield Figure("Time for each, beside that in a tenth as many", "µs", 1e6 * whole.seconds / LARGEST,
                 1e7 * tenth.seconds / LARGEST, ratio=1.3)
    yield Figure("Peak memory", "MiB", whole.peak_mib, limit=256)
    yield Figure("Size of the index, for each job", "B", Path("site.db").stat().st_size / LARGEST)
    yield Figure("A rerun that finds nothing new", "s",
                 measure([setup.command("lekha-index"), "-o", "site.db", "year"], quiet=True).seconds)
    for heading, words in questions():
        seconds = min(measure([setup.command(words[0]), *words[1:]]).seconds for _ in range(2))
        yield Figure(heading, "s", seconds, limit=2)


def figures(setup: Setup) -> Iterator[Figure]:
    seeds = make_seeds(setup)
    yield from beside_peers(setup, seeds)
    yield from at_scale(setup, seeds)
