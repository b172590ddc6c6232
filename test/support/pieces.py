"""Small logs of jobs and of pieces of jobs, and what lekha-merge makes of them."""
from support import logs, native
from support.logs import BY_ENVIRONMENT, BY_MPI, BY_START, EPOCH, column  # noqa: F401
from support.tools import run

DATA, HEAT = 11, 12


def piece(ranks=(0,), start=0, nsec=0, size=100, host="node", pid=1000, **job):
    """The tables of a job whose processes each write `size` bytes from 1.5 s to 2.5 s after `start`."""
    row = logs.job(start, 3.0, command="/bin/app -v", uid=5, job_id=9, start_nsec=nsec, end_nsec=nsec,
                   nprocs=max(ranks) + 1) | job
    owners = [dict(process=process, rank=rank) for process, rank in enumerate(ranks)]
    return logs.tables(
        [row], {DATA: "/data/f", HEAT: "heatmap:POSIX"},
        processes=[dict(owner, host=host, pid=pid + owner["process"], start=0.25, end=3.0, ending=1)
                   for owner in owners],
        mounts=[dict(path="/data", type="xfs")],
        modules=[dict(module="POSIX", incomplete=0)],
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


def written(tables, table="posix"):
    return sum(column(tables[table], "bytes_written"))
