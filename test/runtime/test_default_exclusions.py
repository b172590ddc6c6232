"""By default every file is recorded that could be a job's data, wherever it lies."""
import os
import subprocess
from pathlib import Path

import pytest

from support.mpi import each_mpi
from support.profile import Profile
from support.reports import report
from support.tools import BUILD, run

DATA = ["/var/tmp/a", "/var/lib/app/a", "/var/scratch/a", "/opt/data/a", "/dev/shm/a", "/dev/shm/run/12:0:0",
        "/usr/local/data/a", "/usr/local/libraries/a", "/usr/src/app/a", "/run/user/a",
        "/dev/shm/Intel_MPI_results.txt", "/dev/shm/12:30", "/opt/vader_segment.txt", "/opt/ompi.notes/a",
        "/opt/lekha-1.spool"]
NOT_DATA = ["/usr/local/lib/a", "/usr/local/share/a", "/var/lib/sss/mc/passwd", "/var/spool/slurmd/job5/slurm_script",
            "/run/systemd/a"]
SCRATCH = ["/dev/shm/vader_segment.n1.0.1a2b.3", "/dev/shm/sm_segment.n1.0.1a2b.3", "/dev/shm/mpich_shar_tmpAb12Cd",
           "/dev/shm/Intel_MPI_Ab12Cd", "/dev/shm/ucx_shm_posix_1f2e", "/dev/shm/4711:1000:0", "/dev/shm/psm3_shm.1.a",
           "/var/tmp/ompi.n1.1000/pid.5/a", "/var/tmp/prte.n1.5.1000/a", "/var/tmp/x/pmix_dstor_ds21_5/smseg",
           "/var/tmp/lekha-0-0000abcd-0123456789abcdef.spool"]
SYSTEM = ["/etc/passwd", "/proc/version", "/sys/kernel/uevent_seqnum", "/dev/null", "/usr/include/stdio.h"]


def recorded(**settings):
    """Writes the files within a mount namespace, in which their folders are empty and private."""
    namespace = ["unshare", "--mount", *["--map-root-user"] * (os.getuid() != 0)]
    if subprocess.run([*namespace, "true"]).returncode:
        pytest.fail("these tests need mount namespaces")
    paths = DATA + NOT_DATA + SCRATCH
    mounts = ["/var", "/opt", "/dev/shm", "/usr/local", "/usr/src", "/run"]
    program = f'for path in {" ".join(paths)}; do echo >"$path"; done; cat {" ".join(SYSTEM)} >/dev/null'
    script = "; ".join([*[f"mount -n -t tmpfs none {folder}" for folder in mounts],
                        f"mkdir -p {' '.join(str(Path(path).parent) for path in paths)}", 'exec "$@"'])
    run(*namespace, "sh", "-ec", script, "sh", BUILD / "bin/lekha-run", "-o", "run.lekha", "sh", "-ec", program,
        env=settings)
    log = Profile("run.lekha")
    return {path for path in paths + SYSTEM if log.rows("posix", path)}


def test_only_the_systems_files_and_mpis_scratch_files_are_left_out():
    assert recorded() == set(DATA)


def test_a_list_of_folders_takes_the_place_of_the_systems():
    assert recorded(DARSHAN_EXCLUDE_DIRS="none") == {*DATA, *NOT_DATA, *SYSTEM}
    assert recorded(DARSHAN_EXCLUDE_DIRS="/var/,/dev") == {
        path for path in DATA + NOT_DATA + SYSTEM if not path.startswith(("/var/", "/dev"))}


@each_mpi
def test_only_the_programs_own_writes_to_excluded_paths_get_a_caveat(mpi):
    """UCX fills its shared memory with several MiB of zeros for each rank."""
    program = mpi.program("test/runtime/programs/mpi/barrier.c")
    assert "excluded" not in [caveat["kind"] for caveat in report(mpi.profile(2, program, "run").path)["caveats"]]
    log = mpi.profile(2, "sh", "-c", 'dd if=/dev/zero of=/dev/null bs=1M count=2 status=none; exec "$0" run', program)
    assert [caveat["text"].split(" written")[0] for caveat in report(log.path)["caveats"]
            if caveat["kind"] == "excluded"] == ["4.00 MiB"]
