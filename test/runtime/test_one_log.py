"""An MPI job gives one log with the world's ranks, however it is started and however it ends."""
import os
import shutil
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support import tools
from support.mpi import IS_OPEN_MPI_4, OPEN_MPI, each_mpi, need_launches_of_several_programs
from support.profile import Profile, pick, preload, spools
from support.reports import report

FOLDER = "test/runtime/programs/mpi"
LIFE, UNEVEN = f"{FOLDER}/life.c", f"{FOLDER}/uneven.c"
LEKHA_RUN = tools.BUILD / "bin" / "lekha-run"
WAYS = ["around", "inside", "preload", "preload_inside"]
FINALIZED = 4


def start(mpi, way, launcher, *arguments, log="run.lekha", status=0, env=None):
    program, ours = [mpi.program(LIFE), *arguments], [LEKHA_RUN, "-o", os.path.abspath(log), "--"]
    settings = [f"{name}={value}" for name, value in preload(log).items()]
    command = {"around": [*ours, *launcher, *program], "inside": [*launcher, *ours, *program],
               "preload": ["env", *settings, *launcher, *program],
               "preload_inside": [*launcher, "env", *settings, *program]}[way]
    return tools.run(*command, status=status, env=env)


def written(log, name="shared"):
    return sorted((row["rank"], row["bytes_written"]) for row in log.rows("posix", name))


def check(ranks, each=200, done=None):
    log = Profile("run.lekha", done)
    assert [(job["nprocs"], job["ranking"], job["component"]) for job in log.tables["jobs"]] == [(ranks, 2, "life")]
    assert sorted(row["rank"] for row in log.processes) == list(range(ranks))
    assert written(log) == [(rank, each) for rank in range(ranks)] and os.path.getsize("shared") == ranks * each
    return log


def await_packers(*folders):
    """Where ranks are killed, the log may follow mpirun's end by a moment."""
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline and (
            spools() or any(list(folder.glob("*/lekha-*")) for folder in folders) or list(Path().glob(".*"))):
        time.sleep(0.02)


@pytest.fixture
def private_network():
    """The start of a command that runs in a network of its own. Open MPI 5's daemons refuse to use loopback."""
    is_root = os.getuid() == 0
    script = """ip link set lo up; ip link add name cluster type veth peer name unused; ip link set cluster up
        ip link set unused up; ip address add 192.0.2.1/24 dev cluster; echo ready; exec cat"""
    with subprocess.Popen(["unshare", "--net", *["--map-root-user"] * (not is_root), "sh", "-ec", script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline() == b"ready\n"
        yield ["nsenter", f"--target={keeper.pid}", "--net", *["--user", "--preserve-credentials"] * (not is_root)]


@pytest.fixture
def hosts(tmp_path_factory, request):
    """Makes the launcher for two ranks on each of three hosts, which have their own names and spool folders."""
    folder = tmp_path_factory.mktemp("hosts")
    shell, names = tools.ROOT / FOLDER / "remote-shell", ["node1", "node2", "node3"]
    if subprocess.run(["unshare", "--uts", *["--map-root-user"] * (os.getuid() != 0), "true"]).returncode:
        pytest.fail("these tests need namespaces for host names")

    def launcher(mpi):
        first = ["env", "-u", "LEKHA_SPOOL", f"HOSTS_FOLDER={folder}", f"TMPDIR={os.environ['LEKHA_SPOOL']}",
                 "HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio"]
        if mpi is OPEN_MPI:
            options = {"plm_rsh_agent": shell, "plm_rsh_no_tree_spawn": 1, "pml": "ob1", "btl": "self,tcp",
                       "btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo", "mpi_yield_when_idle": 1,
                       "odls_base_sigkill_timeout": 0, "if_base_do_not_resolve": 1, "rtc": "^hwloc"}
            if not IS_OPEN_MPI_4:
                first += request.getfixturevalue("private_network")
                del options["oob_tcp_if_include"], options["rtc"]
            return [*first, "mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "--map-by", "node",
                    "-x", "PATH", *[word for option in options.items() for word in ("--mca", *option)],
                    "-H", ",".join(f"{name}:2" for name in names), "-n", 6]
        return [*first, "UCX_TLS=self,sm", "mpirun.mpich", "-launcher", "rsh", "-launcher-exec", shell, "-iface", "lo",
                "-hosts", "127.0.0.2,127.0.0.3,127.0.0.4", "-n", 6]

    launcher.folder = folder
    return launcher


@each_mpi
@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_starting_gives_one_log_with_io_outside_mpi(mpi, way):
    done = start(mpi, way, mpi.command(3), "late")
    log = check(3, each=300)
    assert written(log, "late") == [(0, 100), (1, 100), (2, 100)] and log.job["finalized"] == 1
    assert {os.path.relpath(log.names[row["id"]]) for row in log.tables["posix"]} == {"shared", "late"}
    assert sorted(os.listdir()) == ["late", "run.lekha", "shared"] and not spools() and not log.tables["notices"]
    assert "lekha:" not in done.stderr


@each_mpi
def test_a_folder_gets_one_log_for_each_launch(mpi):
    os.mkdir("logs")
    for _ in range(2):
        mpi.run(2, "env", f"LD_PRELOAD={tools.RUNTIME}", "LEKHA_LOGDIR=logs", mpi.program(LIFE), "mixed")
    assert [written(Profile(path)) for path in Path("logs").iterdir()] == [[(0, 200), (1, 200)]] * 2


def test_the_log_of_a_job_in_a_sites_tree_is_private():
    OPEN_MPI.run(2, "env", f"LD_PRELOAD={tools.RUNTIME}", "DARSHAN_LOGPATH=.", OPEN_MPI.program(LIFE))
    assert [path.stat().st_mode & 0o777 for path in Path().glob("*/*/*/*")] == [0o600]


@each_mpi
@pytest.mark.parametrize("how, way", [("abort", "inside"), ("kill", "preload_inside"), ("unfinalized", "around")])
def test_a_job_that_ends_badly_loses_nothing(mpi, how, way):
    start(mpi, way, mpi.command(3), how, status=None)
    await_packers()
    assert check(3).job["finalized"] == 0 or how == "unfinalized"


@each_mpi
@pytest.mark.parametrize("way", ["around", "preload_inside"])
def test_the_rank_that_aborts_is_the_first_that_failed(mpi, way):
    start(mpi, way, mpi.command(3), "abort", status=None)
    await_packers()
    (job,) = report("run.lekha")["jobs"]
    assert pick(job["first_failed"], "rank", "exit_status") == (2, 5)


@each_mpi
@pytest.mark.parametrize("way", WAYS[:3])
def test_several_hosts_write_one_log_through_mpi(mpi, way, hosts):
    start(mpi, way, hosts(mpi))
    log = check(6)
    assert len({row["host"] for row in log.processes} - {socket.gethostname()}) == 3
    assert FINALIZED in {row["ending"] for row in log.processes} and log.job["finalized"] == 1
    assert log.total("heatmap:POSIX", "bytes_written", ["heatmap"]) == 1200
    assert sorted(os.listdir()) == ["run.lekha", "shared"] and not list(hosts.folder.glob("*/lekha-*"))


@each_mpi
@pytest.mark.parametrize("how", ["late", "kill"])
def test_hosts_add_what_mpi_finalize_did_not_see(mpi, how, hosts):
    start(mpi, "around", hosts(mpi), how, status=0 if how == "late" else None)
    await_packers(hosts.folder)
    check(6, each=300 if how == "late" else 200)


@pytest.mark.parametrize("first", [1, 3], ids=["side by side", "on one host"])
def test_coupled_programs_on_several_hosts_are_a_job_each(hosts, first):
    """The ranks go round the hosts, so that each has one program or both."""
    need_launches_of_several_programs()
    shutil.copy(OPEN_MPI.program(LIFE), "other")
    launcher, second = hosts(OPEN_MPI)[:-1], 2 if first == 1 else 3
    tools.run(LEKHA_RUN, "-o", os.path.abspath("run.lekha"), "--", *launcher, first, OPEN_MPI.program(LIFE), ":",
              "-n", second, os.path.abspath("other"))
    await_packers(hosts.folder)
    log = Profile("run.lekha")
    assert {job["component"]: sorted(row["rank"] for row in log.processes if row["job"] == job["job"])
            for job in log.tables["jobs"]} == {"life": list(range(first)), "other": list(range(first, first + second))}
    assert len(log.tables["jobs"]) == 2 and written(log) == [(rank, 200) for rank in range(first + second)]
    assert len({row["value"] for row in log.tables["metadata"] if row["key"] == "lekha_world"}) == 1


@pytest.mark.parametrize("way", ["around", "inside"])
@pytest.mark.skipif(not IS_OPEN_MPI_4, reason="without lekha too, Open MPI 5.0.7 loses a daemon in MPI_Comm_accept")
def test_ranks_that_are_spawned_on_other_hosts_end_in_the_same_log(way, hosts):
    launcher, ours = [*hosts(OPEN_MPI)[:-1], 3], [LEKHA_RUN, "-o", os.path.abspath("run.lekha"), "--"]
    tools.run(*(ours + launcher if way == "around" else launcher + ours), OPEN_MPI.program(f"{FOLDER}/spawn.c"), "once")
    await_packers(hosts.folder)
    log = Profile("run.lekha")
    assert sorted(job["nprocs"] for job in log.tables["jobs"]) == [2, 3]
    assert (written(log, "parent"), written(log, "child")) == ([(0, 100), (1, 100), (2, 100)], [(0, 100), (1, 100)])
    assert sorted(os.listdir()) == ["child", "parent", "run.lekha", "together"]


@each_mpi
def test_several_writers_share_a_large_log(hosts, mpi):
    start(mpi, "around", hosts(mpi), "busy", env={"LEKHA_TRACE": 1, "LEKHA_MPI_WRITERS": 3})
    log = check(6)
    assert len(log.transfers("noise")) == 6 * 20000 and os.path.getsize("run.lekha") > 3 * 65536
    assert FINALIZED in {row["ending"] for row in log.processes}


def test_without_collectives_the_hosts_still_join_their_parts(hosts):
    start(OPEN_MPI, "around", hosts(OPEN_MPI), env={"LEKHA_MPI_COLLECTIVES": 0})
    assert {row["ending"] for row in check(6).processes} == {1}


def test_several_hosts_make_one_log_in_darshans_format(hosts):
    start(OPEN_MPI, "around", hosts(OPEN_MPI), log="run.darshan")
    lines = [line.split("\t") for line in tools.run("lekha-parser", "run.darshan").stdout.splitlines()]
    assert [(line[1], line[4]) for line in lines if line[3:4] == ["POSIX_BYTES_WRITTEN"]] == [("-1", "1200")]
    assert sorted(os.listdir()) == ["run.darshan", "shared"]


@pytest.mark.parametrize("how", ["", "late"])
def test_clocks_that_are_hours_apart_are_aligned(hosts, how):
    library = tools.program(f"{FOLDER}/wrong_clock.c", "-shared", "-fPIC")
    settings = [f"LD_PRELOAD={tools.RUNTIME}:{library}", f"LEKHA_LOGFILE={Path.cwd()}/run.lekha", "LEKHA_TRACE=1"]
    tools.run(*hosts(OPEN_MPI), "env", *settings, OPEN_MPI.program(LIFE), how)
    log = Profile("run.lekha")
    rows = [row for row in log.rows("trace", "shared") if row["operation"] == 1]
    writes = [sorted(row["start"] for row in rows if row["rank"] == rank) for rank in range(6)]
    assert max(times[0] for times in writes) < min(times[1] for times in writes) and log.job["run_time"] < 120


def on_last_rank(setting):
    return ["sh", "-c", f'[ "${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}" = 2 ] && export {setting}; exec "$@"', "sh"]


@each_mpi
def test_a_rank_that_runs_without_us_hangs_nothing(mpi):
    done = start(mpi, "preload_inside", mpi.command(3, *on_last_rank("LEKHA_DISABLE=1")))
    assert written(Profile("run.lekha")) == [(0, 200), (1, 200)] and done.stderr.count("only 2 of 3 ranks") == 1
    assert sorted(os.listdir()) == ["run.lekha", "shared"]


def test_a_rank_without_a_spool_still_joins_the_collectives():
    limited = ["sh", "-c", '[ $OMPI_COMM_WORLD_RANK = 2 ] && ulimit -f 8; exec "$@"', "sh"]
    launcher = ["self,tcp" if word in ("self,vader", "self,sm") else word for word in OPEN_MPI.launcher]
    done = start(OPEN_MPI, "preload_inside", [*launcher, "--mca", "btl_tcp_if_include", "lo", "-n", 3, *limited])
    assert written(Profile("run.lekha"))[:2] == [(0, 200), (1, 200)] and "answered" not in done.stderr


@each_mpi
def test_a_log_that_cannot_be_written_costs_one_warning(mpi):
    done = start(mpi, "preload", mpi.command(2), "mixed", log="missing/run.lekha")
    assert done.stdout == "hello\n" and len(done.stderr.splitlines()) == 1 and len(spools()) == 1


def test_a_rank_without_the_timeline_is_marked():
    start(OPEN_MPI, "preload_inside", OPEN_MPI.command(3, *on_last_rank("DARSHAN_MOD_DISABLE=HEATMAP")))
    assert check(3).notices("disabled") == [
        "the settings of rank 2 turn off modules that other ranks record, so their totals lack this rank: HEATMAP"]


@each_mpi
def test_a_rank_starved_of_memory_is_marked_and_keeps_its_counts(mpi):
    log = mpi.profile(8, mpi.program(UNEVEN), "starved", trace=True)
    others = [rank for rank in range(8) if rank != 5]
    shared, folded = dict(written(log)), dict(written(log, "<FOLDED>"))
    assert [shared[rank] for rank in others] == [100000] * 7 and os.path.getsize("shared") == 800000
    assert list(folded) == [5] and shared.get(5, 0) + folded[5] == 100000
    traced = Counter(row["rank"] for row in log.rows("trace", "shared") if row["operation"] == 1)
    assert [traced[rank] for rank in others] == [1000] * 7
    (starved,) = [row["process"] for row in log.processes if row["rank"] == 5]
    assert {row["process"] for row in log.tables["notices"]} == {starved}
    assert sum(row["lost_calls"] for row in log.processes) <= 1  # An MPI call from a place that is new.
    (missing,) = [int(text.split()[3]) for text in log.notices("dropped") if text.startswith("the heatmap lacks ")]
    mapped = [sum(row["bytes_written"] for row in log.rows("heatmap", "heatmap:POSIX") if row["rank"] == rank)
              for rank in range(8)]
    assert missing > 0 and mapped == [100000 - missing * (rank == 5) for rank in range(8)]
    assert {"HEATMAP", "DXT_POSIX"} <= {row["module"] for row in log.tables["modules"] if row["incomplete"]}


@each_mpi
def test_ranks_may_each_use_another_interface_or_none(mpi):
    log = mpi.profile(4, mpi.program(UNEVEN), "interfaces")
    assert [pick(log.row(table, name), "rank", "bytes_written") for table, name in
            (("posix", "posix"), ("stdio", "stream"), ("mpiio", "mpiio"))] == [(0, 100), (1, 100), (2, 100)]
    assert pick(log.job, "nprocs", "finalized") == (4, 1) and len(log.processes) == 4 and not log.tables["notices"]


@each_mpi
def test_where_mpi_cannot_open_files_the_program_hears_so_and_the_log_is_whole(mpi):
    mock = mpi.program(f"{FOLDER}/no_file_open.c", "-shared", "-fPIC")
    settings = [f"LD_PRELOAD={tools.RUNTIME}:{mock}", "LEKHA_LOGFILE=run.lekha"]
    done = mpi.run(4, "env", *settings, mpi.program(UNEVEN), "interfaces")
    log = Profile("run.lekha")
    assert (done.stdout, done.stderr) == ("refused\n", "") and not log.tables["mpiio"]
    assert log.moved("posix") == log.moved("stream") == (0, 100) and pick(log.job, "nprocs", "finalized") == (4, 1)


@each_mpi
def test_ranks_are_excluded_by_their_world_rank(mpi):
    start(mpi, "around", mpi.command(3), env={"DARSHAN_RANK_EXCLUDE": "1", "RANK": 0, "WORLD_SIZE": 1})
    log = Profile("run.lekha")
    assert written(log) == [(0, 200), (2, 200)] and log.job["nprocs"] == 3


def test_the_launcher_says_so_if_no_rank_was_recorded():
    done = tools.run("lekha-run", "-o", "run.lekha", "--", "mpirun.openmpi", "--version")
    assert "there is no log" in done.stderr and not os.listdir() and not spools()


def test_the_launcher_of_open_mpi_5_is_told_what_to_forward():
    shutil.copy(shutil.which("printenv"), "prte")
    name = "OMPI_MCA_mca_base_env_list"
    names = tools.run("lekha-run", "-o", "run.lekha", "./prte", name, env={name: "THEIRS"}).stdout.strip().split(";")
    assert {"THEIRS", "LD_PRELOAD", "LEKHA_RUN", "LEKHA_LOGFILE"} <= set(names)


def test_slurms_task_prologue_is_left_out_and_the_task_is_not():
    shutil.copy("/bin/sh", "slurmstepd")
    task = 'export SLURM_TASK_PID=$$ SLURM_SCRIPT_CONTEXT=prolog_task "$@"; touch prologue; exec touch task'
    tools.run("./slurmstepd", "-c", task, "sh", *[f"{name}={value}" for name, value in preload(
        RANK=0, WORLD_SIZE=1, SLURM_JOB_ID=1).items()])
    assert [process["command"] for process in Profile("run.lekha").processes] == ["touch task"]


def test_a_script_around_mpirun_leaves_the_world_ranks_and_their_shared_files():
    start(OPEN_MPI, "around", ["sh", "-c", '"$@"; cat shared >/dev/null', "sh", *OPEN_MPI.command(2)])
    lines = [line.split("\t") for line in tools.run("lekha-parser", "run.lekha").stdout.splitlines()]
    assert [(line[1], line[4]) for line in lines if line[3:4] == ["POSIX_BYTES_WRITTEN"]] == [("-1", "400"), ("2", "0")]
