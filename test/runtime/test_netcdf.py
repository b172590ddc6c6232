"""Capture of netCDF programs. Prefill is checked against the bytes that reached the kernel."""
import os
import platform
import sys

import pytest

from support.mpi import OPEN_MPI
from support.profile import pick, profile
from support.reports import report, table_rows
from support.tools import program, run

SOURCES = "test/runtime/programs/netcdf"
PARALLEL_HEADERS = f"/usr/lib/{platform.machine()}-linux-gnu/netcdf/mpi/include"
POINTS = 64 * 4096

each_format = pytest.mark.parametrize("kind, root", [("classic", ""), ("netcdf4", "/")])


def flags(package):
    return run("pkg-config", "--cflags", "--libs", package).stdout.split()


def serial():
    return program(f"{SOURCES}/serial.c", *flags("netcdf"))


def variables(log, *columns):
    return {os.path.relpath(log.names[row["id"]]): pick(row, *columns) for row in log.tables["netcdf_var"]}


@each_format
def test_each_form_of_access_counts_its_elements_at_their_stored_size(kind, root):
    log = profile(serial(), "forms", kind)
    assert variables(log, "writes", "bytes_written", "reads", "bytes_read") == {
        f"f.nc:{root}grid": (5, 4 * (POINTS + 1 + 3 * 6), 2, 4 * (6 + POINTS)),
        f"f.nc:{root}series": (1, 2 * 5, 1, 2 * 2 * POINTS),
        f"f.nc:{root}scalar": (1, 1, 1, 1),
        f"f.nc:{root}renamed": (0, 0, 1, 1)}
    file = log.row("netcdf_file", "f.nc")
    assert pick(file, "creates", "opens", "redefs", "syncs", "format") == (1, 1, 1, 1, 3 if root else 1)
    assert {row["file_rec_id"] for row in log.tables["netcdf_var"]} == {log.row("posix", "f.nc")["id"]}
    assert log.row("netcdf_var", f"f.nc:{root}series")["datatype_size"] == 2 and not log.tables["notices"]


@pytest.mark.parametrize("arguments, filled", [
    ("classic", {"fixed": 8, "first": 3 * 8, "second": 3 * 4}), ("classic nofill", {}),
    ("netcdf4", {"/fixed": 8}), ("netcdf4 whole", {}), ("netcdf4 nofill", {})])
def test_prefill_explains_the_bytes_that_reach_the_file_beyond_the_data(arguments, filled):
    log = profile(serial(), "prefill", *arguments.split())
    found = {name.split(":")[1]: size for name, (size,) in variables(log, "fill_bytes").items() if size}
    assert found == {name: size * POINTS for name, size in filled.items()}
    data = sum(row["bytes_written"] for row in log.tables["netcdf_var"])
    assert data == (2 * 8 + 3 * (8 + 4)) * POINTS
    # The classic formats write the block at each end of an access twice.
    assert log.moved("f.nc")[1] == pytest.approx(data + sum(found.values()), abs=3 * POINTS)
    listed = {item["name"]: item for item in report("--top", "all", "run.lekha")["variables"]}
    assert {name: item["fill_bytes"] for name, item in listed.items() if item["fill_bytes"]} == found
    assert all(0 < listed[name]["fill_seconds"] < listed[name]["total_seconds"] for name in found)


def test_variables_that_are_added_to_a_file_are_filled_for_all_its_records():
    log = profile(serial(), "added", "classic")
    assert variables(log, "fill_bytes") == {"f.nc:first": (0,), "f.nc:fixed": (4 * POINTS,),
                                            "f.nc:second": (2 * 2 * POINTS,)}


def test_variables_in_groups_are_told_apart_and_reported_once():
    sizes = {"/t": 4096, "/ocean/t": 4 * 4096, "/ocean/deep/t": 16 * 4096}
    log = profile(serial(), "groups", "netcdf4", trace=True)
    assert variables(log, "bytes_written") == {f"f.nc:{name}": (size,) for name, size in sizes.items()}
    listed = report("--top", "all", "run.lekha")["variables"]
    assert {item["name"]: (item["interface"], item["bytes_written"]) for item in listed} == {
        name: ("netCDF", size) for name, size in sizes.items()}
    traced = [row["length"] for row in log.tables["trace"] if row["layer"] == 5 and row["operation"] == 1]
    assert sorted(traced) == sorted(sizes.values())
    assert log.total("heatmap:NETCDF_VAR", "bytes_written", ["heatmap"]) == sum(sizes.values())


def test_four_layers_count_each_byte_once():
    log = OPEN_MPI.profile(2, OPEN_MPI.program(f"{SOURCES}/layers.c", f"-I{PARALLEL_HEADERS}", *flags("netcdf-mpi")))
    size, summary = 2 * 8 << 16, report("run.lekha")
    for table in "netcdf_var", "h5d":
        assert [log.total("f.nc:/grid", column, [table]) for column in ("bytes_read", "bytes_written")] == [size, size]
    (grid,) = [item for item in summary["variables"] if item["name"] == "/grid"]
    assert pick(grid, "bytes_written", "fill_bytes", "ranks") == (size, size, 2)
    assert 0 < grid["storage_seconds"] < grid["total_seconds"]
    (file,) = [item for item in summary["files"] if item["name"].endswith("/f.nc")]
    assert file["bytes_written"] == log.moved("f.nc")[1] == pytest.approx(2 * size, rel=0.02)


def test_a_file_that_is_only_in_memory_is_no_io():
    log = profile(serial(), "in_memory", "classic")
    assert not log.tables["netcdf_file"] and not log.tables["netcdf_var"]


def test_a_child_counts_an_inherited_variable_and_a_kill_loses_nothing():
    rows = profile(serial(), "fork_and_kill", "classic", status=None).rows("netcdf_var", "f.nc:grid")
    assert sorted(pick(row, "bytes_read", "bytes_written") for row in rows) == [(0, 8 * 4096), (8, 0)]


def test_the_module_can_be_turned_off():
    log = profile(serial(), "groups", "netcdf4", env={"DARSHAN_MOD_DISABLE": "NETCDF"})
    assert not log.tables["netcdf_var"] and log.row("h5d", "f.nc:/t")["bytes_written"] == 4096


def test_call_sites_name_a_variable_from_its_first_access_and_a_file_from_its_open():
    run(serial(), "prefill", "classic")
    log = profile("ncks", "-O", "--no_tmp_fl", "-v", "fixed", "f.nc", "part.nc")
    names = {os.path.relpath(log.names[row["id"]]) for row in log.tables["site_calls"] if row["id"] in log.names}
    assert {"f.nc:fixed", "part.nc:fixed", "f.nc", "part.nc"} <= names


def test_fortran():
    grid = program(f"{SOURCES}/grid.f90", "-I/usr/include", "-lnetcdff", compiler="gfortran")
    assert variables(profile(grid), "bytes_written", "bytes_read", "fill_bytes") == {"f.nc:grid": (192, 32, 192)}


def test_python_and_a_series_of_files():
    log = profile(sys.executable, "-c", """
import netCDF4, numpy
for step in range(3):
    with netCDF4.Dataset(f"{step}.nc", "w") as file:
        file.createDimension("x", 1000)
        file.createVariable("rain", "f4", ["x"], zlib=True)[:] = numpy.ones(1000)""")
    assert variables(log, "bytes_written") == {f"{step}.nc:/rain": (4000,) for step in range(3)}
    rows = table_rows(run("lekha-report", "run.lekha").stdout, "Top variables")
    assert [row[-2:] for row in rows if "rain" in row[-1]] == [["3", "/rain in 3 files"]]


def test_a_write_that_ends_define_mode_is_not_charged_with_compressing_another_variable():
    log = profile(sys.executable, "-c", """
import netCDF4, numpy
with netCDF4.Dataset("f.nc", "w") as file:
    file.createDimension("x", 1 << 18)
    file.createVariable("packed", "f4", ["x"], zlib=True)[:] = numpy.random.default_rng(1).random(1 << 18)
    file.createVariable("later", "f4", ["x"])[0] = 1""")
    compressing = log.row("h5d", "f.nc:/packed")["f_deferred_time"]
    assert log.row("netcdf_file", "f.nc")["f_meta_time"] > compressing > 0
    summary = report("run.lekha")
    assert sum(item["seconds"] for item in summary["variables"]) <= summary["interfaces"]["netCDF"]["seconds"]
    assert [item["deferred_seconds"] for item in summary["variables"] if item["name"] == "/packed"] == [compressing]


@pytest.mark.parametrize("option, root", [("-3", ""), ("-4", "/")])
def test_nco_reads_and_writes_the_hyperslab_that_it_was_asked_for(option, root):
    run(serial(), "prefill", "classic")
    log = profile("ncks", option, "--no_tmp_fl", "-v", "fixed,second", "-d", "y,0,9", "f.nc", "part.nc")
    moved = {name: sizes for name, sizes in variables(log, "bytes_read", "bytes_written").items() if any(sizes)}
    fixed, second = 10 * 4096 * 8, 3 * 10 * 4096 * 4
    assert moved == {"f.nc:fixed": (fixed, 0), f"part.nc:{root}fixed": (0, fixed),
                     "f.nc:second": (second, 0), f"part.nc:{root}second": (0, second)}


@pytest.mark.parametrize("define, named", [
    ("FUTURE", ["ADIOS2 3.0.0", "PnetCDF 2.0.0", "netCDF 5.0.1"]), ("OTHER", [])])
def test_unknown_releases_and_other_libraries_of_the_same_names_are_left_alone(define, named):
    plugin = program(f"{SOURCES}/strangers.c", f"-D{define}", "-shared", "-fPIC", "-fsemantic-interposition")
    log = profile(program("test/runtime/programs/hdf5/host.c"), "now", plugin, plugin)
    assert sorted(" ".join(text.split()[2:4]) for text in log.notices("unseen")) == named
    assert log.done.stderr.count("\n") == len(named)


@pytest.mark.parametrize("order", ["other netcdf other", "netcdf other netcdf"])
def test_plugins_keep_their_own_nc_close_when_one_is_netcdfs_and_one_is_not(order):
    plugins = {"other": program(f"{SOURCES}/strangers.c", "-DOTHER", "-shared", "-fPIC", "-fsemantic-interposition"),
               "netcdf": program(f"{SOURCES}/plugin.c", "-shared", "-fPIC", *flags("netcdf"))}
    log = profile(program("test/runtime/programs/hdf5/host.c"), "now", *map(plugins.get, order.split()))
    assert variables(log, "bytes_written") == {f"{place}.h5:v": (10 * (place + 1),)
                                               for place, name in enumerate(order.split()) if name == "netcdf"}
    assert all(row["f_close_end_timestamp"] for row in log.tables["netcdf_file"])
