"""The spool stays small, keeps its limit, and leaves the program its disk and its address space."""
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from support.profile import Profile, cases, spools
from support.spool import assert_whole, notices, record
from support.tools import BUILD, run

MEASURE = 'stat -c "%s %b" "$LEKHA_SPOOL"/*'
TABLES = ("jobs", "notices", "names", "posix", "stdio", "processes", "metadata")


def measured(*case, **options):
    """The log, and the spool's length and storage in bytes after the case has run."""
    log = record("launched", "sh", "-c", f'"$@"; {MEASURE}', "sh", cases("children"), *case, only=TABLES, **options)
    length, blocks = map(int, log.done.stdout.split())
    return log, length, blocks * 512


@pytest.mark.parametrize("how", ["exit", "kill", "exec", "threads", "zombie"])
def test_an_ended_process_keeps_under_2_kib(how):
    count = 500
    _, first_length, first_storage = measured("in_turn", 50, how)
    os.remove("out")
    log, length, storage = measured("in_turn", 50 + count, how, "a long argument " * 200)
    assert storage - first_storage < 2048 * count and length - first_length < 2048 * count
    rows = log.rows("posix", "out")
    assert [row["bytes_written"] for row in rows] == [10] * (50 + count) and not notices(log)
    children = [log.processes[row["process"]] for row in rows]
    assert len({child["pid"] for child in children}) == 50 + count
    assert all("a long argument " * 200 in child["earlier_commands" if how == "exec" else "command"] + " "
               for child in children)


@pytest.mark.parametrize("how", ["written", "mapped", "renamed"])
def test_each_name_of_a_closed_file_keeps_under_250_bytes_besides_its_text(how):
    count = 10000
    script = '"$0" closed_files "$@"; LEKHA_DISABLE=1 cp "$LEKHA_SPOOL"/* copy'
    record("launched", "sh", "-c", script, cases("children"), count, how, only=("jobs", "names", "processes"))
    spool = Path("copy").read_bytes()
    # An extent's header gives its size and how much of it is in use.
    used = sum(int.from_bytes(spool[at + 48:at + 56], sys.byteorder) for at in range(0, len(spool), 4096)
               if spool.startswith(b"LKEXTENT", at))
    names = count * (2 if how == "renamed" else 1)
    text = -(-(len(os.path.abspath("old00000")) + 1) // 8) * 8
    assert names * text < used < names * (text + 250)


def test_processes_that_ran_at_once_give_their_storage_back():
    log, _, storage = measured("at_once", 500)
    assert storage < 2048 * 500
    assert_whole(log, out=5000)


def test_a_kill_while_room_changes_hands_loses_and_repeats_nothing(lines):
    log = record("launched", cases("children"), "killed_while_starting", 700, only=TABLES)
    assert [row["bytes_written"] for row in log.rows("posix", "out")] == [10] * 700
    assert not notices(log) and not log.done.stderr


def test_a_clone_keeps_the_room_of_the_dead_process_whose_memory_it_shares():
    log = record("launched", cases("children"), "shared_memory")
    assert log.moved("clone") == (0, 20) and [row["bytes_written"] for row in log.rows("posix", "out")] == [10] * 51


def test_a_running_spool_reads_whole_while_its_room_is_reused():
    script = 'echo; while [ ! -e stop ]; do "$0" in_turn 20 exit; done'
    job = subprocess.Popen([BUILD / "bin/lekha-run", "-o", "run.lekha", "sh", "-c", script, cases("children")],
                           stdout=subprocess.PIPE)
    try:
        job.stdout.readline()
        for _ in range(10):
            before = os.path.getsize("out") if os.path.exists("out") else 0
            run("lekha-merge", "--output", "now.lekha", *spools())
            rows = Profile("now.lekha", only=("jobs", "names", "posix", "processes")).rows("posix", "out")
            seen = sum(row["bytes_written"] for row in rows)
            assert {row["bytes_written"] for row in rows} <= {0, 10}
            assert before - 10 <= seen <= (os.path.getsize("out") if rows else 0)
    finally:
        Path("stop").touch()
        job.communicate()
    assert Profile("run.lekha", only=TABLES).moved("out") == (0, os.path.getsize("out"))


def test_thousands_of_ended_processes_are_read_whole_and_have_no_unseen_io():
    log = record("launched", cases("children"), "in_turn", 4000, "exit", only=TABLES)
    assert_whole(log, out=40000)
    assert {(row["unseen_bytes_read"], row["unseen_bytes_written"]) for row in log.processes[1:]} == {(0, 0)}
    assert log.processes[0]["unseen_bytes_read"] < 8192


@pytest.mark.parametrize("case", [("in_turn", 2500, "exit"), ("files_then_memory", 20000, 1)])
def test_the_limit_bounds_length_and_storage_and_a_loss_is_never_called_whole(case):
    script = 'LEKHA_DISABLE=1 stat -c "%s %b" "$LEKHA_SPOOL"/*'
    log = record("launched", "sh", "-c", f'"$@"; {script}', "sh", cases("children"), *case, only=TABLES,
                 env={"LEKHA_SPOOL_LIMIT": 1, "LEKHA_TRACE": 1})
    length, blocks = map(int, log.done.stdout.split())
    kinds = [kind for kind, _ in notices(log)]
    assert blocks * 512 <= 1 << 20 and 3 << 18 < length <= 1 << 20
    if case[0] == "in_turn":
        assert kinds[0] == "lost" and not log.job["finalized"] and "LEKHA_SPOOL" in log.done.stderr
    else:
        assert "folded" in kinds and "lost" not in kinds
        assert sum(row["bytes_written"] for row in log.tables["posix"]) == 200000


def test_the_program_keeps_half_of_a_small_file_system():
    os.mkdir("small")
    job = '"$0" in_turn 2500 exit; head -c 500k /dev/zero >small/result'
    script = 'mount -t tmpfs -o size=1m none small; LEKHA_SPOOL=small "$@"'
    run("unshare", "-rm", "sh", "-ec", script, "sh", BUILD / "bin/lekha-run", "-o", "run.lekha", "sh", "-ec", job,
        cases("children"))
    log = Profile("run.lekha", only=TABLES)
    assert notices(log)[0][0] == "lost" and not log.job["finalized"]


def test_under_a_limit_on_address_space_files_fold_before_the_program_runs_out():
    log = record("launched", "sh", "-c", 'ulimit -v 24000; exec "$0" files_then_memory 30000 8', cases("children"),
                 only=TABLES)
    assert sum(row["bytes_written"] for row in log.tables["posix"]) == 300000
    assert [kind for kind, _ in notices(log)] == ["folded"]


def test_damage_to_archived_processes_is_reported_and_never_crashes_the_reader():
    script = '"$0" in_turn 20 exit; LEKHA_DISABLE=1 cp "$LEKHA_SPOOL"/* whole'
    record("launched", "sh", "-c", script, cases("children"), only=TABLES)
    generator, whole = random.Random(2), Path("whole").read_bytes()
    archive = whole.index(b"LKARCHIV")
    used = [at for at in range(archive, archive + 8192) if whole[at]]
    statuses = set()
    for _ in range(100):
        altered = bytearray(whole)
        for at in generator.sample(used, 10):
            altered[at] = generator.choice([0, 0xFF, generator.randrange(256)])
        Path("altered").write_bytes(altered)
        statuses.add(run("lekha-convert", "altered", "copy.lekha", status=None).returncode)
    assert 3 in statuses and statuses <= {0, 1, 3}
