"""lekha-index, and the derived tables that it stores."""
import csv
import glob
import io
import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from support import darshan, logs, native
from support.archive import TABLES, contents, index, select, write_job
from support.logs import EPOCH
from support.mpi import each_mpi
from support.pieces import darshan_piece, piece
from support.tools import BUILD, CORPUS, ROOT, run

SUMS = "SELECT count(*), sum(bytes_written) FROM job_totals"


def fill(folder="logs", count=40):
    """Returns the number of jobs and the bytes that they wrote."""
    for number in range(count):
        write_job(f"{folder}/{number % 3}/{number}.lekha", number)
    return count, sum(range(1000, 1000 + count))


def table(name, *inputs, **options):
    return list(csv.DictReader(io.StringIO(run("lekha-to-csv", "-t", name, *inputs, **options).stdout)))


def test_a_job_has_its_totals_file_systems_and_files():
    write_job("a.lekha", 3, {"/scratch/a": 10, "/scratch/b": 20, "/home/c": 5, "<STDOUT>": 1}, uid=77,
              command="/opt/bin/solver -n 4")
    index("a.lekha")
    assert select("SELECT uid, program, job_id, start, ranks, run_seconds, io_seconds, mpi_seconds, bytes_read,"
                  " bytes_written, files, nodes, node_hours * 3600, log FROM job_totals") == [
        (77, "solver", 3, EPOCH + 300, 1, 10, 4, None, 0, 36, 4, 1, 10, os.path.abspath("a.lekha"))]
    assert select("SELECT mount, type, files, bytes_written, io_seconds FROM job_filesystems ORDER BY 1") == [
        (None, None, 1, 1, 1), ("/home", "nfs", 1, 5, 1), ("/scratch", "lustre", 2, 30, 2)]
    assert select("SELECT path, bytes_written FROM job_files WHERE NOT is_group ORDER BY 2") == [
        ("<STDOUT>", 1), ("/home/c", 5), ("/scratch/a", 10), ("/scratch/b", 20)]


@pytest.mark.parametrize("seed", range(3))
def test_a_job_of_many_files_has_few_rows_and_exact_totals(seed):
    chance = random.Random(seed)
    files = {"/".join(["", *(f"d{chance.randrange(6)}" for _ in range(chance.randrange(6))), f"f{n}"]):
             chance.randrange(1000) for n in range(3000)} | {"/d1/largest": 10 ** 9, "no folder": 1}
    write_job("a.lekha", 0, files, seconds=0.001)
    index("a.lekha")
    rows = select("SELECT path, is_group, files, bytes_written FROM job_files")
    assert len(rows) <= 200 and ("/d1/largest", 0, 1, 10 ** 9) in rows
    expected = {}
    for name, size in files.items():
        row = max((path for path, is_group, _, _ in rows if path == name or is_group and name.startswith(path)),
                  key=len)
        expected[row] = [sum(pair) for pair in zip(expected.get(row, (0, 0)), (1, size))]
    assert {path: [count, size] for path, _, count, size in rows} == expected


def test_each_job_of_a_merged_log_has_its_own_findings():
    jobs = [logs.job(100 * n, job=n, run=n + 1) for n in range(3)]
    logs.write("a.lekha", jobs, posix=[dict(job=n, id="/f", opens=1, writes=50000, size_write_0_100=50000,
                                            bytes_written=500000, f_write_time=seconds)
                                       for n, seconds in enumerate((6.0, 0.001, 8.0))])
    index("a.lekha")
    assert select("SELECT job, round(seconds), culprit FROM job_findings WHERE kind = 'small_writes'") == [
        (0, 6, "/f"), (2, 8, "/f")]


def test_a_rerun_reads_only_what_is_new_or_changed_and_equals_a_new_index():
    count, written = fill()
    assert "logs read: 40 " in index("logs").stdout
    assert select(SUMS) == [(count, written)]
    # A log of the same size and time is not even opened.
    before = os.stat("logs/0/0.lekha")
    kept = Path("logs/0/0.lekha").read_bytes()
    Path("logs/0/0.lekha").write_bytes(bytes(len(kept)))
    os.utime("logs/0/0.lekha", ns=(before.st_atime_ns, before.st_mtime_ns))
    write_job("logs/1/1.lekha", 500)
    write_job("logs/new.lekha", 600)
    assert "logs read: 2 " in index(os.path.abspath("logs") + "/").stdout
    assert select(SUMS) == [(count + 1, written - 1001 + 1500 + 1600)]
    Path("logs/0/0.lekha").write_bytes(kept)
    index("logs", output="fresh.db")
    assert contents() == contents("fresh.db")


def test_removed_logs_keep_their_jobs_and_moved_ones_count_once():
    totals = fill(count=9)
    index("logs")
    shutil.rmtree("logs/0")
    os.rename("logs/1", "logs/moved")
    shutil.copytree("logs/2", "logs/copy")
    index("logs")
    assert select(SUMS) == [totals]
    assert select("SELECT count(*) FROM job_totals WHERE log LIKE '%/moved/%'") == [(3,)]
    assert select("SELECT count(*) FROM logs WHERE path LIKE '%/logs/1/%'") == [(0,)]


@pytest.mark.parametrize("kind", ["native", "serial", "killed"])
def test_pieces_make_one_job_in_whatever_order_and_run_they_come(kind):
    os.mkdir("logs")
    for rank in 2, 0, 1:
        tables = dict(native=piece((rank,), pid=1000 + rank, ranking=logs.BY_MPI, nprocs=3),
                      serial=darshan_piece((0,), nsec=rank + 1, size=100, command=f"app {rank}", component="app"),
                      killed=darshan_piece((rank,), nprocs=3, finalized=0, job_id=1000 + rank))[kind]
        native.write(f"logs/{rank}", tables)
        index("logs")
    assert select("SELECT ranks, bytes_written FROM job_totals") == [(3, 300)]
    index("logs", "logs", output="fresh.db")
    assert contents() == contents("fresh.db")


def test_a_job_that_reuses_the_id_of_a_removed_one_is_added_beside_it():
    native.write("old", darshan_piece(size=1))
    index("old")
    shutil.copy("old", "copy")
    index("copy")
    os.remove("old")
    os.remove("copy")
    native.write("new", darshan_piece(start=90000, size=20))
    index("new")
    assert select(SUMS) == [(2, 21)]


@pytest.mark.parametrize("kind", ["native", "serial"])
def test_a_job_counts_once_when_its_logs_give_way_to_a_conversion_or_a_merge(kind):
    def write_piece(rank):
        native.write(f"logs/{rank}",
                     piece((rank,), pid=1000 + rank, ranking=logs.BY_MPI, nprocs=3) if kind == "native" else
                     darshan_piece((0,), nsec=rank + 1, size=100, command=f"app {rank}", component="app"))

    os.mkdir("logs")
    write_piece(0)
    write_piece(1)
    index("logs")
    write_piece(2)
    for command, old, new in (("lekha-merge", ["logs/0", "logs/1", "logs/2"], ["-o", "logs/all.lekha"]),
                              ("lekha-convert", ["logs/all.lekha"], ["--bzip2", "logs/smaller.lekha"])):
        run(command, *old, *new)
        for path in old:
            os.remove(path)
        index("logs")
        assert select("SELECT ranks, bytes_written, log FROM job_totals") == [(3, 300, os.path.abspath(new[-1]))]
        assert sums_agree() and select("SELECT count(DISTINCT job) FROM job_files") == [(1,)]


def test_bad_files_are_listed_with_their_cause_and_stop_nothing():
    count, written = fill(count=5)
    Path("logs/cut.lekha").write_bytes(write_job("whole", 70).read_bytes()[:-40])
    Path("logs/stub.darshan").write_bytes(darshan.build({}).read_bytes()[:100])
    for n in range(30):
        Path(f"logs/notes{n}.txt").write_text("no log\n")
    done = index("logs", "missing", status=3)
    assert select(SUMS) == [(count + 1, written + 1070)]
    bad = select("SELECT substr(path, -9), state, cause FROM logs WHERE cause NOT NULL ORDER BY 2")
    assert [row[:2] for row in bad] == [("cut.lekha", "damaged"), ("b.darshan", "unreadable")]
    assert all(cause in done.stderr for _, _, cause in bad) and "missing: No such file" in done.stderr
    assert done.stderr.count("skipped") == 1 and "29 more" in done.stderr
    assert select("SELECT count(*) FROM job_totals WHERE notices = 'damaged'") == [(1,)]


def test_a_copy_of_a_whole_archive_gets_one_remark():
    totals = fill(count=100)
    shutil.copytree("logs", "copy")
    (line,) = index("logs", "copy").stderr.splitlines()
    assert "repeats what" in line and line.endswith("(and the same for 99 more)") and select(SUMS) == [totals]


def test_logs_that_cannot_be_merged_hold_up_no_other_job():
    os.mkdir("logs")
    for rank in range(3):
        native.write(f"part{rank}", piece(host=f"n{rank}"))
        for number in range(10):
            native.write(f"logs/{number}.{rank}", piece(host=f"n{rank}", run=100 + number, job_id=number))
    run("lekha-merge", "--shared-redux", "-o", "logs/5a", "part0", "part1")
    run("lekha-merge", "--shared-redux", "-o", "logs/5b", "part1", "part2")
    assert index("logs", status=3).stderr.count("counted twice") == 1
    assert sorted(select("SELECT bytes_written FROM job_totals")) == [(200,)] + [(300,)] * 10


def test_a_run_that_can_read_nothing_fails():
    assert "no log could be read" in index("unmounted", status=1).stderr


def test_tar_archives_and_an_index_among_its_logs():
    totals = fill()
    with tarfile.open("logs/again.tar.gz", "w:gz") as archive:
        archive.add("logs/1")
    shutil.rmtree("logs/1/")
    write_job("logs/4.lekha", 4)
    for _ in range(2):
        assert "site.db" not in index("logs", output="logs/site.db").stderr
        assert select(SUMS, "logs/site.db") == [totals]


def test_an_index_is_private_and_replaces_no_other_file():
    log = write_job("a.lekha", 0)
    index("a.lekha", umask=0)
    assert stat.S_IMODE(os.stat("site.db").st_mode) == 0o600
    select("CREATE TABLE mine (x)", "other.db")
    for name in "a.lekha", "other.db":
        before = Path(name).read_bytes()
        assert "not an index" in index(log, output=name, status=1).stderr
        assert Path(name).read_bytes() == before
    assert "is an index" in run("lekha-parser", "site.db", status=1).stderr
    select("PRAGMA user_version = 2")
    for command in ("lekha-index", "-o", "site.db", log), ("lekha-query", "SELECT 1", "site.db"):
        assert "version 2" in run(*command, status=1).stderr


@pytest.mark.parametrize("name", [":memory:", "file:a?mode=memory", "it's \"x\"; --.db"])
def test_any_name_is_a_file_and_any_text_stays_text(name):
    odd = "/scratch/'); DROP TABLE job_totals; --\n\"é"
    write_job(f"{name}.lekha", 0, {odd: 1}, command=odd)
    index(f"{name}.lekha", output=name)
    assert select("SELECT command, path FROM job_totals JOIN job_files USING (job)", f"./{name}") == [(odd, odd)]


def test_a_kill_at_any_system_call_that_writes_leaves_an_index_that_a_rerun_completes():
    fill(count=4)
    native.write("logs/p0", piece((0,), run=99))
    native.write("logs/p1", piece((1,), run=99, pid=5))
    index("logs", output="whole.db")
    calls = "pwrite64,fdatasync,fsync,unlink"
    kills = 0
    for call in calls.split(","):
        for nth in 1, 2, 3, 5, 20, 45:
            for leftover in Path().glob("site.db*"):
                leftover.unlink()
            done = run("strace", "-f", "-o/dev/null", f"-etrace={call}", f"-einject={call}:signal=KILL:when={nth}",
                       BUILD / "bin/lekha-index", "-o", "site.db", "logs", status=None,
                       env={"ASAN_OPTIONS": "detect_leaks=0"})
            if done.returncode == 0:
                break
            kills += 1
            index("logs")
            assert select("PRAGMA integrity_check") == [("ok",)] and contents() == contents("whole.db")
    assert kills >= 8


def test_two_runs_at_once_count_each_job_once():
    totals = fill()
    runs = [subprocess.Popen([BUILD / "bin/lekha-index", "-o", "site.db", "logs"], stdout=subprocess.DEVNULL)
            for _ in range(2)]
    assert [each.wait() for each in runs] == [0, 0] and select(SUMS) == [totals]


def dump(path):
    return [select(f"SELECT * FROM {name}", path) for name in (*TABLES, "logs")]


@each_mpi
def test_ranks_share_the_work_and_give_the_same_index(mpi):
    fill()
    shutil.copytree("logs/1", "logs/copy")
    index("logs", output="alone.db")
    script = 'exec strace -f -e openat -o "opens.$OMPI_COMM_WORLD_RANK$PMI_RANK" "$@"'
    mpi.run(3, "sh", "-c", script, "sh", BUILD / "bin/lekha-index", "-o", "site.db", "logs",
            env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert dump("site.db") == dump("alone.db") and not list(Path().glob("site.db?*"))
    assert all(".lekha" in Path(f"opens.{rank}").read_text() for rank in (1, 2))


def test_the_task_of_a_rank_that_dies_is_done_by_the_first():
    totals = fill()
    command, tasks = [BUILD / "bin/lekha-index", "-o", "site.db", "logs"], dict(SLURM_NTASKS="2", SLURM_STEP_ID="0")
    os.makedirs("site.db.ranks/1-left-by-a-killed-run")
    helper = subprocess.Popen(command, env=os.environ | tasks | dict(SLURM_PROCID="1"))
    while len(os.listdir("site.db.ranks")) < 2:
        time.sleep(0.01)
    first = subprocess.Popen(command, env=os.environ | tasks | dict(SLURM_PROCID="0"), stdout=subprocess.DEVNULL)
    while first.poll() is None and not glob.glob("site.db.ranks/*/welcome"):
        time.sleep(0.001)
    helper.send_signal(signal.SIGKILL)
    helper.wait()
    # This spares the first rank its two minutes of waiting.
    shutil.rmtree("site.db.ranks", ignore_errors=True)
    assert first.wait() == 0 and select(SUMS) == [totals]


@pytest.mark.parametrize("name", ["jobs", *TABLES])
@pytest.mark.parametrize("selection", [[], ["--path", "/scratch/out1*"]])
def test_a_large_folder_gives_the_tables_that_its_merge_gives(name, selection):
    fill()
    native.write("logs/p0", piece((0,), run=99, start=50))
    native.write("logs/p1", piece((1,), run=99, start=50, pid=5))
    shutil.copytree("logs/2", "logs/copy")
    logs.write("logs/slow", [logs.job(-5, run=98)], posix=[
        dict(id="/scratch/out1x", opens=1, writes=50000, size_write_0_100=50000, bytes_written=1, f_write_time=8.0)])
    run("lekha-merge", "-o", "all.lekha", "logs")
    streamed, merged = ([row | dict(log=None) for row in table(name, *selection, each)]
                        for each in ("logs", "all.lekha"))
    assert streamed == merged != []


def test_exports_have_the_derived_tables_of_a_log_and_of_an_index():
    write_job("a.lekha", 0)
    index("a.lekha")
    for source in "a.lekha", "site.db":
        tables = json.loads(run("lekha-to-json", source).stdout)["tables"]
        assert tables["job_totals"]["rows"][0]["bytes_written"] == 1000
        assert table("job_files", source)[0]["path"] == "/scratch/out0"
        run("lekha-to-h5", "-o", "out.h5", source)
        assert "1000" in run("h5dump", "-d", "/job_totals/bytes_written", "out.h5").stdout
    assert "lekha-query" in run("lekha-to-csv", "--rank", "0", "site.db", status=1).stderr
    run("lekha-convert", "a.lekha", "b.lekha")
    assert not set(TABLES) & set(native.read("b.lekha"))


def test_the_stored_index_of_version_1_opens_and_grows():
    shutil.copy(ROOT / "test/data/index-1.db", "site.db")
    before = select(SUMS)[0]
    assert sum(int(row["bytes_written"]) for row in table("job_totals", "site.db")) == before[1] == 3003
    index(write_job("a.lekha", 50))
    assert select(SUMS) == [(before[0] + 1, before[1] + 1050)]


@pytest.mark.corpus
def test_the_index_of_the_public_logs_agrees_with_their_reports():
    index(CORPUS / "darshan/apps")
    rows = select("SELECT log, bytes_read, bytes_written, io_seconds, (SELECT total(bytes_written) FROM job_files f"
                  " WHERE f.job = t.job) FROM job_totals t WHERE files")
    assert len(rows) > 10
    for log, read, written, seconds, of_files in rows:
        total = json.loads(run("lekha-report", "--json", log).stdout)["total"]
        assert (read or 0, written or 0) == (max(total["bytes_read"], 0), max(total["bytes_written"], 0))
        assert (written or 0, seconds or 0) == (of_files, pytest.approx(max(total["io_seconds"], 0)))


def sums_agree(path="site.db"):
    """Whether the files and the file systems of each job add up to its totals."""
    columns = "bytes_read bytes_written reads writes metadata_calls files io_seconds summed_io_seconds".split()
    totals = select(f"SELECT {', '.join(f'total({c})' for c in columns)} FROM job_totals GROUP BY job", path)
    return all(select(f"SELECT {', '.join(f'total(r.{c})' for c in columns)} FROM job_totals LEFT JOIN {table} r"
                      " USING (job) GROUP BY job", path) == [pytest.approx(row, rel=1e-9) for row in totals]
               for table in ("job_files", "job_filesystems"))


@pytest.mark.parametrize("other_files", [0, 300])
def test_renamed_files_have_their_last_names_and_failed_lookups_their_folder(other_files):
    os.mkdir("absent")
    script = f"""if True:
        import os
        for size in 1001, 2003, 7:
            with open("state.tmp", "w") as file:
                file.write("x" * size)
            os.rename("state.tmp", f"state{{size}}")
        for number in range(500):
            os.path.exists(f"absent/{{number}}")
        for number in range({other_files}):
            open(f"empty{{number}}", "w").close()"""
    run("lekha-run", "-o", "a.lekha", "--", sys.executable, "-S", "-c", script)
    index("a.lekha")
    assert sums_agree() and select("SELECT metadata_calls > 500 + 2 * %d FROM job_totals" % other_files) == [(1,)]
    assert select("SELECT path, bytes_written FROM job_files WHERE path GLOB '*/state[12.]*'") in (
        order := [(os.path.abspath(f"state{size}"), size) for size in (1001, 2003)], order[::-1])
    if not other_files:
        assert select(f"SELECT files, metadata_calls FROM job_files WHERE path = '{os.getcwd()}/absent'") == [(0, 500)]
    assert "a.lekha" in run("lekha-report", "--json", "--touched", "state2003", "site.db").stdout


@pytest.mark.corpus
def test_the_rows_of_every_public_log_add_up_to_its_totals():
    index(CORPUS / "tau", CORPUS / "darshan/constructed")
    assert select("SELECT count(DISTINCT source) FROM job_totals") == [(2,)] and sums_agree()
