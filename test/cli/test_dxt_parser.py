"""The lines of lekha-dxt-parser."""
import random
import re
from operator import itemgetter

import pytest

from support.listing import CLOSE, MPIIO, OPEN, READ, STDIO, WRITE, event, job, make_log, record, segments, trace
from support.tools import run

LINE = "%8s%8d%7s%9d%16d%16d%12.4f%12.4f"
group_of = itemgetter("layer", "rank", "id")


def test_a_record_is_in_darshans_lines():
    text = trace(make_log(trace=[event(1.0, operation=READ, offset=4096), event(2.00005),
                                 event(3.0, layer=MPIIO, offset=None)]))
    assert (f"# {'*' * 51}\n# DXT_POSIX module data\n# {'*' * 51}\n\n"
            "# DXT, file_id: 1, file_name: /scratch/run/a.h5\n# DXT, rank: 0, hostname: node0\n"
            "# DXT, write_count: 1, read_count: 1\n# DXT, mnt_pt: /scratch, fs_type: lustre\n"
            "# Module    Rank  Wt/Rd  Segment          Offset       Length    Start(s)      End(s)\n"
            + LINE % ("X_POSIX", 0, "write", 0, 0, 10, 2.00005, 2.25005) + "   \n"
            + LINE % ("X_POSIX", 0, "read", 0, 4096, 10, 1, 1.25) + "   \n") in text
    assert text.endswith(LINE % ("X_MPIIO", 0, "write", 0, -1, 10, 3, 3.25) + "\n")


def test_close_times_and_repeated_lengths_are_rounded_and_aligned_as_printf_does():
    chance = random.Random(2)
    times = sorted(base + chance.randrange(400) * 5e-6 for base in (-0.001, 0, 9.999, 9999.999, 999999.999, 1e8)
                   for _ in range(600))
    lengths = [chance.choice([0, 0, 7, 7, 10**8, 10**15, 10**17]) for _ in times]
    log = make_log(options=dict(ticks_per_second=0),
                   trace=[event(time, time, length=length) for time, length in zip(times, lengths)])
    assert [line for line in trace(log).split("\n") if line.startswith(" X_")] == [
        LINE % ("X_POSIX", 0, "write", number, 0, length, time, time) + "   "
        for number, (time, length) in enumerate(zip(times, lengths))]


def test_events_go_by_layer_rank_and_file_with_writes_first_in_order_of_completion():
    chance = random.Random(1)
    events = [event(0.0, chance.randrange(40), chance.randrange(3), offset=i, id=chance.choice([1, 2]),
                    layer=chance.choice([0, MPIIO]), operation=chance.choice([READ, WRITE])) for i in range(3000)]
    groups = list(dict.fromkeys(map(group_of, events)))
    groups.sort(key=lambda group: group[:2])
    wanted = sorted(events, key=lambda each: (groups.index(group_of(each)), each["operation"] == READ, each["end"]))
    text = trace(make_log(jobs=[job(nprocs=3)], trace=events, options=dict(chunk_rows=700)))
    assert [int(line[4]) for line in segments(text)] == [each["offset"] for each in wanted]


@pytest.mark.parametrize("reads_at", [[], [5], [299_000]], ids=["in order", "out of order early", "out of order late"])
def test_a_trace_longer_than_memory_holds_is_complete(reads_at, tmp_path):
    count = 300_000
    log = make_log(options=dict(chunk_rows=10_000, codec=0), trace=[
        dict(job=0, rank=0, id=1, layer=0, operation=READ if i in reads_at else WRITE, offset=i) for i in range(count)])
    offsets = [int(line[32:48]) for line in trace(log).split("\n") if line.startswith(" X_")]
    assert offsets == [i for i in range(count) if i not in reads_at] + reads_at
    done = run("lekha-dxt-parser", log, env=dict(TMPDIR=tmp_path / "missing"), status=1 if reads_at else 0)
    assert ("TMPDIR" in done.stderr) == bool(reads_at)


def test_a_darshan_trace_too_long_to_cache_is_complete_whatever_the_size_of_its_streams():
    counts = [40_000, 40_000, 400_000, 1000]
    make_log(jobs=[job(nprocs=4)], options=dict(chunk_rows=10_000, codec=0), trace=[
        dict(job=0, rank=rank, id=1, layer=0, operation=READ, offset=i, length=1, start=1.0, end=2.0)
        for rank, count in enumerate(counts) for i in range(count)])
    run("lekha-convert", "run.lekha", "run.darshan")
    for flags in ([], ["--rank", "0-"]):
        lines = [line for line in trace(*flags, "run.darshan").split("\n") if line.startswith(" X_")]
        assert [int(line[32:48]) for line in lines] == [i for count in counts for i in range(count)]


def test_darshans_logs_keep_their_order_their_hosts_and_their_empty_records():
    heads = [record("dxt_records", rank=1, hostname="b", write_count=2), record("dxt_records", id=2, hostname="a")]
    text = trace(make_log(jobs=[job(source="darshan", nprocs=2)], processes=[], dxt_records=heads,
                          trace=[event(5.0, rank=1, offset=1), event(1.0, rank=1, offset=2)]))
    assert re.findall(r"hostname: (\w)\n.*write_count: (\d)", text) == [("b", "2"), ("a", "0")]
    assert [line[4] for line in segments(text)] == ["1", "2"]


def test_thread_ids_are_added_on_request():
    log = make_log(trace=[event(1.0, thread=7), event(2.0, thread=-2), event(3.0, thread=7),
                          event(4.0, id=2, thread=None)])
    text = trace("--threads", log)
    assert [line[8] for line in segments(text)] == ["7", str(2**64 - 2), "7", "N/A"]
    assert re.findall(r"number of threads: (\d)", text) == ["2", "1"]
    assert {len(line) for line in segments(trace(log))} == {8}


def test_other_operations_and_streams_are_added_on_request():
    log = make_log(trace=[event(0.0, operation=OPEN, offset=None), event(1.0, layer=STDIO), event(2.0),
                          event(3.0, operation=CLOSE, offset=None), event(4.0, id=2, operation=OPEN)])
    assert [line[:4] for line in segments(trace(log))] == [["X_POSIX", "0", "write", "0"]]
    assert trace(log).count("file_id") == 1 and "--all-events" in trace(log)
    assert [(line[0], line[2]) for line in segments(trace("--all-events", log))] == [
        ("X_POSIX", "write"), ("X_POSIX", "open"), ("X_POSIX", "close"), ("X_POSIX", "open"), ("X_STDIO", "write")]


def test_each_event_lists_the_lustre_targets_that_it_touches_whatever_is_selected():
    small = record("lustre", rank=-1, component=1, stripe_size=100, stripe_count=1, ext_end=200, ost_id=4)
    wide = [dict(small, component=2, stripe_count=3, ext_start=200, ext_end=-1, stripe=i, ost_id=7 + i)
            for i in range(3)]
    spans = [(0, 150), (150, 200), (350, 10), (400, 10**15), (50, 0), (2**63 - 2, 2**63 - 1)]
    log = make_log(lustre=[small, *wide],
                   trace=[event(i, offset=at, length=size) for i, (at, size) in enumerate(spans)])
    text = trace("--module", "DXT_POSIX", "--rank", "0", log)
    assert ("#\t[Component 1] stripe_ext: 0 - 200, stripe_size: 100, stripe_count: 1, OSTs: 4\n"
            "#\t[Component 2] stripe_ext: 200 - EOF, stripe_size: 100, stripe_count: 3, OSTs: 7 8 9\n") in text
    assert [re.findall(r"\[(\d)\]", line) for line in text.split("\n") if line.startswith(" X_")][:5] == [
        ["4"], ["4", "7", "8"], ["8"], ["9", "7", "8"], []]


def test_a_missing_or_incomplete_trace_is_said():
    done = run("lekha-dxt-parser", make_log(posix=[record()]))
    assert done.stdout.endswith("# no DXT module data available for this Darshan log.\n")
    assert "lekha-run --trace" in done.stderr
    text = trace(make_log(trace=[event(1.0)], modules=[dict(job=0, module="DXT_MPIIO", incomplete=1)]))
    assert len(segments(text)) == 1 and "The DXT_MPIIO module contains incomplete data!" in text
