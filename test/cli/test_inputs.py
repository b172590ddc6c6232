"""Folders, archives, compressed files and pipes as inputs."""
import bz2
import gzip
import io
import lzma
import os
import random
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
import zstandard

from support import native
from support.pieces import column, merge, piece, written
from support.tools import BUILD, run

PACKERS = dict(plain=bytes, gzip=gzip.compress, bzip2=bz2.compress, xz=lzma.compress, zstd=zstandard.compress)
PROFILE = ('1 templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute>'
           '<name>Executable</name><value>/bin/{}</value></attribute></metadata>\n'
           '"main" {} 0 10 10 0 GROUP="TAU_DEFAULT"\n0 aggregates\n')


def log(size, events=0):
    """A job of its own that wrote `size` bytes. All start together, so they stay in the order of reading."""
    tables, chance = piece(run=size, size=size), random.Random(size)
    tables["trace"] = [dict(tables["trace"][0], start=chance.random(), end=chance.random()) for _ in range(events)]
    return native.write("made", tables).read_bytes()


def tar(members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return path


def sizes(tables):
    return column(tables["posix"], "bytes_written")


def test_a_folder_is_read_in_natural_order_past_its_strays():
    for size, name in enumerate(["a/run2", "a/run10", "b9", "b10/deep/x", "c.gz"], 1):
        save(f"logs/{name}", gzip.compress(log(size)) if name.endswith(".gz") else log(size))
    strays = {"README": b"words\n", "empty": b"", "notes.xz": lzma.compress(b"words\n" * 10**5), "zeros": bytes(9000),
              ".lekha-0.partial": log(9)[:200]}
    for name, content in strays.items():
        save(f"logs/{name}", content)
    os.mkfifo("logs/pipe")
    os.symlink("nowhere", "logs/dangling")
    os.symlink("..", "logs/a/loop")
    out = merge("logs/")
    assert sizes(out) == [1, 2, 3, 4, 5]
    assert {line.split(": ")[1] for line in out["said"].splitlines() if "skipped" in line} == {
        f"logs/{name}" for name in [*strays, "pipe", "dangling", "a/loop"]}


def test_many_strays_do_not_hide_a_warning():
    for number in range(150):
        save(f"logs/{number}.txt", b"words")
    save("logs/a", log(1))
    save("logs/b", log(1))
    said = run("lekha-parser", "logs").stderr
    assert "logs: skipped 130 more files" in said and "logs/b repeats" in said


@pytest.mark.parametrize("packer", PACKERS)
def test_logs_and_tars_are_read_under_any_compression_from_files_and_pipes(packer):
    for content, expected in ((log(1, 9000), [1]), (tar({"./a": log(1, 9000), "x.txt": b"hi", "d/b": log(2)}), [1, 2])):
        packed = PACKERS[packer](content)
        assert sizes(merge(save("input", packed))) == expected
        out = merge("-", input=packed, text=False)
        assert (sizes(out), len(out["trace"])) == (expected, 9000)


def test_a_zip_is_read_with_names_beyond_ascii_and_archives_inside():
    inner = gzip.compress(tar({"b.gz": gzip.compress(log(2, 9000))}))
    save("all.zip", zipped({"résumé.txt": b"words", "é/a": log(1), "inner.tgz": inner}))
    out = merge("all.zip", env={"LC_ALL": "C"})
    assert sizes(out) == [1, 2] and "all.zip/résumé.txt: skipped" in out["said"]


def test_standard_input_may_be_a_file_and_a_pipe_may_have_a_name():
    with open(save("a", log(1))) as file:
        assert sizes(merge("-", stdin=file)) == [1]
    assert sizes(merge("/dev/stdin", input=log(2), text=False)) == [2]


@pytest.mark.parametrize("content, reason", [(b"", "empty"), (b"words", "is none of them"), (tar({}), "not a log"),
                                             (tar({"x": b"words"}), "no logs found"),
                                             (gzip.compress(b"x"), "no logs found")])
def test_an_input_without_a_log_is_refused(content, reason):
    assert reason in run("lekha-merge", "-o", "out", save("input", content), status=1).stderr


def test_an_empty_folder_and_an_endless_stream_are_refused():
    os.mkdir("empty")
    assert "empty: no logs found" in run("lekha-merge", "-o", "out", "empty", status=1).stderr
    assert "not a log" in run("lekha-merge", "-o", "out", "/dev/zero", status=1, timeout=20).stderr


def test_an_error_in_one_log_of_an_archive_does_not_stop_the_others():
    newer = native.write("newer", piece(), version=(9, 0)).read_bytes()
    out = merge("-k", save("t", tar({"a": log(1), "new": newer, "cut": log(2)[:-30], "d": log(4)})), status=3)
    assert sizes(out) == [1, 2, 4] and "t/new: the log has format version 9" in out["said"] and "t/cut: " in out["said"]


def test_a_damaged_header_in_a_tar_loses_one_member():
    first = tar({"a": log(1)}).rstrip(b"\0")
    whole = bytearray(tar({"a": log(1), "b": log(2), "c": log(3)}))
    whole[-(-len(first) // 512) * 512 + 1] ^= 1
    out = merge("-k", save("t", whole), status=3)
    assert sizes(out) == [1, 3] and out["said"].count("a member is lost") == 1


@pytest.mark.parametrize("packer", ["plain", "gzip"])
def test_a_cut_archive_yields_what_came_before_the_cut(packer):
    packed = PACKERS[packer](tar({"a": log(1), "b": log(2, 20000), "c": log(4)}))
    out = merge("-k", save("t", packed[:len(packed) * 3 // 4]), status=3)
    assert sizes(out) == [1, 2] and 0 < len(out["trace"]) < 20000 and "t/b: cannot be unpacked" in out["said"]


@pytest.mark.parametrize("name", [None, "p/profile.0.0.0"])
def test_an_alteration_that_only_gzip_can_tell_is_reported(name):
    profile = PROFILE.format("app", 1234).encode()
    packed = gzip.compress(tar({name: profile}) if name else profile, compresslevel=0)
    assert merge(save("intact", packed))["said"] == ""
    out = merge("-k", save("altered", packed.replace(b"1234", b"1235")), status=3)
    assert "fails its gzip checksum" in out["said"]


def test_folders_of_profiles_in_an_archive_are_components_and_leave_nothing_behind():
    os.mkdir("scratch")
    runs = ("run/b/", "second", 2), ("run/a/MULTI__TIME/", "first", 1), ("", "top", 3)
    members = {f"{folder}profile.{rank}.0.0": PROFILE.format(program, calls).encode()
               for rank in (1, 0) for folder, program, calls in runs}
    out = merge(save("t", tar(members | {"run/log": log(5)})), env={"TMPDIR": "scratch"})
    assert column(out["jobs"], "component", "nprocs") == [("top", 2), ("first", 2), ("second", 2), ("app", 1)]
    assert column(out["tau_timers"], "job", "calls") == [(0, 3)] * 2 + [(1, 1)] * 2 + [(2, 2)] * 2
    assert os.listdir("scratch") == []


def test_nothing_is_unpacked_by_its_stored_path():
    os.makedirs("tmp/scratch")
    profile = PROFILE.format("app", 1).encode()
    save("t", tar({"../../escaped": log(1), f"{os.getcwd()}/absolute/profile.0.0.0": profile, "link": os.getcwd(),
                   "link/profile.0.0.0": PROFILE.format("app", 2).encode(),
                   "../../profile.0.0.0": PROFILE.format("app", 3).encode()}))
    before = set(Path().rglob("*"))
    out = merge("t", env={"TMPDIR": "tmp/scratch"})
    assert len(out["jobs"]) == 4 and set(Path().rglob("*")) == before | {Path("out.lekha")}


def test_archives_nest_four_deep():
    content = log(1)
    for _ in range(4):
        content = zipped({"inner": content})
    assert written(merge(save("four", content))) == 1
    save("five", zipped({"inner": content}))
    assert "nested over 4 deep" in run("lekha-merge", "-o", "out", "five", status=1).stderr


def test_a_member_that_expands_past_the_limit_is_refused():
    save("large.zst", zstandard.compress(log(1)) + zstandard.compress(bytes(1 << 20)) * 400)
    assert "expands to over" in run("lekha-merge", "-o", "out", "large.zst", status=1).stderr


def test_a_plain_log_does_not_load_libarchive():
    save("a", log(1))
    save("a.gz", gzip.compress(log(1)))
    loads = [b"libarchive" in run("lekha-merge", "-o", "out", name, env={"LD_DEBUG": "files"}, text=False).stderr
             for name in ("a", "a.gz")]
    assert loads == [False, True]


def test_any_command_opens_many_logs_as_one_and_reports_their_damage():
    newer = native.write("newer", piece(), version=(9, 0)).read_bytes()
    save("one/a", log(1))
    save("one/README", b"words")
    save("many.tar", tar({"a": log(1), "new": newer, "cut": log(2)[:-30], "again": log(1)}))
    done = run("lekha-parser", "--total", "one")
    assert "total_POSIX_BYTES_WRITTEN: 1\n" in done.stdout and "one/README: skipped" in done.stderr
    done = run("lekha-parser", "--total", "many.tar", status=3)
    assert "total_POSIX_BYTES_WRITTEN: 3\n" in done.stdout
    assert all(part in done.stderr for part in ("many.tar/cut: ", "many.tar/new: ", "many.tar/again repeats"))
    assert "format version 9" in run("lekha-parser", save("bad.tar", tar({"new": newer})), status=1).stderr


def test_if_libarchive_cannot_be_loaded_only_archives_are_refused():
    soname, = set(re.findall(rb"libarchive\.so[.\d]*", (BUILD / "bin/lekha-convert").read_bytes()))
    save(f"broken/{soname.decode()}", b"no library")
    for name, content in dict(a=log(1), b=b"notes", c=gzip.compress(log(2)), d=tar({"a": log(3)})).items():
        save(f"in/{name}", content)
    said = run("lekha-convert", "in", "out", status=3, env={"LD_LIBRARY_PATH": "broken"}).stderr
    assert sizes(native.read("out")) == [1]
    assert re.findall(r"in/(.): .*cannot be loaded", said) == ["c", "d"] and "in/b: skipped" in said
