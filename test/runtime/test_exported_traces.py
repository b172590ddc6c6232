"""The formats' own tools count exactly what real programs did."""
from collections import Counter
from pathlib import Path

from support import tools
from support.annotated import LINK, annotated
from support.mpi import OPEN_MPI
from support.profile import profile
from support.traces import FORMATS, export


def test_an_annotated_program_is_exported_record_for_record():
    annotated("+main thread( repeat:50( +work -work ) ) repeat:100( +step write:10 load=3 -step ) join #done -main",
              trace=True)
    for form in FORMATS:
        trace = export(form, "run.lekha")
        assert Counter((call.name, call.depth, "thread" in call.track) for call in trace.calls) == {
            ("main", 0, False): 1, ("work", 0, True): 50, ("step", 1, False): 100,
            ("POSIX open", 2, False): 100, ("POSIX write", 2, False): 100, ("POSIX close", 2, False): 100}
        assert [transfer[1:5] for transfer in trace.transfers] == [
            ("write", str(Path("data").resolve()), 10 * n, 10) for n in range(100)]
        assert [value[3] for value in trace.values if value[1] == "load"] == [3] * 100
        assert trace.comments[0][2] == "done" and not trace.said


def test_faulty_annotations_of_a_killed_program_are_still_well_nested():
    annotated("-none +a +b +c -a -c +d +e kill", trace=True, status=None)
    for form in FORMATS:
        trace = export(form, "run.lekha")
        assert [(call.name, call.depth) for call in trace.calls] == [("a", 0), ("b", 1), ("c", 2), ("d", 0), ("e", 1)]
        assert "mistakes in annotations" in trace.said


def test_instrumented_functions_and_frames_on_an_interval_are_exported():
    program = tools.program("test/runtime/programs/scopes.cpp", *LINK, "-finstrument-functions", "-pie", compiler="g++")
    profile(program, trace=True, env={"LEKHA_FRAME_MS": "60000"})
    for form in FORMATS:
        trace = export(form, "run.lekha")
        # A newer libstdc++ flushes the standard streams at exit, whether or not the program used them.
        assert Counter(call.name for call in trace.calls if call.name != "STDIO sync") == {
            "main": 1, "attempt()": 2, "attempt": 2, "solver::descend(int)": 8}
        assert [value[1] for value in trace.values] == ["resident memory", "peak resident memory"]


def test_every_message_of_a_ring_is_an_arrow():
    OPEN_MPI.profile(3, OPEN_MPI.program("test/runtime/programs/mpi/ring.c"), trace=True)
    for form in FORMATS:
        trace = export(form, "run.lekha")
        assert Counter(message[:4] for message in trace.messages) == {
            (f"ring rank {rank}", f"ring rank {(rank - 1) % 3}", 7, 1024): 10 for rank in range(3)}
        assert all(message.sent <= message.received for message in trace.messages)
        calls = Counter(call.name for call in trace.calls)
        assert [calls[name] for name in ("MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Finalize")] == [30, 30, 30, 3]


def test_a_trace_of_lammps_has_all_its_messages_and_the_bytes_of_its_files():
    log = OPEN_MPI.profile(2, "lmp", "-screen", "none", "-in", tools.ROOT / "docs/examples/workflow/melt.in",
                           trace=True)
    for form in FORMATS:
        trace = export(form, "run.lekha")
        assert len(trace.messages) == sum(row["messages"] for row in log.tables["mpi_messages"]) > 100
        assert all(message.received for message in trace.messages) and not trace.said
        frame = Path("frame.60.txt").resolve()
        assert sum(transfer.size for transfer in trace.transfers if transfer.file == str(frame)) == frame.stat().st_size
