"""Logs with chosen counters, their reports, and commands on a terminal."""
import json
import os
import pty
import subprocess

from support import logs, native
from support.tools import BUILD, run

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def job_log(path="in.lekha", ranks=4, hosts=1, job=None, **tables):
    """A run of 100 s. A row gives names in place of ids; by default its file is /data/f."""
    def with_file(table, rows):
        has_id = ("id", "u64") in native.TABLES[table].columns.values()
        return [{"id": "/data/f", **row} if has_id else row for row in rows]

    about = logs.job(run_time=100.0, run=logs.name_id(str(path)), component="app", command="./app", uid=None, job_id=7,
                     nprocs=ranks, start_nsec=1, end_sec=None, end_nsec=None, ranking=logs.BY_MPI)
    return logs.write(path, [about | (job or {})], **{table: with_file(table, rows) for table, rows in tables.items()},
                      process=lambda rank: dict(host=f"node{rank % hosts}", pid=100 + rank))


def each(count=4, **row):
    """The same row for each of so many ranks; {} in the file's name stands for the rank."""
    return [dict(row, rank=rank) | ({"id": row["id"].format(rank)} if "id" in row else {}) for rank in range(count)]


def report(*words, **options):
    return json.loads(run("lekha-report", "--json", *words, **options).stdout)


def table_rows(text, heading):
    """The rows of the table under a heading, without its head, each split into cells."""
    part = text.split("\n" + heading, 1)[1].split("\n\n")[0]
    return [[cell.strip() for cell in line.split("  ") if cell.strip()] for line in part.splitlines()[2:]]


def on_terminal(name, *words, streams=("stdout", "stderr"), env=None, status=0, feed=None):
    """What a command shows on a terminal. `feed` is given its standard input, and the terminal to watch."""
    screen, terminal = pty.openpty()
    ends = {stream: terminal if stream in streams else subprocess.DEVNULL for stream in ("stdout", "stderr")}
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([BUILD / "bin" / name, *map(str, words)], stdin=subprocess.PIPE, **ends,
                          env=environment | (env or {})) as process, open(screen, "rb", buffering=0) as display:
        os.close(terminal)
        if feed:
            feed(process.stdin, display)
        process.stdin.close()
        shown = b""
        try:
            while part := display.read(1 << 16):
                shown += part
        except OSError:  # The last writer has closed the terminal.
            pass
    assert process.returncode == status, shown
    return shown.decode().replace("\r\n", "\n")
