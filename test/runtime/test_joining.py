"""The nodes' parts of a run all reach its log, without file locks and whatever happens to a packer."""
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.profile import Profile
from support.ranks import PACK, killed_writer, slurm_task, spools_of_nodes, writer, written
from support.tools import program, run
from support.waiting import eventually


def faulty(fault=""):
    mock = program("test/runtime/programs/faulty_names.c", "-shared", "-fPIC", "-w")
    return {"LD_PRELOAD": str(mock), "FAULT": fault}


def spools_of_a_job(ranks, log="run.lekha"):
    """Rank r has written r + 1 bytes on a node of its own."""
    return [killed_writer(rank + 1, slurm_task(rank, ranks, on=rank, log=log)) for rank in range(ranks)]


def start_packer(spool, fault=""):
    return subprocess.Popen([PACK, spool], env={**os.environ, **faulty(fault)})


def stopped_packer(spool):
    """It holds the log's lock, and is about to replace the log."""
    packer = start_packer(spool, "stop")
    assert os.WIFSTOPPED(os.waitpid(packer.pid, os.WUNTRACED)[1])
    return packer


def queued():
    return list(Path().glob(".lekha-*/*.queued"))


def check_whole(ranks, log="run.lekha"):
    if log.endswith(".darshan"):
        assert f"total_POSIX_BYTES_WRITTEN: {ranks * (ranks + 1) // 2}\n" in run("lekha-parser", "--total", log).stdout
    else:
        assert written(log) == [(rank, rank + 1) for rank in range(ranks)] and len(Profile(log).tables["jobs"]) == 1
    assert sorted(os.listdir()) == ["out", log] and not spools_of_nodes()


@pytest.mark.parametrize("log, fault", [("run.lekha", ""), ("run.lekha", "no links"), ("run.darshan", "")])
def test_nodes_that_end_together_all_reach_the_log(log, fault):
    packers = [start_packer(spool, fault) for spool in spools_of_a_job(24, log)]
    assert [packer.wait() for packer in packers] == [0] * 24
    check_whole(24, log)


@pytest.mark.parametrize("log", ["run.lekha", "run.darshan"])
@pytest.mark.parametrize("victim", [0, 2], ids=["first", "last"])
def test_a_packer_may_be_killed_at_any_step(victim, log, tmp_path_factory):
    spools, copies = spools_of_a_job(3, log), tmp_path_factory.mktemp("copies")
    for spool in spools:
        shutil.copy(spool, copies / spool.parent.name)
    for step in itertools.count(1):
        statuses = [start_packer(spool, f"kill {step}" * (spool == spools[victim])).wait() for spool in spools]
        if not any(statuses):
            break
        assert statuses[victim] == -signal.SIGKILL
        for spool in spools_of_nodes():
            run(PACK, spool)
        check_whole(3, log)
        os.remove(log)
        for spool in spools:
            shutil.copy(copies / spool.parent.name, spool)
    assert step > 3


def test_waiting_nodes_keep_their_spools_and_outlive_a_killed_holder():
    first, second, *others = spools_of_a_job(6)
    run(PACK, first)
    holder, waiting = stopped_packer(second), [start_packer(spool) for spool in others]
    eventually(lambda: len(queued()) == 4)
    assert spools_of_nodes() == [second, *others] and {path.stat().st_mode & 0o777 for path in queued()} == {0o600}
    holder.kill()
    assert holder.wait() == -signal.SIGKILL and [packer.wait() for packer in waiting] == [0] * 4
    assert spools_of_nodes() == [second] and [rank for rank, _ in written("run.lekha")] == [0, 2, 3, 4, 5]
    run(PACK, second)
    check_whole(6)


def test_the_piece_of_a_node_that_is_killed_while_it_waits_counts_once():
    spools = spools_of_a_job(4)
    run(PACK, spools[0])
    holder, victim = stopped_packer(spools[1]), start_packer(spools[2])
    eventually(queued)
    victim.kill()
    victim.wait()
    survivor = start_packer(spools[3])
    eventually(lambda: len(queued()) == 2)
    holder.send_signal(signal.SIGCONT)
    assert holder.wait() == survivor.wait() == 0
    run(PACK, spools[2])
    check_whole(4)


def test_a_holder_that_stalls_loses_the_lock_and_cannot_undo_the_work_of_others():
    spools = spools_of_a_job(3)
    run(PACK, spools[0])
    holder = stopped_packer(spools[1])
    run(PACK, spools[2])
    assert written("run.lekha") == [(0, 1), (2, 3)]
    holder.send_signal(signal.SIGCONT)
    assert holder.wait() == 0
    check_whole(3)


def test_a_node_whose_queued_piece_is_removed_still_delivers_it():
    spools = spools_of_a_job(3)
    run(PACK, spools[0])
    holder, waiting = stopped_packer(spools[1]), start_packer(spools[2])
    eventually(queued)
    queued()[0].unlink()
    holder.send_signal(signal.SIGCONT)
    assert holder.wait() == waiting.wait() == 0
    check_whole(3)


def test_a_holder_leaves_the_queued_piece_of_another_run_alone():
    other = killed_writer(50, slurm_task(0, 1, on=9))
    spools = spools_of_a_job(3)
    run(PACK, spools[0])
    holder = stopped_packer(spools[1])
    waiting = [start_packer(spool) for spool in (other, spools[2])]
    eventually(lambda: len(queued()) == 2)
    waiting[0].send_signal(signal.SIGSTOP)
    holder.send_signal(signal.SIGCONT)
    assert holder.wait() == waiting[1].wait() == 0
    waiting[0].send_signal(signal.SIGCONT)
    assert waiting[0].wait() == 0
    (other_log,) = Path().glob("run.*.lekha")
    assert (written("run.lekha"), written(other_log)) == ([(0, 1), (1, 2), (2, 3)], [(0, 50)])


def test_ranks_with_equal_pids_in_containers_of_one_host_are_all_kept():
    container = ["unshare", *["--map-root-user"] * (os.getuid() != 0), "--pid", "--fork", "--mount-proc"]
    gate = [*container, "sh", "-c", 'read -r line; exec env "$@"', "sh"]
    ranks = [subprocess.Popen([*gate, *[f"{name}={value}" for name, value in slurm_task(rank, 4, on=rank).items()],
                               *writer(rank + 1)], stdin=subprocess.PIPE) for rank in range(4)]
    for rank in ranks:
        rank.stdin.close()
    assert [rank.wait() for rank in ranks] == [0] * 4
    check_whole(4)
