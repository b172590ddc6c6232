"""The one builder of native test logs. A test gives the fields that matter to it, and the rest is filled in here."""
import zlib

from support import native

EPOCH = 1_700_000_000
BY_START, BY_ENVIRONMENT, BY_MPI = range(3)
POSIX, STDIO, MPIIO = range(3)
READ, WRITE, OPEN, CLOSE, SYNC = range(5)


def job(start=0, run_time=10.0, **fields):
    """A row of `jobs`, which begins `start` seconds after EPOCH."""
    return dict(job=0, run=7, command="app -x", uid=1000, job_id=42, start_sec=EPOCH + start, start_nsec=0,
                end_sec=EPOCH + start + int(run_time), end_nsec=0, run_time=run_time, nprocs=1, ranking=BY_START,
                finalized=1, source="lekha") | fields


def name_id(name):
    return zlib.crc32(name.encode(errors="surrogateescape"))


def tables(jobs=None, names=None, process=None, **rows):
    """Returns {table: rows} of a whole log.

    `names` is {id: name}. `process` takes a rank and returns fields; if it is given, each rank of each job gets a row
    of `processes`, unless `rows` has that table. Unless a row says otherwise, it belongs to job 0 and rank 0, and to
    the process that has the number of its rank. Text in a column of ids stands for the id of that name.
    """
    jobs, names = jobs or [job()], dict(names or {})

    def complete(table, row):
        kinds = dict(native.TABLES[table].columns.values()) if table in native.TABLES else {}
        row = {"job": 0, **row} if "job" in kinds else dict(row)
        if "rank" in kinds:
            row.setdefault("rank", 0)
            row.setdefault("process", row["rank"] if (row["rank"] or 0) >= 0 else None)
        for column, value in row.items():
            if isinstance(value, str) and kinds.get(column) == "u64":
                row[column] = name_id(value)
                names[row[column]] = value
        return row

    if process:
        rows = dict(processes=[dict(process(rank), job=each["job"], rank=rank)
                               for each in jobs for rank in range(each["nprocs"])]) | rows
    rows = {table: [complete(table, row) for row in given] for table, given in rows.items()}
    return dict(jobs=jobs, names=[dict(id=number, name=name) for number, name in names.items()], **rows)


def write(path, *parts, options=None, **named):
    """Writes what `tables` makes of the arguments, and returns the path. `options` are those of native.write."""
    return native.write(path, tables(*parts, **named), **(options or {}))


def column(rows, *names):
    """One column of the rows, or several as tuples."""
    return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows]
