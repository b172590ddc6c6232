"""A program's other threads notice neither the runtime's descriptors nor its work at exit."""
import os
from pathlib import Path

import pytest

from support.profile import Profile, cases, pick, preload, profile, spools
from support.tools import program, run

EXIT = 1


@pytest.mark.parametrize("sharer", ["thread", "clone"])
def test_the_runtime_takes_no_descriptor_number(sharer):
    run("lekha-run", "-o", "run.lekha", cases("threads_left"), "reuses_number", sharer)


def test_files_are_recorded_while_the_table_is_full_and_locks_stay():
    log = profile(cases("threads_left"), "has_full_table", only=("jobs", "names", "posix", "notices"))
    assert log.moved("f2999") == (0, 1) and not log.tables["notices"]


@pytest.mark.parametrize("missing", ["close_range", "close_range,unshare"])
def test_the_same_holds_without_the_calls_that_old_kernels_and_containers_lack(missing):
    log = profile(cases("sandbox", "-lseccomp"), "forbids", missing, cases("threads_left"), "has_full_table",
                  only=("jobs", "names", "posix", "notices"))
    assert log.moved("f2999") == (0, 1) and not log.tables["notices"]


@pytest.mark.parametrize("how, flushed, handlers", [("exit", 10, "oa"), ("_exit", 0, ""), ("quick_exit", 0, "q")])
def test_threads_do_not_run_while_the_log_is_written_and_no_exit_handler_is_skipped(how, flushed, handlers):
    library = program("test/runtime/programs/early_handlers.c", "-shared", "-fPIC")
    Path("handlers").touch()
    done = run(cases("threads_left", "-Wl,--no-as-needed", library), "ends", how, env=preload(), status=5)
    assert (os.path.getsize("out"), Path("handlers").read_text()) == (flushed, handlers)
    log = Profile("run.lekha")
    assert pick(log.processes[0], "ending", "ending_code") == (EXIT, 5) and log.moved("handlers") == (0, len(handlers))
    assert not done.stderr and not spools()
