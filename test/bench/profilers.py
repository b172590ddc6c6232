"""The settings under which the runtime and its peers are compared, and how a command runs under each."""
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Usage, Words, measure, medians

LOGS = "logs"
DARSHAN_TRACE_MIB = 256  # Holds the longest trace of the benchmarks: 5,000,000 events.


@dataclass(frozen=True)
class Profiler:
    name: str
    settings: Mapping[str, str | Path]
    quiet: bool = False  # Drops standard error, for a profiler that prints there in every run.


BARE = Profiler("bare", {})


def lekha(setup: Setup, traced: bool = False) -> Profiler:
    return Profiler("lekha traced" if traced else "lekha",
                    {"LD_PRELOAD": setup.build / "lib/liblekha.so", "LEKHA_LOGDIR": setup.scratch / LOGS,
                     "LEKHA_TRACE": str(int(traced))})


def darshan(setup: Setup, traced: bool = False, trace_mib: int = DARSHAN_TRACE_MIB) -> Profiler | None:
    """Darshan with its defaults, or with a trace whose limit is raised to `trace_mib`."""
    if not setup.darshan:
        return None
    settings: dict[str, str | Path] = {
        "LD_PRELOAD": setup.darshan / "lib/libdarshan.so", "DARSHAN_ENABLE_NONMPI": "1",
        "DARSHAN_LOGDIR": setup.scratch / LOGS, "DARSHAN_LOGPATH": setup.scratch / LOGS}
    if not traced:
        return Profiler("Darshan", settings)
    # The trace gets 1 KiB for each of MAX_RECORDS. MODMEM must also hold the other modules' usual 4 MiB.
    config = setup.scratch / "traced.conf"
    config.write_text(f"MOD_ENABLE DXT_POSIX\nMAX_RECORDS {trace_mib * 1024} DXT_POSIX\nMODMEM {trace_mib + 4}\n")
    return Profiler("Darshan traced", {**settings, "DARSHAN_CONFIG_PATH": config})


def tracers(setup: Setup) -> Iterator[Profiler]:
    """The peers that always write a trace."""
    if setup.dftracer:
        # Without its metadata, an event of DFTracer's has no file, size or offset.
        yield Profiler("DFTracer", {"LD_PRELOAD": setup.dftracer / "lib/libdftracer_preload.so",
                                    "DFTRACER_ENABLE": "1", "DFTRACER_INIT": "PRELOAD", "DFTRACER_DATA_DIR": "all",
                                    "DFTRACER_INC_METADATA": "1", "DFTRACER_LOG_FILE": setup.scratch / LOGS / "trace"})
    if setup.recorder:
        yield Profiler("Recorder", {"LD_PRELOAD": setup.recorder / "lib/librecorder.so", "RECORDER_WITH_NON_MPI": "1",
                                    "RECORDER_TRACES_DIR": setup.scratch / LOGS}, quiet=True)


def all_profilers(setup: Setup, darshan_trace_mib: int = DARSHAN_TRACE_MIB) -> list[Profiler]:
    candidates = [lekha(setup), darshan(setup), lekha(setup, True), darshan(setup, True, darshan_trace_mib),
                  *tracers(setup)]
    return [profiler for profiler in candidates if profiler]


def log_bytes() -> int:
    """The size of what the last run's profiler wrote."""
    return sum(path.stat().st_size for path in Path(LOGS).rglob("*") if path.is_file())


def run(command: Words, profiler: Profiler) -> Usage:
    """Runs a command with an empty folder of logs. A profiler that writes none was not active, which is an error."""
    shutil.rmtree(LOGS, ignore_errors=True)
    Path(LOGS).mkdir()
    usage = measure(command, profiler.settings, keep_output=True, quiet=profiler.quiet)
    if profiler is not BARE and not log_bytes():
        raise RuntimeError(f"{profiler.name} wrote no log of {command[0]}")
    return usage


def medians_by_name(profilers: Sequence[Profiler], value: Callable[[Profiler], float], rounds: int) -> dict[str, float]:
    values = medians([partial(value, profiler) for profiler in profilers], rounds)
    return {profiler.name: median for profiler, median in zip(profilers, values)}


def beside_peers(what: str, unit: str, added: Mapping[str, float], target: float | None = None,
                 traced_target: float | None = None) -> Iterator[Figure]:
    """Rows for lekha untraced and traced, each beside Darshan in the same mode and then beside the tracers.

    `added` has what each profiler that ran added, by its name. The targets bound the ratios to Darshan.
    """
    for mode, ours, peer, ratio in [("untraced", "lekha", "Darshan", target),
                                    ("traced", "lekha traced", "Darshan traced", traced_target)]:
        yield Figure(f"{what}; {mode}", unit, added[ours], added.get(peer), ratio, peer_name=peer)
        for tracer in ("DFTracer", "Recorder"):
            if tracer in added:
                yield Figure(f"{what}; {mode}", unit, added[ours], added[tracer], peer_name=f"{tracer}, a tracer")
