"""Helpers for the tests of building and installing."""
import re

from support.tools import BUILD, ROOT, run

VERSION = re.search(r'LEKHA_VERSION "(.*)"', (ROOT / "include/lekha/version.h").read_text()).group(1)
COMMANDS = sorted(path.stem for path in (ROOT / "util/cmd").glob("lekha-*.c"))

# The make that runs the tests hands its settings down in these.
INHERITED = "MAKEFLAGS MAKELEVEL CC CFLAGS BUILD OLD_SYSTEM WERROR PREFIX".split()
OWN_MAKE = ["env", *(f"--unset={name}" for name in INHERITED), "make", "--silent"]


def make(*arguments, source=ROOT, **options):
    return run(*OWN_MAKE, "-C", source, *arguments, timeout=900, **options)


def make_with_build(*arguments, **options):
    """A goal that needs no compiler, on the build under test."""
    return make(f"BUILD={BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD}", *arguments, **options)


def exports(library):
    """The symbols that the loader can bind to, each with its version if it has one."""
    table = run("readelf", "--wide", "--dyn-syms", library).stdout
    return set(re.findall(r"(?m) (?:GLOBAL|WEAK) .* \d+ (\S+)$", table))


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
