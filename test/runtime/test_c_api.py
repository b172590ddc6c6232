"""The manual's example of the public reader, linked against the shared library."""
import re
from pathlib import Path

from support import native
from support.tools import BUILD, ROOT, program, run


def example():
    return program("docs/examples/bytes-written.c", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                   f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-llekha-log")


def test_it_learns_of_absence_damage_and_failure():
    native.write("old.lekha", {"posix": [dict(job=0, rank=0, id=1)]})
    assert run(example(), "old.lekha").stdout == "-1 ?\n"
    Path("cut.lekha").write_bytes(Path("old.lekha").read_bytes()[:-1])
    cut = run(example(), "cut.lekha", status=3)
    assert cut.stdout == "-1 ?\n" and cut.stderr.startswith("cut.lekha: ")
    assert run(example(), "missing", status=1).stderr.startswith("missing: ")


def test_the_library_exports_what_its_header_declares():
    header = "".join((ROOT / "include/lekha" / name).read_text() for name in ("log.h", "arrow.h"))
    exported = {line.split()[-1]
                for line in run("nm", "-D", "--defined-only", BUILD / "lib/liblekha-log.so").stdout.splitlines()}
    assert exported == set(re.findall(r"\b(lekha_\w+)\(", header))
