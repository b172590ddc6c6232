"""What profiling adds to MPI calls and to the memory of a rank, and its counts, beside an mpiP built for Open MPI."""
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Words, measure, medians

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "--mca", "pml",
                "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
                "--mca", "mpi_yield_when_idle", "1"],
    "mpich": ["env", "UCX_TLS=self,sm", "mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"],
}
LOG = "run.lekha"
LOCAL_CALLS = ("Cart_get", "Cart_rank", "Cart_shift", "Type_")  # mpiP counts these too.


def output(abi: str, ranks: int, settings: Words, command: Words) -> str:
    return measure([*LAUNCHERS[abi], "-n", ranks, "env", *settings, *command], keep_output=True).output


def number(abi: str, ranks: int, settings: Words, command: Words, pattern: str = r"(?m)^(-?[\d.]+)$") -> float:
    return float(re.findall(pattern, output(abi, ranks, settings, command))[0])


def lekha(setup: Setup, *settings: str) -> Words:
    return [f"LD_PRELOAD={setup.build}/lib/liblekha.so", f"LEKHA_LOGFILE={setup.scratch / LOG}", *settings]


def mpip(setup: Setup) -> Words:
    return [f"LD_PRELOAD={setup.mpip}/lib/libmpiP.so"]


def call_costs(setup: Setup) -> Iterator[Figure]:
    for abi, title in ("openmpi", "Open MPI"), ("mpich", "MPICH"):
        program = setup.program("mpicost.c", compiler=f"mpicc.{abi}")
        contenders = [partial(number, abi, 1, settings, [program, 1_500_000])
                      for settings in (lekha(setup), lekha(setup, "LEKHA_TRACE=1"))]
        has_peer = setup.mpip is not None and abi == "openmpi"
        ours, traced, *peer = medians(contenders + [partial(number, abi, 1, mpip(setup), [program, 60_000])] * has_peer)
        yield Figure(f"Added to an MPI call, {title}", "ns", ours, peer[0] if peer else None,
                     ratio=0.01 if abi == "openmpi" else None)
        yield Figure(f"Added to a traced MPI call, {title}", "ns", traced)
        program = setup.program("mpicost.f90", compiler=f"mpifort.{abi}")
        ours, bare = medians([partial(number, abi, 1, settings, [program]) for settings in (lekha(setup), [])])
        yield Figure(f"Added to an MPI call from Fortran, {title}", "ns", ours - bare)


def our_counts(setup: Setup) -> Counter[str]:
    text = measure([setup.command("lekha-parser"), "--mpi", LOG], keep_output=True).output
    return Counter({name: int(calls) for name, calls in re.findall(r"(?m)^MPI_FUNCTION\tMPI_(\w+)\t(\d+)", text)})


def mpip_counts() -> Counter[str]:
    (report,) = Path().glob("lmp.*.mpiP")
    section = report.read_text().split("Callsite Time statistics")[1].split("@---")[0]
    counts: Counter[str] = Counter()
    for name, calls in re.findall(r"(?m)^(\w+) +\d+ +\* +(\d+)", section):
        counts[name] += int(calls)
    return counts


def melt(cells: int, steps: int) -> Words:
    return ["lmp", "-log", "none", "-var", "cells", cells, "-var", "steps", steps, "-in",
            Path(__file__).with_name("melt.lammps")]


def lammps_counts(setup: Setup) -> Figure:
    for settings in lekha(setup), mpip(setup):
        output("openmpi", 4, settings, melt(8, 100))
    ours = our_counts(setup)
    theirs = {name: calls for name, calls in mpip_counts().items() if not name.startswith(LOCAL_CALLS)}
    return Figure(f"Counts unlike mpiP's, of {len(theirs)} functions that LAMMPS calls {sum(theirs.values()):,} times",
                  "", sum(ours[name] != theirs.get(name, 0) for name in {*ours, *theirs}), limit=0)


def memory(setup: Setup) -> Iterator[Figure]:
    program = setup.program("mpiring.c", compiler="mpicc.openmpi")
    for ranks, rounds in (4, 10), (32, 10), (4, 5000):
        ours, bare = (number("openmpi", ranks, settings, [program, rounds]) for settings in (lekha(setup), []))
        yield Figure(f"Heap added to a rank with 2 peers: {ranks} ranks, {rounds:,} communicators", "KiB", ours - bare)


def figures(setup: Setup) -> Iterator[Figure]:
    yield from call_costs(setup)
    yield from memory(setup)
    if shutil.which("lmp") and setup.mpip:
        yield lammps_counts(setup)
