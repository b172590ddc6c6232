"""Builds small logs for the parsers, and takes their text apart as a user's script would."""
import re

from support import native
from support.tools import run

START = 1_700_000_000
NAMES = {1: "/scratch/run/a.h5", 2: "/scratchy/b.dat", 3: "/home/c[1].txt", 9: "heatmap:POSIX"}
POSIX, STDIO, MPIIO = range(3)
READ, WRITE, OPEN, CLOSE, SYNC = range(5)


def job(**fields):
    return dict(dict(job=0, run=7, command="app -x", uid=1000, job_id=42, start_sec=START, start_nsec=0,
                     end_sec=START + 10, end_nsec=0, run_time=10.0, nprocs=1, ranking=0, finalized=1,
                     source="lekha"), **fields)


def record(table="posix", rank=0, **fields):
    """A row in which every number that is not given is 0."""
    zeros = {name: 0 for name, kind in native.TABLES[table].columns.values() if kind != "text"}
    return {**zeros, "rank": rank, "process": None if rank < 0 else rank, "id": 1, **fields}


def event(start, end=None, rank=0, **fields):
    return {**dict(job=0, process=rank, rank=rank, thread=100, start=start, end=start + 0.25 if end is None else end,
                   id=1, layer=POSIX, operation=WRITE, offset=0, length=10), **fields}


def make_log(path="run.lekha", jobs=None, names=NAMES, options=None, **tables):
    """Adds the catalog: a process for each rank and two mounts, unless `tables` has its own."""
    jobs = jobs or [job()]
    catalog = dict(
        jobs=jobs, names=[dict(id=number, name=name) for number, name in names.items()],
        mounts=[dict(job=each["job"], path=point, type=kind) for each in jobs
                for point, kind in (("/", "ext4"), ("/scratch", "lustre"))],
        processes=[dict(job=each["job"], process=rank, rank=rank, host=f"node{rank}", pid=500 + rank, executable="app",
                        ending=1, ending_code=0) for each in jobs for rank in range(each["nprocs"])])
    return native.write(path, {**catalog, **tables}, **(options or {}))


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
