"""The layers of docs/architecture.md, held on what each file includes and on what each object calls."""
import re
from collections import defaultdict

import pytest

from support.tools import BUILD, ROOT, RUNTIME, run

FORMAT, BASE, JOB, LIB = "runtime/format/", "runtime/base/", "runtime/job/", "util/lib/"
CORE, MODULES = "runtime/core/", "runtime/modules/"
SHARED = [FORMAT, BASE, JOB]
LIBRARY = [LIB + name + "/"
           for name in "base model query formats dataset trace report database export api launch".split()]

# What the files whose path begins so may use, beside each other and include/. The longest beginning counts.
MAY_USE = {
    "include/": [],
    **{layer: SHARED[:place] for place, layer in enumerate(SHARED)},
    CORE: SHARED,
    **{MODULES + path.name + "/": SHARED + [CORE] for path in (ROOT / MODULES).iterdir()},
    # Streams lie on descriptors, and syscall() also makes the calls that start and confine processes.
    MODULES + "stdio/": SHARED + [CORE, MODULES + "posix/"],
    MODULES + "posix/": SHARED + [CORE, MODULES + "process/"],
    **{layer: LIBRARY[:place] + [FORMAT] for place, layer in enumerate(LIBRARY)},
    LIB + "formats/spool/": LIBRARY[:4] + SHARED,
    LIB + "database/": LIBRARY[:LIBRARY.index(LIB + "database/")] + [FORMAT, BASE],
    LIB + "api/": LIBRARY[:LIBRARY.index(LIB + "api/")] + [FORMAT, BASE],
    LIB + "launch/": LIBRARY + SHARED,
    "util/cmd/": LIBRARY + SHARED,
}


def breaches(uses):
    """Those pairs of paths of which the first may not use the second."""
    def is_allowed(user, used):
        layer = max(filter(user.startswith, MAY_USE), key=len)
        return used.startswith((layer, "include/", *MAY_USE[layer]))

    return sorted({(user, used) for user, used in uses if not is_allowed(user, used)})


def sources(*folders, pattern="*.[ch]"):
    return [str(path.relative_to(ROOT)) for folder in folders for path in (ROOT / folder).rglob(pattern)]


def symbols(files):
    """(source, symbol, nm's letter for its kind) of the objects that were built from these files."""
    objects = {BUILD / "obj" / (file[:-1] + "o"): file for file in files}
    objects = {str(path): file for path, file in objects.items() if path.exists()}
    lines = run("nm", "--portability", "--print-file-name", *objects).stdout.splitlines()
    return [(objects[path], *rest.split()[:2]) for path, rest in (line.rsplit(": ", 1) for line in lines)]


@pytest.mark.parametrize("user, used", [
    ("runtime/core/heap.c", LIB + "base/buffer.h"), (FORMAT + "hash.c", BASE + "system.h"),
    (CORE + "journal.c", MODULES + "posix/account.h"), (MODULES + "posix/account.c", MODULES + "stdio/stream.h"),
    (JOB + "plan.c", "runtime/core/process.h"), (LIB + "formats/save.c", LIB + "dataset/merge.h"),
    (LIB + "base/output.c", LIB + "model/log.h"), (LIB + "report/flow.c", LIB + "export/csv.h"),
    (LIB + "launch/pack.c", "util/cmd/cli.h"), ("util/cmd/cli.c", "runtime/core/process.h")])
def test_the_rules_forbid_what_the_design_does(user, used):
    assert breaches([(user, used)]) == [(user, used)]


def test_no_file_includes_one_of_a_higher_layer():
    files = set(sources("include", "runtime", "util"))
    uses = []
    for file in files:
        for name in re.findall(r'(?m)^\s*#\s*include\s*"(.*)"', (ROOT / file).read_text()):
            found = files & {folder + name for folder in ("include/", "runtime/", LIB, "util/")}
            assert found, f"{file} names {name} by no path from the top of its part"
            uses += [(file, header) for header in found]
    assert len(uses) > 500 and breaches(uses) == []


@pytest.mark.parametrize("folders", [["util", *SHARED], ["runtime"]])
def test_no_object_calls_one_of_a_higher_layer(folders):
    found = symbols(sources(*folders, pattern="*.c"))
    homes = defaultdict(list)
    for file, name, kind in found:
        # A wrapper has the name of the function that it wraps.
        if kind in "TDRB" and name.startswith(("lk_", "lekha_")):
            homes[name].append(file)
    # The runtime and the commands each supply their own way to make system calls.
    uses = [(file, home) for file, name, kind in found for home in homes[name]
            if kind == "U" and name not in ("lk_system_call", "lk_with_private_descriptors")]
    assert len(uses) > 300 and breaches(uses) == []


def test_the_format_needs_no_heap_no_stdio_and_no_globals():
    """Its inline functions are compiled too, which no object of the build shows."""
    files = sources(FORMAT)
    run("gcc", "-O0", "-fkeep-inline-functions", "-fno-stack-protector", f"-I{ROOT}/include", f"-I{ROOT}/runtime", "-c",
        "-o", "format.o", "-xc", "-", input="".join(f'#include "{ROOT / file}"\n' for file in files))
    found = [line.split()[:2] for line in run("nm", "--portability", "format.o").stdout.splitlines()]
    assert ["lk_name_id", "T"] in found
    called = {name for name, kind in found if kind == "U" and not name.startswith("lekha_")}
    assert called <= {"memcpy", "memmove", "memset", "memcmp", "strlen", "strncmp"}
    assert [name for name, kind in found if kind not in "UTtRr"] == []


def test_the_runtime_links_libc_alone():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", RUNTIME).stdout)
    assert [name for name in needed if not name.startswith("ld")] == ["libc.so.6"]
    assert "__tls_get_addr" not in run("nm", "-D", RUNTIME).stdout
