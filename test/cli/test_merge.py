"""lekha-merge: which logs become one job, on what clock, and what is counted once."""
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support import listing, native, tools
from support.native import write
from support.pieces import (BY_ENVIRONMENT, BY_MPI, BY_START, DATA, EPOCH, HEAT, column, darshan_piece, merge, piece,
                            written)
from support.tools import run


def test_jobs_keep_who_did_what_and_come_in_order_of_start():
    late = piece((0, 1), start=50, run=1, command="/opt/post x", host="b", size=7, finalized=0)
    late["modules"][0]["incomplete"] = 1
    late["notices"] = [dict(job=0, process=1, kind="dropped", text="no room")]
    out = merge(write("late", late), write("early", piece(run=2, component="solver")))
    assert column(out["jobs"], "job", "component", "command", "nprocs", "start_sec", "finalized") == [
        (0, "solver", "/bin/app -v", 1, EPOCH, 1), (1, "post", "/opt/post x", 2, EPOCH + 50, 0)]
    assert column(out["processes"], "job", "rank", "host") == [(0, 0, "node"), (1, 0, "b"), (1, 1, "b")]
    assert sorted(column(out["posix"], "job", "rank", "bytes_written", "f_write_start_timestamp", "reads")) == [
        (0, 0, 100, 1.5, None), (1, 0, 7, 1.5, None), (1, 1, 7, 1.5, None)]
    assert sorted(column(out["modules"], "job", "incomplete")) == [(0, 0), (1, 1)]
    assert column(out["notices"], "job", "process", "text") == [(1, 1, "no room")]
    assert out["said"] == ""


def test_one_log_comes_out_as_it_went_in():
    source = native.read(write("a", piece((0, 1, 2), component="app")))
    out = merge("a")
    for table, rows in source.items():
        assert [{name: value for name, value in row.items() if value is not None} for row in out[table]] == [
            {name: value for name, value in row.items() if value is not None} for row in rows]


def test_pieces_of_a_run_become_one_job_on_the_clock_of_the_earliest():
    second = piece((0, 1), start=10, nsec=500_000_000, host="b", size=5, finalized=0)
    second["modules"][0]["incomplete"] = 1
    second["metadata"] = [dict(job=0, process=1, key="k", value="v")]
    out = merge(write("b", second), write("a", piece()))
    assert column(out["jobs"], "start_sec", "start_nsec", "end_sec", "end_nsec", "run_time", "nprocs", "finalized") == [
        (EPOCH, 0, EPOCH + 13, 500_000_000, 13.5, 3, 0)]
    assert column(out["processes"], "process", "rank", "host", "start", "end") == [
        (0, 0, "node", 0.25, 3.0), (1, 1, "b", 10.75, 13.5), (2, 2, "b", 10.75, 13.5)]
    assert sorted(column(out["posix"], "process", "rank", "f_write_start_timestamp", "f_read_start_timestamp",
                         "f_open_start_timestamp", "f_write_time")) == [
        (0, 0, 1.5, 0, None, 1), (1, 1, 12, 0, None, 1), (2, 2, 12, 0, None, 1)]
    assert sorted(column(out["trace"], "rank", "start", "end")) == [(0, 1.5, 2.5), (1, 12, 13), (2, 12, 13)]
    assert column(out["modules"], "incomplete") == [1]
    assert column(out["mounts"], "path") == ["/data"]
    assert column(out["metadata"], "process") == [2]


@pytest.mark.parametrize("ranking", [BY_ENVIRONMENT, BY_MPI])
def test_ranks_that_mean_something_are_kept(ranking):
    out = merge(write("a", piece((4, 5, 5), nprocs=8, ranking=ranking)),
                write("b", piece((0, 1), start=1, host="b", nprocs=8, ranking=ranking)))
    assert column(out["jobs"], "nprocs", "ranking") == [(8, ranking)]
    assert column(out["processes"], "process", "rank") == list(enumerate((0, 1, 4, 5, 5)))
    assert sorted(column(out["trace"], "process", "rank")) == list(enumerate((0, 1, 4, 5, 5)))


def test_shifted_times_stay_on_the_tick_grid():
    late = piece(start=1, nsec=123_456_789, host="b")
    late["trace"] = [dict(late["trace"][0], start=tick / 10**6, end=(tick + 3) / 10**6) for tick in range(0, 7000, 7)]
    out = merge(write("a", piece(), ticks_per_second=10**6), write("b", late, ticks_per_second=10**6))
    assert [row["start"] for row in out["trace"] if row["rank"] == 1] == [
        (tick + 1_123_457) / 10**6 for tick in range(0, 7000, 7)]
    assert Path("out.lekha").read_bytes()[16:24] == (10**6).to_bytes(8, "little")


def test_names_given_here_outrank_those_of_the_logs():
    write("a", piece(component="old"))
    write("b", piece(start=1, host="b"))
    write("x=y", piece(start=2, run=8))
    out = merge("first stage=a", "second=b", "x=y")
    assert column(out["jobs"], "component") == ["first stage", "second", "app"]
    assert column(merge("out.lekha", output="again")["jobs"], "component") == ["first stage", "second", "app"]


def test_pieces_of_a_run_join_though_their_programs_differ():
    out = merge(write("a", piece(component="app")), write("b", piece(start=1, host="b", command="sh -c x")))
    assert column(out["processes"], "job", "command") == [(0, "/bin/app -v"), (0, "sh -c x")]


def heat(tables, width, bins, filled):
    tables["heatmap"] = [dict(job=0, process=0, rank=0, id=HEAT, bin_width=width, bins=bins, bin=number, bytes_read=1,
                              bytes_written=size) for number, size in filled.items()]
    return tables


def test_heatmaps_of_pieces_are_spread_over_common_bins():
    out = merge(write("a", heat(piece(), 0.4, 8, {1: 50})),
                write("b", heat(piece(start=1, nsec=175_000_000, host="b"), 0.1, 30, {0: 1000, 1: 7, 5: 3})))
    # The second piece's bin 0 is 1.175 s to 1.275 s: a quarter of it lies before 1.2 s.
    assert column(out["heatmap"], "rank", "bin", "bytes_written") == [(0, 1, 50), (1, 2, 250), (1, 3, 757), (1, 4, 3)]
    assert set(column(out["heatmap"], "bin_width", "bins")) == {(0.4, 11)}


def test_each_job_keeps_its_own_bins_and_a_joined_one_gets_at_most_200():
    out = merge(write("a", piece()), write("b", piece(start=100, host="b")),
                write("c", heat(piece(start=500, run=8), 0.1, 30, {7: 1, 8: 2, 15: 4})))
    assert column(out["heatmap"], "job", "bin_width", "bins", "bin", "bytes_written") == [
        (0, 0.8, 129, 1, 100), (0, 0.8, 129, 126, 100), (1, 0.1, 30, 7, 1), (1, 0.1, 30, 8, 2), (1, 0.1, 30, 15, 4)]


def identity(tables):
    """Each process with its job, its bytes in each table and its start on the common clock."""
    jobs = {row["job"]: row for row in tables["jobs"]}
    origins = {job: row["start_sec"] - EPOCH + row["start_nsec"] / 1e9 for job, row in jobs.items()}
    sums = {table: Counter() for table in ("posix", "heatmap")}
    for table, totals in sums.items():
        for row in tables[table]:
            totals[row["job"], row["process"]] += row["bytes_written"]
    return [(row["job"], jobs[row["job"]]["nprocs"], row["rank"], row["host"],
             *(totals[row["job"], row["process"]] for totals in sums.values()),
             round(origins[row["job"]] + (row["start"] or 0), 6))
            for row in tables["processes"]]


@pytest.mark.parametrize("seed", range(4))
def test_order_grouping_and_repeats_change_nothing(seed):
    chance = random.Random(seed)
    logs, total = [], 0
    for number in range(12):
        common = dict(start=chance.randrange(6), nsec=chance.randrange(1, 10**6) * 1000, size=chance.randrange(1 << 55))
        tables = (darshan_piece(job_id=chance.randrange(1, 3), **common) if number % 2 else
                  piece(range(chance.randrange(1, 4)), run=chance.randrange(1, 4), host=f"n{number}", **common))
        total += written(tables)
        logs.append(write(f"log{number}", tables))
    whole = merge(*logs)
    assert written(whole) == written(whole, "heatmap") == total
    for name in "abc":
        merge(*chance.sample(logs, 5), output=name)
    chance.shuffle(logs)
    assert identity(merge(*logs)) == identity(whole)
    assert identity(merge("a", *logs, "b", "c")) == identity(whole)
    merge(*logs[:7], output="a")
    merge(*logs[4:], output="b")
    assert identity(merge("b", "a")) == identity(whole)


@pytest.mark.parametrize("tables", [piece((0, 1)), piece((0, 1), run=None), darshan_piece((0, 1), nsec=5),
                                    darshan_piece(), piece(source="tau")])
def test_a_log_given_twice_counts_once_with_a_warning(tables):
    shutil.copy(write("a", tables), "copy")
    out = merge("a", "a", "other=copy")
    assert (len(out["jobs"]), written(out), len(out["mounts"])) == (1, written(tables), 1)
    assert "copy repeats what a holds" in out["said"] and "a repeats what a holds" in out["said"]


def test_every_column_of_every_table_is_carried_and_is_known_again():
    tables = darshan_piece((0, 1))
    for name, table in native.TABLES.items():
        kinds = dict(table.columns.values())
        if list(kinds)[:3] == ["job", "process", "rank"] and name not in ("processes", "heatmap"):
            row = {field: dict(i64=3, u64=DATA, f64=0.5, text=field)[kind] for field, kind in kinds.items()}
            tables[name] = [row | dict(job=0, process=1, rank=1)]
    merge(write("a", tables), output="copy")
    out = merge("copy", "a", "a")
    for name in tables.keys() - {"jobs", "processes", "modules"}:
        assert out[name] == tables[name]


def test_logs_alike_in_all_but_their_records_both_count():
    assert written(merge(write("a", darshan_piece(size=1)), write("b", darshan_piece(size=2)),
                         write("c", darshan_piece((0, 1), size=4)), write("d", darshan_piece((0, 1), size=16)))) == 43


def test_a_pid_that_came_round_again_is_another_process():
    assert written(merge(write("a", piece()), write("b", piece(start=60)))) == 200


@pytest.mark.parametrize("namespace, total", [(1, 100), (2, 200)])
def test_the_same_pid_in_another_namespace_is_another_process(namespace, total):
    first, second = piece(), piece()
    first["processes"][0]["pid_namespace"] = 1
    second["processes"][0]["pid_namespace"] = namespace
    assert written(merge(write("a", first), write("b", second))) == total


@pytest.mark.parametrize("order", [("running", "ended"), ("ended", "running")])
def test_of_two_states_of_a_process_the_later_counts(order):
    early = piece(size=30, finalized=0)
    early["processes"][0].update(ending=3, end=2.0)
    write("running", early)
    write("ended", piece(size=90))
    out = merge(*order)
    assert (written(out), column(out["jobs"], "finalized")) == (90, [1])


def test_darshan_processes_that_run_together_under_one_job_id_are_one_job():
    write("main", darshan_piece(command="python train.py", nsec=1))
    worker = darshan_piece(command="python -c worker", start=2, nsec=1, size=5)
    worker["posix"][0].update(process=None, rank=-1, slowest_rank_bytes=5)
    write("worker", worker)
    write("later", darshan_piece(command="python plot.py", start=9))
    write("other program", darshan_piece(command="gzip x", start=1))
    write("other job", darshan_piece(command="python train.py", job_id=10, start=1))
    out = merge("worker", "later", "other program", "other job", "main")
    assert column(out["jobs"], "component", "nprocs") == [("python", 2), ("gzip", 1), ("python", 1), ("python", 1)]
    assert column(out["processes"][:2], "rank", "command", "start", "end") == [
        (0, "python train.py", 0, 3), (1, "python -c worker", 2, 5)]
    assert column(out["posix"][:1], "job", "process", "rank", "slowest_rank_bytes") == [(0, 1, 1, 0)]


def killed(rank, **job):
    return darshan_piece((rank,), **dict(nprocs=3, finalized=0, end_sec=0, end_nsec=0, run_time=None) | job)


def test_the_ranks_of_a_killed_darshan_run_are_one_job_whatever_their_pids():
    logs = [write(f"{start}-{rank}", killed(rank, start=start, nsec=rank + 1, job_id=100 * start + rank + 1))
            for start in (0, 5) for rank in range(3)]
    out = merge(*logs, "--job-end-time", EPOCH + 20)
    assert column(out["jobs"], "nprocs", "finalized", "end_sec") == [(3, 0, EPOCH + 20)] * 2
    assert column(out["jobs"], "run_time") == pytest.approx([20, 15])
    assert column(out["posix"], "job", "rank") == [(job, rank) for job in (0, 1) for rank in range(3)]


def test_killed_runs_of_a_job_array_stay_apart():
    order = [(1, 0), (2, 1), (2, 2), (1, 1), (2, 0), (1, 2)]
    out = merge(*(write(f"log{at}", killed(rank, job_id=job, nsec=999 + 1000 * at, size=job))
                  for at, (job, rank) in enumerate(order)))
    assert sorted(column(out["posix"], "job", "bytes_written")) == [(0, 1)] * 3 + [(1, 2)] * 3


def test_shared_redux_makes_one_record_of_a_file_that_all_ranks_have():
    logs = [write(f"rank{rank}", killed(rank, nsec=1, size=10 ** rank)) for rank in range(3)]
    assert column(merge("--shared-redux", *logs, output="reduced")["posix"], "rank", "id", "bytes_written") == [
        (-1, DATA, 111)]
    assert written(merge(logs[0], "reduced")) == 111
    assert written(merge("reduced", *logs)) == 111


def test_shared_redux_keeps_the_order_of_jobs_of_one_rank_and_of_several():
    files, sizes = range(1, 401), [1, 2, 1]
    logs = [listing.make_log(f"job{number}", jobs=[listing.job(run=number + 1, start_sec=EPOCH + number, nprocs=ranks)],
                             posix=[listing.record(rank=rank, id=file, bytes_written=file, f_write_time=0.5)
                                    for file in files for rank in range(ranks)])
            for number, ranks in enumerate(sizes)]
    rows = merge("--shared-redux", *logs)["posix"]
    assert column(rows, "job", "rank", "id", "bytes_written", "slowest_rank_bytes", "f_slowest_rank_time") == [
        (number, -1, file, ranks * file, file, 0.5) for number, ranks in enumerate(sizes) for file in files]


def test_processes_that_cannot_be_taken_out_of_shared_records_are_refused():
    a, b, c = (write(host, piece(host=host)) for host in "abc")
    merge("--shared-redux", a, b, output="ab")
    merge("--shared-redux", b, c, output="bc")
    assert "would be counted twice" in run("lekha-merge", "-o", "out", "ab", "bc", status=1).stderr
    assert not Path("out").exists()


def test_job_end_time_ends_the_last_job_if_all_have_ends():
    logs = write("a", piece()), write("b", piece(start=5, run=8))
    assert column(merge("--job-end-time", EPOCH + 30, *logs)["jobs"], "run_time") == [3, 25]
    assert "before the job's start" in run("lekha-merge", "-o", "x", "--job-end-time", 30, *logs, status=1).stderr


def test_a_component_can_be_selected():
    out = merge("--component", "b", f"a={write('1', piece())}", f"b={write('2', piece(run=8, size=3))}")
    assert (column(out["jobs"], "component"), written(out)) == (["b"], 3)


def test_the_output_may_have_the_format_of_darshan():
    run("lekha-merge", "-o", "out.darshan", write("a", piece()), write("b", piece((0, 1), run=8, start=10, size=5)))
    assert Path("out.darshan").read_bytes().startswith(b"3.41")
    out = merge("out.darshan")
    assert (column(out["jobs"], "nprocs", "run_time"), written(out), written(out, "heatmap")) == ([(3, 13)], 110, 110)
    assert sorted(column(out["trace"], "rank", "start")) == [(0, 1.5), (1, 11.5), (2, 11.5)]


def test_two_names_for_one_id_get_a_remark():
    other = piece(run=8)
    other["names"][0]["name"] = "/data/g"
    assert "named /data/g here and /data/f in an earlier" in merge(write("a", piece()), write("b", other))["said"]


@pytest.mark.parametrize("text", [b"a\nnamed=b c\n", b"\xef\xbb\xbf# runs\r\n\r\n  a \r\nnamed=b c", b"a\rnamed=b c\r"])
def test_inputs_come_from_a_list_however_it_was_saved(text):
    write("a", piece())
    write("b c", piece(run=8, start=1))
    Path("list").write_bytes(text)
    assert column(merge("--files-from", "list")["jobs"], "component") == ["app", "named"]
    assert written(merge("--files-from", "-", input=text, text=False)) == 200


def test_a_bad_line_of_a_list_is_named():
    write("a", piece())
    Path("list").write_text("a\n\nmissing\n")
    assert "missing: No such file or directory (listed in list, line 3)" in run(
        "lekha-merge", "-o", "out", "--files-from", "list", status=1).stderr
    Path("list").write_text("a\n", encoding="utf-16")
    assert "list: line 1" in run("lekha-merge", "-o", "out", "--files-from", "list", status=1).stderr


def damage(path, table):
    data = bytearray(Path(path).read_bytes())
    data[next(chunk.end for chunk in native.chunks(bytes(data)) if chunk.table == native.TABLES[table].id) - 1] ^= 1
    Path(path).write_bytes(data)
    return path


def test_bad_inputs_are_all_named_and_nothing_is_written_unless_asked():
    Path("text").write_text("no log\n")
    Path("out.lekha").write_text("earlier")
    inputs = "missing", write("good", piece()), "text", damage(write("hurt", piece(run=8, start=1, size=5)), "trace")
    said = run("lekha-merge", "-o", "out.lekha", *inputs, status=1).stderr
    assert all(part in said for part in ("missing: No such", "text: not a log", "hurt: the chunk", "3 inputs are"))
    assert Path("out.lekha").read_text() == "earlier"
    out = merge("--keep-going", *inputs, status=3)
    assert (written(out), column(out["trace"], "job")) == (105, [0])
    assert column(out["notices"], "job", "kind") == [(1, "damaged"), (0, "omitted"), (0, "omitted")]
    run("lekha-merge", "--keep-going", "-o", "none", "text", status=1)
    assert not Path("none").exists()


@pytest.mark.parametrize("ranks", [(0,), (0, 1)])
def test_a_damaged_copy_gives_way_and_a_log_with_other_records_does_not(ranks):
    write("intact", darshan_piece(ranks, nsec=5))
    damage(shutil.copy("intact", "hurt"), "trace")
    out = merge("-k", "hurt", "intact", status=3)
    assert (written(out), len(out["trace"]), out["notices"]) == (100 * len(ranks), len(ranks), [])
    out = merge("intact", write("other", darshan_piece(ranks, nsec=5, size=1)))
    assert written(out) == 101 * len(ranks) and "differ in their records; both count" in out["said"]


@pytest.mark.parametrize("table", ["jobs", "processes"])
def test_rows_outlive_the_loss_of_their_job_or_process(table):
    out = merge("-k", write("a", piece()), damage(write("b", piece((0, 1), run=8, size=5)), table), status=3)
    assert (written(out), len(out["jobs"]), len(out["processes"])) == (110, 2, 3)


def test_no_output_overwrites_an_input():
    Path("logs").mkdir()
    Path("links").mkdir()
    before = write("logs/a", piece()).read_bytes()
    Path("links/a").symlink_to("../logs/a")
    Path("list").write_text("name=logs/a\n")
    for output, *inputs in (("logs/a", "./logs/a"), ("logs/a", "x=logs/a"), ("logs/a", "logs"), ("links/a", "logs"),
                            ("logs/a", "links"), ("logs/a", "--files-from", "list"), ("list", "--files-from", "list")):
        assert "would overwrite" in run("lekha-merge", "-o", output, *inputs, status=None).stderr
    with open("logs/a") as log:
        run("lekha-merge", "-o", "logs/a", "-", stdin=log, status=2)
    assert Path("logs/a").read_bytes() == before


def test_more_logs_than_open_files_can_be_merged():
    for number in range(40):
        write(f"{number}.in", piece(run=number + 1))
    run("sh", "-c", 'ulimit -n 16 && "$0" -o out *.in', tools.BUILD / "bin/lekha-merge")
    assert written(native.read("out")) == 4000


def test_wrong_usage_and_lack_of_room_are_reported():
    write("a", piece())
    for words in (["a"], ["-o", "out"], ["-o", "out", "--job-end-time", "soon", "a"]):
        run("lekha-merge", *words, status=2)
    assert "No space left" in run("lekha-merge", "-o", "/dev/full", "a", status=1).stderr
    assert "TMPDIR" in run("lekha-merge", "-k", "-o", "out", "a", env={"TMPDIR": "missing"}, status=1).stderr


@pytest.mark.corpus
@pytest.mark.parametrize("folder, nprocs", [("dlio", [24]), ("graph", [1, 1, 1, 1, 4, 1])])
def test_public_workflows_keep_their_totals(folder, nprocs):
    out = merge(tools.CORPUS / "darshan" / folder)
    assert column(out["jobs"], "nprocs") == nprocs and len(out["processes"]) == sum(nprocs)
    assert all(job["ranking"] == BY_START for job in out["jobs"] if job["nprocs"] == 24)
    assert written(merge(shutil.move("out.lekha", "first"), tools.CORPUS / "darshan" / folder)) == written(out)
    expected = Counter()
    for line in run("xz", "-dc", *(tools.CORPUS / "darshan" / folder).glob("*.parser.xz")).stdout.splitlines():
        if len(fields := line.split("\t")) > 4 and fields[4].isdigit():
            expected[fields[3]] += int(fields[4])
    for table in ("posix", "stdio"):
        for name in ("opens", "reads", "bytes_read", "bytes_written"):
            assert sum(column(out[table], name)) == expected[f"{table}_{name}".upper()]
    for name, prefix in (("bytes_read", "HEATMAP_READ_BIN"), ("bytes_written", "HEATMAP_WRITE_BIN")):
        assert sum(column(out["heatmap"], name)) == sum(n for key, n in expected.items() if key.startswith(prefix))
