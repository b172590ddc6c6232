"""lekha-report says where the time and the bytes went, and what it cannot know."""
import io
import lzma
import random
import re
import select
import tarfile
import time
from pathlib import Path

import pytest
from pytest import approx

from support import native, tools
from support.pieces import EPOCH
from support.reports import GIB, MIB, each, job_log, on_terminal, report, table_rows
from support.tools import run

WRITER = dict(opens=1, reads=0, writes=10, bytes_read=0, bytes_written=100 * MIB, f_write_time=2.0, f_meta_time=0.5)


def text(*words, **options):
    return run("lekha-report", *words, **options).stdout


def test_the_headline_goes_by_the_slowest_rank_and_not_the_mean():
    log = job_log(ranks=8, posix=[dict(WRITER, f_write_time=49.5)])
    assert "I/O took 50% of the run (50.0 s of 100 s) on the slowest rank; 1 of 8 ranks active." in text(log)
    (job,) = report(log)["jobs"]
    assert (job["most_io"]["rank"], job["most_io"]["rest_seconds"], job["mean"]["io_seconds"]) == (0, 50, 6.25)


def test_a_record_of_all_ranks_gives_its_slowest_rank_its_due():
    row = dict(WRITER, rank=-1, f_write_time=49.5, slowest_rank=5, f_slowest_rank_time=50.0,
               slowest_rank_bytes=100 * MIB)
    found = report(job_log(ranks=8, posix=[row]))
    (job,) = found["jobs"]
    assert (job["most_io"]["rank"], job["most_io"]["io_seconds"], job["active_ranks"]) == (5, 50, 1)
    assert job["bytes_written"] == 100 * MIB and found["files"][0]["writers"] == -1
    assert [caveat["kind"] for caveat in found["caveats"]] == ["estimated"]


def test_time_and_bytes_count_once_through_the_layers():
    found = report(job_log(
        h5d=[*each(id="/data/f:/a", file_rec_id="/data/f", bytes_written=MIB, f_write_time=4.0),
             *each(id="/data/f:/b", file_rec_id="/data/f", bytes_written=MIB, f_write_time=5.0)],
        h5f=each(opens=1, f_meta_time=1.0), mpiio=each(coll_writes=2, bytes_written=2 * MIB, f_write_time=8.0),
        posix=[dict(writes=2, bytes_written=8 * MIB, f_write_time=7.0), dict(WRITER, id="/data/g", rank=3)],
        stdio=[dict(id="/data/log", rank=3, writes=1, bytes_written=5, f_write_time=0.25)],
        mpi_calls=[*each(function="MPI_File_write_all", time=8.0), *each(function="MPI_Barrier", time=3.0)]))
    assert found["total"]["bytes_written"] == 108 * MIB + 5
    slowest = found["jobs"][0]["most_io"]
    assert (slowest["rank"], slowest["io_seconds"], slowest["mpi_seconds"]) == (3, 10 + 2.5 + 0.25, 3)
    assert {name: use["seconds"] for name, use in found["interfaces"].items()} == {
        "POSIX": 7, "STDIO": 0.25, "MPI-IO": 8, "HDF5": 10}
    assert [(file["name"], file["seconds"]) for file in found["files"]] == [
        ("/data/f", 10), ("/data/g", 2.5), ("/data/log", 0.25)]


def test_where_system_calls_are_missing_the_layer_above_gives_the_bytes():
    found = report(job_log(mpiio=each(bytes_written=GIB), posix=[dict(bytes_written=5)],
                           modules=[dict(module="POSIX", incomplete=1)]))
    assert found["total"]["bytes_written"] == 4 * GIB
    assert found["caveats"][0]["kind"] == "incomplete"


@pytest.mark.parametrize("copied, slowest", [(41, 0), (GIB, 2)])
def test_a_helper_such_as_mpirun_is_no_rank(copied, slowest):
    found = report(job_log(ranks=3, metadata=[dict(key="lekha_ranks", value="2")], posix=[
        *each(2, **WRITER), dict(id="/tmp/session", rank=2, bytes_written=copied, f_write_time=4.0)]))
    (job,) = found["jobs"]
    assert (job["ranks"], job["active_ranks"], job["mean"]["io_seconds"]) == (2, 2, 2.5)
    assert (job["most_io"]["rank"], job["bytes_written"], found["findings"]) == (slowest, 200 * MIB + copied, [])


def test_the_processes_of_one_rank_count_as_one():
    tables = native.read(job_log(ranks=2, posix=each(2, **WRITER)))
    tables["processes"].append(dict(tables["processes"][0], process=2, pid=5))
    tables["posix"].append(dict(tables["posix"][0], process=2))
    tables = {name: tables[name] for name in ("jobs", "processes", "names", "posix")}
    (file,) = report(native.write("children.lekha", tables))["files"]
    assert (file["ranks"], file["writers"], file["seconds"]) == (2, 2, 5)


@pytest.mark.parametrize("tables, shown, absent", [
    (dict(posix=[WRITER]), ["POSIX"], "STDIO, MPI-IO"),
    (dict(stdio=[WRITER]), ["STDIO"], "POSIX, MPI-IO"),
    ({}, [], "POSIX, STDIO, MPI-IO"),
], ids=["posix", "streams", "nothing"])
def test_what_exists_is_shown_and_what_is_absent_is_said(tables, shown, absent):
    log = job_log(**tables)
    found, page = report(log), text(log)
    assert list(found["interfaces"]) == shown and f"not used: {absent}" in page
    assert found["total"]["bytes_written"] == (100 * MIB if shown else -1) and found["total"]["mpi_seconds"] == -1
    assert ("No I/O was recorded." in page) == (not shown) == ("0 B" not in page)
    assert len(text("--brief", log).splitlines()) == 3
    assert "No file, call site or region changed." in run("lekha-diff", log, log).stdout


def test_absent_counters_are_not_shown_as_zero():
    log = job_log(posix=[dict(bytes_written=7)], job=dict(run_time=None))
    absent = "not recorded"
    assert table_rows(text(log), "Top files") == [[absent, absent, "7 B", absent, "1", "/data/f"]]
    assert "The time of I/O was not recorded." in text(log)
    assert report(log)["jobs"][0]["most_io"]["io_seconds"] == report(log)["jobs"][0]["run_seconds"] == -1


def test_ranks_that_never_communicate_have_no_time_in_mpi():
    assert report(job_log(mpi_ranks=each(app_time=100.0, mpi_time=0.0)))["total"]["mpi_seconds"] == 0


@pytest.mark.parametrize("excluded, recorded, told", [(3 * MIB, 0, True), (3 * MIB, 59 * MIB, True),
                                                      (3 * MIB, 60 * MIB, False), (MIB // 2, 0, False)])
def test_much_writing_to_excluded_paths_is_owned_up_to(excluded, recorded, told):
    processes = [dict(job=0, process=n, rank=n, excluded_bytes_read=GIB, excluded_bytes_written=excluded)
                 for n in range(2)]
    log = native.write("in.lekha", dict(jobs=[dict(job=0, nprocs=2)], processes=processes,
                                        posix=[dict(job=0, process=0, rank=0, id=1, bytes_written=recorded)]))
    assert ("excluded: 6.00 MiB written" in text(log)) == told
    assert [caveat["kind"] for caveat in report(log)["caveats"]] == ["excluded"] * told


def test_the_total_of_excluded_paths_is_shown_where_it_was_recorded():
    processes = [dict(job=0, process=n, rank=n, excluded_calls=600, excluded_bytes_read=MIB, excluded_bytes_written=n)
                 for n in range(3)]
    log = native.write("three.lekha", dict(jobs=[dict(job=0, nprocs=3)], processes=processes))
    assert "on excluded paths: 1,800 calls, 3.00 MiB read, 3 B written\n" in text(log)
    assert report("--rank", "1-2", log)["excluded"] == dict(calls=1200, bytes_read=2 * MIB, bytes_written=3)
    assert "excluded" not in text(job_log()) and set(report(job_log())["excluded"].values()) == {-1}


def test_lost_data_is_told_before_any_other_notice():
    kinds = ["symbols", "of a later release", "unseen", "disabled", "folded", "dropped", "unprofiled", "lost"]
    log = job_log(notices=[dict(kind=kind, text="text") for kind in kinds])
    assert [caveat["kind"] for caveat in report(log)["caveats"]] == kinds[::-1]
    assert re.findall(r"(?m)^  (.*): text$", text(log)) == kinds[::-1]
    assert text(log).splitlines()[2].startswith("Some data was lost")


@pytest.mark.parametrize("ending, kinds", [(1, ["lost"]), (3, ["lost", "unfinished"])])
def test_a_job_that_lost_data_is_unfinished_only_if_a_process_is(ending, kinds):
    log = native.write("lost.lekha", dict(jobs=[dict(job=0, nprocs=1, finalized=0)],
                                          processes=[dict(job=0, process=0, rank=0, ending=ending)],
                                          notices=[dict(job=0, kind="lost", text="text")]))
    assert [caveat["kind"] for caveat in report(log)["caveats"]] == kinds


def test_a_heatmap_alone_gives_the_bytes():
    found = report(job_log(heatmap=[*each(id="heatmap:POSIX", bin=0, bytes_read=5, bytes_written=6),
                                    *each(id="heatmap:MPIIO", bin=0, bytes_read=5, bytes_written=6)]))
    assert [found["total"][key] for key in ("bytes_read", "bytes_written", "io_seconds")] == [20, 24, -1]


@pytest.mark.parametrize("value", [-2662.75, float("nan"), float("inf"), 1.7e9])
def test_impossible_times_are_flagged_and_kept_out(value):
    found = report(job_log(posix=[WRITER, dict(WRITER, rank=1, f_write_time=value)]))
    assert found["files"][0]["total_seconds"] == 3
    (caveat,) = found["caveats"]
    assert caveat["kind"] == "impossible" and "posix.f_write_time" in caveat["text"]


def test_a_fault_counts_once_however_often_its_table_is_read():
    found = report(job_log(ranks=2, mpi_ranks=[*each(2, mpi_time=1.0), dict(job=9, mpi_time=1.0)],
                           elapsed=[dict(rank=0, mpi_time=1.0), dict(rank=1, mpi_time=-7.0)],
                           processes=each(2, start=0.0, end=100.0)))
    caveats = {caveat["kind"]: caveat for caveat in found["caveats"]}
    assert caveats["impossible"]["count"] == 1 and caveats["orphaned"]["text"].startswith("1 row")


@pytest.mark.parametrize("order, folder", [("time", "slow"), ("bytes", "large"), ("calls", "busy")])
def test_the_groups_of_files_in_json_follow_the_order(order, folder):
    kinds = dict(slow=dict(f_write_time=3.0), large=dict(bytes_written=GIB), busy=dict(writes=500))
    rows = [dict(WRITER, id=f"/{name}/{n}.{name}", **most) for name, most in kinds.items() for n in range(10)]
    (group,) = report("--top", 1, "--sort", order, job_log(posix=rows))["file_groups"]
    assert group["name"] == f"/{folder}/*.{folder}"


def test_ranges_of_ranks_may_overlap_and_come_in_any_order():
    rows = [dict(WRITER, rank=rank, bytes_written=1 << rank) for rank in range(8)]
    log = job_log(ranks=8, posix=[*rows, dict(WRITER, rank=-1, id="/shared", bytes_written=8 * MIB)])
    (job,) = report("--rank", "7-,2,1-3,3,5,7", log)["jobs"]
    assert (job["ranks"], job["bytes_written"]) == (5, 0b10101110 + 5 * MIB)


@pytest.mark.parametrize("order, expected", [("time", range(11, 1, -1)), ("BYTES", range(10))])
def test_the_top_ten_files_have_one_row_each_with_ranks_combined(order, expected):
    rows = [row for n in range(12) for row in each(id=f"/data/{n}", bytes_written=(20 - n) * MIB, f_write_time=n / 4)]
    shown = table_rows(text("--top", 10, "--sort", order, job_log(posix=rows)), "Top files")
    assert [(row[-1], row[-2], row[2]) for row in shown] == [
        (f"/data/{n}", "4", f"{4 * (20 - n)}.0 MiB") for n in expected]
    assert len(report("--top", "all", "in.lekha")["files"]) == 12


def test_call_sites_and_regions_are_ranked():
    page = text(job_log(
        mpi_calls=[*each(function="MPI_Send", site="halo (a.c:7)", calls=5, time=1.0, bytes_sent=256),
                   dict(function="MPI_Recv", site="halo (a.c:9)", calls=1, time=2.0, bytes_sent=0)],
        regions=[*each(id="solve", calls=2, exclusive_time=30.0), *each(id="main", calls=1, exclusive_time=1.0)]))
    assert table_rows(page, "Top MPI call sites") == [["2.00 s", "0 B", "1", "1", "MPI_Recv", "halo (a.c:9)"],
                                                      ["1.00 s", "1.00 KiB", "20", "4", "MPI_Send", "halo (a.c:7)"]]
    assert table_rows(page, "Top regions") == [["30.0 s", "8", "4", "solve"], ["1.00 s", "4", "4", "main"]]


def test_selection_narrows_the_report():
    assert report("--rank", "1-2", job_log(posix=each(**WRITER)))["total"]["bytes_written"] == 200 * MIB


def test_what_the_log_dropped_is_said_once_with_a_count():
    page = text(job_log(notices=[dict(process=n, kind="folded", text="9 files; set LEKHA_SPOOL") for n in range(4)],
                        job=dict(finalized=0)))
    assert "folded: 9 files; set LEKHA_SPOOL (and 3 more)" in page and "unfinished: " in page


@pytest.mark.parametrize("table, written", [("stdio", 400 * MIB), ("jobs", 800 * MIB), ("names", 800 * MIB)])
def test_a_damaged_log_gets_a_report_of_the_intact_part(table, written):
    data = bytearray(job_log(posix=each(**WRITER), stdio=each(id="/data/s", **WRITER)).read_bytes())
    data[next(chunk.end for chunk in native.chunks(bytes(data)) if chunk.table == native.TABLES[table].id) - 3] ^= 1
    Path("in.lekha").write_bytes(data)
    assert "The input is damaged." in text("in.lekha", status=3)
    found = report("in.lekha", status=3)
    assert found["total"]["bytes_written"] == written and found["caveats"][0]["kind"] == "damaged"


def test_names_stay_text():
    name = "/data/a\tb\n\x1b[2J\u009b%s\"\udcff"
    log = job_log(posix=[dict(WRITER, id=name, f_write_time=50.0)], job=dict(command=name, component=name))
    for page in text("--jobs", log), run("lekha-diff", job_log("other.lekha", posix=[WRITER]), log).stdout:
        assert "/data/a\\x09b\\x0a\\x1b[2J\\xc2\\x9b%s\"" in page and not set(page) & set("\t\x1b\u009b")
    assert report(log)["files"][0]["name"] == name.replace("\udcff", "\\xff")


def make_jobs(count):
    """Job n reads the file of job n - 1, and spends 10 + 20 n seconds in I/O."""
    Path("logs").mkdir()
    for n in range(count):
        reads = [dict(id=f"/data/{n - 1}", reads=1, bytes_read=MIB)] if n else []
        job_log(f"logs/{count - n}.lekha", job=dict(component=f"stage{n}", start_sec=EPOCH + 200 * n, job_id=500 + n),
                posix=each(1 + n % 2, id=f"/data/{n}", bytes_written=MIB, f_write_time=10.0 + 20 * n) + reads,
                mpiio=[dict(id="/data/m", coll_opens=1)] if n == 1 else [])


@pytest.mark.parametrize("packed", [False, True])
def test_many_jobs_get_a_line_each_and_totals(packed):
    make_jobs(7)
    if packed:
        with tarfile.open("logs.tgz", "w:gz") as archive:
            archive.add("logs")
    source = "logs.tgz" if packed else "logs"
    lines = [row for row in table_rows(text(source), "Jobs") if row[0].isdigit()]
    assert [(row[0], Path(row[-1]).name) for row in lines] == [(str(500 + n), f"{7 - n}.lekha") for n in range(7)]
    found = report(source)
    assert (found["total"]["bytes_written"], found["total"]["bytes_read"]) == (10 * MIB, 6 * MIB)
    assert found["job_counts"].items() >= {"shared_files": 3, "own_files": 7, "MPI-IO": 1, "HDF5": 0,
                                           "by_io_share": [1, 1, 1, 1, 3]}.items()


def test_a_workflow_shows_its_components_and_who_fed_whom():
    make_jobs(3)
    run("lekha-merge", "--output", "all.lekha", "logs")
    for source in "logs", "all.lekha":
        page = text(source)
        assert [(row[-1], row[3]) for row in table_rows(page, "Components")] == [
            ("stage0", "10.0 s"), ("stage1", "30.0 s"), ("stage2", "50.0 s"), ("(total)", "90.0 s")]
        assert "stage0 -> stage1: 1.00 MiB through /data/0\n  stage1 -> stage2: 1.00 MiB through /data/1\n" in page


def test_bad_input_and_usage_get_a_clear_error():
    Path("empty").touch()
    assert "empty" in run("lekha-report", "empty", status=1).stderr
    log = job_log()
    for words in [[], ["--top", "-1", log], ["--sort", "size", log], ["--min-stake", "nan", log], ["-o", log, log]]:
        run("lekha-report", *words, status=2)
    for flags in [], ["--json"]:
        assert "No space left" in run("lekha-report", *flags, "-o", "/dev/full", log, status=1).stderr


def test_a_report_needs_no_other_program():
    assert "POSIX" in text(job_log(posix=[WRITER]), env={"PATH": "/nonexistent"})


def test_colour_needs_a_terminal_and_follows_no_color():
    log = job_log(posix=[WRITER])
    assert "\x1b[1m" in on_terminal("lekha-report", log) and "\x1b[1m" in on_terminal("lekha-diff", log, log)
    for setting in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
        assert on_terminal("lekha-report", log, env=setting) == text(log)
    assert "\x1b" not in text(log)


def test_long_work_shows_progress_on_a_terminal_and_takes_it_away():
    log, seen = job_log(posix=[WRITER]), []

    def feed_until_shown(pipe, display):
        """An archive that does not end before something is on the screen."""
        with tarfile.open(fileobj=pipe, mode="w|") as archive:
            for number in range(1000):
                member = tarfile.TarInfo(f"{number}.lekha")
                member.size = log.stat().st_size
                archive.addfile(member, io.BytesIO(log.read_bytes()))
                pipe.flush()
                time.sleep(0.03)
                if select.select([display], [], [], 0)[0]:
                    seen.append(display.read(1 << 16).decode())
                    break

    rest = on_terminal("lekha-merge", "--output", "all.lekha", "-", feed=feed_until_shown)
    line = seen[0].split("\r")[1]
    assert line.startswith("lekha-merge: ") and " s, " in line
    assert "\r" + " " * len(line) in seen[0] + rest
    assert on_terminal("lekha-convert", log, "quick.lekha") == ""


def corpus_logs(folder):
    return sorted((tools.CORPUS / folder).rglob("*.darshan*"))


@pytest.mark.corpus
def test_every_log_of_the_corpus_gets_a_report():
    profiles = [path for path in (tools.CORPUS / "tau").iterdir() if path.is_dir() or path.suffix == ".tar"]
    logs = [path for path in corpus_logs("darshan") + corpus_logs("darshan2") if path.suffix in (".darshan", ".gz")]
    assert len(logs) > 100 and profiles
    for log in logs + profiles:
        page = text(log)
        assert "\nFindings" in page and not {"nan", "inf", "-nan", "(null)"} & set(page.split()), log
        assert report(log)["jobs"]


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["imbalanced-io", "sample-badost", "ior_hdf5_example"])
def test_totals_agree_with_darshans_own_text(name):
    (log,) = tools.CORPUS.rglob(f"{name}.darshan")
    lines = [line.split("\t") for line in lzma.open(log.with_suffix(".parser.xz"), "rt") if line.startswith("POSIX")]
    posix = report(log)["interfaces"]["POSIX"]
    for key in "bytes_read", "bytes_written", "reads", "writes":
        assert posix[key] == sum(int(line[4]) for line in lines if line[3] == f"POSIX_{key.upper()}")


@pytest.mark.corpus
def test_the_imbalanced_log_gets_its_finding_and_a_well_behaved_one_none():
    findings = {found["kind"]: found for found in report(next(tools.CORPUS.rglob("imbalanced-io.darshan")))["findings"]}
    assert findings["few_aggregators"]["numbers"].items() >= {"rank": 0, "rank_bytes": approx(105876790000)}.items()
    assert "cb_nodes" in findings["few_aggregators"]["remedy"] and "setstripe" in findings["one_stripe"]["remedy"]
    assert report(next(tools.CORPUS.rglob("mpi-io-test-x86_64-3.5.0.darshan")))["findings"] == []


@pytest.mark.parametrize("seed", range(6))
def test_any_values_give_a_report_and_a_diff(seed):
    chance = random.Random(seed)
    values = dict(i64=[None, 0, 1, 3, 5000, -7, 1 << 31, (1 << 63) - 1, -1 << 63], u64=[0, 1, 2], text=[None, "", "x"],
                  f64=[None, 0.0, 1e-300, 0.5, 40.0, -3.0, 1e300, float("nan")])

    def rows(table):
        return [{name: chance.choice(values[kind]) for name, kind in native.TABLES[table].columns.values()} |
                dict(job=number % 3) for number in range(40)]

    tables = "jobs processes posix stdio mpiio h5d dfs daos lustre mpi_calls regions tau_timers".split()
    logs = [native.write(name, {table: rows(table) for table in tables}) for name in "ab"]
    assert len(report("--min-stake", 0, logs[0])["jobs"]) == 3
    for page in text("--min-stake", 0, logs[0]), run("lekha-diff", "--top", "all", *logs).stdout:
        assert not re.search(r"\b(nan|inf)\b", "".join(line for line in page.splitlines() if "impossible" not in line))
