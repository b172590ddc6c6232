"""Bytes go to the file that got them, whatever has become of a descriptor or a path out of our sight."""
import os
from pathlib import Path

import pytest

from support.profile import cases, pick, profile

CLONE_FILES = 0x400


def identity(*arguments, **options):
    return profile(cases("identity", "-ldl", "-Wl,-z,now"), *arguments, **options)


def assert_written_as_on_disk(log, *names):
    assert [log.moved(name)[1] for name in names] == [os.path.getsize(name) for name in names]


@pytest.mark.parametrize("writes", [1, 5000])
def test_a_descriptor_that_is_reopened_unseen_follows_its_new_file(writes):
    log = identity("reopened_unseen", writes)
    assert_written_as_on_disk(log, "first", "second")
    assert any("closed and reused" in text for text in log.notices("unseen"))


def test_a_pipe_that_is_replaced_unseen_does_not_hide_the_file():
    assert_written_as_on_disk(identity("pipe_replaced_unseen"), "second")


def test_a_stream_that_is_reopened_unseen_follows_its_new_file():
    assert_written_as_on_disk(identity("stream_reopened_unseen"), "first", "second")


def test_a_file_that_is_renamed_while_open_keeps_its_name_and_gets_no_notice():
    log = identity("renamed_while_open")
    assert log.moved("first") == (0, 510) and not log.rows("posix", "second") and not log.tables["notices"]


@pytest.mark.parametrize("how", ["unshare", "syscall"])
def test_one_number_may_be_two_files_in_threads_with_their_own_tables(how):
    assert_written_as_on_disk(identity("private_table", how), "first", "second")


@pytest.mark.parametrize("first_use", ["fstat", "read", "close"])
@pytest.mark.parametrize("target", ["other", "moved"])
def test_a_path_that_has_just_become_a_link_gets_its_true_name(target, first_use):
    Path("path").write_bytes(bytes(10))
    Path("target").write_bytes(bytes(500))
    log = identity("becomes_link", target, first_use, trace=True)
    for name, size in [("path", 10), ("target", os.path.getsize("target"))]:
        assert pick(log.row("posix", name), "opens", "closes", "stats", "bytes_read") == \
            (1, 1, 1 + (first_use == "fstat"), 0 if first_use == "close" else size)
        assert sum(event["operation"] == 2 for event in log.rows("trace", name)) == 1


def test_a_relative_path_follows_an_unseen_change_of_folder():
    for folder, size in [("a", 10), ("b", 500)]:
        os.mkdir(folder)
        Path(folder, "data").write_bytes(bytes(size))
    log = identity("same_path_elsewhere")
    assert [pick(log.row("posix", f"{folder}/data"), "opens", "stats", "bytes_read") for folder in "ab"] == \
        [(2, 4, 20), (2, 4, 1000)]


def test_a_file_system_in_user_space_is_counted_under_the_paths_that_were_opened():
    script = '"$0" write_to /burst/a && "$0" write_to /burst/b'
    log = profile("sh", "-c", script, cases("identity", "-ldl", "-Wl,-z,now"), trace=True,
                  env={"LD_PRELOAD": cases("user_space_fs", "-shared", "-fPIC", "-ldl")})
    for name in "/burst/a", "/burst/b":
        assert log.transfers(name) == [("w", 4096 * i, 4096) for i in range(16)]
        assert pick(log.row("posix", name), "opens", "closes") == (1, 1)


@pytest.mark.parametrize("flags", [0, CLONE_FILES])
def test_children_that_share_memory_and_thread_local_data_neither_hang_nor_mix_their_files(flags):
    log = identity("clone_sharing_memory", flags)
    assert_written_as_on_disk(log, *(who + letter for who in "abc" for letter in "abcdefghijklmnopqrstuvwxyz"))


def test_a_forked_child_keeps_the_descriptors_of_a_file_system_in_user_space():
    log = identity("child_writes_to", "/burst/a", trace=True,
                   env={"LD_PRELOAD": cases("user_space_fs", "-shared", "-fPIC", "-ldl")})
    assert log.transfers("/burst/a") == [("w", 0, 100), ("w", 100, 500)] and log.moved("/burst/a") == (0, 600)


@pytest.mark.parametrize("how", ["rename", "unlink"])
def test_a_file_that_loses_its_name_before_the_first_read_is_counted_under_that_name(how):
    Path("path").write_bytes(bytes(10))
    assert pick(identity("loses_name_after_open", how).row("posix", "path"), "opens", "bytes_read") == (2, 10)


def test_a_library_that_was_just_searched_may_replace_a_busy_descriptor():
    assert_written_as_on_disk(identity("reopened_unseen_late", "looked_up_late"), "first", "second")


def test_a_replacement_just_before_the_close_gets_its_notice():
    assert any("closed and reused" in text for text in identity("reopened_unseen_late", "early").notices("unseen"))


def test_a_read_that_outlasts_its_descriptor_leaves_the_next_file_of_that_number_alone():
    log = identity("closed_under_a_blocked_read", trace=True)
    assert log.transfers("second") == [("w", 0, 10)] and log.moved("fifo") == (100, 100)
