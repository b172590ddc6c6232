"""Builds small logs for the parsers, and takes their text apart as a user's script would."""
import re

from support import logs, native
from support.logs import CLOSE, EPOCH as START, MPIIO, OPEN, POSIX, READ, STDIO, SYNC, WRITE, job  # noqa: F401
from support.tools import run

NAMES = {1: "/scratch/run/a.h5", 2: "/scratchy/b.dat", 3: "/home/c[1].txt", 9: "heatmap:POSIX"}


def record(table="posix", rank=0, **fields):
    """A row in which every number that is not given is 0."""
    zeros = {name: 0 for name, kind in native.TABLES[table].columns.values() if kind != "text"}
    return {**zeros, "rank": rank, "process": None if rank < 0 else rank, "id": 1, **fields}


def event(start, end=None, rank=0, **fields):
    return {**dict(job=0, process=rank, rank=rank, thread=100, start=start, end=start + 0.25 if end is None else end,
                   id=1, layer=POSIX, operation=WRITE, offset=0, length=10), **fields}


def make_log(path="run.lekha", jobs=None, names=NAMES, **tables):
    """A log with a process for each rank and two mounts, unless `tables` has its own."""
    mounts = [dict(job=each["job"], path=point, type=kind) for each in jobs or [job()]
              for point, kind in (("/", "ext4"), ("/scratch", "lustre"))]
    return logs.write(path, jobs, names, **dict(mounts=mounts) | tables, process=lambda rank: dict(
        host=f"node{rank}", pid=500 + rank, executable="app", ending=1, ending_code=0))


def parse(*words, **options):
    return run("lekha-parser", *words, **options).stdout


def trace(*words, **options):
    return run("lekha-dxt-parser", *words, **options).stdout


def data(text):
    return [line.split("\t") for line in text.split("\n") if line and not line.startswith(("#", "total_"))]


def values(text, counter):
    """[(rank, record id, value)] in the order printed."""
    return [(int(fields[1]), int(fields[2]), fields[4]) for fields in data(text) if fields[3] == counter]


def totals(text):
    return dict(re.findall(r"(?m)^total_(\w+): (.*)$", text))


def segments(text):
    return [line.split() for line in text.split("\n") if line.startswith(" X_")]
