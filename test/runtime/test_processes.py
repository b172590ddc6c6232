"""Process trees, ranks and every way of ending give one log with all that was done."""
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import native
from support.profile import Profile, cases, pick, preload, profile, spools
from support.tools import BUILD, run
from support.waiting import eventually

UNKNOWN, EXIT, SIGNAL, RUNNING = range(4)
POOL = """
import multiprocessing, os, sys
def work(number):
    open(f"part{number}", "rb").read()
    os._exit(0)
if __name__ == "__main__":
    open("first", "w").write("x" * 100)
    workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(n,)) for n in range(4)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
"""


def start(*command, env=None, **options):
    """Starts a case that prints a byte when it is under way, and waits for that."""
    process = subprocess.Popen([str(word) for word in command], env={**os.environ, **(env or {})},
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
    assert process.stdout.read(1)
    return process


def launched(*command):
    return [BUILD / "bin/lekha-run", "-o", "run.lekha", *command]


def recover():
    (spool,) = spools()
    run("lekha-merge", "--output", "recovered.lekha", spool)
    return Profile("recovered.lekha")


@pytest.mark.parametrize("how, status, ending", [
    ("exec", 0, (EXIT, 0)), ("_exit", 5, (EXIT, 5)), ("_Exit", 5, (EXIT, 5)), ("quick_exit", 5, (EXIT, 5)),
    ("abort", -6, (SIGNAL, 6)), ("15", -15, (SIGNAL, 15)), ("9", -9, (SIGNAL, 9)), ("11", -11, (SIGNAL, 11))])
def test_the_log_is_whole_and_says_how_the_process_ended(how, status, ending):
    log = profile(cases("lives"), "ends", how, status=status, trace=True)
    (process,) = log.processes
    assert log.transfers("out") == [("w", 0, 100)] and pick(process, "ending", "ending_code") == ending
    assert log.job["finalized"] == (status >= 0) and not spools() and not log.done.stderr


@pytest.mark.parametrize("how, status", [("exec", 0), ("_exit", 5), ("_Exit", 5), ("quick_exit", 5)])
def test_without_the_launcher_the_last_process_writes_the_log(how, status):
    run(cases("lives"), "ends", how, status=status, env=preload())
    assert Profile("run.lekha").moved("out") == (0, 100) and not spools() and sorted(os.listdir()) == ["out",
                                                                                                       "run.lekha"]


@pytest.mark.parametrize("how", ["fork", "_Fork", "clone"])
def test_a_child_has_its_own_identity_and_shares_the_cursor(how):
    log = profile(cases("lives"), "forks", how, trace=True)
    parent, child = log.processes
    assert child["parent_pid"] == parent["pid"] and log.job["nprocs"] == 2
    assert [pick(row, "rank", "bytes_written")
            for row in sorted(log.rows("posix", "out"), key=lambda r: r["rank"])] == [
        (0, 200), (1, 10)]
    assert log.transfers("out") == [("w", 0, 100), ("w", 100, 10), ("w", 110, 100)]


def test_the_child_of_a_vfork_leaves_its_parent_alone():
    run(cases("lives"), "vforks", env=preload())
    log = Profile("run.lekha")
    assert (log.moved("out"), log.moved("other")) == ((0, 200), (0, 7)) and not spools()


def test_spawned_programs_join_the_run_even_with_an_empty_environment():
    run(cases("lives"), "spawns", env=preload())
    log = Profile("run.lekha")
    assert [log.moved(name)[1] for name in "abc"] == [8, 7, 6] and not log.tables["notices"] and not spools()


def test_programs_see_no_variable_that_we_added():
    assert run("sh", "-c", "env -i A=1 env; env | grep -c LEKHA_RUN", env=preload(), status=1).stdout == "A=1\n0\n"


def test_a_pipeline_has_a_process_for_each_command():
    run("sh", "-c", "seq 1000 | sort -r | gzip >out", env=preload())
    log = Profile("run.lekha")
    assert sorted(process["command"].split()[0] for process in log.processes) == ["gzip", "seq", "sh", "sort"]
    assert log.moved("out") == (0, os.path.getsize("out")) and log.job["command"].startswith("sh -c")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_workers_of_a_python_pool_get_their_own_bytes(method):
    Path("pool.py").write_text(POOL)
    for number in range(4):
        Path(f"part{number}").write_bytes(bytes(1 << 20))
    log = profile("/usr/bin/python3", "pool.py", method)
    rows = [log.row("posix", f"part{number}") for number in range(4)]
    assert [row["bytes_read"] for row in rows] == [1 << 20] * 4 and len({row["process"] for row in rows} - {0}) == 4
    assert pick(log.row("posix", "first"), "process", "bytes_written") == (0, 100)
    eventually(lambda: not spools())


def test_a_process_that_outlives_the_command_completes_the_log():
    os.mkfifo("go")
    profile("sh", "-c", "echo early >a; (read word <go; echo late >b) >/dev/null 2>&1 &")
    early = Profile("run.lekha")
    assert early.moved("a") == (0, 6) and not early.job["finalized"]
    Path("go").write_text("\n")
    eventually(lambda: not spools())
    late = Profile("run.lekha")
    assert (late.moved("a"), late.moved("b"), len(late.processes)) == ((0, 6), (0, 5), 2)


@pytest.mark.parametrize("variables", [("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_NTASKS")])
@pytest.mark.parametrize("together", [True, False])
def test_processes_with_ranks_and_one_job_id_form_one_job(variables, together, lines):
    command, processes = ["sh", "-c", "cat in >/dev/null; echo; read word"], []
    for rank in (2, 0, 3, 1):
        processes.append(start(*command,
                               env=preload(SLURM_JOB_ID="77", **{variables[0]: str(rank), variables[1]: "4"})))
        for process in processes if len(processes) == 4 or not together else []:
            process.returncode is None and process.communicate(b"\n")
    log = Profile("run.lekha")
    assert len(log.tables["jobs"]) == 1 and pick(log.job, "nprocs", "job_id") == (4, 77) and not spools()
    assert sorted(pick(row, "rank", "bytes_read") for row in log.rows("posix", "in")) == [(r, 1000) for r in range(4)]
    assert "\n# shared: 1 4000 999\n" in run("lekha-parser", "--file", "run.lekha").stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_killed_ranks_leave_a_spool_that_any_command_reads(number):
    ranks = [start(cases("lives"), "writes_and_sleeps", env=preload(RANK=str(rank), WORLD_SIZE="4", SLURM_JOB_ID="1"))
             for rank in range(4)]
    running = recover()
    assert [process["ending"] for process in running.processes] == [RUNNING] * 4
    for process in ranks:
        process.send_signal(number)
        process.communicate()
    assert f"total_POSIX_BYTES_WRITTEN: {40 << 20}\n" in run("lekha-parser", "--total", spools()[0].parent).stdout
    log = recover()
    assert pick(log.job, "nprocs", "finalized") == (4, 0) and [row["ending"] for row in log.processes] == [UNKNOWN] * 4
    assert log.tables["posix"] == running.tables["posix"] and spools()[0].stat().st_mode & 0o777 == 0o600


def test_the_launcher_hands_signals_on_and_dies_as_the_command_did():
    launcher = start(*launched(cases("lives"), "writes_and_sleeps"))
    launcher.terminate()
    assert launcher.wait() == -signal.SIGTERM
    launcher.communicate()
    log = Profile("run.lekha")
    assert log.moved("out") == (0, 10 << 20) and pick(log.processes[0], "ending", "ending_code") == (SIGNAL, 15)


def test_if_only_the_launcher_is_killed_the_command_writes_the_log():
    launcher = start(*launched(cases("lives"), "writes_and_sleeps"))
    launcher.kill()
    launcher.wait()
    launcher.communicate(b"\n")
    eventually(lambda: not spools())
    assert Profile("run.lekha").moved("out") == (0, 10 << 20)


@pytest.mark.parametrize("case, table, size, trace",
                         [("writes_on", "posix", 24, False), ("writes_on", "posix", 24, True),
                          ("prints_on", "stdio", 3, False), ("prints_on", "stdio", 3, True)])
def test_a_kill_at_any_moment_leaves_each_operation_whole_or_absent(case, table, size, trace):
    delays = random.Random(4)
    for _ in range(25):
        launcher = start(*launched(*["--trace"] * trace, cases("lives"), case), start_new_session=True)
        time.sleep(delays.random() / 500)
        os.killpg(launcher.pid, signal.SIGKILL)
        launcher.communicate()
        (spool,) = spools()
        run("lekha-merge", "--output", "log", spool)
        spool.unlink()
        row = Profile("log", only=("jobs", "names", table)).row(table, "out")
        assert row["bytes_written"] == size * row["writes"] == row["max_byte_written"] + 1
        assert native.row_count("log", "trace") == (row["writes"] + len(["open"])) * trace
        if table == "posix":
            assert row["size_write_0_100"] == row["access1_count"] == row["consec_writes"] + 1 == row["writes"]
            assert 0 <= os.path.getsize("out") - row["bytes_written"] <= size


def test_a_kill_during_our_own_shutdown_loses_nothing(lines):
    count = 200000
    for delay in (0, 0.002, 0.005, 0.01, 0.02, 0.04):
        script = f'"$0" many_reads {count}; echo'
        process = start("sh", "-c", script, cases("posix"), env=preload(LEKHA_TRACE="1"), start_new_session=True)
        time.sleep(delay)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        results = spools() + list(Path().glob("run.lekha"))
        run("lekha-merge", "--output", "log", *results)
        assert Profile("log", only=("jobs", "names", "posix")).row("posix", "in")["reads"] == count
        assert native.row_count("log", "trace") == count + len(["open"])
        for path in results:
            path.unlink()


def test_a_static_program_never_looks_like_a_run_without_io():
    static = cases("posix", "-static")
    log = profile(static, "sizes", 100000)
    assert "statically linked" in log.done.stderr and len(log.notices("unprofiled")) == 1
    assert log.processes[0]["unseen_bytes_written"] == 100000 and pick(log.job, "nprocs", "finalized") == (1, 1)
    for script in ('"$0" sizes 1; true', 'exec "$0" sizes 1'):
        (notice,) = profile("sh", "-c", script, static).notices("unprofiled")
        assert str(static) in notice


def test_io_that_passes_no_wrapper_shows_as_a_gap_of_its_own_process():
    log = profile("sh", "-c", '"$0" writes_unseen; head -c 1000000 /dev/zero >seen', cases("lives"))
    assert [process["unseen_bytes_written"] for process in log.processes] == [0, 409600, 0]
    assert len(log.notices("unseen")) == 1 and log.processes[2]["excluded_bytes_read"] == 1000000


def test_a_stage_with_its_own_component_or_log_is_kept_apart():
    log = profile("sh", "-c", "LEKHA_COMPONENT=solver cp /bin/true a; LEKHA_LOGFILE=other.lekha cp a b; true")
    assert [job["component"] for job in log.tables["jobs"]] == ["sh", "solver"] and log.row("posix", "a")["job"] == 1
    assert not log.rows("posix", "b") and Profile("other.lekha").moved("b") == (0, os.path.getsize("b"))
    assert [notice["kind"] for notice in log.tables["notices"]] == ["unprofiled"]
