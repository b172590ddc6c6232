"""One run gives one log: a rerun replaces it, and neither another run's data nor a user's file is lost to it."""
import os
import shutil
from pathlib import Path

import pytest

from support.profile import Profile, preload
from support.ranks import PACK, killed_writer, node, slurm_task, spools_of_nodes, start_writer, writer, written
from support.tools import BUILD, RUNTIME, run

LEKHA_RUN = [BUILD / "bin/lekha-run", "-o", "run.lekha", "--"]
SLURM = {"SLURM_JOB_ID": 5, "SLURM_JOB_NODELIST": "here", "SLURM_PROCID": 0}
SHELLS = {
    "srun": {**SLURM, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 1},
    "srun of four": {**SLURM, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 4},
    "salloc": {**SLURM, "SLURM_STEP_ID": 4294967290, "SLURM_NTASKS": 4},
    "by hand": {"RANK": 0, "WORLD_SIZE": 1},
    "one of two by hand": {"RANK": 0, "WORLD_SIZE": 2},
    "no size": {"PALS_RANKID": 0, "PBS_JOBID": "7.server"},
}
each_shell = pytest.mark.parametrize("shell", SHELLS.values(), ids=SHELLS)


def other_logs():
    return sorted(Path().glob("run.*.lekha"))


@each_shell
@pytest.mark.parametrize("preloaded", [False, True])
def test_a_rerun_replaces_the_log(shell, preloaded):
    for size in (1, 2, 3):
        done = run(*writer(size), env=preload(**shell)) if preloaded else run(*LEKHA_RUN, *writer(size), env=shell)
        assert written("run.lekha") == [(0, size)] and not done.stderr
    assert sorted(os.listdir()) == ["out", "run.lekha"]


@each_shell
def test_in_a_folder_each_rerun_gets_a_log_of_its_own(shell):
    for size in (1, 2, 3):
        assert not run(*writer(size), env={"LD_PRELOAD": RUNTIME, "LEKHA_LOGDIR": ".", **shell}).stderr
    assert sorted(written(log) for log in Path().glob("*.lekha")) == [[(0, 1)], [(0, 2)], [(0, 3)]]


def test_a_job_that_was_submitted_with_the_environment_of_a_run_gets_a_log_of_its_own():
    first = run(LEKHA_RUN[0], "sh", "-c", "echo 1 >first; env -0", env={"SLURM_JOB_ID": 76}).stdout
    exported = dict(entry.split("=", 1) for entry in first.split("\0") if entry)
    run("sh", "-c", "echo 22 >second", env={**exported, "SLURM_JOB_ID": 77})
    logs = [Profile(path) for path in Path().glob("*.lekha")]
    assert sorted((log.job["job_id"], log.moved("first")[1], log.moved("second")[1]) for log in logs) == [
        (76, 2, 0), (77, 0, 3)]


@pytest.mark.parametrize("shell", [{}, *SHELLS.values()], ids=["plain", *SHELLS])
@pytest.mark.parametrize("first_to_end", [0, 1])
def test_runs_that_overlap_both_keep_their_logs(shell, first_to_end):
    run(*LEKHA_RUN, *writer(9), env=shell)
    runs = [start_writer(size, shell, LEKHA_RUN) for size in (1, 2)]
    messages = [runs[index].communicate()[1] for index in (first_to_end, 1 - first_to_end)]
    (other,) = other_logs()
    assert (written("run.lekha"), written(other)) == ([(0, 1 + first_to_end)], [(0, 2 - first_to_end)])
    assert messages[0] == "" and other.name in messages[1]


@pytest.mark.parametrize("nodes", [1, 3])
@pytest.mark.parametrize("together", [False, True])
def test_a_launch_with_a_repeated_id_replaces_the_log_with_all_its_ranks(nodes, together):
    for size, order in ((1, [0, 1, 2]), (2, [2, 0, 1]), (3, [1, 2, 0])):
        tasks = [slurm_task(rank, 3, on=(rank + size) % nodes) for rank in order]
        for process in [start_writer(size, task) for task in tasks] if together else []:
            process.communicate()
        for task in [] if together else tasks:
            run(*writer(size), env=task)
        assert written("run.lekha") == [(rank, size) for rank in range(3)]
    assert sorted(os.listdir()) == ["out", "run.lekha"] and not spools_of_nodes()


def test_a_rerun_replaces_a_log_in_darshans_format():
    for size in (1, 10):
        for rank in (size % 3, 2, 1 - size % 3):
            run(*writer(size), env=slurm_task(rank, 3, on=rank, log="run.darshan"))
        assert f"total_POSIX_BYTES_WRITTEN: {3 * size}\n" in run("lekha-parser", "--total", "run.darshan").stdout
        assert sorted(os.listdir()) == ["out", "run.darshan"]


def test_what_is_left_of_a_removed_log_in_darshans_format_stays_out_of_later_logs():
    run(*writer(100), env=slurm_task(0, 2, log="run.darshan"))
    os.remove("run.darshan")
    for process in [start_writer(1, slurm_task(rank, 2, log="run.darshan")) for rank in range(2)]:
        process.communicate()
    assert sorted(os.listdir()) == ["out", "run.darshan"]


@pytest.mark.parametrize("change", [{"SLURM_RESTART_COUNT": 1}, {"SLURM_NTASKS": 3}, {"LSB_JOBINDEX": 2},
                                    {"FLUX_JOB_ID": "f2ZT"}])
def test_another_launch_is_not_taken_for_a_missing_rank(change):
    run(*writer(1), env=slurm_task(0, 2))
    run(*writer(2), env={**slurm_task(1, 2), **change})
    assert written("run.lekha") == [(1, 2)]


def test_the_tasks_of_a_launch_stay_together_though_rank_was_set_by_hand():
    for task in range(3):
        run(*writer(task + 1), env=slurm_task(task, 3, RANK=0, WORLD_SIZE=1))
    assert written("run.lekha") == [(0, 1 + 2 + 3)]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_spool_of_a_killed_run_is_neither_joined_nor_lost(order):
    stale = killed_writer(7, slurm_task(0, 2))
    for rank in order:
        run(*writer(1), env=slurm_task(rank, 2))
    assert written("run.lekha") == [(0, 1), (1, 1)] and spools_of_nodes() == [stale]
    message = run(PACK, stale).stderr
    (recovered,) = other_logs()
    assert written(recovered) == [(0, 7)] and recovered.name in message and written("run.lekha") == [(0, 1), (1, 1)]


def test_a_late_part_of_an_earlier_launch_stays_out_of_the_reruns_log():
    stale = killed_writer(7, slurm_task(1, 2, on=1))
    run(*writer(7), env=slurm_task(0, 2))
    run(*writer(1), env=slurm_task(0, 2))
    run(PACK, stale)
    run(*writer(1), env=slurm_task(1, 2, on=1))
    assert written("run.lekha") == [(0, 1), (1, 1)] and [written(log) for log in other_logs()] == [[(1, 7)]]


def test_the_nodes_of_a_killed_launch_are_recovered_into_one_other_log():
    stale = [killed_writer(7, slurm_task(rank, 2, on=rank)) for rank in range(2)]
    for rank in range(2):
        run(*writer(1), env=slurm_task(rank, 2, on=rank))
    for spool in stale:
        run(PACK, spool)
    assert [written(log) for log in ["run.lekha", *other_logs()]] == [[(0, 1), (1, 1)], [(0, 7), (1, 7)]]
    for rank in range(2):
        run(*writer(2), env=slurm_task(rank, 2, on=rank))
    assert [written(log) for log in ["run.lekha", *other_logs()]] == [[(0, 2), (1, 2)], [(0, 7), (1, 7)]]


@pytest.mark.parametrize("shell", [{}, SHELLS["srun of four"]], ids=["plain", "ranked"])
def test_what_a_run_starts_on_another_node_joins_that_run_alone(shell):
    elsewhere = ["unshare", "--uts", *["--map-root-user"] * (os.getuid() != 0), "sh", "-c"]
    for size in (1, 2):
        script = f"LD_PRELOAD= hostname other; LEKHA_SPOOL={node(1)} sh -c 'printf %{size}s x >>out'; true"
        run(*LEKHA_RUN, *elsewhere, script, env=shell)
        log = Profile("run.lekha")
        assert log.moved("out") == (0, size) and len({row["host"] for row in log.processes}) == 2
    assert sorted(os.listdir()) == ["out", "run.lekha"]


@pytest.mark.parametrize("make", [lambda path: shutil.copy("/bin/true", path), lambda path: path.write_text("x"),
                                  lambda path: path.symlink_to(shutil.copy("/bin/true", "target"))],
                         ids=["program", "short", "link"])
def test_a_file_that_is_not_a_log_is_never_replaced(make):
    path = Path("run.lekha")
    make(path)
    content = path.read_bytes()
    assert "not a log" in run(*LEKHA_RUN, *writer(1), status=1).stderr and not Path("out").exists()
    message = run(*writer(2), env=preload()).stderr
    (log,) = {*Path().glob("run.*.lekha"), *Path().glob("target.*")}
    assert written(log) == [(0, 2)] and path.read_bytes() == content
    assert message.count("\n") == 1 and log.name.split(".")[1] in message


def test_a_file_that_the_program_writes_under_the_logs_name_stays():
    message = run(*LEKHA_RUN, *writer(1, "echo result >run.lekha")).stderr
    (log,) = other_logs()
    assert Path("run.lekha").read_text() == "result\n" and written(log) == [(0, 1)] and log.name in message


@pytest.mark.parametrize("size", [0, 40], ids=["empty", "cut short"])
def test_an_empty_file_and_a_damaged_log_are_replaced(size):
    run(*LEKHA_RUN, *writer(1))
    os.truncate("run.lekha", size)
    assert not run(*LEKHA_RUN, *writer(2)).stderr and written("run.lekha") == [(0, 2)] and not other_logs()


def test_a_link_to_a_log_is_followed():
    os.mkdir("logs")
    run("lekha-run", "-o", "logs/real.lekha", *writer(1))
    os.symlink("logs/real.lekha", "run.lekha")
    run(*LEKHA_RUN, *writer(2))
    assert Path("run.lekha").is_symlink() and written("logs/real.lekha") == [(0, 2)]
    assert os.listdir("logs") == ["real.lekha"]
