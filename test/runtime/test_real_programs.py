"""Everyday programs, with the kernel as the truth: strace for system calls, and file sizes."""
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.profile import profile
from support.tools import run

SQL = "create table t(a); insert into t select randomblob(500) from generate_series(1, 2000); select count(*) from t;"
FIO = "fio --name=job --filename=data --size=1m --bs=4k --rw=randrw --output=/dev/null --ioengine="

# Each reads whatever it opens as a stream to the end, so that the kernel's bytes are the program's too.
COMMANDS = [
    "dd if=in of=out bs=30000", "dd if=in of=out bs=512 conv=ucase,fsync", "gzip -k in", "gzip <in | gunzip >out",
    f"sqlite3 db '{SQL}' >out", "cat in in >out", "cp in out", "cp -r tree copy", "sort in -o out",
    "sort -S 64k -T . in >out", "uniq -c in out", "cut -c2-5 in >out", "tr a-z A-Z <in >out", "wc in >out",
    "tac in >out", "tee a b <in >out", "split -b 50000 in", "sha256sum in >out", "base64 in >out", "od -c tree/4 >out",
    "paste in in >out", "nl in >out", "head -c 999 in >out", "seq 50000 >out", "ls -l tree missing >out 2>err || true",
    "sed s/a/bb/ in >out", "sed -i s/a/bb/ in", "awk '{print $2}' in >out", "grep -c a in >out",
    "diff in in.2 >out; true",
    "tar cf t.tar tree && mkdir x && tar xf t.tar -C x", "tar czf t.tgz tree", "bzip2 -k in", "xz -k -T2 in",
    "zstd -q in", "perl -pe 's/a/bb/' in >out", "bash -c 'while read -r l; do echo \"$l\"; done <tree/0 >out'",
    "(echo a; cat in; echo b) >out; echo c >>out",
    "/usr/bin/python3 -c \"import shutil; shutil.copy('in', 'a'); open('b', 'w').write(open('in').read())\"",
    "git init -q r && cp in r && git -C r add in && git -C r -c user.name=t -c user.email=t@example.org commit -qm m",
    FIO + "psync", FIO + "vsync", FIO + "posixaio",
]
CALL = re.compile(r"^(\w+)\((.*)\) += (\d+)", re.M)
SIDES = {"copy_file_range": "rw", "splice": "rw", "sendfile": "wr"}


def fill(folder):
    generator = random.Random(1)
    text = "".join(f"{generator.getrandbits(40):x} a{number}\n" for number in range(8000))
    (folder / "tree").mkdir(parents=True)
    (folder / "in").write_text(text)
    (folder / "in.2").write_text(text.replace("a77", "b"))
    for number in range(5):
        (folder / "tree" / str(number)).write_text("".join(text.splitlines(True)[:50 * (number + 1)]))


def moved_by_kernel(traces, folder):
    """{(file, r or w): bytes} of the files below `folder`."""
    moved = Counter()
    for trace in traces:
        for call, arguments, result in CALL.findall(trace.read_text()):
            for side, path in zip(SIDES.get(call, "r" if "read" in call else "w"),
                                  re.findall(r"\d+<([^>]*)>", arguments)):
                moved[path.removesuffix(" (deleted)"), side] += int(result) * path.startswith(f"{folder}/")
    return +moved


@pytest.mark.parametrize("command", COMMANDS)
def test_each_file_has_the_bytes_that_the_kernel_moved(command, tmp_path):
    work = tmp_path / "work"
    fill(work)
    calls = "read,write,pread64,pwrite64,readv,writev,preadv,pwritev,preadv2,pwritev2," + ",".join(SIDES)
    log = profile("sh", "-c", command, cwd=work, log=tmp_path / "run.lekha", trace=True, env={"LC_ALL": "C"},
                  wrapper=["strace", "-ff", "-y", "-s0", "--seccomp-bpf", "-e", calls, "-o", tmp_path / "strace"])
    ours, traced = Counter(), Counter()
    for row in log.tables["posix"] + log.tables["stdio"]:
        ours[log.names[row["id"]], "r"] += row["bytes_read"]
        ours[log.names[row["id"]], "w"] += row["bytes_written"]
    for event in log.tables["trace"]:
        traced[log.names[event["id"]], "rw---"[event["operation"]]] += event["length"]
    expected = moved_by_kernel(tmp_path.glob("strace.*"), work)
    assert expected and {key: size for key, size in ours.items() if size and key[0].startswith(f"{work}/")} == expected
    assert +traced == +ours and log.job["finalized"] and not log.notices("unprofiled")
    assert sum(row["bytes_written"] for row in log.tables["heatmap"]) == sum(ours[key] for key in ours if key[1] == "w")


@pytest.mark.parametrize("command",
                         [["dd", "if=in", "of=out", "bs=30000"], ["gzip", "-k", "in"], ["sqlite3", "db", SQL]],
                         ids=lambda command: command[0])
def test_call_counts_are_those_of_strace(command):
    fill(Path())
    log = profile(*command, wrapper=["strace", "-f", "-y", "-s0", "-o", "calls"])
    kinds = {"reads": "p?read(?:64)?", "writes": "p?write(?:64)?", "seeks": "lseek", "fsyncs": "fsync",
             "fdsyncs": "fdatasync"}
    files = [row for row in log.tables["posix"] if row["reads"] + row["writes"]]
    assert len(files) == 2
    for row in files:
        for column, call in kinds.items():
            pattern = rf"(?m)^\d+ +{call}\(\d+<{re.escape(log.names[row['id']])}>"
            assert row[column] == len(re.findall(pattern, Path("calls").read_text())), (log.names[row["id"]], column)


def test_fio_through_libaio_has_its_own_totals():
    log = profile(*(FIO + "libaio").replace("/dev/null", "report").split(), "--rw=write", "--iodepth=8")
    assert log.moved("data") == (0, 1 << 20) and not log.notices("unseen")


def test_an_array_saved_and_loaded_has_the_files_size():
    log = profile("/usr/bin/python3", "-c",
                  "import numpy; numpy.save('a', numpy.ones((1000, 1000))); numpy.load('a.npy')")
    read, written = log.moved("a.npy")
    assert written == os.path.getsize("a.npy") == 8000128 <= read


def test_the_first_example_of_the_manual_prints_what_dd_did():
    Path("in").write_bytes(bytes(100000))
    run("lekha-run", "--trace", "-o", "run.lekha", "--", shutil.which("dd"), "if=in", "of=out", "bs=30000")
    assert f"\tPOSIX_BYTES_WRITTEN\t100000\t{Path('out').resolve()}\t" in run("lekha-parser", "run.lekha").stdout
    writes = [line.split()[4:6] for line in run("lekha-dxt-parser", "run.lekha").stdout.splitlines()
              if " write " in line]
    assert writes == [["0", "30000"], ["30000", "30000"], ["60000", "30000"], ["90000", "10000"]]
