"""Reports of real programs against what those measure themselves."""
import json
import sys
from pathlib import Path

import pytest

from support.profile import profile
from support.reports import report

PHASES = """
import fcntl, json, os, threading, time
def lock(path):
    with open(path, "wb", buffering=0) as file:
        file.write(b"x")
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b"x")
def in_pool(path):
    lock(path)
def alone(path):
    lock(path)
def waiters():
    with open("/proc/locks") as locks:
        return {fields[6] for fields in map(str.split, locks) if fields[1] == "->" and fields[5] == str(os.getpid())}
def phase(work, paths):
    start = time.monotonic()
    held = [open(path, "wb") for path in paths]
    for file in held:
        fcntl.flock(file, fcntl.LOCK_EX)
    threads = [threading.Thread(target=work, args=[path]) for path in paths]
    for thread in threads:
        thread.start()
    while len(waiters()) < len(paths):
        time.sleep(0.001)
    time.sleep(0.06 if len(paths) == 1 else 0.6)
    for file in held:
        file.close()
    for thread in threads:
        thread.join()
    return time.monotonic() - start
print(json.dumps(dict(alone=sum(phase(alone, [f"alone_{n}.dat"]) for n in range(10)),
                      in_pool=phase(in_pool, [f"pool_{n}.bin" for n in range(8)]))))
"""

STREAMS = """
import ctypes, sys
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
size, buffer = int(sys.argv[1]), ctypes.create_string_buffer(4096)
for _ in range(1000):
    stream = ctypes.c_void_p(libc.fopen(b"data", b"r"))
    assert libc.fread(buffer, 1, size, stream) == size
    libc.fclose(stream)
"""


def python(source, *words):
    Path("app.py").write_text(source)
    return profile(sys.executable, "app.py", *words)


def test_a_pool_is_not_credited_with_the_time_of_files_that_were_used_alone():
    """Each phase waits in its calls for 0.6 s at least, and for no longer than it measures."""
    own = json.loads(python(PHASES).done.stdout)
    found = report("--top", "all", "run.lekha")
    margin = 0.05 * found["total"]["run_seconds"]
    for phase, pattern in ("alone", "alone_*.dat"), ("in_pool", "pool_*.bin"):
        (group,) = [group for group in found["file_groups"] if group["name"].endswith(pattern)]
        assert 0.6 - margin <= group["seconds"] <= own[phase] + margin
        sites = [site["seconds"] for site in found["call_sites"] if f"<- {phase} " in site["place"]]
        assert 0.6 - margin <= sum(sites) <= own[phase] + margin


@pytest.mark.parametrize("size, has_notice", [(3000, False), (8, True)])
def test_what_a_stream_reads_ahead_is_named_as_that_and_only_if_it_is_most(size, has_notice):
    Path("data").write_bytes(bytes(4096))
    notices = python(STREAMS, size).notices("unseen")
    assert ["streams filled their buffers" in text for text in notices] == [True] * has_notice


def test_the_sites_of_a_finding_share_its_time_at_stake():
    python("import os\nfile = os.open('out', os.O_WRONLY | os.O_CREAT)\nfor _ in range(500000): os.write(file, b'x')")
    (finding,) = [found for found in report("run.lekha")["findings"] if found["kind"] == "small_writes"]
    in_sites = sum(site["seconds"] for site in finding["call_sites"])
    assert 0.9 * finding["seconds"] <= in_sites <= finding["seconds"] + 1e-6


def test_a_dataset_is_listed_under_the_last_name_of_its_file():
    python("import h5py, os\nwith h5py.File('t', 'w') as file: file['x'] = [1.0] * 1000\nos.rename('t', 'out.h5')")
    assert [Path(variable["file"]).name for variable in report("run.lekha")["variables"]] == ["out.h5"]
