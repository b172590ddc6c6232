"""Logs with chosen counters, their reports, and commands on a terminal."""
import json
import os
import pty
import subprocess
import zlib

from support import native
from support.pieces import BY_MPI, EPOCH
from support.tools import BUILD, run

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
NAMED = ("id", "function", "site", "file_rec_id")


def job_log(path="in.lekha", ranks=4, hosts=1, job=None, **tables):
    """A run of 100 s. A row gives names in place of ids; by default its file is /data/f and its rank 0."""
    names = {}

    def complete(table, row):
        if table in ("modules", "notices", "metadata"):
            return dict(row, job=0)
        row = {"job": 0, "rank": 0, **({} if table.startswith("mpi_") else {"id": "/data/f"}), **row}
        for key in row.keys() & NAMED:
            number = zlib.crc32(row[key].encode(errors="surrogateescape"))
            names[number], row[key] = row[key], number
        return dict(row, process=row["rank"] if row["rank"] >= 0 else None)

    tables = {table: [complete(table, row) for row in rows] for table, rows in tables.items()}
    about = dict(job=0, run=zlib.crc32(str(path).encode()), component="app", command="./app", job_id=7, nprocs=ranks,
                 start_sec=EPOCH, start_nsec=1, run_time=100.0, ranking=BY_MPI, finalized=1, source="lekha")
    processes = [dict(job=0, process=rank, rank=rank, host=f"node{rank % hosts}", pid=100 + rank)
                 for rank in range(ranks)]
    return native.write(path, dict(jobs=[about | (job or {})], processes=processes,
                                   names=[dict(id=number, name=name) for number, name in names.items()], **tables))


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
