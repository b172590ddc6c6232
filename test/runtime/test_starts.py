"""Every program starts, silently, whether or not it can load the runtime; and the log says why one is not recorded."""
import os
import platform
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support.profile import Profile, cases, pick, preload, profile, spools
from support.tools import BUILD, RUNTIME, program, run
from support.waiting import eventually

WAYS = ["execve", "empty environment", "execlp", "fexecve", "execveat", "syscall", "vfork", "posix_spawn",
        "posix_spawnp", "spawn in folder", "pidfd_spawn", "pidfd_spawnp", "system", "popen"]
SIGNAL = 2


def relay(*flags, compiler=None):
    return program("test/runtime/programs/relay.c", *flags, compiler=compiler)


def musl():
    if not os.path.exists("relay"):
        os.symlink(relay(compiler="musl-gcc"), "relay")
    return Path.cwd() / "relay"


def starts():
    return cases("starts", "-ldl")


def script(name, text):
    Path(name).write_text(text)
    os.chmod(name, 0o755)
    return Path(name).resolve()


def preloaded(*command, env=None, **options):
    """Profiles a command without the launcher, and checks that nothing is printed."""
    done = run(*command, env=preload(**(env or {})), **options)
    assert not done.stderr and os.path.exists("run.lekha")
    eventually(lambda: not spools())
    return Profile("run.lekha", done)


def causes(log):
    return [text.split(" is not recorded: ")[1] for text in log.notices("unprofiled")]


def loader_of(path):
    return re.search(r"interpreter: (.*)\]", run("readelf", "-l", path).stdout)[1]


@pytest.mark.parametrize("way", WAYS)
def test_a_musl_program_runs_and_its_glibc_child_is_recorded(way):
    log = preloaded(starts(), "by", way, musl(), relay())
    assert os.path.getsize("ran") == 20 and log.moved("ran") == (0, 10)


@pytest.mark.parametrize("way", WAYS)
def test_the_notice_names_musl(way):
    (cause,) = causes(preloaded(starts(), "by", way, musl()))
    assert "musl" in cause and os.path.getsize("ran") == 10


def test_the_launcher_checks_its_command_too():
    log = profile("relay", env={"PATH": f"/missing:{musl().parent}"})
    assert log.done.stderr.count("\n") == 1 and "musl" in log.done.stderr and "musl" in causes(log)[0]
    assert profile(musl(), relay()).moved("ran") == (0, 10)


def test_a_static_program_may_start_a_musl_one():
    assert profile(relay("-static"), musl(), relay()).moved("ran") == (0, 10) and os.path.getsize("ran") == 30


def test_the_interpreter_of_a_script_decides():
    outer = script("outer", f"#! {script('inner', f'#!{musl()} /bin/true')} word\n")
    log = preloaded("sh", "-c", f"{outer}; {script('plain', 'echo >>plain.out')}")
    assert os.path.getsize("ran") == 10 and log.moved("plain.out") == (0, 1)


def test_the_search_passes_over_what_cannot_run():
    os.makedirs("folder/relay")
    os.mkdir("data")
    Path("data/relay").write_bytes(relay().read_bytes())
    (cause,) = causes(preloaded("env", f"PATH=folder:data:{musl().parent}", "relay"))
    assert "musl" in cause


@pytest.mark.parametrize("settings", [{"LEKHA_DISABLE": "1", "LEKHA_LOGFILE": "run.lekha"}, {}])
def test_a_process_that_is_not_recorded_checks_its_children_too(settings):
    done = run("sh", "-c", f"{musl()}; true", env={"LD_PRELOAD": RUNTIME, **settings})
    assert not done.stderr and sorted(os.listdir()) == ["ran", "relay"]


def test_other_preloads_stay_and_ours_looks_the_same_after_a_musl_program():
    preloads = f"libm.so.6 {RUNTIME}:libdl.so.2"
    done = run("env", f"LD_PRELOAD={preloads}", musl(), "/usr/bin/printenv", "LD_PRELOAD", env=preload())
    assert done.stdout == preloads + "\n"
    assert run("env", "-i", "LD_PRELOAD=libm.so.6", musl(), "/usr/bin/env", env=preload()).stdout == (
        "LD_PRELOAD=libm.so.6\n")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
def test_a_32_bit_program_runs():
    narrow = program("test/runtime/programs/exit32.c", "-m32", "-nostdlib", "-fPIE", "-pie", "-Wl,--as-needed")
    assert causes(preloaded("sh", "-c", narrow, status=7)) == ["it is a 32-bit program"]
    assert profile(narrow, status=7).done.stderr.count("\n") == 1


def test_a_program_on_a_glibc_that_is_too_old_runs_without_the_preload():
    loader = Path(shutil.copy(loader_of(relay()), ".")).resolve()
    Path("libc.so.6").write_bytes(b"\0GLIBC_2.17\0")
    run("gcc", "-xc", "-", "-o", "old", f"-Wl,--dynamic-linker={loader}",
        input='#include <stdlib.h>\nint main(void) { return !!getenv("LD_PRELOAD"); }')
    assert causes(preloaded("sh", "-c", "./old")) == ["its glibc is older than 2.28, which the runtime needs"]
    Path("libc.so.6").write_bytes(b"\0GLIBC_2.17\0GLIBC_2.28\0")
    assert causes(preloaded("sh", "-c", "./old", status=1)) == []


def test_a_container_without_the_library_runs_its_program():
    system = [word for name in ("usr", "bin", "lib", "lib64") for word in ("--ro-bind-try", f"/{name}", f"/{name}")]
    log = profile("bwrap", "--unshare-user", *system, "--proc", "/proc", "--chdir", "/", "sh", "-c",
                  "{ /bin/echo inside; } 2>&1")
    assert log.done.stdout == "inside\n" and "ld.so" not in log.done.stderr and "container" in causes(log)[0]


@pytest.mark.parametrize("name", [os.path.join(".", RUNTIME.name), RUNTIME.name])
def test_a_preload_by_a_relative_path_or_a_bare_name_survives_a_change_of_folder(name):
    log = preloaded("sh", "-c", f"cd {os.getcwd()}; unset LD_LIBRARY_PATH; {relay()}", cwd=RUNTIME.parent,
                    env={"LD_PRELOAD": name, "LD_LIBRARY_PATH": RUNTIME.parent})
    assert log.moved("ran") == (0, 10)


def test_each_way_of_leaving_a_program_out_is_named():
    log = profile("sh", "-c", "env -u LD_PRELOAD true; LEKHA_DISABLE=1 /bin/true; LEKHA_LOGFILE=b.lekha /bin/true; :")
    assert causes(log) == ["it was started without the preload", "LEKHA_DISABLE or DARSHAN_DISABLE was set for it",
                           "it was given a log of its own, which holds its I/O"]


def test_a_program_that_fails_to_load_is_not_called_static():
    run("gcc", "-xc", "-shared", "-o", "libgone.so", "/dev/null")
    run("gcc", "-xc", "-", "-o", "broken", "-L.", "-Wl,--no-as-needed", "-lgone", input="int main(void) {}")
    (cause,) = causes(profile("./broken", status=127))
    assert "statically" not in cause and "127" in cause


def test_a_child_that_is_awaited_by_its_pidfd_has_its_signal_in_the_log():
    log = preloaded(starts(), "by", "pidfd_spawn", script("dies", "#!/bin/sh\nkill $$"), status=signal.SIGTERM)
    assert pick(log.processes[1], "ending", "ending_code") == (SIGNAL, signal.SIGTERM)


def test_a_very_large_environment_is_handed_down():
    log = preloaded(starts(), "by", "vfork", musl(), relay(), env={f"V{number}": "" for number in range(5000)})
    assert log.moved("ran") == (0, 10)


def test_our_variables_never_make_a_list_of_arguments_too_long():
    assert preloaded(starts(), "fills_arguments").done.stdout == run(starts(), "fills_arguments").stdout


def test_the_check_releases_no_lock_on_the_file():
    preloaded(starts(), "locks_script", script("locked", "#!/bin/sh\n"))


def test_no_thread_sees_the_environment_change_during_system():
    assert len(preloaded(starts(), "changes_environment").processes) == 3


@pytest.mark.parametrize("case", ["observes_system", "observes_popen"])
def test_system_and_popen_behave_as_those_of_libc(case):
    plain, profiled = run(starts(), case), run(starts(), case, env=preload())
    assert "status" in plain.stdout and (profiled.stdout, profiled.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("options", ["", "verify_asan_link_order=1"])
def test_a_sanitized_program_keeps_its_own_options(options):
    sanitized = program("test/runtime/programs/sanitized.c", "-fsanitize=address", compiler="gcc")
    assert preloaded(sanitized, env={"ASAN_OPTIONS": options}).moved("out") == (0, 10)
    os.remove("run.lekha")
    assert "leaked" in run(sanitized, "leak", env=preload(ASAN_OPTIONS=options), status=42).stderr
    assert Profile("run.lekha").moved("out") == (0, 10)


def test_the_launcher_prints_the_gravest_notice_first():
    static = relay("-static")
    done = run(BUILD / "bin/lekha-run", "-o", "run.lekha", "sh", "-c",
               f"{static}; {static}; {static}; {static}; {cases('sandbox', '-lseccomp')} strict prctl")
    first, *others, last = done.stderr.splitlines()
    assert "seccomp" in first and ["static" in line for line in others] == [True] * 2 and "more notices" in last


@pytest.mark.parametrize("more, output", [("", "none unset"), (" ${ASSIGNED:=set}", "none set")])
def test_the_shells_of_wordexp_belong_to_the_run(more, output):
    done = run(cases("starts"), "expands", "$(printf 12345 >>out; echo ${LEKHA_RUN:-none})" + more, env=preload())
    assert (done.stdout, done.stderr) == (f"{output}\n" * 3, "")
    assert Profile("run.lekha").moved("out") == (0, 15) and len(list(Path().glob("*.lekha"))) == 1


@pytest.mark.parametrize("starter", [
    ["sh", "-c", '"$@" >/dev/null 2>&1 & until grep -qx cp /proc/$!/comm; do :; done', "sh", "env"],
    [sys.executable, "-Ic", "import os, subprocess, sys; os.putenv(*sys.argv[1].split('='));"
                            "subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)"]])
def test_a_program_that_is_still_loading_when_the_run_ends_is_not_called_unrecorded(starter, lines):
    """The loader waits in the open of a FIFO that it is asked to preload."""
    os.mkfifo("slow")
    try:
        done = profile(*starter, f"LD_PRELOAD={RUNTIME} ./slow", "cp", "in", "out").done
    finally:
        open("slow", "w").close()
    eventually(lambda: Profile("run.lekha").moved("out") == (0, 1000) and not spools())
    log = Profile("run.lekha")
    assert (done.stderr, log.notices("unprofiled"), log.job["finalized"]) == ("", [], 1)
