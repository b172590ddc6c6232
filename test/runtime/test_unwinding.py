"""Taking a stack never harms the program, and never gives a wrong name."""
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.profile import Profile, preload, profile, spools
from support.sites import SOURCES, WRITE, label, sites, stacks
from support.tools import BUILD, program, run


def hazards():
    return program(SOURCES + "hazards.c")


def put_from(function, comment):
    return label("hazards.c", ("put", "in put"), (function, comment))


def survive(case):
    log = profile(hazards(), case)
    assert sum(site.calls for site in sites(log, WRITE).values()) == os.path.getsize("out") > 0
    return log


@pytest.mark.parametrize("case, function, comment", [
    ("alternate", "on_signal", "in the handler"), ("small", "in_thread", "in the thread"),
    ("coroutine", "in_coroutine", "in the coroutine"), ("realigned", "realign", "in realign")])
def test_unusual_stacks_have_their_sites(case, function, comment):
    assert list(sites(survive(case), WRITE)) == [put_from(function, comment)]


def test_a_stack_goes_on_through_frames_of_varying_size():
    assert stacks(survive("realigned"), WRITE) == [["put", "realign", "realigned", "main"]]


def test_a_handlers_stack_goes_on_into_the_code_that_it_interrupted():
    (stack,) = stacks(survive("alternate"), WRITE)
    assert stack[:2] == ["put", "on_signal"] and (stack[-2:] == ["alternate", "main"] or os.uname().machine != "x86_64")


def test_signals_may_arrive_at_any_instruction():
    profile(hazards(), "storm")
    log = Profile("run.lekha")
    assert log.total("out", "writes") == os.path.getsize("out")
    assert {tuple(stack[:2]) for stack in stacks(log, WRITE)} == {("put", "storm"), ("put", "on_signal")}


def test_a_damaged_stack_ends_at_the_damage():
    found = stacks(survive("damaged"), WRITE)
    assert all(stack[:2] == ["put", "damage"] and set(stack[2:]) <= {"damaged", None} for stack in found)
    assert ["put", "damage", None] in found


def test_generated_code_gives_an_address():
    log = survive("generated")
    assert stacks(log, WRITE) == [["put", None]]
    assert sum(row["object"] is None and row["offset"] > 0 for row in log.tables["stack_frames"]) == 1


def test_the_loaders_lock_is_not_needed():
    assert set(sites(survive("locked"), WRITE)) == {put_from("locked", "in the child"),
                                                    put_from("locked", "in the parent")}


@pytest.mark.parametrize("case, each", [("plugins", 5), ("unloading", 50)])
def test_libraries_that_take_turns_at_one_address_keep_their_names(case, each):
    for name in "one", "two":
        shutil.copy(program(SOURCES + "plugin.c", "-shared", "-fPIC", f"-DNAME={name}"), f"{name}.so")
    found = sites(survive(case), WRITE)
    assert {name.split()[0]: site.calls for name, site in found.items()} == {"one": each, "two": each}


def test_a_strict_seccomp_filter_is_obeyed():
    assert ["put", "realign", "realigned", "confined", "main"] in stacks(survive("confined"), WRITE)


def test_a_call_that_hangs_has_its_line_and_its_caller():
    os.mkfifo("fifo")
    with subprocess.Popen([hazards(), "hangs"], env={**os.environ, **preload()}) as process:
        while not spools() or "fifo" not in run("lekha-to-csv", "--table", "calls_in_flight", *spools(),
                                                status=None).stdout:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    run(BUILD / "lib/lekha/lekha-pack", *spools())
    log = Profile(Path("run.lekha"))
    assert [log.names[row["site"]] for row in log.tables["calls_in_flight"]] == [
        label("hazards.c", ("read_from", "the read that hangs"), ("hangs", "to the hang"))]
