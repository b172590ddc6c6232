"""A program that confines itself by seccomp is never killed, or made to print, by a system call of the runtime."""
import os
import platform

import pytest

from support.profile import Profile, cases, preload, profile, spools
from support.tools import ROOT, program, run
from support.waiting import eventually

# Calls that the runtime makes and the test's programs do not.
OUR_CALLS = ["readlinkat", "fstat", "fallocate", "fcntl", "getpid", "rt_sigprocmask", "futex", "fstatfs,statfs",
             "getcwd,uname,getppid,gettid,geteuid,getuid", "madvise,mremap", "faccessat,lseek"]
NAMING_CALLS = "readlinkat,fstat,fallocate,getcwd"


def sandbox():
    return cases("sandbox", "-lseccomp")


def confined(*words, launcher=True):
    """Checks that the program does what it does alone, and that the log exists when it returns."""
    if launcher:
        log = profile("sh", "-c", '"$@" 2>&1', "sh", sandbox(), *words)
        assert not log.done.stdout
    else:
        done = run(sandbox(), *words, env=preload())
        assert not done.stdout and not done.stderr and os.path.exists("run.lekha")
        eventually(lambda: not spools())
        log = Profile("run.lekha")
    assert os.path.getsize("out") == 110
    return log


def is_whole(log):
    return log.moved("out") == (0, 110) and not log.tables["notices"] and log.job["finalized"]


def test_the_interpreter_agrees_with_the_kernel():
    run(cases("filters", f"-I{ROOT}/runtime"), "compare", 500)


@pytest.mark.parametrize("launcher", [True, False])
@pytest.mark.parametrize("words", ["strict prctl", "strict seccomp", "allows_little kill", "allows_little trap",
                                   "allows_little errno"])
def test_recording_stops_with_a_notice_where_too_little_is_allowed(words, launcher):
    log = confined(*words.split(), launcher=launcher)
    (notice,) = log.notices("lost")
    assert log.moved("out") == (0, 100) and "seccomp" in notice and not log.job["finalized"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has this counter")
@pytest.mark.parametrize("launcher", [True, False])
def test_a_program_may_disable_the_time_stamp_counter(launcher):
    log = confined("no_counter", launcher=launcher)
    assert log.moved("out") == (0, 100) and "time stamp counter" in log.notices("lost")[0]


@pytest.mark.parametrize("launcher", [True, False])
def test_recording_goes_on_under_a_filter_that_forbids_other_calls(launcher):
    log = confined("forbids", "ptrace,mount,socket,unshare,close_range", "/bin/cp", "new0", "copy", launcher=launcher)
    assert is_whole(log) and [log.moved(name)[1] for name in ("new299", "child", "copy")] == [10] * 3


@pytest.mark.parametrize("calls", OUR_CALLS)
def test_any_call_of_ours_may_be_forbidden_also_in_children_and_what_is_missing_gets_a_notice(calls):
    relay = program("test/runtime/programs/relay.c")
    os.mkdir("alone")
    if run(sandbox(), "forbids", calls, relay, cwd="alone", status=None).returncode:
        assert calls in ("fstat", "rt_sigprocmask")
        pytest.skip("a newer glibc makes this call itself, so the program dies without lekha too")
    log = confined("forbids", calls, relay)
    written = [log.moved(name)[1] for name in ("new299", "child")]
    assert (written == [10, 10] and len(log.processes) == 3) or any(
        "seccomp" in row["text"] for row in log.tables["notices"])


@pytest.mark.parametrize("launcher", [True, False])
def test_a_program_that_opens_nothing_more_is_recorded_to_its_end(launcher):
    assert is_whole(confined("forbids_opening", launcher=launcher))


def test_a_filter_may_judge_by_arguments():
    log = confined("forbids_by_argument")
    assert log.moved("out") == (0, 110) and (log.rows("posix", "new2999") or "seccomp" in log.notices("lost")[0])


@pytest.mark.parametrize("words", ["is_refused", f"confines_one_thread {NAMING_CALLS}"])
def test_a_filter_that_does_not_bind_the_caller_changes_nothing(words):
    log = confined(*words.split())
    assert is_whole(log) and log.moved("new") == (0, 10)


def test_the_filter_of_a_vfork_child_leaves_its_parent_recorded():
    log = confined("confines_vfork_child")
    assert log.moved("out") == (0, 110) and log.moved("new") == (0, 10) and not log.notices("lost")


def test_a_new_thread_inherits_the_filter():
    assert confined("confines_one_thread", NAMING_CALLS, "heir").moved("new") == (0, 10)


def test_a_filter_may_arrive_while_other_threads_are_in_the_runtime():
    for _ in range(10):
        assert confined("confines_busy_threads", NAMING_CALLS).moved("out") == (0, 110)


def test_a_new_program_does_not_see_the_variable_that_holds_the_filters():
    assert "SECCOMP" not in profile(sandbox(), "forbids", "mount", "/usr/bin/env").done.stdout
