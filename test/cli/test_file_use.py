"""The workflow summary and the report count the calls, bytes and time of each interface alike."""
import pytest

from support.exports import pairs, summary
from support.pieces import EPOCH
from support.reports import MIB, job_log, report


@pytest.mark.parametrize("table, counters", [
    ("posix", dict(reads=7)),
    ("stdio", dict(reads=7)),
    ("mpiio", dict(indep_reads=1, coll_reads=2, split_reads=1, nb_reads=3)),
    ("dfs", dict(reads=5, readxs=2, nb_reads=3)),
    ("daos", dict(obj_fetches=1, array_reads=2, kv_gets=4)),
    ("posix_streams", dict(reads=1, freads=6)),
    ("h5d", dict(id="/data/f:/set", file_rec_id="/data/f", reads=7)),
    ("pnetcdf_var", dict(id="/data/f:var", file_rec_id="/data/f", indep_reads=1, coll_reads=2, nb_reads=4)),
])
def test_each_read_counts_once(table, counters):
    job_log("a.lekha", job=dict(component="a"), posix=[dict(writes=1, bytes_written=700)])
    job_log("b.lekha", job=dict(component="b", start_sec=EPOCH + 200), **{table: [dict(counters, bytes_read=700)]})
    assert pairs(summary("a.lekha", "b.lekha")) == {("a", "b"): (["/data/f"], 7, 700)}
    assert report("b.lekha")["files"][0]["calls"] == 7


def written(seconds, **fields):
    return dict(bytes_written=MIB, f_write_time=seconds, **fields)


@pytest.mark.parametrize("tables, seconds, size", [
    (dict(h5d=[written(9.0, id="/data/f:/set", file_rec_id="/data/f")], mpiio=[written(5.0)], posix=[written(4.0)]),
     9, MIB),
    (dict(mpiio=[written(2.0)], posix=[written(4.0)], stdio=[written(1.0)]), 5, 2 * MIB),
    (dict(dfs=[written(3.0)], daos=[written(2.0), written(0.5, id="a directory")]), 3, MIB),
], ids=["library", "stream", "objects"])
def test_both_count_time_and_bytes_once_through_the_layers(tables, seconds, size):
    log = job_log(ranks=1, **tables)
    total, (component,) = report(log)["total"], summary(log)["Workflow metadata"]["Workflow Component"]
    assert (total["io_seconds"], total["bytes_written"]) == (seconds, size)
    assert (component["aggr_io_time"], component["aggr_io_write_bytes"]) == (seconds * 1e6, size)
