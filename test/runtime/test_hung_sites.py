"""A call that hangs inside a library or a binding is shown at the line of the program that led to it."""
import os
import signal
from pathlib import Path

import pytest

from support import live
from support.mpi import OPEN_MPI
from support.profile import spools
from support.reports import report
from support.tools import program, run
from support.waiting import eventually, stays_asleep

PYTHON = "/usr/bin/python3"
# A thread's first 512 calls of a kind have their stack taken before they start.
FEW, MANY = 300, 3000


def hung_site(function, is_stuck, *command):
    """The site in the log, after checking that lekha-top showed the same. `is_stuck` knows the call that hangs."""
    def stuck_threads():
        return [row for row in live.threads("run.lekha") if row["function"] == function]

    with live.running(*command):
        eventually(lambda: [row for row in stuck_threads() if row["seconds"] > 0.2 and is_stuck(row)])
        (seen,) = stuck_threads()
        os.kill(seen["pid"], signal.SIGKILL)
    eventually(lambda: os.path.exists("run.lekha") and not spools())
    (logged,) = [row for row in report("run.lekha")["in_flight"] if row["function"] == function]
    assert logged["site"] == seen["site"] and f"  {seen['site']}\n" in run("lekha-report", "run.lekha").stdout
    return logged["site"]


def mpi4py_site(steps, body):
    """Rank 1 answers all but the last receive, which the tag tells from an earlier one that is only slow."""
    Path("script.py").write_text(f"""from mpi4py import MPI
import time
world, data, steps = MPI.COMM_WORLD, bytearray(8), {steps}
if world.rank:
    for step in range(steps - 1):
        world.Send(data, 0, step)
    time.sleep(600)
time.sleep(0.05)
for step in range(steps):
{body}
""")
    return hung_site("MPI_Recv", lambda row: [party["tag"] for party in row["waits_for"]] == [steps - 1],
                     *OPEN_MPI.command(2, PYTHON, "script.py"))


def test_an_early_call_of_mpi4py_has_its_very_line():
    body = "    if step < steps - 1: world.Recv(data, 1, step)\n    else: world.Recv(data, 1, step)"
    assert mpi4py_site(FEW, body) == "<module> (script.py:11)"


def test_a_later_one_has_the_lines_of_the_calls_like_it():
    site = mpi4py_site(MANY, "    if step % 2: world.Recv(data, 1, step)\n    else: world.Recv(data, 1, step)")
    odd, even = "<module> (script.py:10)", "<module> (script.py:11)"
    assert site in (odd, f"probably {odd} or {even}", f"probably {even} or {odd}")


def is_asleep(row):
    return stays_asleep(row["pid"], 0)


def locking_site(steps, file):
    """The last lock of the loop hangs if it is on `waiter`, and else the one after the loop."""
    Path("script.py").write_text(f"""import fcntl, os
holder, waiter, other = (os.open(name, os.O_CREAT | os.O_RDWR) for name in ("lock", "lock", "other"))
os.system("flock -s %d" % os.dup2(holder, 9))
for step in range({steps}):
    fcntl.flock({file}, fcntl.LOCK_EX if step == {steps} - 1 else fcntl.LOCK_SH)
fcntl.flock(waiter, fcntl.LOCK_EX)
""")
    return hung_site("lock", is_asleep, PYTHON, "script.py")


@pytest.mark.parametrize("steps, file, wanted", [(FEW // 3, "other", "<module> (script.py:6)"),
                                                 (MANY, "waiter", "<module> (script.py:5)")])
def test_a_scripts_system_call_has_its_line(steps, file, wanted):
    assert locking_site(steps, file) in (wanted, f"probably {wanted}")


def test_it_is_never_put_on_a_line_that_used_another_file():
    assert "script.py:5" not in locking_site(MANY, "other")


def test_a_call_from_an_installed_library_has_the_line_that_called_that():
    Path("site-packages").mkdir()
    Path("library.c").write_text("#include <sys/file.h>\nint take(int fd, int how) { return !flock(fd, how); }\n")
    run("cc", "-O1", "-shared", "-fPIC", "-o", "site-packages/libtake.so", "library.c")
    Path("app.c").write_text(f"""#include <fcntl.h>
#include <sys/file.h>
int take(int fd, int how);
int main(void) {{
    int holder = open("lock", O_CREAT | O_RDWR, 0600), waiter = open("lock", O_RDWR), taken = !flock(holder, LOCK_SH);
    for (volatile int step = 0; step <= {MANY}; step++)
        taken += take(waiter, step < {MANY} ? LOCK_SH : LOCK_EX);
    return taken;
}}
""")
    app = program(Path("app.c").resolve(), Path("site-packages/libtake.so").resolve())
    assert hung_site("lock", is_asleep, app) in ("main (app.c:7)", "probably main (app.c:7)")
