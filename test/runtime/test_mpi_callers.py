"""MPI from each language, beside other tools and libraries; and how call sites get their names."""
import shutil
from pathlib import Path

import pytest

from support import tools
from support.mpi import MPICH, OPEN_MPI, calls, each_mpi, pairs, place, sites
from support.profile import Profile, preload, profile
from support.tools import RUNTIME, run

PROGRAMS = "test/runtime/programs/mpi/"
RING = PROGRAMS + "ring.c"
SHARED = "-shared", "-fPIC"


def check_ring(log):
    """Of two ranks."""
    assert calls(log) == {"MPI_Send": (20, 20480, 0, 0), "MPI_Irecv": (20, 0, 20480, 0), "MPI_Wait": (20, 0, 0, 0),
                          "MPI_Comm_split": (2, 0, 0, 0), "MPI_Comm_free": (2, 0, 0, 0)}
    assert sites(log, "MPI_Send") == {f"pass_on ({place(RING, 'the send')})": 20}
    assert sites(log, "MPI_Wait") == {f"pass_on ({place(RING, 'MPI_Wait')})": 20}


@each_mpi
@pytest.mark.parametrize("binding", [77, 90, 8], ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran_gets_its_results_and_its_own_lines(mpi, binding):
    source = PROGRAMS + "bindings.F90"
    log = mpi.profile(3, mpi.program(source, f"-DBINDING={binding}", "-fallow-argument-mismatch"))
    assert log.done.stdout.split() == ["3"] * 3
    assert calls(log) == {"MPI_Allreduce": (3, 0, 0, 12), "MPI_Irecv": (15, 0, 600, 0), "MPI_Isend": (15, 600, 0, 0),
                          "MPI_Waitall": (15, 0, 0, 0), "MPI_Barrier": (30, 0, 0, 0)}
    assert pairs(log) == {(rank, (rank + 1) % 3): (5, 200) for rank in range(3)}
    for function, comments in [("MPI_Isend", ["the send"]), ("MPI_Waitall", ["the wait"]),
                               ("MPI_Barrier", ["first barrier", "second barrier"])]:
        assert sites(log, function) == {f"bindings ({place(source, comment)})": 15 for comment in comments}


@each_mpi
def test_cxx_sites_are_demangled_and_see_through_inlining(mpi):
    source = PROGRAMS + "classes.cpp"
    log = mpi.profile(1, mpi.program(source))
    assert sites(log, "MPI_Allreduce") == {
        f"solver::Grid<double>::total(double) const ({place(source, 'the reduction')})": 1}
    assert sites(log, "MPI_Barrier") == {f"solver::meet(int) ({place(source, 'the barrier')})": 1}


def test_mpi4py_is_counted():
    script = ("from mpi4py import MPI\n"
              "world = MPI.COMM_WORLD\n"
              "request = world.Irecv(bytearray(999))\n"
              "world.Send(bytes(123), 1 - world.rank)\n"
              "request.Wait()\n"
              "assert world.sendrecv(world.rank, 1 - world.rank) == 1 - world.rank\n")
    found = calls(OPEN_MPI.profile(2, "/usr/bin/python3", "-c", script))
    assert (found["MPI_Send"], found["MPI_Irecv"]) == ((2, 246, 0, 0), (2, 0, 246, 0))
    assert found["MPI_Isend"][1] == found["MPI_Mrecv"][2] > 0


@each_mpi
def test_an_mpi_that_arrives_by_dlopen_is_found(mpi):
    check_ring(mpi.profile(2, tools.program(PROGRAMS + "loader.c"), mpi.program(RING, *SHARED)))


@each_mpi
@pytest.mark.parametrize("order", ["lekha first", "tool first", "tool linked in"])
def test_another_pmpi_tool_and_lekha_each_see_every_call_once(mpi, order):
    tool = PROGRAMS + "tool.c"
    if order == "tool linked in":
        libraries, program = [RUNTIME], mpi.program(RING, tools.ROOT / tool)
    else:
        libraries, program = [mpi.program(tool, *SHARED)], mpi.program(RING)
        libraries.insert(order == "tool first", RUNTIME)
    log = mpi.profile(2, "env", "LD_PRELOAD=" + ":".join(map(str, libraries)), program)
    assert log.done.stdout == "20 sends, 20 waits\n"
    check_ring(log)


def test_an_unknown_mpi_is_passed_through_with_one_message():
    source = PROGRAMS + "unknown_abi.c"
    program = tools.program(source, tools.program(source, "-DLIBRARY", *SHARED))
    log = profile("sh", "-c", f"{program} && {program}")
    assert log.done.stdout == f"1 2 3 4 5 6 7 8 9 10 {1 << 40} -12\n" * 2
    assert log.done.stderr.count("MPI calls are not recorded") == 1
    assert any("no adapter" in text for text in log.notices("unseen")) and not log.tables["mpi_calls"]


def test_a_program_that_probes_for_mpi_finds_none():
    assert profile(tools.program(PROGRAMS + "probe.c")).done.stdout == "0 0\n"


@each_mpi
def test_a_library_that_probes_for_functions_finds_those_of_its_mpi(mpi):
    command = tools.program(PROGRAMS + "loader.c"), mpi.program(PROGRAMS + "probe.c", *SHARED, "-Wl,--no-as-needed")
    assert mpi.profile(1, *command).done.stdout == mpi.run(1, *command).stdout


@each_mpi
def test_a_preload_without_settings_changes_nothing(mpi):
    done = mpi.run(2, "env", f"LD_PRELOAD={RUNTIME}", mpi.program(RING))
    assert (done.stdout, done.stderr) == ("", "") and not list(Path().iterdir())


def send_site(log):
    (site,) = {row["site"] for row in log.tables["mpi_calls"] if log.names[row["function"]] == "MPI_Send"}
    row = next(row for row in log.tables["mpi_sites"] if row["site"] == site)
    return log.names[site], {**row, **{column: log.names.get(row[column]) for column in ("object", "caller", "file")}}


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-cc=clang",)], ids=str)
def test_a_site_is_the_place_that_addr2line_finds(flags):
    program = MPICH.program(RING, *flags)
    MPICH.run(1, "env", *(f"{name}={value}" for name, value in preload().items()), program)
    _, site = send_site(Profile("run.lekha"))
    assert site["object"] == str(program) and site["file"] == str(tools.ROOT / RING)
    function, where = run("addr2line", "-f", "-e", program, hex(site["offset"] - 1)).stdout.split()[:2]
    assert (function, where) == (site["caller"], f"{site['file']}:{site['line']}")


@pytest.mark.parametrize("option, label", [("--strip-debug", "pass_on (ring+{:#x})"), ("--strip-all", "ring+{:#x}")])
def test_a_stripped_program_gives_what_is_left(option, label):
    run("strip", option, "-o", "ring", MPICH.program(RING))
    name, site = send_site(MPICH.profile(1, "./ring"))
    assert name == label.format(site["offset"]) and site["line"] is None


@pytest.mark.parametrize("afterwards, reason", [("rm ring", "No such file"), ("cp other ring", "has changed")])
def test_a_program_that_is_gone_or_rebuilt_gives_offsets_and_says_why(afterwards, reason):
    shutil.copy(MPICH.program(RING), "ring")
    shutil.copy(MPICH.program(RING, "-O0"), "other")
    log = profile("sh", "-c", " ".join(map(str, MPICH.command(1, "./ring"))) + " && " + afterwards)
    name, site = send_site(log)
    assert name == f"ring+{site['offset']:#x}" and site["caller"] is None
    assert [reason in text for text in log.notices("symbols")] == [True]


def test_make_says_which_adapter_it_leaves_out():
    plan = run("make", "-n", "-C", tools.ROOT, f"BUILD={Path.cwd()}", "MPI_CFLAGS_mpich=",
               Path.cwd() / "lib/liblekha.so", env={"MAKEFLAGS": ""}).stdout
    assert "No headers of mpich were found" in plan
    assert "lk_mpi_install_openmpi" in plan and "lk_mpi_install_mpich" not in plan
