"""Runs each C test program of this folder."""
from pathlib import Path

import pytest

from support.tools import BUILD, run


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_unit(name):
    done = run(BUILD / "test" / name, status=None)
    assert done.returncode == 0 and "[  PASSED  ]" in done.stderr, done.stdout + done.stderr
