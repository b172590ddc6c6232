"""No row comes from a damaged part of a Darshan log, and the damage is named."""
import random
import struct
import zlib

import pytest

from support import darshan
from support.darshan import BZIP2, FILE, PACK, PLAIN, ZLIB, build, column, heatmap, lustre, record, tables, trace, words
from support.tools import run

RECORDS = [record(rank=rank, base=1000 * rank + 1)[0] for rank in range(4)]
STDIO = {"STDIO": (2, record("STDIO", 2)[0])}


def spoil(log, at, mask=0x10):
    data = bytearray(log.read_bytes())
    data[at] ^= mask
    log.write_bytes(data)
    return log


def spoil_stream(log, stored):
    """Alters the end of the stream, so that all of its content comes out before its check fails."""
    return spoil(log, log.read_bytes().index(stored) + len(stored) - 2)


@pytest.mark.parametrize("codec", [ZLIB, BZIP2])
@pytest.mark.parametrize("rank", range(4))
def test_a_damaged_stream_costs_only_its_own_records(rank, codec):
    log = spoil_stream(build({"POSIX": (4, RECORDS), **STDIO}, codec=codec), PACK[codec](RECORDS[rank]))
    read, messages = tables(log, status=3)
    assert column(read["posix"], "rank") == [other for other in range(4) if other != rank]
    assert len(read["stdio"]) == 1
    assert "the POSIX module is damaged" in messages
    assert column(read["notices"], "kind") == ["damaged"]


def test_a_stream_that_begins_inside_a_record_is_not_taken_for_records():
    data = b"".join(RECORDS)
    streams = [data[:712], data[712:1416], data[1416:2120], data[2120:]]
    read, _ = tables(spoil_stream(build({"POSIX": (4, streams)}), zlib.compress(streams[1])), status=3)
    assert column(read["posix"], "rank") == [0]


def test_no_event_of_a_long_stream_is_delivered_before_its_check():
    long = trace([], [])[:-16] + words("<", 500_000, 0) + bytes(32 * 500_000)
    log = build({"DXT_POSIX": (1, [long, trace([(1, 2, 3.0, 4.0)], [], rank=1, host="good")])})
    read, _ = tables(spoil_stream(log, zlib.compress(long)), status=3)
    assert column(read["trace"], "rank") == column(read["dxt_records"], "rank") == [1]
    assert column(read["processes"], "host") == [None, "good", None, None]


def test_a_converted_darshan_log_marks_the_damaged_module_as_incomplete():
    log = spoil_stream(build({"POSIX": (4, RECORDS), **STDIO}), zlib.compress(RECORDS[1]))
    run("lekha-convert", log, "direct.darshan", status=3)
    run("lekha-convert", log, "between.lekha", status=3)
    run("lekha-convert", "between.lekha", "later.darshan")
    for path in ("direct.darshan", "later.darshan"):
        parts = darshan.take_apart(path)
        assert (parts.partial, parts.modules["POSIX"][1]) == ({"POSIX"}, RECORDS[0] + RECORDS[2] + RECORDS[3])


def test_records_outlive_a_damaged_job_and_damaged_names():
    log = build({"POSIX": (4, RECORDS[:3])})
    names_at, = struct.unpack_from("<Q", log.read_bytes(), 32)
    read, messages = tables(spoil(spoil(log, 1340), names_at + 9), status=3)
    assert (len(read["posix"]), read["names"], column(read["jobs"], "nprocs", "command")) == (3, [], [(3, None)])
    assert "the job region is damaged" in messages and "the name region is damaged" in messages


@pytest.mark.parametrize("module, version, data", [
    ("DXT_POSIX", 1, trace([], [])[:-16] + words("<", 1 << 59, 1 << 59)),
    ("DXT_POSIX", 1, trace([], [])[:-16] + words("<", -1, 1)),
    ("DXT_MPIIO", 2, trace([(0, 1, 0.0, 1.0)] * 2, [])[:-1]),
    ("HEATMAP", 1, words("<", FILE, 0, 0.1, 1 << 60, 0, 0)),
    ("HEATMAP", 1, heatmap([1, 2], [3, 4])[:-8]),
    ("LUSTRE", 1, words("<", FILE, 0, 1, 1, 1, 1, -2)),
    ("LUSTRE", 2, words("<", FILE, 0, 1 << 40, 0)),
    ("LUSTRE", 2, lustre([(1, 1 << 62, 0, 0, 0, -1, 0, "")], [1])),
    ("MDHIM", 1, words("<", FILE, 0, 0, 0, 0, 0, 1 << 61, 0, 0, 0, 0, 0)),
    ("POSIX", 4, record(rank=4)[0]),
    ("POSIX", 4, record(rank=-2)[0]),
    ("POSIX", 5, RECORDS[0]),
    ("POSIX", 0, RECORDS[0]),
    ("POSIX", 3, b"".join(RECORDS)),
    ("DXT_POSIX", 1, trace([(0, 1, 0.0, 1.0, 9)] * 3, [])),
], ids=lambda value: "" if isinstance(value, bytes) else None)
def test_a_size_a_rank_or_a_version_that_cannot_be_right_is_damage(module, version, data):
    read, messages = tables(build({module: (version, data), **STDIO}), status=3)
    assert f"the {module} module" in messages
    assert set(read) - {"jobs", "processes", "names", "mounts", "metadata", "modules", "notices"} == {"stdio"}


@pytest.mark.parametrize("codec", [ZLIB, PLAIN])
def test_a_cut_log_gives_its_whole_records_and_says_so(codec):
    log = build({"POSIX": (4, RECORDS)}, codec=codec)
    data, sizes = log.read_bytes(), [len(PACK[codec](each)) for each in RECORDS]
    for lost in range(4):
        for cut in (sum(sizes[4 - lost:]) + 1, sum(sizes[3 - lost:])):
            log.write_bytes(data[:-cut])
            read, messages = tables(log, status=3)
            assert column(read["posix"], "rank") == list(range(3 - lost))
            assert "the POSIX module is cut off" in messages


@pytest.mark.parametrize("size, message", [(20, "header is cut off"), (1327, "header is cut off"),
                                           (1340, "neither its job")])
def test_a_log_of_which_nothing_is_left_is_refused_with_the_reason(size, message, tmp_path):
    log = build(STDIO)
    log.write_bytes(log.read_bytes()[:size])
    assert message in run("lekha-convert", log, "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_module_that_the_header_lost_is_missed():
    log = build({"POSIX": (4, RECORDS), **STDIO})
    data = log.read_bytes()
    log.write_bytes(data[:72] + bytes(8) + data[80:])
    assert "the header does not account for bytes" in tables(log, status=3)[1]


@pytest.mark.parametrize("member", range(3))
def test_a_damaged_member_of_an_old_log_costs_only_its_own_records(member):
    log, streams = darshan.build_old("2.05", [darshan.old_record("2.05", ">", rank)[0] for rank in range(3)])
    read, messages = tables(spoil_stream(log, streams[member]), status=3)
    assert column(read["posix"], "rank") == [rank for rank in range(3) if rank != member]
    assert column(read["jobs"], "uid") == [1000 if member else None]
    assert "the log is damaged" in messages


@pytest.mark.parametrize("codec", [ZLIB, BZIP2])
def test_one_altered_byte_never_gives_a_wrong_row_or_a_silent_loss(codec):
    modules = {"POSIX": (4, RECORDS), "LUSTRE": (2, lustre([(1, 2, 0, 0, 0, -1, 0, "p")], [1, 2])), **STDIO,
               "DXT_POSIX": (1, [trace([(0, 1, 0.0, 1.0)], [(2, 3, 1.0, 2.0)], rank=rank) for rank in range(2)]),
               "HEATMAP": (1, heatmap([1, 2], [3, 4]))}
    clean, _ = tables(build(modules, codec=codec))
    data, chance = build(modules, codec=codec).read_bytes(), random.Random(codec)
    in_use = [at for at in range(1328) if any(data[at - at % 8:at - at % 8 + 8])]
    for at in chance.sample(in_use, 40) + chance.sample(range(1328, len(data)), 60):
        log = spoil(build(modules, codec=codec), at, 1 << chance.randrange(8))
        status = run("lekha-convert", log, "out.lekha", status=None).returncode
        assert status in (0, 3) or (status == 1 and at <= 16), at
        read = darshan.native.read("out.lekha") if status != 1 else None
        for table in ("names", "posix", "lustre", "stdio", "trace", "heatmap") if read else ():
            assert read[table] == clean[table] if status == 0 else all(row in clean[table] for row in read[table]), at
