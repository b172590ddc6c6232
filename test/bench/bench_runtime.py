"""What the runtime adds to a call, a trace and a process, beside Darshan's."""
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Figure, Setup, Usage, Words, measure, medians, peak_mib

CALLS, TRACED, PROCESSES = 1_000_000, 1_000_000, 1000
Settings = dict[str, str | Path]


class Contest:
    """Runs a command bare, under us and under Darshan, each time into an empty folder of logs."""

    def __init__(self, setup: Setup, traces: bool = False) -> None:
        self.ours: Settings = {"LD_PRELOAD": setup.build / "lib/liblekha.so", "LEKHA_LOGDIR": "logs",
                               "LEKHA_TRACE": str(int(traces))}
        self.peer: Settings | None = None
        if setup.darshan:
            Path("traced.conf").write_text("MOD_ENABLE DXT_POSIX\nMAX_RECORDS 262144 DXT_POSIX\nMODMEM 256\n")
            self.peer = {"LD_PRELOAD": setup.darshan / "lib/libdarshan.so", "DARSHAN_ENABLE_NONMPI": "1",
                         "DARSHAN_LOGDIR": "logs", "DARSHAN_LOGPATH": "logs",
                         **({"DARSHAN_CONFIG_PATH": "traced.conf"} if traces else {})}

    @staticmethod
    def run(command: Words, settings: Settings) -> Usage:
        shutil.rmtree("logs", ignore_errors=True)
        os.mkdir("logs")
        return measure(command, settings, keep_output=True)

    def compare(self, command: Words, value: Callable[[Usage], float], rounds: int = 5,
                less_bare: bool = False) -> tuple[float, float | None]:
        def contender(settings: Settings) -> Callable[[], float]:
            return lambda: value(self.run(command, settings))

        sides = [self.ours] + ([self.peer] if self.peer else []) + ([{}] if less_bare else [])
        values = medians([contender(settings) for settings in sides], rounds)
        bare = values.pop() if less_bare else 0
        return values[0] - bare, values[1] - bare if self.peer else None


def added_ns(usage: Usage) -> float:
    return float(usage.output.split()[1])


def log_bytes(_: Usage) -> float:
    return sum(path.stat().st_size for path in Path("logs").rglob("*") if path.is_file())


def calls(setup: Setup) -> Iterator[Figure]:
    callcost, contest = setup.program("callcost.c", "-ldl"), Contest(setup)
    for what, mode, threads, ratio in [("pread", "pread", 1, 1 / 5), ("pwrite", "pwrite", 1, 1 / 5),
                                       ("pread, two threads", "pread", 2, 1 / 8),
                                       ("pwrite, two threads", "pwrite", 2, 1 / 8),
                                       ("a 16-byte fwrite", "fwrite", 1, 1 / 4),
                                       ("pread at random offsets", "scatter", 1, None),
                                       ("fwrite of 8 to 24 bytes", "ragged", 1, None),
                                       ("an open and close", "openclose", 1, 1 / 2)]:
        count = CALLS // 4 if mode == "openclose" else CALLS
        yield Figure(f"Added to {what}", "ns", *contest.compare([callcost, mode, "data", count, threads], added_ns),
                     ratio)
    yield Figure("Added to a one-byte fprintf, fscanf or fread", "ns",
                 *contest.compare([setup.program("workload.c"), "bytes", 5 * CALLS],
                                  lambda usage: usage.seconds * 1e9 / (15 * CALLS), 3, less_bare=True), 1)


def traces(setup: Setup) -> Iterator[Figure]:
    callcost, workload, contest = setup.program("callcost.c", "-ldl"), setup.program("workload.c"), Contest(setup, True)

    def with_log_ns(usage: Usage) -> float:
        """The time in the calls, and all that the process spent outside them: on starting and on writing its log."""
        direct_ns = float(usage.output.split()[0])
        return usage.seconds * 1e9 / TRACED - 2 * direct_ns

    command: Words = [callcost, "pread", "data", TRACED]
    yield Figure("Added to a traced pread, writing the log included", "ns", *contest.compare(command, with_log_ns),
                 1 / 4)
    yield Figure("Size of a trace of preads", "bytes an event",
                 *contest.compare([workload, "preads", TRACED], lambda usage: log_bytes(usage) / TRACED, 3), 1 / 3)
    command = [workload, "preads", 5_000_000]
    own_kib = contest.compare(command, lambda usage: float(usage.output.split()[1]), 1, less_bare=True)
    yield Figure("Added to the resident size of a process that traces 5,000,000 calls", "MiB", own_kib[0] / 1024,
                 own_kib[1] and own_kib[1] / 1024, limit=16)
    yield Figure("Resident size of the packer for that trace", "MiB", peak_mib(command, contest.ours), limit=16)


def processes(setup: Setup) -> Iterator[Figure]:
    contest, true = Contest(setup), shutil.which("true") or "true"
    yield Figure("Added to a process that is a whole run, writing the log included", "ms",
                 *contest.compare([true], lambda usage: usage.seconds * 1e3, 201, less_bare=True), 1 / 4)
    script: Words = ["sh", "-c", f"for i in $(seq {PROCESSES}); do {true}; done"]
    yield Figure("Added to each process within a run", "ms",
                 *contest.compare(script, lambda usage: usage.seconds * 1e3 / PROCESSES, 3, less_bare=True), 1 / 4)
    script = ["sh", "-c", f"for i in $(seq {PROCESSES}); do echo $i >in; cat in >out; done"]
    yield Figure("A script of 1,000 short processes", "s", *contest.compare(script, lambda usage: usage.seconds, 3),
                 1 / 3)


def figures(setup: Setup) -> Iterator[Figure]:
    for part in (calls, traces, processes):
        yield from part(setup)
