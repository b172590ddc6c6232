"""There are no caps on files or events; and when room runs out, totals stay exact and the log says what went."""
import os
from pathlib import Path

import pytest

from support import native
from support.profile import Profile, cases, preload, profile, spools
from support.tools import BUILD, RUNTIME, run

pytestmark = pytest.mark.usefixtures("lines")


def totals(log="run.lekha"):
    lines = run("lekha-parser", "--total", log).stdout.splitlines()
    return {line[len("total_"):].split(":")[0]: line.split()[1] for line in lines if line.startswith("total_")}


def on_small_disk(size, script, *arguments, **options):
    """Runs a script with a file system of that size on `small`, in namespaces of its own."""
    os.mkdir("small")
    return run("unshare", "-rmi", "sh", "-ec", f"mount -t tmpfs -o size={size} none small; {script}", *arguments,
               **options)


def test_every_one_of_many_files_keeps_its_record():
    log = profile(cases("posix"), "many_files", 30000, only=("jobs", "notices"))
    assert native.row_count("run.lekha", "posix") == 30000 + 30 and not log.tables["notices"]
    assert totals()["POSIX_OPENS"] == totals()["POSIX_BYTES_WRITTEN"] == "30000"


def test_every_one_of_many_events_is_kept():
    log = profile(cases("posix"), "many_reads", 1000000, trace=True, only=("jobs", "notices"))
    assert native.row_count("run.lekha", "trace") == 1000000 + len(["open"]) and not log.tables["notices"]


def test_without_room_for_the_trace_the_counters_hold_what_it_lacks():
    log = profile(cases("posix"), "many_reads", 300000, trace=True, env={"LEKHA_SPOOL_LIMIT": 1},
                  only=("jobs", "notices", "names", "posix", "processes", "modules"))
    dropped = log.processes[0]["dropped_events"]
    assert log.row("posix", "in")["reads"] == 300000 == native.row_count("run.lekha", "trace") - len(["open"]) + dropped
    assert dropped > 0 and f"{dropped} trace events" in log.notices("dropped")[0] and "LEKHA_SPOOL" in log.done.stderr
    assert [(row["module"], row["incomplete"]) for row in log.tables["modules"]] == [("DXT_POSIX", 1)]


def test_on_a_full_disk_files_fold_into_their_folder_and_totals_stay_exact():
    script = 'LEKHA_SPOOL=small "$0" --trace -o run.lekha "$1" many_files 20000; ls small; ipcs -m | grep ^0x || :'
    done = on_small_disk("256k", script, BUILD / "bin/lekha-run", cases("posix"))
    log = Profile("run.lekha", only=("jobs", "notices", "names"))
    assert totals()["POSIX_OPENS"] == totals()["POSIX_BYTES_WRITTEN"] == "20000" and not done.stdout
    assert f"{os.getcwd()}/folder19/<FOLDED>" in log.names.values() and "LEKHA_SPOOL" in log.notices("folded")[0]


def test_a_limit_on_file_size_harms_nothing_and_loses_nothing():
    log = profile("sh", "-c", 'ulimit -f 1; exec "$0" many_files 500', cases("posix"), trace=True)
    assert totals()["POSIX_BYTES_WRITTEN"] == "500" and log.job["finalized"] and not log.notices("folded")


@pytest.mark.parametrize("start", ['LD_PRELOAD="$0" LEKHA_LOGFILE=run.lekha exec', 'exec "$1" -o run.lekha'])
@pytest.mark.parametrize("limit", ["-f 0", "-f 1", "-f 40", "-n 4"])
def test_without_a_spool_the_program_runs_and_one_message_names_the_limit(start, limit):
    script = f'ulimit {limit}; {start} sh -c "wc -c in; wc -l in; exit 3"'
    done = run("sh", "-c", script, RUNTIME, BUILD / "bin/lekha-run", status=3)
    assert done.stdout == "1000 in\n100 in\n" and not spools()
    assert done.stderr.count("\n") == 1 and f"raise ulimit {limit[:2]}" in done.stderr


@pytest.mark.parametrize("start", ['LD_PRELOAD="$0" LEKHA_LOGFILE=run.lekha exec', 'exec "$1" -o run.lekha'])
def test_a_small_limit_on_the_stack_loses_nothing(start):
    done = run("sh", "-c", f"ulimit -s 48; {start} cp in out", RUNTIME, BUILD / "bin/lekha-run")
    assert Profile("run.lekha").moved("out") == (0, 1000) and not done.stderr and not spools()


def test_without_its_folder_the_log_stays_in_the_spool_and_one_message_says_where():
    done = run("sh", "-c", "cp in out; cat out | wc -c; exit 4", env=preload("missing/run.lekha"), status=4)
    (spool,) = spools()
    assert done.stdout == "1000\n" and done.stderr.count("\n") == 1 and str(spool) in done.stderr
    run("lekha-merge", "--output", "run.lekha", spool)
    assert Profile("run.lekha").moved("out") == (1000, 1000)


@pytest.mark.parametrize("trouble", ["mount -o remount,ro small", "head -c 64k /dev/zero >small/x"])
def test_with_a_read_only_or_full_folder_it_is_the_same(trouble):
    done = on_small_disk("64k", f'{trouble}; LD_PRELOAD="$0" LEKHA_LOGDIR=small wc -c in', RUNTIME)
    (spool,) = spools()
    assert done.stdout == "1000 in\n" and done.stderr.count("\n") == 1 and str(spool) in done.stderr


def test_a_folder_that_fills_during_the_run_keeps_no_partial_log():
    done = on_small_disk("64k",
                         '"$0" -o small/run.lekha dd if=/dev/zero of=small/x bs=64k count=1 status=none; ls -A small',
                         BUILD / "bin/lekha-run")
    (spool,) = spools()
    assert done.stdout == "x\n" and done.stderr.count("\n") == 1 and str(spool) in done.stderr
    assert totals(spool)["POSIX_BYTES_WRITTEN"] == "65536"


def test_without_the_spools_folder_another_is_used():
    done = run("cp", "in", "out", env=preload(LEKHA_SPOOL="missing", TMPDIR=os.getcwd()))
    assert "LEKHA_SPOOL" in done.stderr and done.stderr.count("\n") == 1 and Profile("run.lekha").moved("out") == (0,
                                                                                                                   1000)
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out", "run.lekha"]
