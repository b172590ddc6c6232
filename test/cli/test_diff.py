"""lekha-diff pairs what belongs together, puts the largest change first, and guards thresholds."""
import json
from pathlib import Path

import pytest

from support.reports import MIB, each, job_log, table_rows
from support.tools import run


def writer(name, mib=100, seconds=2.0):
    return dict(id=name, opens=1, reads=0, writes=mib, bytes_read=0, bytes_written=mib * MIB, f_read_time=0.0,
                f_write_time=seconds, f_meta_time=0.0)


def diff(*words, **options):
    return json.loads(run("lekha-diff", "--json", *words, **options).stdout)


def pairs(found):
    return [tuple(change[side] and change[side]["name"] for side in "ab") for change in found["changes"]]


def test_the_largest_change_comes_first_and_what_stayed_is_left_out():
    a = job_log("a", posix=[writer("/same"), writer("/slower"), writer("/larger"), writer("/gone", 1, 0.5)])
    b = job_log("b", posix=[writer("/same"), writer("/slower", seconds=52.0), writer("/larger", 150),
                            writer("/new", 9)])
    assert pairs(diff(a, b)) == [("/slower", "/slower"), ("/larger", "/larger"), (None, "/new"), ("/gone", None)]
    page = run("lekha-diff", "--top", 3, a, b).stdout
    assert table_rows(page, "Changes") == [
        ["+50.0 s", "+2,500%", "file", "/slower"], ["+50.0 MiB", "+50", "file", "/larger"],
        ["+2.00 s", "+9.00 MiB", "+9", "+1", "file", "/new (only in B)"]]
    assert ["written", "301 MiB", "359 MiB", "+58.0 MiB", "+19%"] in table_rows(page, "Totals")


def test_files_of_two_folders_pair_by_a_last_name_that_is_unique():
    a = job_log("a", posix=[writer("/one/out"), writer("/one/x/part"), writer("/one/y/part")])
    b = job_log("b", posix=[writer("/two/out", 200), writer("/two/x/part")])
    assert set(pairs(diff(a, b))) == {("/one/out", "/two/out"), ("/one/x/part", None), ("/one/y/part", None),
                                      (None, "/two/x/part")}


def workflow(folder, **sizes):
    Path(folder).mkdir()
    for name, mib in sizes.items():
        job_log(f"{folder}/{name}", job=dict(component=name), posix=[writer("/f", mib)])
    return folder


def test_components_pair_by_name_and_each_meets_the_threshold():
    a, b = workflow("a", sim=1000, plot=10, old=5), workflow("b", plot=20, sim=1000)
    changes = {change["component"]: change for change in diff(a, b)["changes"]}
    assert changes.keys() == {"plot", "old"} and changes["plot"]["b"]["bytes_written"] == 20 * MIB
    assert "bytes_written of plot grew" in run("lekha-diff", "-t", "bytes_written=5", a, b, status=1).stderr


def test_a_call_site_is_the_same_after_its_line_has_moved():
    a = job_log("a", mpi_calls=each(function="MPI_Send", site="halo (a.c:7)", calls=1, time=1.0))
    b = job_log("b", mpi_calls=each(function="MPI_Send", site="halo (a.c:9)", calls=1, time=41.0))
    found = diff(a, b)
    assert [(change["a"]["seconds"], change["b"]["seconds"]) for change in found["changes"]] == [(1, 41)]
    assert found["findings"] == [dict(kind="mpi_wait", component="app", a=None, b=41)]


def test_a_log_equals_its_copy_in_darshans_format():
    log = job_log(posix=each(**writer("/data/{}")), job=dict(end_sec=1_700_000_100, end_nsec=1))
    run("lekha-convert", log, "copy.darshan")
    assert diff("--threshold", 0, log, "copy.darshan")["changes"] == []


def test_what_one_log_did_not_record_is_no_change():
    a = job_log("a", posix=[dict(bytes_written=5)])
    b = job_log("b", posix=[dict(bytes_written=5, f_write_time=9.0)], mpi_calls=each(function="MPI_Send", time=1.0))
    done = run("lekha-diff", "--threshold", 0, a, b)
    assert ["I/O time", "not recorded", "9.00 s", "?"] in table_rows(done.stdout, "Totals")
    assert "A: not recorded, and so not compared: MPI call sites" in done.stdout and diff(a, b)["changes"] == []
    assert "io_seconds cannot be checked" in done.stderr
    run("lekha-diff", "--threshold", "io_seconds=10", a, b, status=1)


@pytest.mark.parametrize("thresholds, status", [
    ([], 0), (["50"], 0), (["49.9%"], 1), (["IO_SECONDS=10"], 1), (["bytes_written=0"], 0),
    (["io_seconds=60", "0"], 0), (["fast=3"], 2), (["-5"], 2), (["io_seconds="], 2)])
def test_a_threshold_sets_the_exit_status(thresholds, status):
    a, b = job_log("a", posix=[writer("/f")]), job_log("b", posix=[writer("/f", seconds=3.0)])
    words = [f"--threshold={threshold}" for threshold in thresholds]
    run("lekha-diff", *words, a, b, status=status)
    run("lekha-diff", *words, b, a, status=status if status == 2 else 0)


def test_noise_in_a_short_time_fails_no_threshold():
    a, b = job_log("a", posix=[writer("/f", seconds=0.001)]), job_log("b", posix=[writer("/f", seconds=0.03)])
    assert run("lekha-diff", "-t", 10, a, b).stderr == ""


def test_bad_inputs_are_named():
    log = job_log(posix=[writer("/f")])
    Path("cut").write_bytes(log.read_bytes()[:-30])
    assert "B: damaged: " in run("lekha-diff", log, "cut", status=3).stdout
    assert "missing" in run("lekha-diff", "missing", log, status=1).stderr
    run("lekha-diff", log, status=2)


def images(folder, count, **sizes):
    return [writer(f"{folder}/class{n % 4}/img_{n // 4}.npy", sizes.get(f"n{n}", 1), 0.01) for n in range(count)]


@pytest.mark.parametrize("folder", ["/one/data", "/two/run/images"])
def test_the_files_of_a_data_set_are_one_line(folder):
    a, b = job_log("a", posix=images("/one/data", 200)), job_log("b", posix=images(folder, 300))
    (change,) = diff(a, b)["changes"]
    assert [(change[side]["files"], change[side]["bytes_written"]) for side in "ab"] == [(200, 200 * MIB),
                                                                                         (300, 300 * MIB)]
    assert change["b"]["seconds"] == pytest.approx(3.0)
    assert "img_*.npy (200 files, then 300)" in run("lekha-diff", a, b).stdout


def test_the_one_file_of_a_data_set_that_changed_keeps_its_name():
    a, b = job_log("a", posix=images("/data", 200)), job_log("b", posix=images("/data", 200, n5=9))
    assert pairs(diff(a, b)) == [("/data/class1/img_1.npy",) * 2]
