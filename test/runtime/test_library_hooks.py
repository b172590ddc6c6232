"""The wrappers of dlsym and getenv change nothing for a name that is not MPI's or HDF5's."""
from support.profile import profile
from support.tools import program, run


def test_getenv_works_in_an_ifunc_resolver_and_rtld_next_starts_from_its_caller():
    source, given = "test/runtime/programs/early_lookups.c", {"GIVEN": "value"}
    command = program(source, program(source, "-DLIBRARY", "-shared", "-fPIC", "-Wl,-z,now"))
    found = profile(command, env=given).done.stdout
    assert found == run(command, env=given).stdout and found.endswith("/libc.so.6 value\n")
