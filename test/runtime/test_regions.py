"""Regions, counters and comments: their totals, their trace, and what is made of mistakes."""
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support import tools
from support.annotated import LINK, annotated, by_name, command
from support.mpi import each_mpi
from support.profile import Profile, preload, profile, spools

ENDED, MISMATCH, LEFT_OPEN, RUNNING = range(4)
FAULTS = "empty mismatch open deep unnamed long value many".split()


def visits(log):
    """(name, depth, ending) in the order of entry, after checking that each thread's are well nested."""
    rows = sorted(log.tables["region_events"],
                  key=lambda row: (row["process"], row["thread"], row["start"], row["sequence"]))
    stacks = {}
    for row in rows:
        stack = stacks.setdefault((row["process"], row["thread"]), [])
        while stack and stack[-1]["depth"] >= row["depth"]:
            assert stack.pop()["end"] <= row["start"]
        assert row["start"] <= row["end"] <= (stack[-1] if stack else row)["end"]
        stack.append(row)
    return [(log.names[row["id"]], row["depth"], row["ending"]) for row in rows]


def faults(log):
    return {(FAULTS[row["fault"]], log.names.get(row["id"]), log.names.get(row["innermost"])): row["count"]
            for row in log.tables["region_faults"]}


def length(row):
    return row["end"] - row["start"]


def test_totals_need_no_trace():
    log = annotated("+outer sleep:30 repeat:3( +inner sleep:20 -inner ) -outer x=2 x=-1 x=5 x=3 #done")
    outer, inner = (by_name(log, "regions")[name] for name in ("outer", "inner"))
    assert (outer["calls"], inner["calls"]) == (1, 3)
    assert inner["inclusive_time"] == inner["exclusive_time"] >= 0.06 and outer["exclusive_time"] >= 0.03
    assert outer["inclusive_time"] == pytest.approx(outer["exclusive_time"] + inner["inclusive_time"], abs=1e-8)
    assert outer["inclusive_time"] <= log.job["run_time"]
    x = by_name(log, "counters")["x"]
    expected = dict(samples=4, minimum=-1, maximum=5, sum=9, sum_of_squares=39, last=3)
    assert {key: x[key] for key in expected} == expected
    assert list(by_name(log, "comments")) == ["done"]
    assert not log.tables["region_events"] and not log.tables["counter_events"] and not log.tables["notices"]


def test_a_trace_has_every_visit_and_value_and_agrees_with_the_totals():
    log = annotated("+all repeat:30000( +a +b -b -a ) v=-1 v=0.1 -all", trace=True)
    assert visits(log) == [("all", 0, ENDED)] + [("a", 1, ENDED), ("b", 2, ENDED)] * 30000
    assert [row["value"] for row in log.tables["counter_events"]] == [-1, 0.1]
    for name, total in by_name(log, "regions").items():
        traced = sum(length(row) for row in log.tables["region_events"] if row["id"] == total["id"])
        assert traced == pytest.approx(total["inclusive_time"], abs=1e-4), name


def test_a_recursion_counts_its_time_once():
    log = annotated("+f +f +f sleep:20 -f -f -f", trace=True)
    f = by_name(log, "regions")["f"]
    assert f["calls"] == 3
    assert f["inclusive_time"] == f["exclusive_time"] == pytest.approx(max(map(length, log.tables["region_events"])),
                                                                       abs=1e-6)


def test_each_threads_io_goes_to_its_own_label():
    log = annotated("write:1 thread( +a write:10 put:5 -a ) thread( +b write:20 +c read:1 -c write:20 -b ) "
                    "thread( +d write:300 -d ) join", trace=True)
    regions = by_name(log, "regions")
    assert {name: (row["reads"], row["bytes_read"], row["writes"], row["bytes_written"])
            for name, row in regions.items()} == {"a": (0, 0, 2, 15), "b": (0, 0, 2, 40), "c": (1, 1, 0, 0),
                                                  "d": (0, 0, 1, 300)}
    assert all(0 < row["io_time"] <= row["exclusive_time"] for row in regions.values())
    assert len({row["thread"] for row in regions.values()}) == 3
    writes = [(row["length"], log.names.get(row["region"]), row["thread"]) for row in log.tables["trace"]
              if row["operation"] == 1]
    assert sorted(writes) == [(1, None, log.processes[0]["pid"])] + [
        (size, name, regions[name]["thread"]) for size, name in [(5, "a"), (10, "a"), (20, "b"), (20, "b"), (300, "d")]]


def test_a_region_named_like_a_file_does_not_hide_that_file():
    path = os.path.abspath("data")
    assert annotated(f"+{path} write:7 -{path}").moved("data") == (0, 7)


def test_definitions_are_kept():
    log = annotated("@solve -solve @solve -solve ops=1 define")
    solve, ops = by_name(log, "region_definitions")["solve"], by_name(log, "counter_definitions")["ops"]
    assert log.names[solve["group"]] == "phases"
    assert "LEKHA_REGION_BEGIN" in Path(log.names[solve["file"]]).read_text().splitlines()[solve["line"] - 1]
    assert (log.names[ops["group"]], log.names[ops["unit"]], ops["kind"]) == ("work", "flop", 1)


@pytest.mark.parametrize("script, expected_visits, expected_faults", [
    ("-a -a", [], {("empty", "a", None): 2}),
    ("+m +a -typo -m", [("m", 0, ENDED), ("a", 1, MISMATCH)], {("mismatch", "typo", "a"): 1}),
    ("+a +b -a +c -c", [("a", 0, ENDED), ("b", 1, MISMATCH), ("c", 0, ENDED)], {("mismatch", "a", "b"): 1}),
    ("+m +a +b -a -b -m", [("m", 0, ENDED), ("a", 1, ENDED), ("b", 2, MISMATCH)], {("mismatch", "a", "b"): 1}),
    ("+a +a +b", [("a", 0, LEFT_OPEN), ("a", 1, LEFT_OPEN), ("b", 2, LEFT_OPEN)],
     {("open", "a", None): 2, ("open", "b", None): 1}),
    ("thread( +a ) join thread( +b -b ) join", [("a", 0, LEFT_OPEN), ("b", 0, ENDED)], {("open", "a", None): 1}),
    ("+a exec +b -b", [("a", 0, LEFT_OPEN), ("b", 0, ENDED)], {("open", "a", None): 1}),
    ("+a frame +b frame -b -a", [("a", 0, ENDED), ("b", 1, ENDED)], {}),
    ("+a fork( -a +b -b ) -a", [("a", 0, ENDED), ("b", 0, ENDED)], {}),
    ("+ - =1", [("<UNNAMED>", 0, ENDED)], {("unnamed", "<UNNAMED>", None): 3}),
    ("x=nan x=inf x=-1e300", [], {("value", "x", None): 3}),
    (f"+{'é' * 2000} -{'é' * 2000}", [("é" * 511, 0, ENDED)], {("long", "é" * 511, None): 2}),
    (f"+{'x' * 1023} -{'x' * 1023}", [("x" * 1023, 0, ENDED)], {}),
    ("repeat:1030( +f ) repeat:1030( -f )", [("f", depth, ENDED) for depth in range(1024)], {("deep", None, "f"): 6}),
], ids=lambda value: value[:24] if isinstance(value, str) else "")
def test_mistakes_are_counted_and_the_trace_stays_well_nested(script, expected_visits, expected_faults):
    log = annotated(script, trace=True)
    assert sorted(visits(log)) == sorted(expected_visits)
    assert faults(log) == expected_faults and len(log.notices("annotation")) == len(expected_faults)


def test_any_order_of_entries_and_exits_is_well_nested():
    choices = random.Random(8)
    words = [choices.choice("+-") + choices.choice("abcdef") for _ in range(3000)]
    log = annotated(" ".join(words), trace=True)
    assert ["+" + name for name, _, _ in visits(log)] == [word for word in words if word[0] == "+"]
    outermost = sum(length(row) for row in log.tables["region_events"] if row["depth"] == 0)
    assert sum(row["exclusive_time"] for row in log.tables["regions"]) == pytest.approx(outermost, abs=1e-4)
    assert len(log.notices("annotation")) == 21


def test_a_report_names_component_rank_thread_and_regions():
    log = annotated("+outer +inner -outer", env={"LEKHA_COMPONENT": "sim", "PMI_RANK": 3, "PMI_SIZE": 4})
    words = f'component sim, rank 3, thread {log.processes[0]["pid"]}: mismatch: region "outer" was ended'
    assert words in log.done.stderr and words in tools.run("lekha-parser", log.path).stdout


def test_an_anonymised_log_keeps_no_text_of_the_program():
    log = annotated("+hush-a -hush-b #hush-c hush-d=1 frame @hush-e", trace=True)
    tools.run("lekha-convert", "--obfuscate", log.path, "bare.lekha")
    bare = Profile("bare.lekha")
    assert len(bare.tables["region_events"]) == 2 and "hush" not in repr(bare.tables)


def test_names_past_the_limit_are_pooled():
    log = annotated("names:100010", only=["jobs", "processes", "names", "region_faults"])
    assert faults(log) == {("many", "<OTHERS>", None): 20}


def test_a_killed_process_keeps_its_open_regions():
    log = annotated("+a +b -b +c write:9 sleep:30 kill", trace=True, status=-signal.SIGKILL)
    assert visits(log) == [("a", 0, LEFT_OPEN), ("b", 1, ENDED), ("c", 1, LEFT_OPEN)]
    a, _, c = (by_name(log, "regions")[name] for name in "abc")
    assert a["inclusive_time"] > c["inclusive_time"] == c["exclusive_time"] >= 0.03 and c["bytes_written"] == 9


def test_a_kill_at_any_moment_leaves_totals_that_agree_with_the_trace():
    for attempt in range(4):
        process = subprocess.Popen(command("touch:ready repeat:1000000000( +a +b -b -a )"),
                                   env={**os.environ, **preload(f"{attempt}.lekha", LEKHA_TRACE="1")})
        while not os.path.exists("ready"):
            time.sleep(0.0005)
        process.kill()
        process.wait()
        os.remove("ready")
        (spool,) = spools()
        table = tools.run("lekha-to-csv", "--table", "region_events", spool).stdout
        totals = tools.run("lekha-to-csv", "--table", "regions", spool).stdout.splitlines()
        calls = sum(int(line.split(",")[totals[0].split(",").index("calls")]) for line in totals[1:])
        assert calls == max(table.count("\n") - 1, 0)
        spool.unlink()


def test_a_running_process_shows_its_open_regions_without_a_fault():
    with subprocess.Popen(command("+a +b -b touch:ready await:go -a"), env={**os.environ, **preload(LEKHA_TRACE="1")}):
        try:
            while not os.path.exists("ready"):
                time.sleep(0.005)
            tools.run("lekha-convert", *spools(), "now.lekha")
        finally:
            Path("go").touch()
    now = Profile("now.lekha")
    assert visits(now) == [("a", 0, RUNNING), ("b", 1, ENDED)] and not faults(now)
    assert visits(Profile("run.lekha")) == [("a", 0, ENDED), ("b", 1, ENDED)]


def test_without_room_the_totals_stay_exact_and_the_loss_is_counted():
    """On a fast machine a visit takes only two bytes, and this many still need over 1 MiB."""
    log = annotated("+all repeat:600000( +a -a ) -all", trace=True, env={"LEKHA_SPOOL_LIMIT": 1})
    assert by_name(log, "regions")["a"]["calls"] == 600000
    dropped = log.processes[0]["dropped_events"]
    assert dropped > 0 and len(visits(log)) + dropped == 600001 and not faults(log)


def test_a_signal_handler_may_annotate():
    log = annotated("alarms repeat:300000( +a -a )")
    left_out = sum(int(re.search(r"(\d+) annotations", text)[1]) for text in log.notices("annotation"))
    calls = Counter({name: row["calls"] for name, row in by_name(log, "regions").items()})
    assert calls["a"] == 300000 and calls["handler"] + left_out / 2 == len(log.done.stdout) > 0 and not faults(log)


def test_a_linked_program_is_profiled_only_on_request():
    done = tools.run(*command("+a write:1 x=1 frame -b"))
    assert not done.stderr and os.listdir() == ["data"] and not spools()
    tools.run(*command("+a write:1 -a"), env={"LEKHA_LOGFILE": "run.lekha"})
    assert by_name(Profile("run.lekha"), "regions")["a"]["bytes_written"] == 1


def test_a_scope_ends_its_region_when_an_exception_leaves_it():
    program = tools.program("test/runtime/programs/scopes.cpp", *LINK, "-Wall", "-Werror", compiler="g++")
    assert visits(profile(program, trace=True)) == [("attempt", 0, ENDED)] * 2
    tools.run(program, status=7)


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_instrumented_functions_are_regions_with_names_and_lines(linking):
    program = tools.program("test/runtime/programs/scopes.cpp", *LINK, "-finstrument-functions", linking,
                            compiler="g++")
    log = profile(program, trace=True)
    attempt = [("attempt()", 1, ENDED), ("attempt", 2, ENDED)] + [("solver::descend(int)", depth, ENDED)
                                                                  for depth in range(3, 7)]
    assert visits(log) == [("main", 0, LEFT_OPEN)] + attempt * 2 and not log.tables["notices"]
    descend = by_name(log, "region_definitions")["solver::descend(int)"]
    lines = Path(log.names[descend["file"]]).read_text().splitlines()
    assert "int descend" in "".join(lines[descend["line"] - 2:descend["line"]])
    assert log.names[descend["group"]] == "scopes"


def test_functions_of_a_rebuilt_program_are_not_misnamed():
    source = "test/runtime/programs/scopes.cpp"
    first, second = (tools.program(source, *LINK, "-finstrument-functions", level, compiler="g++")
                     for level in ("-pie", "-O0"))
    log = profile("sh", "-c", 'cp "$0" app && ./app && cp "$1" app', first, second)
    assert len([name for name in by_name(log, "regions") if re.fullmatch(r"app\+0x\w+", name)]) == 3
    assert "has changed" in log.notices("symbols")[0]


def test_fortran():
    program = tools.program("include/lekha/lekha.f90", tools.ROOT / "test/runtime/programs/phases.f90", *LINK,
                            "-std=f2008", "-Wall", "-Werror", compiler="gfortran")
    log = profile(program, trace=True)
    assert visits(log) == [("solve", 0, ENDED)] * 3 and len(log.tables["frames"]) == 3
    assert {name: row["sum"] for name, row in by_name(log, "counters").items()} == {"cells": 60, "residual": 0.875}
    assert by_name(log, "region_definitions")["solve"]["line"] == 9 and list(by_name(log, "comments")) == ["converged"]
    assert by_name(log, "counter_definitions")["cells"]["kind"] == 1


@pytest.mark.parametrize("is_preloaded", [True, False])
def test_python(is_preloaded):
    script = ("import lekha, os\nwith lekha.region('é', group='g'):\n lekha.counter('n', 3); lekha.frame()\n"
              " os.write(os.open('data', os.O_CREAT | os.O_WRONLY), b'four')\nprint(lekha.is_recording())")
    python, path = ["/usr/bin/python3", "-B", "-c", script], {"PYTHONPATH": tools.BUILD / "lib/lekha"}
    assert tools.run(*python, env=path).stdout == "False\n"
    assert tools.run(*python, env={**path, **(preload() if is_preloaded else {"LEKHA_LOGFILE": "run.lekha"})}
                     ).stdout == "True\n"
    log = Profile("run.lekha")
    assert by_name(log, "regions")["é"]["bytes_written"] == 4 * is_preloaded
    assert by_name(log, "counters")["n"]["sum"] == 3 and log.tables["frames"][0]["resident"] > 0


def test_the_parser_sums_regions_and_counters_over_threads():
    log = annotated("+a thread( +a write:5 ops=1 -a ) join write:7 ops=4 define -a")
    for options in [], ["--regions"]:
        text = tools.run("lekha-parser", *options, log.path).stdout
        lines = {line.split("  ")[-1]: line.split() for line in text.splitlines()}
        assert lines["a"][1:3] + lines["a"][8:10] == ["2", "2", "0", "12"]
        assert lines["ops [flop]"][1:8] == ["2", "2", "1", "2.5", "4", "4", "5"]


@each_mpi
def test_time_in_mpi_goes_to_the_region_that_waits(mpi):
    log = mpi.profile(2, mpi.program("test/runtime/programs/mpi/regions.c", *LINK))
    for row in log.tables["regions"]:
        calls = [call for call in log.tables["mpi_calls"] if call["rank"] == row["rank"]]
        assert row["mpi_time"] == pytest.approx(sum(call["time"] for call in calls if call["calls"] == 3), abs=1e-8)
        assert row["mpi_time"] <= row["exclusive_time"] and row["io_time"] == 0
    assert max(row["mpi_time"] for row in log.tables["regions"]) > 0.01
