"""Darshan logs of every version give the values that were stored in them."""
import bz2
import gzip
import struct

import pytest

from support import darshan
from support.darshan import (BZIP2, FILE, LAYOUTS, NAMES, OTHER_FILE, PLAIN, START, ZLIB, build, column, heatmap, lead,
                             lustre, record, tables, trace, words)
from support.tools import run

orders = pytest.mark.parametrize("order", "<>")


@orders
@pytest.mark.parametrize("module, version", LAYOUTS)
def test_each_module_version_gives_its_fields_and_lacks_the_rest(module, version, order):
    pairs = [record(module, version, order, rank, base) for rank, base in ((-1, 100), (3, 5000))]
    first = lead(module, order) if module in ("APMPI", "APXC") else b""
    read, messages = tables(build({module: (version, first + pairs[0][0] + pairs[1][0])}, order=order))
    assert read[LAYOUTS[module, version].table] == [row for _, row in pairs]
    assert column(read["modules"], "module", "version", "incomplete") == [(module, version, 0)]
    assert not messages


@orders
@pytest.mark.parametrize("version, codec", [("3.00", ZLIB), ("3.10", BZIP2), ("3.20", ZLIB), ("3.21", PLAIN),
                                            ("3.41", ZLIB), ("3.41", BZIP2), ("3.41", PLAIN)])
def test_each_log_version_and_codec_gives_its_job_names_and_slots(version, codec, order):
    modules = {name: (number, record(name, number, order)[0])
               for name, number in (("POSIX", 3), ("H5F", 2), ("PNETCDF_FILE", 2), ("STDIO", 1))}
    read, _ = tables(build(modules, version=version, order=order, codec=codec, partial=["STDIO", "LUSTRE"]))
    assert column(read["jobs"], "command", "component", "uid", "job_id", "nprocs", "start_sec", "run_time", "source",
                  "source_version") == [("/bin/app -x", "app", 1000, 42, 4, START, 10.5 if version == "3.41" else 11,
                                         "darshan", version)]
    assert dict(column(read["names"], "id", "name")) == NAMES
    assert column(read["metadata"], "key", "value") == [("lib_ver", "3.4.7"), ("h", "a=b")]
    assert column(read["mounts"], "path", "type") == [("/scratch", "lustre"), ("/", "ext4")]
    assert column(read["modules"], "module", "incomplete") == [("POSIX", 0), ("H5F", 0), ("PNETCDF_FILE", 0),
                                                               ("LUSTRE", 1), ("STDIO", 1)]
    assert column(read["processes"], "rank") == [0, 1, 2, 3]
    assert [len(read[table]) for table in ("posix", "h5f", "pnetcdf_file", "stdio")] == [1] * 4


@pytest.mark.parametrize("codec", [ZLIB, BZIP2])
def test_records_may_straddle_streams_and_streams_may_be_empty(codec):
    data = record()[0] + record(rank=1)[0]
    read, _ = tables(build({"POSIX": (4, [b"", data[:100], b"", data[100:900], data[900:], b""])}, codec=codec))
    assert read["posix"] == [record()[1], record(rank=1)[1]]


@orders
@pytest.mark.parametrize("module, version, threads, offsets", [
    ("DXT_POSIX", 1, False, True), ("DXT_POSIX", 2, True, True),
    ("DXT_MPIIO", 1, False, False), ("DXT_MPIIO", 2, False, True), ("DXT_MPIIO", 3, True, True)])
def test_each_trace_version_gives_its_segments(module, version, threads, offsets, order):
    segments = [(10 * i, i, i + 0.25, i + 0.5, 900 + i)[:5 if threads else 4] for i in range(1, 4)]
    data = trace(segments[:2], segments[2:], order, rank=2) + trace([], [], order, rank=1, host="h" * 64)
    read, _ = tables(build({module: (version, data)}, order=order))
    layer = 0 if module == "DXT_POSIX" else 2
    absent = darshan.absent_row("trace")
    assert read["trace"] == [dict(absent, job=0, process=2, rank=2, id=FILE, layer=layer, operation=int(i < 3),
                                  length=i, start=i + 0.25, end=i + 0.5, offset=10 * i if offsets else None,
                                  thread=900 + i if threads else None) for i in range(1, 4)]
    assert column(read["dxt_records"], "rank", "layer", "write_count", "read_count") == [
        (2, layer, 2, 1), (1, layer, 0, 0)]
    assert column(read["processes"], "host") == [None, "h" * 64, "node1", None]


def test_a_trace_too_large_to_keep_in_memory_is_read_whole():
    count = 420_000
    segments = b"".join(struct.pack("<qqdd", i, 1, 0, 1) for i in range(1000)) * (count // 1000)
    head = trace([], [])[:-16] + words("<", count, 0)
    log = build({"DXT_POSIX": (1, head + segments + trace([], [(7, 8, 1.0, 2.0)], rank=1))})
    run("lekha-convert", log, "out.darshan")
    assert darshan.take_apart("out.darshan").modules["DXT_POSIX"] == darshan.take_apart(log).modules["DXT_POSIX"]


@orders
def test_lustre_layouts_lose_only_their_unfilled_components(order):
    components = [(1024, 2, 0, 16, 0, 4096, 1, "flash"), (64, 0, 2, 0, 4096, 8192, 1, ""),
                  (2048, 1, 4, 0, 8192, -1, 1, ""), (-1, 2, 0, 0, 0, 0, 0, ""), (512, 1, 0, 0, 0, 0, 0, "")]
    data = lustre(components, [5, 6, 7, 8, 9, 10], order) + lustre([], [], order)
    read, _ = tables(build({"LUSTRE": (2, data)}, order=order))
    assert column(read["lustre"], "num_components", "num_stripes", "component", "stripe_size", "ext_end", "pool_name",
                  "stripe", "ost_id") == [(3, 3, 1, 1024, 4096, "flash", 0, 5), (3, 3, 1, 1024, 4096, "flash", 1, 6),
                                          (3, 3, 2, 64, 8192, "", None, None), (3, 3, 3, 2048, -1, "", 0, 7),
                                          (0, 0, None, None, -1, None, None, None)]


@orders
def test_a_lustre_record_of_version_1_is_one_component(order):
    read, _ = tables(build({"LUSTRE": (1, words(order, FILE, 0, 248, 5, 3, 1024, 2, 11, 12))}, order=order))
    assert column(read["lustre"], "osts", "mdts", "stripe_offset", "component", "stripe_size", "stripe_count",
                  "stripe_pattern", "ext_start", "ext_end", "ost_id") == [
        (248, 5, 3, 1, 1024, 2, None, 0, -1, ost) for ost in (11, 12)]


@orders
def test_heatmaps_one_bin_apart_are_evened_out_without_shifting_reads(order):
    data = (heatmap([0, 0, 3], [0, 0, 4], order) + heatmap([1, 2], [3, 4], order, 1) +
            heatmap([1, 2, 3, 4], [5, 6, 7, 8], order, 2) + heatmap([1, 2], [3, 4], order, 3, width=0.2))
    read, _ = tables(build({"HEATMAP": (1, data)}, order=order))
    assert column(read["heatmap"], "rank", "bins", "bin", "bytes_written", "bytes_read") == [
        (0, 3, 0, 0, 0), (0, 3, 2, 3, 4), (1, 3, 0, 1, 3), (1, 3, 1, 2, 4),
        (2, 3, 0, 1, 5), (2, 3, 1, 2, 6), (2, 3, 2, 3, 7), (3, 2, 0, 1, 3), (3, 2, 1, 2, 4)]


@orders
def test_mdhim_has_as_many_servers_as_it_says(order):
    data = (words(order, FILE, 0, 1, 2, 3, 4, 0, 1.0, 2.0, 3.0, 4.0, 99) +
            words(order, FILE, 1, 5, 6, 7, 8, 2, 1.0, 2.0, 3.0, 4.5, 20, 21))
    read, _ = tables(build({"MDHIM": (1, data)}, order=order))
    assert column(read["mdhim"], "rank", "puts", "servers", "f_get_max_duration") == [(0, 1, 0, 4), (1, 5, 2, 4.5)]
    assert column(read["mdhim_servers"], "rank", "server", "operations") == [(1, 0, 20), (1, 1, 21)]


@orders
def test_autoperf_has_leading_records_and_sync_times_only_if_they_were_taken(order):
    read, _ = tables(build({"APXC": (1, lead("APXC", order)),
                            "APMPI": (1, lead("APMPI", order, sync=0) + record("APMPI", 1, order, 1)[0])}, order=order))
    assert column(read["apxc_job"], "blades", "chassis", "groups", "memory_mode", "application_id") == [
        (3, 2, 1, 4, 99)]
    assert column(read["apmpi_job"], "sync_flag", "mpi_total_comm_time_variance",
                  "mpi_total_comm_sync_time_variance") == [(0, 0.5, None)]
    assert read["apmpi"] == [{name: None if "_sync_time" in name else value
                              for name, value in record("APMPI", 1, order, 1)[1].items()}]
    assert column(read["processes"], "host") == [None, "node9", None, None]


def test_posix_records_of_streams_are_kept_apart_and_announced():
    plain, row = record("POSIX", 1)
    read, messages = tables(build({"POSIX": (1, plain + plain[:64] + words("<", 1, 2, 3, 4) + plain[96:])}))
    assert read["posix"] == [row]
    assert read["posix_streams"] == [row | dict(fopens=1, freads=2, fwrites=3, fseeks=4)]
    assert "posix_streams" in messages


def test_unmeasured_mappings_that_were_added_up_stay_unmeasured():
    data = record()[0]
    assert column(tables(build({"POSIX": (4, data[:72] + words("<", -4) + data[80:])}))[0]["posix"], "mmaps") == [None]


def test_a_nameless_blue_gene_record_gets_its_name():
    read, _ = tables(build({"BG/Q": (2, record("BG/Q", 2, file=5)[0])}))
    assert dict(column(read["names"], "id", "name"))[5] == "darshan-bgq-record"


def test_an_unknown_module_is_named_and_skipped():
    read, messages = tables(build({"POSIX": (4, record()[0]), 40: (7, b"anything")}))
    assert len(read["posix"]) == 1
    assert "unknown module in slot 40 (version 7" in messages


def test_the_log_of_a_killed_rank_has_no_end_and_only_that_rank():
    log = build({"STDIO": (2, record("STDIO", 2, rank=2)[0]), "POSIX": (4, record(rank=2)[0])}, codec=PLAIN, end=0)
    log.write_bytes(log.read_bytes() + bytes(1 << 20))
    read, messages = tables(log)
    assert column(read["jobs"], "finalized", "run_time", "nprocs") == [(0, None, 4)]
    assert column(read["processes"], "rank") == [2]
    assert (read["posix"], len(read["stdio"]), messages) == ([record(rank=2)[1]], 1, "")


def test_a_huge_number_of_ranks_costs_nothing():
    read, _ = tables(build({"POSIX": (4, record(rank=2_000_000_000)[0])}, nprocs=2_000_000_001))
    assert column(read["processes"], "rank") == [2_000_000_000]


def test_a_log_is_recognised_by_its_content():
    runs = [tables(build({"POSIX": (4, record(base=base)[0])}, path))[0]["jobs"][0]["run"]
            for path, base in (("a", 1), ("b", 1), ("c", 2))]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("version, order, pack", [
    *((version, ">", gzip.compress) for version in "1.21 1.22 1.23 1.24 2.00 2.01 2.02 2.03 2.04 2.05 2.06".split()),
    ("2.00", "<", gzip.compress), ("2.06", "<", bz2.compress), ("2.02", "<", bytes), ("1.24", ">", bytes)])
def test_each_old_log_version_gives_every_counter(version, order, pack):
    pairs = [darshan.old_record(version, order, rank) for rank in (-1, 3)]
    read, messages = tables(darshan.build_old(version, [data for data, _ in pairs], order, pack)[0])
    values = pairs[0][1]
    for (table, name), value in values.items():
        ranks = (-1, 3) if value or table != "h5f" else ()
        assert column(read[table], "rank", "id", name) == [(rank, FILE, value) for rank in ranks]
    opens = values["cp", "indep_nc_opens"] + values["cp", "coll_nc_opens"]
    assert column(read["pnetcdf_file"], "opens") == ([opens] * 2 if opens else [])
    mount = ("/scratch", "gpfs") if version >= "1.23" else (None, None)
    assert column(read["cp"], "mount_point", "fs_type") == [mount] * 2
    assert column(read["posix"], "dups") == column(read["mpiio"], "bytes_read") == [None, None]
    assert column(read["names"], "name") == ["...ch/a.dat"]
    assert column(read["jobs"], "command", "uid", "job_id", "nprocs", "run_time", "source_version") == [
        ("./app -x", 1000, 42 if version >= "2" else 0, 4, 11, version)]
    assert column(read["metadata"], "key", "value") == ([("h", "x")] if version > "2.00" else [])
    assert column(read["notices"], "kind") == (["clock"] if version <= "2.02" else [])
    assert not messages


def test_an_old_record_has_rows_only_for_the_interfaces_that_it_used():
    read, _ = tables(darshan.build_old("2.06", [words(">", OTHER_FILE, 0).ljust(1328, b"\0")])[0])
    assert [len(read[table]) for table in ("posix", "cp", "mpiio", "stdio", "h5f", "pnetcdf_file")] == [
        1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("head, message", [(b"1.4\0", "1.4 is none of"),
                                           (b"3.50\0\0\0\0" + words("<", darshan.MAGIC), "3.50 is newer")])
def test_an_unknown_log_version_is_named(head, message, tmp_path):
    (tmp_path / "log").write_bytes(head.ljust(2000, b"\0"))
    assert message in run("lekha-convert", "log", "out", status=1).stderr
