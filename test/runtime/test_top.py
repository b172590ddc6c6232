"""lekha-top, and the other commands on the log of a job that is still running."""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import live
from support.profile import profile, spools
from support.reports import report
from support.tools import BUILD, run
from support.waiting import eventually

# Writes 1,000 bytes for each line of its input, while a second thread is blocked in the read of a FIFO.
WRITER = """
import os, sys, threading
os.mkfifo("fifo")
threading.Thread(target=os.read, args=(os.open("fifo", os.O_RDWR), 1), daemon=True).start()
file = os.open(os.fsencode(sys.argv[1]), os.O_WRONLY | os.O_CREAT)
while os.write(file, bytes(1000)) and os.write(1, b"\\n") and os.read(0, 1):
    pass
"""
ODD_NAME = 'a"b\\c\nd\x1b[31m\udcff'


def writer(name="out"):
    return live.running(sys.executable, "-ISc", WRITER, name)


def await_blocking(job):
    job.stdout.readline()
    eventually(lambda: [row["function"] for row in live.threads()] == ["read", "read"])


def write_more(job):
    job.stdin.write(b"\n")
    job.stdin.flush()
    job.stdout.readline()


def test_each_thread_has_its_call_and_the_rates_follow_from_the_bytes():
    with writer() as job:
        await_blocking(job)
        main, second = live.threads("run.lekha")
        assert main["thread"] == main["pid"] != second["thread"] and second["file"] == os.path.abspath("fifo")
        with subprocess.Popen([BUILD / "bin/lekha-top", "--json", "-d", "0.05", "run.lekha"], stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as top:
            views = [json.loads(top.stdout.readline())["runs"][0]]
            for _ in range(3):
                write_more(job)
            while views[-1]["total"]["bytes_written"] < os.path.getsize("out"):
                views.append(json.loads(top.stdout.readline())["runs"][0])
            job.stdin.close()
            assert b"the job has ended" in top.communicate()[1] and top.returncode == 0
    assert sum(view["per_second"]["bytes_written"] * view["interval_seconds"] for view in views) == pytest.approx(3000)
    busiest = views[-1]["files"][0]
    assert (busiest["name"], busiest["total"]["bytes_written"]) == (os.path.abspath("out"), 4000)
    assert busiest["per_second"]["bytes_written"] > 0


def samples(text):
    """Parses Prometheus's text format by its grammar. Returns (metric, labels, value) for each sample."""
    label = r'([a-z_]+)="((?:[^"\\\n]|\\[\\"n])*)"'
    found, described = [], []
    for line in text.split("\n")[:-1]:
        if head := re.fullmatch(r"# (HELP|TYPE) (\w+) .+", line):
            described += [head[2]] * (head[1] == "TYPE")
            continue
        sample = re.fullmatch(rf"(\w+)(?:\{{((?:{label},?)+)\}})? (?P<value>[-+.e\d]+)", line)
        assert sample and sample[1] == described[-1], line
        labels = {name: re.sub(r"\\(.)", r"\1", value) for name, value in re.findall(label, sample[2] or "")}
        found.append((sample[1], labels, float(sample["value"])))
    assert len(set(described)) == len(described) and len({repr(sample[:2]) for sample in found}) == len(found)
    return found


def test_a_name_stays_text_in_every_form():
    escaped = os.path.abspath('a"b\\c\\x0ad\\x1b[31m\\xff')
    with writer(ODD_NAME) as job:
        await_blocking(job)
        metrics = samples(run("lekha-top", "--prometheus", "--top", "all", text=False).stdout.decode())
        shown = run("lekha-top", "--once", "-d", "0.01", "--top", "all").stdout
        names = [file["name"] for file in live.runs("--top", "all")[0]["files"]]
    assert escaped.replace("\\xff", "\udcff") in shown and "\x1b" not in shown
    assert os.path.abspath(ODD_NAME.replace("\udcff", "\\xff")) in names
    assert [(labels["file"], value) for name, labels, value in metrics
            if name == "lekha_file_written_bytes" and value] == [(escaped, 1000)]
    assert [value for name, _, value in metrics if name in ("lekha_runs", "lekha_written_bytes_total")] == [1, 1000]
    assert sum(name == "lekha_call_in_flight_seconds" for name, _, _ in metrics) == 2


@pytest.mark.parametrize("has_older_log", [False, True])
def test_every_command_takes_the_name_of_a_running_jobs_log(has_older_log):
    if has_older_log:
        profile("true")
    Path("link").symlink_to(".")
    with writer() as job:
        await_blocking(job)
        found = report("link/run.lekha")
        assert found["total"]["bytes_written"] == 1000 and len(found["in_flight"]) == 2
        assert "still running" in run("lekha-report", "run.lekha").stderr
        run("lekha-convert", "run.lekha", "converted.lekha")
        run("lekha-merge", "-o", "merged.lekha", "run.lekha")
        assert [report(copy)["total"]["bytes_written"] for copy in ("converted.lekha", "merged.lekha")] == [1000, 1000]
        run("lekha-diff", "converted.lekha", "run.lekha")
        for command in (["lekha-parser"], ["lekha-to-json"], ["lekha-to-csv", "--module", "POSIX"]):
            assert os.path.abspath("out") in run(*command, "run.lekha").stdout


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_a_spool_of_another_user_is_not_taken_for_ours():
    with writer() as job:
        await_blocking(job)
        (spool,) = spools()
        os.chown(spool, 12345, -1)
        assert live.runs("run.lekha") == [] and len(live.runs("--all-users", "run.lekha")) == 1
        assert "No such file" in run("lekha-report", "run.lekha", status=1).stderr
        os.chown(spool, 0, -1)


def test_without_a_job_and_with_wrong_options():
    assert "no job that is running" in run("lekha-top", "run.lekha", status=1).stderr
    for words in (["-d", "0"], ["-d", "nan"], ["-d", "1s"], ["-d", ""], ["--json", "--prometheus"], ["a", "b"]):
        run("lekha-top", *words, status=2)
