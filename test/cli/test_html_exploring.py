"""What a reader does on the page of lekha-report --html: zoom, search and open details, by mouse, keys and touch."""
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from support import browser
from support.archive import index, write_job
from support.pages import FILE, KIB, MIB, OTHER, call, cell, data_of, job, make_page, own, use, write_log
from support.tools import BUILD, CORPUS

MAP, TOTALS = "#heatmap .cover", "#heatmap .totals"
USER_FRAME = 2


@pytest.fixture
def show(chromium):
    return lambda *options, width=1240, **tables: chromium.open(make_page(*options, write_log(**tables)), width)


def bins():
    """In second n, rank r writes (r + 1) * (n + 1) MiB."""
    return [cell(rank, second, 0, (rank + 1) * (second + 1) * MIB) for rank in range(4) for second in range(10)]


def everything():
    """Two ranks write a dataset in small pieces from one line, and meet in a barrier from another."""
    frames = [("main", 0, 9), ("save", 1, 20), ("meet", 1, 30)]
    return dict(
        heatmap=bins(), trace=[call(0, 1.0, 2.0, 0, MIB), call(1, 8.0, 9.0, MIB, MIB)],
        activity=[own(0, start=0.125, step=0.25, writing=0xFF, reading=0, syncing=0, metadata=0, mpi=0xFF00)],
        posix=[use(rank, writes=50_000, size_write_0_100=50_000, bytes_written=(rank + 1) * MIB,
                   f_write_time=3.0 + rank)
               for rank in (0, 1)] + [use(2, OTHER, reads=1, size_read_1m_4m=1, bytes_read=2 * MIB, f_read_time=0.1)],
        h5d=[use(rank, "/data/out:/pressure", file_rec_id=FILE, writes=10, size_write_agg_100k_1m=10,
                 bytes_written=(rank + 1) * MIB, f_write_time=3.0 + rank) for rank in (0, 1)],
        mpi_calls=[own(0, function="MPI_Barrier", site="meet (app.c:30)", calls=5, time=1.0)],
        mpi_messages=[own(0, site=0, destination=2, messages=5, bytes=KIB)],
        stack_frames=[dict(stack=number, caller=caller, function=name, file="app.c", line=line, origin=USER_FRAME)
                      for number, (name, caller, line) in enumerate(frames, 1)],
        site_calls=[own(rank, site="save (app.c:20)", stack=2, operation=1, function="H5Dwrite",
                        id="/data/out:/pressure",
                        parent_file=FILE, calls=10, time=3.0 + rank, bytes=(rank + 1) * MIB, estimated=0)
                    for rank in (0, 1)] +
        [own(0, site="meet (app.c:30)", stack=3, operation=5, function="MPI_Barrier", id=0, calls=5, time=1.0, bytes=0,
             estimated=0)])


def run_shown_command(page, where):
    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", page.texts(f"{where} .shell")[0]], check=True, env=environment)
    return page.open("closer.html")


def focus(page, where):
    page.driver.execute_script("[...document.querySelectorAll(arguments[0])].at(-1).focus()", where)


def facts(page):
    return dict(zip(page.texts("#details dt"), page.texts("#details dd")))


def names(page):
    return [row[0] for row in page.rows("#files") if len(row) > 1]


def test_a_drag_zooms_all_charts_and_gives_the_bytes_and_rates_in_it(show):
    page = show(**everything())
    top = page.box(MAP)["top"]
    assert page.texts("#zoom:not([hidden])") == [] and "Written: 550 MiB, 55 MiB/s on average" in page.text(TOTALS)
    page.drag(MAP, (0.15, 0.1), (0.35, 0.4))
    assert page.texts("#zoom span") == ["Zoomed to 1 to 4 s, ranks 0 to 1"]
    assert page.driver.find_elements("css selector", MAP)[-1].location["y"] - page.driver.execute_script(
        "return scrollY") == pytest.approx(top, abs=2)
    assert f"Written: {(1 + 2) * (2 + 3 + 4)} MiB, 9 MiB/s on average, 12 MiB/s at the peak" in page.text(TOTALS)
    assert page.hover(MAP, 0.99, 0.99)[:2] == ["Rank 1", "3 to 4 s"]
    assert page.hover("#timeline .cover", 0.01, 0.1)[:2] == ["Rank 0", "1 to 1.25 s"]
    assert page.hover("#ranks .cover", 0.9)[0] == "Rank 1"
    assert page.hover("#messages .cover", 0.5, 0.9)[0] == "From: Rank 1"
    assert page.hover("#offsets .cover", 0.999)[1].startswith("3.9")
    assert page.drag(MAP, (0.4, 0.5), (0.5, 0.5)).texts("#zoom span") == ["Zoomed to 2 to 3 s, ranks 0 to 1"]
    assert "1 to 4 s" in page.click("#zoom", "Back").text(TOTALS)
    assert "550 MiB" in page.click("#zoom", "Reset").text(TOTALS) and page.texts("#zoom:not([hidden]), .shell") == []


def test_a_short_window_of_a_long_run_has_its_ticks_in_seconds(show):
    page = show(jobs=[job(run_time=9e6)], heatmap=[cell(0, 1000, 0, MIB) | dict(bin_width=5000.0, bins=1800)])
    assert "Time since the start (days)" in page.texts("#heatmap text")
    page.drag(MAP, (0.5, 0.5), (0.6, 0.5)).drag(MAP, (0.5, 0.5), (0.52, 0.5))
    assert "Time since the start (s)" in page.texts("#heatmap text")


def test_a_zoom_reveals_finer_cells_and_calls_a_cut_cell_an_estimate(show):
    page = show(jobs=[job(nprocs=1)], trace=[call(0, 5.0, 5.0, 0, KIB), call(0, 5.008, 5.008, KIB, KIB)], width=640)
    assert "zoom in on finer cells" in page.text("#heatmap")
    assert "no finer cells" in page.drag(MAP, (0.49, 0.5), (0.51, 0.5)).text("#heatmap")
    assert "This page has no finer data" in page.text("#heatmap .callout")
    page = show(**everything()).drag("#timeline .cover", (0.01, 0.5), (0.04, 0.5))
    assert "Written: about 5 MiB" in page.text(TOTALS)
    assert "Neither this page nor the log" in show(heatmap=bins()).drag(MAP, (0.1, 0.5), (0.3, 0.5)).text("#heatmap")


@pytest.mark.parametrize("name", ["it's $(touch made) *.lekha", "-line\nbreak \udce9\\ ' é.lekha"])
def test_the_command_for_a_closer_page_runs_and_keeps_the_selection(chromium, name):
    write_log(path=name, trace=[call(rank, 1.0, 9.0, 0, 8 * MIB) for rank in range(4)])
    page = chromium.open(make_page("--rank", "0,2-", "--path", "/d* t", "--path", "o?t", "--", name))
    page = run_shown_command(page.drag(MAP, (0.25, 0.1), (0.5, 0.6)), "#heatmap")
    assert re.search(r"--path 'o\?t' --rank 0,2 --time 2\.[45]\d*:[45]\.\d*$", page.text("header .callout"))
    assert "Written: 5.0" in page.text(TOTALS) and not Path("made").exists()


def test_the_command_for_one_of_several_jobs_has_its_own_ranks_and_times(show):
    jobs = [job(component="make"), job(1, component="use [2]*", start_sec=job()["start_sec"] + 10)]
    page = show(jobs=jobs, heatmap=bins() + [cell(1, 3, MIB, 0, job=1)]).drag(MAP, (0.61, 0.7), (0.74, 0.8))
    page = run_shown_command(page, "#heatmap")
    assert page.texts("h1") == ["use [2]*"] and page.text(TOTALS).startswith("2 to 5 s, ranks 1 to 2\nRead: 1 MiB")


def test_a_page_of_a_selection_fits_its_axes_to_it(show):
    page = show("--time", "2.5:4", "--rank", "1-2", heatmap=bins(), posix=[use(1, f_write_time=1.0)])
    assert "--rank 1-2 --time 2.5:4" in page.text("header")
    assert page.hover(MAP, 0.01, 0.01) == ["Rank 1", "2.5 to 3 s", "Read: 0 B", "Written: 3 MiB (6 MiB/s)"]
    assert page.hover(MAP, 0.99, 0.99) == ["Rank 2", "3 to 4 s", "Read: 0 B", "Written: 12 MiB (12 MiB/s)"]
    assert f"Written: about {5 * (3 / 2 + 4)} MiB" in page.text(TOTALS)
    assert [page.hover("#ranks .cover", across)[0] for across in (0.01, 0.99)] == ["Rank 1", "Rank 2"]


def test_the_axis_leaves_out_the_gaps_between_selected_ranks(show):
    ranks = [3, 4, 200, 511]
    page = show("--rank", "511,3-4,4,200", jobs=[job(nprocs=512)], heatmap=[cell(n, 1, 0, n * MIB) for n in range(512)],
                posix=[use(n, f_write_time=n / 100) for n in range(512)],
                mpi_messages=[own(200, site=0, destination=511, messages=5, bytes=KIB)])
    for row, rank in enumerate(ranks):
        assert page.hover(MAP, 0.15, (row + 0.5) / 4)[::3] == [f"Rank {rank}", f"Written: {rank} MiB ({rank} MiB/s)"]
    assert page.hover("#ranks .cover", 0.6)[:3:2] == ["Rank 200", "Writing: 2 s (20%)"]
    assert page.hover("#messages .cover", 0.998, 0.6)[::2] == ["From: Rank 200", "1 KiB in 5 messages"]
    assert {"200", "511"} <= set(page.texts("#heatmap text"))
    assert page.drag(MAP, (0.5, 0.3), (0.5, 0.6)).text("#zoom span").endswith("2 of the ranks 4 to 200")
    assert run_shown_command(page, "#heatmap").texts(f"{TOTALS} span")[1].startswith("Written: 204 MiB")


def test_a_long_call_does_not_coarsen_the_page_of_a_short_window(show):
    page = show("--time", "5:5.001", trace=[call(0, 0.0, 10.0, 0, 10_000 * MIB)])
    assert "Written: 1 MiB" in page.text(TOTALS) and re.search(r"A cell is 1 rank by \d µs", page.text("#heatmap"))


@pytest.mark.corpus
def test_real_logs_fit_a_selection_and_list_all_their_files(chromium):
    page = chromium.open(make_page("--time", "50:60", "--rank", "0-15",
                                   CORPUS / "darshan/apps/e3sm_io_heatmap_only.darshan"))
    assert page.hover(MAP, 0.01, 0.01)[:2] == ["Rank 0", "50 to 51.2 s"]
    assert page.hover(MAP, 0.99, 0.99)[:2] == ["Rank 15", "57.6 to 60 s"]
    assert page.texts("header .totals span") == page.texts(f"{TOTALS} span")
    page = chromium.open(make_page(CORPUS / "darshan/apps/imbalanced-io.darshan")).click("#files", "As a list")
    assert len(set(names(page.click("#files", "Show all 1,030 rows")))) == 1030


def test_the_keyboard_reads_values_and_zooms(show):
    page = show(heatmap=bins())
    focus(page, "#heatmap .chart")
    assert page.press(Keys.RIGHT, Keys.RIGHT, Keys.UP).tip()[::3] == ["Rank 1", "Written: 6 MiB (6 MiB/s)"]
    assert page.press(Keys.END).tip() == ["Rank 1", "Read: 0 B", "Written: 110 MiB (11 MiB/s)"]
    page.press(Keys.RIGHT, Keys.UP, held=Keys.SHIFT).press(Keys.ENTER)
    assert page.texts("#zoom span") == ["Zoomed to 2 to 4 s, ranks 1 to 2"]
    assert "0 to 10 s" in page.press(Keys.ESCAPE).text(TOTALS)
    assert "1 to 7 s" in page.press("+").text(TOTALS) and "0 to 10 s" in page.press("-").text(TOTALS)
    assert page.press(Keys.TAB, held=Keys.SHIFT).tip()[:2] == ["All ranks", "0 to 1 s"]


def test_a_finger_reads_values_and_zooms(show):
    page = show(heatmap=bins(), width=390)
    assert page.touch(MAP, (0.75, 0.9)).tip()[:2] == ["Rank 3", "7 to 8 s"]
    assert "1 to 6 s, ranks 0 to 3" in page.touch(MAP, (0.15, 0.5), (0.3, 0.5), (0.55, 0.5)).text("#zoom")


@pytest.mark.parametrize("width", [390, 640, 1280])
def test_nothing_overflows_or_breaks_inside_a_word_and_the_rates_stay_with_their_map(show, width):
    page = show(**everything(), width=width, jobs=[job(command="app " + "long/" * 60)])
    rates, cells = (page.box(MAP, index) for index in (0, 1))
    assert (rates["left"], rates["right"]) == (cells["left"], cells["right"]) and cells["right"] < width
    page.drag(MAP, (0.1, 0.5), (0.5, 0.5)).click("#files", "out")
    assert page.driver.execute_script("""
        const faults = [document.documentElement, ...document.querySelectorAll('section, .panel, .scroll')]
            .filter(box => box.scrollWidth > box.clientWidth).map(box => `${box.id} overflows`);
        for (const heading of document.querySelectorAll('h1, h2, h3, th, th button, dt'))
            for (const text of [...heading.childNodes].filter(node => node.data))
                for (const word of text.data.matchAll(/\\w+/g)) {
                    const range = new Range();
                    range.setStart(text, word.index), range.setEnd(text, word.index + word[0].length);
                    range.getClientRects().length > 1 && faults.push(`${word[0]} breaks`);
                }
        return faults""") == []


def test_tables_sort_search_and_filter(show):
    page = show(posix=[use(0, f"/{'ab'[n % 2]}/F{n}.h5", writes=1, bytes_written=n * KIB, f_write_time=0.01 / n)
                       for n in range(1, 301)])
    assert names(page.click("#files", "As a list"))[:2] == ["/b/F1.h5", "/a/F2.h5"]
    assert names(page.click("#files thead", "Written"))[:2] == ["/a/F300.h5", "/b/F299.h5"]
    assert len(names(page.click("#files", "Show 100 more"))) == 110
    assert names(page.type("#files input", "f2*9.H5 /b"))[:2] == ["/b/F299.h5", "/b/F289.h5"]
    page.click("#files .filter", "Written")
    for condition, found in [("< 210 KiB", [209, 29]), ("0.28m", [299, 289]), ("=29,696", [29]), ("> 1 GB", [])]:
        assert names(page.type("#files .bound", condition)) == [f"/b/F{n}.h5" for n in found]
    assert "11 of 300 rows" in page.type("#files .bound", "much").text("#files") and page.texts("[aria-invalid=true]")


def test_files_form_a_tree_that_a_search_looks_through(show):
    page = show(posix=[use(0, f"/scratch/run/{folder}/{n}", writes=1, bytes_written=KIB, f_write_time=seconds)
                       for folder, seconds in [("hot", 0.1), ("cold", 0.001)] for n in range(6)])
    assert names(page) == ["/scratch/run/", "hot/", *"012345", "cold/"]
    assert page.rows("#files")[0][:5] == ["/scratch/run/", "12", "606 ms", "0 B", "12 KiB"]
    focus(page, "#files .toggle")
    assert len(names(page.press(Keys.ENTER))) == 15 and len(names(page.press(Keys.ENTER))) == 9
    assert names(page.type("#files input", "cold/3")) == ["/scratch/run/cold/3"]


def test_every_byte_is_under_a_row_when_the_page_cannot_name_all_files(chromium):
    chance = random.Random(1)
    sizes = {f"/d{n % 7}/{n % 900}/{'<' * 200}{n}": chance.randrange(MIB) for n in range(2500)}
    sizes["/deep" + "/a" * 20_000] = 0
    path = make_page(write_log(posix=[use(0, name, writes=1, bytes_written=size) for name, size in sizes.items()]))
    data, folders, found = data_of(path), [""], {}
    for parent, name, *file in data["fileTree"]:
        if file:
            found[folders[parent] + name] = file[0][4]
        else:
            folders.append(folders[parent] + name)
    assert path.stat().st_size < 5e6 and 500 < len(found) < 2000 and max(sizes, key=sizes.get) in found
    assert found.items() <= sizes.items()
    found |= {folders[rest[0]] + "…": rest[6] for rest in data["unlistedFiles"]}
    for top in "/d0/", "/d6/", "/":
        assert sum(size for name, size in found.items() if name.startswith(top)) == sum(
            size for name, size in sizes.items() if name.startswith(top))
    page = chromium.open(path)
    assert page.rows("#files")[0][:2] == ["/", "2,501"]
    assert run_shown_command(page.click("#files", "d3/"), "#details").rows("#files")[0][:2] == ["/d3/", "357"]


def test_a_finding_leads_to_its_file_dataset_and_call_site_and_back(show):
    page = show(**everything()).click("#findings", "/data/out")
    assert facts(page)["Written"] == "3 MiB" and facts(page)["Time, slowest rank"] == "4 s"
    assert [row[:1] + row[4:7] for row in page.rows("#details")[:2]] == [["HDF5", "20", "3 MiB", "7 s"],
                                                                         ["POSIX", "100,000", "3 MiB", "7 s"]]
    assert page.hover("#details .cover", 0.45, index=0)[-1] == "Writes: 20"
    assert page.click("#details", "POSIX").hover("#details .cover", 0.05, index=0)[-1] == "Writes: 100,000"
    assert page.hover("#details .cover", 0.9, index=1) == ["Rank 1", "Time: 4 s", "Read: 0 B", "Written: 2 MiB"]
    assert facts(page.click("#details", "/pressure"))["Written"] == "3 MiB in 20 calls"
    assert facts(page.click("#details", "save (app.c:20)"))["Time, all ranks"] == "7 s"
    assert page.texts("#details .stack li") == ["save (app.c:20)", "main (app.c:9)"]
    assert page.rows("#details") == [[name, "7 s", "20", "3 MiB"] for name in ("/pressure", "/data/out")]
    assert "Remedy" in page.click("#details", page.texts("#details ul a")[0]).text("#details")
    assert page.click("#details", "Back").click("#details", "Back").texts("#details h2") == ["/pressure"]
    assert page.press(Keys.ESCAPE).texts("dialog[open]") == []
    assert "Findings" not in page.click("#files", "in").text("#details") and "Only rank 2" in page.text("#details")


def test_a_group_of_files_opens_from_its_finding_and_from_its_table(show):
    page = show(posix=[use(0, f"/in/{n}.jpg", opens=1, reads=1, bytes_read=KIB, f_meta_time=0.002)
                       for n in range(2000)])
    assert facts(page.click("#findings", "/in/*.jpg"))["Files"] == "2,000"
    page.click("#details", "Close").click("#files", "By pattern").click("#files", "/in/*.jpg")
    assert facts(page)["Read"] == "1.95 MiB" and page.rows("#details")[0][0] == "/in/0.jpg"


def test_the_flame_graph_divides_the_time_by_stack(show):
    page = show(**everything())
    assert page.hover("#code .cover", 0.5, 2.5 / 4) == \
        ["main (app.c:9)", "8 s on all ranks together (100%)", "25 calls"]
    assert [page.hover("#code .cover", across, 0.1)[0] for across in (0.87, 0.88)] == \
        ["write (H5Dwrite)", "MPI_Barrier"]
    assert page.drag("#code .cover", (0.9, 0.4), (0.9, 0.4)).hover("#code .cover", 0.1, 0.1)[0] == "MPI_Barrier"
    assert page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.ENTER).texts("#details h2") == ["meet (app.c:30)"]
    page.click("#details", "Close").click("#code", "I/O")
    assert page.hover("#code .cover", 0.99, 0.1)[:2] == ["write (H5Dwrite)", "7 s on all ranks together (100%)"]


def test_firefox_draws_each_kind_of_page_as_chromium_does(chromium):
    jobs = [job(component="make"), job(1, component="use", start_sec=job()["start_sec"] + 10)]
    flow = [use(0, writes=1, bytes_written=MIB, f_write_start_timestamp=1.0),
            use(0, job=1, reads=1, bytes_read=MIB, f_read_end_timestamp=3.0)]
    log = write_log(**everything())
    index(*(write_job(f"logs/{number}.lekha", number) for number in range(3)))
    pages = [make_page(log, path="run.html"), make_page("--time", "1:3", "--rank", "1", log, path="part.html"),
             make_page(write_log(jobs, path="flow.lekha", posix=flow), path="flow.html"),
             make_page("site.db", path="site.html")]
    assert browser.load_in_firefox(pages) == [
        dict(headings=chromium.open(page).texts("h2"), charts=len(chromium.texts(".chart > svg")), overflows=False)
        for page in pages]
