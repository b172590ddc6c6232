"""Trace exports, beside a program that hands the same records straight to the format's library."""
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import ROOT, Figure, Setup, Words, measure, medians, peak_mib

EVENTS, RANKS, MANY_RANKS, DEFAULT_OPEN_FILES = 10_000_000, 16, 4096, 1024
RECORDS_IN_STEP = {"regions": 10, "mixed": 20}
OUT = Path("out")


def afresh(command: Words) -> Words:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    return command


def seconds(command: Words) -> float:
    return measure(afresh(command)).seconds


def figures(setup: Setup) -> Iterator[Figure]:
    flags = subprocess.getoutput("otfconfig --includes --libs; pkg-config --cflags --libs otf2").split()
    maker = setup.program("trace_maker.c", f"-I{ROOT}/runtime", f"-I{ROOT}/util/lib", f"{setup.build}/obj/libutil.a",
                          "-lzstd", "-lbz2", "-lz", "-lm", *flags)
    exports: dict[str, Words] = {name: [setup.command(f"lekha-to-{name}"), "-o", OUT / "ours", "run.lekha"]
                                 for name in ("otf", "otf2")}
    perfetto: Words = [setup.command("lekha-to-json"), "--layout", "perfetto", "run.lekha"]
    for mix, records in RECORDS_IN_STEP.items():
        shape: Words = [RANKS, EVENTS // RANKS // records, mix]
        measure([maker, "lekha", "run.lekha", *shape])
        what = f"{EVENTS:,} events ({mix}) to"
        for name, export in exports.items():
            ours, peer = medians([partial(seconds, export), partial(seconds, [maker, name, OUT / "peer", *shape])])
            yield Figure(f"{what} {name.upper()}, beside its library alone", "s", ours, peer, ratio=2)
            yield Figure(f"{what} {name.upper()}, peak memory", "MiB", peak_mib(afresh(export)), limit=256)
        yield Figure(f"{what} Perfetto", "s", seconds(perfetto))
        yield Figure(f"{what} Perfetto, peak memory", "MiB", peak_mib(perfetto), limit=256)

    measure([maker, "lekha", "run.lekha", MANY_RANKS, EVENTS // MANY_RANKS // RECORDS_IN_STEP["mixed"], "mixed"])
    for name, export in exports.items():
        usage = measure(afresh(["prlimit", f"--nofile={DEFAULT_OPEN_FILES}", *export]))
        what = f"{MANY_RANKS:,} ranks to {name.upper()} with {DEFAULT_OPEN_FILES:,} descriptors"
        yield Figure(what, "s", usage.seconds)
        yield Figure(f"{what}, peak memory", "MiB", usage.peak_mib, limit=256)
    shutil.rmtree(OUT)
