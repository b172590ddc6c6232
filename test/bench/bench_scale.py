"""A million files and fifty million events, with default settings."""
from collections.abc import Iterator

from harness import Figure, Setup, measure
from profilers import lekha, run

FILES = 1_000_000


def figures(setup: Setup) -> Iterator[Figure]:
    workload = setup.program("workload.c")
    for mode, count, table, limit in [("files", FILES, "posix", 32 + 200 * FILES / 2**20),
                                      ("preads", 50_000_000, "trace", 32)]:
        usage = run([workload, mode, count], lekha(setup, mode == "preads"))
        rows = measure(["sh", "-c", f'"$0" --table {table} logs/* | wc -l', setup.command("lekha-to-csv")],
                       keep_output=True)
        yield Figure(f"Anonymous memory after {count:,} {mode}", "MiB", int(usage.output.split()[0]) / 1024,
                     limit=limit)
        yield Figure(f"Of those {mode}, missing from the log", "", max(0, count + 1 - int(rows.output)), limit=0)
