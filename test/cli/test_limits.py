"""At each limit of docs/limits.md a command works; past it, it says so within 1 GiB. Each takes under a second
of CPU time, and gets two, as a busy machine charges more."""
import bz2
import struct
import subprocess
from pathlib import Path

import pytest
import zstandard

from fuzz import seeds
from fuzz.commands import MODES, bounded, fault, words
from support import darshan, exports, native, pieces
from support.darshan import FILE, column, record
from support.tools import run

MIB = 1 << 20
POSIX = {"POSIX": (4, record()[0])}


def converted(path, status=0):
    message = bounded("lekha-convert", path, "out", status=status).stderr
    return message if status else native.read("out")


def names(count, size):
    return [dict(id=number, name="n" * size) for number in range(count)]


def test_a_name_in_a_darshan_log_may_have_a_mebibyte():
    assert column(converted(darshan.build(POSIX, names={FILE: "n" * MIB}))["names"], "name") == ["n" * MIB]
    assert "limit of 1 MiB" in converted(darshan.build(POSIX, names={FILE: "n" * (MIB + 1)}), 3)


def test_a_row_may_have_24_mebibytes_of_text():
    assert converted(native.write("in", dict(names=names(1, 24 * MIB)), codec=3))["names"] == names(1, 24 * MIB)
    assert "over 24 MiB" in converted(native.write("in", dict(names=names(1, 33 * MIB)), codec=3), 1)


@pytest.mark.parametrize("table, rows", [("trace", 1 << 16), ("apxc", (1 << 22) // len(native.TABLES["apxc"].columns))])
def test_a_chunk_has_so_many_rows_and_fields(table, rows):
    bounded("lekha-convert", native.write("in", {table: [dict(job=0)] * rows}, chunk_rows=rows), "out")
    assert native.row_count("out", table) == rows
    assert "past the limit of" in converted(native.write("in", {table: [dict(job=0)] * (rows + 1)}, chunk_rows=MIB), 3)


def test_a_chunk_has_64_mebibytes():
    framing = len(native.encode(native.TABLES["names"].columns, names(1, 0)))
    for extra, status in (0, 0), (1, 3):
        native.write("in", pieces.piece() | dict(names=names(1, 64 * MIB - framing + extra)), codec=3)
        assert ("limit of 64 MiB" in bounded("lekha-report", "--brief", "in", status=status).stderr) == bool(extra)


def test_a_catalog_may_expand_only_so_far():
    for count, status in (15, 0), (24, 1):
        native.write("in", pieces.piece() | dict(names=names(count, 16 * MIB)), codec=3, chunk_rows=1)
        message = bounded("lekha-report", "--brief", "in", status=status).stderr
    assert "limit of 256 MiB plus 2000 times its size" in message


def test_no_log_that_we_write_is_past_that_limit():
    long = "n" * 4 * MIB
    for part in range(2):
        native.write(f"{part}", pieces.piece(run=part) | dict(names=[dict(id=100 * part + number, name=long)
                                                                     for number in range(42)]), codec=3, chunk_rows=1)
    run("lekha-merge", "-o", "out", "0", "1")
    run("lekha-report", "--brief", "out")


def test_a_darshan_log_may_expand_only_so_far():
    stream = bz2.compress(bytes(704 * 6000))  # 4 MB of records in 50 bytes.
    for count, status in (15, 0), (500, 1):
        data = bytearray(darshan.build({"POSIX": (4, b"")}, codec=darshan.BZIP2).read_bytes())
        at, _ = struct.unpack_from("<2Q", data, 64)
        struct.pack_into("<Q", data, 72, count * len(stream))
        Path("in").write_bytes(data[:at] + stream * count)
        message = bounded("lekha-parser", "--total", "in", status=status).stderr
    assert "64 MiB plus 10,000 times its size" in message


def test_a_member_of_an_archive_may_expand_only_so_far():
    head, block = native.write("log", pieces.piece()).read_bytes(), zstandard.compress(bytes(MIB))
    for mib, status in (255, 3), (4000, 1):  # The zeros after the log are damage.
        Path("in").write_bytes(zstandard.compress(head) + block * mib)
        assert ("the limit for an archive" in converted("in", status)) == (status == 1)


def test_archives_in_archives_may_expand_only_so_far():
    packed = native.write("log", pieces.piece()).read_bytes()[:8]
    for _ in range(4):
        packed = seeds.zipped({f"{number}": packed for number in range(30)})
    Path("in").write_bytes(packed)
    assert "the limit for its size" in converted("in", 3)


def test_a_job_may_have_as_many_ranks_as_mpi_can_number():
    most = 2 ** 31 - 1
    tables = converted(darshan.build({"POSIX": (4, record(rank=most - 1)[0])}, nprocs=most))
    assert (column(tables["jobs"], "nprocs"), column(tables["posix"], "rank")) == ([most], [most - 1])
    assert f"1 to {most}" in converted(darshan.build(POSIX, nprocs=most + 1), 3)


def test_a_listed_heatmap_has_a_million_bins():
    tables = pieces.piece()
    for bins, status in (MIB, 0), (MIB + 1, 3):
        tables["heatmap"][0]["bins"] = bins
        done = bounded("lekha-parser", native.write("in", tables), status=status, text=False)
        assert done.stdout.count(b"\tHEATMAP_WRITE_BIN_") == (0 if status else MIB)
    assert b"more than 1048576 bins" in done.stderr


def test_a_merged_tau_profile_has_256_metrics():
    for count, status in (256, 0), (257, 3):
        Path("in").write_text(seeds.MERGED_XML.replace('metrics="0 "', f'metrics="{"0 " * count}"')
                              .replace(" 30 70\n", " 30 70" * count + "\n"))
        result = converted("in", status)
    assert "more than 256 metrics" in result


@pytest.mark.parametrize("mode", MODES)
def test_a_small_log_that_claims_huge_sizes_costs_little(mode):
    huge = 2 ** 31 - 2
    darshan.build({"POSIX": (4, record(rank=huge - 1)[0]), "DXT_POSIX": (1, darshan.trace([(0, 1, 0.0, 1e9)], [])),
                   "APMPI": (1, darshan.lead("APMPI") + record("APMPI", 1)[0])}, "darshan", nprocs=huge)
    exports.write_profile(f"tau/profile.{huge}.{huge}.{huge}", seeds.TIMERS, seeds.EVENTS)
    sizes = "nprocs rank bins bin frame thread stripe_count num_stripes destination size depth server servers".split()
    seeds.every_table("native", lambda name, value: huge if name in sizes else 1e9 if name == "run_time" else value)
    for source in ("darshan", "tau", "native"):
        assert not fault(mode, source, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("mode", MODES)
def test_every_command_refuses_what_is_past_a_limit(mode):
    packed = b"3.41"
    for _ in range(6):
        packed = seeds.zipped({"inner": packed})
    Path("in").write_bytes(packed)
    assert "nested over 4 deep" in bounded(*words(mode, "in"), status=1).stderr


def warnings(config="", **settings):
    Path("config").write_text(config)
    said = bounded("lekha-run", "-o", "out", "true", env=dict(settings, LEKHA_CONFIG="config")).stderr
    return [line for line in said.splitlines() if "ignoring" in line]


@pytest.mark.parametrize("setting, most, limit", [
    (lambda size: dict(config="#" * size), 32 << 10, "over 32 KiB"),
    (lambda count: dict(config="NAME_EXCLUDE a *\n" * count), 64, "limit of 64 filters"),
    (lambda size: dict(LEKHA_COMPONENT="c" * size), 4095, "limit of 4,095 bytes"),
    (lambda depth: dict(DARSHAN_APP_EXCLUDE="(" * depth + "a" + ")" * depth), 4, "at most 4 deep"),
    (lambda depth: dict(DARSHAN_APP_EXCLUDE="(" * depth + "a" + "){255}" * depth), 1, "65,536 atoms"),
], ids=["file", "filters", "variable", "groups", "repeats"])
def test_a_setting_past_its_limit_is_ignored_with_a_warning(setting, most, limit):
    assert warnings(**setting(most)) == []
    (warning,) = warnings(**setting(most + 1))
    assert limit in warning


def test_nested_counts_do_not_stall_the_program():
    assert len(warnings(DARSHAN_APP_EXCLUDE="((((a{255}){255}){255}){255}){255}")) == 1


def test_a_wish_for_what_is_not_recorded_gets_a_warning():
    assert warnings(DARSHAN_MOD_ENABLE="*") == warnings(DARSHAN_MOD_DISABLE="LUSTRE") == []
    modules, ldms = warnings(DARSHAN_MOD_ENABLE="DXT_POSIX,DFS,DAOS", DARSHAN_LDMS_ENABLE=1)
    assert "'DFS DAOS'" in modules and "LDMS" in ldms
