"""Real Darshan logs against the text that Darshan's own parsers print for them."""
import lzma
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support import tools
from support.darshan_fields import OLD_FIELDS
from support.tools import run

pytestmark = pytest.mark.corpus
# Totals that Darshan gets wrong, and the module that its parser was built without, are not compared.
DATA = re.compile(r"(?m)^(?!APXC|total_)(?:[A-Z]| X_|# DXT,|#\t\[Comp|"
                  r"# (?:uid|jobid|\w+_time|nprocs|run time|metadata):).*\S")
RENAMED = dict(posix_freads="stdio_reads", posix_fwrites="stdio_writes", posix_fopens="stdio_opens",
               posix_fseeks="stdio_seeks", hdf5_opens="h5f_opens", f_open_timestamp="posix_f_open_start_timestamp",
               f_close_timestamp="posix_f_close_end_timestamp")


def logs(folder, pattern):
    """Without the corpus, one case stands for all, and is skipped."""
    found = sorted((tools.CORPUS / folder).rglob(pattern)) if tools.CORPUS else [Path(folder)]
    assert found, f"the corpus has no {folder}/{pattern}"
    return [pytest.param(log, id=log.stem) for log in found]


def expected(log, kind):
    return lzma.decompress(log.with_name(re.sub(r"darshan(\.gz)?$", f"{kind}.xz", log.name)).read_bytes()).decode()


def data_lines(text):
    return DATA.findall(re.sub(r"\tPOSIX_MMAPS\t-\d+\t", "\tPOSIX_MMAPS\t-1\t", text))


@pytest.mark.parametrize("log", logs("darshan", "*.darshan"))
def test_a_real_log_keeps_its_lines_through_both_formats(log):
    run("lekha-convert", log, "between.lekha")
    run("lekha-convert", "between.lekha", "back.darshan")
    for kind, command in (("parser", "lekha-parser"), ("dxt", "lekha-dxt-parser")):
        assert data_lines(run(command, "back.darshan").stdout) == data_lines(expected(log, kind))


def without_zeros(text):
    return run("grep", "-vE", "[A-Z0-9]_[A-Z0-9_]+\t0(\\.0+)?\t", input=text, env={"LC_ALL": "C"}).stdout


def modern_name(counter):
    """CP_POSIX_READS gives posix_reads, CP_F_MPI_READ_TIME mpiio_f_read_time, and so on."""
    name = RENAMED.get(counter[3:].lower()) or re.sub(r"^f_(posix|mpi)_", r"\1_f_", counter[3:].lower())
    name = name.replace("mpi_f_", "mpiio_f_")
    homes = [f"{table}_{field}" for table, field, _ in OLD_FIELDS]
    return next(home for home in (name, f"cp_{name}", f"posix_{name}", f"mpiio_{name}") if home in homes)


@pytest.mark.parametrize("log", logs("darshan2", "*.darshan.gz"))
def test_a_real_old_log_gives_every_value(log):
    theirs, ours = without_zeros(expected(log, "parser")), without_zeros(run("lekha-parser", log).stdout)
    names = {counter: modern_name(counter).upper() for counter in set(re.findall(r"\t(CP_\w+)\t", theirs))}
    wanted = Counter((rank, number, names[counter], rest) for rank, number, counter, rest
                     in re.findall(r"(?m)^(-?\d+)\t(\d+)\t(CP_\w+)\t(.*)", theirs))
    found = Counter(re.findall(r"(?m)^(?!PNETCDF)[A-Z][\w-]*\t(-?\d+)\t(\d+)\t(\w+)\t(.*)", ours))
    assert wanted and not wanted - found
    assert all(rest.startswith(("-1\t", "-1.0")) for *_, rest in found - wanted)
    for line in re.findall(r"(?m)^# (?:exe|uid|jobid|start_time|end_time|nprocs|run time|metadata):.*\S", theirs):
        assert line in ours


@pytest.mark.parametrize("name", ["ior_hdf5_example", "example", "mpi-io-test"])
def test_one_damaged_byte_in_a_real_log_is_reported_or_harmless(name):
    def counters(status):
        done = run("lekha-convert", "log", "out.lekha", status=status)
        text = "".join(run(command, "out.lekha").stdout for command in ("lekha-parser", "lekha-dxt-parser")
                       if done.returncode != 1)
        return done.returncode, [tuple(line.split()[:8 if line[0] == " " else 5])
                                 for line in data_lines(text) if line[0] != "#"]

    data, chance = (tools.CORPUS / "darshan/apps" / f"{name}.darshan").read_bytes(), random.Random(name)
    Path("log").write_bytes(data)
    _, clean = counters(0)
    for at in chance.sample(range(len(data)), 30):
        Path("log").write_bytes(data[:at] + bytes([data[at] ^ chance.randrange(1, 256)]) + data[at + 1:])
        status, lines = counters(None)
        assert lines == clean if status == 0 else status in (1, 3) and set(lines) <= set(clean), at
