"""lekha-convert writes logs that keep Darshan's rules, and says what they cannot hold."""
import random
import struct
import sys
import zlib
from pathlib import Path

import pytest

from support import darshan, logs, native
from support.darshan import (BZIP2, FILE, NAMES, OTHER_FILE, START, build, column, heatmap, lead, lustre, record,
                             tables, take_apart, trace, words)
from support.listing import MPIIO, OPEN, READ, STDIO, event, job, make_log
from support.listing import record as row
from support.tools import run

HOST = "<" if sys.byteorder == "little" else ">"


def every_module(order):
    newest = {"POSIX": 4, "MPI-IO": 3, "H5F": 3, "H5D": 2, "PNETCDF_FILE": 3, "PNETCDF_VAR": 1, "BG/Q": 2, "STDIO": 2,
              "APXC": 1, "APMPI": 1, "DFS": 1, "DAOS": 1}
    modules = {name: (version, (lead(name, order) if name[:2] == "AP" else b"") + record(name, version, order, -1)[0] +
                      record(name, version, order, 2, 900, OTHER_FILE)[0]) for name, version in newest.items()}
    traces = trace([(0, 1, 0.5, 1.0)], [(2, 3, 0.25, 2.0)], order, 3) + trace([], [], order, 1, "other")
    components = [(1, 2, 0, 16, 0, 9, 1, "flash"), (1, 0, 2, 0, 9, 10, 1, ""), (4, 1, 0, 0, 10, -1, 1, "")]
    maps = b"".join(words(order, OTHER_FILE, rank, 0.1, 3, 0, 0, 0, rank, 0, 0, 0, 2 * rank) for rank in range(2))
    return modules | {
        "DXT_POSIX": (1, traces), "DXT_MPIIO": (2, traces), "HEATMAP": (1, maps),
        "LUSTRE": (2, lustre(components, [4, 5, 6], order) + lustre([], [], order)),
        "MDHIM": (1, words(order, FILE, 0, 1, 2, 3, 4, 0, 1.0, 2.0, 3.0, 4.0, 0) +
                  words(order, FILE, 0, 5, 6, 7, 8, 2, 1.0, 2.0, 3.0, 4.5, 20, 21))}


def to_darshan(log, *options):
    messages = run("lekha-convert", *options, log, "out.darshan").stderr
    return take_apart("out.darshan"), messages


@pytest.mark.parametrize("order, options", [("<", []), (">", ["--bzip2"])])
def test_every_module_comes_back_byte_for_byte_through_a_native_log(order, options):
    run("lekha-convert", build(every_module(order), order=order, partial=["STDIO"]), "between.lekha")
    parts, messages = to_darshan("between.lekha", *options)
    assert parts.modules == every_module(HOST)
    assert parts[:5] == (BZIP2 if options else 0, (1000, START, 250_000_000, START + 10, 750_000_000, 4, 42),
                         "lib_ver=3.4.7\nh=a=b\n", "/bin/app -x\nlustre\t/scratch\next4\t/", NAMES)
    assert (parts.partial, messages) == ({"STDIO"}, "")


@pytest.mark.parametrize("option, codec", [("--zlib", 1), ("--bzip2", 2), ("--zstd", 3)])
def test_a_native_log_is_recompressed_without_loss(option, codec):
    log = make_log(posix=[row(closes=3)], trace=[event(0.1)])
    assert tables(log, option)[0] == native.read(log)
    assert struct.unpack_from("<I", Path("read.lekha").read_bytes(), 12) == (codec,)


def test_only_chunks_that_can_gain_are_compressed():
    tables(make_log(posix=[row(closes=3)]), "--zstd")
    data, at, codecs = Path("read.lekha").read_bytes(), 32, set()
    while data.startswith(b"\xf1LKCHUNK", at):
        codec, _, _, stored, raw = struct.unpack_from("<5I", data, at + 12)
        codecs.add((raw >= 256, codec))
        at += 40 + stored
    assert codecs == {(False, 0), (True, 3)}


def test_an_old_log_keeps_its_run_time_and_gets_released_versions():
    segment = (0, 1, 0.5, 1.0)
    parts, messages = to_darshan(build({"POSIX": (3, record(version=3)[0]), "DXT_MPIIO": (1, trace([segment], [])),
                                        "DXT_POSIX": (2, trace([segment + (9,)], []))}, version="3.10"))
    assert parts.numbers[1:5] == (START, 0, START + 10, 999_999_999)
    assert parts.modules["DXT_POSIX"] == (1, trace([segment], [], HOST))
    assert parts.modules["DXT_MPIIO"] == (2, trace([(-1, *segment[1:])], [], HOST))
    assert parts.modules["POSIX"][1][16:40] == words(HOST, 100, -1, -1)
    assert "the thread ids of traced events" in messages


def test_a_log_of_darshan_2_becomes_one_of_darshan_3():
    data, values = darshan.old_record("2.06", ">", 1)
    parts, messages = to_darshan(darshan.build_old("2.06", [data])[0])
    assert set(parts.modules) == {"POSIX", "MPI-IO", "H5F", "PNETCDF_FILE", "STDIO"}
    assert parts.modules["POSIX"][1][:24] == words(HOST, FILE, 1, values["posix", "opens"])
    assert "the table cp" in messages


def test_a_run_of_ours_is_reduced_grouped_and_told_what_it_loses():
    log = make_log(jobs=[job(nprocs=2, ranking=2)], regions=[row("regions", id=3)],
                   posix=[row(opens=1, closes=1), row(rank=1, opens=2), row(rank=1, id=2, opens=5)],
                   trace=[event(3.0, operation=READ), event(2.0, layer=MPIIO, rank=1), event(1.0),
                          event(0.0, operation=OPEN), event(0.0, operation=OPEN, id=2), event(4.0, layer=STDIO)])
    parts, messages = to_darshan(log)
    posix = parts.modules["POSIX"][1]
    assert (len(posix), posix[:24], posix[704:728]) == (2 * 704, words(HOST, 1, -1, 3), words(HOST, 2, 1, 5))
    assert parts.modules["DXT_POSIX"][1] == trace([(0, 10, 1.0, 1.25)], [(0, 10, 3.0, 3.25)], HOST, 0, "node0", 1)
    assert parts.modules["DXT_MPIIO"][1] == trace([(0, 10, 2.0, 2.25)], [], HOST, 1, "node1", 1)
    assert parts.names == {1: "/scratch/run/a.h5", 2: "/scratchy/b.dat"}
    assert parts.metadata.startswith("lib_ver=3.4.7\nwritten_by=lekha ")
    for loss in ("additional POSIX counters, such as closes", "regions", "traced STDIO calls", "traced opens"):
        assert loss in messages


def test_several_jobs_become_one_with_their_ranks_in_a_row():
    first = job(nprocs=2)
    log = make_log(jobs=[first, job(job=1, start_sec=first["start_sec"] + 20, end_sec=first["end_sec"] + 20)],
                   trace=[event(1.0, job=1)])
    parts, messages = to_darshan(log)
    assert (parts.numbers[3] - parts.numbers[1], parts.numbers[5]) == (30, 3)
    assert parts.modules["DXT_POSIX"][1] == trace([(0, 10, 21.0, 21.25)], [], HOST, 2, "node0", 1)
    assert "separate jobs" in messages


def test_heatmaps_get_one_width_and_keep_their_bytes():
    maps = heatmap([1, 2, 3, 4], [0, 0, 0, 9]) + heatmap([5], [6], rank=1, width=0.2)
    parts, messages = to_darshan(build({"HEATMAP": (1, maps)}))
    assert parts.modules["HEATMAP"][1] == (words(HOST, OTHER_FILE, 0, 0.2, 2, 0, 0, 3, 7, 0, 9) +
                                           words(HOST, OTHER_FILE, 1, 0.2, 2, 0, 0, 5, 0, 6, 0))
    assert "heatmap bins narrower than 0.2 s" in messages


def test_a_heatmap_too_long_for_darshan_is_folded():
    data = to_darshan(build({"HEATMAP": (1, heatmap([1] * 6400, [0] * 6400, width=1.0))}))[0].modules["HEATMAP"][1]
    assert data == words(HOST, OTHER_FILE, 0, 32.0, 200, 0, 0, *[32] * 200, *[0] * 200)


def test_texts_are_made_to_fit_and_the_mounts_in_use_come_first():
    mounts = [dict(job=0, path=path, type="nfs") for path in (*(f"/spare/{i}" for i in range(500)), "/a b", "/used")]
    log = make_log(jobs=[job(command="two\nlines " + "x" * 5000)], mounts=mounts,
                   names={1: "/used/" + "n" * 5000, 2: "/a b/c"}, posix=[row(), row(id=2), row(id=3)],
                   metadata=[dict(job=0, key="long", value="v" * 2000), dict(job=0, key="k", value="a\nb")])
    parts, messages = to_darshan(log)
    assert parts.text.startswith("two lines xxx") and parts.text.endswith("x<TRUNCATED>\nnfs\t/used")
    assert parts.metadata.endswith("\nk=a b\n")
    assert (len(parts.names[1]), parts.names[3]) == (4095, "<3>")
    for loss in ("the end of the command line", "points with blanks", "metadata beyond", "the ends of names"):
        assert loss in messages


def test_a_log_without_mounts_or_records_still_shows_its_command():
    parts, _ = to_darshan(make_log(mounts=[]))
    assert (parts.text, parts.modules, parts.names) == ("app -x\nUNKNOWN\tUNKNOWN", {}, {})


def test_a_log_that_outgrows_memory_passes_through_a_scratch_file():
    noise = random.Random(1).randbytes(170_000 * 32)
    content = trace([], [], HOST)[:-16] + words(HOST, 170_000, 0) + noise
    log = build({"DXT_POSIX": (1, content)}, order=HOST, codec=darshan.PLAIN)
    assert zlib.crc32(to_darshan(log)[0].modules["DXT_POSIX"][1]) == zlib.crc32(content)
    assert "TMPDIR" in run("lekha-convert", log, "no.darshan", env={"TMPDIR": "missing"}, status=1).stderr
    assert not Path("no.darshan").exists()


def test_a_full_disk_is_reported():
    Path("full.darshan").symlink_to("/dev/full")
    assert "No space left" in run("lekha-convert", make_log(), "full.darshan", status=1).stderr


@pytest.mark.parametrize("name, advice", [("a.JSON", "lekha-to-json"), ("a.h5", "lekha-to-h5"),
                                          ("a.darshan.gz", "only the ending .darshan")])
def test_a_name_that_promises_another_format_gets_a_native_log_and_a_warning(name, advice):
    assert run("lekha-convert", make_log(), "a.json.lekha").stderr == ""
    assert advice in run("lekha-convert", make_log(), name).stderr
    assert Path(name).read_bytes() == Path("a.json.lekha").read_bytes()


def test_files_are_chosen_by_id_and_by_the_common_options():
    log = build(every_module(HOST), order=HOST)
    parts, _ = to_darshan(log, "--file", FILE, "--module", "H5F,STDIO")
    assert parts.modules == {"H5F": (3, record("H5F", 3, HOST, -1)[0]), "STDIO": (2, record("STDIO", 2, HOST, -1)[0])}
    assert parts.names == {FILE: NAMES[FILE]}
    data = to_darshan(log, "--rank", 2)[0].modules["APMPI"][1]
    assert (data[16:24], len(data)) == (words(HOST, 0x41504D5049), 48 + 5232)


def test_metadata_is_cleared_before_it_is_added():
    log = build({})
    parts, _ = to_darshan(log, "--annotate", "a=1\tb=x=y", "--annotate", "c")
    assert parts.metadata == "lib_ver=3.4.7\nh=a=b\na=1\nb=x=y\nc=\n"
    assert column(tables(log, "--annotate", "a=1", "--reset-md")[0]["metadata"], "key", "value") == [("a", "1")]


@pytest.mark.parametrize("arguments, message", [
    (["in.darshan"], "one input"), (["in.darshan", "a", "b"], "lekha-merge"),
    (["in.darshan", "in.darshan"], "overwrite"),
    (["--zstd", "in.darshan", "OUT.DARSHAN"], "zstd"), (["--zlib", "--bzip2", "in.darshan", "a"], "only one"),
    (["--file", "/a", "in.darshan", "a"], "--path"), (["--file", "-1", "in.darshan", "a"], "--file"),
    (["--key", "word", "in.darshan", "a"], "--key")])
def test_wrong_usage_is_explained(arguments, message):
    build({})
    assert message in run("lekha-convert", *arguments, status=2).stderr


def test_a_heatmap_that_darshan_does_not_know_is_left_out():
    maps = [dict(id=name, bin_width=1.0, bins=2, bin=1, bytes_read=0, bytes_written=5)
            for name in ("heatmap:H5D", "heatmap:POSIX")]
    run("lekha-convert", make_log(heatmap=maps), "out.darshan")
    assert list(darshan.take_apart("out.darshan").names.values()) == ["heatmap:POSIX"]


@pytest.mark.parametrize("ranking, endings, is_marked", [
    (logs.BY_START, (2, 1), True), (logs.BY_START, (3, 3), True), (logs.BY_START, (1, 2), False),
    (logs.BY_MPI, (4, 2), True), (logs.BY_MPI, (4, 1), False)])
def test_a_darshan_log_of_a_killed_run_is_marked_as_incomplete(ranking, endings, is_marked):
    logs.write("in.lekha", [logs.job(nprocs=2, ranking=ranking, finalized=int(set(endings) <= {1, 4}))],
               process=lambda rank: dict(ending=endings[rank]), posix=[dict(id="/f", opens=1)])
    run("lekha-convert", "in.lekha", "out.darshan")
    # The flags are at byte 24 of the header, and POSIX is module 1.
    assert Path("out.darshan").read_bytes()[24:32] == (2 * is_marked).to_bytes(8, "little")


def test_a_converted_darshan_log_keeps_names_that_have_no_records():
    source = darshan.build({"POSIX": (4, record()[0])}, names=NAMES | {99: "/never/opened"})
    run("lekha-convert", source, "out.darshan")
    assert "/never/opened" in run("lekha-to-csv", "-t", "names", "out.darshan").stdout
    run("lekha-convert", "--obfuscate", source, "hidden.darshan")
    assert "never" not in run("lekha-to-csv", "-t", "names", "hidden.darshan").stdout
