"""Asynchronous I/O counts when its result is known, and what cannot be followed is said."""
import os

import pytest

from support.profile import cases, profile


def asynchronous(*words):
    return profile(cases("async", "-laio", "-luring"), *words, trace=True)


def test_posix_aio_counts_and_its_time_covers_the_calls_within_it():
    log = asynchronous("posix_aio")
    assert log.transfers("out") == [("w", 5000, 10), ("w", 0, 4096), ("r", 5000, 10)]
    assert log.row("posix", "out")["f_write_time"] >= log.row("posix", "out")["f_max_write_time"] >= 0.3


def test_libaio_counts_what_was_moved_and_owns_up_to_the_rest():
    log = asynchronous("libaio")
    assert log.transfers("out") == [("w", 4096, 4096), ("r", 8000, 192)]
    assert [text.split()[:2] for text in log.notices("unseen")] == [["1", "asynchronous"]]


@pytest.mark.parametrize("variant", [[], ["registered"]])
def test_liburing_counts(variant):
    log = asynchronous("liburing", *variant)
    assert sorted(log.transfers("out")) == [("w", 4096 * number, 4096) for number in range(100)]
    assert log.moved("out") == (0, os.path.getsize("out")) and not log.tables["notices"]


def test_raw_io_uring_gets_a_notice():
    (notice,) = asynchronous("raw_uring").notices("unseen")
    assert "io_uring" in notice


def test_a_statically_linked_liburing_gets_a_notice():
    (notice,) = profile(cases("async", "-laio", "-l:liburing.a"), "liburing").notices("unseen")
    assert "io_uring" in notice
