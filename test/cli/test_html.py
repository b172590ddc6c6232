"""The page of lekha-report --html, as a reader meets it in a browser."""
import json
import re
from pathlib import Path

import pytest

from support import browser, logs
from support.logs import READ, WRITE
from support.tools import CORPUS, run

KIB, MIB = 1 << 10, 1 << 20
FILE, OTHER, HEATMAP, LABEL = 1, 2, 3, 4
NAMES = {FILE: "/data/out", OTHER: "/data/in", HEATMAP: "heatmap:POSIX", LABEL: "residual"}


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as page:
        yield page


def job(number=0, **fields):
    return logs.job(job=number, run=number + 1, component="app", command="app --go", nprocs=4) | fields


def own(rank, job=0, **fields):
    return dict(job=job, process=rank, rank=rank, **fields)


def use(rank, file=FILE, **fields):
    return own(rank, **dict(id=file, reads=0, writes=0, bytes_read=0, bytes_written=0, f_read_time=0.0,
                            f_write_time=0.0, f_meta_time=0.0) | fields)


def call(rank, start, end, offset, length, operation=WRITE, file=FILE):
    return own(rank, start=start, end=end, id=file, layer=0, operation=operation, offset=offset, length=length)


def cell(rank, number, read, written, **fields):
    return own(rank, id=HEATMAP, bin_width=1.0, bins=10, bin=number, bytes_read=read, bytes_written=written, **fields)


def write_log(jobs=None, names=NAMES, **tables):
    return logs.write("in.lekha", jobs or [job()], names, **tables)


def make_page(*inputs, status=0):
    run("lekha-report", "--html", "out.html", *inputs, status=status)
    return Path("out.html")


@pytest.fixture
def show(chromium):
    return lambda **tables: chromium.open(make_page(write_log(**tables)))


def test_the_summary_goes_by_the_slowest_rank_and_gives_findings(show):
    page = show(jobs=[job(nprocs=8, ranking=logs.BY_MPI)],
                posix=[use(0, writes=100_000, size_write_0_100=100_000, bytes_written=3 * MIB, f_write_time=5.0)])
    assert page.tiles() == {"Run time": "10 s", "I/O, slowest rank": "50%", "MPI, slowest rank": "not recorded",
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


def test_what_a_log_lacks_is_said_and_never_drawn_as_zero(show):
    page = show()
    assert [name for name, value in page.tiles().items() if value != "not recorded"] == ["Run time", "Processes"]
    assert page.texts("svg") == []
    assert {"I/O by rank and time", "Access sizes", "Communication matrix"} <= set(page.texts("#missing dt"))


def test_the_heatmap_gives_each_cell_and_the_sums_on_hover(show):
    page = show(heatmap=[cell(0, 0, 5, 0), cell(2, 7, 3 * KIB, 64 * MIB), cell(3, 7, 0, 32 * MIB)])
    assert page.hover("#heatmap .cover", 0.75, 2.5 / 4) == ["Rank 2", "7 to 8 s", "Read: 3 KiB", "Written: 64 MiB"]
    assert page.hover("#heatmap .cover", 0.05, 0.5 / 4) == ["Rank 0", "0 to 1 s", "Read: 5 B", "Written: 0 B"]
    assert page.hover("#heatmap .cover", 0.75, index=0)[-1] == "Rate: 96 MiB/s"
    page.click("#heatmap", "Reads")
    assert page.hover("#heatmap .cover", 0.75, index=0)[-1] == "Rate: 3 KiB/s"


def test_the_heatmap_is_painted_where_the_bytes_are_and_darker_for_more(show):
    page = show(heatmap=[cell(0, 0, KIB, 0), cell(3, 7, 0, MIB)])
    pixels = page.driver.execute_script("""
        const image = document.querySelector('#heatmap image'), pen = new OffscreenCanvas(10, 4).getContext('2d');
        return image.decode().then(() => (pen.drawImage(image, 0, 0), [...pen.getImageData(0, 0, 10, 4).data]))""")
    lightness = {(n % 10, 3 - n // 10): sum(pixels[4 * n:4 * n + 3]) for n in range(40) if pixels[4 * n + 3]}
    assert set(lightness) == {(0, 0), (7, 3)} and lightness[7, 3] < lightness[0, 0]


def test_a_trace_gives_a_heatmap_and_each_files_offsets(show):
    page = show(posix=[use(1, writes=2, bytes_written=2 * KIB, f_write_time=0.1)],
                trace=[call(0, 1.0, 1.0, 0, 100, READ, OTHER), call(1, 2.0, 2.0, 0, KIB),
                       call(1, 4.0, 4.0, MIB - KIB, KIB)])
    assert "from 3 traced calls" in page.text("#heatmap")
    assert page.texts("#offsets button") == ["/data/out (POSIX)", "/data/in (POSIX)"]
    first, last = page.hover("#offsets .cover", 0.003, 0.004), page.hover("#offsets .cover", 0.997, 0.996)
    assert first[0] == "Offset 0 to 8 KiB" and first[1].startswith("1.9988 to") and first[3] == "Written: 1 KiB"
    assert last[1].startswith("3.9977 to") and last[3] == "Written: 1 KiB"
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


def test_tables_sort_by_value_and_hold_the_leaders_of_each_order(show):
    page = show(names={n: f"/f{n}" for n in range(1, 1001)},
                posix=[use(0, n, writes=1, bytes_written=n * n, f_write_time=0.01 / n) for n in range(1, 1001)])
    assert [row[0] for row in page.rows("#files")] == [f"/f{n}" for n in range(1, 11)]
    page.click("#files", "Written")
    assert [row[0] for row in page.rows("#files")] == [f"/f{n}" for n in range(1000, 990, -1)]
    page.click("#files", "Written")
    assert page.rows("#files")[0][0] == "/f1"
    assert "Of 1,000 files" in page.text("#files")


def test_names_and_labels_stay_text(show):
    name = "/a</script><!--<script><i id=made>\"'&amp;é"
    page = show(jobs=[job(component=name, command=name + "\n\u202e")], names={FILE: name, LABEL: name},
                posix=[use(0, writes=1, bytes_written=1, f_write_time=9.0)], trace=[call(0, 1.0, 2.0, 0, 1)],
                frame_counters=[own(0, frame=0, id=LABEL, last=1.0)], notices=[dict(job=0, kind="unseen", text=name)])
    assert page.texts("#made") == []
    assert page.texts("h1") == page.texts("#frames h3") == page.texts("#files td.name") == [name]
    assert page.texts(".command") == [name + "\\x0a\\u202e"]
    assert name in page.text("#caveats") and name in page.text("#offsets")


def test_impossible_rows_are_flagged_and_left_out(show):
    bad = [call(0, -50.0, 1.0, 0, MIB), call(0, 3.0, 2.0, 0, MIB), call(0, 1.0, 1e300, 0, MIB), call(4, 1.0, 2.0, 0, 1),
           call(0, float("nan"), 2.0, 0, MIB), call(0, 1.0, 2.0, 0, -7), call(0, 1.0, 2.0, (1 << 63) - 1, MIB)]
    page = show(trace=[call(0, 1.0, 1.0, 0, KIB), *bad], heatmap=[cell(0, 1 << 60, 1, 1)],
                mpi_messages=[own(0, site=0, destination=1 << 40, messages=1, bytes=1)])
    assert "leave out 9 rows" in page.text("#caveats")
    assert page.hover("#heatmap g[data-tip]", index=0) == ["Rank 0", "Read: 0 B", "Written: 1 KiB"]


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
    assert "lost" in page.text(".warning") and page.texts("#caveats dt") == ["lost", "folded", "on excluded paths"]
    assert page.texts("#caveats dd")[-1] == "3 calls, 1 KiB read, 0 B written"


def test_a_short_job_that_was_merged_with_a_long_one_is_drawn_at_its_own_resolution(chromium):
    day = logs.write("day.lekha", [job(component="day", run_time=86400.0)], NAMES,
                     heatmap=[cell(0, 100, 0, KIB) | dict(bin_width=819.2, bins=106)])
    run("lekha-merge", "-o", "both.lekha", day, write_log([job(run=2)], heatmap=[cell(0, 7, 0, MIB)]))
    page = chromium.open(make_page("both.lekha"))
    assert page.texts("#caveats") == [] and page.hover("#heatmap .cover", 0.001, index=0)[2] == "Written: 1 MiB"
    page = chromium.open(make_page("--component", "app", "both.lekha"))
    assert page.hover("#heatmap .cover", 0.75, 0.1)[1:] == ["7 to 8 s", "Read: 0 B", "Written: 1 MiB"]


def test_the_calls_of_a_library_get_a_heatmap_of_their_own_and_unknown_layers_none(show):
    page = show(trace=[call(0, 1.0, 2.0, None, MIB) | dict(layer=3), call(0, 1.0, 2.0, 0, KIB),
                       call(0, 1.0, 2.0, 0, KIB) | dict(layer=99)])
    assert page.texts("#heatmap button")[:3] == ["HDF5", "POSIX", "Both ways"] and page.texts("#caveats") == []


def test_a_straggler_among_100000_ranks_stays_in_sight(show):
    page = show(jobs=[job(nprocs=100_000)], heatmap=[cell(77_777, 3, 0, MIB)],
                posix=[use(77_777, writes=1, bytes_written=MIB, f_write_time=8.0), use(77_778, f_meta_time=1.0)])
    assert page.hover("#ranks .cover", 0.776)[:4] == ["Ranks 77,312 to 77,823", "Shown: rank 77,777", "Reading: 0 s",
                                                      "Writing: 8 s (80%)"]
    assert page.hover("#heatmap .cover", 0.35, 0.776)[-1] == "Written: 1 MiB"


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
              *(path for path in (CORPUS / "tau").iterdir() if path.is_dir() or path.suffix == ".tar")]
    assert len(inputs) > 100
    for log in inputs:
        path = make_page(log)
        assert path.stat().st_size < 5e6, log
        assert json.loads(re.search('json">(.*)</script>', path.read_text())[1])["total"]["jobs"] >= 1, log
        if log.parent.name not in ("release", "darshan2", "dlio"):  # Those are many runs of the same few programs.
            assert not re.search(r"NaN|undefined|Infinity|(?<![/=])\bnull\b", chromium.open(path).text("main")), log
