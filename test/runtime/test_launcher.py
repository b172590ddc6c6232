"""lekha-run is transparent: to signals, to job control, and to the peers at the other ends of the command's pipes."""
import ctypes
import fcntl
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support.profile import Profile
from support.tools import BUILD, program, run
from support.waiting import eventually

LAUNCHER = [str(BUILD / "bin/lekha-run"), "-o", "run.lekha", "--"]
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGRTMAX})


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def read_some(fd):
    assert select.select([fd], [], [], 60)[0]
    return os.read(fd, 4096)


@pytest.fixture
def launch():
    """Starts lekha-run as the leader of a process group, and kills that group after a failure."""
    launchers = []

    def start(*command, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        launchers.append(subprocess.Popen([*LAUNCHER, *command], preexec_fn=os.setpgrp, bufsize=0, **options))
        return launchers[-1]

    yield start
    for launcher in launchers:
        if launcher.poll() is None:
            os.killpg(launcher.pid, signal.SIGKILL)
        launcher.communicate()


class Listener:
    """A command under lekha-run that reports its signals."""

    def __init__(self, launch, *words):
        self.launcher = launch(program("test/runtime/programs/signals.c"), *words)
        (self.pid,) = self.line()

    def line(self):
        assert select.select([self.launcher.stdout], [], [], 60)[0]
        return [int(word) for word in self.launcher.stdout.readline().split()]

    def rest(self):
        """The launcher passes signals on in order, so a second copy of any would come before this last one."""
        os.kill(self.launcher.pid, signal.SIGRTMAX)
        return list(iter(lambda: self.line()[0], signal.SIGRTMAX))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_arrives_once(launch, send):
    listener = Listener(launch)
    for number in CATCHABLE:
        send(listener.launcher.pid, number)
        assert listener.line()[0] == number
    assert listener.rest() == [] and listener.launcher.wait() == 0


def test_a_signal_to_each_process_in_turn_arrives_once(launch):
    listener = Listener(launch)
    for pid in [*children(listener.launcher.pid), listener.launcher.pid]:
        os.kill(pid, signal.SIGRTMIN)
    assert listener.rest() == [signal.SIGRTMIN]


def test_real_time_signals_keep_their_number_value_and_sender(launch):
    listener = Listener(launch)
    for value in range(100):
        ctypes.CDLL(None).sigqueue(listener.launcher.pid, signal.SIGRTMIN, ctypes.c_void_p(value))
    assert [listener.line() for _ in range(100)] == [[signal.SIGRTMIN, value, os.getpid()] for value in range(100)]
    for send in [os.kill, os.killpg] * 20:
        send(listener.launcher.pid, signal.SIGRTMIN)
    assert listener.rest() == [signal.SIGRTMIN] * 40


def test_a_command_that_makes_its_own_group_still_gets_the_signals_of_the_job(launch):
    listener = Listener(launch, "own group")
    os.killpg(listener.launcher.pid, signal.SIGTERM)
    assert listener.rest() == [signal.SIGTERM]


@pytest.mark.parametrize("stop, resume", [("launcher", "launcher"), ("group", "group"), ("command", "command"),
                                          ("group", "launcher")])
def test_the_launcher_stops_and_goes_on_with_the_command(launch, stop, resume):
    launcher = launch("sh", "-c", "echo $$; read word")
    targets = {"launcher": launcher.pid, "group": -launcher.pid, "command": int(launcher.stdout.readline())}
    for number in (signal.SIGTSTP, signal.SIGTTIN):
        os.kill(targets[stop], number)
        assert os.WSTOPSIG(os.waitpid(launcher.pid, os.WUNTRACED)[1]) == number and state(targets["command"]) == "T"
        os.kill(targets[resume], signal.SIGCONT)
        eventually(lambda: state(launcher.pid) != "T" and state(targets["command"]) != "T")
    launcher.stdin.write(b"\n")
    assert launcher.wait() == 0


def test_a_shell_on_a_terminal_can_suspend_resume_and_interrupt_the_command():
    shell, terminal = pty.fork()
    if not shell:
        os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], {**os.environ, "PS1": "ready>", "HISTFILE": ""})

    def answer(keys, expected):
        os.write(terminal, keys.encode())
        seen = b""
        while expected.encode() not in seen:
            seen += read_some(terminal)

    try:
        answer("", "ready>")
        answer(" ".join(LAUNCHER) + " sed -u s/in/out/\n", "s/in/out/")
        answer("first in\n", "first out")
        answer("\x1a", "Stopped")
        answer("fg\n", "s/in/out/")
        answer("second in\n", "second out")
        answer("\x03", "ready>")
        answer("echo status $?\n", "status 130")
    finally:
        os.close(terminal)
        os.waitpid(shell, 0)
    assert Profile("run.lekha").processes[0]["ending_code"] == signal.SIGINT


def test_the_command_inherits_what_the_launcher_did():
    def prepare():
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGRTMIN])
        signal.alarm(1000)
        os.close(0)

    command = ["perl", "-e", 'open F, "/proc/self/status"; print grep(/^Sig[BI]/, <F>), alarm(0) > 900, "\n"']
    for words in (command, ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert run(*LAUNCHER, *words, preexec_fn=prepare).stdout == run(*words, preexec_fn=prepare).stdout


@pytest.mark.parametrize("number", [1, 2, 7])
def test_a_reader_sees_a_pipe_end_when_the_command_closes_it(number):
    reader, writer = os.pipe()
    launcher = subprocess.Popen(["bash", "-c", f'exec "$@" {number}>&{writer} {writer}>&-', "bash", *LAUNCHER,
                                 "sh", "-c", f"echo request >&{number}; exec {number}>&-; read reply"],
                                stdin=subprocess.PIPE, pass_fds=[writer])
    os.close(writer)
    try:
        assert [read_some(reader), read_some(reader)] == [b"request\n", b""]
    finally:
        launcher.communicate(b"\n")
        os.close(reader)
    assert launcher.returncode == 0


def test_a_writer_learns_that_the_command_has_closed_its_input(launch):
    launcher = launch("sh", "-c", "exec <&-; echo; sleep 1000")
    launcher.stdout.readline()
    with pytest.raises(BrokenPipeError):
        launcher.stdin.write(b"\n")


def test_a_lock_is_released_when_the_command_closes_its_file(launch):
    with open("lock", "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        fd = held.fileno()
        launcher = launch("bash", "-c", f"read word; exec {fd}>&-; echo; read word", pass_fds=[fd])
    launcher.stdin.write(b"\n")
    launcher.stdout.readline()
    with open("lock") as other:
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_the_log_may_go_to_an_inherited_pipe():
    Path("piped.lekha").write_bytes(run("lekha-run", "-o", "/dev/stdout", "cp", "/bin/true", "out", text=False).stdout)
    assert Profile("piped.lekha").moved("out") == (0, os.path.getsize("out"))


def test_the_log_may_go_to_a_fifo():
    os.mkfifo("run.lekha")
    with open(os.open("run.lekha", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run(*LAUNCHER, "cp", "/bin/true", "out")
        Path("piped.lekha").write_bytes(reader.read())
    assert Profile("piped.lekha").moved("out") == (0, os.path.getsize("out"))


def test_a_fifo_that_nobody_reads_stays_and_the_log_goes_beside_it():
    os.mkfifo("run.lekha")
    done = run(*LAUNCHER, "cp", "/bin/true", "out")
    (log,) = Path().glob("run.*.lekha")
    assert Path("run.lekha").is_fifo() and log.name in done.stderr
    assert Profile(log).moved("out") == (0, os.path.getsize("out"))


def test_no_process_is_left_when_the_launcher_is_killed(launch):
    listener = Listener(launch)
    (witness,) = set(children(listener.launcher.pid)) - {listener.pid}
    handle = os.pidfd_open(witness)
    listener.launcher.kill()
    os.kill(listener.pid, signal.SIGRTMAX)
    assert select.select([handle], [], [], 60)[0]
    os.close(handle)


def test_mpiexec_reports_how_a_rank_under_the_launcher_ended():
    run("mpicc.mpich", "-xc", "-", "-o", "rank", input="#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return 3; }")
    run("mpiexec.mpich", "-n", "1", *LAUNCHER, "./rank", status=run("mpiexec.mpich", "-n", "1", "./rank",
                                                                    status=None).returncode)
