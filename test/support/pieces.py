"""Small logs of jobs and of pieces of jobs, and what lekha-merge makes of them."""
from support import native
from support.tools import run

EPOCH = 1_700_000_000
BY_START, BY_ENVIRONMENT, BY_MPI = range(3)
DATA, HEAT = 11, 12


def piece(ranks=(0,), start=0, nsec=0, size=100, host="node", pid=1000, **job):
    """The tables of a job whose processes each write `size` bytes from 1.5 s to 2.5 s after `start`."""
    row = dict(job=0, run=7, command="/bin/app -v", uid=5, job_id=9, start_sec=EPOCH + start, start_nsec=nsec,
               end_sec=EPOCH + start + 3, end_nsec=nsec, run_time=3.0, nprocs=max(ranks) + 1, ranking=BY_START,
               finalized=1, source="lekha") | job
    owners = [dict(job=0, process=process, rank=rank) for process, rank in enumerate(ranks)]
    return dict(
        jobs=[row],
        processes=[dict(owner, host=host, pid=pid + owner["process"], start=0.25, end=3.0, ending=1)
                   for owner in owners],
        names=[dict(id=DATA, name="/data/f"), dict(id=HEAT, name="heatmap:POSIX")],
        mounts=[dict(job=0, path="/data", type="xfs")],
        modules=[dict(job=0, module="POSIX", incomplete=0)],
        posix=[dict(owner, id=DATA, writes=1, bytes_written=size, f_write_start_timestamp=1.5, f_write_time=1.0,
                    f_write_end_timestamp=2.5, f_read_start_timestamp=0.0) for owner in owners],
        heatmap=[dict(owner, id=HEAT, bin_width=0.1, bins=30, bin=15, bytes_read=0, bytes_written=size)
                 for owner in owners],
        trace=[dict(owner, id=DATA, start=1.5, end=2.5, layer=0, operation=1, length=size) for owner in owners])


def darshan_piece(ranks=(0,), **job):
    """The same as it would come from Darshan, which knows nothing of a process but its rank."""
    tables = piece(ranks, **dict(run=None, source="darshan", ranking=BY_MPI) | job)
    for table in ("posix", "heatmap", "trace"):
        for row in tables[table]:
            row["process"] = row["rank"]
    tables["processes"] = [dict(job=0, process=rank, rank=rank) for rank in range(tables["jobs"][0]["nprocs"])]
    return tables


def merge(*words, output="out.lekha", **options):
    """Returns the merged tables, and the messages under "said"."""
    done = run("lekha-merge", "--output", output, *words, **options)
    tables = native.read(output)
    tables["said"] = done.stderr
    return tables


def column(rows, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows]


def written(tables, table="posix"):
    return sum(column(tables[table], "bytes_written"))
