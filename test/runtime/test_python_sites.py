"""Call sites in Python. A script marks each line that a site should name with a comment, which gives its number."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from support import tools
from support.profile import cases, profile
from support.pythons import DEBIAN, each_python

READ, WRITE = 0, 1
RUNTIME, PACKAGE, USER = range(3)
# The defaults keep it working while the interpreter is finalised.
PUT = """import os
def put(name, write=os.write, open=os.open, flags=os.O_CREAT | os.O_WRONLY | os.O_APPEND):
    write(open(name, flags), b"x")
"""


def save(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def run_script(python, text, *words, **options):
    """`put` is in an installed package."""
    save("site-packages/package.py", PUT)
    save("script.py", text)
    env = {"PYTHONPATH": os.path.abspath("site-packages"), "LC_ALL": "C.UTF-8", **options.pop("env", {})}
    return profile(python, "-B", "script.py", *words, env=env, **options)


def line_of(mark, path="script.py"):
    (number,) = (number for number, line in enumerate(Path(path).read_text().splitlines(), 1)
                 if line.endswith(f"# {mark}"))
    return number


def calls(log, name, operation=WRITE):
    return [row for row in log.rows("site_calls", name) if row["operation"] == operation]


def places(log, rows):
    """(function without its class, file, line) of the sites of some rows."""
    found = (re.match(r"(?:\w+\.)*(\S+) \((.+?):(\d+)\)", log.names.get(row["site"], "")) for row in rows)
    return {match and (match[1], match[2], int(match[3])) for match in found}


def stack(log, row):
    frames, number = {frame["stack"]: frame for frame in log.tables["stack_frames"]}, row["stack"]
    while number:
        yield frames[number]
        number = frames[number]["caller"]


@each_python
def test_a_site_is_the_scripts_line_past_packages_and_the_standard_library(python):
    log = run_script(python, """
import asyncio, atexit, concurrent.futures, pathlib, threading
from package import put
class Writer:
    def __init__(self):
        put("constructor")  # constructor
    def __del__(self, put=put):
        put("finaliser")  # finaliser
def générer():
    yield put("generator")  # generator
async def task():
    await asyncio.sleep(0)
    put("coroutine")  # coroutine
def in_thread():
    pathlib.Path("thread").write_text("x")  # thread
def in_pool(name):
    for _ in range(50):
        put(name)  # pool
def at_exit():
    put("exit")  # exit
def far():
    x = 1""" + "\n" * 300 + "    x += 1\n" * 300 + """
    for x in range(2):
        put("far")  # far
        continue
writer = Writer()
list(générer()), far(), atexit.register(at_exit)
asyncio.new_event_loop().run_until_complete(task())
threading.Thread(target=in_thread).start()
concurrent.futures.ThreadPoolExecutor(2).submit(in_pool, "pool").result()
put("module")  # module
""")
    functions = dict(constructor="__init__", finaliser="__del__", generator="générer", coroutine="task",
                     thread="in_thread", pool="in_pool", exit="at_exit", far="far", module="<module>")
    assert {name: places(log, calls(log, name)) for name in functions} == {
        name: {(function, "script.py", line_of(name))} for name, function in functions.items()}


@each_python
def test_whole_stacks_agree_with_pythons_own_traceback(python):
    log = run_script(python, """
import contextlib, json, os, traceback
def report():
    os.write(fd, json.dumps([[frame.filename, frame.lineno] for frame in traceback.extract_stack()]).encode())
@contextlib.contextmanager
def managed():
    yield sorted([1], key=lambda _: [report() for _ in "x"])
fd = os.open("frames", os.O_CREAT | os.O_WRONLY)
with contextlib.ExitStack() as exits:
    exits.enter_context(managed())
""")
    (row,) = calls(log, "frames")
    frames = [(log.names[frame["file"]], frame["line"], frame["origin"]) for frame in stack(log, row)]
    expected = [(file, line, USER if file.endswith("script.py") else RUNTIME)
                for file, line in reversed(json.loads(Path("frames").read_text()))]
    assert frames == expected[frames[0] != expected[0]:] and len(frames) >= 5


@each_python
def test_lines_of_long_code_are_right_in_any_order_and_after_it_is_replaced(python):
    """Each version writes at other lines. Its table of lines overwrites the first's, as if it had got its address."""
    log = run_script(python, """
import ctypes, threading
from package import put
def compiled(version):
    lines = ["x = 0"] + [""] * (2 + version) + ["for turn in 0, 1:"]
    for step in range(24):
        lines += [" x = turn + 1"] * 40
        line = len(lines) + 1 - version
        lines += [" if (turn, version) == (%d, %d): put(who + str(%d + version))" % (step % 2, step // 8, line)]
    code = compile("\\n".join(lines), "long.py", "exec")
    return code, code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
def run(who):
    code, table = compiled(0)
    for version in range(3):
        other_table = compiled(version)[1]
        assert len(other_table) == len(table)
        ctypes.memmove(table, other_table, len(table))
        exec(code, {"put": put, "who": who, "version": version})
run("main")
threading.Thread(target=run, args=["thread"]).start()
""")
    for who in "main", "thread":
        lines = [int(path.name[len(who):]) for path in Path().glob(f"{who}[0-9]*")]
        assert len(lines) == 24
        assert {line: places(log, calls(log, f"{who}{line}")) for line in lines} == {
            line: {("<module>", "long.py", line)} for line in lines}


@each_python
def test_the_workers_of_each_start_method_have_sites(python):
    log = run_script(python, """
import multiprocessing
from package import put
def work(name):
    put(name)  # work
if __name__ == "__main__":
    put("before")
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.apply(work, [method])
""")
    for method in "fork", "spawn", "forkserver":
        assert places(log, calls(log, method)) == {("work", "script.py", line_of("work"))}


@each_python
def test_a_storm_of_imports_belongs_to_the_users_import(python):
    for number in range(60):
        save(f"site-packages/module{number}.py", f"import module{number + 1}\n" * (number < 59) + "pass\n")
    log = run_script(python, "pass\nimport module0  # import\n")
    rows = [row for number in range(60) for row in calls(log, f"site-packages/module{number}.py", READ)]
    assert places(log, rows) == {("<module>", "script.py", line_of("import"))} and len(rows) > 10


@each_python
def test_sites_outlive_a_kill(python):
    log = run_script(python, "import os, package\npackage.put('data')  # put\nos.kill(os.getpid(), 9)\n",
                     status=-signal.SIGKILL)
    assert places(log, calls(log, "data")) == {("<module>", "script.py", line_of("put"))}


@each_python
def test_signal_handlers_and_threads_that_outlast_the_interpreter_are_not_harmed(python):
    """Some writes come from a signal handler in C, and the daemons' go on through the finalisation."""
    log = run_script(python, """
import os, signal, threading
def forever(fd=os.open("daemons", os.O_CREAT | os.O_WRONLY)):
    while True:
        os.pwrite(fd, b"x", 0)
def descend(depth):
    return depth and descend(depth - 1)
import ctypes
library = ctypes.CDLL(os.environ["HANDLER"])
library.write_on_alarms()
while library.alarms() < 300:
    descend(800)
library.stop_alarms()
for _ in range(4):
    threading.Thread(target=forever, daemon=True).start()
print("done")
""", env={"HANDLER": cases("alarm_writer", "-shared", "-fPIC")})
    assert log.done.stdout == "done\n" and not log.done.stderr
    assert sum(row["calls"] for row in calls(log, "alarms")) == os.path.getsize("alarms")
    assert "descend" in {log.names.get(frame["function"]) for row in calls(log, "alarms") for frame in stack(log, row)}


def test_numpy_and_h5py_are_passed_over_and_native_frames_lie_inside_pythons():
    log = run_script(DEBIAN, """
import h5py, numpy
def checkpoint(data):
    numpy.save("array.npy", data)  # numpy
    with h5py.File("out.h5", "w") as file:
        file["pressure"] = data  # h5py
checkpoint(numpy.ones(100000))
""")
    assert ("checkpoint", "script.py", line_of("numpy")) in places(log, calls(log, "array.npy"))
    (row,) = (row for row in log.tables["site_calls"] if log.names.get(row["function"]) == "H5Dwrite")
    assert places(log, [row]) == {("checkpoint", "script.py", line_of("h5py"))}
    is_native = [frame["object"] in log.names for frame in stack(log, row)]
    assert is_native[0] and not is_native[-1] and is_native == sorted(is_native, reverse=True)


def test_an_embedded_interpreters_frames_lie_inside_its_hosts():
    flags = tools.run("pkg-config", "--cflags", "--libs", "python3-embed").stdout.split()
    save("script.py", PUT + "put('data')\n")
    log = profile(cases("embedding", *flags, "-fno-pie", "-no-pie"), "script.py")
    assert places(log, calls(log, "data")) == {("put", "script.py", 3)} and log.moved("data") == (0, 2)
    for row in calls(log, "data"):
        assert [log.names[frame["function"]] for frame in stack(log, row)] == ["put", "<module>", "run_script", "main"]
    assert {place[:2] for place in places(log, calls(log, "native"))} == {("put", "embedding.c")}


@pytest.mark.parametrize("minor", [12, 99])
def test_an_unknown_or_damaged_interpreter_gets_native_frames(minor):
    log = profile(cases("false_python", f"-DMINOR={minor}", "-rdynamic"))
    named = [row for row in calls(log, "data") if log.names.get(row["site"], "").startswith("write_often (")]
    assert log.moved("data") == (0, 800) and sum(row["calls"] for row in named) >= (800 if minor == 99 else 700)
