"""Spawned ranks end in their parents' log, however lekha was started."""
import os
import time
from pathlib import Path

import pytest

from support import tools
from support.mpi import IS_OPEN_MPI_4, MPICH, calls, pairs
from support.newer import SPAWNING_OPEN_MPI, each_spawning_mpi
from support.profile import Profile, preload, spools

PROGRAMS = "test/runtime/programs/mpi/"
SPAWN = PROGRAMS + "spawn.c"
LEKHA_RUN = tools.BUILD / "bin/lekha-run"


def start(mpi, way, ranks, *program, trace=False, **options):
    """Runs the program in one of the ways that the manual gives, and returns the log."""
    ours = [LEKHA_RUN, "-o", os.path.abspath("run.lekha"), *["--trace"] * trace, "--"]
    settings = preload(**{"LEKHA_TRACE": "1"} if trace else {})
    assignments = [f"{name}={value}" for name, value in settings.items()]
    if mpi is SPAWNING_OPEN_MPI:
        forwarded = [word for assignment in assignments for word in ("-x", assignment)]
    else:
        forwarded = [word for setting in settings.items() for word in ("-genv", *setting)]
    launcher = mpi.command(ranks)
    command = {"around": [*ours, *launcher], "inside": [*launcher, *ours], "preload": ["env", *assignments, *launcher],
               "preload_inside": [*launcher, "env", *assignments],
               "forwarded": [*mpi.launcher, *forwarded, "-n", ranks]}[way]
    done = tools.run(*command, *program, **options)
    deadline = time.monotonic() + 20
    while spools() and time.monotonic() < deadline:
        time.sleep(0.02)
    return Profile("run.lekha", done)


def check_files(log, *names):
    assert [log.total(name, "bytes_written", ["posix"]) for name in names] == [os.path.getsize(name) for name in names]
    assert not log.tables["notices"] and "lekha" not in log.done.stderr and len(list(Path().glob("*.lekha"))) == 1


@each_spawning_mpi
@pytest.mark.parametrize("way", ["around", "inside", "preload", "preload_inside", "forwarded"])
def test_spawned_ranks_are_a_job_of_their_own_in_the_same_log(mpi, way):
    ranks, trace = (2, True) if way == "inside" else (1, False)
    log = start(mpi, way, ranks, mpi.program(SPAWN), "once", trace=trace)
    check_files(log, "parent", "child", "together")
    if mpi is SPAWNING_OPEN_MPI and IS_OPEN_MPI_4 and way in ("around", "preload"):
        assert not any("lekha-spawn" in (row["earlier_commands"] or "") for row in log.processes)
    assert log.done.stdout == "spawn [child]\n" * 2
    assert [(job["nprocs"], job["component"]) for job in log.tables["jobs"]] == [(ranks, "spawn"), (2, "spawn")]
    assert sorted((row["job"], row["rank"]) for row in log.rows("posix", "child")) == [(1, 0), (1, 1)]
    found = calls(log)
    assert [found[f"MPI_Comm_{name}"][0] for name in ("spawn", "accept", "connect")] == [ranks, ranks, 2]
    assert found["MPI_Recv"] == (2, 0, 16, 0) and pairs(log) == {(0, None): (1, 8), (1, None): (1, 8)}


@each_spawning_mpi
def test_several_commands_get_their_arguments_and_folders_and_may_spawn_in_turn(mpi):
    if mpi.name == "openmpi" and not IS_OPEN_MPI_4:
        pytest.skip("the mpirun of Open MPI 5.0.7 crashes on this program without lekha too")
    log = start(mpi, "inside", 1, mpi.program(SPAWN), "multiple")
    assert sorted(log.done.stdout.splitlines()) == ["a=b [first][--][%41 b]", "bare [nested]", "spawn "]
    check_files(log, "parent", "work/first", "nested", "unnamed")
    assert [job["nprocs"] for job in log.tables["jobs"]] == [1, 2, 2, 1]
    assert {job["component"] for job in log.tables["jobs"][1:3]} == {"a=b", "bare"}
    assert (calls(log)["MPI_Comm_spawn_multiple"][0], calls(log)["MPI_Comm_spawn"][0]) == (1, 2)


@each_spawning_mpi
def test_a_join_is_counted(mpi):
    assert calls(start(mpi, "inside", 1, mpi.program(PROGRAMS + "join.c")))["MPI_Comm_join"][0] == 2


@pytest.mark.parametrize("binding", [90, 8], ids=["mpi", "mpi_f08"])
def test_spawns_from_fortran_are_counted_and_followed(binding):
    program = SPAWNING_OPEN_MPI.program(PROGRAMS + "spawning.F90", f"-DBINDING={binding}")
    found = calls(start(SPAWNING_OPEN_MPI, "inside", 1, program))
    assert [found[name][0] for name in ("MPI_Comm_spawn", "MPI_Comm_spawn_multiple", "MPI_Barrier")] == [1, 1, 4]


@pytest.mark.parametrize("mpi", [SPAWNING_OPEN_MPI, MPICH], ids=lambda mpi: mpi.name)
def test_the_spawn_of_a_missing_program_fails_as_it_does_without_us(mpi):
    command = mpi.program(SPAWN), "once", "./missing"
    bare, done = mpi.run(1, *command, status=None), start(mpi, "inside", 1, *command, status=None).done
    assert bare.returncode and done.returncode and "lekha-spawn" not in done.stderr
    assert "./missing" in bare.stderr and "./missing" in done.stderr
