"""ThreadSanitizer and Valgrind find the program's own faults, and none of the runtime's making."""
import pytest

from support.profile import profile
from support.tools import program

VALGRIND = ("valgrind", "-q", "--error-exitcode=9")


def checked(*flags):
    return program("test/runtime/programs/checked.c", "-gdwarf-4", *flags, compiler="gcc")


@pytest.mark.parametrize("flags", [(), ("-static-libtsan",)], ids=str)
def test_threads_that_use_the_same_names_do_not_race(flags):
    sanitized = checked("-fsanitize=thread", *flags)
    log = profile(sanitized, "shared_names")
    assert not log.done.stderr and [log.moved(f"out{i}") for i in range(20)] == [(0, 4 * 5)] * 20
    assert "data race" in profile(sanitized, "race", log="race.lekha", status=None).done.stderr


def test_taking_a_stack_is_no_error_of_memory():
    log = profile(*VALGRIND, checked(), "uninitialised_stack")
    assert not log.done.stderr and log.moved("out") == (0, 5) and log.tables["site_calls"]
    errors = profile(*VALGRIND, checked(), "uninitialised_write", log="fault.lekha", status=9).done.stderr
    assert errors.count("Syscall param") == errors.count("write(buf) points to uninitialised") == 1
