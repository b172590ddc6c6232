"""Folders of many small logs, and the indexes made of them."""
import json
import os
import sqlite3
from contextlib import closing

from support import logs
from support.tools import run

TABLES = ("job_totals", "job_filesystems", "job_files", "job_findings")


def write_job(path, number, files=None, seconds=1.0, **job):
    """A job of one process that wrote `files`, which is {path: bytes}, in `seconds` for each."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    files = files or {f"/scratch/out{number}": 1000 + number}
    row = logs.job(**dict(start=100 * number, run=number + 1, job_id=number) | job)
    return logs.write(path, [row], process=lambda rank: dict(host="node", pid=number + 1, start=0.0,
                                                             end=row["run_time"], ending=1),
                      mounts=[dict(path="/scratch", type="lustre"), dict(path="/home", type="nfs")],
                      posix=[dict(id=name, opens=1, writes=1, reads=0, bytes_read=0, bytes_written=size,
                                  f_write_time=seconds) for name, size in files.items()])


def index(*inputs, output="site.db", **options):
    return run("lekha-index", "-o", output, *inputs, **options)


def select(sql, path="site.db"):
    """The rows as Python's own SQLite reads them."""
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def contents(path="site.db"):
    """Every derived row, with its job's start in place of the number, which depends on the order of indexing."""
    return {table: sorted((row[:1] + row[2:] for row in select(
        f"SELECT t.start, r.* FROM {table} r JOIN job_totals t USING (job)", path)), key=repr) for table in TABLES}


def query(sql, *inputs, **options):
    return [tuple(row.values()) for row in json.loads(run("lekha-query", "--json", sql, *inputs, **options).stdout)]
