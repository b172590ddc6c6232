"""The counters of system calls, against values worked out by hand from their definitions."""
import os
import random
from collections import Counter
from pathlib import Path

import pytest

from support.profile import cases, pick, profile
from support.tools import run

pytestmark = pytest.mark.usefixtures("lines")


def posix(case, *arguments, **options):
    return profile(cases("posix"), case, *arguments, trace=True, **options)


def test_access_patterns_have_darshans_meanings():
    log = posix("patterns")
    row = log.row("posix", "out")
    assert pick(row, "opens", "reads", "writes", "seeks", "fsyncs", "fdsyncs", "closes") == (1, 2, 5, 1, 1, 1, 1)
    assert pick(row, "bytes_read", "bytes_written", "max_byte_read", "max_byte_written") == (200, 1425, 199, 5119)
    assert pick(row, "seq_writes", "consec_writes", "seq_reads", "consec_reads", "rw_switches") == (4, 2, 1, 1, 1)
    block = os.statvfs(".").f_bsize
    unaligned = sum(offset % block > 0 for offset in (0, 100, 200, 400, 4096, 0, 100))
    assert pick(row, "mem_not_aligned", "file_alignment", "file_not_aligned", "mode") == (1, block, unaligned, 0o644)
    assert [pick(row, f"stride{n}_stride", f"stride{n}_count") for n in (1, 2, 3)] == [(3595, 1), (100, 1), (0, 0)]
    assert [pick(row, f"access{n}_access", f"access{n}_count") for n in (1, 2, 3)] == [(100, 5), (1024, 1), (101, 1)]
    assert not log.rows("posix", "missing")


def test_the_trace_and_the_times_tell_one_story():
    log = posix("patterns")
    row, events = log.row("posix", "out"), log.rows("trace", "out")
    assert [event["operation"] for event in events] == [2, 1, 1, 1, 1, 1, 0, 0, 4, 4, 3]
    assert {event["thread"] for event in events} == {log.processes[0]["pid"]}
    times = [time for event in events for time in pick(event, "start", "end")]
    assert 0 < times[0] and times == sorted(times) and times[-1] <= log.job["run_time"]

    def close_to(value):
        return pytest.approx(value, abs=1e-6)

    reads, writes = events[6:8], events[1:6]
    assert row["f_open_start_timestamp"] == close_to(events[0]["start"])
    assert row["f_write_end_timestamp"] == close_to(writes[-1]["end"])
    assert row["f_close_end_timestamp"] == close_to(events[-1]["end"])
    assert row["f_read_time"] == close_to(sum(event["end"] - event["start"] for event in reads))
    assert row["f_write_time"] == close_to(sum(event["end"] - event["start"] for event in writes + events[8:10]))
    assert row["f_max_write_time"] == close_to(max(event["end"] - event["start"] for event in writes))


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_the_heatmap_and_the_clock_follow_real_time(clock):
    log = posix("paced", env={"LEKHA_CLOCK": clock})
    first, second = (event for event in log.rows("trace", "out") if event["length"])
    assert 0.35 <= second["start"] - first["end"] <= log.job["run_time"]
    bins = log.rows("heatmap", "heatmap:POSIX")
    assert sum(row["bytes_written"] for row in bins) == 1024 and bins[0]["bin_width"] == 0.1
    assert first["start"] - 0.001 <= (bins[0]["bin"] + 1) * 0.1 and bins[0]["bin"] * 0.1 <= first["end"] + 0.001
    assert second["start"] - 0.001 <= (bins[-1]["bin"] + 1) * 0.1 and bins[-1]["bin"] * 0.1 <= second["end"] + 0.001
    assert abs(log.job["start_sec"] + log.job["start_nsec"] / 1e9 + second["end"] - os.stat("out").st_mtime) < 0.05 + (
        second["end"] - second["start"])


@pytest.mark.parametrize("seed", range(6))
def test_long_runs_of_like_transfers_count_as_the_definitions_say(seed):
    pick_one = random.Random(seed).choice
    runs = [(pick_one([0, 1]), size, pick_one([-1, 0, 4096, 77]), size + pick_one([0, 0, 100, 4096]),
             pick_one([1, 9, 1500]))
            for size in (pick_one([64, 100, 1024, 4096]) for _ in range(8))]
    expected, sizes, strides = Counter(), Counter(), Counter()
    cursor, last, highest, before = 0, [0, 0], [0, 0], None
    for side, size, first, distance, count in runs:
        for number in range(count):
            offset = cursor if first < 0 else first + number * distance
            cursor += size * (first < 0)
            kind = ("reads", "writes")[side]
            expected.update({kind: 1, ("bytes_read", "bytes_written")[side]: size, f"seq_{kind}": offset > last[side],
                             f"consec_{kind}": offset == last[side] + 1, "rw_switches": before not in (None, side),
                             "file_not_aligned": offset % os.statvfs(".").f_bsize > 0,
                             "mem_not_aligned": number % 300 == 299})
            sizes[size] += 1
            strides[offset - last[side] - 1] += offset > last[side] + 1 and last[side] > 0
            last[side], highest[side], before = offset + size - 1, max(highest[side], offset + size - 1), side
    log = profile(cases("posix"), "runs", *(word for run in runs for word in run), status=-9)
    row = log.row("posix", "out")
    assert {column: row[column] for column in expected} == expected
    assert list(pick(row, "max_byte_read", "max_byte_written")) == highest
    for name, tally in (("access", sizes), ("stride", +strides)):
        best = sorted(tally.items(), key=lambda item: item[::-1], reverse=True)[:4]
        assert [pick(row, f"{name}{n + 1}_{name}", f"{name}{n + 1}_count") for n in range(len(best))] == best
    assert sum(row["bytes_written"]
               for row in log.tables["heatmap"]) == expected["bytes_written"] + os.path.getsize("other")


def test_size_bins_have_inclusive_upper_edges():
    edges = {"0_100": 100, "100_1k": 1 << 10, "1k_10k": 10 << 10, "10k_100k": 100 << 10, "100k_1m": 1 << 20,
             "1m_4m": 4 << 20, "4m_10m": 10 << 20}
    row = posix("sizes", 0, *(edge + more for edge in edges.values() for more in (0, 1))).row("posix", "out")
    assert [row[f"size_write_{name}"] for name in edges] == [2] * 7 and row["size_write_10m_100m"] == 1


@pytest.mark.parametrize("distinct, inexact", [(32, 0), (5000, 1)])
def test_a_common_size_is_found_however_late_it_comes(distinct, inexact):
    row = posix("common_size_comes_late", distinct).row("posix", "out")
    assert pick(row, "access1_access", "access1_count", "top_four_inexact") == (8000, 1000, inexact)


@pytest.mark.parametrize("flags", [[], ["-D_FORTIFY_SOURCE=2"], ["-D_FILE_OFFSET_BITS=64"], ["-O0"],
                                   ["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"]], ids=" ".join)
def test_every_build_of_a_program_counts_alike(flags):
    log = profile(cases("posix", *flags), "every_build")
    assert pick(log.row("posix", "in"), "opens", "reads", "bytes_read", "stats") == (2, 2, 200, 1)
    assert pick(log.row("stdio", "in"), "opens", "reads", "bytes_read", "seeks") == (1, 2, 110, 1)
    for name in ("out", "<STDOUT>"):
        assert pick(log.row("stdio", name), "opens", "writes", "bytes_written") == (1, 1, 5)


def test_the_stat_family_is_counted_and_timed():
    log = posix("stats")
    row = log.row("posix", "in")
    assert log.processes[0]["folder_stats"] == 1 and log.processes[0]["folder_stat_time"] > 0
    assert row["stats"] == 5 and 0 < row["f_stat_time"] < row["f_meta_time"]


def test_copies_within_the_kernel_count_on_both_files():
    log = posix("kernel_copies")
    assert log.transfers("in") == [("r", 0, 100), ("r", 100, 100), ("r", 200, 100), ("r", 700, 50)]
    assert log.transfers("out") == [("w", 0, 100), ("w", 100, 100), ("w", 200, 100), ("w", 300, 10)]
    assert log.transfers("far") == [("w", 2000, 50)]


def test_a_mapping_is_counted_with_its_length():
    assert pick(posix("mapping").row("posix", "in"), "mmaps", "bytes_mapped", "bytes_read") == (1, 1000, 0)


def test_renames_link_the_names():
    log = posix("renames")
    rows = [log.row("posix", name) for name in ("in", "second", "third")]
    assert [pick(row, "rename_sources", "rename_targets", "renamed_from") for row in rows] == [
        (1, 0, 0), (1, 1, rows[0]["id"]), (0, 1, rows[1]["id"])]


def test_inherited_descriptors_count_under_their_files_from_where_they_stand():
    Path("log").write_text("x" * 50)
    log = profile("sh", "-c", 'exec "$0" inherited <in >out 9>>log', cases("posix"), trace=True)
    assert [log.transfers(name) for name in ("in", "out", "log")] == [[("r", 0, 100)], [("w", 0, 100)],
                                                                      [("w", 50, 100)]]


def test_appending_lands_at_the_end():
    log = posix("append")
    assert log.transfers("in") == [("w", 1000, 100), ("w", 1100, 100), ("w", 1200, 10)]
    assert log.row("stdio", "in")["max_byte_written"] == 1199 and os.path.getsize("in") == 1210


def test_each_open_has_a_cursor_that_explicit_offsets_leave_alone():
    log = posix("cursors")
    assert log.transfers("out") == [("w", 5000, 100), ("w", 0, 100)]
    assert pick(log.row("posix", "out"), "seq_writes", "consec_writes") == (1, 0)
    assert [offset for _, offset, _ in log.transfers("in")] == [0, 0, 0, 100, 200]
    assert pick(log.row("posix", "empty"), "writes", "max_byte_written") == (1, 0)


def test_duplicates_share_a_cursor():
    row = posix("duplicates").row("posix", "out")
    assert pick(row, "opens", "dups", "consec_writes", "max_byte_written") == (3, 2, 2, 299)


def test_a_reused_number_is_not_charged_to_the_old_file():
    log = posix("reused_numbers")
    assert log.moved("out") == log.moved("other") == (0, 0)
    assert pick(log.processes[0], "other_bytes_read", "other_bytes_written", "excluded_bytes_written") == (400, 400,
                                                                                                           100)


def test_a_file_has_one_name_however_it_is_reached():
    log = posix("names")
    assert pick(log.row("posix", "in"), "opens", "bytes_read") == (4, 40) and not log.rows("posix", "link")
    assert [log.moved(name)[1] for name in ("e/b", "same", "d/same", "e/same")] == [1, 1, 2, 4]
    assert pick(log.row("posix", "e"), "mkdirs", "opens", "directory_reads") == (1, 1, len([".", "..", "b", None]))


def test_any_bytes_may_be_in_a_name():
    name = "a b\t\"c\"\n\udcff (deleted)"
    assert profile("cp", "in", name).moved(name) == (0, 1000)


def test_a_link_into_another_mount_gives_that_mount():
    target = Path(f"/dev/shm/lekha-test-{os.getpid()}")
    os.symlink(target, "link")
    try:
        profile("dd", "if=in", "of=link", env={"LEKHA_EXCLUDE_DIRS": "/proc/,/usr/"})
    finally:
        target.unlink()
    kind = run("stat", "-f", "-c", "%T", "/dev/shm").stdout.strip()
    assert f"\tPOSIX_BYTES_WRITTEN\t1000\t{target}\t/dev/shm\t{kind}\n" in run("lekha-parser", "run.lekha").stdout


def test_a_file_without_a_name_keeps_its_mode_and_its_bytes():
    (row,) = [row for row in posix("nameless_file").tables["posix"] if row["writes"]]
    assert pick(row, "bytes_written", "mode", "temporary") == (100, 0o640, 1)


def test_files_that_come_and_go_are_counted_timed_and_flagged():
    log = posix("short_lives")
    for number in range(100):
        row = log.row("posix", f"t{number}")
        assert pick(row, "creates", "fallocates", "truncates", "unlinks", "temporary") == (1, 1, 1, 1, 1)
        assert min(pick(row, "f_open_time", "f_fallocate_time", "f_truncate_time", "f_unlink_time")) > 0
    assert pick(log.row("posix", "in"), "unlinks") == (1,)


def test_system_calls_by_number_count_too():
    assert posix("by_number").transfers("out") == [("w", 0, 100), ("r", 10, 30)]


def test_threads_on_one_descriptor_count_exactly():
    log = posix("threads")
    row, events = log.row("posix", "out"), [event for event in log.rows("trace", "out") if event["length"]]
    assert pick(row, "writes", "bytes_written", "access1_count") == (40000, os.path.getsize("out"), 40000)
    assert sorted(event["offset"] for event in events) == list(range(0, 320000, 8))
    assert len({event["thread"] for event in events}) == 8
    assert row["f_max_write_time"] <= row["f_write_time"] <= log.job["run_time"]


def test_overlapping_calls_count_their_time_once():
    log = posix("overlap")
    row, reads = log.row("posix", "fifo"), [event for event in log.rows("trace", "fifo") if event["operation"] == 0]
    whole = max(event["end"] for event in reads) - min(event["start"] for event in reads)
    assert row["reads"] == 4 and row["f_max_read_time"] <= row["f_read_time"] <= whole + 1e-6
