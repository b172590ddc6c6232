"""A program that was linked against the first release of liblekha-log runs with today's library."""
import os
import re
from pathlib import Path

import pytest

from support import logs
from support.tools import BUILD, ROOT, run

SOURCE = ROOT / "test/runtime/programs/first_abi_reader.c"
DAMAGED, NOT_A_LOG, TOO_NEW, IO_ERROR = 1, 2, 3, 6


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The program is linked against a stub with that release's soname and symbols, and binds them all as it starts."""
    folder, compiler = tmp_path_factory.mktemp("old"), os.environ.get("CC", "cc")
    functions = set(re.findall(r"\b(lekha_\w+)\(", SOURCE.read_text()))
    assert len(functions) == 26
    run(compiler, "-shared", "-fPIC", "-Wl,-soname,liblekha-log.so.0", "-xc", "-", "-o", folder / "stub.so",
        input="".join(f"void {name}(void) {{}}\n" for name in functions))
    run(compiler, SOURCE, folder / "stub.so", "-Wl,-z,now", "-o", folder / "reader")
    return lambda path, status=0: run(folder / "reader", path, status=status, env={"LD_LIBRARY_PATH": BUILD / "lib"})


def test_it_reads_each_type_of_column_and_misses_what_is_absent(read):
    log = logs.write("in", posix=[dict(id="/data/a", bytes_written=2 ** 40, f_write_time=0.25)])
    lines = read(log).stdout.splitlines()
    assert [line for line in lines if line.startswith("posix.")] == [
        "posix.job\t\t0", "posix.process\t\t0", "posix.rank\t\t0", "posix.id\tname\t/data/a",
        f"posix.bytes_written\tbytes\t{2 ** 40}", "posix.f_write_time\tseconds\t0.25"]
    assert "jobs.command\t\tapp -x" in lines


@pytest.mark.parametrize("name", ["native-1.0.lekha", "traced-1.spool"])
def test_it_reads_the_files_of_its_own_release(read, name):
    assert "posix.bytes_written\tbytes\t100000" in read(ROOT / "test/data" / name).stdout.splitlines()


def test_it_understands_each_failure(read):
    Path("cut").write_bytes(logs.write("in").read_bytes()[:-1])
    Path("text").write_text("no log")
    logs.write("newer", options=dict(version=(9, 0)))
    for path, status in dict(cut=DAMAGED, text=NOT_A_LOG, newer=TOO_NEW, missing=IO_ERROR).items():
        assert read(path, status).stderr.startswith(f"{path}: ")
