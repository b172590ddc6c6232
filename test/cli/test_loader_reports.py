"""The reports on data loaders: workers that each read many small files, or a mapping that they inherit."""
import mmap
import re
from pathlib import Path

import pytest
from pytest import approx

from support.profile import profile
from support.reports import MIB, each, job_log, report, table_rows
from support.tools import run

PYTHON = "/usr/bin/python3"
FILES = 400
LOADER = f"""import os
def load(name):
    descriptor = os.open(name, os.O_RDONLY)
    os.close(os.dup(descriptor))
    os.read(descriptor, 4096)
    os.close(descriptor)
for worker in range(4):
    if not os.fork():
        for number in range(2 * {FILES}):
            load(f"{{'train' if number < {FILES} else 'test'}}/{{worker % 2}}-{{number % {FILES}}}.x")
        for number in range({FILES}):
            load(f"labels/{{worker % 2}}-{{number}}.x")
        os._exit(0)
    os.wait()
"""
SIZES = dict(train=100, test=300, labels=7)


@pytest.fixture
def loader():
    """Four workers, of which two read each file. One line reads the training and the test set, and another labels."""
    for folder, size in SIZES.items():
        Path(folder).mkdir()
        for number in range(2 * FILES):
            Path(f"{folder}/{number % 2}-{number // 2}.x").write_bytes(bytes(size))
    Path("loader.py").write_text(LOADER)
    return profile(PYTHON, "loader.py")


def test_the_sites_of_selected_files_add_up_to_them(loader):
    assert "<OTHER FILES>" in loader.names.values()
    for folder, line in ("train", 10), ("test", 10), ("labels", 12):
        found = report("--top", "all", "--path", f"*/{folder}/*", "run.lekha")
        reads = [site for site in found["call_sites"] if site["operation"] == "read"]
        assert {site["caller"]["line"] for site in reads} == {line}
        # An estimate is right to within 5 points of all 12 * FILES reads.
        assert sum(site["calls"] for site in reads) == approx(4 * FILES, abs=0.05 * 12 * FILES)
        assert sum(site["bytes"] for site in reads) == approx(4 * FILES * SIZES[folder],
                                                              abs=0.05 * 4 * FILES * sum(SIZES.values()))
        assert sum(site["seconds"] for site in found["call_sites"]) <= 1.01 * found["total"]["io_seconds"]
    reads = [site for site in report("--top", "all", "--path", "*.x", "run.lekha")["call_sites"]
             if site["operation"] == "read"]
    assert [sum(site[key] for site in reads) for key in ("calls", "bytes")] == [12 * FILES,
                                                                                4 * FILES * sum(SIZES.values())]


def test_a_finding_counts_true_opens_and_all_the_time_of_its_site(loader):
    assert sum(row["opens"] for row in loader.tables["posix"] if loader.names[row["id"]].endswith(".x")) == 24 * FILES
    found = report("--top", "all", "--path", "*.x", "run.lekha")
    (finding,) = [finding for finding in found["findings"] if finding["kind"] == "small_files"]
    assert f"{6 * FILES:,} files were opened {12 * FILES:,} times" in finding["text"]
    named = finding["call_sites"][0]
    assert named["seconds"] == approx(sum(site["seconds"] for site in found["call_sites"] if
                                          (site["place"], site["function"]) == (named["name"], named["place"])))
    text = run("lekha-report", "--path", "*.x", "run.lekha").stdout
    assert [row[4] for row in table_rows(text, "Top files")] == ["4"] * 3 and re.search(r"calls +processes", text)


@pytest.mark.parametrize("source, opens", [("darshan", "1,000"), ("lekha", "2,000")])
def test_fileno_is_among_the_opens_only_of_darshans_logs(source, opens):
    log = job_log(ranks=1, job=dict(source=source),
                  posix=each(1, opens=2500, dups=500, filenos=1000, reads=1, bytes_read=1, f_meta_time=50.0),
                  stdio=each(1, opens=700, fdopens=700))
    assert f"{opens} opens went to only 1 file" in run("lekha-report", log).stdout


def touched(in_child):
    Path("data").write_bytes(bytes(8 * MIB))
    Path("script.py").write_text(f"""import mmap, os
pages = mmap.mmap(os.open("data", os.O_RDONLY), 0, prot=mmap.PROT_READ)
def read():
    sum(pages[::{mmap.PAGESIZE}])
if not os.fork():
    {in_child}
    os._exit(0)
os.wait()
""")
    profile(PYTHON, "script.py")
    (file,) = report("run.lekha")["mapped_files"]
    assert file["bytes_mapped"] == 8 * MIB
    return file["estimates"]["bytes_touched"]


@pytest.mark.parametrize("in_child, wanted", [
    ("open('script.py'); read()", 8 * MIB), ("read(); pages.close()", 8 * MIB), ("open('script.py')", 0),
    ("open('script.py'); os.wait() if os.fork() else (open('script.py'), read())", 8 * MIB),
    ("open('script.py'); read(); os.kill(os.getpid(), 9)", -1)])
def test_the_pages_that_a_fork_touches_count(in_child, wanted):
    assert touched(in_child) == wanted


def test_duplicating_a_descriptor_and_making_a_stream_of_it_are_io_time():
    Path("script.py").write_text("""import ctypes, os
libc, file, (pipe, _) = ctypes.CDLL(None), os.open("script.py", os.O_RDONLY), os.pipe()
for descriptor in file, pipe:
    os.dup(descriptor), os.dup2(descriptor, 50 + descriptor), libc.fdopen(libc.dup(descriptor), b"r")
""")
    log = profile(PYTHON, "script.py")
    rows = [row for row in log.tables["site_calls"] if log.names[row["function"]] == "dup"]
    assert {Path(log.names[row["id"]]).name for row in rows} == {"script.py"} and all(row["time"] > 0 for row in rows)
    assert sum(row["calls"] for row in rows) == 4
