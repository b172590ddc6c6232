"""Every command, in every mode, meets a full disk, a closed pipe and a signal without leaving harm or litter."""
import os
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from fuzz import seeds
from fuzz.commands import MODES, words
from support import exports, native
from support.profile import preload
from support.tools import BUILD, run

FILE_MODES = [mode for mode in MODES if "OUT" in mode]
STREAM_MODES = [" ".join("-" if word.startswith("OUT") else word for word in mode.split())
                for mode in MODES if mode.split()[0] not in ("lekha-to-otf", "lekha-to-otf2", "lekha-to-adios")]
OWN_WRITERS = [mode for mode in FILE_MODES if not any(name in mode for name in ("h5", "otf", "adios"))]
PAGE = 4096


@pytest.fixture(autouse=True)
def log():
    seeds.every_table("in")


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


class SmallDisk:
    """A file system on `small`, in namespaces that a waiting shell holds. `view` leads there from outside."""

    def __init__(self, holder):
        self.enter = ["nsenter", "-t", holder.pid, "-U", "-m", "-w", "--preserve-credentials"]
        self.view = Path(f"/proc/{holder.pid}/cwd/small")

    def run(self, name, *rest, **options):
        return run(*self.enter, BUILD / "bin" / name, *rest, **options)

    def leave(self, room):
        (self.view / "filler").write_bytes(b"")
        (self.view / "filler").write_bytes(bytes(shutil.disk_usage(self.view).free - room))


@pytest.fixture
def disk():
    os.mkdir("small")
    with subprocess.Popen(["unshare", "-rm", "sh", "-ec", "mount -t tmpfs -o size=8m none small; echo; cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield SmallDisk(holder)


@pytest.mark.parametrize("mode", FILE_MODES)
def test_a_disk_that_fills_is_reported_and_the_earlier_output_stays(mode, disk):
    command = words(mode, "in", "small/out")
    disk.run(*command)
    Path("leaks").write_text("leak:libopen-trace-format2")  # It cannot safely close an archive after a failure.
    pages = shutil.disk_usage(disk.view).used // PAGE
    for room in {0, pages // 2, pages - 1}:
        disk.leave(room * PAGE)
        before = contents(disk.view)
        done = disk.run(*command, status=1, env={"LSAN_OPTIONS": "suppressions=leaks"})
        assert "No space left on device" in done.stderr
        assert contents(disk.view) == before


@pytest.mark.parametrize("mode", MODES)
def test_a_full_scratch_disk_is_reported_with_the_way_out(mode, disk):
    os.mkdir("logs")
    shutil.copy("in", "logs")
    exports.write_profile("logs/tau/profile.0.0.0")
    with tarfile.open("logs.tar", "w") as archive:
        archive.add("logs")
    disk.leave(0)
    for source in ("logs", "logs.tar"):
        message = disk.run(*words(mode, source), env={"TMPDIR": "small"}, status=1).stderr
        assert "No space left on device" in message and "TMPDIR" in message
    assert os.listdir(disk.view) == ["filler"] and sorted(os.listdir()) == ["in", "logs", "logs.tar", "small"]


@pytest.mark.parametrize("mode", STREAM_MODES + [f"{path.name} --help" for path in sorted((BUILD / "bin").iterdir())])
def test_a_full_standard_output_is_reported_and_a_closed_pipe_is_not(mode):
    usual = run(*words(mode, "in"), stdout=subprocess.DEVNULL).stderr
    with open("/dev/full", "w") as full:
        assert "No space left on device" in run(*words(mode, "in"), stdout=full, status=1).stderr
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert run(*words(mode, "in"), stdout=closed, env={"TMPDIR": "."}, status=-signal.SIGPIPE).stderr in usual
    assert os.listdir() == ["in"]


def test_a_rank_that_comes_late_joins_the_log_without_a_scratch_folder():
    for rank in range(2):
        settings = preload(RANK=rank, WORLD_SIZE=2, SLURM_JOB_ID=5, SLURM_STEP_ID=0, TMPDIR="missing")
        assert not run("sh", "-c", "echo >>written", env=settings).stderr
    assert sorted(row["rank"] for row in native.read("run.lekha")["processes"]) == [0, 1]
    assert sorted(os.listdir()) == ["in", "run.lekha", "written"]


def interrupt(command, calls, ending, **options):
    """Sends the signal in place of the first of those system calls."""
    run("strace", "-o", os.devnull, "-e", f"inject={calls}:error=EIO:signal={ending.name}:when=1",
        BUILD / "bin" / command[0], *command[1:], status=-ending, **options)


@pytest.mark.parametrize("mode", FILE_MODES)
def test_a_writer_that_a_signal_ends_leaves_the_folder_as_it_was(mode):
    run(*words(mode, "in"))
    before = contents(".")
    interrupt(words(mode, "in"), "/^rename", (signal.SIGINT, signal.SIGTERM)[FILE_MODES.index(mode) % 2])
    assert contents(".") == before


@pytest.mark.parametrize("mode", OWN_WRITERS)
def test_not_even_a_kill_leaves_a_part_of_a_single_file(mode, disk):
    command = words(mode, "in", "small/out")
    run(*disk.enter, "strace", "-o", os.devnull, "-e", "inject=write,linkat:error=EIO:signal=KILL:when=1",
        BUILD / "bin" / command[0], *command[1:], status=-signal.SIGKILL)
    assert not os.listdir(disk.view)


def test_a_signal_leaves_no_unpacked_profiles():
    exports.write_profile("tau/profile.0.0.0")
    shutil.make_archive("tau", "tar", ".", "tau")
    os.mkdir("scratch")
    interrupt(["lekha-parser", "tau.tar"], "write", signal.SIGHUP, env={"TMPDIR": "scratch"})
    assert not os.listdir("scratch")


def test_a_signal_that_is_ignored_stays_so():
    run("sh", "-c", 'trap "" HUP; exec "$@"', "sh", "strace", "-o", os.devnull, "-e", "inject=write:signal=HUP",
        BUILD / "bin/lekha-convert", "in", "out", env={"ASAN_OPTIONS": "detect_leaks=0"})  # That cannot be traced.
    assert sorted(os.listdir()) == ["in", "out"]


def test_an_output_has_the_rights_that_the_umask_gives():
    for umask in (0, 0o027):
        run("lekha-convert", "in", "out", umask=umask)
        assert os.stat("out").st_mode & 0o777 == 0o666 & ~umask
