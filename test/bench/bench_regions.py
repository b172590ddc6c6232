"""What annotations cost a program, beside two bare reads of the CPU's clock."""
from collections.abc import Iterator

from harness import Figure, Setup, measure, medians

ROUNDS, FRAMES = 5_000_000, 20_000


def figures(setup: Setup) -> Iterator[Figure]:
    library = setup.build / "lib"
    program = setup.program("regioncost.c", f"-L{library}", f"-Wl,-rpath,{library}", "-llekha")
    counted = {"LEKHA_LOGFILE": "counted.lekha"}

    def cost(mode: str, settings: dict[str, str], rounds: int = ROUNDS) -> float:
        return float(measure([program, mode, rounds], settings, keep_output=True).output)

    def traced(mode: str) -> float:
        return cost(mode, {"LEKHA_LOGFILE": f"{mode}.lekha", "LEKHA_TRACE": "1"})

    ticks, clock, pair, untraced, unprofiled, counter, frame = medians([
        lambda: cost("ticks", {}), lambda: cost("clock", {}), lambda: traced("pair"), lambda: cost("pair", counted),
        lambda: cost("pair", {}), lambda: traced("counter"), lambda: cost("frame", counted, FRAMES)])
    yield Figure("A traced begin and end, beside two reads of the CPU's counter", "ns", pair, ticks, ratio=3)
    yield Figure("The same, beside two calls of clock_gettime", "ns", pair, clock, ratio=3)
    yield Figure("A begin and end without a trace", "ns", untraced, ticks)
    yield Figure("A begin and end in a program that is not profiled", "ns", unprofiled)
    yield Figure("A traced counter value", "ns", counter)
    yield Figure("A frame", "us", frame / 1000)
