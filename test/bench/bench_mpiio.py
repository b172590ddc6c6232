"""What is added to an MPI-IO call, its system call included, and how long a job takes to end, under Open MPI."""
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, measure, medians

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "plm", "isolated",
          "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]


def run_job(program: Path, ranks: int, batches: int, settings: list[str]) -> tuple[float, float]:
    """Nanoseconds added to a call, and milliseconds from MPI_Finalize until mpirun is gone and the log there."""
    shutil.rmtree("logs", ignore_errors=True)
    Path("logs").mkdir()
    output = measure([*MPIRUN, "-n", ranks, "env", *settings, program, batches], keep_output=True).output
    each, finalizing = map(float, output.split())
    ending = (time.monotonic_ns() - finalizing) / 1e6
    if len(list(Path("logs").iterdir())) != bool(settings):
        raise RuntimeError(f"no single log from {settings}")
    return each, ending


def call_ns(program: Path, settings: list[str]) -> float:
    return run_job(program, 1, 300, settings)[0]


def ending_ms(program: Path, settings: list[str]) -> float:
    return run_job(program, 32, 1, settings)[1]


def figures(setup: Setup) -> Iterator[Figure]:
    program = setup.program("mpiiocost.c", compiler="mpicc.openmpi")
    contenders = [[f"LD_PRELOAD={setup.build / 'lib/liblekha.so'}", "LEKHA_LOGFILE=logs/log.lekha"]]
    if setup.darshan:
        contenders.append([f"LD_PRELOAD={setup.darshan / 'lib/libdarshan.so'}", "DARSHAN_LOGFILE=logs/log.darshan"])
    variants: dict[str, list[str]] = {"": [], ", traced": ["DXT_ENABLE_IO_TRACE=1"]}
    for what, extra in variants.items():
        ours, *peer = medians([partial(call_ns, program, settings + extra) for settings in contenders])
        yield Figure(f"Added to MPI_File_write_at{what}", "ns", ours, peer[0] if peer else None,
                     ratio=None if extra else 1 / 3)
    ours, *peer = medians([partial(ending_ms, program, settings) for settings in contenders], rounds=3)
    yield Figure("From MPI_Finalize to the end of 32 ranks", "ms", ours, peer[0] if peer else None, ratio=1)
