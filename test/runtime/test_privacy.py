"""Logs are private, hold no passwords, and cannot be removed by the other users of a shared tree."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.profile import preload, profile
from support.ranks import slurm_task, writer, written
from support.tools import BUILD, run

FIRST, SECOND = 61001, 61002
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")


def mode(path):
    return Path(path).stat().st_mode & 0o7777


@pytest.mark.parametrize("setting, umask, expected", [({}, 0, 0o600), ({}, 0o277, 0o600),
                                                      ({"LEKHA_LOG_MODE": "640"}, 0o077, 0o640)])
@pytest.mark.parametrize("log", ["run.lekha", "run.darshan"])
def test_a_log_has_mode_0600_or_the_one_that_is_set(setting, umask, expected, log):
    Path("out").touch()
    for rank in (0, 1, 0):  # The log is made, added to and replaced.
        run(*writer(1, f"umask {umask:o}"), env=slurm_task(rank, 2, log=log, **setting))
        assert mode(log) == expected and {mode(path) for path in Path().glob(".lekha-*")} <= {0o600}


@pytest.mark.parametrize("value", ["rw", "0999", "4755", "0040", "-1"])
def test_a_bad_mode_is_refused_and_the_log_stays_private(value):
    assert "LEKHA_LOG_MODE" in run("true", env=preload(LEKHA_LOG_MODE=value)).stderr and mode("run.lekha") == 0o600


def test_no_secret_reaches_the_log_or_the_spool():
    script = 'env API_TOKEN=hunter2 true --password hunter2 --max-tokens 512; cat "$LEKHA_SPOOL"/*.spool >spool'
    log = profile("sh", "-c", script, "--url=ftp://me:hunter2@host/", env={"LEKHA_CODEC": "none"})
    assert log.job["command"].endswith("ftp://me:***@host/")
    assert "true --password *** --max-tokens 512" in [row["command"] for row in log.processes]
    for path in ("run.lekha", "spool"):
        assert b"max-tokens" in Path(path).read_bytes() and b"hunter2" not in Path(path).read_bytes()


def test_a_url_that_is_tried_as_a_file_leaves_no_secret():
    urls = ["https://me:hunter2@host/data", "https://host/data?X-Amz-Signature=hunter2&part=1", "az://c/b?sig=hunter2"]
    log = profile("sh", "-c", 'cat "$@" "$LEKHA_SPOOL"/*.spool >spool', "sh", *urls, status=1,
                  env={"LEKHA_CODEC": "none"})
    assert log.row("lookups", "<OTHER FOLDERS>")["failed_opens"] == 3 and "=***&part=1" in log.job["command"]
    assert b"hunter2" not in Path("run.lekha").read_bytes() + Path("spool").read_bytes()


class Tree:
    """A tree of logs for all users, beside a copy of lekha that all may run."""

    def __init__(self, root):
        self.root, self.logs = root, root / "logs"
        root.chmod(0o1777)
        for name in ("lib/liblekha.so", "lib/lekha/lekha-pack"):
            run("install", "-D", BUILD / name, root / name)
        run("install", "-m", "666", os.devnull, root / "out")
        run("install", "-d", "-m", "1777", self.logs)

    def run_as(self, user, *command, **options):
        return run(*command, user=user, group=user, extra_groups=[], cwd=self.root, **options)

    def job(self, user, **settings):
        """Returns its log."""
        before = set(self.logs.rglob("*.lekha"))
        settings.update(LD_PRELOAD=self.root / "lib/liblekha.so", DARSHAN_LOGPATH=self.logs, LEKHA_SPOOL=self.root)
        assert not self.run_as(user, *writer(1), env=settings).stderr
        (log,) = set(self.logs.rglob("*.lekha")) - before
        return log

    def check_out_of_reach(self, log, user):
        """The user can neither remove the log nor move a folder above it."""
        for path in [log, *log.parents[:len(log.relative_to(self.logs).parts) - 1]]:
            self.run_as(user, "mv", path, f"{path}.moved", status=1)
        self.run_as(user, "rm", "-rf", *self.logs.iterdir(), status=1)
        assert written(log) == [(0, 1)]


@pytest.fixture
def tree():
    """Not in the test's own folder, which no other user may enter."""
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        yield Tree(Path(root))


@needs_root
def test_the_first_user_of_the_day_gains_no_rights_over_the_logs_of_others(tree):
    logs = [tree.job(user) for user in (FIRST, SECOND)]
    assert [log.relative_to(tree.logs).parts[0] for log in logs] == [f"uid-{FIRST}", f"uid-{SECOND}"]
    tree.check_out_of_reach(logs[1], FIRST)


@needs_root
def test_the_dated_folders_of_the_trees_owner_are_shared(tree):
    day, log = tree.job(0).parent, tree.job(SECOND)
    assert len(day.relative_to(tree.logs).parts) == len(log.relative_to(tree.logs).parts) - 1 == 3
    tree.check_out_of_reach(log, FIRST)


@needs_root
@pytest.mark.parametrize("level", [0, 1, 2], ids=["day", "month", "year"])
@pytest.mark.parametrize("as_link", [False, True])
def test_a_dated_folder_of_another_user_is_not_used(tree, level, as_link):
    folder = tree.job(0).parents[level]
    if as_link:
        shutil.move(folder, tree.root / "elsewhere")
        folder.symlink_to(tree.root / "elsewhere")
    os.lchown(folder, FIRST, FIRST)
    tree.check_out_of_reach(tree.job(SECOND), FIRST)


@needs_root
def test_a_folder_that_another_user_has_made_under_ones_name_is_not_used(tree):
    tree.run_as(FIRST, "mkdir", "-m", "777", tree.logs / f"uid-{SECOND}")
    tree.check_out_of_reach(tree.job(SECOND), FIRST)


@needs_root
def test_those_whom_the_mode_lets_read_a_log_can_reach_it(tree):
    tree.run_as(FIRST, "cat", tree.job(SECOND, LEKHA_LOG_MODE="644"), text=False)
