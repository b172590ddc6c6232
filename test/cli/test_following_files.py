"""Reports follow a file through renames and links, and a file that is gone feeds nobody."""
import os
from pathlib import Path

import pytest

from support.reports import job_log, report
from support.tools import run

SHELL = """
put() { dd if=/dev/zero of="$1" bs="$2" count=1 status=none $3; }
get() { dd if="$1" of=/dev/null status=none; }
py() { /usr/bin/python3 -IS -c "import mmap, os
def put(name, size):
    with open(name, 'wb') as file: file.write(bytes(size))
$1"; }
"""


def record(script, log="run"):
    run("lekha-run", "-o", f"{log}.lekha", "--component", log, "--", "sh", "-ec", SHELL + script)
    return f"{log}.lekha"


def written(*words):
    files = report("--top", 1000, *words)["files"]
    return {os.path.relpath(file["name"]): file["bytes_written"] for file in files if file["bytes_written"] > 0}


@pytest.mark.parametrize("script, expected", [
    ("put t.$$ 100; mv t.$$ out", dict(out=100)),
    ("put a.$$ 100; mv a.$$ b.$$; mv b.$$ out", dict(out=100)),
    ("put t.$$ 100; ln t.$$ out; rm t.$$", dict(out=100)),
    ("mkdir -p t.$$/in; put t.$$/in/f 100; mv t.$$ u.$$; mv u.$$ d; mv d/in/f d/out", {"d/out": 100}),
    ("mkdir t.$$; put t.$$/f 100; mv t.$$ d", {"d/f": 100}),
    ("put t 7; rm t; put t 100; mv t out; put t 20", dict(out=100, t=27)),
    ("for n in 1 2 3; do put t ${n}00; mv t out$n; done", dict(out1=100, out2=200, out3=300)),
    ("put out 7; put t 100; mv out old; mv t out", dict(out=100, old=7)),
    ("put a 7; put b 100; mv a t; mv b a; mv t b", dict(a=100, b=7)),
    ("py \"for n in range(300): put(f't{n}.{os.getpid()}', 10); os.rename(f't{n}.{os.getpid()}', 'out')\"",
     dict(out=3000)),
    ("py \"for n in range(300): put('t', 10); os.replace('t', 'out')\"", dict(out=3000)),
    ("py \"for n in 1, 2, 3: put('t', n * 100); os.rename('t', f'out{n}')\"", dict(out1=100, out2=200, out3=300)),
    ("py \"for n in 1, 2: os.mkdir('t'); put('t/f', 100); os.rename('t', f'd{n}')\"", {"d1/f": 100, "d2/f": 100}),
    ("py \"put('n0', 100)\nfor n in range(1000): os.rename(f'n{n}', f'n{n + 1}')\"", dict(n1000=100)),
])
def test_a_file_is_listed_selected_and_compared_under_its_last_name(script, expected):
    record(script, "before")
    assert written("before.lekha") == expected
    for name in expected.keys() - {"t", "a", "b"} - ({"out"} if "old" in expected else set()):
        assert report("--path", Path(name).resolve(), "before.lekha")["total"]["bytes_written"] == expected[name]
    run("rm", "-rf", *(path for path in Path().iterdir() if path.suffix != ".lekha"))
    assert "only in" not in run("lekha-diff", "before.lekha", record(script, "after")).stdout


def test_a_link_selects_its_file_and_an_old_name_its_own_rows():
    log = record("put f 100; ln f hard; ln -s f soft; put hard 20 conv=notrunc; put t 3; mv t u")
    assert written(log) == dict(f=120, u=3)
    totals = [report("--path", name, log)["total"]["bytes_written"] for name in ("hard", "soft", "t")]
    assert totals == [120, 120, 3]


def test_a_rename_in_a_darshan_log_is_followed_within_its_job():
    record("py \"put('t', 100); os.rename('t', 'out')\"")
    run("lekha-convert", "run.lekha", "run.darshan")
    assert written("run.darshan") == written("--path", "out", "run.darshan") == dict(out=100)


def test_names_that_are_renamed_into_each_other_end():
    renames = [dict(id=f"/d{n % 3}", new_name=f"/d{(n + 1) % 3}/x" * (1 + n % 2), kind=1, calls=9, bytes=0,
                    first_timestamp=1.0, last_timestamp=2.0 + n) for n in range(60)]
    job_log(posix=[dict(id="/d0/f", bytes_written=100, f_open_start_timestamp=0.5, f_open_end_timestamp=90.0)],
            renames=renames)
    assert report("in.lekha")["total"]["bytes_written"] == 100


@pytest.mark.parametrize("first, second, third, producers", [
    ("put f 9", ":", "get f", "first"),
    ("put f 9; rm f", ":", "put f 9; get f", ""),
    ("put f 9", ":", "put f 9; get f", ""),
    ("put f 9", ":", "get f; put f 9", "first"),
    ("put f 9", "echo new | tee f > /dev/null", "get f", "second"),
    ("put f 9", "echo more >> f", "get f", "first second"),
    ("put f 9", "truncate -s 0 f; echo new >> f", "get f", "second"),
    ("put f 9", "truncate -s 4 f", "get f", "first"),
    ("put f 9", "put t 9; mv t f", "get f", "second"),
    ("put f 9", "mv f g; echo new >> f", "get f", "second"),
    ("put f 9", "mv f g; put f 9", "get g", "first"),
    ("put f 9", "ln f g; rm f; put f 9", "get g", "first"),
    ("put f 9; ln f g", "echo more >> g", "get f", "first second"),
    ("put f 9", ":", "exec < f; rm f; cat > /dev/null", "first"),
    ("mkdir d; put d/f 9", "mv d e", "get e/f", "first"),
    ("mkdir d; put d/f 9", "mv d old; mkdir t; put t/f 9; mv t d", "get d/f", "second"),
    ("py \"f = open('f', 'w+b'); f.truncate(9); mmap.mmap(f.fileno(), 9)[0] = 1\"", ":", "get f", "first"),
])
def test_only_data_that_is_still_there_flows(first, second, third, producers):
    flows = report(record(first, "first"), record(second, "second"), record(third, "third"))["flows"]
    assert [flow["from"] for flow in flows if flow["to"] == "third"] == producers.split()


def test_a_flow_gives_mapped_bytes_apart_from_those_read():
    logs = record("put f 5000", "a"), record("py \"mmap.mmap(os.open('f', 0), 0, prot=mmap.PROT_READ)[0]\"", "b")
    assert [(flow["bytes"], flow["bytes_mapped"]) for flow in report(*logs)["flows"]] == [(0, 5000)]
    assert "4.88 KiB mapped" in run("lekha-report", *logs).stdout


@pytest.mark.parametrize("pattern, size", [("run/a", 1), ("./a", 3), ("run/", 5), ("./run", 5), ("data/*/a", 3),
                                           ("un/a", 0), ("/run/a", 0)])
def test_a_relative_path_selects_its_file_in_any_folder(pattern, size):
    log = job_log(posix=[dict(id=f"/data/{name}", bytes_written=amount)
                         for name, amount in [("run/a", 1), ("rerun/a", 2), ("run/b", 4)]])
    assert sum(written("--path", pattern, log).values()) == size
