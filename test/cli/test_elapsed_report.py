"""The classes of elapsed time add up to the run, whatever ran side by side. Expected values follow from intervals."""
import json
import random

import pytest
from pytest import approx

from support import logs, native
from support.archive import query
from support.exports import components
from support.reports import MIB, each, job_log, report, table_rows
from support.tools import CORPUS, run

STEP, RUN = 0.125, 100.0
COLUMNS = dict(write="writing", read="reading", sync="syncing", metadata="metadata", mpi="mpi")
WITHOUT_RANKS = dict(ranking=logs.BY_START)


def process(start=0.0, end=RUN, rank=None, program="worker", cpu=0.0, cpu_wait=0.0, startup=0.0, step=STEP, **calls):
    """`calls` gives the intervals that the process spent in each class."""
    return dict(start=start, end=end, rank=rank, program=program, step=step, calls=calls,
                rest=dict(cpu_time=cpu, cpu_wait_time=cpu_wait, startup_time=startup))


def samples(item):
    rows = {}
    for name, intervals in item["calls"].items():
        for moment in range(int(RUN / item["step"])):
            if any(start <= moment * item["step"] < end for start, end in intervals):
                row = rows.setdefault(moment // 32, dict.fromkeys(COLUMNS.values(), 0))
                row[COLUMNS[name]] |= 1 << moment % 32
    return [dict(row, start=32 * number * item["step"], step=item["step"]) for number, row in rows.items()]


def timed_log(members, path="in.lekha", job=None, with_elapsed=True, in_kernel=1.0, **more):
    """Each process writes to a file of its own. Process 0 is the parent of the others."""
    tables = dict(processes=[], elapsed=[], activity=[], posix=[])
    for number, item in enumerate(members):
        owner = dict(process=number, rank=number if item["rank"] is None else item["rank"])
        times = {f"{name}_time": float(sum(end - start for start, end in item["calls"].get(name, [])))
                 for name in COLUMNS}
        other = item["end"] - item["start"] - sum(times.values()) - sum(item["rest"].values())
        tables["processes"].append(dict(owner, start=item["start"], end=item["end"], host="node", pid=100 + number,
                                        parent_pid=100 if number else 1, executable=item["program"]))
        tables["elapsed"].append(dict(owner, **times, **item["rest"], other_time=other,
                                      summed_io_time=sum(times.values()) - times["mpi_time"]))
        tables["activity"] += [row | owner for row in samples(item)]
        if writes := item["calls"].get("write"):
            tables["posix"].append(dict(owner, id=f"/data/{number}", writes=1, bytes_written=MIB,
                                        f_write_time=in_kernel * times["write_time"],
                                        f_write_start_timestamp=writes[0][0] + 1e-9,
                                        f_write_end_timestamp=float(writes[-1][1])))
    if not with_elapsed:
        del tables["elapsed"], tables["activity"]
    return job_log(path, ranks=1 + max(row["rank"] for row in tables["processes"]), job=job, **tables, **more)


def known(elapsed):
    return {name: seconds for name, seconds in elapsed.items() if seconds > 1e-9}


SHELL = process(program="sh")
IN_TURN = [SHELL, *(process(10.0 * n, 10.0 * n + 10, cpu=3.0, startup=1.0, write=[(10 * n + 2, 10 * n + 8)])
                    for n in range(10))]
POOL = [SHELL, *(process(cpu=20.0, cpu_wait=10.0, write=[(10, 20)]) for _ in range(8))]


@pytest.mark.parametrize("members, wanted", [
    (IN_TURN, dict(write=60, cpu=30, startup=10)),
    (POOL, dict(write=10, cpu=20, cpu_wait=10, other=60)),
    ([process(cpu=50.0, read=[(0, 50)]), process(60.0, 60.5, program="uname")], dict(read=50, cpu=50)),
    ([process(write=[(0, 30)]), process(read=[(20, 50)]), process(sync=[(40, 60)])],
     dict(write=30, read=20, sync=10, other=40)),
    ([process(write=[(0, 40)]), process(write=[(20, 60)], step=STEP / 4)], dict(write=60, other=40)),
], ids=["in turn", "pool", "short helper", "precedence", "two grids"])
def test_a_job_without_ranks_is_in_a_class_while_any_process_is(members, wanted):
    log = timed_log(members, job=WITHOUT_RANKS)
    total = report(log)["total"]
    io = sum(wanted.get(name, 0) for name in ("read", "write", "sync"))
    assert known(total["elapsed"]) == approx(wanted) and total["io_seconds"] == approx(io)
    assert not total["time_is_estimated"]
    assert f"I/O took {io}% of the run" in run("lekha-report", log).stdout
    (entry,) = components(json.loads(run("lekha-to-json", "--layout", "workflow", log).stdout))
    assert (entry["aggr_io_time"], entry["aggr_execution_time"]) == approx((io * 1e6, (RUN - io) * 1e6))
    assert json.loads(run("lekha-diff", "--json", log, log).stdout)["a"]["elapsed"] == total["elapsed"]


def test_random_processes_give_the_union_of_their_calls():
    draw = random.Random(17)
    members = [process(write=[(start, start + draw.randint(1, 4)) for start in sorted(draw.sample(range(0, 95, 5), 4))])
               for _ in range(6)]
    busy = {second for item in members for start, end in item["calls"]["write"] for second in range(start, end)}
    total = report(timed_log(members, job=WITHOUT_RANKS))["total"]
    assert total["io_seconds"] == approx(len(busy)) and total["summed_io_seconds"] > len(busy)


def test_a_rank_counts_with_its_children_and_io_wins_over_mpi():
    log = timed_log([process(rank=0, mpi=[(0, 60)]), process(rank=1, mpi=[(0, 70)], sync=[(80, 90)]),
                     process(40.0, 80.0, rank=0, program="gzip", write=[(40, 80)])])
    (job,) = report(log)["jobs"]
    assert known(job["most_io"]["elapsed"]) == approx(dict(write=40, mpi=40, other=20))
    assert (job["most_mpi"]["rank"], job["mpi_seconds"]) == (1, 70)
    assert known(job["mean"]["elapsed"]) == approx(dict(write=20, sync=5, mpi=55, other=20))
    assert "syncs" in run("lekha-report", log).stdout


def test_coupled_jobs_are_one_run_and_each_has_its_own_ranks():
    jobs = [logs.job(job=number, run=number + 1, component=name, nprocs=3, ranking=logs.BY_MPI)
            for number, name in enumerate(("ocean", "atmos"))]
    owners = [dict(job=0, process=0, rank=0), dict(job=1, process=0, rank=1), dict(job=1, process=1, rank=2)]
    found = report(logs.write(
        "in.lekha", jobs, processes=[dict(owner, start=0.0, end=10.0) for owner in owners],
        metadata=[dict(job=job, key=key, value=value) for job in (0, 1)
                  for key, value in dict(lekha_world="w", lekha_ranks="3").items()],
        elapsed=[dict(owner, write_time=write, mpi_time=9 - write, other_time=1.0)
                 for owner, write in zip(owners, (6.0, 0.0, 3.0))]))
    assert [(part["ranks"], part["elapsed"]["write"]) for part in found["components"]] == [(1, 6), (2, 1.5)]
    total = found["total"]
    assert (total["ranks"], total["run_seconds"], total["io_seconds"]) == (3, 10, 6)
    assert known(total["elapsed"]) == approx(dict(write=3, mpi=6, other=1))


def script_log(*parts):
    """Each part is a job on one host: its name, the id of its run, its start, its length and its time in writes."""
    jobs = [logs.job(job=number, run=number + 1, component=name, ranking=logs.BY_MPI if number else logs.BY_START)
            | dict(nprocs=1, start_sec=1000 + start, end_sec=1000 + start + int(length), run_time=length)
            for number, (name, _, start, length, _) in enumerate(parts)]
    return logs.write(
        "in.lekha", jobs,
        metadata=[dict(job=number, key="lekha_run", value=str(part[1])) for number, part in enumerate(parts)],
        processes=[dict(job=number, process=0, rank=0, host="node", start=0.0, end=part[3])
                   for number, part in enumerate(parts)],
        elapsed=[dict(job=number, process=0, rank=0, write_time=writes, mpi_time=0.0, other_time=length - writes)
                 for number, (*_, length, writes) in enumerate(parts)])


@pytest.mark.parametrize("script_run, script_writes, seconds", [(1, 1.0, 100), (1, 60.0, 100), (2, 1.0, 170)])
def test_the_time_that_a_script_waits_for_its_jobs_counts_once(script_run, script_writes, seconds):
    """A script of 100 s holds jobs of 30 s and 40 s. Their time is part of its own only if it started them."""
    found = report(script_log(("sh", script_run, 0, 100.0, script_writes), ("solve", 1, 10, 30.0, 5.0),
                              ("plot", 1, 50, 40.0, 2.0)))
    assert [part["run_seconds"] for part in found["components"]] == [100, 30, 40]
    assert (found["total"]["run_seconds"], found["total"]["io_seconds"]) == approx((seconds, script_writes + 7))
    assert sum(known(found["total"]["elapsed"]).values()) == approx(seconds)


def test_stages_that_run_at_once_share_the_time_and_the_node():
    """Within a script of 100 s, two stages write all the time, from 10 s to 70 s and from 30 s to 100 s."""
    log = script_log(("sh", 1, 0, 100.0, 0.0), ("a", 1, 10, 60.0, 60.0), ("b", 1, 30, 70.0, 70.0))
    total = report(log)["total"]
    assert total["run_seconds"] == approx(100) == sum(known(total["elapsed"]).values())
    assert 90 <= round(total["io_seconds"]) <= 100
    assert dict(query("SELECT component, node_hours * 3600 FROM job_totals", log)) == approx(
        dict(sh=10, a=20 + 40 / 2, b=40 / 2 + 30))


@pytest.mark.parametrize("members, io", [(IN_TURN, 60), (POOL, 10)], ids=["in turn", "pool"])
def test_a_log_of_sums_gets_an_estimate_from_its_timestamps(members, io):
    log = timed_log(members, job=WITHOUT_RANKS, with_elapsed=False, metadata=[dict(key="lekha_run", value="1")])
    run("lekha-convert", log, "out.darshan")
    for total in report(log)["total"], report("out.darshan")["total"]:
        assert total["io_seconds"] == approx(io, rel=1e-4) and total["time_is_estimated"]
    assert "estimated" in run("lekha-report", log).stdout


def test_sums_that_exceed_the_run_are_fitted_into_it():
    found = report(job_log(posix=each(f_write_time=70.0), mpi_calls=each(function="MPI_Wait", time=65.0)))
    assert known(found["total"]["elapsed"]) == approx(dict(write=70, mpi=30))
    assert found["total"]["summed_mpi_seconds"] == 4 * 65 and "overlap" in logs.column(found["caveats"], "kind")


@pytest.mark.corpus
def test_no_row_of_a_public_log_passes_the_run():
    for job in report(CORPUS / "darshan/apps", "--module", "POSIX,STDIO,MPI-IO,APMPI")["jobs"]:
        for row in (job[name] for name in ("most_io", "most_mpi", "mean") if job["run_seconds"] > 0):
            assert sum(known(row["elapsed"]).values()) == approx(job["run_seconds"]), job["log"]


def test_a_merged_or_converted_log_gives_the_same_figures():
    log = timed_log(POOL, job=WITHOUT_RANKS)
    run("lekha-convert", log, "copy.lekha")
    run("lekha-merge", "-o", "merged.lekha", log)
    assert report("copy.lekha")["total"] == report("merged.lekha")["total"] == report(log)["total"]


def test_a_selection_of_files_keeps_the_overlap():
    log = timed_log(POOL, job=WITHOUT_RANKS)
    assert report("--path", "/data", log)["total"]["io_seconds"] == approx(10)
    assert 5 < report("--path", "/data/1", log)["total"]["io_seconds"] <= 10
    assert report("--path", "/data/1", timed_log(IN_TURN, job=WITHOUT_RANKS))["total"]["io_seconds"] == approx(6)


def test_the_diff_tells_which_class_changed():
    before, after = (timed_log([process(sync=[(0, seconds)])], f"{seconds}.lekha") for seconds in (10, 40))
    rows = table_rows(run("lekha-diff", before, after).stdout, "Where the time changed")
    assert [(row[0], row[-1]) for row in rows] == [("syncs", "+30.0 s"), ("other waiting", "-30.0 s")]


EXITED, KILLED = 1, 2


def ended(*endings, job=None, parents=None):
    rows = [dict(process=number, rank=number, host="node", pid=100 + number, executable=f"/bin/p{number}", start=0.0,
                 parent_pid=100 + (parents or {}).get(number, -99), end=end, ending=ending, ending_code=code)
            for number, (ending, code, end) in enumerate(endings)]
    return job_log(ranks=len(rows), job=job, processes=rows, posix=[dict(f_write_time=1.0)])


def test_the_rank_that_crashed_is_named_before_those_that_were_stopped():
    log = ended((KILLED, 15, 3.0), (EXITED, 1, 9.0), (KILLED, 11, 8.0), (EXITED, 0, 1.0))
    (job,) = report(log)["jobs"]
    assert (job["first_failed"]["rank"], job["first_failed"]["signal"], job["failed_ranks"]) == (2, 11, 3)
    for options in [], ["--brief"]:
        assert "rank 2 was first: it was killed by signal 11 (SIGSEGV)" in run("lekha-report", *options, log).stdout


@pytest.mark.parametrize("own, child, culprit", [
    ((EXITED, 0), (EXITED, 1), None), ((EXITED, 0), (KILLED, 13), None), ((EXITED, 0), (KILLED, 6), 101),
    ((EXITED, 2), (EXITED, 1), 101), ((EXITED, 2), (EXITED, 0), 100)])
def test_a_script_has_its_own_status_and_a_child_is_blamed_only_for_a_failure(own, child, culprit):
    log = ended((*own, 9.0), (*child, 8.0), job=WITHOUT_RANKS, parents={1: 0})
    (job,) = report(log)["jobs"]
    assert (job["exit_status"], job["first_failed"] and job["first_failed"]["pid"]) == (own[1], culprit)
    page = run("lekha-report", log).stdout
    assert f"exit status {own[1]}" in page and ("p1 (pid 101)" in page) == (culprit == 101)


@pytest.mark.parametrize("ending, status, signal", [((KILLED, 15), -1, 15), ((0, None), 143, -1)])
def test_a_job_that_was_stopped_as_a_whole_has_a_signal_or_its_launchers_status_and_no_culprit(ending, status, signal):
    tables = native.read(ended((*ending, 3.0), (*ending, 3.1)))
    tables = {name: tables[name] for name in ("jobs", "processes")}
    tables["metadata"] = [dict(job=0, key="lekha_launcher_status", value="143")]
    (job,) = report(native.write("stopped.lekha", tables))["jobs"]
    assert (job["exit_status"], job["signal"], job["first_failed"]) == (status, signal, None)
    assert report("--rank", 1, "stopped.lekha")["jobs"][0]["first_failed"] is None


def test_a_crowded_report_fits_a_screen_unless_the_user_asks_for_more():
    names = "alpha bravo charlie delta echo foxtrot".split()
    writes = dict(writes=100_000, size_write_0_100=100_000, bytes_written=MIB, f_write_time=9.0)
    log = job_log(posix=[row for name in names for row in each(id=f"/{name}", **writes)],
                  mpiio=each(id="/alpha", coll_writes=1, f_write_time=1.0), stdio=[dict(id="/log", writes=1)],
                  mpi_calls=[row for name in names for row in each(function="MPI_Send", site=name, calls=1, time=0.1)],
                  regions=[dict(id=f"ns::Grid<int>::{name}(int)", calls=1, exclusive_time=1.0) for name in names])
    usual, full = (run("lekha-report", *options, log).stdout for options in ([], ["--top", 5]))
    assert len(usual.splitlines()) <= 50 < len(full.splitlines())
    assert "ns::Grid::alpha\n" in usual and "MPI_Send" not in usual and "MPI_Send" in full


@pytest.mark.parametrize("in_kernel, told", [(1.0, []), (0.9, []), (0.25, ["only 25%"])])
def test_the_report_says_when_much_of_the_io_time_was_spent_on_recording(in_kernel, told):
    caveats = report(timed_log([process(write=[(20, 80)])], job=WITHOUT_RANKS, in_kernel=in_kernel))["caveats"]
    assert [caveat["text"].split(" of ")[0] for caveat in caveats if caveat["kind"] == "recording"] == told
