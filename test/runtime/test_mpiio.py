"""MPI-IO: counters, true sizes and true offsets. The files' own bytes say where each write went."""
import os
import re
from pathlib import Path

import pytest

from support import tools
from support.mpi import OPEN_MPI, each_mpi
from support.profile import Profile, pick

FILES = "test/runtime/programs/mpi/files.c"


def accesses(log, name, rank=None):
    rows = sorted(log.rows("trace", name), key=lambda row: row["start"])
    return [("rw"[row["operation"]], row["offset"], row["length"], row["noncontiguous"]) for row in rows
            if row["layer"] == 2 and row["operation"] < 2 and rank in (None, row["rank"])]


def shared_counters(log, name):
    lines = [line.split("\t") for line in tools.run("lekha-parser", "--extra", log.path).stdout.splitlines()]
    return {line[3]: line[4] for line in lines if line[1:2] == ["-1"] and line[5] == os.path.abspath(name)}


def recorded_files(log):
    ids = {row["id"] for table in ("posix", "stdio", "mpiio") for row in log.tables[table]}
    return {os.path.relpath(log.names[key]) for key in ids if not log.names[key].startswith("<")}


@each_mpi
def test_every_form_of_read_and_write_is_counted_and_placed(mpi):
    log = mpi.profile(2, mpi.program(FILES), "forms", trace=True)
    data = Path("forms").read_bytes()
    assert len(log.rows("mpiio", "forms")) == 2 and recorded_files(log) == {"forms"}
    for row in log.rows("mpiio", "forms"):
        lengths = list(range(2 + row["rank"], 30, 2))
        for way, total in (("read", "bytes_read"), ("write", "bytes_written")):
            assert [row[f"{form}_{way}s"] for form in ("indep", "coll", "split", "nb")] == [3, 3, 3, 5]
            assert (row[total], row[f"size_{way}_agg_0_100"]) == (sum(lengths), 14)
            assert 0 < row[f"f_max_{way}_time"] <= row[f"f_{way}_time"]
            traced = [access for access in accesses(log, "forms", row["rank"]) if access[0] == way[0]]
            assert [(length, gaps) for _, _, length, gaps in traced] == [(length, 0) for length in lengths]
            assert [offset for _, offset, _, _ in traced] == [data.index(bytes([n] * n)) for n in lengths]
        assert [row[key] for key in ("coll_opens", "indep_opens", "syncs", "views", "hints", "rw_switches", "mode",
                                     "access1_access", "access1_count")] == [1, 0, 2, 1, 1, 1, 9, lengths[-1], 2]
    assert log.total("heatmap:MPIIO", "bytes_written", ["heatmap"]) == sum(range(2, 30))


@each_mpi
@pytest.mark.parametrize("trace", [False, True])
def test_reads_past_the_end_count_what_was_there_and_failures_nothing(mpi, trace):
    Path("in").write_bytes(bytes(1000))
    row = mpi.profile(1, mpi.program(FILES), "past_the_end", trace=trace).row("mpiio", "in")
    assert (row["bytes_read"], row["indep_opens"], row["indep_writes"]) == (1000 + 900 + 700 + 0, 1, 0)


@each_mpi
def test_views_give_true_offsets_beside_a_rank_that_sees_nothing(mpi):
    log = mpi.profile(2, mpi.program(FILES), "views", trace=True)
    assert os.path.getsize("views") == 1310
    assert accesses(log, "views", 0) == [*[("w", offset, 10, 2) for offset in (1000, 1100, 1200, 1300)],
                                         ("w", 1102, 6, 0), ("r", 1200, 10, 0), ("r", 1300, 10, 0)]
    assert accesses(log, "views", 1) == [("w", None, 0, 0)]
    assert log.total("views", "coll_writes", ["mpiio"]) == 2
    assert log.total("heatmap:MPIIO", "bytes_written", ["heatmap"]) == 46


@each_mpi
def test_the_blocks_of_a_strided_write_are_where_the_file_has_its_bytes(mpi):
    log = mpi.profile(1, mpi.program(FILES), "ragged", trace=True)
    data = Path("ragged").read_bytes()
    blocks = [("w", run.start(), len(run.group()), 2) for run in re.finditer(b"\1+", data)]
    assert accesses(log, "ragged") == [*blocks, ("w", data.index(2), 10000, 1)]
    tools.run("lekha-to-otf2", "-o", "trace", log.path)
    tools.run("otf2-print", "-Werror", "--silent", *Path().glob("trace*/*.otf2"), *Path().glob("*.otf2"))


@each_mpi
def test_long_runs_of_like_calls_count_exactly_up_to_a_kill(mpi):
    log = Profile("run.lekha", mpi.run(1, tools.BUILD / "bin/lekha-run", "-o", "run.lekha", mpi.program(FILES), "runs",
                                       status=None))
    row = log.row("mpiio", "runs")
    assert pick(row, "indep_writes", "coll_writes", "indep_reads", "bytes_read", "rw_switches") == (
        2300, 3000, 1500, 300000, 2)
    assert pick(row, "size_write_agg_0_100", "size_write_agg_100_1k", "access1_count", "access2_count") == (
        2700, 2600, 4100, 2700)
    assert row["bytes_written"] == log.total("heatmap:MPIIO", "bytes_written", ["heatmap"]) == os.path.getsize("runs")
    assert log.moved("runs")[1] == os.path.getsize("runs")
    assert row["f_write_time"] > log.row("posix", "runs")["f_write_time"]


@each_mpi
def test_a_write_of_3_gib_keeps_its_size(mpi):
    row = mpi.profile(1, mpi.program(FILES), "huge", env={"LEKHA_EXCLUDE_DIRS": "none"}).row("mpiio", "/dev/null")
    assert (row["bytes_written"], row["size_write_agg_1g_plus"]) == (3 << 30, 1)


@each_mpi
def test_a_shared_pointer_that_ranks_race_for_is_never_guessed(mpi):
    traced = accesses(mpi.profile(2, mpi.program(FILES), "race", trace=True), "race")
    data = Path("race").read_bytes()
    assert sum(length for _, _, length, _ in traced) == len(data)
    assert all(offset in (None, data.index(bytes([length] * length))) for _, offset, length, _ in traced)


@each_mpi
@pytest.mark.parametrize("binding", ["C", 77, 90, 2008])
def test_each_binding_gives_the_same_counts_and_offsets(mpi, binding):
    command = [mpi.program(FILES), "two_write", "out"] if binding == "C" else [
        mpi.program("test/runtime/programs/mpi/two_write.F90", f"-DBINDING={binding}")]
    log = mpi.profile(2, *command, trace=True, env={"THREADS": 1})
    assert [(row["coll_opens"], row["indep_writes"], row["coll_writes"], row["bytes_written"])
            for row in log.rows("mpiio", "out")] == [(1, 1, 1, 200)] * 2
    assert [accesses(log, "out", rank) for rank in (0, 1)] == [
        [("w", 1000 + 100 * rank, 100, 0), ("w", 100 * rank, 100, 0)] for rank in (0, 1)]


@each_mpi
def test_a_file_has_one_name_in_both_layers(mpi):
    given, name = ("t12:30", "t12:30") if mpi is OPEN_MPI else ("ufs:out.data.1", "out.data.1")
    log = mpi.profile(2, mpi.program(FILES), "two_write", given)
    assert recorded_files(log) == {name}
    assert log.total(name, "bytes_written", ["mpiio"]) == log.total(name, "bytes_written") == 400


def test_a_shared_record_says_how_many_ranks_opened_and_wrote():
    counters = shared_counters(OPEN_MPI.profile(8, OPEN_MPI.program(FILES), "two_write", "out"), "out")
    assert [counters[f"MPIIO_{key}"] for key in ("RANKS_OPENING", "RANKS_WRITING", "RANKS_READING", "COLL_OPENS",
                                                 "BYTES_WRITTEN")] == ["8", "2", "0", "8", "400"]


def test_shared_reduction_can_be_turned_off():
    log = OPEN_MPI.profile(2, OPEN_MPI.program(FILES), "two_write", "out", env={"DARSHAN_DISABLE_SHARED_REDUCTION": 1})
    assert len(log.rows("mpiio", "out")) == 2 and not shared_counters(log, "out")


def test_the_dumps_of_lammps_have_their_true_sizes():
    Path("in.melt").write_text("""lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
dump 1 all atom 10 dump.atom
dump 2 all atom 10 dump.%.atom
run 20
""")
    log = OPEN_MPI.profile(2, "lmp", "-in", "in.melt", "-screen", "none")
    for name in ("dump.atom", "dump.0.atom", "dump.1.atom", "log.lammps"):
        assert log.moved(name)[1] == os.path.getsize(name) > 0
