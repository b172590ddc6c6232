"""Recording survives a job that removes or moves the spool, changes its user or its root, or enters a container."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.mpi import MPICH
from support.profile import Profile, cases, pick, spools
from support.spool import MODES, assert_whole, leftovers, notices, record
from support.tools import BUILD, run

EXIT, SIGNAL = 1, 2
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
in_both_modes = pytest.mark.parametrize("mode", MODES)


def write(name, size):
    return f"dd if=/dev/zero of={name} bs={size} count=1 status=none"


def test_by_default_the_spool_is_not_in_the_jobs_tmpdir(monkeypatch):
    os.mkdir("tmp")
    monkeypatch.delenv("LEKHA_SPOOL")
    log = record("launched", "sh", "-ec", f"{write('a', 5)}; rmdir tmp; {write('b', 7)}",
                 env={"TMPDIR": os.path.abspath("tmp")})
    assert_whole(log, a=5, b=7)


@in_both_modes
@pytest.mark.parametrize("cleaning", [
    'rm -rf "$LEKHA_SPOOL"/*; [ -z "$(ls -A "$LEKHA_SPOOL")" ]', 'rm -rf "$LEKHA_SPOOL"', 'mv "$LEKHA_SPOOL" moved',
    'find "$LEKHA_SPOOL" -type f -delete', "(sh -c 'rm \"$LEKHA_SPOOL\"/*; exec true')"])
@pytest.mark.parametrize("ending", ["; true", "; exec true"])
def test_a_job_may_clean_the_spools_folder(mode, cleaning, ending):
    script = f"printf 123 >a; {write('b', 5)}; {cleaning}; {write('c', 7)}; printf 45 >>a{ending}"
    log = record(mode, "sh", "-ec", script, env={"LEKHA_TRACE": 1})
    assert_whole(log, a=5, b=5, c=7)
    assert log.transfers("a") == [("w", 0, 3), ("w", 3, 2)] and not list(Path().glob("moved/*"))
    assert all(row["parent_pid"] == log.processes[0]["pid"] for row in log.processes if row["command"][:2] == "dd")


@in_both_modes
@pytest.mark.parametrize("emptying", [': >"$f"', 'truncate -s 0 "$f"', 'cp /dev/null "$f"', '"$0" empty truncate "$f"',
                                      '"$0" empty fopen "$f"'])
def test_a_job_may_empty_the_files_of_the_spools_folder(mode, emptying):
    script = f'printf 123 >a; for f in "$LEKHA_SPOOL"/*; do {emptying}; done; {write("b", 5)}; printf 45 >>a'
    log = record(mode, "sh", "-ec", script, cases("children"))
    (emptied,) = spools()
    assert emptied.stat().st_size == 0
    emptied.unlink()
    assert_whole(log, a=5, b=5)


@in_both_modes
@pytest.mark.parametrize("change", ['chmod -R a+rX "$LEKHA_SPOOL"', 'cp -al "$LEKHA_SPOOL" linked'])
def test_a_job_may_share_or_link_the_files_of_the_spools_folder(mode, change):
    assert_whole(record(mode, "sh", "-ec", f"{write('a', 5)}; {change}; {write('b', 7)}; true"), a=5, b=7)


@in_both_modes
def test_a_static_program_may_remove_it(mode):
    script = f'{write("a", 5)}; "$0" remove "$LEKHA_SPOOL"/*; printf 123 >b'
    log = record(mode, "sh", "-ec", script, cases("children", "-static"))
    assert (log.moved("a"), log.moved("b"), leftovers(log)) == ((0, 5), (0, 3), [])
    assert [kind for kind, _ in notices(log)] == ["unprofiled"]


@in_both_modes
def test_a_job_may_remove_the_restored_spool_again_and_again(mode):
    find = "spool=$(grep -om1 '/[^ ]*[.]spool$' /proc/self/maps)"
    script = f'for i in $(seq 20); do printf x >>a; {write("b", 5)}; {find}; rm "$spool"; done'
    assert_whole(record(mode, "sh", "-ec", script), a=20, b=100)


@in_both_modes
def test_a_process_that_goes_on_after_the_removal_keeps_every_file(mode):
    log = record(mode, cases("children"), "restricted", 'rm "$LEKHA_SPOOL"/*', 100, 5000)
    assert_whole(log, before=10, out=1000, file0=10, file4999=10)


def test_after_a_removal_the_launcher_still_has_what_a_killed_command_did():
    log = record("launched", "sh", "-c", 'printf 1 >a; rm "$LEKHA_SPOOL"/*; printf 23 >>a; kill -KILL $$', status=-9)
    assert log.moved("a") == (0, 3) and pick(log.processes[0], "ending", "ending_code") == (SIGNAL, 9)
    assert not notices(log) and not leftovers(log)


def test_if_all_are_killed_after_a_removal_the_log_says_first_what_it_may_lack():
    script = ('"$0" remove in; printf 1 >a; rm "$LEKHA_SPOOL"/*; grep -om1 "/[^ ]*[.]spool$" /proc/self/maps; '
              'kill -KILL $$')
    Path("in").touch()
    done = run("sh", "-c", script, cases("children", "-static"), status=-9,
               env={"LD_PRELOAD": BUILD / "lib/liblekha.so", "LEKHA_LOGFILE": "run.lekha"})
    run(BUILD / "lib/lekha/lekha-pack", done.stdout.strip())
    log = Profile("run.lekha")
    assert [kind for kind, _ in notices(log)] == ["lost", "unprofiled"] and "removed" in notices(log)[0][1]
    assert log.moved("a") == (0, 1) and not log.job["finalized"] and not leftovers(log)


@pytest.fixture
def public(monkeypatch):
    """Moves to a folder that any user may write, with a copy of lekha that any user may read."""
    with tempfile.TemporaryDirectory() as folder:
        for name in "bin/lekha-run", "lib/liblekha.so", "lib/lekha/lekha-pack":
            Path(folder, name).parent.mkdir(exist_ok=True)
            shutil.copy(BUILD / name, Path(folder, name))
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        monkeypatch.setattr("support.spool.BUILD", Path(folder))
        monkeypatch.setattr("support.profile.RUNTIME", Path(folder, "lib/liblekha.so"))
        yield


def test_after_a_limit_on_file_size_every_child_and_file_is_kept():
    log = record("launched", cases("children"), "restricted", "file_size", 700, 5000)
    assert_whole(log, before=10, out=7000, file0=10, file4999=10)


@as_root
@pytest.mark.usefixtures("public")
@pytest.mark.parametrize("how", ["setuid", "chroot"])
def test_after_dropping_privileges_every_child_and_file_is_kept(how):
    log = record("launched", cases("children"), "restricted", how, 700, 5000)
    written = {os.path.basename(log.names[row["id"]]) for row in log.tables["posix"] if row["bytes_written"] == 10}
    assert len(written) == 5002 and sum(row["bytes_written"] for row in log.tables["posix"]) == 57010
    assert_whole(log)


@as_root
@pytest.mark.usefixtures("public")
def test_children_of_another_user_reuse_each_others_room():
    script = '"$0" restricted setuid 1000 0; stat -c %b "$LEKHA_SPOOL"/*'
    assert int(record("launched", "sh", "-c", script, cases("children")).done.stdout) * 512 < 2048 * 1000


AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


@as_root
@in_both_modes
@pytest.mark.usefixtures("public")
def test_programs_that_start_as_another_user_are_in_roots_log(mode):
    os.mkdir("work")
    os.chmod("work", 0o777)
    os.chmod(".", 0o755)
    script = f"for i in 1 2 3; do {AS_NOBODY} sh -c '{write('work/a', 50000)}; exit 3' || :; done; {write('b', 7)}"
    log = record(mode, "sh", "-c", script)
    assert_whole(log, **{"work/a": 150000, "b": 7})
    shells = [row for row in log.processes if "setpriv" in row["earlier_commands"].split("\n")[-1][:8]]
    assert [pick(row, "parent_pid", "ending_code") for row in shells] == [(log.processes[0]["pid"], 3)] * 3


@as_root
@pytest.mark.usefixtures("public")
@pytest.mark.parametrize("execs", [False, True])
def test_without_the_launcher_another_user_writes_the_log_and_only_roots_spool_stays(execs):
    command = (["sh", "-c", f"printf 0123456789 >before; exec {AS_NOBODY} {write('out', 30)}"] if execs else
               [cases("children"), "restricted", "setuid", 3, 0])
    log = record("preloaded", *command)
    assert leftovers(log) == spools()
    run(BUILD / "lib/lekha/lekha-pack", *spools())
    assert_whole(log, before=10, out=30)
    assert_whole(Profile("run.lekha", log.done), before=10, out=30)


def container(*options, binds_work=True):
    """bubblewrap, with its own user, pids, IPC, network, /tmp and /var."""
    system = [f"--ro-bind-try {folder} {folder}" for folder in ("/usr", "/bin", "/lib", "/lib64", BUILD)]
    work = f"--bind {os.getcwd()} {os.getcwd()}" if binds_work else f"--bind {os.getcwd()}/work /inside --chdir /inside"
    return " ".join(["bwrap --unshare-all --dev /dev --tmpfs /tmp", *system, work, *options])


@in_both_modes
@pytest.mark.parametrize("options", ["--proc /proc", "", "--proc /proc --as-pid-1", "--proc /proc --uid 7"])
def test_containers_are_in_the_log_with_their_parents_and_endings(mode, options):
    inside = f"sh -c '{write('a$0', 50000)}; {write('b$0', 7)}; exit $0'"
    log = record(mode, "sh", "-c", f"for i in 1 2 3; do {container(options)} {inside} $i & done | cat")
    assert_whole(log, a1=50000, a2=50000, a3=50000, b1=7, b2=7, b3=7)
    writers = [log.processes[log.row("posix", name)["process"]] for name in ("a1", "a2", "a3", "b1", "b2", "b3")]
    (shell_pid,) = {writer["parent_pid"] for writer in writers}
    shells = [row for row in log.processes if row["pid"] == shell_pid]
    assert sorted(pick(row, "ending", "ending_code") for row in shells) == [(EXIT, 1), (EXIT, 2), (EXIT, 3)]


def test_a_container_with_its_own_host_name_joins_the_log_as_another_node():
    log = record("launched", "sh", "-c", f"{container('--proc /proc --hostname box')} {write('a', 50000)}; true")
    assert_whole(log, a=50000)
    assert "box" in {row["host"] for row in log.processes}


@pytest.mark.parametrize("binds_work, inside", [(False, write("a", 5)), (True, "sh -c 'kill -KILL $$'")])
def test_a_container_whose_data_cannot_come_out_is_never_taken_for_idle(binds_work, inside):
    os.mkdir("work")
    log = record("launched", "sh", "-c", f"{container('--proc /proc', binds_work=binds_work)} {inside}; true")
    assert [kind for kind, _ in notices(log)] == ["lost"] and not log.job["finalized"] and not leftovers(log)
    assert inside.split()[0] in notices(log)[0][1]


@pytest.mark.parametrize("options", ["--mount-proc", ""])
def test_processes_with_one_pid_in_different_namespaces_stay_apart(options):
    inside = f"sh -c '{write('out$0', 10)}; sh -c \"kill -TERM \\$\\$\"; exit $0' $i 2>/dev/null"
    log = record("launched", "sh", "-c", f"for i in $(seq 10); do unshare -rpf {options} {inside} & done; wait")
    firsts = {row["ending_code"]: row for row in log.processes if row["pid"] == 1}
    starters = {row["pid"]: row["ending_code"] for row in log.processes if row["command"].startswith("unshare")}
    assert sorted(firsts) == list(range(1, 11)) and all(starters[firsts[i]["parent_pid"]] == i for i in firsts)
    for i, first in firsts.items():
        writer = log.processes[log.row("posix", f"out{i}")["process"]]
        assert pick(writer, "parent_pid", "pid_namespace") == (1, first["pid_namespace"])
    assert [row["ending_code"] for row in log.processes if row["ending"] == SIGNAL] == [15] * 10 and not notices(log)


def test_the_first_process_of_a_namespace_has_the_ending_that_its_parent_saw():
    script = ("unshare -rpf --mount-proc sh -c 'echo >go; exec sleep 60' 2>/dev/null & read line <go; "
              "kill -KILL $(cat /proc/$!/task/$!/children); wait")
    os.mkfifo("go")
    log = record("launched", "sh", "-c", script)
    assert [pick(row, "ending", "ending_code") for row in log.processes if row["pid"] == 1] == [(SIGNAL, 9)]


def test_mpi_ranks_in_containers_of_their_own_form_one_job():
    Path("rank.c").write_text("""
        #include <mpi.h>
        #include <stdio.h>
        int main(void)
        {
            MPI_Init(NULL, NULL);
            fputs("12345", fopen("out", "a"));
            return MPI_Finalize();
        }""")
    run("mpicc.mpich", "rank.c", "-o", "rank")
    box = ["bwrap", "--bind", "/", "/", "--dev-bind", "/dev", "/dev", "--tmpfs", os.environ["LEKHA_SPOOL"]]
    log = record("launched", *MPICH.command(2, *box, "./rank"))
    assert sorted(pick(row, "rank", "bytes_written") for row in log.rows("stdio", "out")) == [(0, 5), (1, 5)]
    assert_whole(log)


def test_a_container_that_outlives_the_command_completes_the_log():
    for name in "ready", "go":
        os.mkfifo(name)
    inside = "sh -c 'printf 1 >a; echo >ready; read line <go; printf 23 >b'"
    # The pipe stays open until the container's last process has packed.
    job = subprocess.Popen([BUILD / "bin/lekha-run", "-o", "run.lekha", "sh", "-c",
                            f"{container('--proc /proc')} {inside} & read line <ready"],
                           stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    job.wait()
    early = Profile("run.lekha")
    Path("go").write_text("\n")
    job.communicate()
    assert notices(early)[0][0] == "lost" and not early.job["finalized"]
    late = Profile("run.lekha")
    assert (late.moved("a"), late.moved("b"), notices(late)) == ((0, 1), (0, 2), [])
