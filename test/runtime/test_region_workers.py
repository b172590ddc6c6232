"""Work that a region hands to other threads and processes, and the regions of Python's generators and coroutines."""
import os
from collections import Counter
from pathlib import Path

import pytest

from support import tools
from support.annotated import LINK
from support.profile import cases, profile


def totals(log, column):
    sums = Counter()
    for row in log.tables["regions"]:
        sums[log.names[row["id"]]] += row[column]
    return dict(+sums)


def workers(*words, **options):
    return profile(cases("workers", "-fopenmp", *LINK), *words, **options)


def python(script, *words):
    """Runs a script in which put(size) writes that many bytes. Nothing else is written."""
    Path("script.py").write_text("import lekha\ndef put(size):\n    with open('data', 'ab') as file:\n"
                                 "        file.write(bytes(size))\n" + script)
    log = profile("/usr/bin/python3", "-B", "script.py", *words, env={"PYTHONPATH": tools.BUILD / "lib/lekha"})
    assert not log.tables["region_faults"] and "Traceback" not in log.done.stderr and "Warning" not in log.done.stderr
    return log


def test_every_way_of_starting_a_thread_or_process_hands_down_the_region():
    log = workers("every-way", trace=True)
    expected = dict(thread=1, grandchild=2, c11=4, own=8, outer=16, fork=32, forks=48, spawn=64, vfork=64, system=128,
                    exec=64)
    assert totals(log, "bytes_written") == expected
    assert totals(log, "calls") == dict.fromkeys(expected, 1)
    assert os.path.getsize("data") == sum(expected.values()) + 256
    traced = {log.names.get(row["region"]): row["length"] for row in log.rows("trace", "data") if row["operation"] == 1}
    assert traced == {**expected, None: 256}


def test_a_background_job_stays_with_the_region_that_started_it():
    assert totals(workers("background"), "bytes_written") == dict(save=3, compute=4)


@pytest.mark.parametrize("start", ["inside", "outside"])
@pytest.mark.parametrize("wait", ["condition", "semaphore", "barrier", "futex", "pipe", "fork", "exec"])
def test_a_pool_serves_each_region_in_turn(start, wait):
    assert totals(workers("pool", start, wait), "bytes_written") == dict(first=3, second=24)


def test_a_worker_may_be_told_the_region_of_each_task():
    assert totals(workers("pool", "inside", "chosen"), "bytes_written") == dict(first=1, second=8, step=18)


def test_openmp_threads_count_in_the_innermost_region():
    assert totals(workers("openmp"), "bytes_written") == dict(loop=33, inner=300)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(method):
    log = python("""
import multiprocessing, os, subprocess, sys, tempfile, time
def put_later(size):
    while not os.path.exists("go"):
        time.sleep(0.002)
    put(size)
if __name__ == "__main__":
    tempfile.gettempdir()  # Writes a test file.
    context = multiprocessing.get_context(sys.argv[1])
    with lekha.region("epoch 1"):
        pool = context.Pool(2)
        pool.map(put, [1] * 4, 1)
    pool.map(put, [10] * 4, 1)
    with lekha.region("save"):
        job = context.Process(target=put_later, args=[100])
        job.start()
    with lekha.region("epoch 2"):
        for _ in pool.imap(put, [1000] * 4):
            with lekha.region("step"):
                time.sleep(0.001)
        open("go", "w").close()
        job.join()
        with lekha.region("tool"):
            subprocess.run("head -c 7 script.py > data; true", shell=True)
    pool.close()
    pool.join()
""", method)
    assert totals(log, "bytes_written") == {"epoch 1": 4, "save": 100, "epoch 2": 4000, "tool": 7}


def test_python_threads():
    log = python("""
import concurrent.futures, os, queue, threading, time
go, tasks = threading.Event(), queue.Queue()
def serve():
    while True:
        put(tasks.get())
        tasks.task_done()
def spin_and_put():
    while not go.is_set():
        pass
    put(1000)
with concurrent.futures.ThreadPoolExecutor(2) as pool:
    with lekha.region("first"):
        list(pool.map(put, [1, 1]))
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        tasks.put(4), tasks.join()
        with lekha.region("save"):
            later = pool.submit(lambda fn, self: go.wait() and put(fn + self), fn=60, self=40)
            job = threading.Thread(target=spin_and_put)
            job.start()
    pool.submit(put, 10000).result()
    while not tasks.not_empty._waiters or ") S " not in open(f"/proc/self/task/{server.native_id}/stat").read():
        time.sleep(0.02)
    with lekha.region("second"):
        tasks.put(20), tasks.join()
        go.set(), later.result(), job.join()
""")
    assert totals(log, "bytes_written") == dict(first=6, save=1100, second=20)


def test_the_decorator_names_a_region_after_its_function():
    log = python("""
import inspect
class Model:
    @lekha.region
    def fit(self, size):
        "Fits."
        put(size)
        return size
    @lekha.region(group="g")
    @staticmethod
    def load():
        put(2)
        raise KeyError
@lekha.region("named")
def recurse(depth):
    put(4)
    return depth and recurse(depth - 1)
assert Model().fit(1) == 1 and Model.fit.__doc__ == "Fits." and str(inspect.signature(Model.fit)) == "(self, size)"
try:
    Model().load()
except KeyError:
    recurse(2)
""")
    assert totals(log, "bytes_written") == {"Model.fit": 1, "Model.load": 2, "named": 12}
    (fit,) = (row for row in log.tables["region_definitions"] if log.names[row["id"]] == "Model.fit")
    assert "def fit" in Path(log.names[fit["file"]]).read_text().splitlines()[fit["line"]]


def test_a_generators_region_is_open_only_while_it_runs():
    log = python("""
import inspect, multiprocessing, weakref
class Batch: pass
@lekha.region
def source(size):
    with lekha.region("inner"):
        try:
            assert (yield put(size)) == "sent"
            yield Batch()
        except KeyError:
            yield put(2 * size)
        finally:
            put(4 * size)
    put(8 * size)
    return "result"
@lekha.region
def loader():
    with multiprocessing.Pool(1) as pool:
        yield pool
assert inspect.isgeneratorfunction(source)
a, b = source(1), source(100)
with lekha.region("consumer"):
    next(a), next(b), put(10000)
    assert weakref.ref(a.send("sent"))() is None
    b.throw(KeyError), b.close(), put(10000)
try:
    next(a)
except StopIteration as stop:
    assert stop.value == "result"
for pool in loader():
    with lekha.region("consumer"):
        pool.apply(put, [3])
""")
    assert totals(log, "bytes_written") == dict(inner=5 + 700, source=8, consumer=20000, loader=3)
    assert totals(log, "calls") == dict(inner=2, source=2, consumer=2, loader=1)


def test_interleaved_tasks_keep_their_own_regions():
    log = python("""
import asyncio, inspect
async def twice(size):
    for _ in range(2):
        await asyncio.sleep(0)
        put(size)
async def block(name, size):
    with lekha.region(name):
        await twice(size)
        await asyncio.to_thread(put, size)
@lekha.region
async def parent():
    await asyncio.gather(twice(100), block("child", 1000))
    return "result"
@lekha.region
async def stream():
    try:
        while True:
            await twice(10000)
            yield "item"
    finally:
        await twice(1)
@lekha.region
async def cancelled():
    try:
        await asyncio.sleep(1000)
    finally:
        put(7)
async def consume(items):
    async for item in items:
        await twice(100000)
        return item
unfinished = stream()
async def main():
    doomed = asyncio.ensure_future(cancelled())
    results = await asyncio.gather(block("a", 1), block("b", 10), parent(), consume(unfinished))
    assert results[2:] == ["result", "item"] and doomed.cancel()
assert inspect.iscoroutinefunction(parent) and inspect.isasyncgenfunction(stream)
with lekha.region("outside"):
    asyncio.run(main())
""")
    expected = dict(a=3, b=30, parent=200, child=3000, stream=20002, cancelled=7, outside=200000)
    assert totals(log, "bytes_written") == expected and totals(log, "calls") == dict.fromkeys(expected, 1)
