"""Calls are attributed to the lines that made them, in the shares that the programs know themselves."""
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.mpi import calls, each_mpi
from support.profile import Profile, preload, profile, spools
from support.sites import FAILED_LOOKUP, METADATA, MPI, SOURCES, SYNC, WRITE, label, sites, stacks
from support.tools import BUILD, program, run

FIRST = label("shares.c", ("helper", "the transfer"), ("first", "from first"))
SECOND = label("shares.c", ("helper", "the transfer"), ("second", "from second"))
# One process's share has a standard deviation of up to 1.7 points. For so many together, 5 points are six of them.
PROCESSES = 4


def shares(*flags, compiler=None):
    return program(SOURCES + "shares.c", "-w", *flags, compiler=compiler)


def sizes(found):
    return {name: (site.calls, site.bytes) for name, site in found.items()}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-O0", "-no-pie")), ("gcc", ("-gsplit-dwarf",)), ("gcc", ("-Wl,--build-id=none", "-gz")),
    ("clang", ())], ids=str)
def test_each_kind_of_call_gets_its_line_and_its_callers(compiler, flags):
    log = profile(shares(*flags, compiler=compiler), "plain")
    assert sizes(sites(log, WRITE)) == {FIRST: (1, 100),
                                        label("shares.c", ("inlined", "in inlined"), ("outer", "in outer")): (1, 5)}
    assert list(sites(log, SYNC)) == [label("shares.c", ("main", "the sync"))]
    assert list(sites(log, METADATA, "open")) == [label("shares.c", ("main", "the open"))]
    assert list(sites(log, FAILED_LOOKUP)) == [label("shares.c", ("search", "the search"), ("main", "main to search"))]
    assert sorted(stacks(log, WRITE)) == [["helper", "first", "main"], ["inlined", "outer", "main"]]
    assert {log.names[row["id"]] for row in log.tables["site_calls"]} == {os.path.abspath("out.dat"),
                                                                          os.path.abspath("missing") + "/"}
    assert not any(row["estimated"] for row in log.tables["site_calls"])


def test_a_short_run_without_the_launcher_gets_its_lines():
    run(shares(), "plain", env=preload())
    assert FIRST in sites(Profile("run.lekha"), WRITE)


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)], ids=str)
def test_cxx_sites_are_past_the_standard_library(flags):
    log = profile(program(SOURCES + "streams.cpp", *flags, compiler="g++"))
    caller = "model::checkpoint", "the save"
    assert sizes(sites(log, WRITE)) == {label("streams.cpp", ("model::Field::save", "the write"), caller): (1, 800000),
                                        label("streams.cpp", ("model::Field::save", "the flush"), caller): (1, 4)}
    assert list(sites(log, METADATA, "open")) == [label("streams.cpp", ("model::checkpoint", "the open"))]


@pytest.mark.parametrize("flags", [(), ("-static-libgfortran",)], ids=str)
def test_fortran_sites_are_past_its_runtime(flags):
    log = profile(program(SOURCES + "output.f90", *flags, compiler="gfortran"))
    caller = "run", "the checkpoint"
    assert sizes(sites(log, WRITE)) == {label("output.f90", ("checkpoint", "the write"), caller): (1, 1600000)}
    assert list(sites(log, METADATA, "open")) == [label("output.f90", ("checkpoint", "the open"), caller)]


@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
def test_sites_are_past_hdf5_and_count_only_the_outermost_call(is_static):
    flags = run("pkg-config", "--cflags", "--libs", "hdf5-serial").stdout.split()
    if is_static:
        flags = [flag.replace("-lhdf5", "-l:libhdf5.a") for flag in flags] + "-lcrypto -lcurl -lsz -lz -lm".split()
    log = profile(program(SOURCES + "datasets.c", *flags))
    pressure = label("datasets.c", ("save", "the write"), ("main", "the pressure"))
    assert sizes(sites(log, WRITE))[pressure] == (1, 8 << 18)
    assert all(re.fullmatch(r"(save .* <- )?main \(datasets.c:\d+\)", name)
               for name in [*sites(log, WRITE), *sites(log, METADATA)])
    if not is_static:
        assert sum(site.bytes for site in sites(log, WRITE).values()) == (8 << 18) + (8 << 14)
        assert re.search(rf"write +/pressure in out.h5 +{re.escape(pressure)}\n",
                         run("lekha-report", "--top", "all", "run.lekha").stdout)


def profile_often(*command, **options):
    """Each process draws its own samples."""
    return profile("sh", "-ec", '"$@"; ' * PROCESSES, "sh", *command, **options)


def accounts(log):
    """What the program says of its two callers: calls, bytes and seconds."""
    totals = {"first": [0, 0, 0], "second": [0, 0, 0]}
    for name, *figures in map(str.split, log.done.stdout.splitlines()):
        totals[name] = [total + float(figure) for total, figure in zip(totals[name], figures)]
    return totals["first"], totals["second"]


@pytest.mark.parametrize("mode, count", [("periodic", 20000), ("stream", 50000), ("threads", 20000),
                                         ("phases", 80000), ("one-slow", 250000)])
def test_totals_are_exact_and_shares_are_right_within_five_points(mode, count):
    log = profile_often(shares(), mode, count)
    found, (first, second) = sites(log, WRITE), accounts(log)
    assert set(found) == {FIRST, SECOND} and found[FIRST].estimated
    for measure, index in ("calls", 0), ("bytes", 1):
        ours, total = [getattr(found[name], measure) for name in (FIRST, SECOND)], first[index] + second[index]
        assert sum(ours) == total and ours[0] / total == pytest.approx(first[index] / total, abs=0.05)
    in_io = sum(row["summed_io_time"] for row in log.tables["elapsed"])
    time = found[FIRST].time + found[SECOND].time
    assert sum(row["time"] for row in log.tables["site_calls"]) == pytest.approx(in_io, abs=1e-6)
    # A thread may also spend 1/400 of its life, which a busy machine prolongs, on stacks of 50 ns or more.
    affordable = log.job["run_time"] * (3 if mode == "threads" else 1) / 400 / 50e-9
    assert sum(row["sampled_calls"] for row in log.tables["site_calls"]) < (first[0] + second[0]) / 5 + affordable
    # The program's clock also sees it preempted around its calls, which only a call as slow as this one outweighs.
    if mode == "one-slow":
        assert found[SECOND].time == pytest.approx(second[2], abs=0.05 * time)


def test_shares_of_time_are_those_of_the_whole_trace():
    log = profile_often(shares(), "periodic", 5000, trace=True)
    times = {16: 0, 144: 0, 0: 0}
    for event in log.rows("trace", "out.dat"):
        times[event["length"]] += event["end"] - event["start"]
    found = sites(log, WRITE)
    assert found[FIRST].time / (found[FIRST].time + found[SECOND].time) == pytest.approx(
        times[16] / (times[16] + times[144]), abs=0.05)


@each_mpi
@pytest.mark.parametrize("rounds", [10, 30000])
def test_mpi_sites_have_their_callers(mpi, rounds):
    log = mpi.profile(PROCESSES, mpi.program(SOURCES + "exchange.c"), rounds)
    total = PROCESSES * rounds
    found = sites(log, MPI, "MPI_Bcast")
    small, large = (found[label("exchange.c", ("share", "the broadcast"), ("main", f"the {size} one"))]
                    for size in ("small", "large"))
    assert (small.calls + large.calls, small.bytes + large.bytes) == (2 * total, 1000 * total)
    assert (2 * total, 0, 0, 1000 * total) == calls(log)["MPI_Bcast"] and small.estimated == (rounds > 10)
    assert (small.calls / total / 2, small.bytes / total / 1000) == pytest.approx((0.5, 0.1), abs=0.05)
    assert sum(site.calls for site in sites(log, MPI, "MPI_Barrier").values()) == total // 1000


def test_totals_stay_exact_past_the_bound_on_stacks():
    log = profile(shares(), "stacks", 300000)
    rows = [row for row in log.tables["site_calls"] if row["operation"] == WRITE]
    assert 2048 < len(rows) <= 4096 and sum(row["calls"] for row in rows) == 300000
    assert all(name.startswith("branch (") for name in sites(log, WRITE))


def test_a_site_of_many_files_lists_some_and_counts_all():
    log = profile(shares(), "files", 400)
    rows = [row for row in log.tables["site_calls"] if row["operation"] == WRITE]
    assert sum(row["bytes"] for row in rows) == 4000 and 128 < len(rows) < 200
    assert "<OTHER FILES>" in {log.names[row["id"]] for row in rows}
    assert re.search(r"write +part-\*\.dat \(over \d+ files\) +write_file", run("lekha-report", "run.lekha").stdout)


def test_sites_outlive_a_kill():
    with subprocess.Popen([shares(), "endless", "5000"], env={**os.environ, **preload()},
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGKILL)
    run(BUILD / "lib/lekha/lekha-pack", *spools())
    log = Profile("run.lekha")
    assert sites(log, WRITE)[FIRST].calls == pytest.approx(log.total("out.dat", "writes"), abs=1)


def test_a_setting_turns_sites_off():
    log = profile(shares(), "plain", env={"LEKHA_SITES": 0}, trace=True)
    assert log.total("out.dat", "writes") == 2
    assert not any(log.tables[table] for table in ("site_calls", "stack_frames", "site_trace"))


@pytest.mark.parametrize("option, pattern", [("--strip-debug", r"helper \(app\+0x\w+\) <- first \(app\+0x\w+\)"),
                                             ("--strip-all", r"app\+0x\w+ <- app\+0x\w+")])
def test_a_stripped_program_gives_what_is_left(option, pattern):
    run("strip", option, "-o", "app", shares())
    (name,) = [name for name, site in sites(profile("./app", "plain"), WRITE).items() if site.bytes == 100]
    assert re.fullmatch(pattern, name)


def test_debug_information_is_found_beside_the_program_and_never_sought_on_a_server():
    run("objcopy", "--only-keep-debug", shares(), "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", shares(), "app")
    assert FIRST in sites(profile("./app", "plain"), WRITE)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", "app").stdout)[1]
    Path(f"server/buildid/{build_id}").mkdir(parents=True)
    Path("app.debug").rename(f"server/buildid/{build_id}/debuginfo")
    server = {"DEBUGINFOD_URLS": Path("server").resolve().as_uri(), "DEBUGINFOD_CACHE_PATH": Path("cache").resolve()}
    assert FIRST not in sites(profile("./app", "plain", log="second.lekha", env=server), WRITE)


def test_lines_are_found_under_a_small_limit_on_the_stack():
    assert FIRST in sites(profile(shares(), "plain", wrapper=("prlimit", f"--stack={160 << 10}")), WRITE)


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_debug_information_that_memory_cannot_hold_costs_only_the_lines(is_preloaded):
    """libdw needs over 100 bytes for each of the lines."""
    Path("app.c").write_text('#include <stdio.h>\nint main(void) {\n'
                             r'__asm__(".rept 600000\n.loc 1 1\nnop\n.endr");'
                             '\nreturn fputs("12345", fopen("out", "w")) < 0; }')
    run("gcc", "-g", "app.c", "-o", "app")
    launcher = [] if is_preloaded else [BUILD / "bin/lekha-run", "-o", "run.lekha"]
    assert not run("prlimit", f"--as={64 << 20}", *launcher, "./app", env=preload() if is_preloaded else {}).stderr
    log = Profile("run.lekha")
    assert log.moved("out") == (0, 5) and log.job["finalized"] and not spools()
    assert [name.startswith("main (app+0x") for name in sites(log, WRITE)] == [True]
    assert ["may lack their lines" in text for text in log.notices("symbols")] == [True]


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=str)
@pytest.mark.parametrize("afterwards, reason", [("rm app", "No such file"), ("cp other app", "has changed"),
                                                ("truncate -s 100 app", "has changed")])
def test_a_program_that_is_gone_or_rebuilt_gives_offsets_and_says_why(flags, afterwards, reason):
    shutil.copy(shares(*flags), "app")
    shutil.copy(shares(*flags, "-Dhelper=stranger"), "other")
    log = profile("sh", "-c", "./app plain && " + afterwards)
    (name,) = [name for name, site in sites(log, WRITE).items() if site.bytes == 100]
    assert re.fullmatch(r"app\+0x\w+ <- app\+0x\w+", name)
    assert [reason in text for text in log.notices("symbols")] == [True] and not log.done.stderr


def test_the_processes_of_a_script_share_their_frames():
    log = profile("sh", "-c", f"for i in 1 2 3 4 5; do {shares()} plain; done")
    assert sites(log, WRITE)[FIRST].calls == 5
    assert [log.names.get(row["function"]) for row in log.tables["stack_frames"]].count("helper") == 1


def test_a_selected_component_keeps_its_stacks_and_leaves_no_rows_of_others():
    for name in "first", "second":
        profile(sys.executable, "-IS", "-c", f"def {name}(): open('out', 'wb', 0).write(b'x')\n{name}()", log=name,
                env=dict(LEKHA_COMPONENT=name))
    for name in "first", "second":
        selected = run("lekha-report", "--folded", "--component", name, "first", "second").stdout
        assert name in selected and sorted(selected.splitlines()) == sorted(
            run("lekha-report", "--folded", name).stdout.splitlines())
        assert "orphaned" not in run("lekha-report", "--component", name, "first", "second").stdout
