"""Jobs that go on while a test looks at them."""
import contextlib
import json
import subprocess

from support import native
from support.tools import BUILD, run


@contextlib.contextmanager
def running(*command, log="run.lekha"):
    """Starts a command under lekha-run. At the end it stops the job as a scheduler would."""
    words = [BUILD / "bin/lekha-run", "-o", log, "--", *map(str, command)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        try:
            yield job
        finally:
            job.terminate()


def so_far(table):
    """The rows that the job's log would have if the job ended now."""
    done = run("lekha-convert", "run.lekha", "now.lekha", status=None)
    assert done.returncode == 0 or "No such file" in done.stderr, done.stderr
    return [] if done.returncode else native.read("now.lekha", [table])[table]


def go_on(job):
    """Gives a byte to a job that waits for its standard input."""
    job.stdin.write(b"\n")
    job.stdin.flush()


def runs(*words):
    """What lekha-top shows; nothing if the job has not begun."""
    done = run("lekha-top", "--once", "--json", "--interval", 0.01, *words, status=None)
    assert done.returncode == 0 or "no job that is running" in done.stderr, done.stderr
    return json.loads(done.stdout)["runs"] if done.stdout else []


def threads(*words):
    """Each thread, with the members of its process that it does not have itself."""
    return [process | thread for each in runs(*words) for process in each["processes"] for thread in process["threads"]]
