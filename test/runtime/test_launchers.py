"""What schedulers and launchers say of a job: its id, its launches, and which processes are only the launcher's."""
import os
import shutil
from pathlib import Path

import pytest

from support.profile import Profile, preload, profile
from support.ranks import writer, written
from support.tools import run

# Like Intel MPI's: a script that runs helpers, and then a program that starts the ranks.
MPIRUN = """#!{interpreter}
user=$(whoami)
uname -m | grep -q .
echo "$user" >hosts.$$
name=$(cat /proc/sys/kernel/random/uuid)
for rank in 0 1; do
    env "I_MPI_HYDRA_UUID=${{NAME:-$name}}" PMI_RANK=$rank PMI_SIZE=2 "$@"
done
rm hosts.$$
"""


def install_mpirun(interpreter="/bin/sh"):
    Path("mpirun").write_text(MPIRUN.format(interpreter=interpreter))
    os.chmod("mpirun", 0o755)


# The Flux ids are the examples of its RFC 19.
@pytest.mark.parametrize("variable, text, number", [
    ("FLUX_JOB_ID", "ƒuZZybuNNy", 6731191091817518), ("FLUX_JOB_ID", "fuZZybuNNy", 6731191091817518),
    ("FLUX_JOB_ID", "0x17e9fb8df16c2e", 6731191091817518), ("FLUX_JOB_ID", "0017.e9fb.8df1.6c2e", 6731191091817518),
    ("FLUX_JOB_ID", "6731191091817518", 6731191091817518), ("LEKHA_JOBID", "ƒ2ZT", 58 * 58 + 32 * 58 + 26),
    ("PBS_JOBID", "123[4].server", 123), ("PJM_JOBID", "77_3", 77)])
def test_a_job_id_is_decoded(variable, text, number):
    log = profile("true", env={variable: text})
    names = [row["value"] for row in log.tables["metadata"] if row["key"] == "scheduler_job_id"]
    assert log.job["job_id"] == number and names == [text] * (not text.isdigit())


def test_an_id_that_is_no_number_still_names_its_job():
    texts = ["12ab-34cd", "12ab-34cd", "12ab-99ff", "first", "reform-remote-galileo--heart-package-academy", "9" * 30]
    numbers = [profile("true", env={"LEKHA_JOBID": text}).job["job_id"] for text in texts]
    assert numbers[0] == numbers[1] and len(set(numbers)) == 5 and all(12 < number < 2**53 for number in numbers)


def test_the_ranks_of_a_flux_job_join_however_their_nodes_spell_its_id():
    for rank, text in enumerate(["ƒ2ZT", "f2ZT"]):
        run(*writer(1), env=preload(FLUX_JOB_ID=text, FLUX_TASK_RANK=rank, FLUX_JOB_SIZE=2))
    assert written("run.lekha") == [(0, 1), (1, 1)]


@pytest.mark.parametrize("interpreter", ["/bin/sh", "/bin/bash -e", "/usr/bin/env bash"])
@pytest.mark.parametrize("shell", [{}, {"SLURM_JOB_ID": 5, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}],
                         ids=["plain", "interactive"])
def test_the_helpers_of_a_launcher_script_are_not_ranks(interpreter, shell):
    install_mpirun(interpreter)
    log = profile("./mpirun", *writer(3), env=shell)
    assert [job["nprocs"] for job in log.tables["jobs"]] == [2] and len(log.processes) == 2
    assert written("run.lekha") == [(0, 3), (1, 3)]


@pytest.mark.parametrize("name", ["", "the same for both"])
def test_two_launches_of_a_script_are_two_jobs(name):
    install_mpirun()
    log = profile("sh", "-c", './mpirun "$@"; ./mpirun "$@"', "sh", *writer(3), env={"NAME": name})
    assert [job["nprocs"] for job in log.tables["jobs"]] == [2, 2]


@pytest.mark.parametrize("name", ["", "the same for both"])
def test_a_second_launch_of_preloaded_ranks_replaces_the_log(name):
    install_mpirun()
    settings = [f"{key}={value}" for key, value in preload().items()]
    for size in (1, 2):
        run("./mpirun", "env", *settings, *writer(size), env={"NAME": name})
    assert written("run.lekha") == [(0, 2), (1, 2)] and len(Profile("run.lekha").tables["jobs"]) == 1


@pytest.mark.parametrize("command", [["cat", "mpirun"], ["sh", "-c", "read -r line <mpirun", "mpirun"]])
def test_a_program_that_only_reads_mpirun_is_recorded(command):
    install_mpirun()
    assert profile(*command).moved("mpirun")[0] > 0


def test_without_proc_a_process_is_still_known_by_its_program():
    settings = [f"{key}={value}" for key, value in preload().items()]
    run("unshare", "--mount", *["--map-root-user"] * (os.getuid() != 0), "sh", "-ec",
        'mount -n -t tmpfs none /proc; exec env "$@"', "sh", *settings, "touch", "out")
    assert Profile("run.lekha").job["command"] == "touch"


@pytest.mark.parametrize("words, name", [
    ("-n 2 ./solver in", "solver"), ("-p test --ntasks=2 solver cat", "solver"), ("--label cat in sort", "cat"),
    ("--hostfile ./in -v ./solver", "solver"), ("--version", "srun")])
def test_a_log_in_a_folder_is_named_after_the_program_that_a_launcher_starts(words, name, lines):
    shutil.copy("/bin/true", "solver")
    Path("srun").write_text("#!/bin/sh\nSLURM_PROCID=0 SLURM_NTASKS=1 cat in\n")
    Path("srun").chmod(0o755)
    run("lekha-run", "./srun", *words.split(), env={"LOGNAME": "me"})
    assert [path.name.split("_")[:2] for path in Path().glob("*.lekha")] == [["me", name]]
