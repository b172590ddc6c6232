"""Capture of HDF5 programs. Those that take `serial` run with the system's HDF5 and with HDF5 2."""
import json
import os
import re
import sys
from pathlib import Path

import pytest

from support import loupe, newer
from support.mpi import each_mpi
from support.profile import pick, profile
from support.tools import program, run

SOURCES = "test/runtime/programs/hdf5"


def flags(package):
    if package == "hdf5-2":
        return newer.flags("hdf5")
    return run("pkg-config", "--cflags", "--libs", package).stdout.split()


def serial_with(package):
    return program(f"{SOURCES}/serial.c", *flags(package))


@pytest.fixture(params=["hdf5-serial", pytest.param("hdf5-2", marks=newer.needs_newer)])
def serial(request):
    return serial_with(request.param)


def plugin(package):
    return program(f"{SOURCES}/plugin.c", "-shared", "-fPIC", *flags(package))


def host():
    return program(f"{SOURCES}/host.c")


def datasets(log, *columns):
    return {os.path.relpath(log.names[row["id"]]): pick(row, *columns) for row in log.tables["h5d"]}


def access(row, place):
    def dimensions(what):
        return [row[f"access{place}_{what}_d{d}"] for d in range(1, 6)]
    return row[f"access{place}_access"], row[f"access{place}_count"], dimensions("length"), dimensions("stride")


def test_files_and_datasets_get_darshans_counters(serial):
    log = profile(serial, "counters")
    file, row, none = log.row("h5f", "f.h5"), log.row("h5d", "f.h5:/d"), [0] * 5
    assert pick(file, "opens", "flushes", "use_mpiio") == (2, 2, 0)
    assert pick(file, "attribute_writes", "attribute_bytes_written", "attribute_bytes_read") == (1, 12, 24)
    assert pick(row, "opens", "reads", "writes", "flushes", "rw_switches") == (1, 1, 7, 1, 2)
    assert pick(row, "bytes_read", "bytes_written") == (2400, 4 * (600 + 3 * 60 + 61 + 2))
    assert pick(row, "regular_hyperslab_selects", "irregular_hyperslab_selects", "point_selects") == (3, 1, 1)
    assert pick(row, *(f"size_write_agg_{bin}" for bin in ("0_100", "100_1k", "1k_10k"))) == (2, 4, 1)
    assert pick(row, "size_read_agg_1k_10k", "max_read_time_size") == (1, 2400)
    assert [access(row, place) for place in (1, 2, 3, 4)] == [
        (240, 3, [0, 0, 0, 15, 4], [0, 0, 0, 7, 4]), (2400, 2, none, none), (244, 1, none, none), (8, 1, none, none)]
    assert pick(row, "dataspace_ndims", "dataspace_npoints", "datatype_size") == (2, 600, 4)
    assert pick(row, "chunk_size_d1", "chunk_size_d2", "chunk_size_d3", "use_deprecated") == (6, 5, 0, 0)
    assert pick(log.row("h5d", "f.h5:/old"), "use_deprecated", "datatype_size", "chunk_size_d1") == (1, 8, 0)
    order = "open_start open_end write_start read_start read_end write_end close_start close_end".split()
    times = [file["f_open_start_timestamp"], *(row[f"f_{what}_timestamp"] for what in order),
             file["f_close_start_timestamp"], file["f_open_end_timestamp"], file["f_close_end_timestamp"]]
    assert 0 < times[0] and times == sorted(times)
    assert 0 < row["f_max_write_time"] < row["f_write_time"] < times[6] - times[3]
    assert row["f_meta_time"] > 0 and file["f_meta_time"] > 0
    assert row["file_rec_id"] == file["id"] == log.row("posix", "f.h5")["id"]
    assert re.search(r"(?m)^H5D\t0\t\d+\tH5D_BYTES_READ\t2400\t.*f\.h5:/d\t", run("lekha-parser", log.path).stdout)


def test_summaries_count_the_bytes_of_a_dataset_once():
    log = profile(sys.executable, "-B", "-c", "import h5py; h5py.File('f.h5', 'w')['d'] = [0] * 2 ** 17")
    assert log.row("h5d", "f.h5:/d")["bytes_written"] == 2 ** 20
    (file,) = [file for file in json.loads(run("lekha-report", "--json", "--top", "all", log.path).stdout)["files"]
               if "f.h5" in file["name"]]
    assert 2 ** 20 < file["bytes_written"] == log.total("f.h5", "bytes_written") < 1.1 * 2 ** 20


def test_datasets_have_a_trace_and_a_heatmap_that_the_report_does_not_add_to_the_files():
    log = profile(serial_with("hdf5-serial"), "counters", trace=True)
    moved = (2400, 4 * (600 + 3 * 60 + 61 + 2))
    assert {event["layer"] for event in log.rows("trace", "f.h5:/d")} == {3}
    assert [(side, length) for side, _, length in log.transfers("f.h5:/d")] == \
        [("w", 2400), *[("w", 240)] * 3, ("r", 2400), ("w", 244), ("w", 8), ("w", 0)]
    for rows in log.tables["h5d"], log.rows("heatmap", "heatmap:H5D"):
        assert (sum(row["bytes_read"] for row in rows), sum(row["bytes_written"] for row in rows)) == moved
    report = json.loads(run("lekha-report", "--json", "--top", "all", log.path).stdout)
    assert [pick(file, "bytes_read", "bytes_written") for file in report["files"]] == [log.moved("f.h5")]
    assert pick(report["total"], "bytes_read", "bytes_written") == log.moved("f.h5")


def test_many_datasets_opened_by_reference_get_their_names(serial):
    run(serial, "make_references")
    assert datasets(profile(serial, "follow_references"), "bytes_read") == {
        f"f.h5:/{i}": (4 * (1 + i % 7),) for i in range(3000)}


def test_a_dataset_has_one_record_however_it_is_reached(serial):
    assert datasets(profile(serial, "routes"), "opens", "bytes_read") == {"f.h5:/grp/d": (9, 8 * 40)}


def test_datasets_at_one_address_stay_apart_and_one_linked_late_keeps_its_counts(serial):
    found = datasets(profile(serial, "successors"), "opens", "bytes_written")
    assert {re.sub(r" [\d.]+>", ">", name): counts for name, counts in found.items()} == {
        "f.h5:/first": (1, 4), "f.h5:/second": (1, 8), "f.h5:/late": (1, 24), "f.h5:<UNNAMED>": (1, 16)}


def test_sizes_follow_the_extent_through_every_id(serial):
    assert datasets(profile(serial, "extent"), "bytes_read", "bytes_written", "dataspace_npoints") == {
        "f.h5:/d": (1600, 800 + 200, 100)}
    assert datasets(profile(serial, "virtual"), "bytes_read", "dataspace_npoints")["f.h5:/view"] == (400, 70)


@pytest.mark.parametrize("distinct, inexact", [(40, 0), (2000, 1)])
def test_a_common_access_is_found_after_many_rare_ones(serial, distinct, inexact):
    row = profile(serial, "shapes", distinct).row("h5d", "f.h5:/d")
    assert access(row, 1) == (16384, 1000, [0, 0, 0, 0, 4096], [0, 0, 0, 0, 1]) and row["top_four_inexact"] == inexact


def test_errors_look_as_they_do_without_us_and_failed_calls_are_not_counted(serial):
    def seen(done):
        return done.stdout, re.sub(r"thread \d+|time = .*", "", done.stderr)
    bare = run(serial, "errors")
    os.remove("f.h5")
    log = profile(serial, "errors")
    assert seen(log.done) == seen(bare) and "HDF5-DIAG" in bare.stderr and "old with" in bare.stdout
    assert datasets(log, "opens", "writes") == {"f.h5:/d": (3, 3)} and len(log.tables["h5f"]) == 1


def test_threads_are_counted_exactly(serial):
    assert datasets(profile(serial, "threads"), "opens", "writes", "access1_count") == {"f.h5:/d": (2001, 4000, 4000)}


def test_a_child_counts_an_inherited_dataset_and_a_kill_loses_nothing(serial):
    rows = profile(serial, "fork_and_kill", status=None).rows("h5d", "f.h5:/d")
    assert sorted(pick(row, "opens", "bytes_read", "bytes_written") for row in rows) == [(0, 100, 0), (1, 0, 100)]


@newer.needs_newer
def test_asynchronous_and_multiple_transfers_count():
    log = profile(serial_with("hdf5-2"), "later_calls")
    assert datasets(log, "opens", "bytes_read", "bytes_written") == {"f.h5:/a": (2, 80, 40), "f.h5:/b": (1, 80, 80)}
    assert log.row("h5f", "f.h5")["opens"] == 1


def test_whole_chunks_count_and_a_query_of_their_size_is_no_read(serial):
    assert datasets(profile(serial, "chunks"), "reads", "bytes_read", "writes", "bytes_written") == {
        "f.h5:/d": (2, 80, 1, 40)}


@pytest.mark.parametrize("setting, files, names", [
    ("MOD_DISABLE H5D", 1, []), ("MOD_DISABLE H5F", 0, ["f.h5:/d", "f.h5:/old"]),
    ("NAME_EXCLUDE :/old$ H5D", 1, ["f.h5:/d"]), (r"NAME_EXCLUDE \.h5$ *", 0, [])])
def test_darshans_settings_apply(serial, setting, files, names):
    Path("config").write_text(setting + "\n")
    log = profile(serial, "counters", env={"DARSHAN_CONFIG_PATH": Path("config").resolve()})
    assert (len(log.tables["h5f"]), sorted(datasets(log))) == (files, names)


def test_fortran():
    grid = program(f"{SOURCES}/grid.f90", "-lhdf5_fortran", *flags("hdf5-serial"), compiler="gfortran")
    assert datasets(profile(grid), "opens", "bytes_read", "bytes_written") == {"f.h5:/grid": (1, 192, 192)}


def test_h5py():
    log = profile(sys.executable, "-c", """
import h5py, numpy
with h5py.File("f.h5", "w") as file:
    data = file.create_dataset("grp/d", data=numpy.zeros((10, 20)), maxshape=(None, 20), compression="gzip")
    data.resize(15, axis=0)
    data[10:] = 1
with h5py.File("f.h5") as file:
    assert file["grp"]["d"][...].sum() == 100 and "missing" not in file
""")
    assert log.done.stderr == ""
    assert datasets(log, "bytes_read", "bytes_written", "dataspace_npoints") == {"f.h5:/grp/d": (2400, 2400, 300)}
    file, row = log.row("h5f", "f.h5"), log.row("h5d", "f.h5:/grp/d")
    assert file["opens"] == 2 and file["f_close_end_timestamp"] > row["f_close_end_timestamp"] > 0


@pytest.mark.parametrize("how", ["now", "lazy", "global", "lazy_global", "unloading"])
def test_each_plugin_reaches_its_own_hdf5(how):
    plugins = [plugin("hdf5-serial"), plugin("hdf5-mpich")] * 2
    run(host(), how, *plugins)
    log = profile(host(), how, *plugins)
    assert datasets(log, "opens", "bytes_written") == {f"{i}.h5:/d": (1, 10 * (i + 1)) for i in range(4)}


def test_an_unknown_hdf5_is_passed_through_with_one_notice():
    ancient = program(f"{SOURCES}/ancient.c", "-shared", "-fPIC", "-fsemantic-interposition")
    log = profile(host(), "now", ancient, plugin("hdf5-serial"), ancient)
    assert log.done.stderr.count("\n") == 1 and "HDF5 1.8.21" in log.done.stderr
    assert [text for text in log.notices("unseen") if "HDF5 1.8.21" in text]
    assert datasets(log, "bytes_written") == {"1.h5:/d": (20,)}


def test_a_program_without_hdf5_does_not_find_one():
    log = profile(host(), "probe")
    assert log.done.stderr == "" and not log.tables["h5f"]


def test_calls_through_the_librarys_handle_are_counted():
    assert profile(host(), "by_handle", plugin("hdf5-serial")).row("h5f", "f.h5")["opens"] == 1


def test_a_static_hdf5_gets_a_notice_and_its_file_is_recorded():
    static = ["-l:libhdf5.a" if flag == "-lhdf5" else flag for flag in flags("hdf5-serial")]
    others = "-lcrypto", "-lcurl", "-lsz", "-lz", "-lm"
    log = profile(program(f"{SOURCES}/serial.c", "-s", *static, *others), "chunks")
    assert ["HDF5" in text and "linked statically" in text for text in log.notices("unseen")] == [True]
    assert not log.tables["h5f"] and log.moved("f.h5")[1] >= 40


@each_mpi
def test_parallel_datasets_lead_to_their_file(mpi):
    name = "ufs:f.h5" if mpi.name == "mpich" else "f.h5"
    log = mpi.profile(2, mpi.program(f"{SOURCES}/parallel.c", *flags(f"hdf5-{mpi.name}")), "rows", name)
    for dataset, is_collective in (("together", 1), ("alone", 0)):
        rows = log.rows("h5d", f"f.h5:/{dataset}")
        assert sorted(pick(row, "rank", "bytes_written", "use_mpiio_collective") for row in rows) == [
            (0, 4000, is_collective), (1, 4000, is_collective)]
    assert [pick(row, "opens", "use_mpiio") for row in log.rows("h5f", "f.h5")] == [(1, 1)] * 2
    assert {row["file_rec_id"] for row in log.tables["h5d"]} == {row["id"] for row in log.rows("posix", "f.h5")}
    assert log.total("f.h5", "bytes_written", ["mpiio"]) >= 16000


@each_mpi
def test_loupes_datasets_show_the_messages_of_a_real_job(mpi):
    log = mpi.profile(3, mpi.program(f"{SOURCES}/messages.c"))
    assert run("lekha-to-h5", "-o", "out.h5", log.path).stderr == ""
    found = loupe.read("out")
    assert found.pattern == [{1: (4000, 10), 2: (8000, 10)}, {}, {0: (4, 1)}]
    assert [pick(calls["MPI_Recv"], 0, 2) for calls in found.calls] == [(1, 4), (10, 4000), (10, 8000)]
    ((label, function),) = {site for site in found.callsites[0] if site[1] == "MPI_Send"}
    assert re.fullmatch(r"\(.*messages.*\+0x[0-9a-f]+\)", label)
    assert found.callpattern[0] == {(label, 1): (4000, 10), (label, 2): (8000, 10)}
    assert all(app >= 50 and app * 1000 + 1000 > spent > 0 for app, spent in zip(found.app_time, found.mpi_time))
    assert "(0,1,0): 2, 8000, 10" in run("h5dump", "-d", "pattern", "out.h5").stdout
