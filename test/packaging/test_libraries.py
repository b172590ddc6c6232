"""What programs that were linked against a release rely on."""
import re

import pytest

from support.building import VERSION, exports
from support.tools import BUILD, ROOT, run

each_library = pytest.mark.parametrize("name", ["liblekha", "liblekha-log"])


@each_library
def test_a_library_exports_its_list_and_nothing_else(name):
    """After adding a function or a wrapper, run `make exports`. Removing a name breaks programs."""
    assert exports(BUILD / f"lib/{name}.so") == set((ROOT / f"test/data/{name}.exports").read_text().split())


@each_library
def test_a_library_is_reached_through_its_soname(name):
    assert str((BUILD / f"lib/{name}.so").readlink()) == f"{name}.so.0"
    assert str((BUILD / f"lib/{name}.so.0").readlink()) == f"{name}.so.{VERSION}"
    assert re.findall(r"SONAME.*\[(.*)\]", run("readelf", "-d", BUILD / f"lib/{name}.so").stdout) == [f"{name}.so.0"]
