"""The runtime, cross-compiled and run under QEMU. QEMU cannot start the packer as we do, so the spool stays."""
import os
import re
from pathlib import Path

import pytest

from support.building import make
from support.profile import Profile, spools
from support.sites import WRITE, stacks
from support.tools import ROOT, program, run

SOURCE = "test/packaging/programs/ported.c"


def check_run(emulator, compiler, flags, page_size):
    built = program(SOURCE, *flags, compiler=compiler)
    assert run(*emulator, "-p", page_size, built, "works").stdout == f"{page_size}\n"
    run("lekha-merge", "-o", "run.lekha", *spools())
    log = Profile("run.lekha")
    for name in "threads", "text-é", "wide", "messages":
        assert log.total(name, "bytes_written") == os.path.getsize(name) > 0
    assert log.total("threads", "writes") == 15000 and log.total("text-é", "bytes_read") == 100000
    assert log.total("text-é", "writes") == log.total("wide", "writes") == log.total("text-é", "reads") == 20000
    assert log.transfers("paced") == [("w", 5 << 30, 100), ("w", 0, 10)]
    writers = [stack for stack in stacks(log, WRITE) if "main" in stack]
    assert any(len(stack) > 1 and stack[-1] == "main" and None not in stack for stack in writers)
    first, second = (event for event in log.rows("trace", "paced") if event["length"])
    assert 0.3 <= second["start"] - first["end"] <= log.job["run_time"] < 120
    run(*emulator, program(SOURCE, *flags, "-DWITH_HDF5", Path.cwd() / "libhdf5.so", compiler=compiler), "calls_hdf5")
    for spool in spools():
        spool.unlink()


@pytest.mark.parametrize("machine, qemu, other_flags", [
    ("aarch64", "qemu-aarch64", "-mbranch-protection=standard"),
    ("powerpc64le", "qemu-ppc64le", "-mabi=ieeelongdouble")])
def test_the_runtime_counts_exactly_on_another_processor(machine, qemu, other_flags):
    compiler, library = f"{machine}-linux-gnu-gcc", Path.cwd() / "build/lib/liblekha.so"
    flags = ["CFLAGS=-O0"]
    if machine == "powerpc64le":
        run(compiler, "-fPIC", "-c", ROOT / "test/packaging/programs/locked_swap.c")
        flags = ["CFLAGS=-O0 -mno-quad-memory-atomic", f"LDFLAGS={Path.cwd()}/locked_swap.o"]
    make(f"BUILD={Path.cwd()}/build", f"CC={compiler}", *flags, "WERROR=1", "WITHOUT=all", "WITH=mpich", "-j2", library)
    run(compiler, "-shared", "-fPIC", "-xc", "-", "-o", "libhdf5.so", input="int H5Fclose(long file) { return -1; }")
    emulator = [qemu, "-L", f"/usr/{machine}-linux-gnu", "-E", f"LD_PRELOAD={library}", "-E", "LEKHA_TRACE=1",
                "-E", "LEKHA_LOGFILE=run.lekha"]
    check_run(emulator, compiler, [], 4096)
    run(compiler, "-xc", "-", f"-L{library.parent}", f"-Wl,--as-needed,-rpath,{library.parent}", "-llekha",
        "-o", "linked", input="int main(int count, char **words) { return count; }")
    run(*emulator[:3], "linked", "a", "b", status=3)
    assert "liblekha.so.0" in run("readelf", "-d", "linked").stdout
    # With large pages, QEMU takes the end of the loader's last page for unmapped, but only in vector loads.
    emulator += ["-cpu", "max,sve=off"] if machine == "aarch64" else []
    has_large_pages = not re.search("QEMU_PAGESIZE +deprecated", run(qemu, "--help").stdout)
    check_run(emulator, compiler, [other_flags, "-D_FORTIFY_SOURCE=2"], 65536 if has_large_pages else 4096)
