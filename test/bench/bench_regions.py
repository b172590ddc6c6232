"""What annotations cost a program, beside two bare reads of the CPU's clock."""
from collections.abc import Iterator

from harness import Figure, Setup, measure

ROUNDS, FRAMES, RUNS = 1_000_000, 2000, 15


def figures(setup: Setup) -> Iterator[Figure]:
    library = setup.build / "lib"
    program = setup.program("regioncost.c", f"-L{library}", f"-Wl,-rpath,{library}", "-llekha")
    counted = {"LEKHA_LOGFILE": "counted.lekha"}

    def cost(mode: str, settings: dict[str, str], rounds: int = ROUNDS) -> float:
        return float(measure([program, mode, rounds], settings, keep_output=True).output)

    def traced(mode: str) -> float:
        return cost(mode, {"LEKHA_LOGFILE": f"{mode}.lekha", "LEKHA_TRACE": "1"})

    # The fastest run counts. A busy neighbour on the same physical core slows all but a read of the counter.
    runs = [(cost("ticks", {}), cost("clock", {}), traced("pair"), cost("pair", counted), cost("pair", {}),
             traced("counter"), cost("frame", counted, FRAMES)) for _ in range(RUNS)]
    ticks, clock, pair, untraced, unprofiled, counter, frame = (float(min(column)) for column in zip(*runs))
    yield Figure("A traced begin and end, beside two reads of the CPU's counter", "ns", pair, ticks, ratio=3)
    yield Figure("The same, beside two calls of clock_gettime", "ns", pair, clock, ratio=3)
    yield Figure("A begin and end without a trace", "ns", untraced, ticks)
    yield Figure("A begin and end in a program that is not profiled", "ns", unprofiled)
    yield Figure("A traced counter value", "ns", counter)
    yield Figure("A frame", "us", frame / 1000)
