"""The interpreters whose frames are tested. LEKHA_TEST_PYTHONS may name more, separated by spaces."""
import os

import pytest

from support import newer

DEBIAN = "/usr/bin/python3"
each_python = pytest.mark.parametrize("python", [
    pytest.param(DEBIAN, id="debian"),
    pytest.param(f"{newer.PREFIX}/bin/python3", id="newest", marks=[newer.needs_newer]),
    *os.environ.get("LEKHA_TEST_PYTHONS", "").split()])
