"""Both parsers on input that is no log or is damaged, and on output that fails."""
import os
import signal
from pathlib import Path

import pytest

from support import native
from support.listing import data, event, make_log, record, segments, totals
from support.tools import run

pytestmark = pytest.mark.parametrize("parser", ["lekha-parser", "lekha-dxt-parser"])


def rows_printed(parser, text):
    return len(segments(text)) if "dxt" in parser else len(data(text)) / 86


def table_of(parser):
    return "trace" if "dxt" in parser else "posix"


def log_of_three_chunks(parser):
    rows = [event(i) if "dxt" in parser else record(id=100 + i, reads=1) for i in range(30)]
    path = make_log(options=dict(chunk_rows=10), **{table_of(parser): rows})
    content = path.read_bytes()
    table = native.TABLES[table_of(parser)]
    return path, content, [chunk for chunk in native.chunks(content) if chunk.table == table.id]


@pytest.mark.parametrize("content, cause", [(b"", "empty"), (b"hello\n" * 99, "not a log"), (bytes(5000), "not a log"),
                                            (None, "No such file")], ids=["empty", "text", "zeros", "missing"])
def test_what_is_no_log_gets_one_line_with_its_name_and_the_cause(parser, content, cause):
    if content is not None:
        Path("x.lekha").write_bytes(content)
    done = run(parser, "x.lekha", status=1)
    assert done.stderr.count("\n") == 1 and "x.lekha" in done.stderr and cause in done.stderr and not done.stdout


def test_a_newer_major_version_is_refused(parser):
    done = run(parser, make_log(options=dict(version=(2, 0))), status=1)
    assert done.stderr.count("\n") == 1 and "run.lekha" in done.stderr and "2.0" in done.stderr and not done.stdout


def test_a_cut_log_yields_its_whole_chunks(parser):
    path, content, chunks = log_of_three_chunks(parser)
    for cut in (5, 32, chunks[0].end - 1, chunks[0].end, chunks[2].at + 50, len(content) - 1):
        path.write_bytes(content[:cut])
        done = run(parser, path, status=3)
        assert rows_printed(parser, done.stdout) == 10 * sum(chunk.end <= cut for chunk in chunks)
        assert "run.lekha" in done.stderr


def test_rows_are_printed_although_the_header_and_the_catalog_are_lost(parser):
    path, content, chunks = log_of_three_chunks(parser)
    path.write_bytes(bytes(chunks[0].at) + content[chunks[0].at:])
    text = run(parser, path, status=3).stdout
    assert rows_printed(parser, text) == 30 and "(null)" in text and "# exe:" not in text


def test_damage_met_under_views_is_named_once_and_stays_out_of_totals(parser):
    path, content, chunks = log_of_three_chunks(parser)
    path.write_bytes(content[:chunks[1].end - 4] + b"oops" + content[chunks[1].end:])
    done = run(parser, "--rank", "0", *([] if "dxt" in parser else ["--all"]), path, status=3)
    assert rows_printed(parser, done.stdout) == 20 and done.stderr.count("\n") == 1
    assert "write_count: 20," in done.stdout if "dxt" in parser else totals(done.stdout)["POSIX_READS"] == "20"


def test_a_full_disk_is_reported_and_a_closed_pipe_is_not(parser):
    path = log_of_three_chunks(parser)[0]
    with open("/dev/full", "w") as full:
        assert "No space left" in run(parser, path, stdout=full, status=1).stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert run(parser, path, stdout=writer, status=-signal.SIGPIPE).stderr == ""
    os.close(writer)


@pytest.mark.parametrize("words", [[], ["a", "b"], ["--module", "POSIKS", "a"], ["--module", "", "a"],
                                   ["--rank", "5-2", "a"], ["--rank", "x", "a"], ["--time", "5", "a"],
                                   ["--time", "5:1", "a"], ["--time", "nan:", "a"], ["--time", "1,5:2", "a"]])
def test_wrong_usage_is_told_before_anything_is_read(parser, words):
    assert "--help" in run(parser, *words, status=2).stderr
