"""Our settings and Darshan's, from the environment and the config file; and lekha-run's own options."""
import datetime
import os
from pathlib import Path

import pytest

from support import native
from support.profile import Profile, cases, preload, profile, spools
from support.tools import RUNTIME, run

pytestmark = pytest.mark.usefixtures("lines")
CONFIG = "# Leave out the input.\nMOD_ENABLE DXT_POSIX\nNAME_EXCLUDE /in$,\\.tmp$ POSIX,MPI-IO\nMEM_ALIGNMENT 64\n"


def copied(config=None, **settings):
    if config is not None:
        Path("config").write_bytes(config if isinstance(config, bytes) else config.encode())
        settings["DARSHAN_CONFIG_PATH"] = os.path.abspath("config")
    return profile("sh", "-c", "dd if=in of=out bs=300 status=none; sed 1q out", env=settings)


@pytest.mark.parametrize("spelling", [
    CONFIG, CONFIG.replace("\n", "\r\n"), "\ufeff" + CONFIG.rstrip(),
    CONFIG.replace("MOD_ENABLE DXT_POSIX", "mod_enable dxt_posix"),
    "\n\n" + CONFIG.replace("\n", "  # why\n\n").replace("E ", "E\t \t"), CONFIG.replace("T 64", "T = 64")])
def test_a_config_file_works_however_it_was_saved(spelling):
    log = copied(spelling + "\nMAX_RECORDS 5000 POSIX\nMODMEM 8" * spelling.endswith("\n"))
    assert not log.done.stderr and not log.rows("posix", "in") and log.processes[1]["excluded_bytes_read"] == 1000
    assert log.rows("posix", "out")[0]["mem_alignment"] == 64 and len(log.transfers("out")) == 4


def test_an_inclusion_undoes_an_exclusion_even_a_built_in_one():
    log = copied("NAME_EXCLUDE .* *\nNAME_INCLUDE /out$,^/dev/null *\n")
    assert log.moved("out")[1] == 1000 and not log.rows("posix", "in")
    assert profile("dd", "if=in", "of=/dev/null", env={"DARSHAN_CONFIG_PATH": "config"}).moved("/dev/null") == (0, 1000)


def test_the_environment_overrides_the_file():
    log = copied(CONFIG, DARSHAN_MEMALIGN=16, DARSHAN_MOD_DISABLE="STDIO,HEATMAP")
    assert log.rows("posix", "out")[0]["mem_alignment"] == 16
    assert not log.tables["trace"] and not log.tables["stdio"] and not log.tables["heatmap"]


@pytest.mark.parametrize("setting",
                         [{"LEKHA_TRACE": "1"}, {"DXT_ENABLE_IO_TRACE": "0"}, {"DARSHAN_MOD_ENABLE": "DXT_POSIX"}])
def test_each_way_of_asking_for_a_trace_works(setting):
    assert copied(**setting).transfers("in")[0] == ("r", 0, 300)


def test_the_triggers_keep_the_traces_of_small_or_unaligned_access():
    script = "dd if=/dev/zero of=large bs=64k count=3; dd if=/dev/zero of=small bs=100 count=3"
    for trigger in ("DARSHAN_DXT_SMALL_IO_TRIGGER", "DARSHAN_DXT_UNALIGNED_IO_TRIGGER"):
        log = profile("sh", "-c", script, trace=True, env={trigger: "0.5"})
        assert len(log.transfers("small")) == 3 and not log.transfers("large") and log.moved("large") == (0, 3 << 16)


def test_programs_and_ranks_can_be_left_out():
    log = copied(DARSHAN_APP_EXCLUDE="^d,^sed$", DARSHAN_APP_INCLUDE="dd")
    assert [process["command"].split()[0] for process in log.processes] == ["sh", "dd"] and not log.done.stderr
    for rank in range(4):
        run("cp", "in", "out",
            env=preload("ranks.lekha", RANK=rank, WORLD_SIZE=4, SLURM_JOB_ID=1, DARSHAN_RANK_EXCLUDE="1:",
                        DARSHAN_RANK_INCLUDE="3"))
    assert sorted(row["rank"] for row in Profile("ranks.lekha").rows("posix", "out")) == [0, 3]


@pytest.mark.parametrize("setting", [{"LEKHA_DISABLE": "1"}, {"DARSHAN_DISABLE": ""}, {"DARSHAN_APP_EXCLUDE": "cp"}])
def test_recording_can_be_switched_off(setting):
    assert not run("cp", "in", "out",
                   env=preload(**setting)).stderr and sorted(os.listdir()) == ["in", "out"] and not spools()


def test_darshans_places_for_the_log_work():
    def copy(**settings):
        return run("cp", "in", "out", env={"LD_PRELOAD": RUNTIME, "DARSHAN_ENABLE_NONMPI": 1, **settings})

    days = {datetime.datetime.now(datetime.timezone.utc)}
    copy(DARSHAN_LOGPATH=".", DARSHAN_JOBID="MY_JOB", MY_JOB="42.server", LOGNAME="me")
    days.add(datetime.datetime.now(datetime.timezone.utc))
    (log,) = Path().glob("*/*/*/me_cp_id42_*.lekha")
    assert str(log.parent) in {f"{day.year}/{day.month}/{day.day}" for day in days} and Profile(log).job["job_id"] == 42
    copy(DARSHAN_LOGFILE="x.darshan")
    first = Path("x.darshan").read_bytes()
    assert first.startswith(b"3.41") and "exists already" in copy(DARSHAN_LOGFILE="x.darshan").stderr
    assert Path("x.darshan").read_bytes() == first and len(list(Path().glob("x.*.darshan"))) == 1


def test_logs_that_we_name_can_have_darshans_format():
    run("cp", "in", "out", env={"LD_PRELOAD": RUNTIME, "LEKHA_LOGDIR": ".", "LEKHA_FORMAT": "Darshan"})
    (log,) = Path().glob("*_cp_id*")
    assert log.suffix == ".darshan" and log.read_bytes().startswith(b"3.41")


@pytest.mark.parametrize("codec", ["none", "zlib", "bzip2", "zstd"])
def test_each_codec_can_be_chosen(codec):
    run("lekha-run", "--codec", codec.upper(), "-o", "run.lekha", "cp", "in", "out")
    assert Path("run.lekha").read_bytes()[12] == ["none", "zlib", "bzip2", "zstd"].index(codec)
    assert Profile("run.lekha").moved("out") == (0, 1000)


@pytest.mark.parametrize("setting, ticks", [({}, 10**7), ({"LEKHA_TIME_RESOLUTION": "1us"}, 10**6)])
def test_event_times_lie_on_the_logs_grid(setting, ticks):
    log = profile(cases("posix"), "many_reads", 100, trace=True, env=setting)
    assert int.from_bytes(Path("run.lekha").read_bytes()[16:24], "little") == ticks and native.row_count("run.lekha",
                                                                                                         "trace")
    assert all(round(event["start"] * ticks) / ticks == event["start"] for event in log.tables["trace"])
    assert any(round(event["start"] * ticks) % 10 for event in log.tables["trace"])


CHECKED = ["LEKHA_TRACE", "LEKHA_DISABLE", "LEKHA_CODEC", "LEKHA_CLOCK", "LEKHA_TIME_RESOLUTION", "LEKHA_SPOOL_LIMIT",
           "DARSHAN_MEMALIGN", "DARSHAN_MODMEM", "DARSHAN_MOD_ENABLE", "DARSHAN_MOD_DISABLE", "DARSHAN_APP_EXCLUDE",
           "DARSHAN_RANK_EXCLUDE", "DARSHAN_DXT_SMALL_IO_TRIGGER"]


@pytest.mark.parametrize("value", ["", "(what%s\n", "9" * 100000], ids=["empty", "malformed", "huge"])
def test_each_bad_setting_gets_one_warning_and_the_program_runs(value):
    for name in CHECKED + ["LEKHA_SPOOL"] + ["DARSHAN_CONFIG_PATH"] * bool(value):
        done = run("sh", "-c", "cp in out; wc -c <out", env=preload(**{name: value}))
        assert done.stdout == "1000\n" and name in done.stderr and done.stderr.count("\n") == 1, name
        assert Profile("run.lekha").moved("out")[1] == 1000


def test_each_bad_line_of_the_file_is_named_and_the_others_work():
    log = copied("MEM_ALIGNMENT -4\nNO_SUCH 1\nNAME_EXCLUDE [ POSIX\nNAME_EXCLUDE x\nMOD_ENABLE DXT_POSIX\n")
    assert [line.split("config:")[1][0]
            for line in log.done.stderr.splitlines()] == list("1234") and log.tables["trace"]
    assert "UTF-8" in copied(CONFIG.encode("utf-16")).done.stderr


def test_the_settings_can_be_shown():
    assert "DARSHAN_MEMALIGN = 64\n" in copied(CONFIG + "DUMP_CONFIG\n").done.stderr


@pytest.mark.parametrize("log", ["missing/run.lekha", ".", "in/run.lekha", "/proc/run.lekha"])
def test_a_log_that_cannot_be_written_is_refused_before_the_command_starts(log):
    done = run("lekha-run", "-o", log, "--", "touch", "started", status=1)
    assert log in done.stderr and done.stderr.count("\n") == 1 and os.listdir() == ["in"] and not spools()


@pytest.mark.parametrize("command, status", [("no-such-command", 127), ("./in", 126)])
def test_a_command_that_cannot_start_leaves_nothing(command, status):
    done = run("lekha-run", "-o", "run.lekha", command, status=status)
    assert command in done.stderr and done.stderr.count("\n") == 1 and os.listdir() == ["in"] and not spools()


def test_without_a_name_for_the_log_one_is_made_and_said():
    done = run("lekha-run", "--component", "first stage", "sh", "-c", "cd /; exit 9", status=9)
    (log,) = Path().glob("*.lekha")
    assert log.name in done.stderr and Profile(log).job["component"] == "first stage"


@pytest.mark.parametrize("name, meant", [
    ("LEKHA_TRACES", "LEKHA_TRACE"), ("LEKHA_TRACING", "LEKHA_TRACE"), ("LEKHA_LOG_FILE", "LEKHA_LOGFILE"),
    ("LEHKA_SPOOL", "LEKHA_SPOOL"), ("lekha_disable", "LEKHA_DISABLE"), ("LEKHA_JOB_ID", "LEKHA_JOBID"),
    ("LEKHA_trace", "LEKHA_TRACE"), ("LEKHA_TRCAE", "LEKHA_TRACE"), ("LEHKA_TRACE", "LEKHA_TRACE"),
    ("LEKHATRACE", "LEKHA_TRACE"), ("LKEHA_CONFIG", "LEKHA_CONFIG"), ("LEKHA_config", "LEKHA_CONFIG"),
    ("LEKHA_SPOOL_DIR", "LEKHA_SPOOL"), ("LEKHA_LOG", "LEKHA_LOGFILE"), ("LEKHA_OUTPUT", "LEKHA_LOGFILE"),
    ("LEKHA_MOD_ENABLE", "DARSHAN_MOD_ENABLE")])
def test_a_misspelt_variable_is_named_once_with_the_one_that_was_meant(name, meant):
    message = copied(**{name: "1"}).done.stderr
    assert f" {name}:" in message and f"{meant}?" in message and message.count("\n") == 1


def test_a_misspelt_name_for_the_log_is_named_though_nothing_is_recorded():
    assert "LEKHA_LOGFILE?" in run("true", env={"LD_PRELOAD": RUNTIME, "LEKHA_LOGFIEL": "run.lekha"}).stderr


def test_the_users_own_variables_get_no_warning():
    words = "ROOT DIR HOME PATH LIB LIBDIR INCLUDE_DIRS VERSION COMPILER MPI_ROOT TEST_BUILD BENCH_LOGS JOBID".split()
    assert not copied(LESS_TERMCAP="", LEVEL_TRACE=1, **{f"LEKHA_{word}": 1 for word in words}).done.stderr


def test_a_misspelt_variable_is_named_once_under_plain_preloading():
    done = run("sh", "-c", "cp in out; cat out", env=preload(LEKHA_TRAEC=1))
    assert done.stderr == "lekha: ignoring LEKHA_TRAEC: no such setting; did you mean LEKHA_TRACE?\n"


def test_an_unknown_key_of_the_file_is_named_with_the_one_that_was_meant():
    lines = copied("TRAEC 1\nLEKHA_CODEC=zlib\nlogfile x\nCOLOUR red\nCLOCK fast\n").done.stderr.splitlines()
    assert [line.split("': ")[1] for line in lines] == [
        "no such setting; did you mean TRACE?", "no such setting; did you mean CODEC?",
        "no such setting in a config file; did you mean the environment variable LEKHA_LOGFILE?", "no such setting",
        "the choices are auto, monotonic"]
