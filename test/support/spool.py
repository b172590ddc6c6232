"""For tests of the spool itself."""
import os
from pathlib import Path

from support.profile import Profile, preload, spools
from support.tools import BUILD, run

DEFAULT_FOLDERS = ["/tmp", "/var/tmp", "/dev/shm"]
MODES = ["launched", "preloaded"]


def record(mode, *command, env=None, only=None, **options):
    """Profiles a command under lekha-run, or merely preloaded."""
    env = {name: str(value) for name, value in (env or {}).items()}
    if mode == "launched":
        done = run(BUILD / "bin/lekha-run", "-o", "run.lekha", "--", *command, env=env, **options)
    else:
        done = run(*command, env=preload(**env), **options)
    return Profile("run.lekha", done, only)


def leftovers(log):
    """The spools of a log's run in any folder, and hidden files beside the log."""
    (run_id,) = {row["value"] for row in log.tables["metadata"] if row["key"] == "lekha_run"}
    chosen = spools() if os.path.isdir(os.environ.get("LEKHA_SPOOL", "")) else []
    elsewhere = [path for folder in DEFAULT_FOLDERS for path in Path(folder).glob(f"lekha-*-{run_id}*")]
    return chosen + elsewhere + list(Path().glob(".lekha-*"))


def notices(log):
    return [(row["kind"], row["text"]) for row in log.tables["notices"]]


def assert_whole(log, **bytes_written):
    """The log is complete and says so, the run printed nothing, and it left nothing behind."""
    found = ({name: log.moved(name)[1] for name in bytes_written}, notices(log), log.done.stderr, log.job["finalized"],
             leftovers(log))
    assert found == (bytes_written, [], "", 1, []), found
