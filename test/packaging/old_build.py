"""The commands that gcc 7.5 built, on glibc 2.28. Only `make check-old-system` runs this file."""
import os

import pytest

from support.building import COMMANDS
from support.old_system import container, old_program
from support.tools import BUILD, run


def run_there(name, *arguments):
    return run(*container(), BUILD / "bin" / name, *arguments).stdout


@pytest.mark.parametrize("name", [name for name in COMMANDS if "otf" not in name])
def test_a_command_starts(name):
    assert run_there(name, "--help").startswith(f"Usage: {name} ")


def test_a_run_is_recorded_converted_and_reported():
    run_there("lekha-run", "--trace", "-o", "run.lekha", old_program(), "write")
    run_there("lekha-convert", "run.lekha", "run.darshan")
    run("tar", "czf", "logs.tgz", "run.darshan")
    for log in "run.lekha", "logs.tgz":
        assert f"POSIX_BYTES_WRITTEN\t5\t{os.path.abspath('out')}\t" in run_there("lekha-parser", log)
    assert "12 B" in run_there("lekha-report", "run.lekha")
    run_there("lekha-to-h5", "-o", "run.h5", "run.lekha")
    assert "posix" in run("h5ls", "-r", "run.h5").stdout
