"""What every command promises."""
import re

import pytest

from support.tools import BUILD, ROOT, run

VERSION = re.search(r'LEKHA_VERSION "(.*)"', (ROOT / "include/lekha/version.h").read_text()).group(1)


@pytest.mark.parametrize("name", sorted(path.name for path in (BUILD / "bin").iterdir()))
def test_every_command_has_help_with_an_example_and_a_version(name):
    text = run(name, "--help").stdout
    assert text.startswith(f"Usage: {name} ")
    assert name in text.split("\nExample:\n")[1]
    assert run(name, "--version").stdout == f"{name} {VERSION}\n"
    assert "--no-such-option" in run(name, "--no-such-option", status=2).stderr
