"""The lines of lekha-parser."""
import re

import pytest

from support import native
from support.listing import START, data, job, make_log, parse, record, totals, values
from support.tools import run


def test_the_preamble_and_a_record_are_in_darshans_lines():
    text = parse(make_log(posix=[record(opens=3, f_read_time=1.5, renamed_from=2**64 - 2)],
                          metadata=[dict(job=0, key="k", value="v=w"), dict(job=0, process=0, key="own", value="x")]))
    assert ("# exe: app -x\n# uid: 1000\n# jobid: 42\n"
            f"# start_time: {START}\n# start_time_asci: Tue Nov 14 22:13:20 2023\n"
            f"# end_time: {START + 10}\n# end_time_asci: Tue Nov 14 22:13:30 2023\n"
            "# nprocs: 1\n# run time: 10.0000\n# metadata: k = v=w\n# finalized: yes\n") in text
    assert "# mount entry:\t/scratch\tlustre\n# mount entry:\t/\text4\n" in text
    assert f"# {'*' * 55}\n# POSIX module data\n" in text
    lines = data(text)
    assert len(lines) == 69 + 17
    assert lines[0] == ["POSIX", "0", "1", "POSIX_OPENS", "3", "/scratch/run/a.h5", "/scratch", "lustre"]
    assert values(text, "POSIX_F_READ_TIME") == [(0, 1, "1.500000")]
    assert values(text, "POSIX_RENAMED_FROM") == [(0, 1, str(2**64 - 2))]


def test_modules_come_in_darshans_order_each_with_its_number_of_counters():
    counts = dict(posix=86, mpiio=68, h5f=8, h5d=112, pnetcdf_file=17, pnetcdf_var=138, bgq=12, stdio=29, dfs=67,
                  daos=79)
    lines = data(parse(make_log(**{table: [record(table)] for table in reversed(counts)})))
    modules = "POSIX MPI-IO H5F H5D PNETCDF_FILE PNETCDF_VAR BG/Q STDIO DFS DAOS".split()
    assert [line[0] for line in lines] == [name for name, count in zip(modules, counts.values()) for _ in range(count)]


@pytest.mark.parametrize("source, mount", [("lekha", "/"), ("darshan", "/scratch")])
def test_only_darshans_logs_take_part_of_a_folders_name_for_a_mount(source, mount):
    assert data(parse(make_log(jobs=[job(source=source)], posix=[record(id=2)])))[0][6] == mount


def test_a_name_cannot_break_a_line():
    long_name = "/" + "x" * 200_000
    text = parse("--all", "--file-list", make_log(
        jobs=[job(command="sh -c 'a\nb'")], names={1: "/a\tb\nc é", 2: long_name}, posix=[record(), record(id=2)]))
    assert {len(line) for line in data(text)} == {8, 5}
    assert {line[5] for line in data(text) if len(line) == 8} == {r"/a\x09b\x0ac é", long_name}
    assert "# exe: sh -c 'a\\x0ab'\n" in text


def test_a_heatmap_shows_every_bin_with_reads_first():
    bins = [record("heatmap", id=9, bin_width=0.1, bins=3, bin=1, bytes_read=5, bytes_written=7)]
    assert [line[3:5] for line in data(parse(make_log(heatmap=bins)))] == [
        ["HEATMAP_F_BIN_WIDTH_SECONDS", "0.100000"],
        *([f"HEATMAP_READ_BIN_{i}", value] for i, value in enumerate("050")),
        *([f"HEATMAP_WRITE_BIN_{i}", value] for i, value in enumerate("070"))]


def test_a_heatmap_of_absurd_length_is_damage():
    done = run("lekha-parser", make_log(heatmap=[record("heatmap", id=9, bins=2**60)]), status=3)
    assert "bins" in done.stderr and not data(done.stdout)


def test_lustre_components_are_spelled_out():
    first = record("lustre", num_components=2, num_stripes=2, component=1, stripe_size=64, stripe_count=2, flags=0x11,
                   stripe_pattern=4, ext_end=128, pool_name="flash", ost_id=7)
    rows = [first, dict(first, stripe=1, ost_id=8),
            dict(first, component=2, stripe=None, stripe_count=0, flags=None, stripe_pattern=None, pool_name="")]
    found = {line[3].removeprefix("LUSTRE_"): line[4] for line in data(parse(make_log(lustre=rows)))}
    assert len(found) == 2 + 2 * 8 + 2
    assert dict(COMP1_STRIPE_PATTERN="raid0,overstriped", COMP1_FLAGS="stale,init", COMP1_POOL_NAME="flash",
                COMP1_OST_ID_0="7", COMP1_OST_ID_1="8", COMP2_FLAGS="N/A", COMP2_STRIPE_PATTERN="N/A",
                COMP2_POOL_NAME="N/A").items() <= found.items()


def test_autoperf_mdhim_and_daos_depart_from_the_plain_line_as_in_darshan():
    uuid = "01234567-89ab-cdef-0123-456789abcdef"
    lines = data(parse(make_log(
        apxc_job=[record("apxc_job", memory_mode=4 | 1 << 31, cluster_mode=2)],
        apmpi=[record("apmpi", mpi_processor_name="n1", mpi_total_comm_sync_time=None)],
        mdhim=[record("mdhim", servers=2)],
        mdhim_servers=[record("mdhim_servers", server=i, operations=5 + i) for i in range(2)],
        dfs=[record("dfs", pool_uuid=uuid, cont_uuid=re.sub(r"\w", "0", uuid))],
        daos=[record("daos", pool_uuid=uuid, cont_uuid=uuid, oid_hi=3, oid_lo=4)])))
    found = {line[3]: line[4:] for line in lines}
    assert found["APXC_MEMORY_MODE"] == ["MM_CACHE", "", "", ""]
    assert (found["APXC_MEMORY_MODE_CONSISTENT"][0], found["APXC_CLUSTER_MODE_CONSISTENT"][0]) == ("0", "1")
    assert next(line for line in lines if line[0] == "APMPI")[3:] == ["MPI_PROCESSOR_NAME", "n1", "", "", ""]
    assert "MPI_TOTAL_COMM_SYNC_TIME" not in found and "MPI_BCAST_TOTAL_SYNC_TIME" in found
    assert found["MDHIM_SERVER_1"][0] == "6"
    assert found["DFS_OPENS"][2:] == ["UNKNOWN", "N/A"]
    assert found["DAOS_OBJ_OPENS"][1:] == ["3.4", f"{uuid}:{uuid}", "N/A"]


def test_counters_of_darshan_2_are_shown_with_the_mount_of_their_device():
    text = parse(make_log(posix=[record()], cp=[record("cp", combiner_vector=6, mount_point="/gpfs", fs_type="gpfs")]))
    assert values(text, "CP_COMBINER_VECTOR") == [(0, 1, "6")]
    assert {tuple(line[6:]) for line in data(text)} == {("/gpfs", "gpfs")}


def test_our_own_counters_and_tables_appear_on_request():
    log = make_log(names={1: "/a", 4: "MPI_Send", 5: "main.c:7"}, posix=[record(unlinks=2)],
                   mpi_calls=[dict(job=0, process=0, rank=0, function=4, site=5, calls=3)])
    assert len(data(parse(log))) == 86 and "mpi_calls" in parse(log)
    text = parse("--extra", "--all", log)
    assert values(text, "POSIX_UNLINKS") == [(0, 1, "2")] and totals(text)["POSIX_UNLINKS"] == "2"
    assert ["MPI_CALLS", "0", "4", "MPI_CALLS_SITE", "main.c:7", "MPI_Send", "UNKNOWN", "UNKNOWN"] in data(text)
    assert values(text, "PROCESS_PID") == [(0, 0, "500")]
    assert {len(line) for line in data(text)} == {8}
    assert {line[0] for line in data(parse("--module", "mpi_calls", log))} == {"MPI_CALLS"}


def test_how_a_run_ended_and_what_was_not_seen_is_always_said():
    processes = [dict(job=0, process=rank, rank=rank, pid=500 + rank, executable="app", ending=ending, ending_code=code,
                      excluded_calls=2, excluded_bytes_read=10, excluded_bytes_written=1)
                 for rank, (ending, code) in enumerate([(1, 0), (1, 5), (2, 9), (0, None)])]
    log = make_log(jobs=[job(nprocs=4, finalized=0)], processes=processes,
                   notices=[dict(job=0, process=1, kind="unseen", text="io_uring was used")])
    for text in (parse("--total", log), run("lekha-dxt-parser", log).stdout):
        assert "# finalized: no\n" in text
        assert re.findall(r"# ending: process (\d) .*\) (.*)", text) == [
            ("1", "exited with status 5"), ("2", "was killed by signal 9"), ("3", "was not seen to exit")]
        assert "# excluded paths: 8 calls, 40 bytes read, 4 bytes written\n" in text
        assert "# notice: unseen: process 1: io_uring was used\n" in text


@pytest.mark.parametrize("flags", [[], ["--show-incomplete"]])
def test_an_incomplete_module_is_printed_in_full_with_a_warning(flags):
    log = make_log(posix=[record()], stdio=[record("stdio")], modules=[dict(job=0, module="POSIX", incomplete=1)])
    done = run("lekha-parser", *flags, log)
    assert "# *WARNING*: The POSIX module contains incomplete data!\n" in done.stdout
    assert "POSIX module is incomplete" in done.stderr
    assert len(data(done.stdout)) == 86 + 29


def test_totals_leave_out_what_was_not_recorded():
    rows = [record(reads=5, dups=None, mmaps=None, f_meta_time=None, max_byte_read=9, f_open_start_timestamp=2.0,
                   f_max_read_time=0.5, max_read_time_size=11, access1_access=8, access1_count=3, mode=1),
            record(id=2, reads=6, dups=2, mmaps=-4, f_meta_time=0.25, f_max_read_time=0.25, max_read_time_size=99,
                   access1_access=4, access1_count=4, access2_access=8, access2_count=2, mode=2)]
    text = parse("--total", "--perf", make_log(posix=rows))
    wanted = dict(READS="11", DUPS="2", MMAPS="-1", F_META_TIME="0.250000", MAX_BYTE_READ="9", MODE="2",
                  F_OPEN_START_TIMESTAMP="2.000000", MAX_READ_TIME_SIZE="11", ACCESS1_ACCESS="8", ACCESS1_COUNT="5",
                  ACCESS2_ACCESS="4", FASTEST_RANK="-1")
    assert {name: totals(text)[f"POSIX_{name}"] for name in wanted} == wanted
    assert "slowest_rank_io_time: 0.250000\n" in text and not data(text)


def test_summaries_do_not_show_what_no_record_measured_as_zero():
    text = parse("--file", "--perf", "--file-list", make_log(stdio=[dict(job=0, rank=0, id=1, opens=1)]))
    assert "# total: 1 -1 " in text and "# total_bytes: -1\n" in text and "agg_time_by_slowest: -1.000000" in text
    assert "agg_perf_by_slowest: -1.000000" in text and data(text)[0][3:] == ["-1.000000", "-1.000000"]


@pytest.fixture
def three_files():
    mib = 1 << 20
    return make_log(jobs=[job(nprocs=4, source="darshan")], posix=[
        record(rank=-1, id=1, bytes_read=8 * mib, max_byte_read=70, f_read_time=4.0, f_slowest_rank_time=1.5, opens=4),
        record(rank=0, id=2, bytes_written=mib, max_byte_written=50, f_write_time=0.25, opens=1),
        record(rank=2, id=2, bytes_written=mib, max_byte_written=60, f_write_time=0.75, f_meta_time=0.25, opens=2),
        record(rank=2, id=3, bytes_read=mib, bytes_written=mib, max_byte_read=5, f_meta_time=0.5)])


def test_files_are_classed_and_the_rate_follows_the_slowest_rank(three_files):
    text = parse("--file", "--perf", three_files)
    assert ("# total: 3 12582912 70\n# read_only: 1 8388608 70\n# write_only: 1 2097152 60\n"
            "# read_write: 1 2097152 5\n# unique: 1 2097152 5\n# shared: 2 10485760 70\n") in text
    assert ("# total_bytes: 12582912\n# unique files: slowest_rank_io_time: 1.500000\n"
            "# unique files: slowest_rank_meta_only_time: 0.750000\n"
            "# unique files: slowest_rank_rw_only_time: 0.750000\n"
            "# unique files: slowest_rank: 2\n# shared files: time_by_slowest: 1.500000\n"
            "# agg_time_by_slowest: 3.000000 # seconds\n# agg_perf_by_slowest: 4.000000 # MiB/s\n") in text


def test_the_file_list_has_a_line_for_each_file(three_files):
    assert data(parse("--file-list", three_files)) == [["1", "/scratch/run/a.h5", "4", "1.500000", "1.000000"],
                                                       ["2", "/scratchy/b.dat", "2", "1.000000", "0.625000"],
                                                       ["3", "/home/c[1].txt", "1", "0.500000", "0.500000"]]
    text = parse("--file-list-detailed", three_files)
    heading = re.findall(r"<(\w+)>", re.search(r"# <record_id>.*", text).group())
    second = dict(zip(heading, data(text)[1], strict=True))
    assert (len(heading), second["POSIX_OPENS"], second["POSIX_BYTES_WRITTEN"]) == (5 + 8 + 1 + 20 + 2, "3", "2097152")


def test_a_log_without_io_says_so():
    assert parse(make_log()).endswith("\n# no module data available.\n")


@pytest.mark.parametrize("codec", range(4))
def test_every_codec_gives_the_same_lines_and_absent_columns_read_as_minus_one(codec):
    text = parse(make_log(posix=[dict(job=0, process=0, rank=0, id=1, reads=4)], options=dict(codec=codec)))
    assert f"# compression method: {['NONE', 'ZLIB', 'BZIP2', 'ZSTD'][codec]}\n" in text
    assert {line[4] for line in data(text) if line[3] != "POSIX_READS"} == {"-1", "-1.000000"}
    assert values(text, "POSIX_READS") == [(0, 1, "4")]


def test_tables_and_columns_of_a_later_release_are_named_and_passed_over():
    posix = native.TABLES["posix"]
    schemas = dict(native.TABLES, posix=posix._replace(columns={**posix.columns, 999: ("novel", "i64")}),
                   future=native.Table(4000, 1, {1: ("x", "i64")}))
    done = run("lekha-parser", make_log(posix=[record(reads=4, novel=1)], future=[dict(x=1)],
                                        options=dict(schemas=schemas, version=(1, 9))))
    assert values(done.stdout, "POSIX_READS") == [(0, 1, "4")]
    assert "posix.novel" in done.stderr and "future" in done.stderr
