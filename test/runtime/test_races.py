"""Threaded programs under ThreadSanitizer, with a runtime that gcc builds for it: clang cannot link one."""
import fcntl
import os
import re

import pytest

from support import mpi, tools
from support.profile import Profile, preload, profile

CHECKED = tools.BUILD / "races"
DETECTOR = ("-O1", "-fsanitize=thread")
ACCESS = re.compile(r"(?mi)^  (?:previous )?(?:atomic )?(?:read|write) of .*\n    #0 .*\((.*)\+(0x\w+)\)")


@pytest.fixture(scope="module")
def runtime():
    library, packer = CHECKED / "lib/liblekha.so", CHECKED / "lib/lekha/lekha-pack"
    packer.parent.mkdir(parents=True, exist_ok=True)
    with open(CHECKED / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        tools.run("make", "-s", "-C", tools.ROOT, f"BUILD={CHECKED}", "CC=gcc",
                  "CFLAGS=-O1 -g1 -fsanitize=thread -w", library, env={"MAKEFLAGS": ""}, timeout=900)
        if not packer.is_symlink():
            packer.symlink_to(tools.BUILD / "lib/lekha/lekha-pack")
    return library


def settings(runtime, trace=False):
    """The symbolizer, a log file or UCX's memory hooks would call our wrappers while the detector is not running."""
    options = "symbolize=0 io_sync=0 exitcode=0 history_size=5"
    return ["env", *(f"{name}={value}" for name, value in preload(
        LD_PRELOAD=runtime, LEKHA_TRACE=int(trace), TSAN_OPTIONS=options, UCX_MEM_EVENTS="no").items())]


def races(done, part=CHECKED / "lib/liblekha.so"):
    """The source lines of each race whose two accesses are known to lie within that part.

    The detector cannot see the locks of libc or of MPI. So it also reports, for example, that we use a word of the
    stack in which MPI's thread has once woken this one.
    """
    assert "ERROR" not in done.stderr and "FATAL" not in done.stderr
    pairs = {tuple(ACCESS.findall(report)) for report in done.stderr.split("=" * 18)}
    return [tools.run("addr2line", "-fsp", "-e", part, *(address for _, address in pair)).stdout
            for pair in pairs if len(pair) == 2 and all(name == part.name for name, _ in pair)]


def checked(source, *flags):
    return tools.program(f"test/runtime/programs/{source}", *DETECTOR, *flags, compiler="gcc")


def test_the_detector_hears_of_a_race_and_the_runtime_is_built_for_it(runtime):
    done = tools.run(*settings(runtime), checked("crowd.c"), "races")
    assert races(done, checked("crowd.c")) and "__tsan_write8" in tools.run("nm", "-D", runtime).stdout


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize("source, case, names", [
    ("crowd.c", "everything", ["shared", "stream", "own0", "own3"]), ("posix.c", "threads", ["out"]),
    ("streams.c", "threads", ["out"])])
def test_threads_on_files_and_streams(runtime, source, case, names, trace):
    done = tools.run(*settings(runtime, trace), checked(source), case)
    log = Profile("run.lekha", only=("jobs", "names", "posix", "stdio"))
    assert races(done) == []
    assert [log.moved(name)[1] for name in names] == [os.path.getsize(name) for name in names]


@pytest.mark.parametrize("trace", [False, True])
def test_threads_with_regions_counters_and_frames(runtime, trace):
    script = ("thread( repeat:2000( +a x=2 write:1 -a ) ) thread( repeat:200( +a +b x=1 #c -b frame -a ) ) "
              "repeat:200( frame ) join")
    program = checked("annotate.c", f"-L{runtime.parent}", "-llekha")
    done = tools.run(*settings(runtime, trace), program, *script.split(), env={"LD_LIBRARY_PATH": runtime.parent})
    assert races(done) == []
    assert sum(row["calls"] for row in Profile("run.lekha").tables["regions"]) == 2400


@pytest.mark.parametrize("trace", [False, True])
def test_threads_that_send_and_receive(runtime, trace):
    program = mpi.OPEN_MPI.program("test/runtime/programs/mpi/messages.c", *DETECTOR)
    done = mpi.OPEN_MPI.run(2, *settings(runtime, trace), program, "threads")
    # MPI's own threads hand descriptors to each other, and lk_descriptor_keep then reuses the description.
    assert [race for race in races(done) if "keep at descriptors.c" not in race] == []
    assert mpi.calls(Profile("run.lekha"))["MPI_Isend"] == (4000, 6000, 0, 0)


def test_threads_on_a_dataset(runtime):
    flags = tools.run("pkg-config", "--cflags", "--libs", "hdf5-serial").stdout.split()
    done = tools.run(*settings(runtime), checked("hdf5/serial.c", *flags), "threads")
    assert races(done) == []
    assert Profile("run.lekha").total("f.h5:/d", "writes", ["h5d"]) == 4000


def test_a_program_built_for_the_detector_runs_under_the_usual_runtime():
    assert profile(checked("posix.c"), "threads").moved("out") == (0, 320000)
