"""What a site relies on: a tree of logs that all users share, and lekha-pack on the spools of killed jobs."""
import os
from pathlib import Path

from support.profile import Profile, preload, profile, spools
from support.tools import BUILD, RUNTIME, program, run

PACK = BUILD / "lib/lekha/lekha-pack"


def killed_run():
    run("sh", "-c", "echo killed >out; kill -9 $$", env=preload(), status=-9)
    (spool,) = spools()
    return spool


def test_the_folders_of_a_shared_tree_are_open_to_all_and_its_logs_private():
    os.mkdir("site")
    os.chmod("site", 0o1777)
    run("sh", "-c", 'umask 022; LD_PRELOAD="$0" DARSHAN_LOGPATH=site exec true', RUNTIME)
    assert [path.stat().st_mode & 0o7777 for path in sorted(Path("site").rglob("*"))] == [0o1777] * 3 + [0o600]


def test_a_recovered_spool_replaces_an_older_log():
    profile("true")
    assert not run(PACK, killed_run()).stderr
    assert Profile("run.lekha").moved("out") == (0, 7) and not spools()


def test_a_late_recovery_leaves_the_log_of_a_later_run():
    spool = killed_run()
    profile("sh", "-c", "echo second run >out")
    done = run(PACK, spool)
    (recovered,) = Path().glob("run.*.lekha")
    assert [Profile(path).moved("out")[1] for path in (recovered, "run.lekha")] == [7, 11]
    assert recovered.name in done.stderr and not spools()


def test_the_spool_of_another_user_is_refused():
    spool = killed_run()
    mock = program("test/runtime/programs/other_user.c", "-shared", "-fPIC")
    assert "another user" in run(PACK, spool, env={"LD_PRELOAD": mock}, status=1).stderr
    assert spools() == [spool] and not Path("run.lekha").exists()
