"""The workflow summary and the report count the calls of each interface alike."""
import pytest

from support.exports import pairs, summary
from support.pieces import EPOCH
from support.reports import job_log, report


@pytest.mark.parametrize("table, counters", [
    ("posix", dict(reads=7)),
    ("stdio", dict(reads=7)),
    ("mpiio", dict(indep_reads=1, coll_reads=2, split_reads=1, nb_reads=3)),
    ("dfs", dict(reads=5, readxs=2, nb_reads=3)),
    ("posix_streams", dict(reads=1, freads=6)),
])
def test_each_read_counts_once(table, counters):
    job_log("a.lekha", job=dict(component="a"), posix=[dict(writes=1, bytes_written=700)])
    job_log("b.lekha", job=dict(component="b", start_sec=EPOCH + 200), **{table: [dict(counters, bytes_read=700)]})
    assert pairs(summary("a.lekha", "b.lekha")) == {("a", "b"): (["/data/f"], 7, 700)}
    assert report("b.lekha")["files"][0]["calls"] == 7
