"""Small logs for tests of the HTML page, and the pages of them."""
import json
import re
from pathlib import Path

from support import logs
from support.logs import WRITE
from support.tools import run

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
FILE, OTHER, HEATMAP, LABEL = 1, 2, 3, 4
NAMES = {FILE: "/data/out", OTHER: "/data/in", HEATMAP: "heatmap:POSIX", LABEL: "residual"}


def job(number=0, **fields):
    return logs.job(job=number, run=number + 1, component="app", command="app --go", nprocs=4,
                    ranking=logs.BY_MPI) | fields


def own(rank, job=0, **fields):
    return dict(job=job, process=rank, rank=rank, **fields)


def use(rank, file=FILE, **fields):
    return own(rank, **dict(id=file, reads=0, writes=0, bytes_read=0, bytes_written=0, f_read_time=0.0,
                            f_write_time=0.0, f_meta_time=0.0) | fields)


def call(rank, start, end, offset, length, operation=WRITE, file=FILE):
    return own(rank, start=start, end=end, id=file, layer=0, operation=operation, offset=offset, length=length)


def cell(rank, number, read, written, **fields):
    return own(rank, id=HEATMAP, bin_width=1.0, bins=10, bin=number, bytes_read=read, bytes_written=written, **fields)


def write_log(jobs=None, names=NAMES, path="in.lekha", **tables):
    return logs.write(path, jobs or [job()], names, **tables)


def make_page(*inputs, status=0, path="out.html"):
    run("lekha-report", "--html", path, *inputs, status=status)
    return Path(path)


def data_of(page="out.html"):
    return json.loads(re.search('json">(.*)</script>', Path(page).read_text())[1])
