"""The program's results, errno, signals, descriptors and exit status are what they would be without us."""
import os
import subprocess
from pathlib import Path

import pytest

from support import native
from support.building import exports
from support.profile import Profile, cases, pick, preload, profile, spools
from support.tools import BUILD, RUNTIME, program, run
from support.waiting import eventually

pytestmark = pytest.mark.usefixtures("lines")


def hazard(*case, only=None):
    """Without the launcher, since the runtime then has more to do."""
    done = run(cases("hazards", "-Wl,-z,now", "-lm"), *case, env=preload(LEKHA_TRACE=1))
    assert not done.stdout and not done.stderr and not spools()
    return Profile("run.lekha", only=only)


def test_io_in_signal_handlers_is_counted_exactly():
    log = hazard("signal_handlers", only=("jobs", "names", "posix", "stdio"))
    sizes = {name: os.path.getsize(name) for name in ("out", "handler", "stream")}
    assert {name: log.moved(name)[1] for name in sizes} == sizes
    assert native.row_count(log.path, "trace") == sum(sizes.values()) + 2 * sizes["handler"] + len(["open", "fopen"])


def test_handlers_may_leave_by_longjmp():
    log = hazard("long_jumps", only=("jobs", "names", "posix"))
    row = log.row("posix", "in")
    assert log.moved("out") == (0, 100) and row["bytes_read"] == 10 * row["reads"]
    assert native.row_count(log.path, "trace") == row["reads"] + len(["open", "open", "write"])


def test_handlers_may_have_small_stacks():
    assert hazard("small_stack").moved("out") == (0, 100)


def test_children_forked_beside_busy_threads_run():
    assert [row["bytes_written"] for row in hazard("forks_beside_threads").rows("posix", "out")
            if row["writes"]] == [10] * 40


def test_cancelled_threads_leave_no_lock_behind():
    assert hazard("cancellation").moved("fifo") == (2, 2)


def test_threads_start_while_another_unloads_libraries():
    assert hazard("starts_threads_beside_unloading", "libanl.so.1").moved("out") == (0, 1)


def test_a_library_that_patches_the_memory_functions_finds_those_of_libc():
    assert hazard("looks_for_memory_functions").row("posix", "in")["mmaps"] == 1


@pytest.mark.parametrize("traps", [(), ("traps",)])
def test_no_floating_point_exception_is_raised(traps):
    assert hazard("keeps_floating_point_flags", *traps, only=("jobs", "names", "posix")).moved("out") == (0, 90000)


def test_errno_and_dlerror_are_kept():
    assert hazard("errno_and_dlerror").moved("out") == (0, 1)


def test_a_program_may_close_every_descriptor():
    log = hazard("closes_everything")
    assert log.moved("out") == (0, 20100) and len(log.transfers("out")) == 20001


def test_a_program_may_use_its_last_descriptor():
    log = hazard("has_no_descriptor_left")
    assert [log.moved(f"f{number}") for number in range(200)] == [(0, 1)] * 200


def test_the_program_never_hears_of_the_packer():
    assert pick(hazard("watches_children").job, "nprocs", "finalized") == (1, 1)


@pytest.mark.parametrize("order", ["linked", "preloaded before", "preloaded after"])
def test_another_library_may_do_io_before_and_after_us_and_in_its_allocator(order):
    library = program("test/runtime/programs/neighbour.c", "-shared", "-fPIC", "-fno-builtin")
    command = cases("posix", *["-Wl,--no-as-needed", library] * (order == "linked"))
    preloads = {"linked": RUNTIME, "preloaded before": f"{library}:{RUNTIME}",
                "preloaded after": f"{RUNTIME}:{library}"}
    run(command, "mapping", env=preload(LD_PRELOAD=preloads[order]))
    log = Profile("run.lekha")
    assert log.moved("before") == log.moved("after") == (0, 10)


def test_a_program_may_link_the_runtime_and_run_with_or_without_a_log():
    linked = cases("posix", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib,--no-as-needed", "-llekha")
    assert not run(linked, "duplicates").stderr and sorted(os.listdir()) == ["in", "out"] and not spools()
    run(linked, "duplicates", env={"LEKHA_LOGDIR": "."})
    (log,) = Path().glob("*_posix_id*.lekha")
    assert Profile(log).moved("out") == (0, 300)


def test_a_program_built_with_a_sanitizer_runs():
    assert profile(cases("posix", "-fsanitize=address"), "duplicates").moved("out") == (0, 300)


@pytest.mark.parametrize("binding", [{}, {"LD_BIND_NOW": "1"}])
@pytest.mark.parametrize("command", [
    ["sh", "-c", "echo a; echo b >&2; exit 3"], ["ls", "-l", "in", "missing"],
    ["bash", "-c", "cat <(cat in) | wc; ls /proc/$$/fd"],
    ["/usr/bin/python3", "-c", "import h5py, subprocess; print(subprocess.run(['cat', 'in']))"],
    # Hydra dies of SIGPIPE if all ranks end before it has passed on the end of its standard input.
    ["mpiexec.mpich", "-n", "2", "sh", "-c", "[ $PMI_RANK = 1 ] || cat; echo same"]], ids=lambda command: command[0])
def test_programs_run_unchanged(command, binding):
    plain, profiled = run(*command, status=None), run(*command, status=None, env=preload(**binding))
    assert (profiled.returncode, profiled.stdout, profiled.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    # The last process writes the log, and bash does not wait for that of a substitution.
    if command[0] == "bash":
        eventually(Path("run.lekha").exists)
    assert plain.stdout and Profile("run.lekha").job["finalized"]


def test_a_warning_into_a_closed_pipe_does_not_end_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    assert run("echo", "alive", env=preload(LEKHA_TRACE="maybe"), stderr=writer).stdout == "alive\n"
    os.close(writer)


def test_the_runtime_links_libc_alone_and_exports_only_what_it_wraps():
    needed = [line.split()[1] for line in run("objdump", "-p", RUNTIME).stdout.splitlines() if "NEEDED" in line]
    assert all(name.startswith(("libc.", "ld-linux")) for name in needed)
    exported = {name.split("@")[0] for name in exports(RUNTIME)}
    assert {"open", "open64", "__open64_2", "vfscanf", "__isoc99_vfscanf", "__isoc23_fscanf", "__xstat",
            "vfork"} <= exported
    assert not [name for name in exported if name.startswith("lk_")]


def test_a_spool_in_a_shared_folder_cannot_be_led_to_another_file():
    ranked = preload(RANK="0", WORLD_SIZE="2", SLURM_JOB_ID="5", TMPDIR=os.getcwd())
    name = run("sh", "-c", 'ls "$LEKHA_SPOOL"', env=ranked).stdout.strip()
    Path("victim").write_text("precious")
    os.chmod("victim", 0o600)
    for plant in (os.symlink, os.link):
        plant(Path("victim").resolve(), Path(os.environ["LEKHA_SPOOL"], name))
        done = run("cp", "in", "out", env=ranked, stderr=subprocess.PIPE)
        assert Path("victim").read_text() == "precious" and done.stderr.count("\n") == 1
        assert Profile("run.lekha").moved("out") == (0, 1000)
        os.remove("run.lekha")
        spools()[0].unlink()
