"""What the runtime adds to calls in regular patterns, to a trace and to each process of a script, beside Darshan's."""
import shutil
from collections.abc import Callable, Iterator

from harness import Figure, Setup, Usage, Words, peak_mib
from profilers import BARE, darshan, lekha, log_bytes, medians_by_name, run

CALLS, TRACED, PROCESSES = 1_000_000, 1_000_000, 1000


class Contest:
    """Runs a command under lekha and under Darshan in turn."""
    def __init__(self, setup: Setup, traces: bool = False) -> None:
        self.ours, self.peer = lekha(setup, traces), darshan(setup, traces)

    def compare(self, command: Words, value: Callable[[Usage], float], rounds: int = 5,
                less_bare: bool = False) -> tuple[float, float | None]:
        """The median value of each. `less_bare` subtracts that of a run without a profiler."""
        profilers = [self.ours] + ([self.peer] if self.peer else []) + ([BARE] if less_bare else [])
        values = medians_by_name(profilers, lambda profiler: value(run(command, profiler)), rounds)
        bare = values.get(BARE.name, 0)
        return values[self.ours.name] - bare, values[self.peer.name] - bare if self.peer else None


def added_ns(usage: Usage) -> float:
    return float(usage.output.split()[1])


def calls(setup: Setup) -> Iterator[Figure]:
    callcost, contest = setup.program("callcost.c", "-ldl"), Contest(setup)
    for what, mode, threads, ratio in [
            ("pread of one size at a constant stride", "pread", 1, 1 / 5),
            ("pwrite of one size at a constant stride", "pwrite", 1, 1 / 5),
            ("pread of one size at a constant stride, two threads", "pread", 2, 1 / 8),
            ("pwrite of one size at a constant stride, two threads", "pwrite", 2, 1 / 8),
            ("fwrite of 16 bytes each time", "fwrite", 1, 1 / 4),
            ("an open and close of the same file", "openclose", 1, 1 / 2)]:
        count = CALLS // 4 if mode == "openclose" else CALLS
        yield Figure(f"Added to {what}", "ns", *contest.compare([callcost, mode, "data", count, threads], added_ns),
                     ratio)
    yield Figure("Added to fprintf, fscanf or fread of one byte each time", "ns",
                 *contest.compare([setup.program("workload.c"), "bytes", 5 * CALLS],
                                  lambda usage: usage.seconds * 1e9 / (15 * CALLS), 3, less_bare=True), 1)


def traces(setup: Setup) -> Iterator[Figure]:
    callcost, workload, contest = setup.program("callcost.c", "-ldl"), setup.program("workload.c"), Contest(setup, True)

    def with_log_ns(usage: Usage) -> float:
        """The time in the calls, and all that the process spent outside them: on starting and on writing its log."""
        direct_ns = float(usage.output.split()[0])
        return usage.seconds * 1e9 / TRACED - 2 * direct_ns

    command: Words = [callcost, "pread", "data", TRACED]
    yield Figure("Added to a traced pread of one size at a constant stride, writing the log included", "ns",
                 *contest.compare(command, with_log_ns), 1 / 4)
    yield Figure("Size of a trace of preads of one size at a constant stride", "bytes an event",
                 *contest.compare([workload, "preads", TRACED], lambda _: log_bytes() / TRACED, 3), 1 / 3)
    command = [workload, "preads", 5_000_000]
    own_kib = contest.compare(command, lambda usage: float(usage.output.split()[1]), 1, less_bare=True)
    yield Figure("Added to the resident size of a process that traces 5,000,000 such calls", "MiB", own_kib[0] / 1024,
                 own_kib[1] and own_kib[1] / 1024, limit=16)
    yield Figure("Resident size of the packer for that trace", "MiB", peak_mib(command, contest.ours.settings),
                 limit=16)


def processes(setup: Setup) -> Iterator[Figure]:
    contest, true = Contest(setup), shutil.which("true") or "true"
    script: Words = ["sh", "-c", f"for i in $(seq {PROCESSES}); do {true}; done"]
    yield Figure("Added to each process of a script that runs true 1,000 times", "ms",
                 *contest.compare(script, lambda usage: usage.seconds * 1e3 / PROCESSES, 3, less_bare=True), 1 / 4)
    script = ["sh", "-c", f"for i in $(seq {PROCESSES}); do echo $i >in; cat in >out; done"]
    yield Figure("A script that runs cat on a small file 1,000 times", "s",
                 *contest.compare(script, lambda usage: usage.seconds, 3), 1 / 3)


def figures(setup: Setup) -> Iterator[Figure]:
    for part in (calls, traces, processes):
        yield from part(setup)
