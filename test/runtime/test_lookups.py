"""Failed calls, other calls by path, locks and mappings: they count, and leave Darshan's counters alone."""
import signal
from pathlib import Path

import pytest
from pytest import approx

from support.profile import cases, pick, profile
from support.reports import MIB, report, table_rows
from support.tools import run

COUNTS = "failed_opens failed_stats failed_changes folder_stats accesses readlinks attribute_calls links syncs".split()


@pytest.fixture(autouse=True)
def library():
    Path("lib").mkdir()
    Path("lib/f").touch()


def lookups(*arguments, **options):
    return profile(cases("lookups"), *arguments, **options)


def counts(row):
    return {name: row[name] for name in COUNTS if row[name]}


def test_failed_calls_count_under_their_folder_and_make_no_record_of_a_file():
    log = lookups("failures")
    here = Path.cwd()
    assert {log.names[row["id"]]: counts(row) for row in log.tables["lookups"]} == {
        f"{here}/lib/": dict(failed_opens=6, failed_stats=10, failed_changes=5), f"{here}/": dict(failed_changes=1),
        f"{here}/no/such/folder/": dict(failed_stats=1)}
    row = log.row("lookups", "lib/")
    assert min(pick(row, "failed_open_time", "failed_stat_time", "failed_change_time")) > 0
    assert log.names[row["sought1"]] == f"{here}/lib/first"
    assert [log.names[row["id"]] for row in log.tables["posix"]] == [f"{here}/lib"]
    assert log.processes[0]["excluded_calls"] == 1


def test_a_path_that_the_kernel_did_not_read_is_not_read():
    log = lookups("bad_paths")
    assert [(log.names[row["id"]], counts(row)) for row in log.tables["lookups"]] == [
        ("<OTHER FOLDERS>", dict(failed_opens=2, failed_stats=4, attribute_calls=1))]


def test_calls_that_succeed_count_by_kind():
    log = lookups("successes")
    assert counts(log.row("lookups", "lib/")) == dict(folder_stats=2, accesses=1, readlinks=3, attribute_calls=5,
                                                      links=3)
    row = log.row("posix", "out")
    assert row["attribute_calls"] == 3 and row["f_attribute_time"] > 0
    assert row["f_meta_time"] == approx(row["f_open_time"], abs=1e-8) and not log.rows("posix", "lib/f")


@pytest.mark.parametrize("ending", [0, signal.SIGKILL.value])
def test_a_search_over_many_folders_is_bounded_and_its_total_exact(ending):
    log = lookups("many_folders", 100_000, ending, status=None)
    rows = log.tables["lookups"]
    assert sum(row["failed_stats"] for row in rows) == 100_000
    assert 1024 < len(rows) < 1030 and log.row("lookups", "<OTHER FOLDERS>")["failed_stats"] > 98_900
    assert report("run.lekha")["lookup_totals"]["failed_stats"]["calls"] == 100_000
    assert table_rows(run("lekha-report", "run.lekha").stdout, "Lookups")[0][3] == "<OTHER FOLDERS>"


def test_the_imports_of_python_show_where_they_searched():
    Path("late").mkdir()
    Path("late/found.py").touch()
    log = profile("/usr/bin/python3", "-B", "-c", "import found", env={"PYTHONPATH": "none/early:late"})
    assert log.row("lookups", "none/")["failed_stats"] > 0
    (folder,) = (entry for entry in report("--top", 100, "run.lekha")["lookups"] if entry["folder"].endswith("/none/"))
    assert folder["not_found"] == ["early"]


def test_a_wait_for_a_lock_is_io_time_but_none_of_darshans_times():
    log = lookups("locks")
    waited = float(log.done.stdout)
    parent, child = sorted(log.rows("posix", "out"), key=lambda row: row["process"])
    assert (parent["locks"], child["locks"]) == (4, 1) and 0.2 <= parent["f_lock_time"] <= waited + 1e-4
    assert parent["f_meta_time"] == approx(parent["f_open_time"], abs=1e-8)
    summary = report("run.lekha")
    assert summary["total"]["io_seconds"] >= 0.9 * parent["f_lock_time"]
    assert [(Path(entry["name"]).name, entry["calls"]) for entry in summary["locks"]] == [("out", 5)]


def test_mappings_have_exact_lengths_and_estimates_that_are_no_bytes():
    log = lookups("mappings")
    assert pick(log.row("posix", "half"), "other_syncs", "fsyncs", "f_write_time") == (1, 0, 0)
    assert pick(log.row("mappings", "half"), "mappings", "ended", "bytes_writable") == (1, 1, 16 * MIB)
    assert log.row("posix", "grown")["other_syncs"] == 1 and not log.rows("mappings", "small")
    summary = report("run.lekha")
    files = {Path(entry["name"]).name: entry for entry in summary["mapped_files"]}
    assert {name: entry["bytes_mapped"] for name, entry in files.items()} == dict(
        untouched=64 << 30, half=16 * MIB, grown=MIB, small=4096)
    assert files["small"]["estimates"]["bytes_touched"] == -1 and summary["total"]["bytes_written"] == 0
    # On a loaded machine one look at the pages may use up the budget, so only the first is certain.
    assert 8 * MIB <= files["half"]["estimates"]["bytes_touched"] and files["half"]["estimates"]["minor_faults"] > 0
    if log.row("mappings", "half")["bytes_examined"] == 16 * MIB:
        assert files["half"]["estimates"]["bytes_touched"] <= 10 * MIB
    assert files["untouched"]["estimates"]["bytes_touched"] in (0, -1)
    assert files["grown"]["estimates"]["bytes_touched"] in (MIB, -1)
    row = table_rows(run("lekha-report", "run.lekha").stdout, "Mapped files")[1]
    assert row[:2] == ["16.0 MiB", "16.0 MiB"] and row[2].startswith("~")


@pytest.mark.parametrize("case", ["unnamed_file", "exchange"])
def test_a_file_is_found_under_the_name_that_it_was_given(case):
    lookups(case)
    written = {Path(entry["name"]).name: entry["bytes_written"] for entry in report("run.lekha")["files"]}
    assert written == dict(out=1000) | (dict(other=7) if case == "exchange" else {})


def test_a_link_may_be_read_into_the_buffer_of_its_path():
    log = lookups("link_into_its_path")
    assert sum(row["readlinks"] for row in log.tables["lookups"]) == 1
    assert not any("else" in log.names[row["id"]] for row in log.tables["lookups"])
