"""Capture of PnetCDF programs: Debian's library under Open MPI, and conda-forge's under MPICH 5."""
from pathlib import Path

import pytest

from support import newer
from support.mpi import OPEN_MPI
from support.profile import pick
from support.reports import report
from support.tools import run

SOURCES = "test/runtime/programs/netcdf"
POINTS = 8 << 14
FORMS = "var", "var1", "vara", "vars", "varm", "varn"

each_mpi = newer.each_of(OPEN_MPI, newer.MPICH_5)


def profile_case(mpi, case, **options):
    return mpi.profile(2, mpi.program(f"{SOURCES}/pnetcdf.c", "-lpnetcdf"), case, **options)


def of_rank(log, table, name, rank=0):
    (row,) = [row for row in log.rows(table, name) if row["rank"] == rank]
    return row


def counters(path):
    lines = run("lekha-parser", "--module", "PNETCDF_FILE,PNETCDF_VAR", path).stdout.splitlines()
    return {fields[3]: fields[4] for fields in (line.split("\t") for line in lines if line.startswith("PNETCDF"))}


@each_mpi
def test_every_form_gets_darshans_counters_in_both_kinds_of_log(mpi):
    log = profile_case(mpi, "forms", trace=True)
    grid, each_form = of_rank(log, "pnetcdf_var", "f.nc:grid"), 4 * (POINTS + 1 + 3 * 6 + 7)
    for family, calls in {"put": 2, "get": 2, "iput": 1, "iget": 1, "bput": 1}.items():
        assert pick(grid, *(f"{family}_{form}" for form in FORMS)) == (calls,) * len(FORMS)
    assert pick(grid, "put_vard", "get_vard", "opens", "rw_switches") == (1, 1, 2, 7)
    assert pick(grid, "indep_reads", "indep_writes", "coll_reads", "coll_writes", "nb_reads", "nb_writes") == (
        6, 6, 7, 7, 6, 12)
    assert pick(grid, "bytes_read", "bytes_written") == (3 * each_form + 20, 4 * each_form + 20)
    assert of_rank(log, "pnetcdf_var", "f.nc:grid", 1)["bytes_written"] == 4 * each_form
    assert pick(grid, "ndims", "npoints", "datatype_size", "is_record_var") == (2, POINTS, 4, 0)
    assert pick(grid, *(f"access1_{part}" for part in ("access", "count", "length_d1", "length_d2", "stride_d1",
                                                       "stride_d2"))) == (24, 14, 2, 3, 2, 4)
    file = of_rank(log, "pnetcdf_file", "f.nc")
    assert pick(file, "creates", "opens", "redefs", "syncs", "indep_waits", "coll_waits") == (1, 1, 1, 1, 1, 2)
    assert file["bytes_written"] == of_rank(log, "mpiio", "f.nc")["bytes_written"]
    assert file["f_open_end_timestamp"] > file["f_wait_end_timestamp"] > file["f_wait_start_timestamp"] > 0
    assert not log.tables["notices"]

    written = 8 * each_form + 20
    assert sum(row["length"] for row in log.tables["trace"] if (row["layer"], row["operation"]) == (4, 1)) == written
    assert log.total("heatmap:PNETCDF_VAR", "bytes_written", ["heatmap"]) == written
    run("lekha-convert", "run.lekha", "run.darshan")
    assert counters("run.darshan") == counters("run.lekha")
    (variable,) = report("run.darshan")["variables"]
    assert pick(variable, "name", "interface", "bytes_written", "ranks") == ("grid", "PnetCDF", written, 2)


@each_mpi
def test_calls_on_several_variables_and_files_credit_each(mpi):
    log = profile_case(mpi, "many")
    columns = "put_vara", "get_var1", "bytes_written", "bytes_read", "is_record_var"
    assert pick(of_rank(log, "pnetcdf_var", "f.nc:fixed"), *columns) == (1, 1, 80, 8, 0)
    assert pick(of_rank(log, "pnetcdf_var", "f.nc:series"), *columns) == (1, 1, 12, 2 + 2 * 2 * POINTS, 1)
    assert of_rank(log, "pnetcdf_var", "other.nc:scalar")["bytes_written"] == 4


def test_a_wait_is_shared_among_the_variables_of_its_requests():
    log = profile_case(OPEN_MPI, "waits")
    file = of_rank(log, "pnetcdf_file", "f.nc")
    shares = [of_rank(log, "pnetcdf_var", f"f.nc:{name}")["f_deferred_time"]
              for name in ("large", "small", "cancelled")]
    assert shares == pytest.approx([0.75 * file["f_wait_time"], 0.25 * file["f_wait_time"], 0], abs=1e-7)
    assert pick(file, "f_wait_read_time", "f_wait_write_time") == (0, file["f_wait_time"])


@each_mpi
def test_prefill_is_what_the_ranks_wrote_together(mpi):
    log = profile_case(mpi, "prefill")
    filled = {item["name"]: item["fill_bytes"] for item in report("run.lekha")["variables"]}
    assert filled == {"fixed": 8 * POINTS, "series": 4 * POINTS, "unfilled": 0}
    assert log.total("f.nc", "bytes_written", ["mpiio"]) == pytest.approx(12 * POINTS, abs=1024)


def test_fortran():
    module = min(Path("/usr/lib").glob("*/fortran/*/pnetcdf.mod"))
    log = OPEN_MPI.profile(2, OPEN_MPI.program(f"{SOURCES}/pnetcdf_grid.f90", f"-I{module.parent}", "-lpnetcdf"))
    columns = "coll_writes", "iget_vara", "bytes_written", "bytes_read"
    assert [pick(row, *columns) for row in log.rows("pnetcdf_var", "f.nc:grid")] == [(1, 1, 32, 32)] * 2


def test_a_static_library_keeps_its_functions_and_gets_a_notice():
    log = OPEN_MPI.profile(2, OPEN_MPI.program(f"{SOURCES}/pnetcdf.c", "-l:libpnetcdf.a"), "waits")
    assert {"PnetCDF" in text and "linked statically" in text for text in log.notices("unseen")} == {True}
    assert not log.tables["pnetcdf_var"] and log.total("f.nc", "bytes_written", ["mpiio"]) >= 8 * POINTS
