"""Runs the ranks of a launch by hand, each with the variables that a launcher would give it."""
import os
import subprocess
from pathlib import Path

from support.profile import preload
from support.tools import BUILD, run

PACK = BUILD / "lib/lekha/lekha-pack"


def node(number):
    """The spool folder of a node. These lie outside the test's own folder."""
    folder = Path(os.environ["LEKHA_SPOOL"], f"node{number}")
    folder.mkdir(exist_ok=True)
    return folder


def spools_of_nodes():
    return sorted(Path(os.environ["LEKHA_SPOOL"]).rglob("*.spool"))


def slurm_task(rank, ranks, on=0, log="run.lekha", **settings):
    return preload(log, SLURM_JOB_ID=5, SLURM_STEP_ID=0, SLURM_PROCID=rank, SLURM_NTASKS=ranks, LEKHA_SPOOL=node(on),
                   **settings)


def writer(size, then=""):
    """A command of one process that writes `size` bytes to the file `out`."""
    return ["sh", "-c", f"printf %{size}s x >>out; {then}"]


def start_writer(size, env, wrapper=()):
    """Returns once the bytes are written. The process ends when its input is closed, as by `communicate`."""
    process = subprocess.Popen([*map(str, wrapper), *writer(size, "echo; read -r line; true")], text=True,
                               env={**os.environ, **{name: str(value) for name, value in env.items()}},
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == "\n"
    return process


def killed_writer(size, env):
    """Returns the spool that it leaves."""
    before = set(spools_of_nodes())
    run(*writer(size, "kill -9 $$"), env=env, status=-9)
    (spool,) = set(spools_of_nodes()) - before
    return spool


def written(log):
    """The sorted pairs of a rank and the bytes that it wrote to `out`, in a log of any format."""
    lines = [line.split("\t") for line in run("lekha-parser", "--per-rank", log).stdout.splitlines()]
    return sorted((int(line[1]), int(line[4])) for line in lines
                  if line[3:4] == ["POSIX_BYTES_WRITTEN"] and line[5].endswith("/out"))
