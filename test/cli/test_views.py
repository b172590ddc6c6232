"""Selection, the reduction over ranks and the flattening of jobs, as the parsers show them."""
import statistics

import pytest

from support.listing import MPIIO, START, data, event, job, make_log, parse, record, segments, trace, values
from support.tools import run

MPI = 2


def first_values(text, rank):
    return {line[3].removeprefix("POSIX_"): line[4] for line in reversed(data(text)) if int(line[1]) == rank}


@pytest.fixture
def mpi_log():
    """Each of three ranks has file 1 and four sizes of its own, but for 1000; two ranks have file 2."""
    rows = [record(rank=rank, bytes_written=100 * (rank + 1), f_write_time=time, f_meta_time=0.5, mmaps=None,
                   f_open_start_timestamp=3.0 - rank, f_close_end_timestamp=5.0 + rank,
                   access4_access=1000, access4_count=4,
                   **{f"access{n}_{part}": value for n in (1, 2, 3)
                      for part, value in (("access", 10 * rank + n), ("count", 10 - n))})
            for rank, time in enumerate([2.0, 1.0, 4.0])]
    return make_log(jobs=[job(nprocs=3, ranking=MPI)], options=dict(chunk_rows=2),
                    posix=[record(id=2, bytes_written=1), *rows, record(rank=2, id=2, bytes_written=2)],
                    heatmap=[record("heatmap", rank=rank, id=9, bins=1, bytes_read=1) for rank in range(3)])


def test_a_file_of_every_rank_becomes_one_record(mpi_log):
    text = parse(mpi_log)
    assert values(text, "POSIX_BYTES_WRITTEN") == [(-1, 1, "600"), (0, 2, "1"), (2, 2, "2")]
    assert [rank for rank, _, _ in values(text, "HEATMAP_READ_BIN_0")] == [0, 1, 2]
    wanted = dict(MMAPS="-1", FASTEST_RANK="1", FASTEST_RANK_BYTES="200", F_FASTEST_RANK_TIME="1.500000",
                  SLOWEST_RANK="2", SLOWEST_RANK_BYTES="300", F_SLOWEST_RANK_TIME="4.500000",
                  F_OPEN_START_TIMESTAMP="1.000000", F_CLOSE_END_TIMESTAMP="7.000000",
                  F_VARIANCE_RANK_BYTES="%f" % statistics.pvariance([100, 200, 300]),
                  F_VARIANCE_RANK_TIME="%f" % statistics.pvariance([2, 1, 4]))
    assert wanted.items() <= first_values(text, -1).items()


def test_a_size_that_is_fourth_on_every_rank_can_be_first_over_all(mpi_log):
    found = first_values(parse("--extra", mpi_log), -1)
    assert [(found[f"ACCESS{n}_ACCESS"], found[f"ACCESS{n}_COUNT"]) for n in (1, 2, 3, 4)] == [
        ("1000", "12"), ("21", "9"), ("11", "9"), ("1", "9")]
    assert found["TOP_FOUR_INEXACT"] == "1"


@pytest.mark.parametrize("flags, wanted", [(["--per-rank"], [(0, 2), (0, 1), (1, 1), (2, 1), (2, 2)]),
                                           (["--rank", "1-"], [(1, 1), (2, 1), (2, 2)]),
                                           (["--rank", "-1,0"], [(-1, 1), (0, 2)])])
def test_each_ranks_own_record_is_there_on_request(mpi_log, flags, wanted):
    assert [found[:2] for found in values(parse(*flags, mpi_log), "POSIX_OPENS")] == wanted


@pytest.mark.parametrize("fields, rank", [(dict(ranking=MPI), -1), (dict(ranking=1), 0),
                                          (dict(ranking=MPI, source="darshan"), 0)])
def test_only_our_own_mpi_jobs_are_reduced(fields, rank):
    assert values(parse(make_log(jobs=[job(**fields)], posix=[record()])), "POSIX_OPENS") == [(rank, 1, "0")]


def test_the_processes_of_one_rank_count_as_that_rank():
    processes = [dict(job=0, process=number, rank=rank, ending=1) for number, rank in enumerate([0, 1, 0])]
    bins = [record("heatmap", process=process, id=9, bin_width=0.1, bins=3, bin=at, bytes_read=size)
            for process, at, size in [(0, 1, 1), (0, 2, 2), (2, 0, 4), (2, 1, 8)]]
    text = parse(make_log(jobs=[job(nprocs=2, ranking=MPI)], processes=processes, heatmap=bins, posix=[
        record(reads=1, f_read_time=2.0), record(id=2, reads=2), record(rank=1, reads=4, f_read_time=3.0),
        record(process=2, reads=8, f_read_time=2.0), record(process=2, id=2, reads=16)]))
    assert values(text, "POSIX_READS") == [(-1, 1, "13"), (0, 2, "18")]
    assert values(text, "POSIX_F_SLOWEST_RANK_TIME")[0] == (-1, 1, "4.000000")
    assert [line[4] for line in data(text) if "READ_BIN" in line[3]] == ["4", "9", "2"]


@pytest.fixture
def workflow():
    jobs = [job(component="analyse", nprocs=2, start_sec=START + 30, start_nsec=500_000_000, end_sec=START + 40),
            job(job=1, component="simulate", command="sim", nprocs=3, ranking=MPI)]
    return make_log(
        jobs=jobs,
        posix=[record(rank=1, id=2, f_read_start_timestamp=1.0, f_read_end_timestamp=2.0),
               record(rank=1, id=3, f_read_start_timestamp=6.0, f_read_end_timestamp=7.0),
               *(record(job=1, rank=rank, f_write_time=rank, f_write_start_timestamp=4.0) for rank in range(3))],
        stdio=[record("stdio", id=3)],
        heatmap=[record("heatmap", job=number, id=9, bin_width=0.1, bins=100, bin=at, bytes_read=at + 1)
                 for number in (0, 1) for at in range(100)],
        trace=[event(1.0, rank=1, id=2), event(4.0, job=1, rank=1), event(8.0, job=1, layer=MPIIO)])


def test_several_jobs_are_shown_as_one(workflow):
    text = parse(workflow)
    assert f"# start_time: {START}\n" in text and f"# end_time: {START + 40}\n" in text
    assert "# nprocs: 5\n# run time: 40.5000\n" in text and text.count("# mount entry:") == 2
    assert "job 1: component simulate, jobid 42, 3 ranks from 2, start 0.0000, run time 10.0000, command sim" in text
    assert values(text, "POSIX_F_READ_START_TIMESTAMP") == [
        (-1, 1, "0.000000"), (1, 2, "31.500000"), (1, 3, "36.500000")]
    assert values(text, "POSIX_SLOWEST_RANK") == [(-1, 1, "4"), (1, 2, "0"), (1, 3, "0")]
    assert data(parse("--file-list", workflow))[0][2] == "3"
    assert [(line[1], line[6]) for line in segments(trace(workflow))] == [
        ("1", "31.5000"), ("3", "4.0000"), ("2", "8.0000")]
    assert "# DXT, rank: 3, hostname: node1\n" in trace(workflow)


def test_heatmaps_of_several_jobs_get_one_width_and_keep_their_bytes(workflow):
    text = parse(workflow)
    assert values(text, "HEATMAP_F_BIN_WIDTH_SECONDS") == [(0, 9, "0.400000"), (2, 9, "0.400000")]
    for rank, first in (("0", 76), ("2", 0)):
        bins = [int(line[4]) for line in data(text) if line[1] == rank and "READ_BIN" in line[3]]
        assert (len(bins), sum(bins), next(i for i, size in enumerate(bins) if size)) == (102, 5050, first)


def test_a_bin_that_straddles_two_of_the_common_bins_is_divided_in_proportion():
    log = make_log(jobs=[job(), job(job=1, start_nsec=25_000_000)],
                   heatmap=[record("heatmap", job=1, id=9, bin_width=0.1, bins=100, bin=2, bytes_read=1000)])
    assert {line[3]: line[4] for line in data(parse(log)) if "READ_BIN" in line[3] and line[4] != "0"} == {
        "HEATMAP_READ_BIN_2": "750", "HEATMAP_READ_BIN_3": "250"}


def test_events_of_a_library_are_selected_with_its_module_and_left_out_of_darshans_trace():
    log = make_log(trace=[event(1.0), event(2.0, layer=3)])
    done = run("lekha-dxt-parser", log)
    assert len(segments(done.stdout)) == 1 and not done.stderr
    for module, count in ("H5D", 1), ("POSIX", 1), ("DXT", 2):
        assert len(run("lekha-to-csv", "-t", "trace", "--module", module, log).stdout.splitlines()) == 1 + count


@pytest.mark.parametrize("flags, wanted", [
    (["--module", "stdio"], "STDIO:3"), (["--module", "Posix,HEATMAP"], "POSIX:1 POSIX:2 POSIX:3 HEATMAP:9"),
    (["--path", "*.h5"], "POSIX:1"), (["--path", "/scratch"], "POSIX:1"), (["--path", "/scratch/"], "POSIX:1"),
    (["--path", "b.dat", "--path", "/home/c[1].txt"], "POSIX:2 POSIX:3 STDIO:3"),
    (["--time", "1.5:3", "--module", "POSIX"], "POSIX:2"), (["--time", "11:"], "STDIO:3"),
    (["--component", "sim*"], "POSIX:1 HEATMAP:9"), (["--component", "analyse", "--rank", "0"], "STDIO:3 HEATMAP:9")])
def test_records_are_selected(workflow, flags, wanted):
    assert {f"{line[0]}:{line[2]}" for line in data(parse(*flags, workflow))} == set(wanted.split())


@pytest.mark.parametrize("flags, starts", [
    (["--module", "MPIIO"], [8]), (["--module", "dxt_posix"], [31.5, 4]), (["--module", "STDIO"], []),
    (["--path", "a.h5"], [4, 8]), (["--rank", "0"], [8]), (["--time", ":4"], [31.5, 4]),
    (["--component", "analyse"], [1])])
def test_events_are_selected(workflow, flags, starts):
    assert [float(line[6]) for line in segments(trace(*flags, workflow))] == starts


def test_a_selection_says_when_it_matches_nothing_or_drops_shared_records():
    log = make_log(jobs=[job(source="darshan", nprocs=2)], posix=[record(rank=-1)])
    for flags, words in ((["--rank", "1"], "add rank -1"), (["--path", "z"], "no file"),
                         (["--component", "z"], "no component")):
        done = run("lekha-parser", *flags, log)
        assert words in done.stderr and not data(done.stdout)
