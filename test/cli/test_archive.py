"""lekha-report and lekha-diff on many jobs. EPOCH is Tuesday, 14 November 2023, at 22:13:20 UTC."""
import json
import os
import random
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from support import darshan, logs
from support.archive import TABLES, index, select, write_job
from support.logs import EPOCH
from support.tools import BUILD, ROOT, run

DAY = 86400


def report(*words, **options):
    return json.loads(run("lekha-report", "--json", *words, **options).stdout)


def date(start):
    return datetime.fromtimestamp(EPOCH + start, timezone.utc)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A folder of jobs and its index, and a row (start, uid, program, mount, bytes) for each file that they wrote."""
    folder, chance, rows = tmp_path_factory.mktemp("archive"), random.Random(5), []
    for number in range(60):
        start, uid, program = chance.randrange(70 * DAY), chance.choice([0, 7001, 7002]), chance.choice(["wrf", "vasp"])
        sizes = {mount: chance.randrange(10 ** 9)
                 for mount in chance.sample(["/scratch", "/home"], chance.choice([1, 2]))}
        write_job(f"{folder}/logs/{number}", number,
                  {f"{mount}/{uid}/f{number}": size for mount, size in sizes.items()},
                  start=start, uid=uid, command=f"/bin/{program} {number}")
        rows += [(start, uid, program, mount, size) for mount, size in sizes.items()]
    index(folder / "logs", output=folder / "site.db")
    return folder, rows


@pytest.mark.parametrize("source", ["logs", "site.db"])
@pytest.mark.parametrize("keys, member, of_row, of_group", [
    ("user,week", "by_user_week", lambda row: (row[1], date(row[0]).strftime("%G-W%V")), ("uid", "period")),
    ("Month, filesystem", "by_filesystem_month", lambda row: (row[3], date(row[0]).strftime("%Y-%m")),
     ("filesystem", "period")),
    ("day,program", "by_program_day", lambda row: (row[2], date(row[0]).strftime("%F")), ("program", "period")),
])
def test_jobs_add_up_by_any_keys(archive, source, keys, member, of_row, of_group):
    folder, rows = archive
    written, jobs = Counter(), {}
    for row in rows:
        written[of_row(row)] += row[4]
        jobs.setdefault(of_row(row), set()).add(row[0])
    groups = report("--by", keys, folder / source)[member]
    assert {tuple(group[key] for key in of_group): (group["bytes_written"], group["jobs"]) for group in groups} == {
        key: (written[key], len(jobs[key])) for key in jobs}
    assert [group["period"] for group in groups] == sorted(group["period"] for group in groups)


@pytest.mark.parametrize("options, keeps", [
    (["--user", "root", "--user", "7002"], lambda row: row[1] != 7001),
    (["--program", "w*"], lambda row: row[2] == "wrf"),
    (["--component", "vasp"], lambda row: row[2] == "vasp"),
    (["--filesystem", "/home/"], lambda row: row[3] == "/home"),
    (["--filesystem", "lustre", "--program", "vasp"], lambda row: row[3] == "/scratch" and row[2] == "vasp"),
    (["--date", "2023-12"], lambda row: date(row[0]).month == 12),
    (["--date", "2024"], lambda row: date(row[0]).year == 2024),
    (["--date", "2024-W01"], lambda row: date(row[0]).isocalendar()[:2] == (2024, 1)),
    (["--date", "2023-11-20:2023-12-05"], lambda row: "11-20" <= date(row[0]).strftime("%m-%d") <= "12-05"),
    (["--date", ":2023-11"], lambda row: date(row[0]).month == 11),
])
def test_jobs_are_chosen_and_the_report_names_the_choice(archive, options, keeps):
    folder, rows = archive
    kept = [row for row in rows if keeps(row)]
    got = report(*options, folder / "site.db")
    assert (got["total"]["bytes_written"], got["total"]["jobs"]) == (
        sum(row[4] for row in kept), len({row[0] for row in kept}))
    assert got["total"]["node_hours"] == pytest.approx(got["total"]["jobs"] * 10 / 3600)
    assert got["total"]["io_node_hours"] == pytest.approx(len(kept) / 3600)
    assert sum(group["bytes_written"] for group in got["by_filesystem"]) == got["total"]["bytes_written"]
    assert options[1].rstrip("/") in got["selection"]
    assert got["selection"] in run("lekha-report", *options, folder / "site.db").stdout


def test_recent_days_count_from_now():
    for number, days in enumerate((1, 3, 10)):
        write_job(f"logs/{number}", number, start=int(time.time()) - EPOCH - days * DAY)
    assert [report("--date", dates, "logs")["total"]["jobs"] for dates in ("7d", "30d:7d", "today")] == [2, 1, 0]


@pytest.mark.parametrize("words, said", [
    (["--date", "2023-02-30"], "takes dates"), (["--date", "2024:2023"], "before the start"),
    (["--date", "23-1-1"], "takes"),
    (["--user", "no one"], "no user"), (["--by", "year"], "'year'"), (["--by", "day,week"], "at most one"),
    (["--path", "/scratch"], "--touched"), (["--rank", "0"], "need the logs"), (["--touched", "nowhere"], "absolute"),
    (["--date", "2023-W53"], "takes dates"), (["--date", "2023-W00"], "takes dates"), (["--folded"], "--folded")])
def test_what_an_index_cannot_answer_is_refused(archive, words, said):
    assert said in run("lekha-report", *words, archive[0] / "site.db", status=2).stderr


def test_the_jobs_that_touched_a_path():
    write_job("logs/a", 1, {"/scratch/data/x.h5": 1, "/scratch/data/sub/y": 2, "/scratch/database": 4})
    write_job("logs/b", 2, {"/scratch/data": 8, "/scratch/it's é": 16})
    write_job("logs/c", 3, {f"/home/many/{n:04}": 1000 - n for n in range(300)})
    index("logs")

    def touched(path):
        return [(job["job_id"], job["touched"]["bytes_written"], job["touched"]["is_certain"])
                for job in report("--touched", path, "site.db")["jobs"]]

    assert touched("/scratch/data/") == [(1, 3, True), (2, 8, True)]
    assert touched("*.h5") == touched("/scratch/d[a]ta/*5") == [(1, 1, True)]
    assert touched("/scratch/it's é") == touched("/scratch/it's é*") == [(2, 16, True)]
    assert touched("/scratch/*/sub") == touched("*/su?/") == [(1, 2, True)]
    assert touched("/home") == [(3, sum(range(701, 1001)), True)]
    assert touched("/home/many/0299") == [(3, -1, False)] and touched("/home/other") == []
    assert "perhaps" in run("lekha-report", "--touched", "/home/many/0299", "site.db").stdout


def test_a_path_is_found_with_and_without_its_links_and_brackets_are_letters_too():
    here = os.getcwd()
    os.makedirs("real/run[1]")
    os.symlink("real", "link")
    write_job("logs/a", 1, {f"{here}/real/gone/x": 1, f"{here}/real/run[1]/x": 2})
    write_job("logs/b", 2, {f"{here}/link/gone/x": 4, f"{here}/link/run[1]/x": 8})
    for path, written in (f"{here}/link/gone", [1, 4]), ("link/run[1]", [2, 8]), ("./link", [3, 12]), ("real", [3]):
        assert [job["touched"]["bytes_written"] for job in report("--touched", path, "logs")["jobs"]] == written


def test_a_finding_names_its_line_of_source_and_stands_for_its_consequences():
    run("cc", "-g", "-O2", ROOT / "docs/examples/heat.c", "-o", "heat")
    run("lekha-run", "-o", "a.lekha", "./heat")
    index("a.lekha")
    roots = select("SELECT kind, site FROM job_findings WHERE cause IS NULL")
    assert "heat.c:" in dict(roots)["small_writes"]
    minor = select("SELECT 1 FROM job_findings, job_totals WHERE cause NOT NULL AND saving_seconds < run_seconds / 20")
    assert len(report("--findings", "site.db")["findings"]) == len(select("SELECT 1 FROM job_findings")) - len(minor)


def test_each_user_is_looked_up_once(archive):
    run("strace", "-f", "-etrace=openat", "-ocalls", BUILD / "bin/lekha-report", "--jobs", archive[0] / "site.db",
        env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert Path("calls").read_text().count('"/etc/passwd"') <= len({row[1] for row in archive[1]})


def test_findings_rank_by_the_node_hours_of_all_their_jobs():
    def small_writes(number, program, hosts, seconds):
        logs.write(f"logs/{number}", [logs.job(100 * number, run=number + 1, command=program, nprocs=hosts,
                                               ranking=logs.BY_MPI)], process=lambda rank: dict(host=f"n{rank}"),
                   posix=[dict(rank=rank, id=f"/f{rank}", opens=1, writes=50000, size_write_0_100=50000,
                               bytes_written=500000, f_write_time=seconds) for rank in range(hosts)])

    os.mkdir("logs")
    for number, job in enumerate([("long", 1, 9.0), ("wide", 8, 4.0), ("wide", 8, 5.0), ("fine", 8, 0.001)]):
        small_writes(number, *job)
    costs = [cost for cost in report("--findings", "logs")["findings"] if cost["kind"] == "small_writes"]
    assert [(cost["program"], cost["jobs"], cost["log"]) for cost in costs] == [
        ("wide", 2, "logs/2"), ("long", 1, "logs/0")]
    assert [cost["node_hours"] * 3600 for cost in costs] == [pytest.approx(72, rel=0.1), pytest.approx(9, rel=0.1)]


def history():
    """November and December. Only `slowed` takes longer for the same work, from 10 December on."""
    chance, number = random.Random(2), 0
    for day in range(0, 46, 2):
        is_late = date(day * DAY).strftime("%m-%d") >= "12-10"
        runs = [("slowed", 150 if is_late else 100, 10 ** 9, 1),
                ("grown", 300 if is_late else 100, 10 ** (9 + is_late), 1),
                ("noisy", chance.choice([60, 100, 160]), 10 ** 9, 1),
                ("killed", 500 if is_late else 100, 10 ** 9, not is_late),
                *[("busier", 100, 10 ** 9, 1)] * (3 if is_late else 1)]
        for program, seconds, size, finished in runs:
            number += 1
            write_job(f"logs/{date(day * DAY).month}/{number}", number, {"/scratch/f": size + number}, start=day * DAY,
                      run_time=seconds + chance.random(), command=program, finalized=int(finished))


def test_only_comparable_runs_that_got_slower_are_listed():
    history()
    (slower,) = report("--slower", "logs")["slower"]
    assert (slower["program"], slower["since"], slower["before"]["runs"], slower["after"]["runs"]) == (
        "slowed", EPOCH + 26 * DAY, 13, 10)
    assert slower["node_hours"] * 3600 == pytest.approx(10 * 50, rel=0.02)


def test_two_periods_are_compared_by_their_like_runs():
    history()
    index("logs")
    periods = ["--before", ":2023-12-09", "--after", "2023-12-10:", "site.db"]
    got = json.loads(run("lekha-diff", "--json", *periods).stdout)
    change = {like["program"]: like["after"]["seconds"] / like["before"]["seconds"] for like in got["like_runs"]}
    assert set(change) == {"slowed", "noisy", "busier"}
    assert (change["slowed"], change["busier"]) == pytest.approx((1.5, 1), rel=0.02)
    assert (got["after"]["jobs"], got["after"]["compared"]) == (70, 50)
    run("lekha-diff", "--threshold", "5", "--program", "busier", *periods)
    done = run("lekha-diff", "--threshold", "seconds=20", "--program", "slowed", *periods, status=1)
    assert "seconds grew" in done.stderr
    assert "No run of B" in run("lekha-diff", "--program", "grown", *periods).stdout
    run("lekha-diff", "--like-runs", "--threshold", "5", "--program", "busier", "logs/11", "logs/12")
    run("lekha-diff", "--threshold", "5", "--component", "busier", "logs/11", "logs/12", status=1)


def test_over_a_thousand_logs_are_not_merged_unless_asked():
    write_job("logs/a", 0, component="a")
    write_job("logs/b", 1, component="b")
    for number in range(1000):
        os.link("logs/a", f"logs/copy{number}")
    done = run("lekha-report", "--json", "logs")
    streamed, merged = json.loads(done.stdout), report("--merge", "logs")
    assert "flows" in merged and streamed["is_archive"] and done.stderr.count("\n") == 1 and "999 more" in done.stderr
    for member, names in ("jobs", ("job_id", "start", "component", "io_seconds")), ("components", ("name", "jobs")):
        assert sorted(logs.column(streamed[member], *names, "bytes_written")) == logs.column(
            merged[member], *names, "bytes_written")
    assert streamed["job_counts"] == merged["job_counts"]
    assert all(streamed["total"][name] == merged["total"][name]
               for name in ("jobs", "ranks", "run_seconds", "bytes_written"))


def test_names_stay_text_and_bad_logs_are_told_of():
    write_job("logs/a", 0, command="\x1b[2Jevil")
    shutil.copy(write_job("b", 1), "logs/b")
    os.truncate("logs/b", 70)
    index("logs", status=3)
    text = run("lekha-report", "site.db").stdout
    assert "\\x1b[2Jevil" in text and "\x1b" not in text and "damaged or cannot be read: 1" in text


def test_an_index_that_several_threads_read_gives_the_sums_of_plain_sql(archive):
    shutil.copy(archive[0] / "site.db", "site.db")
    with closing(sqlite3.connect("site.db")) as connection, connection:
        for table in TABLES:
            others = ", ".join([row[1] for row in connection.execute(f"PRAGMA table_info({table})")][1:])
            for doubling in range(8):
                connection.execute(f"INSERT INTO {table} SELECT job + {60 << doubling}, {others} FROM {table}")
    groups = report("--by", "user,filesystem", "site.db")["by_user_filesystem"]
    assert sorted((group["uid"], group["filesystem"], group["jobs"], group["bytes_written"])
                  for group in groups) == select(
        "SELECT uid, mount, count(*), sum(f.bytes_written) FROM job_totals JOIN job_filesystems f USING (job)"
        " GROUP BY 1, 2 ORDER BY 1, 2")
    whole = run("lekha-report", "--json", "site.db").stdout
    assert json.loads(whole)["total"]["jobs"] == 60 << 8
    assert whole == subprocess.check_output([BUILD / "bin/lekha-report", "--json", "site.db"], text=True,
                                            preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))


@pytest.mark.parametrize("words", [
    ["lekha-report"], ["lekha-report", "--by", "user"], ["lekha-to-csv", "-t", "jobs"],
    ["lekha-to-csv", "-t", "job_files"],
    ["lekha-index", "-o", "site.db"], ["lekha-query", "--tables"], ["lekha-query", "SELECT sum(opens) FROM posix"]])
def test_memory_for_totals_does_not_follow_the_ranks_that_logs_claim(words):
    def peak_kib(ranks):
        os.mkdir(str(ranks))
        for number in range(12):
            darshan.build({"POSIX": (4, darshan.record()[0])}, f"{ranks}/{number}", nprocs=ranks)
        done = run("/usr/bin/time", "--format=%M", BUILD / "bin" / words[0], *words[1:], ranks)
        return int(done.stderr.split()[-1])

    assert peak_kib(65536) < peak_kib(4) + 20000
