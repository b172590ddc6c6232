"""The cost of one view of lekha-top after a short and a long history, and what a watcher costs the job."""
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from harness import Figure, Setup, Words, measure, medians

# Each unit of history is an ended process, ten closed files and 1,000 traced writes. It then waits for commands, each
# of which takes the CPU time of 200,000 reads.
JOB = """
import os, sys, time
busy = os.open("busy", os.O_RDWR | os.O_CREAT)
for unit in range(int(sys.argv[1])):
    if not os.fork():
        os._exit(0)
    os.wait()
    for number in range(10):
        os.close(os.open(f"file.{unit}.{number}", os.O_WRONLY | os.O_CREAT))
    for _ in range(1000):
        os.pwrite(busy, b"x", 0)
print(flush=True)
for _ in sys.stdin:
    start = time.process_time()
    for _ in range(200000):
        os.pread(busy, 1, 0)
    print((time.process_time() - start) / 200000 * 1e9, flush=True)
"""
SHORT, LONG = 10, 5000


def start(setup: Setup, history: int) -> "subprocess.Popen[str]":
    job = subprocess.Popen([setup.command("lekha-run"), "--trace", "-o", f"{history}.lekha", "--", sys.executable,
                            "-Ic", JOB, str(history)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                           stderr=subprocess.DEVNULL, text=True)
    assert job.stdout and job.stdout.readline()
    return job


def view_milliseconds(setup: Setup, history: int) -> float:
    return 1000 * measure([setup.command("lekha-top"), "--prometheus", f"{history}.lekha"]).cpu_seconds


def read_nanoseconds(job: "subprocess.Popen[str]", watcher: Words) -> float:
    assert job.stdin and job.stdout
    with subprocess.Popen([str(word) for word in watcher], stdout=subprocess.DEVNULL) as watching:
        print(file=job.stdin, flush=True)
        nanoseconds = float(job.stdout.readline())
        watching.terminate()
    return nanoseconds


def figures(setup: Setup) -> Iterator[Figure]:
    with start(setup, SHORT) as job, start(setup, LONG):
        long, short = medians([partial(view_milliseconds, setup, history) for history in (LONG, SHORT)], rounds=9)
        yield Figure(f"CPU time of a view after {LONG:,} processes, {10 * LONG:,} files and {1000 * LONG:,} events",
                     "ms", long, short, limit=2 * short + 10, peer_name=f"{LONG // SHORT} times less history")
        watchers: list[Words] = [[setup.command("lekha-top"), "--interval", "0.02", f"{SHORT}.lekha"], ["true"]]
        watched, alone = medians([partial(read_nanoseconds, job, watcher) for watcher in watchers], rounds=9)
        yield Figure("CPU time of a traced pread while lekha-top takes 50 views a second", "ns", watched, alone,
                     ratio=1.05, peer_name="unwatched")
