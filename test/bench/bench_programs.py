"""What the runtime adds to whole programs, writing the log included, beside Darshan, DFTracer and Recorder.

Inputs are generated in the scratch folder, since profilers leave out the files of the system's folders.
"""
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Setup, Words
from profilers import BARE, all_profilers, beside_peers, medians_by_name, run

ROUNDS, SHORT_ROUNDS = 9, 201
ARCHIVED_FILES, ROWS, TRANSACTIONS, MODULES, SOURCES, HEADERS = 5000, 20_000, 2000, 2000, 10, 200
# Darshan clears its trace's memory in each process, so it gets no more than these programs need.
DARSHAN_TRACE_MIB = 4


def write_file(name: str, text: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def tar_command() -> Words:
    """A fortified tar opens its inputs with __openat_2, which no peer wraps, so they record none of those files."""
    generator = random.Random(1)
    for number in range(ARCHIVED_FILES):
        write_file(f"tree/{number // 100}/{number}.txt", "x" * generator.randrange(100, 8000))
    return ["tar", "--create", "--file=tree.tar", "tree"]


def sqlite_command() -> Words:
    """The cache is small and nothing is synced, so the time goes to calls and not to waiting for the disk."""
    generator = random.Random(1)
    statements = [".open --new rows.db", "PRAGMA synchronous = OFF;", "PRAGMA cache_size = 16;",
                  "CREATE TABLE samples (id INTEGER PRIMARY KEY, visits INTEGER, payload BLOB);",
                  f"INSERT INTO samples SELECT value, 0, zeroblob(200) FROM generate_series(0, {ROWS - 1});"]
    for _ in range(TRANSACTIONS):
        ids = ", ".join(str(generator.randrange(ROWS)) for _ in range(3))
        statements.append(f"UPDATE samples SET visits = visits + 1 WHERE id IN ({ids});")
    write_file("updates.sql", "\n".join(statements) + "\n")
    return ["sqlite3", "-bail", "-init", os.devnull, ":memory:", ".read updates.sql"]


def import_command() -> Words:
    names = [f"package{number // 20}.module{number}" for number in range(MODULES)]
    for name in names:
        write_file(f"python/{name.partition('.')[0]}/__init__.py", "")
        write_file(f"python/{name.replace('.', '/')}.py", f"def name():\n    return {name!r}\n")
    write_file("python/everything.py", "".join(f"import {name}\n" for name in names))
    write_file("python/main.py", "import everything\n")
    return [sys.executable, "-E", "-S", "python/main.py"]


def compile_command() -> Words:
    """The headers lie in four folders, so most attempts to open one fail."""
    for number in range(HEADERS):
        write_file(f"include{number % 4}/header{number}.h", f"int declared{number}(int);\n")
    includes = "".join(f"#include <header{number}.h>\n" for number in range(HEADERS))
    sources = [f"source{number}.c" for number in range(SOURCES)]
    for number, source in enumerate(sources):
        write_file(source, f"{includes}int {f'defined{number}' if number else 'main'}(void) {{ return 0; }}\n")
    return ["cc", "-O2", *(f"-Iinclude{number}" for number in range(4)), *sources, "-o", "compiled"]


def compare(setup: Setup, what: str, command: Words, rounds: int, target: float | None = None) -> Iterator[Figure]:
    run(command, BARE)  # Fills the page cache, and Python's cache of bytecode.
    times = medians_by_name([BARE, *all_profilers(setup, DARSHAN_TRACE_MIB)],
                            lambda profiler: run(command, profiler).seconds * 1e3, rounds)
    bare = times.pop(BARE.name)
    added = {name: time - bare for name, time in times.items()}
    yield from beside_peers(f"Added to {what} ({bare:,.1f} ms bare)", "ms", added, target)


def figures(setup: Setup) -> Iterator[Figure]:
    yield from compare(setup, "a run of one short process", ["true"], SHORT_ROUNDS, target=0.67)
    for what, prepare in [(f"tar of {ARCHIVED_FILES:,} small files, which the peers miss", tar_command),
                          (f"sqlite3 with {TRANSACTIONS:,} transactions on random rows", sqlite_command),
                          (f"Python importing {MODULES:,} modules", import_command),
                          (f"compiling and linking {SOURCES} C files with {HEADERS} headers", compile_command)]:
        yield from compare(setup, what, prepare(), ROUNDS)
