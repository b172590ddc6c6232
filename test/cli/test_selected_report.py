"""A report applies a selection to every figure or says where it cannot, and every output names the selection."""
import json
import math
import random

import pytest
from pytest import approx

from support import logs, native
from support.exports import components
from support.reports import MIB, each, job_log, report
from support.tools import run


def write(start, end, length, **more):
    return dict(thread=1, start=start, end=end, layer=logs.POSIX, operation=logs.WRITE, offset=0, length=length) | more


def call(function, start, end, **more):
    return dict(thread=1, function=function, site="main (a.c:1)", start=start, end=end, **more)


def traced_log(**more):
    """Rank 0 writes /data/early, meets rank 1, and then writes /data/late in two threads and sends a message."""
    return job_log(ranks=2, **dict(
        processes=[dict(rank=rank, start=0.0, end=100.0) for rank in (0, 1)],
        elapsed=[dict(write_time=30.0, mpi_time=25.0, other_time=45.0, summed_io_time=50.0),
                 dict(rank=1, write_time=0.0, mpi_time=30.0, other_time=70.0, summed_io_time=0.0)],
        posix=[dict(id="/data/early", writes=1, bytes_written=1000, f_write_time=10.0),
               dict(id="/data/late", writes=2, bytes_written=8000, f_write_time=40.0, seeks=5)],
        trace=[write(1.0, 11.0, 1000, id="/data/early"), write(50.0, 70.0, 4000, id="/data/late", region="save"),
               write(50.0, 70.0, 4000, id="/data/late", thread=2)],
        mpi_calls=[*each(2, function="MPI_Barrier", calls=1, time=20.0), dict(function="MPI_Send", calls=1, time=5.0)],
        mpi_trace=[call("MPI_Barrier", 20.0, 40.0), call("MPI_Barrier", 10.0, 40.0, rank=1),
                   call("MPI_Send", 75.0, 80.0)],
        mpi_transfers=[dict(thread=1, start=75.0, end=80.0, operation=0, peer=1, bytes=77)],
        regions=[dict(id="step", thread=1, calls=1, inclusive_time=90.0, exclusive_time=68.0),
                 dict(id="save", thread=1, calls=1, inclusive_time=22.0, exclusive_time=22.0)],
        region_events=[dict(id="save", thread=1, start=49.0, end=71.0, depth=1),
                       dict(id="step", thread=1, start=0.0, end=90.0, depth=0)]) | more)


def by_name(items, *keys):
    return {item["name"]: tuple(item[key] for key in keys) for item in items}


def test_with_a_trace_the_window_cuts_every_figure():
    found = report("--time", "60:100", traced_log())
    total = found["total"]
    assert (total["run_seconds"], total["io_seconds"], total["mpi_seconds"]) == approx((40, 10, 5))
    assert total["bytes_written"] == 4000 and not total["covers_whole_run"]
    assert by_name(found["files"], "seconds", "bytes_written") == {"/data/late": approx((10, 4000))}
    assert by_name(found["sites"], "seconds", "bytes_sent") == {"MPI_Send": (5, 77)}
    assert by_name(found["regions"], "seconds", "bytes_written") == {"step": (19, 0), "save": (11, 2000)}


def test_windows_that_follow_one_another_add_up_to_the_run():
    log = traced_log()
    parts = [report("--time", window, log)["total"] for window in (":5", "5:33", "33:44", "44:55", "55:")]
    whole = report(log)["total"]
    for key in "run_seconds", "bytes_written", "io_seconds":
        assert sum(part[key] for part in parts) == approx(whole[key])
    assert sum(part["elapsed"]["mpi"] for part in parts) == approx(whole["elapsed"]["mpi"])


def test_a_call_that_never_returned_counts_in_the_window():
    log = traced_log(calls_in_flight=[dict(rank=1, number=0, function="MPI_Recv", start=90.0, end=100.0, waits_to=2)])
    found = report("--time", "92:98", log)
    assert found["total"]["mpi_seconds"] == 6 and by_name(found["sites"], "seconds") == {"MPI_Recv": (6,)}


@pytest.mark.parametrize("function, kind", [("read", "read"), ("readdir", "metadata"), ("readlink", "metadata")])
def test_a_call_that_never_returned_keeps_its_kind_in_the_window(function, kind):
    log = traced_log(calls_in_flight=each(2, number=0, function=function, start=90.0, end=100.0, waits_to=0),
                     elapsed=each(2, read_time=10.0, metadata_time=10.0, other_time=80.0, summed_io_time=20.0))
    assert report("--time", "92:98", log)["total"]["elapsed"][kind] == 6


def test_a_window_without_events_is_empty_and_not_the_whole_run():
    found = report("--time", "92:98", traced_log())
    assert [found["total"][key] for key in ("io_seconds", "mpi_seconds", "bytes_written")] == [0, 0, 0]
    assert found["files"] == found["sites"] == found["findings"] == []


@pytest.mark.parametrize("table, column", [("lookups", "failed_open_time"), ("apmpi", "mpi_total_comm_time"),
                                           ("tau_timers", "calls")])
def test_a_table_without_events_is_left_out_and_named(table, column):
    found = report("--time", "92:98", traced_log(**{table: [{column: 3.0}]}))
    assert found["total"]["io_seconds"] == found["total"]["mpi_seconds"] == 0
    assert any(caveat["kind"] == "untraced" and table in caveat["text"] for caveat in found["caveats"])


def test_collective_calls_stay_collective_in_a_window():
    log = job_log(mpiio=[dict(rank=-1, coll_writes=8, indep_writes=0, bytes_written=80, f_write_time=8.0)],
                  trace=[write(start, start + 1, 10, layer=logs.MPIIO, rank=rank)
                         for rank in range(4) for start in (1.0, 60.0)])
    use = report("--time", "50:", log)["interfaces"]["MPI-IO"]
    assert (use["writes"], use["collective"], use["bytes_written"], use["seconds"]) == (4, 4, 40, 1)


def test_without_a_trace_every_output_says_that_it_covers_the_whole_run():
    log = job_log(posix=each(bytes_written=MIB, f_write_time=30.0), mpi_calls=each(function="MPI_Bcast", time=20.0),
                  heatmap=[dict(id="heatmap:POSIX", bin_width=10.0, bins=10, bin=5, bytes_written=4 * MIB)])
    total = report("--time", "50:55", log)["total"]
    assert (total["run_seconds"], total["io_seconds"], total["covers_whole_run"]) == (100, 30, True)
    page = run("lekha-report", "--time", "50:55", log).stdout
    assert "The selected I/O took 30% of the whole run" in page and "2.00 MiB written in the window" in page
    assert "whole run" in run("lekha-diff", "--time", "50:55", log, log).stdout
    assert "whole run" in run("lekha-to-csv", "-t", "posix", "--time", "50:55", log).stderr
    document = json.loads(run("lekha-to-json", "--layout", "workflow", "--time", "50:55", log).stdout)
    assert components(document)[0]["covers_whole_run"]


def test_means_divide_by_the_selected_ranks_and_balance_is_not_judged():
    log = job_log(ranks=64, posix=each(64, id="/data/{}", writes=1, bytes_written=MIB, f_write_time=20.0))
    found = report("--rank", "8-11,10-15", log)
    (job,) = found["jobs"]
    assert (job["ranks"], job["mean"]["io_seconds"], found["findings"]) == (8, 20, [])
    assert "8 of 64 ranks," in run("lekha-report", "--rank", "8-15", log).stdout
    done = run("lekha-report", "--json", "--rank", "70", log)
    assert json.loads(done.stdout)["total"]["ranks"] == 0 and "no rank matches" in done.stderr


@pytest.mark.parametrize("ranks, slowest, size", [("0-1", 10, 20), ("4-5", 30, 40), ("5", 30, 30), ("6", 10, 10)])
def test_selected_ranks_get_their_part_of_a_record_of_all_ranks(ranks, slowest, size):
    log = job_log(ranks=8, job=dict(source="darshan"), posix=[dict(
        rank=-1, bytes_written=100 * MIB, f_write_time=100.0, slowest_rank=5, f_slowest_rank_time=30.0,
        slowest_rank_bytes=30 * MIB)])
    found = report("--rank", ranks, log)
    assert (found["total"]["io_seconds"], found["total"]["bytes_written"]) == approx((slowest, size * MIB))
    assert "estimated" in logs.column(found["caveats"], "kind")


def test_a_log_written_from_a_selection_gets_the_same_report():
    log = traced_log()
    run("lekha-convert", "--rank", "0", "--time", "30:80", log, "part.lekha")
    assert report("part.lekha")["total"] == report("--rank", "0", "--time", "30:80", log)["total"]
    narrower = report("--rank", "0-1", "--time", "60:90", "part.lekha")
    assert narrower["total"] == report("--rank", "0", "--time", "60:80", log)["total"]
    assert narrower["selection"] == "--rank 0 --time 30:80 --rank 0-1 --time 60:90"


@pytest.mark.parametrize("seed", range(12))
def test_impossible_values_never_crash_a_report_or_pass_the_run(seed):
    draw = random.Random(seed)
    odd = dict(f64=[math.nan, math.inf, -math.inf, -5.0, 0.0, 1e-300, 1e300, 55.0, None],
               i64=[-2**63, -2, 0, 1, 2, 2**32 - 1, 2**63 - 1, None], u64=[0, 2**64 - 1])
    moments = dict(start=48.0, step=0.5, writing=0xff, metadata=0xff00)
    tables = native.read(traced_log(job=dict(ranking=seed % 3), activity=each(2, **moments)))
    for name in set(tables) - {"jobs", "names", "chunks", "columns"}:
        tables[name] = [row | {column: draw.choice(odd[kind]) for column, kind in native.TABLES[name].columns.values()
                               if kind in odd and column != "job" and draw.random() < 0.15}
                        for row in tables[name] * 3]
    log = native.write("odd.lekha", {name: rows for name, rows in tables.items() if name not in ("chunks", "columns")})
    for options in [], ["--time", "45:75"], ["--rank", "0", "--path", "late"]:
        total = report(*options, log)["total"]
        assert sum(max(seconds, 0) for seconds in total["elapsed"].values()) == approx(total["run_seconds"])
        run("lekha-report", *options, log)


@pytest.mark.parametrize("command", [
    "lekha-report", "lekha-report --brief", "lekha-report --json", "lekha-report --html -", "lekha-diff in.lekha",
    "lekha-diff --json in.lekha", "lekha-to-json", "lekha-to-json --layout workflow", "lekha-parser",
    "lekha-to-json --layout perfetto"])
def test_every_output_names_its_selection(command):
    traced_log()
    options = ["--component", "app", "--path", "/data/l*", "--rank", "0", "--time", "55:"]
    assert "--component app --path '/data/l*' --rank 0 --time 55:" in run(*command.split(), *options, "in.lekha").stdout
    assert "--rank 0 " not in run(*command.split(), "in.lekha").stdout
