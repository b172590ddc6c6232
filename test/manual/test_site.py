"""The scripts of docs/site.md, on a site in a scratch folder. Under root, the jobs belong to another user."""
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import native
from support.tools import BUILD, ROOT, run

USER = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
AS_USER = {} if os.geteuid() else dict(user=USER.pw_uid, group=USER.pw_gid, extra_groups=[])
KILLED = "printf 12345 >out; kill -KILL $$"


class Site:
    def __init__(self, root):
        self.root, self.spools, self.work = root, root / "spools", root / "work"
        self.logs = root / "logs" / USER.pw_name
        root.chmod(0o755)
        for name in ("bin/lekha-convert", "lib/liblekha.so", "lib/lekha/lekha-pack"):
            (root / name).parent.mkdir(exist_ok=True)
            shutil.copy(BUILD / name, root / name)
        run("install", "-d", "-m", "1777", self.spools)
        run("install", "-d", "-m", "0700", "-o", USER.pw_uid, self.logs, self.work)
        paths = dict(prefix=root, spools=self.spools, logs=self.logs.parent)
        for script in (ROOT / "docs/examples/site").iterdir():
            Path(shutil.copy(script, root)).write_text(re.sub(
                r"(?m)^(prefix|spools|logs)=.*", lambda found: f"{found[1]}={paths[found[1]]}", script.read_text()))

    def prologue(self, **env):
        printed = run(self.root / "task-prologue.sh", env={"SLURM_JOB_USER": USER.pw_name, **env}, **AS_USER).stdout
        return dict(re.findall(r"(?m)^export (\w+)=(.*)", printed))

    def start(self, script, **env):
        return subprocess.Popen(["sh", "-c", script], env={**os.environ, **self.prologue(), "SLURM_JOB_ID": "7", **env},
                                cwd=self.work, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **AS_USER)

    def job(self, script, **env):
        self.start(script, **env).communicate()

    def epilogue(self):
        """As Slurm runs it: with no PATH. Returns its messages."""
        return run("env", "-i", f"SLURM_JOB_USER={USER.pw_name}", self.root / "epilogue.sh").stderr

    def left(self):
        return sorted(self.spools.iterdir())


@pytest.fixture
def site():
    """Not in the test's own folder, which no other user may enter."""
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        yield Site(Path(root))
    os.umask(mask)


def written(log):
    assert log.stat().st_uid == USER.pw_uid
    tables = native.read(log)
    (out,) = [row["id"] for row in tables["names"] if row["name"].endswith("/out")]
    return sum(row["bytes_written"] for row in tables["posix"] if row["id"] == out)


def test_a_killed_job_gets_its_log_and_a_running_one_is_left_alone(site):
    with site.start("echo; read -r line; printf 123 >out", SLURM_JOB_ID="8") as running:
        running.stdout.readline()
        spool_in_use = site.left()
        site.job(KILLED)
        assert len(site.left()) == 2 and not list(site.logs.rglob("*.lekha"))
        assert site.epilogue() == "" and site.left() == spool_in_use
        assert [written(log) for log in site.logs.rglob("*.lekha")] == [5]
    assert [written(log) for log in site.logs.glob("*/*/*/*_sh_id8_*.lekha")] == [3] and site.left() == []


def test_the_nodes_of_a_job_add_to_one_log(site):
    other_node = site.work / "node"
    run("mkdir", other_node, **AS_USER)
    for rank, spools in enumerate([site.spools, other_node]):
        site.job(KILLED, LEKHA_LOGFILE="run.lekha", RANK=str(rank), WORLD_SIZE="2", LEKHA_SPOOL=str(spools))
    site.epilogue()
    (spool,) = other_node.iterdir()
    spool.rename(site.spools / spool.name)
    site.epilogue()
    assert written(site.work / "run.lekha") == 10 and site.left() == []


def test_a_log_that_the_user_may_not_write_is_saved_elsewhere_and_never_lost(site):
    folder = site.work / "results"
    site.job("mkdir results")
    shutil.rmtree(next(site.logs.iterdir()))
    site.job(KILLED, LEKHA_LOGFILE="results/run.lekha")
    for closed in (folder, site.logs):
        closed.chmod(0o500)
    assert "Permission denied" in site.epilogue() and len(site.left()) == 1
    site.logs.chmod(0o700)
    assert "saved" in site.epilogue() and site.left() == [] and not list(folder.iterdir())
    assert [(written(log), log.stat().st_mode & 0o777) for log in site.logs.iterdir()] == [(5, 0o600)]


def test_links_and_stray_files_under_a_spools_name_are_left_alone(site):
    site.job(KILLED, LEKHA_SPOOL=str(site.work))
    (spool,) = site.work.glob("*.spool")
    names = [site.spools / f"lekha-{USER.pw_uid}-{number}.spool" for number in range(5)]
    names[0].symlink_to(spool)
    os.link(spool, names[1])
    os.mkfifo(names[2])
    names[3].write_text("no spool")
    shutil.copy(spool, names[4])
    names[4].chmod(0o666 if AS_USER else 0)  # Another user's, where we can be two.
    site.epilogue()
    assert site.left() == names and not list(site.logs.rglob("*.lekha"))


def test_the_epilogue_never_fails(site):
    assert site.epilogue() == ""
    run(site.root / "epilogue.sh", "no such user")
    site.spools.rmdir()
    site.epilogue()


def test_the_prologue_keeps_other_preloads_and_spares_users_without_a_folder(site):
    runtime = f"{site.root}/lib/liblekha.so"
    assert site.prologue(LD_PRELOAD="libm.so.6")["LD_PRELOAD"] == f"{runtime}:libm.so.6"
    assert site.prologue(LD_PRELOAD=runtime) == site.prologue(SLURM_JOB_USER="newcomer") == {}
