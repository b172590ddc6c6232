"""What the runtime adds to a call in the irregular patterns of mixcost.c, beside Darshan, DFTracer and Recorder."""
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Figure, Setup
from profilers import BARE, Profiler, all_profilers, beside_peers, lekha, medians_by_name, run

ROUNDS, BATCHES = 5, 51
# With as many batches as the others, the tracers would take most of the benchmark's time.
TRACER_BATCHES = {"DFTracer": 11, "Recorder": 31}


@dataclass(frozen=True)
class Pattern:
    name: str  # As mixcost takes it.
    what: str
    target: float
    traced_target: float | None = None
    unseen_by: tuple[str, ...] = ()  # Peers that do not record these calls, and so are left out.


PATTERNS = [
    Pattern("random", "pread at random offsets", 0.2),
    Pattern("ragged", "write of varying size", 0.2),
    Pattern("update", "each call of seek, read, seek, write on 32 files", 0.2, traced_target=0.25),
    Pattern("print", "fprintf of lines of varying length", 0.25, unseen_by=("Darshan traced", "DFTracer")),
    Pattern("loader", "each call of open, fstat, read, close among 2,000 files", 0.5),
]


def added_ns(mixcost: Path, pattern: str, profilers: list[Profiler]) -> tuple[float, dict[str, float]]:
    """The time of a bare call, and what each profiler adds to it.

    DFTracer also intercepts the calls that mixcost makes straight to libc, so a bare run is subtracted for it.
    """
    def nanoseconds(profiler: Profiler) -> float:
        batches = TRACER_BATCHES.get(profiler.name, BATCHES)
        direct, added = map(float, run([mixcost, pattern, "files", batches], profiler).output.split())
        return direct + added if profiler.name in (BARE.name, "DFTracer") else added

    times = medians_by_name([BARE, *profilers], nanoseconds, ROUNDS)
    bare = times.pop(BARE.name)
    if "DFTracer" in times:
        times["DFTracer"] -= bare
    return bare, times


def figures(setup: Setup) -> Iterator[Figure]:
    mixcost = setup.program("mixcost.c", "-ldl")
    for pattern in PATTERNS:
        profilers = [profiler for profiler in all_profilers(setup) if profiler.name not in pattern.unseen_by]
        _, added = added_ns(mixcost, pattern.name, profilers)
        yield from beside_peers(f"Added to {pattern.what}", "ns", added, pattern.target, pattern.traced_target)
    # The peers wrap only the __xstat family, which programs built with glibc 2.33 or later do not call.
    bare, added = added_ns(mixcost, "lookup", [lekha(setup)])
    yield Figure("Added to stat that fails nine times in ten; untraced", "ns", added["lekha"], bare, 0.2,
                 peer_name="the bare call")
