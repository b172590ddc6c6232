"""lekha-to-adios, judged by the bpls of the ADIOS that it was built with, which may be version 1 or 2."""
import functools
import os
import re
import resource
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support import tools
from support.annotated import LINK, annotated, by_name, command
from support.mpi import OPEN_MPI
from support.profile import preload, spools
from support.tools import run

HWM = "Peak Memory Usage Resident Set Size (VmHWM) (KB)"


@functools.cache
def adios2_library():
    found = re.search(r"libadios2\S*_c\.so\S* => (\S+)", run("ldd", tools.BUILD / "bin/lekha-to-adios").stdout)
    return found and Path(found[1]).resolve()


@functools.cache
def bpls():
    """Debian names that of ADIOS2 for its build without MPI."""
    beside = [adios2_library().parents[1] / "bin/bpls", "bpls.serial"] if adios2_library() else []
    return next(filter(None, map(shutil.which, [*beside, "bpls"])))


class Bp:
    def __init__(self, path="out.bp"):
        self.path, listing = path, run(bpls(), "-la", path).stdout
        self.attributes = dict(re.findall(r'^  string +(.*?) +attr += "(.*)"$', listing, re.M))
        types = r"\w+ integer|\w+ long long|uint\d+_t|double"
        self.variables = dict(re.findall(rf"^  (?:{types}) +(\w+) +(.*)", listing, re.M))

    def scalars(self, name):
        text = run(bpls(), "-d", "-y", self.path, name).stdout
        lines = [line for line in text.splitlines() if not line.startswith(";")]
        return [int(word) for line in lines for word in line.split()]

    def steps(self, name, columns=1):
        """The rows of an array, for each step."""
        reals = ["-f", "%.17g "] if name[-4:] in ("_RSS", "_HWM", "LOPS") or columns == 5 else []
        text = run(bpls(), "-D", "-d", self.path, name, "-n", columns, *reals).stdout
        return [[tuple(map(float if reals else int, line.split()))
                 for line in re.findall(r"^ +\([\d, ]+\) +(.*)", step, re.M)]
                for step in re.split(r"step +\d+:", text)[1:]]

    def name(self, kind, number):
        return self.attributes[f"{kind} {int(number)}"]

    def events(self):
        """For each step, "+name" and "-name"; after checking the counts, the order and each thread's stack."""
        steps, stacks = self.steps("event_timestamps", 6), defaultdict(list)
        assert self.scalars("timer_event_count") == list(map(len, steps))
        for rows in steps:
            assert [row[5] for row in rows] == sorted(row[5] for row in rows)
            for row in rows:
                if self.name("event_type", row[3]) == "ENTRY":
                    stacks[row[:3]].append(row[4])
                else:
                    assert stacks[row[:3]].pop() == row[4]
        self.open = sum(map(len, stacks.values()))
        return [["-+"[self.name("event_type", row[3]) == "ENTRY"] + self.name("timer", row[4]) for row in rows]
                for rows in steps]

    def values(self, name):
        return [[row[4] for row in rows if self.name("counter", row[3]) == name]
                for rows in self.steps("counter_values", 6)]


def export(*arguments, status=0, **options):
    done = run("lekha-to-adios", "-o", "out.bp", *arguments, status=status, **options)
    return done.stderr if status else Bp()


def test_each_frame_is_a_step_with_its_own_events():
    before = time.time()
    log = annotated("+all +a -a x=3.9 frame frame +b write:5 x=7 -b frame -all", trace=True)
    bp = export(log.path)
    io = [sign + "POSIX " + call for call in ("open", "write", "close") for sign in "+-"]
    assert bp.events() == [["+all", "+a", "-a"], [], ["+b", *io, "-b"], ["-all"]] and not bp.open
    assert bp.values("x") == [[3], [], [7], []] and bp.values("POSIX write bytes") == [[], [], [5], []]
    assert bp.values(HWM)[:3] == [[frame["peak_resident"] // 1024] for frame in log.tables["frames"]]
    assert bp.scalars("timer_count") == [2, 2, 6, 6] and bp.scalars("counter_event_count") == [3, 2, 4, 0]
    assert bp.scalars("comm_count") == [0] * 4 and bp.scalars("event_type_count") == [2] * 4
    assert before < bp.steps("event_timestamps", 6)[0][0][5] / 1e6 < time.time()
    assert bp.name("program_name", 0) == str(command("")[0])
    assert bp.attributes["MetaData:0:0:0:pid"] == str(log.processes[0]["pid"])


def test_mistakes_threads_and_kills_leave_the_stacks_sound():
    log = annotated("thread( +t ) join -x +a +b -a frame +c +d kill", trace=True, status=-9)
    bp = export(log.path)
    assert bp.events() == [["+t", "-t", "+a", "+b", "-b", "-a"], ["+c", "+d", "-d", "-c"]]
    assert [row[2] for row in bp.steps("event_timestamps", 6)[0]] == [1, 1, 0, 0, 0, 0]
    assert bp.scalars("thread_count") == [2, 2]


def test_messages_have_true_ranks_and_each_receive_has_its_send():
    log = OPEN_MPI.profile(2, OPEN_MPI.program("test/runtime/programs/mpi/regions.c", *LINK), trace=True)
    bp = export(log.path)
    steps = [sorted((bp.name("event_type", row[3]), row[1], *row[4:7]) for row in rows)
             for rows in bp.steps("comm_timestamps", 8)]
    assert steps[:3] == [[("RECV", 1, tag, 0, 4 * tag), ("SEND", 0, tag, 1, 4 * tag)] for tag in (1, 2, 3)]
    assert [Counter(step)["+MPI_Recv"] for step in bp.events()[:3]] == [1, 1, 1] and not bp.open
    assert bp.name("program_name", 0).endswith("/regions")


def test_a_workflow_has_a_program_for_each_component():
    for name in "ab":
        annotated(f"+{name} -{name} frame", trace=True, log=f"{name}.lekha", env={"LEKHA_COMPONENT": name})
    bp = export("a.lekha", "b.lekha")
    assert bp.events() == [["+a", "-a", "+b", "-b"]] and bp.scalars("program_count") == [2]
    assert bp.attributes["MetaData:1:0:0:Component"] == "b"


def test_a_darshan_trace_is_one_step():
    annotated("write:5 write:6 read:3", trace=True)
    run("lekha-convert", "run.lekha", "run.darshan")
    bp = export("run.darshan")
    assert bp.events() == [["+POSIX write", "-POSIX write"] * 2 + ["+POSIX read", "-POSIX read"]]
    assert bp.values("POSIX write bytes") == [[5, 6]] and bp.name("program_name", 0) == str(command("")[0])


def test_many_frames_and_joined_frames():
    log = annotated("repeat:150( +a -a frame ) exec +b -b frame", trace=True)
    assert export(log.path).events() == [["+a", "-a"]] * 150 + [["+b", "-b"]]
    assert export("--every", 100, log.path).events() == [["+a", "-a"] * 100, ["+a", "-a"] * 50 + ["+b", "-b"]]


def test_a_step_too_large_for_memory_is_one_array_in_blocks():
    annotated("repeat:500001( +a -a ) +b -b", trace=True, only=["jobs", "processes", "names"])
    bp = export("run.lekha")
    assert bp.scalars("timer_event_count") == [1000004] and "{1000004, 6}" in bp.variables["event_timestamps"]
    text = run(bpls(), "-d", "-y", "out.bp", "event_timestamps", "-s", "999999,3", "-c", "5,2").stdout
    assert re.sub(r";.*", "", text).split() == list("1000100111")


def test_busy_threads_are_merged_in_order_of_time():
    thread = "thread( repeat:9000( +a x=300 -a ) )"
    annotated(f"{thread} {thread} repeat:3( repeat:3000( +b -b ) frame ) join", trace=True,
              only=["jobs", "processes", "names"])
    bp = export("run.lekha")
    assert Counter(sum(bp.events(), [])) == {"+a": 18000, "-a": 18000, "+b": 9000, "-b": 9000} and not bp.open
    assert sum(bp.values("x"), []) == [300] * 18000


def test_steps_that_grow_after_a_small_one_are_all_written():
    log = annotated("frame repeat:100( repeat:100( +a -a ) frame )", trace=True)
    assert export(log.path).scalars("timer_event_count") == [0] + [200] * 100


def test_metadata_is_for_the_first_threads_and_that_is_said():
    annotated("+a thread( +b -b ) join thread( +c -c ) join -a", trace=True)
    said = run("lekha-to-adios", "-o", "out.bp", "--metadata", 2, "run.lekha").stderr
    assert [name for name in Bp().attributes if name.endswith(":tid")] == ["MetaData:0:0:0:tid", "MetaData:0:0:1:tid"]
    assert "first 2 threads" in said and "--metadata" in said and Bp().scalars("thread_count") == [3]


def test_metrics_have_memory_and_with_a_counter_flops():
    log = annotated("sleep:20 ops=1000 frame keep:10 sleep:20 thread( ops=500 ) join ops=4000 frame")
    frames, start = log.tables["frames"], log.processes[0]["start"]
    assert "total_FLOPS" not in export("--layout", "metrics", log.path).variables
    bp = export("--layout", "metrics", "--flops", "ops", "--text", "text", log.path)
    series = {name: [rows[0][0] for rows in bp.steps(name)]
              for name in ("memory_RSS", "memory_HWM", "total_FLOPS", "latest_FLOPS", "MPI_rank", "process_index")}
    assert series["memory_RSS"] == [frame["resident"] / 1024 for frame in frames]
    assert series["memory_HWM"] == [frame["peak_resident"] / 1024 for frame in frames]
    first, second = (frame["end"] - start for frame in frames)
    assert series["total_FLOPS"] == pytest.approx([1000 / first, 4500 / second])
    assert series["latest_FLOPS"] == pytest.approx([1000 / first, 3500 / (second - first)])
    assert bp.scalars("process_count") == [1, 1] and series["MPI_rank"] == series["process_index"] == [0, 0]

    assert Path("text/performance.metrics.txt").read_text() == "performance.metrics.00001.txt\n"
    titles, line = (line.split(", ") for line in Path("text/performance.metrics.00001.txt").read_text().splitlines())
    assert titles == ["Process Index", "Memory HWM", "Memory RSS", "Total FLOPS", "Latest FLOPS", "Program Name",
                      "Program Index", "MPI Rank"]
    assert line == ["0", str(series["memory_HWM"][1]), str(series["memory_RSS"][1]),
                    *(str(float(f"{series[name][1]:.12g}")) for name in ("total_FLOPS", "latest_FLOPS")),
                    str(command("")[0]), "0", "0"]


def test_profile_frames_hold_running_totals_without_a_trace():
    log = annotated("+all +a -a x=1 frame frame +a write:9 sleep:5 -a x=4 frame -all")
    bp = export("--layout", "profile", log.path)
    timers = [{(bp.name("timer", row[4]), bp.name("metric", row[3])): row[5] for row in rows}
              for rows in bp.steps("timer_values", 6)]
    assert [step["a", "calls"] for step in timers] == [1, 1, 2, 2] and timers[2]["a", "exclusive_BYTES_WRITTEN"] == 9
    assert timers[-1]["all", "inclusive_TIME"] == int(by_name(log, "regions")["all"]["inclusive_time"] * 1e6) > 5000
    assert {bp.name("counter", row[3]): row[4] for row in bp.steps("counter_values", 5)[2]} == {
        "NumEvents: x": 2, "Min: x": 1, "Max: x": 4, "Mean: x": 2.5, "SumSqr: x": 17}
    assert bp.scalars("timer_value_count") == [10] * 4
    assert export("--layout", "profile", annotated("+a -a frame").path).scalars("timer_value_count") == [5]


def await_steps(count):
    for _ in range(3000):
        if f" {count}*scalar" in run(bpls(), "out.bp", status=None).stdout:
            return
        time.sleep(0.01)
    pytest.fail(f"step {count} never came")


@pytest.mark.parametrize("layout, by_log, end", [("trace", True, "-all"), ("trace", False, "kill"),
                                                 ("profile", True, "-all"), ("metrics", False, "frame")])
def test_follow_writes_frames_while_the_job_runs_and_ends_with_the_same_file(layout, by_log, end):
    script = f"+all +a -a ops=1 frame +b frame await:more -b ops=5 write:1 frame +c await:end -c {end}"
    extra = ["--layout", layout] + ["--flops", "ops"] * (layout == "metrics")
    with subprocess.Popen([tools.BUILD / "bin/lekha-to-adios", "--follow", "-o", "out.bp", *extra,
                           "run.lekha" if by_log else os.environ["LEKHA_SPOOL"]]) as follower, \
            subprocess.Popen(command(script), env={**os.environ, **preload(LEKHA_TRACE="1")}):
        try:
            await_steps(2)
            assert layout != "trace" or Bp().events() == [["+all", "+a", "-a"], ["+b"]]
            Path("more").touch()
            await_steps(3)
        finally:
            Path("more").touch()
            Path("end").touch()
    assert follower.returncode == 0 and not list(Path().glob(".lekha-partial*"))
    run("lekha-to-adios", "-o", "after.bp", *extra, *spools() or ["run.lekha"])
    followed, after = Bp(), Bp("after.bp")
    if layout == "trace":
        assert followed.events() == after.events() and followed.values("ops") == after.values("ops")
        assert not followed.open
    elif layout == "profile":
        assert followed.steps("counter_values", 5) == after.steps("counter_values", 5)
    else:
        assert sum(followed.steps("latest_FLOPS"), []) == [pytest.approx(row, rel=0.02)
                                                           for row in sum(after.steps("latest_FLOPS"), [])]


def test_follow_loses_nothing_of_a_busy_job():
    script = "thread( repeat:60( repeat:50( +t -t ) sleep:5 ) ) repeat:60( +a write:1 sleep:5 frame -a ) join"
    with subprocess.Popen(command("await:go " + script), env={**os.environ, **preload(LEKHA_TRACE="1")}), \
            subprocess.Popen([tools.BUILD / "bin/lekha-to-adios", "-f", "-o", "out.bp", "run.lekha"]):
        time.sleep(0.2)
        Path("go").touch()
    bp = Bp()
    events = Counter(sum(bp.events(), []))
    assert (events["+t"], events["+a"], events["+POSIX write"], bp.open) == (3000, 60, 60, 0)


@pytest.mark.parametrize("script, arguments, words", [
    ("+a -a frame", [], "--trace"),
    ("+a -a", ["--layout", "metrics"], "LEKHA_FRAME_MS"),
    ("x=1 frame", ["--layout", "metrics", "--flops", "y"], "no counter 'y'"),
    ("write:1", ["--layout", "profile"], "no regions"),
])
def test_what_the_log_lacks_is_named_and_an_old_output_stays(script, arguments, words):
    log = annotated(script)
    Path("out.bp").write_text("old")
    assert words in export(*arguments, log.path, status=1) and Path("out.bp").read_text() == "old"


@pytest.mark.parametrize("frames", [1, 200])
def test_a_write_that_fails_is_reported_and_leaves_nothing(frames):
    log = annotated(f"repeat:{frames}( repeat:{4000 // frames}( +a -a ) frame )", trace=True)
    assert "cannot write" in export(log.path, status=1,
                                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000)))
    assert "cannot write" in run("lekha-to-adios", "-o", "missing/out.bp", log.path, status=1).stderr
    assert os.listdir() == ["run.lekha"]


def test_an_earlier_file_or_folder_of_adios_is_replaced_but_no_other_folder():
    log = annotated("+a -a", trace=True)
    Path("out.bp").mkdir()
    for name in ("data.0", "data.1", "md.0", "md.idx", "thesis.tex"):
        Path("out.bp", name).write_text("old")
    assert "in the way" in export(log.path, status=1) and len(os.listdir("out.bp")) == 5
    Path("out.bp/thesis.tex").unlink()
    for name in ("out.bp", "out.bp/" if adios2_library() else "out.bp"):
        run("lekha-to-adios", "-o", name, log.path)
        assert Bp().events() == [["+a", "-a"]] and not Path("out.bp/data.1").exists()
    Path("file.bp").write_text("old")
    Path("link.bp").symlink_to("file.bp")
    run("lekha-to-adios", "-o", "link.bp", log.path)
    assert Bp("file.bp").events() == [["+a", "-a"]] and Path("file.bp").is_dir() == bool(adios2_library())
    assert sorted(os.listdir()) == ["file.bp", "link.bp", "out.bp", "run.lekha"]


def test_only_this_command_holds_adios():
    holders = [path.name for path in [*(tools.BUILD / "bin").iterdir(), *(tools.BUILD / "lib").glob("*.so")]
               if re.search(b"adios_init_noxml|adios2_init_serial", path.read_bytes())]
    assert holders == ["lekha-to-adios"]


@pytest.mark.corpus
def test_the_variables_are_those_of_real_files():
    real, ours = Bp(tools.CORPUS / "adios/heat-transfer/tau-metrics.bp"), export(annotated("+a -a", trace=True).path)
    assert set(ours.variables) == set(real.variables)
