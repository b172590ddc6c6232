"""The counters of stream calls, against values worked out by hand and file sizes."""
import os
from pathlib import Path

import pytest

from support.profile import cases, pick, profile
from support.tools import program

pytestmark = pytest.mark.usefixtures("lines")


def streams(case, *arguments, **options):
    return profile(cases("streams"), case, *arguments, **options)


def test_unlocked_calls_count():
    log = streams("unlocked")
    assert pick(log.row("stdio", "in"), "reads", "bytes_read") == (4, 112)
    assert pick(log.row("stdio", "out"), "writes", "bytes_written", "flushes", "creates") == (4, 112, 1, 1)


def test_getline_counts():
    assert pick(streams("lines").row("stdio", "in"), "reads", "bytes_read", "max_byte_read") == (100, 1000, 999)


def test_a_line_with_nul_bytes_counts_whole():
    Path("in").write_bytes(b"a\0b\n\0\0\0\0\0\0\0\0\nlast\n")
    assert streams("lines_with_nul").moved("in") == (18, 0)


@pytest.mark.parametrize("last", [b"\0", b"\0\0\0", b"a\0b", b"ab\0", b"a\0\0\0\0\0\0\0b"])
@pytest.mark.parametrize("before", [0, 2, 4094])
def test_a_last_line_with_nul_bytes_and_no_newline_counts_whole(before, last):
    """After 4094 bytes, the line lies across the end of libc's buffer."""
    size = Path("in").write_bytes(b"x\n" * (before // 2) + last)
    assert pick(streams("lines_with_nul").row("stdio", "in"), "bytes_read", "max_byte_read") == (size, size - 1)


@pytest.mark.parametrize("call", ["setbuf", "setbuffer", "fcloseall"])
def test_inlined_calls_count_before_a_call_that_empties_the_buffer(call):
    row = streams("buffer_emptied", call).row("stdio", "out")
    assert pick(row, "bytes_written", "max_byte_written") == (os.path.getsize("out"), 149)


def test_reading_goes_on_after_input_that_was_purged():
    assert streams("purged", trace=True).transfers("in") == [("r", 0, 10), ("r", 256, 10)]


def test_calls_that_the_compiler_rewrites_count():
    log = streams("characters")
    assert (log.moved("in"), log.moved("out"), log.moved("direct")) == ((1000, 0), (0, 1000), (0, 5))
    assert pick(log.row("stdio", "out"), "writes", "max_byte_written") == (1000, 999)
    assert sum(row["bytes_read"] for row in log.tables["heatmap"]) == log.row("stdio", "in")["reads"] == 1000
    assert pick(log.row("stdio", "<STDOUT>"), "writes", "bytes_written") == (2, 11) and not log.rows("stdio", "<STDIN>")


@pytest.mark.parametrize("count", [1, 2, 4096, 4097, 30000])
def test_inlined_calls_count_to_the_last_byte(count):
    Path("in").write_bytes(bytes(40000))
    log = streams("inlined", count, trace=True)
    assert pick(log.row("stdio", "in"), "reads", "bytes_read", "max_byte_read") == (count, count, count - 1)
    assert pick(log.row("stdio", "out"), "writes", "bytes_written") == (count, os.path.getsize("out"))
    assert sum(length for _, _, length in log.transfers("out")) == count


def test_a_byte_pushed_back_counts_once():
    assert pick(streams("pushed_back").row("stdio", "in"), "bytes_read", "max_byte_read") == (1, 0)


@pytest.mark.parametrize("count", [100, 5000])
def test_scanf_counts_what_it_consumed(count):
    Path("in").write_text("".join(f"{number:09}\n" for number in range(count)))
    assert pick(streams("scanned").row("stdio", "in"), "reads", "bytes_read") == (count, 10 * count)


def test_scanf_keeps_its_family_and_errno():
    assert streams("scanf_is_unchanged").processes[0]["other_bytes_read"] == len("1.5s")


def test_a_stream_starts_where_its_descriptor_stands():
    log = streams("from_descriptor", trace=True)
    assert pick(log.row("stdio", "in"), "opens", "fdopens", "max_byte_read") == (1, 1, 599)
    assert log.moved("out") == (0, os.path.getsize("out")) == (0, 8000129)
    assert log.transfers("out")[1] == ("w", 128, 8000) and log.transfers("out")[-1] == ("w", 8000128, 1)


def test_fileno_is_no_open():
    log = streams("filenos")
    assert (log.total("in", "opens"), log.row("posix", "in")["filenos"]) == (1, 3)


def test_positions_follow_seeks():
    log = streams("positions", trace=True)
    assert log.transfers("in") == [("r", 900, 100), ("w", 900, 2), ("r", 0, 4), ("w", 10, 4)]
    assert pick(log.row("stdio", "in"), "seeks", "flushes", "reads", "writes") == (4, 1, 2, 2)
    assert [event["operation"] for event in log.rows("trace", "out")] == [2, 1, 3]


def test_tmpfile_counts():
    (row,) = streams("temporary").tables["stdio"]
    assert pick(row, "writes", "bytes_written", "temporary") == (1, 100, 1)


def test_streams_in_memory_are_no_io():
    assert not streams("in_memory").tables["stdio"]


def test_wide_streams_count_bytes():
    assert streams("wide").moved("out") == (os.path.getsize("out"),) * 2 == (12, 12)


def test_redirected_standard_streams_count_under_their_files_with_libcs_own_messages():
    with open("out", "w") as out, open("err", "w") as err:
        log = streams("messages", stdout=out, stderr=err, status=7)
    assert log.moved("out") == (0, 7) and log.moved("err") == (0, os.path.getsize("err"))
    assert Path("err").read_text().endswith(" 3: Operation not permitted\n" + f"{cases('streams')}: last\n")


def test_threads_on_one_stream_count_exactly():
    row = streams("threads").row("stdio", "out")
    assert pick(row, "writes", "bytes_written") == (80800, os.path.getsize("out"))


def test_single_bytes_count_exactly():
    log = streams("single_bytes", 500000)
    row = log.row("stdio", "out")
    assert sum(row["bytes_read"] + row["bytes_written"] for row in log.tables["heatmap"]) == 2000000
    assert pick(row, "writes", "bytes_written", "reads", "bytes_read") == (1000000,) * 4


def test_cpp_streams_count_once():
    log = profile(program("test/runtime/programs/streams.cpp", compiler="g++"))
    assert (log.moved("in"), log.moved("out"), log.moved("<STDOUT>")) == ((1000, 0), (0, 1000), (0, 10))
    assert log.row("posix", "in")["opens"] == 1 and not log.rows("stdio", "in")


def test_fortran_units_count():
    with open("default", "w") as default:
        log = profile(program("test/runtime/programs/units.f90", compiler="gfortran"), stdout=default)
    assert (log.moved("in"), log.moved("out")) == ((1000, 0), (0, os.path.getsize("out")))
    assert pick(log.row("posix", "default"), "writes", "bytes_written") == (1, 10)
