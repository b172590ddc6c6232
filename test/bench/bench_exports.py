"""Trace exports, beside programs that read nothing and hand the same records straight to the format's library."""
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import ROOT, Figure, Setup, Usage, Words, measure

EVENTS, FEW_RANKS, MANY_RANKS, DEFAULT_OPEN_FILES = 10_000_000, 400, 4096, 1024
ROUNDS = {"OTF": 2, "OTF2": 5, "ADIOS": 4}
ADIOS = ("-D_NOMPI", "-ladios_nompi", "-lz", "-lbz2", "-lsz", "-llz4", "-lblosc", "-lm")
OUT = Path("out")


class Mix(NamedTuple):
    """What trace_maker.c puts in a run."""
    name: str
    frames: int
    records: int  # In a step, as are the rows of each array of ADIOS.
    rows: tuple[int, int, int]


REGIONS, MIXED = Mix("regions", 1, 10, (10, 0, 0)), Mix("mixed", 10, 20, (14, 3, 2))


def afresh(command: Words) -> Usage:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    return measure(["prlimit", f"--nofile={DEFAULT_OPEN_FILES}", *command], quiet=True)


def fastest(commands: list[Words], rounds: int) -> list[Usage]:
    """Not the median: a virtual machine can take several times as long for pages of the cache that are new to it."""
    results = [afresh(command) for _ in range(rounds) for command in commands]
    return [min(results[i::len(commands)], key=lambda usage: usage.seconds) for i in range(len(commands))]


class Bench:
    def __init__(self, setup: Setup) -> None:
        flags = subprocess.getoutput("otfconfig --includes --libs; pkg-config --cflags --libs otf2").split()
        self.maker = setup.program("trace_maker.c", f"-I{ROOT}/runtime", f"-I{ROOT}/util/lib",
                                   f"{setup.build}/obj/libutil.a", "-lzstd", "-lbz2", "-lz", "-lm", *flags)
        self.adios = setup.program("adios_floor.c", *ADIOS)
        self.exports: dict[str, Words] = {
            **{name: [setup.command(f"lekha-to-{name.lower()}"), "-o", OUT / "ours"] for name in ROUNDS},
            "Perfetto": [setup.command("lekha-to-json"), "--layout", "perfetto"]}

    def log(self, mix: Mix, ranks: int, events: int) -> str:
        path = f"{mix.name}-{ranks}-{events}.lekha"
        if not Path(path).exists():
            measure([self.maker, "lekha", path, ranks, events // ranks // mix.records, mix.name])
        return path

    def beside_libraries(self, mix: Mix, ranks: int) -> Iterator[Figure]:
        steps, log = EVENTS // ranks // mix.records, self.log(mix, ranks, EVENTS)
        for name, rounds in ROUNDS.items():
            floor: Words = [self.adios, OUT / "peer", mix.frames, *(ranks * steps * rows for rows in mix.rows)] \
                if name == "ADIOS" else [self.maker, name.lower(), OUT / "peer", ranks, steps, mix.name]
            ours, peer = fastest([[*self.exports[name], log], floor], rounds)
            what = f"{EVENTS:,} events ({mix.name}, {ranks} rank{'s' * (ranks > 1)}) to {name}"
            yield Figure(f"{what}, beside its library alone", "s", ours.seconds, peer.seconds, ratio=2)
            yield Figure(f"{what}, peak memory", "MiB", ours.peak_mib, limit=256)

    def growth(self, what: str, small: str, large: str, factor: float) -> Iterator[Figure]:
        for name, export in self.exports.items():
            few, many = fastest([[*export, small], [*export, large]], 2)
            yield Figure(f"{what} to {name}, beside {factor:.3g} times a run that is that much smaller", "s",
                         many.seconds, factor * few.seconds, ratio=1.5)
            yield Figure(f"{what} to {name}, peak memory", "MiB", many.peak_mib, limit=256)


def figures(setup: Setup) -> Iterator[Figure]:
    bench = Bench(setup)
    for mix, ranks in (REGIONS, 1), (REGIONS, 16), (MIXED, 16):
        yield from bench.beside_libraries(mix, ranks)
    yield from bench.growth(f"{EVENTS:,} events", bench.log(MIXED, 16, EVENTS // 10), bench.log(MIXED, 16, EVENTS), 10)
    yield from bench.growth(f"{MANY_RANKS:,} ranks, with {DEFAULT_OPEN_FILES:,} descriptors,",
                            bench.log(MIXED, FEW_RANKS, FEW_RANKS * 1000),
                            bench.log(MIXED, MANY_RANKS, MANY_RANKS * 1000), MANY_RANKS / FEW_RANKS)
    shutil.rmtree(OUT)
