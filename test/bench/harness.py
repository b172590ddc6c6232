"""What benchmarks share: where things are, how a command is measured, and the rows of the report."""
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

Words = Sequence[str | Path | int]
ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Setup:
    build: Path
    scratch: Path  # Empty at the start of each benchmark, and the working directory.
    darshan: Path | None
    corpus: Path | None
    mpip: Path | None = None
    dftracer: Path | None = None
    recorder: Path | None = None

    def command(self, name: str) -> Path:
        return self.build / "bin" / name

    def program(self, source: str, *flags: str, compiler: str | None = None) -> Path:
        """Builds a source file of this folder."""
        target = self.scratch / Path(source).stem
        subprocess.run([compiler or os.environ.get("CC") or "cc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/include",
                        Path(__file__).parent / source, *flags, "-pthread", "-o", target], check=True)
        return target


@dataclass(frozen=True)
class Figure:
    """One row of the report. Lower is better. The target bounds ours / peer, or ours alone if `limit` is used."""
    what: str
    unit: str
    ours: float
    peer: float | None = None
    ratio: float | None = None
    limit: float | None = None
    peer_name: str = ""  # Printed beside the peer's figure, for a row whose `what` does not name the peer.


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mib: float
    output: str
    cpu_seconds: float


def measure(command: Words, env: Mapping[str, str | Path] | None = None, keep_output: bool = False,
            quiet: bool = False) -> Usage:
    """Times, and the largest resident size of the command or any child that it waited for. `quiet` drops warnings."""
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], env=environment, text=True,
                          stderr=subprocess.DEVNULL if quiet else None,
                          stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


def measure_alone(command: Words, env: Mapping[str, str | Path] | None = None, quiet: bool = False) -> Usage:
    """The same for a small command: the resident size that `measure` gives is never below this process's own."""
    settings = ["env", *(f"{name}={value}" for name, value in env.items())] if env else []
    with tempfile.NamedTemporaryFile("r") as report:
        usage = measure(["/usr/bin/time", "--format=%M", f"--output={report.name}", *settings, *command], quiet=quiet)
        return replace(usage, peak_mib=int(report.read()) / 1024)


def peak_mib(command: Words, env: Mapping[str, str | Path] | None = None) -> float:
    return measure_alone(command, env).peak_mib


def percent_slower(bare: Callable[[], float], contenders: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """For differences smaller than the machine's drift: the median, over rounds, beside the bare run of that round."""
    ratios = []
    for number in range(rounds):
        runs = [bare, *contenders]
        step = -1 if number % 2 else 1  # Whatever a run leaves behind for the next reaches both sides alike.
        base, *times = [run() for run in runs[::step]][::step]
        ratios.append([time / base for time in times])
    return [100 * (statistics.median(column) - 1) for column in zip(*ratios)]


def medians(contenders: Sequence[Callable[[], float]], rounds: int = 5) -> list[float]:
    """Runs the contenders in turn, so that drift in the machine's speed reaches all alike."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results)]
