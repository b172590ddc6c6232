"""lekha-to-otf, lekha-to-otf2 and the Perfetto layout, on logs of which every event is known."""
import os
import random
import re
import resource
import signal
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support import darshan, logs, native, tools
from support.tools import run
from support.traces import FORMATS, Message, Transfer, each_format, export

WORKER, MS = 77, 10**6
each_otf = pytest.mark.parametrize("form", ["otf", "otf2"])


class Log:
    """A job of 110 ms, so that snapshots fall on every tenth. Times are given in milliseconds."""

    def __init__(self, ranks=2, component="app", start=0):
        self.tables = defaultdict(list)
        self.tables["jobs"] = [logs.job(start, 0.11, run=start + 1, component=component, command="prog -v",
                                        nprocs=ranks, ranking=logs.BY_MPI)]
        self.tables["processes"] = [dict(job=0, process=rank, rank=rank, pid=1000 + rank, host="node", start=0.0,
                                         end=0.11, executable="/bin/prog") for rank in range(ranks)]
        self.tables["mounts"] = [dict(job=0, path="/data", type="xfs")]

    def add(self, table, rank, **fields):
        self.tables[table].append(dict(rank=rank, **fields))

    def event(self, table, rank, start, end, thread=None, **fields):
        self.add(table, rank, thread=thread or 1000 + rank, start=start / 1000, end=end / 1000, **fields)

    def io(self, operation, start, end, rank=0, file="/data/f", layer=0, **fields):
        self.event("trace", rank, start, end, id=file, layer=layer,
                   operation=["read", "write", "open", "close", "sync"].index(operation), **fields)

    def transfer(self, function, rank, start, end, peer, size, tag=5, communicator=0, sequence=None):
        self.event("mpi_trace", rank, start, end, function=function, site="site")
        self.event("mpi_transfers", rank, start, end, operation=["MPI_Send", "MPI_Recv", "MPI_Put"].index(function),
                   communicator=communicator, peer=peer, tag=tag, bytes=size,
                   sequence=len(self.tables["mpi_transfers"]) if sequence is None else sequence)

    def write(self, path="in.lekha"):
        return logs.write(path, options=dict(chunk_rows=9000), **self.tables)


def known(**job):
    log = Log(**job)
    log.add("region_definitions", 0, id="solve", group="Physics", file="solver.c", line=12)
    log.add("counter_definitions", 0, id="flops", group="Work", unit="op", kind=1)
    log.add("mpi_sites", 0, site="site", file="halo.c", line=40)
    for rank in (0, 1):
        log.add("mpi_communicators", rank, communicator=0, local_rank=rank, size=2)
        log.add("mpi_communicators", rank, communicator=9, local_rank=1 - rank, size=2)
        log.event("mpi_trace", rank, 61, 65, function="MPI_Bcast")
        log.event("mpi_collectives", rank, 61, 65, function="MPI_Bcast", communicator=9, root=0,
                  bytes_sent=8 * (1 - rank), bytes_received=8 * rank)
    log.event("region_events", 0, 5, 25, id="solve", depth=1, sequence=1)
    log.event("region_events", 0, 1, 99, id="solve", depth=0, sequence=0)
    log.transfer("MPI_Send", 0, 6, 8, peer=1, size=100, communicator=9)
    log.transfer("MPI_Recv", 1, 7, 22, peer=0, size=100, communicator=9)
    log.io("open", 31, 32)
    log.io("write", 33, 35, offset=4096, length=512)
    log.io("sync", 36, 37)
    log.io("read", 41, 43, thread=WORKER, offset=0, length=64)
    log.io("close", 52, 53, thread=WORKER)
    log.event("counter_events", 0, 26, 26, id="flops", value=7.0)
    log.event("comments", 1, 70, 70, id="halfway")
    log.event("frames", 1, 0, 80, frame=0, resident=4096, peak_resident=8192)
    return log


def ms(calls):
    return [(name, start / MS, end / MS, depth) for name, start, end, depth in calls]


@each_format
def test_a_trace_holds_exactly_the_events_of_its_log(form):
    trace = export(form, known().write())
    assert trace.tracks == ["app rank 0", "app rank 0 thread 77", "app rank 1"] and not trace.said
    assert ms(trace.on("app rank 0")) == [
        ("solve", 1, 99, 0), ("solve", 5, 25, 1), ("MPI_Send", 6, 8, 2), ("POSIX open", 31, 32, 1),
        ("POSIX write", 33, 35, 1), ("POSIX sync", 36, 37, 1), ("MPI_Bcast", 61, 65, 1)]
    assert ms(trace.on("app rank 0 thread 77")) == [("POSIX read", 41, 43, 0), ("POSIX close", 52, 53, 0)]
    assert ms(trace.on("app rank 1")) == [("MPI_Recv", 7, 22, 0), ("MPI_Bcast", 61, 65, 0)]
    assert trace.messages == [Message("app rank 0", "app rank 1", 5, 100, 6 * MS, 22 * MS)]
    assert trace.transfers == [Transfer("app rank 0", "write", "/data/f", 4096, 512, 33 * MS, 35 * MS),
                               Transfer("app rank 0 thread 77", "read", "/data/f", 0, 64, 41 * MS, 43 * MS)]
    assert trace.values == [("app rank 0", "flops", 26 * MS, 7), ("app rank 1", "resident memory", 80 * MS, 4096),
                            ("app rank 1", "peak resident memory", 80 * MS, 8192)]
    assert trace.comments[0] == ("app rank 1", 70 * MS, "halfway")


def test_otf_has_every_kind_of_definition_and_snapshot():
    trace = export("otf", known().write())
    texts = "\n".join(f"{record.kind}: {record.fields['text']}" for record in trace.records)
    for expected in ('creator "lekha ', "TicksPerSecond 1000000000", "job 0, app: prog -v", 'thread 77", parent 1',
                     'name "Communicator 9", procs 3, 1', '"solver.c"', '"halo.c"', "line 12", "line 40", '"Physics"',
                     'name "MPI_Bcast", type ONE2ALL', '"Work"', 'unit "op"', 'DefFileGroup: name "/data"',
                     "root 1, sent 8, received 0, duration 4000000", "root 1, sent 0, received 8", "end of frame 0"):
        assert expected in texts
    times = defaultdict(list)
    for kind, time, fields in trace.records:
        if kind.startswith("Snap") and "otime" in fields:
            times[kind, fields["otime"] // MS].append(time // MS)
    assert times == {("SnapEnter", 1): list(range(10, 100, 10)), ("SnapEnter", 5): [10, 20], ("SnapEnter", 7): [10, 20],
                     ("SnapSend", 6): [10, 20], ("SnapOpenFile", 31): [40, 50]}
    assert not export("otf", "--snapshots", 0, "in.lekha").of("SnapComment")


def test_otf2_has_ranks_within_communicators_and_snapshots():
    trace = export("otf2", known().write())
    assert [trace.of("MPI_SEND")[0]["Receiver"], trace.of("MPI_RECV")[0]["Sender"]] == [0, 1]
    assert {(end["Operation"], end["Root"], end["Sent"]) for end in trace.of("MPI_COLLECTIVE_END")} == {
        ("BCAST", 1, 8), ("BCAST", 1, 0)}
    for expected in ('File: "solver.c"', "Begin: 12", "Line Number: 40", "ACCUMULATED_START", '"Physics"', '"Work"',
                     "2023-11-14 22:13:20", '"/data"'):
        assert expected in trace.definitions
    assert [(record.time // MS, end.time // MS) for record, end in zip(trace.snapshots, trace.snapshots[1:])
            if record.kind == "MPI_SEND"] == [(6, 10), (6, 20)]
    assert sum(record.kind == "ENTER" for record in trace.snapshots) == 13
    kinds = "IO_CREATE_HANDLE", "IO_DESTROY_HANDLE", "PROGRAM_END", "THREAD_END"
    assert [len(trace.of(kind)) for kind in kinds] == [1, 1, 2, 1]
    assert not export("otf2", "--snapshots", 0, "in.lekha").snapshots


def test_for_vite_an_enter_marks_each_return_to_a_caller():
    trace = export("otf", "--vite", known().write())
    assert ms(trace.on("app rank 1")) == [("prog", 0, 110, 0), ("MPI_Recv", 7, 22, 1), ("prog", 22, 22, 1),
                                          ("MPI_Bcast", 61, 65, 1), ("prog", 65, 65, 1)]


def test_for_vite_a_window_is_at_time_0_and_ranks_begin_in_order():
    log = Log(3)
    for rank in range(3):
        log.io("read", 50 - rank, 55, rank=rank, length=1)
    trace = export("otf", "--vite", "--time", "0.052:0.06", log.write())
    assert sorted(round(transfer.start / MS) for transfer in trace.transfers) == [0, 1, 2]
    assert re.findall(r"BeginProcess: process (\d)", run("otfprint", "out.otf").stdout) == ["1", "2", "3"]


@each_format
def test_a_workflow_is_on_one_clock_with_its_jobs_apart(form):
    run("lekha-merge", "-o", "flow.lekha", known(component="late", start=2).write("b.lekha"), known().write("a.lekha"))
    for inputs in (["flow.lekha"], ["b.lekha", "a.lekha"]):
        assert export(form, *inputs).messages == [Message("app rank 0", "app rank 1", 5, 100, 6 * MS, 22 * MS),
                                                  Message("late rank 0", "late rank 1", 5, 100, 2006 * MS, 2022 * MS)]


@each_format
def test_a_darshan_trace_is_exported(form):
    darshan.build({"DXT_POSIX": (1, darshan.trace([(0, 10, 1.0, 1.5)], [(5, 20, 0.5, 0.75)], rank=2)),
                   "DXT_MPIIO": (2, darshan.trace([(0, 10, 0.875, 2.0)], [], rank=2))})
    trace = export(form, "in.darshan")
    assert ms(trace.on("app rank 2")) == [("POSIX read", 500, 750, 0), ("MPI-IO write", 875, 2000, 0),
                                          ("POSIX write", 1000, 1500, 1)]
    assert [(transfer.offset, transfer.size) for transfer in trace.transfers] == [(5, 20), (0, 10), (0, 10)]


@pytest.mark.corpus
@each_format
@pytest.mark.parametrize("name", ["dxt", "hdf5_diagonal_write_bytes_range_dxt"])
def test_public_darshan_traces_keep_every_segment(form, name):
    path = tools.CORPUS / f"darshan/apps/{name}.darshan"
    lines = [line.split() for line in run("lekha-dxt-parser", path).stdout.splitlines() if line.startswith(" X_")]
    assert lines and Counter((line[2], int(line[5])) for line in lines) == Counter(
        (transfer.operation, transfer.size) for transfer in export(form, path).transfers)


def grow(log, chance, expected, time, depth):
    """Adds a region and all inside it, with many ties in time, as they would end. Returns its end."""
    name, place, start = f"r{chance.randrange(4)}", len(expected), time
    expected.append(None)
    while depth < 7 and chance.random() < 0.55:
        time = grow(log, chance, expected, time + chance.randrange(2), depth + 1)
    time += chance.randrange(2)
    expected[place] = (name, start, time, depth)
    log.event("region_events", 0, start, time, id=name, depth=depth, sequence=place)
    return time


@pytest.mark.parametrize("shuffled", [False, True])
def test_regions_nest_as_they_did_whatever_the_ties_and_the_order_of_rows(shuffled):
    log, chance, expected, time = Log(1), random.Random(1), [], 0
    while len(expected) < 10_000:
        time = grow(log, chance, expected, time + chance.randrange(2), 0)
    if shuffled:
        chance.shuffle(log.tables["region_events"])
    assert ms(export("json", log.write()).on("app rank 0")) == expected


@each_format
def test_calls_that_overlap_are_still_well_nested_and_io_keeps_its_times(form):
    log, chance, expected = Log(1), random.Random(2), []
    for number in range(600):
        start = chance.randrange(-50, 2000)
        end = start + chance.choice([0, 1, 3, 40])
        if number % 3 == 0:
            log.io("write", start, end, layer=chance.randrange(3), offset=number, length=1)
            expected.append((number, (end - start) * MS))
        elif number % 3 == 1:
            log.event("region_events", 0, start, end, id="region", depth=chance.randrange(3), sequence=number)
        else:
            log.event("mpi_trace", 0, start, end, function="MPI_Wait")
    trace = export(form, log.write())
    assert [sum(call.name == name for call in trace.calls) for name in ("region", "MPI_Wait")] == [200, 200]
    found = sorted((transfer.offset, transfer.end - transfer.start) for transfer in trace.transfers)
    if form == "json":  # A slice that had to end early is given again in full, without its arguments.
        again = [round((end["ts"] - begin["ts"]) * 1000) for begin, end in zip(trace.events, trace.events[1:])
                 if begin["ph"] == "b" and "args" not in begin]
        assert sorted(again) == sorted(whole[1] for cut, whole in zip(found, expected, strict=True) if cut != whole)
    else:
        assert found == expected
    assert "shortened" in trace.said


@each_format
def test_a_call_of_hdf5_encloses_those_below_it_that_start_at_the_same_time(form):
    log = Log(ranks=1)
    log.io("write", 1, 4, offset=0, length=8)
    log.io("write", 1, 5, layer=2, offset=0, length=8)
    log.event("mpi_trace", 0, 1, 6, function="MPI_File_write")
    log.io("write", 1, 7, layer=3, file="/data/f:/grid", length=8)
    trace = export(form, log.write())
    assert ms(trace.on("app rank 0")) == [("HDF5 write", 1, 7, 0), ("MPI_File_write", 1, 6, 1),
                                          ("MPI-IO write", 1, 5, 2), ("POSIX write", 1, 4, 3)] and not trace.said
    assert Transfer("app rank 0", "write", "/data/f:/grid", None, 8, 1 * MS, 7 * MS) in trace.transfers
    assert form != "otf" or {group["name"] for group in trace.of("DefFileGroup")} == {"/data", "Datasets"}


def test_a_file_that_is_open_twice_or_inherited_has_handles_that_make_sense():
    log = Log(1)
    for time, operation in enumerate(["open", "open", "close", "write", "close", "close", "open", "close"]):
        log.io(operation, 2 * time, 2 * time + 1)
    for time, operation in enumerate(["write", "open", "close", "write", "close"], 10):
        log.io(operation, 2 * time, 2 * time + 1, file="<STDOUT>")
    trace = export("otf2", log.write())
    assert (len(trace.of("IO_CREATE_HANDLE")), len(trace.of("IO_DESTROY_HANDLE")), trace.open) == (4, 5, set())


def test_arrows_follow_the_order_of_posting_and_not_of_completion():
    log = Log()
    log.transfer("MPI_Send", 0, 1, 2, peer=1, size=10)
    log.transfer("MPI_Send", 0, 3, 4, peer=1, size=20)
    log.transfer("MPI_Recv", 1, 5, 6, peer=0, size=20, sequence=1)
    log.transfer("MPI_Recv", 1, 7, 8, peer=0, size=10, sequence=0)
    assert [message[3:] for message in export("json", log.write()).messages] == [(10, MS, 8 * MS), (20, 3 * MS, 6 * MS)]


@pytest.mark.parametrize("first, second", [
    (dict(tag=tag), dict(tag=tag ^ 1 << bit)) for tag, bit in [(0, 0), (2, 0), (4, 1), (5, 16), (2**31 - 1, 30)]
] + [(dict(communicator=0), dict(communicator=number)) for number in (1, 2**32, 2**62)] + [(dict(tag=0), dict(tag=-1))])
def test_messages_that_differ_in_any_bit_of_tag_or_communicator_never_pair(first, second):
    log = Log()
    log.transfer("MPI_Send", 0, 1, 2, peer=1, size=1, **first)
    log.transfer("MPI_Send", 0, 3, 4, peer=1, size=2, **second)
    log.transfer("MPI_Recv", 1, 5, 6, peer=0, size=2, **second)
    log.transfer("MPI_Recv", 1, 7, 8, peer=0, size=1, **first)
    assert sorted(message[3:] for message in export("json", log.write()).messages) == [
        (1, 1 * MS, 8 * MS), (2, 3 * MS, 6 * MS)]


@pytest.mark.parametrize("wide", [dict(peer=1, tag=2**32 + 5), dict(peer=2**32 + 1, tag=5)])
def test_a_tag_or_rank_that_is_no_int_is_not_cut_to_fit_another(wide):
    log = Log()
    log.transfer("MPI_Send", 0, 1, 2, size=1, **wide)
    log.transfer("MPI_Send", 0, 3, 4, peer=1, size=2)
    log.transfer("MPI_Recv", 1, 5, 6, peer=0, size=2)
    trace = export("json", log.write())
    assert [message[3:] for message in trace.messages] == [(2, 3 * MS, 6 * MS)] and "is invalid: 1" in trace.said


@each_format
def test_a_selection_leaves_no_receive_without_its_send(form):
    log = Log(3)
    for step in range(4):
        log.transfer("MPI_Send", 0, 10 * step, 10 * step + 1, peer=1, size=step)
        log.transfer("MPI_Recv", 1, 10 * step + 4, 10 * step + 5, peer=0, size=step)
    trace = export(form, "--time", "0.003:0.022", log.write())
    assert sorted(message[3:5] for message in trace.messages) == [(1, 10 * MS), (2, 20 * MS)]
    assert [message.received for message in trace.messages if message.size == 1] == [15 * MS]
    assert "not in the trace: 1" in trace.said
    for rank in (0, 1):
        trace = export(form, "--rank", f"{rank},2", "in.lekha")
        assert not trace.messages and len(trace.calls) == 4 and "not in the trace: 4" in trace.said


@each_format
def test_sizes_past_32_bits_windows_and_intercommunicators_survive(form):
    log = Log()
    for rank in (0, 1):
        log.add("mpi_communicators", rank, communicator=3, local_rank=0, size=1, remote_size=1, side=rank)
        log.add("mpi_communicators", rank, communicator=4, local_rank=rank, size=2, is_window=1)
        log.transfer(["MPI_Send", "MPI_Recv"][rank], rank, 1, 2, peer=1 - rank, size=5 << 30, communicator=3)
        log.event("mpi_collectives", rank, 3, 4, function="MPI_Iallreduce", communicator=0, bytes_sent=6 << 30)
    log.transfer("MPI_Put", 0, 5, 6, peer=1, size=7 << 30, communicator=4)
    trace = export(form, log.write())
    assert trace.messages == [Message("app rank 0", "app rank 1", 5, 5 << 30, MS, 2 * MS)]
    text = str(trace.events if form == "json" else trace.records)
    assert (text.count(str(6 << 30)) > 1, str(7 << 30) in text, form != "otf2" or "ALLREDUCE" in text) == (True,) * 3


def test_otf_counters_keep_signs_and_fractions():
    log = Log(1)
    log.event("counter_events", 0, 1, 1, id="signed", value=-3.0)
    log.event("counter_events", 0, 2, 2, id="real", value=0.1)
    trace = export("otf", log.write())
    assert [float(value[3]) for value in trace.values] == [-3, 0.1]
    assert [("/SIGNED8" in f["text"], "DOUBLE" in f["text"]) for f in trace.of("DefCounter")] == [
        (True, False), (False, True)]


@each_format
def test_odd_names_stay_text_and_senseless_rows_are_counted(form):
    log, name = Log(1), 'a"}],\\ %s ' + "x" * 1000
    log.event("region_events", 0, 1, 2, id=name)
    log.event("region_events", 0, 3, 4, id=12345)
    log.event("region_events", 0, float("nan"), 4, id=name)
    log.event("region_events", 0, 5, 1e300, id=name)
    log.io("read", 5, 6, layer=9)
    trace = export(form, log.write())
    assert [call.name for call in trace.calls] == [name.replace('"', " ") if form == "otf" else name, "<12345>"]
    assert "is invalid: 3" in trace.said


def snapshot_of_folder():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def fails(form, *words, output=None, status=1, **options):
    """Returns the message, having checked that no file changed."""
    before = snapshot_of_folder()
    said = run(*FORMATS[form][0], "-o", output or f"out.{form}", *words, status=status, **options).stderr
    assert snapshot_of_folder() == before
    return said


def fails_for_room(form, path, room):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    Path("leaks").write_text("leak:libopen-trace-format2")  # It cannot safely close an archive after a failure.
    said = fails(form, path, preexec_fn=limit, env={"LSAN_OPTIONS": "suppressions=leaks"})
    assert f"out.{form}: cannot write" in said


@each_format
def test_a_log_without_a_trace_names_the_option_and_leaves_the_output_alone(form):
    export(form, known().write())
    log = Log()
    log.event("frames", 0, 0, 80, frame=0)
    assert "--trace" in fails(form, log.write("plain.lekha"))
    assert "jobs that have no trace" in export(form, "plain.lekha", known(start=1).write()).said


@each_format
@pytest.mark.parametrize("room", [0, 100, 20_000])
def test_a_full_disk_is_reported_and_leaves_the_output_alone(form, room):
    log = known()
    export(form, log.write())
    for number in range(room // 10):
        log.event("region_events", 1, number, number + 0.5, id="more")
    fails_for_room(form, log.write(), room)


def test_a_disk_that_fills_in_the_middle_of_a_long_otf2_location_is_reported():
    log = Log(1)
    log.io("write", 1, 2, offset=1 << 62, length=1 << 62)
    log.tables["trace"] *= 110_000  # More than the 4 MiB that the library holds back.
    fails_for_room("otf2", log.write(), 2 << 20)


@each_otf
def test_an_earlier_trace_is_replaced_whole(form):
    log = Log(20)
    log.io("read", 1, 2, rank=19)
    export(form, known().write("small.lekha"))
    Path("out.notes").write_text("mine")
    log.write()
    names = set(snapshot_of_folder())
    assert len(export(form, "in.lekha").tracks) == 20
    run(f"lekha-to-{form}", "-o", "out", "small.lekha")
    assert set(snapshot_of_folder()) == names


@pytest.mark.parametrize("form, path, has_trace", [("otf2", "out/results.txt", True), ("otf2", "out/0.evt", False),
                                                   ("otf2", "out.def", False), ("otf2", "out", False),
                                                   ("otf", "out.1.stats", False), ("otf", "out.otf/x", False)])
def test_what_is_no_trace_is_never_replaced(form, path, has_trace):
    known().write()
    if has_trace:
        export(form, "in.lekha")
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("mine")
    assert "is in the way" in fails(form, "in.lekha")


@each_otf
def test_wrong_outputs_and_options_are_refused(form):
    known().write(f"in.{form}")
    assert "No such file" in fails(form, f"in.{form}", output="missing/out")
    assert "overwrite" in fails(form, f"in.{form}", output="in", status=2)
    assert "--snapshots" in fails(form, f"in.{form}", "--snapshots", "-1", status=2)
    for output in ("-", "folder/", "."):
        assert "-o takes" in fails(form, f"in.{form}", output=output, status=2)
    assert "-o" in run(f"lekha-to-{form}", f"in.{form}", status=2).stderr


@each_format
def test_the_intact_part_of_a_damaged_log_is_exported(form):
    data = bytearray(known().write().read_bytes())
    (chunk,) = [chunk for chunk in native.chunks(bytes(data)) if chunk.table == native.TABLES["trace"].id]
    data[chunk.end - 1] ^= 1
    Path("in.lekha").write_bytes(data)
    trace = export(form, "in.lekha", status=3)
    assert (len(trace.calls), len(trace.messages), trace.transfers) == (6, 1, [])


@each_otf
def test_ranks_far_outnumber_the_open_files(form):
    log = Log(150)
    for rank in range(150):
        log.io("read", 1, 2, rank=rank, length=rank)
    trace = export(form, log.write(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
    assert sorted(transfer.size for transfer in trace.transfers) == list(range(150))


@each_otf
def test_long_tables_of_several_ranks_are_read_ahead_and_written_side_by_side(form):
    log = Log(3)
    for n in range(9300):
        log.event("region_events", n % 3, n / 100, n / 100 + 0.02, id="work", depth=0, sequence=n)
    assert Counter(call.track for call in export(form, log.write()).calls) == {f"app rank {n}": 3100 for n in range(3)}


def test_only_their_own_commands_link_the_trace_libraries():
    linking = [name for name in sorted(os.listdir(tools.BUILD / "bin"))
               if b"libopen-trace-format" in (tools.BUILD / "bin" / name).read_bytes()]
    assert linking == ["lekha-to-otf", "lekha-to-otf2"]


def test_a_snapshot_moves_off_a_short_message():
    log = Log()
    for time in range(10, 110, 10):
        log.transfer("MPI_Send", 0, time - 0.3, time - 0.1, peer=1, size=8)
        log.transfer("MPI_Recv", 1, time - 5, time + 0.6, peer=0, size=8)
    trace = export("otf2", log.write())
    assert len(trace.of("MPI_SEND")) == 10 and "MPI_SEND" not in {record.kind for record in trace.snapshots}
    times = sorted({record.time for record in trace.snapshots if record.kind == "SNAPSHOT_START"})
    assert [round(time / MS, -1) for time in times] == list(range(10, 110, 10))
