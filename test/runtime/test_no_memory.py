"""Each allocation of a command fails in turn. This is no test of test/cli, since sanitizers have their own malloc."""
import itertools

import pytest

from support import native, pieces
from support.tools import program, run


@pytest.mark.parametrize("command", ["lekha-parser --all --file-list-detailed", "lekha-dxt-parser", "lekha-report",
                                     "lekha-to-csv"])
def test_a_command_without_memory_says_so_or_loses_nothing(command):
    native.write("in", pieces.piece((0, 1)))
    preload = program("test/runtime/programs/failing_malloc.c", "-shared", "-fPIC")
    whole = run(*command.split(), "in").stdout
    for number in itertools.count():
        done = run(*command.split(), "in", env=dict(LD_PRELOAD=preload, FAIL_AT=number), status=None)
        if "FAILING" not in done.stderr:
            break
        assert done.stdout == whole if done.returncode == 0 else done.returncode > 0 and "memory" in done.stderr, done
    assert number > 10
