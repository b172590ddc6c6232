"""Building and running programs on gcc 7.5 and glibc 2.28, which `make old-system` fetches."""
import os
from pathlib import Path

import pytest

from support.tools import BUILD, ROOT, run

OLD = Path(os.environ.get("LEKHA_TEST_OLD_SYSTEM") or "/nonexistent")
OLD_GCC = OLD / "bin/x86_64-conda-linux-gnu-gcc"
SYSROOT = OLD / "x86_64-conda-linux-gnu/sysroot"
SOURCE = "test/packaging/programs/old_glibc.c"

needs_old_system = pytest.mark.skipif(not os.environ.get("LEKHA_TEST_OLD_SYSTEM"), reason="run `make old-system` first")


def old_program(*flags):
    """Builds programs/old_glibc.c, with no library but libc, unless the flags name one."""
    run(OLD_GCC, "-D_GNU_SOURCE", "-fPIC", "-c", ROOT / SOURCE, *flags, "-o", "old.o")
    # A shared object, since in a program the linker would fill a weak reference to stat from libc's archive.
    run(OLD_GCC, "-shared", "-nostdlib", "old.o", "-o", "libold.so")
    run(OLD_GCC, "libold.so", "-Wl,-rpath,$ORIGIN", *flags, "-o", "old")
    return "./old"


def container(**environment):
    """The start of a command that sees the old system's libraries and lekha, and none of this system's."""
    shared = dict.fromkeys([Path.cwd(), os.environ["LEKHA_SPOOL"]])
    return ["bwrap", "--ro-bind", SYSROOT / "lib64", "/lib64", "--ro-bind", OLD / "lib", OLD / "lib",
            "--ro-bind", BUILD, BUILD, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/var/tmp",
            *(word for folder in shared for word in ("--bind", folder, folder)),
            *(word for name, value in environment.items() for word in ("--setenv", name, value))]
