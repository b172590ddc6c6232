"""Programs on glibc 2.28, as in a RHEL 8 container. `make check-old-system` runs these for a build with gcc 7.5 too."""
import os
import re
from pathlib import Path

import pytest

from support.building import exports
from support.old_system import OLD_GCC, SYSROOT, container, needs_old_system, old_program
from support.profile import Profile, preload, profile, spools
from support.tools import BUILD, ROOT, RUNTIME, run


def too_new(library):
    """What a library needs that glibc 2.28 lacks: symbols with their versions, and kinds of relocation."""
    def is_new(version):
        return not version[0].isdigit() or tuple(map(int, version.split("."))) > (2, 28)

    listed = run("readelf", "--wide", "--dynamic", "--dyn-syms", "--version-info", library).stdout
    needed = [version for version in re.findall(r"Name: GLIBC_(\S+)", listed.partition("Version needs")[2])
              if is_new(version)]
    symbols = [name for name, version in re.findall(r" UND (\w+)@GLIBC_(\S+)", listed) if version in needed]
    return sorted(symbols + needed + re.findall(r"\((RELR)\)", listed))


def test_the_runtime_needs_nothing_newer_than_glibc_2_28():
    """If this names a function, call the kernel instead, or add the function to runtime/base/libc/imports.c."""
    assert too_new(RUNTIME) == []


def test_a_newer_function_or_relocation_would_be_noticed():
    source = "int gettid(void); static int id; int *place = &id; void f(void) { id = gettid(); }"
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-Wl,-z,pack-relative-relocs", "-o", "new.so", input=source)
    assert {"gettid", "2.30", "RELR"} <= set(too_new("new.so"))


def run_old(*command):
    """Preloads the runtime in the container alone, so the log is written in there too."""
    done = run(*container(**preload()), *command)
    assert done.stderr == "" and spools() == []
    return Profile("run.lekha")


@needs_old_system
def test_a_child_in_an_old_container_is_recorded():
    log = profile(*container(), old_program(), "write")
    assert log.done.stderr == "" and log.moved("out") == (0, 5) and log.moved("text") == (0, 7)


@needs_old_system
def test_a_job_that_ends_in_an_old_container_gets_its_log():
    log = run_old(old_program(), "write")
    assert log.moved("out") == (0, 5) and log.moved("text") == (0, 7)


@needs_old_system
def test_threads_are_recorded_where_libpthread_is_a_library_of_its_own():
    log = run_old(old_program("-pthread", "-DWITH_THREADS"), "threads")
    assert log.total("shared", "bytes_written") == os.path.getsize("shared") == 4000


@needs_old_system
@pytest.mark.parametrize("case, table, name, column, expected", [
    ("stat", "posix", "text", "stats", 1), ("close", "posix", "out", "bytes_written", 5),
    ("read", "stdio", "out", "bytes_read", 5), ("fork", "posix", "out", "bytes_written", 10),
    ("dlsym", "posix", "out", "bytes_written", 5)])
def test_a_wrapper_does_the_work_that_an_old_libc_cannot(case, table, name, column, expected):
    """The program itself checks what each call did."""
    assert run_old(old_program(), case).total(name, column, [table]) == expected


@needs_old_system
def test_every_wrapper_of_libc_has_a_function_or_a_fallback_on_the_old_system():
    """If this names a wrapper, add it to runtime/base/libc/fallbacks.c."""
    def names(*libraries):
        return {name.partition("@")[0] for library in libraries for name in exports(library)}

    old = names(*(SYSROOT / "lib64" / name for name in ("libc.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1")))
    old |= {name.replace("__isoc99_", "__isoc23_") for name in old}
    fallbacks = set(re.findall(r"(?m)^ +OFFER\((\w+),", (ROOT / "runtime/base/libc/fallbacks.c").read_text()))
    of_other_libraries = re.compile(r"lekha_|P?MPIX?_|H5|nc(mpi)?_|_ZN6adios2|(__)?io_uring_|__asan_")
    assert len(old) > 2000
    assert {name for name in names(RUNTIME) - old - fallbacks if not of_other_libraries.match(name)} == set()


@needs_old_system
def test_a_program_linked_with_lekha_runs_on_the_system_that_it_was_built_for_and_no_older_one():
    link = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib,--as-needed,--allow-shlib-undefined", "-llekha"]
    Path("main.c").write_text('#include <stdio.h>\nint main(void) { return fputs("123", fopen("out", "w")) < 0; }')
    settings = container(LEKHA_LOGFILE=os.path.abspath("run.lekha"))
    run(OLD_GCC, "main.c", *link, "-o", "old")
    run(*settings, "./old")
    assert Profile("run.lekha").moved("out") == (0, 3)
    run("gcc", "main.c", *link, "-o", "new")
    assert "linked for glibc 2.34 or later" in run(*settings, "./new", status=127).stderr
