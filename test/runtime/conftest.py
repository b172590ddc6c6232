"""Fixtures for the tests of the runtime."""
from pathlib import Path

import pytest


@pytest.fixture
def lines():
    """The file `in`: 100 lines of 10 bytes."""
    Path("in").write_text("".join(f"{number:09}\n" for number in range(100)))
