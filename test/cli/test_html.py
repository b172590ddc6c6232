"""What the page of lekha-report --html shows, as a reader meets it in a browser."""
import re
from pathlib import Path

import pytest

from support import logs
from support.logs import READ
from support.pages import (FILE, KIB, LABEL, MIB, NAMES, OTHER, call, cell, data_of, job, make_page, own, use,
                           write_log)
from support.tools import CORPUS, run


@pytest.fixture
def show(chromium):
    return lambda **tables: chromium.open(make_page(write_log(**tables)))


def test_the_summary_goes_by_the_slowest_rank_and_gives_findings(show):
    page = show(jobs=[job(nprocs=8, ranking=logs.BY_MPI)],
                posix=[use(0, writes=100_000, size_write_0_100=100_000, bytes_written=3 * MIB, f_write_time=5.0)])
    assert page.tiles() == {"Run time": "10 s", "I/O, slowest rank": "50%", "MPI, slowest rank": "not used",
                            "Ranks": "8", "Read": "0 B", "Written": "3 MiB"}
    assert "1 active" in page.text(".tiles")
    assert "/data/out" in page.text("#findings") and "Remedy" in page.text("#findings")
    assert page.hover("#ranks .cover", 0.5 / 8) == ["Rank 0", "Reading: 0 s", "Writing: 5 s (50%)", "Metadata: 0 s",
                                                    "MPI: not recorded", "The rest: 5 s (50%)"]
    assert page.hover("#ranks .cover", 7.5 / 8)[-1] == "The rest: 10 s (100%)"
    assert page.hover("#sizes .cover", 0.05)[-1] == "Writes: 100,000"
    assert {"Rank", "Time (s)"} <= set(page.texts("#ranks text"))


def test_the_head_names_the_selection_and_the_rank_that_failed(chromium):
    log = write_log([job(nprocs=2, ranking=logs.BY_MPI)], posix=[use(1, f_write_time=5.0)],
                    processes=[dict(rank=1, pid=9, end=3.0, ending=2, ending_code=11)])
    head = chromium.open(make_page("--rank", "1", "--time", "1:2", log)).text("header")
    assert "--rank 1 --time 1:2" in head and "whole run" in head
    assert "Rank 1 failed first: killed by signal 11" in head


@pytest.mark.parametrize("source, reason", [("lekha", "not used"), ("darshan", "not recorded")])
def test_the_tile_of_mpi_says_why_it_has_no_figure(show, source, reason):
    assert show(jobs=[job(source=source)], posix=[use(0)]).tiles()["MPI, slowest rank"] == reason


def test_what_a_log_lacks_is_said_and_never_drawn_as_zero(show):
    page = show()
    assert [name for name, value in page.tiles().items() if not value.startswith("not ")] == ["Run time", "Ranks"]
    assert page.texts("svg") == []
    assert {"I/O by rank and time", "Access sizes", "Communication matrix"} <= set(page.texts("#missing dt"))


def test_the_heatmap_gives_each_cell_and_the_sums_on_hover(show):
    page = show(heatmap=[cell(0, 0, 5, 0), cell(2, 7, 3 * KIB, 64 * MIB), cell(3, 7, 0, 32 * MIB)])
    assert page.hover("#heatmap .cover", 0.75, 2.5 / 4) == ["Rank 2", "7 to 8 s", "Read: 3 KiB (3 KiB/s)",
                                                            "Written: 64 MiB (64 MiB/s)"]
    assert page.hover("#heatmap .cover", 0.05, 0.5 / 4) == ["Rank 0", "0 to 1 s", "Read: 5 B (5 B/s)", "Written: 0 B"]
    assert page.hover("#heatmap .cover", 0.75, index=0)[-1] == "Written: 96 MiB (96 MiB/s)"
    assert page.hover("#heatmap .sums", up=2.5 / 4)[-1] == "Written: 64 MiB (6.4 MiB/s)"
    assert "Rate (MiB/s)" in page.texts("#heatmap text")
    assert "Rate (KiB/s)" in page.click("#heatmap", "Reads").texts("#heatmap text")


@pytest.mark.parametrize("dark", [False, True])
def test_the_heatmap_is_painted_where_the_bytes_are_and_stands_out_for_more(chromium, dark):
    page = chromium.open(make_page(write_log(heatmap=[cell(0, 0, KIB, 0), cell(3, 7, 0, MIB)])), dark=dark)
    pixels = page.driver.execute_script(
        "return [...document.querySelector('#heatmap canvas').getContext('2d').getImageData(0, 0, 10, 4).data]")
    lightness = {(n % 10, 3 - n // 10): sum(pixels[4 * n:4 * n + 3]) for n in range(40) if pixels[4 * n + 3]}
    assert set(lightness) == {(0, 0), (7, 3)} and (lightness[7, 3] > lightness[0, 0]) == dark
    paper = page.driver.find_element("id", "heatmap").value_of_css_property("background-color")
    assert (int(re.search(r"\d+", paper)[0]) < 128) == dark
    assert page.box("#heatmap canvas") == pytest.approx(page.box("#heatmap .cover"), abs=1)


def test_the_last_bin_of_a_run_has_the_rate_of_the_part_that_the_run_used(show):
    page = show(jobs=[job(run_time=2.5)], heatmap=[cell(0, 2, 0, MIB)])
    assert page.hover("#heatmap .cover", 0.9, 0.1)[1:] == ["2 to 2.5 s", "Read: 0 B", "Written: 1 MiB (2 MiB/s)"]


def test_a_trace_gives_a_heatmap_and_each_files_offsets(show):
    page = show(posix=[use(1, writes=2, bytes_written=2 * KIB, f_write_time=0.1)],
                trace=[call(0, 1.0, 1.0, 0, 100, READ, OTHER), call(1, 2.0, 2.0, 0, KIB),
                       call(1, 4.0, 4.0, MIB - KIB, KIB)])
    assert "from 3 traced calls" in page.text("#heatmap")
    assert page.texts("#offsets button") == ["/data/out (POSIX)", "/data/in (POSIX)"]
    first, last = page.hover("#offsets .cover", 0.003, 0.004), page.hover("#offsets .cover", 0.997, 0.996)
    assert first[0] == "Offset 0 to 8 KiB" and first[1].startswith("1.9988") and first[3] == "Written: 1 KiB"
    assert last[1].startswith("3.9977") and last[3] == "Written: 1 KiB"
    assert page.hover("#offsets .cover")[2:] == ["Read: 0 B", "Written: 0 B"]


def test_traced_streams_get_the_sizes_that_their_counters_lack(show):
    page = show(stdio=[use(0, writes=3, bytes_written=302)],
                trace=[call(0, 1.0, 1.0, 0, size) | dict(layer=1) for size in (100, 101, 101)])
    assert [page.hover("#sizes .cover", across)[-1] for across in (0.05, 0.15)] == ["Writes: 1", "Writes: 2"]


def test_counters_alone_tell_when_files_were_in_use(show):
    page = show(posix=[use(rank, writes=1, bytes_written=KIB, f_write_start_timestamp=start, f_write_end_timestamp=end)
                       for rank, (start, end) in enumerate([(2.0, 3.0), (4.0, 7.5), (-900.0, 9.0)])])
    assert page.hover("#spans .cover") == ["/data/out", "Writing: from 2 s to 7.5 s"]
    assert "leave out 1 row " in page.text("#caveats")


def test_the_matrix_has_senders_up_and_receivers_across(show):
    page = show(mpi_messages=[own(0, site=site, destination=2, messages=5, bytes=KIB) for site in (0, LABEL)])
    assert page.hover("#messages .cover", 2.5 / 4, 0.5 / 4) == ["From: Rank 0", "To: Rank 2", "2 KiB in 10 messages"]
    assert page.hover("#messages .cover", 0.5 / 4, 2.5 / 4)[-1] == "0 B in 0 messages"


def test_frames_show_memory_and_counters_over_processes(show):
    page = show(frames=[own(rank, start=float(n), end=n + 1.0, frame=n, cause=0, resident=(n + 1 + 2 * rank) * MIB)
                        for rank in (0, 1) for n in range(3)],
                frame_counters=[own(0, frame=n, id=LABEL, last=-float(n)) for n in range(1000)])
    assert page.texts("#frames h3") == ["Resident memory", "Duration of a frame", "residual"]
    assert page.hover("#frames .cover", 0.9, index=0) == ["Frame 2", "Greatest: 5 MiB", "Mean: 4 MiB", "Least: 3 MiB"]
    assert page.hover("#frames .cover", 0.998) == ["Frames 996 to 999", "Greatest: -996", "Mean: -997.5", "Least: -999"]


def test_the_timeline_has_mpi_and_io_without_a_trace(show):
    page = show(activity=[own(rank, start=0.125, step=0.25, reading=0, syncing=0, metadata=0, writing=writing, mpi=mpi)
                          for rank, writing, mpi in [(0, 0xFF, 0), (1, 0, 0xFFFF), (2, 0, 0xFF00)]])
    assert page.hover("#timeline .cover", 0.11, 0.5 / 4) == ["Rank 0", "1 to 1.25 s", "Writing: 100% of the time"]
    assert page.hover("#timeline .cover", 0.31, index=0) == ["All ranks", "3 to 3.25 s", "MPI: 50% of the time"]
    assert page.hover("#timeline .cover", 0.9)[-1] == "No I/O or MPI"
    assert page.texts("#timeline .totals span") == ["Writing: 5.0%", "MPI: 15%"]


def test_the_account_of_time_has_every_class(show):
    classes = dict(read_time=0.5, write_time=1.0, sync_time=1.5, metadata_time=0.25, mpi_time=2.0, startup_time=0.75,
                   cpu_time=2.5, cpu_wait_time=0.3, other_time=1.2)
    page = show(jobs=[job(nprocs=1)], processes=[own(0, start=0.0, end=10.0)], posix=[use(0, f_write_time=2.5)],
                mpi_calls=[own(0, function="MPI_Barrier", site=0, calls=1, time=2.0)],
                elapsed=[own(0, **classes, summed_io_time=3.25, summed_mpi_time=2.0)])
    assert dict(zip(page.texts("#time thead th"), page.rows("#time")[0][1:])) == {
        "Reading": "500 ms 5%", "Writing": "1 s 10%", "Syncs": "1.5 s 15%", "Metadata": "250 ms 3%", "MPI": "2 s 20%",
        "Start-up": "750 ms 8%", "CPU": "2.5 s 25%", "Waiting for a CPU": "300 ms 3%", "Other waiting": "1.2 s 12%"}


def test_a_killed_job_shows_its_calls_in_flight_and_its_deadlock(show):
    page = show(jobs=[job(nprocs=2)], processes=[own(rank, start=0.0, end=10.0, ending=2, ending_code=9)
                                                 for rank in (0, 1)],
                calls_in_flight=[own(rank, thread=5, number=0, function="MPI_Recv", start=4.0, end=10.0, waits_to=2,
                                     peer=1 - rank, tag=7, communicator=0, site=f"halo (app.c:{rank})")
                                 for rank in (0, 1)])
    assert page.rows("#stopped")[0] == ["rank 0", "MPI_Recv", "from rank 1, tag 7", "halo (app.c:0)", "4 s", "6 s"]
    assert "Deadlock" in page.text("#stopped .warning")


def test_failed_lookups_have_their_folders_and_names(show):
    page = show(lookups=[own(0, id="/opt/lib/", failed_opens=700, failed_open_time=3.0)])
    assert page.rows("#lookups")[0][::2] == ["/opt/lib/", "700", "3 s"]
    assert page.click("#lookups", "/opt/lib/").rows("#details") == [["Failed opens", "700", "3 s"]]


def test_names_and_labels_stay_text(show):
    name = "/a</script><!--<script><i id=made>\"'&amp;é"
    page = show(jobs=[job(component=name, command=name + "\n\u202e")], names={FILE: name, LABEL: name},
                posix=[use(0, writes=1, bytes_written=1, f_write_time=9.0)], trace=[call(0, 1.0, 2.0, 0, 1)],
                frame_counters=[own(0, frame=0, id=LABEL, last=1.0)], notices=[dict(job=0, kind="unseen", text=name)])
    assert page.texts("#made") == []
    assert page.texts("h1") == page.texts("#frames h3") == page.texts("#files td.name") == [name]
    assert page.texts(".command") == [name + "\\x0a\\u202e"]
    assert name in page.text("#caveats") and name in page.text("#offsets")
    assert page.click("#files", name).texts("#details h2") == [name] and page.texts("#made") == []
    assert name in page.tour() and page.texts("#made") == []


def test_impossible_rows_are_flagged_and_left_out(show):
    bad = [call(0, -50.0, 1.0, 0, MIB), call(0, 3.0, 2.0, 0, MIB), call(0, 1.0, 1e300, 0, MIB), call(4, 1.0, 2.0, 0, 1),
           call(0, float("nan"), 2.0, 0, MIB), call(0, 1.0, 2.0, 0, -7), call(0, 1.0, 2.0, (1 << 63) - 1, MIB)]
    page = show(trace=[call(0, 1.0, 1.0, 0, KIB), *bad], heatmap=[cell(0, 1 << 60, 1, 1)],
                mpi_messages=[own(0, site=0, destination=1 << 40, messages=1, bytes=1)])
    assert "leave out 9 rows" in page.text("#caveats")
    assert page.hover("#heatmap .sums", up=0.1) == ["Rank 0", "Read: 0 B", "Written: 1 KiB (102 B/s)"]


def test_a_damaged_trace_gets_a_page_of_the_rest_that_says_so(chromium):
    log = write_log(trace=[call(0, n / 1000, n / 1000, n, 1) for n in range(6000)])
    data = bytearray(log.read_bytes())
    data[[match.start() for match in re.finditer(b"\xf1LKCHUNK", data)][3] + 50] ^= 0xFF
    log.write_bytes(data)
    page = chromium.open(make_page(log, status=3))
    assert "damaged" in page.text(".warning") and "from 4,000 traced calls" in page.text("#heatmap")


def test_lost_data_comes_first_and_excluded_paths_have_their_total(show):
    page = show(notices=[dict(job=0, kind="folded", text="many files"), dict(job=0, kind="lost", text="no room")],
                processes=[own(0, excluded_calls=3, excluded_bytes_read=KIB, excluded_bytes_written=0)])
    assert "lost" in page.text(".warning") and page.texts("#caveats dt") == ["lost", "folded"]
    assert re.search("3 calls on excluded paths.*: 1 KiB read, 0 B written", page.text("#files"))


def test_a_short_job_that_was_merged_with_a_long_one_is_drawn_at_its_own_resolution(chromium):
    day = logs.write("day.lekha", [job(component="day", run_time=86400.0)], NAMES,
                     heatmap=[cell(0, 100, 0, KIB) | dict(bin_width=819.2, bins=106)])
    run("lekha-merge", "-o", "both.lekha", day, write_log([job(run=2)], heatmap=[cell(0, 7, 0, MIB)]))
    page = chromium.open(make_page("both.lekha"))
    assert page.texts("#caveats") == [] and "Written: 1 MiB" in page.hover("#heatmap .cover", 0.001, index=0)[3]
    page.click("#heatmap", "app, both.lekha, 2023-11-14 22:13:20 UTC")
    assert page.hover("#heatmap .cover", 0.75, 0.1)[1:] == ["7 to 8 s", "Read: 0 B", "Written: 1 MiB (1 MiB/s)"]


def test_the_calls_of_a_library_get_a_heatmap_of_their_own_and_unknown_layers_none(show):
    page = show(trace=[call(0, 1.0, 2.0, None, MIB) | dict(layer=3), call(0, 1.0, 2.0, 0, KIB),
                       call(0, 1.0, 2.0, 0, KIB) | dict(layer=99)])
    assert page.texts("#heatmap button")[:3] == ["HDF5", "POSIX", "Both ways"] and page.texts("#caveats") == []


def test_a_straggler_among_100000_ranks_stays_in_sight(show):
    page = show(jobs=[job(nprocs=100_000)], heatmap=[cell(77_777, 3, 0, MIB)],
                posix=[use(77_777, writes=1, bytes_written=MIB, f_write_time=8.0), use(77_778, f_meta_time=1.0)])
    assert page.hover("#ranks .cover", 0.7777)[:4] == ["Ranks 77,568 to 77,823", "Shown: rank 77,777", "Reading: 0 s",
                                                       "Writing: 8 s (80%)"]
    assert page.hover("#heatmap .cover", 0.35, 0.7777)[-1] == "Written: 1 MiB (1 MiB/s)"


def test_a_job_without_ranks_has_processes_and_its_timeline_adds_up_their_seconds(show):
    page = show(jobs=[job(ranking=logs.BY_START)], posix=[use(0, writes=1, bytes_written=1, f_write_time=2.0)],
                activity=[own(0, start=0.125, step=0.25, reading=0, syncing=0, metadata=0, writing=0xFF, mpi=0)])
    assert page.tiles()["Processes"] == "4" and "Time, all processes" in page.texts("#files th")
    assert page.texts("#timeline .totals span")[0] == "Writing: 2 s"


def test_the_script_leaves_room_for_the_most_data():
    """The data ends at 4,650,000 bytes, after a few short members more."""
    page = make_page(write_log()).read_bytes()
    assert len(page) - page.index(b"</script>") < 330_000


def test_a_page_that_cannot_be_written_fails_and_spares_the_input():
    log = write_log()
    before = log.read_bytes()
    assert "No space" in run("lekha-report", "--html", "/dev/full", log, status=1).stderr
    run("lekha-report", "--html", log, log, status=2)
    assert "--html takes the file" in run("lekha-report", "--html", "-o", "page.html", log, status=2).stderr
    run("lekha-report", "--html", "out.html", "missing.lekha", status=1)
    assert log.read_bytes() == before and list(Path().iterdir()) == [log]


@pytest.mark.corpus
def test_every_log_of_the_corpus_gets_a_page(chromium):
    inputs = [*CORPUS.glob("darshan*/**/*.darshan"), *CORPUS.glob("darshan2/*.darshan.gz"), CORPUS / "darshan/dlio",
              *(path for path in sorted((CORPUS / "tau").iterdir()) if path.is_dir() or path.suffix == ".tar")]
    assert len(inputs) > 100
    for log in inputs:
        path = make_page(log)
        assert path.stat().st_size < 5e6, log
        assert data_of(path)["total"]["jobs"] >= 1, log
    for log in CORPUS / "darshan/apps", CORPUS / "darshan/constructed", *inputs[-2:]:
        assert not re.search(r"NaN|undefined|Infinity|(?<![/=])\bnull\b", chromium.open(make_page(log)).tour()), log
