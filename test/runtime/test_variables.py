"""What the reports say of datasets: which took the time, and whether inside the library or in storage."""
import json
import re
import sys
from pathlib import Path

import pytest

from support.profile import Profile, pick, profile
from support.reports import each, job_log, report, table_rows
from support.tools import run

# Prints the seconds of `costly`, which the program's text defines, by a clock of its choice.
PYTHON = """
import h5py, numpy, time
def timed(costly, clock=time.monotonic):
    start = clock()
    costly()
    print(clock() - start)
file = h5py.File("out.h5", "w", rdcc_nbytes=64 << 20)
file["cheap"] = numpy.ones(1000)
"""


def profile_python(text, **options):
    log = profile(sys.executable, "-c", PYTHON + text, **options)
    return log, float(log.done.stdout), {item["name"]: item for item in report("--top", "all", log.path)["variables"]}


def test_the_costly_dataset_is_named_in_the_text_the_json_and_the_page():
    log, seconds, listed = profile_python("""
columns = file.create_dataset("costly", (512, 128), "f8")
def write():
    for column in range(128):
        columns[:, column] = numpy.ones(512)
timed(write)""")
    row, costly = log.row("h5d", "out.h5:/costly"), listed["/costly"]
    assert pick(costly, "file", "writes", "bytes_written") == (str(Path("out.h5").resolve()), 128, 8 << 16)
    assert 0 < row["f_write_time"] <= min(seconds, costly["seconds"])
    assert costly["library_seconds"] + costly["storage_seconds"] == pytest.approx(costly["total_seconds"])
    in_storage = sum(item["storage_seconds"] for item in listed.values()) + log.row("h5f", "out.h5")["f_storage_time"]
    assert in_storage >= 0.99 * log.row("posix", "out.h5")["f_read_time"] > 0

    shown = table_rows(run("lekha-report", log.path).stdout, "Top datasets")
    assert [row[-2] for row in shown if row[-1] == f"/costly in {costly['file']}"] == ["128"]
    run("lekha-report", "--html", "page.html", log.path)
    assert re.search(r'"name": ?"\\?/costly"', Path("page.html").read_text())
    run("lekha-convert", log.path, "run.darshan")
    from_darshan = {item["name"]: item for item in report("run.darshan")["variables"]}["/costly"]
    assert from_darshan["total_seconds"] == pytest.approx(costly["total_seconds"], abs=1e-5)
    run("lekha-convert", "--obfuscate", log.path, "hidden.lekha")
    hidden = report("hidden.lekha")["variables"]
    assert len(hidden) == 2 and "costly" not in json.dumps(hidden)


def test_selecting_a_file_keeps_the_names_and_the_trace_of_its_datasets():
    profile_python("""
h5py.File("other.h5", "w")["unwanted"] = 1
timed(file.close)""", trace=True)
    assert [item["name"] for item in report("--path", "out.h5", "run.lekha")["variables"]] == ["/cheap"]
    run("lekha-convert", "--path", "out.h5", "run.lekha", "part.lekha")
    assert Profile("part.lekha").transfers("out.h5:/cheap") == [("w", None, 8000)]


@pytest.mark.parametrize("call", ["file.flush", "packed.flush", "file.close"])
def test_chunks_that_are_compressed_after_the_write_are_their_datasets_time(call):
    log, seconds, listed = profile_python(f"""
noise = numpy.random.default_rng(1).integers(0, 50, 1 << 18).astype("i4")
packed = file.create_dataset("packed", noise.shape, "i4", chunks=(1 << 16,), compression="gzip", compression_opts=6)
plain = file.create_dataset("plain", noise.shape, "i4", chunks=(1 << 16,))
packed[:] = plain[:] = noise
timed({call}, time.thread_time)""")
    row, packed = log.row("h5d", "out.h5:/packed"), listed["/packed"]
    assert pick(packed, "filters", "chunk_bytes") == (1, 4 << 16) and listed["/plain"]["filters"] == 0
    in_calls = row["f_meta_time"] + row["f_deferred_time"]
    assert packed["total_seconds"] == pytest.approx(in_calls + row["f_write_time"])
    assert in_calls > seconds / 4 and packed["library_seconds"] > seconds / 8
    assert (row["f_deferred_time"] > 0) == (call == "file.flush")


def dataset(name, file="/data/f", **columns):
    return dict(id=f"{file}:{name}", file_rec_id=file, **columns)


def test_a_name_adds_up_over_files_on_each_rank_before_the_slowest_is_chosen():
    log = job_log(ranks=2, h5d=[dataset("/p", f"/data/{file}", rank=rank, writes=1, bytes_written=10, f_write_time=time)
                                for rank, file, time in [(0, 0, 5.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 4.0)]])
    (item,) = report(log)["variables"]
    assert pick(item, "seconds", "total_seconds", "files", "file", "ranks", "bytes_written") == (
        6, 11, 2, "/data/0", 2, 40)
    assert item["storage_seconds"] == item["library_seconds"] == -1


@pytest.mark.parametrize("other, below, estimate", [(0.0, 2.0, 8), (10.0, 2.0, -1), (0.0, 11.0, -1)])
def test_without_its_own_time_in_storage_only_a_dominant_dataset_gets_the_files(other, below, estimate):
    log = job_log(h5d=each(**dataset("/a", f_write_time=10.0)) + each(**dataset("/b", f_write_time=other)),
                  posix=each(f_write_time=below))
    first = report(log)["variables"][0]
    assert pick(first, "name", "storage_seconds", "storage_is_estimate") == ("/a", estimate, estimate > 0)
    assert ("~80%" in run("lekha-report", log).stdout) == (estimate > 0)


def test_variables_follow_the_order_that_is_asked_for():
    log = job_log(ranks=1, h5d=[dataset("/slow", rank=0, f_write_time=9.0, bytes_written=1, writes=2),
                                dataset("/large", rank=0, f_write_time=1.0, bytes_written=99, writes=1)])
    for order, first in {"time": "/slow", "bytes": "/large", "calls": "/slow"}.items():
        assert [item["name"] for item in report("--sort", order, "--top", 1, log)["variables"]] == [first]


def test_the_times_of_processes_that_use_a_variable_in_turn_add_up():
    turns = [dict(rank=rank, writes=1, bytes_written=10, f_write_time=5.0) for rank in range(3)]
    processes = [dict(process=rank, rank=rank, start=10.0 * rank, end=10.0 * rank + 9) for rank in range(3)]
    log = job_log(ranks=3, job=dict(ranking=0), h5d=[dataset("/p", **turn) for turn in turns], processes=processes)
    assert report(log)["variables"][0]["seconds"] == 15


@pytest.mark.parametrize("reading", ["while copy.read(1024): pass", "shutil.copy('out.h5', 'copy')"])
def test_a_library_is_not_blamed_for_what_the_program_reads_of_its_file_directly(reading):
    profile(sys.executable, "-c", PYTHON + """
import shutil
file["big"] = numpy.ones(1 << 19)
file.close()
with open("out.h5", "rb", buffering=0) as copy:
    """ + reading)
    found = report("--min-stake", 0, "run.lekha")["findings"]
    assert not {"amplification", "fragmented_calls"} & {finding["kind"] for finding in found}
    assert "HDF5 made these calls" not in json.dumps(found)


def test_a_window_that_leaves_out_a_dataset_does_not_blame_hdf5_for_its_bytes():
    def writing(start, end, mebibytes):
        return dict(writes=10, bytes_written=mebibytes << 20, f_write_time=end - start, f_write_start_timestamp=start,
                    f_write_end_timestamp=end)

    log = job_log(ranks=1, posix=[writing(1.0, 90.0, 1100) | dict(f_write_time=20.0)],
                  h5d=[dataset("/a", **writing(1.0, 40.0, 100)), dataset("/b", **writing(50.0, 90.0, 1000))])
    assert "amplification" not in [finding["kind"] for finding in report("--time", "5:10", log)["findings"]]
