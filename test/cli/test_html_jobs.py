"""The pages of many jobs: a workflow's and an archive's. EPOCH is Tuesday, 14 November 2023, at 22:13:20 UTC."""
import random
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from itertools import combinations
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from support import logs
from support.archive import index, write_job
from support.logs import EPOCH
from support.pages import GIB, KIB, MIB, data_of, make_page
from support.tools import run

DAY = 86400
MARKUP = "</script><i id=made>\"'&amp;é *"


@pytest.fixture
def show(chromium):
    def show(*words, width=1240):
        return settled(chromium.open(make_page(*words), width))
    return show


def settled(page):
    """Charts are drawn once they know their width, and the graph may then turn."""
    script(page, "return new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => "
                 "requestAnimationFrame(done))))")
    page.check_quiet()
    return page


def script(page, text, *arguments):
    return page.driver.execute_script(text, *arguments)


def element(page, where):
    return page.driver.find_element("css selector", where)


def boxes(page, where):
    return script(page,
                  "return [...document.querySelectorAll(arguments[0])].map(e => e.getBoundingClientRect().toJSON())",
                  where)


def job_bars(page):
    outlines = script(page, "return document.querySelector('#job-times .job').getAttribute('d')")
    bars = [map(float, bar) for bar in re.findall(r"M(\S+) (.+?)h(.+?)v(.+?)h", outlines)]
    return [dict(left=x, top=y, right=x + width, bottom=y + height, width=width) for x, y, width, height in bars]


def overlap(a, b):
    return all(min(a[end], b[end]) - max(a[start], b[start]) > 0.01
               for start, end in (("left", "right"), ("top", "bottom")))


def press(page, where, *keys):
    """Returns the lines of the tip."""
    element(page, where).send_keys(*keys)
    page.check_quiet()
    return "".join(page.texts("#tip:not([hidden])")).split("\n")


def follow(page, where, label):
    page.driver.find_elements("css selector", f"{where} a")[page.texts(f"{where} a").index(label)].send_keys(Keys.ENTER)
    return settled(page).text("#details")


def fits(page):
    return script(page, "return document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def job(number, component, start=0, run_time=10.0, **fields):
    return logs.job(start, run_time, job=number, run=number + 1, component=component,
                    **dict(command=component) | fields)


def wrote(number, name, size, seconds=0.1):
    return dict(job=number, id=name, reads=0, bytes_read=0, writes=1, bytes_written=size, f_write_time=seconds,
                f_write_start_timestamp=0.1)


def read(number, name, size):
    return dict(job=number, id=name, reads=1, bytes_read=size, writes=0, bytes_written=0, f_read_end_timestamp=9.0)


def write_graph(names, pairs):
    """Components that run at once, with a file for each pair of their numbers."""
    return logs.write("in.lekha", [job(number, name) for number, name in enumerate(names)],
                      posix=[use(number, f"/flow{n}", 3 ** (n % 20)) for n, pair in enumerate(pairs)
                             for use, number in zip((wrote, read), pair)])


@pytest.mark.parametrize("leader", [dict(size=GIB), dict(seconds=0.09), dict(nprocs=64), dict(ending=2)])
def test_a_short_job_that_leads_by_any_measure_is_kept(leader):
    def write(size=1, seconds=0.001, nprocs=1, ending=1):
        return logs.write("in.lekha", [*(job(n, "sleep", n, 0.5, command="sleep " + "0" * 600) for n in range(900)),
                                       job(900, "dd", 450, 0.1, nprocs=nprocs, ranking=logs.BY_MPI)],
                          posix=[wrote(n, "/dev/null", 2, 0.002) for n in range(900)] +
                          [wrote(900, "/out", size, seconds)],
                          processes=[dict(job=900, pid=9, end=0.1, ending=ending, ending_code=9 * (ending - 1))])
    listed = [each["component"] for each in data_of(make_page(write(**leader)))["workflow"]["jobs"]]
    assert len(listed) < 900 and "dd" in listed[:7]


def test_a_short_component_that_leads_is_kept_with_its_time_its_files_and_its_own_maps(show):
    page = show(logs.write("in.lekha", [*(job(n, f"sleep{n}", n, 2.0) for n in range(900)), job(900, "dd", 900, 0.125)],
                           posix=[wrote(n, "/dev/null", 0, 0.001) for n in range(900)] + [wrote(900, "/out", GIB, 0.1)],
                           heatmap=[heat(900, 0.25, GIB) | dict(bin=0)]))
    assert len(data_of()["components"]) < 900
    assert ["dd", "100 ms 80%"] in [row[:2] for row in page.rows("#time")]
    assert ["out", "dd"] in [row[:2] for row in page.rows("#files")]
    page.click("#heatmap", "dd, in.lekha, 2023-11-14 22:28:20 UTC")
    assert page.texts("#heatmap .totals span")[1] == "Written: 1 GiB, 8 GiB/s on average, 8 GiB/s at the peak"
    assert page.hover("#ranks .cover")[:3:2] == ["Process 0", "Writing: 100 ms (80%)"]
    assert page.click("#ranks", "All jobs").texts("#zoom:not([hidden])") == []


def test_a_job_has_its_log_and_its_whole_command_and_opens_its_details(show):
    command = "dd " + " ".join(f"word{n}" for n in range(400))
    for n in range(440):
        logs.write(f"sleep{n}.lekha", [job(0, "sleep", n, 0.5) | dict(run=n + 1)])
    logs.write("dd.lekha", [job(0, "dd", 7, 0.1, command=command) | dict(run=999)],
               posix=[wrote(0, "/out", 5 * MIB, 0.05)])
    page = show(*Path().glob("*.lekha"))
    assert len(job_bars(page)) == 441
    element(page, "#jobs input").send_keys("word200")
    [row] = page.rows("#jobs")
    assert row[:3] == ["dd.lekha", "dd", command] and "5 MiB" in row
    assert command in follow(page, "#jobs", "dd.lekha")
    assert [(row[0], row[5]) for row in page.rows("#details") if row[0] == "POSIX"] == [("POSIX", "5 MiB")]
    run(*shlex.split(page.text("#details .shell")))
    assert [each["log"] for each in data_of("closer.html")["jobs"]] == ["dd.lekha"]


def test_a_tile_divides_by_the_jobs_that_recorded_its_time(show):
    page = show(logs.write("in.lekha", [job(0, "solve", ranking=logs.BY_MPI), job(1, "copy", 10, 990.0)],
                           mpi_calls=[dict(function="MPI_Barrier", site=0, calls=1, time=4.0)]))
    assert page.tiles()["MPI, slowest rank"] == "40%" and "in the 1 job that recorded it" in page.text(".tiles")


@pytest.mark.parametrize("width", [390, 1240])
def test_jobs_that_overlap_stand_apart_and_each_is_reached_by_keyboard(show, width):
    page = show(logs.write("in.lekha", [job(0, "split", 0, 0.001),
                                        *(job(n, "work", 1, 5.0, command=f"work {n}") for n in (1, 2, 3)),
                                        job(4, "work", 2, 0.001, command="work 4"), job(5, "join", 7)]), width=width)
    bars = job_bars(page)
    assert len(bars) == 6 and not any(overlap(a, b) for a, b in combinations(bars, 2))
    assert all(bar["width"] >= 2 for bar in bars) and fits(page)
    tips = [press(page, "#job-times .chart", Keys.ARROW_DOWN) for _ in range(5)]
    assert [tip[0] for tip in tips] == ["work 1", "work 2", "work 3", "work 4", "join"]
    assert tips[-1][1:3] == ["Started after 7 s, at 2023-11-14 22:13:27 UTC", "Run time: 10 s"]
    press(page, "#job-times .chart", Keys.ENTER)
    assert page.texts("#details h2") == ["join"]


def heat(number, width, written, rank=0):
    return dict(job=number, rank=rank, id="heatmap:POSIX", bin_width=width, bins=10, bin=2, bytes_read=0,
                bytes_written=written)


def test_jobs_that_follow_each_other_share_their_axes(show):
    page = show(logs.write("in.lekha", [job(0, "make"), job(1, "use", 10)],
                           heatmap=[heat(0, 1.0, 1), heat(1, 1.0, MIB)]))
    assert page.hover("#heatmap .cover", 12.5 / 20, 0.75) == ["Process 1 (use, process 0)", "12 to 13 s", "Read: 0 B",
                                                              "Written: 1 MiB (1 MiB/s)"]


def test_jobs_that_lie_years_apart_are_each_drawn_in_their_own_time(show):
    for name, start, width, written in ("old", 0, 100.0, GIB), ("new", 1500 * DAY, 0.5, 200 * MIB):
        logs.write(f"{name}.lekha",
                   [job(0, name, start, 10 * width, nprocs=2, ranking=logs.BY_MPI) | dict(run=start + 1)],
                   heatmap=[heat(0, width, written, rank=1)], posix=[wrote(0, "/out", written, width)],
                   trace=[dict(start=2 * width, end=3 * width, id="/out", layer=0, operation=logs.WRITE, offset=0,
                               length=1)])
    page = show("old.lekha", "new.lekha")
    assert page.hover("#heatmap .cover", 0.25, 0.75)[:2] == ["Rank 1", "200 to 300 s"]
    page.click("#heatmap", "new, new.lekha, 2027-12-23 22:13:20 UTC")
    assert settled(page).hover("#heatmap .cover", 0.25, 0.75) == \
        ["Rank 1", "1 to 1.5 s", "Read: 0 B", "Written: 200 MiB (400 MiB/s)"]
    assert page.hover("#ranks .cover", 0.25)[:3:2] == ["Rank 0", "Writing: 500 ms (10%)"]
    page.click("#offsets", "/out (POSIX; new, 2027-12-23 22:13:20 UTC)")
    assert settled(page).hover("#offsets .cover")[1].startswith("1.2") and "days" not in page.text("main")
    assert {"2025-01", "2026-01"} <= set(page.texts("#job-times text"))

    press(page, "#heatmap .chart", "+")
    assert page.texts("#heatmap .shell") == ["lekha-report --html closer.html --component new --time 0:3 new.lekha"]
    press(page, "#heatmap .chart", Keys.ESCAPE)
    follow(page, "#jobs", "old.lekha")
    follow(page, "#details", "Zoom the charts to this job")
    assert page.hover("#heatmap .cover", 0.25, 0.75)[1] == "200 to 300 s"


def random_pairs(count, flows, seed):
    chance = random.Random(seed)
    return sorted({(chance.randrange(n), n) for n in range(1, count)} |
                  {tuple(chance.sample(range(count), 2)) for _ in range(flows)})


GRAPHS = {
    "six": ("fetch index trim align check report".split(),
            [(0, 2), (0, 4), (1, 3), (1, 5), (2, 3), (3, 4), (3, 5), (4, 5), (0, 5)]),
    "cycles": (list("abcd"), [(a, b) for a in range(4) for b in range(4) if a != b]),
    "long names": (["W" * 300, "i", "a_long_name/of_a_rule.with_parts", "漢字" * 15, MARKUP, "__proto__"],
                   random_pairs(6, 6, 1)),
    "thirty": ([f"step{n}" for n in range(30)], random_pairs(30, 20, 2)),
}

CROSSINGS = """
    const rects = [...document.querySelectorAll('.graph rect')].map(rect => [rect.parentNode, rect.getBBox()]);
    return [...document.querySelectorAll('.graph .course')].flatMap(path => {
        const length = path.getTotalLength(), {width, height} = path.ownerSVGElement.viewBox.baseVal;
        const points = Array.from({length: 100}, (_, n) => path.getPointAtLength(length * n / 99));
        const hit = rects.filter(([owner, box]) => owner !== path.parentNode && points.some(({x, y}) =>
            x > box.x + 0.2 && x < box.x + box.width - 0.2 && y > box.y + 0.2 && y < box.y + box.height - 0.2));
        return [...hit.map(([owner]) => owner.textContent),
                ...points.filter(({x, y}) => !(x >= 0 && x <= width && y >= 0 && y <= height)).map(() => 'outside')];
    })"""


@pytest.mark.parametrize("graph, width", [("six", 390), ("six", 1240), ("cycles", 1240), ("long names", 390),
                                          ("thirty", 1240)])
def test_nothing_in_the_graph_hides_or_crosses_a_node_or_a_label(show, graph, width):
    names, pairs = GRAPHS[graph]
    page = show(write_graph(names, pairs), width=width)
    rects = boxes(page, ".graph rect")
    assert len(rects) == len(names) + len(pairs) and not any(overlap(a, b) for a, b in combinations(rects, 2))
    assert script(page, CROSSINGS) == []
    assert script(page, """return [...document.querySelectorAll('.graph text')].filter(text =>
        text.getBBox().width > text.parentNode.querySelector('rect').getBBox().width).length""") == 0
    assert fits(page) and page.texts("#made") == []


def test_the_graph_runs_from_producers_to_consumers_whichever_started_first(show):
    page = show(write_graph("cba", [(2, 1), (1, 0)]))
    places = dict(zip(page.texts(".graph .strong"), boxes(page, ".graph .strong")))
    assert sorted(places, key=lambda name: places[name]["left"]) == ["a", "b", "c"]
    assert press(page, ".graph .edge", Keys.SHIFT) == ["b → c", "3 B read from 1 file", "/flow1"]
    press(page, ".graph .node", Keys.ENTER)
    assert page.texts("#details h2") == ["c"] and "b → c" in page.text("#details")


def test_flows_and_their_files_come_by_size_and_add_up(show):
    sizes = {f"/part{n:03}": n + 1 for n in range(300)}
    page = show(logs.write("in.lekha", [job(0, "make"), job(1, "peek"), job(2, "use"), job(3, "use")], posix=[
        *(wrote(0, name, size) for name, size in sizes.items()), read(1, "/part000", 1),
        *(read(2, name, size) for name, size in sizes.items()), read(3, "/part005", 900)]))
    assert page.rows("#flows")[:3] == [["make → use", "45 KiB", "300"], ["/part005", "906 B", "1"],
                                       ["/part299", "300 B", "1"]]
    assert "906 B" in follow(page, "#flows", "/part005")
    page.press(Keys.ESCAPE)
    element(page, "#flows input").send_keys("other")
    left = sum(range(1, 102)) - 6
    assert page.rows("#flows") == [["make → use: 100 other files", f"{left / KIB:.3} KiB", "100"]]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """An index of 14 jobs a day for 30 days from the 15th, and one short dd. 21 users run one program each."""
    folder = tmp_path_factory.mktemp("archive")
    for n in range(420):
        day, user = n // 14, n % 21
        write_job(f"{folder}/logs/{n}", n, {f"/scratch/{n}": MIB, f"/home/{n}": KIB},
                  start=6400 + day * DAY + n % 14 * 3600,
                  uid=7000 + user, command=f"prog{user} {n}", run_time=720.0 if user == 3 and day >= 15 else 360.0)
    write_job(f"{folder}/logs/dd's log", 420, {"/scratch/big": GIB}, seconds=0.09, start=6400 + 10 * DAY, run_time=0.1,
              uid=7099,
              command=f"dd {MARKUP}")
    index(folder / "logs", output=folder / "site.db")
    return folder / "site.db"


def test_an_archive_shows_its_load_slowdowns_and_leading_jobs(show, archive):
    page = show(archive)
    assert page.tiles()["Jobs"] == "421" and page.tiles()["Written"] == "1.41 GiB"
    assert "from 2023-11-15 to 2023-12-14" in page.text("header")
    assert [row[:3] + row[4:7] for row in page.rows("#slowdowns")] == \
        [["prog3", "7003", "2023-11-30", "360 s", "720 s", "100%"]]
    assert {row[0]: row[-1] for row in page.rows("#storage")} == {"/scratch": "1.41 GiB", "/home": "420 KiB"}
    page.click("#load", "By file system")
    page.click("#load", "Written")
    assert settled(page).hover("#load .cover", 0.0001) == [
        "2023-11-15 00:00 to 03:00 UTC", "Written: 3 MiB, or 292 B/s on average", "/scratch: 3 MiB", "/home: 3 KiB"]
    details = follow(page, "#jobs", f"{archive.parent}/logs/dd's log")
    assert f"dd {MARKUP}" in details and "/scratch/big" in details and page.texts("#made") == []
    run(*shlex.split(page.texts("#details .shell")[0]))
    assert data_of("job.html")["total"]["bytes_written"] == GIB


def test_a_zoom_gives_its_sums_and_the_command_for_a_closer_page(show, archive):
    page = show("--filesystem", "lustre", "--date", "2023-11", archive)
    assert "--date 2023-11 --filesystem lustre" in page.text("header")
    days = 15.55
    page.drag("#load .cover", (9.7 / days, 0.5), (11.75 / days, 0.5))
    assert re.search("2023-11-24 1.:00 to 2023-11-26", page.text("#zoom"))
    page.click("#load", "Jobs begun")
    page.click("#load", "By user")
    assert sum(int(row[5]) for row in page.rows("#load") if len(row) > 1) <= 29
    script(page, "document.querySelector('#load .more button')?.click()")
    assert sum(int(row[5]) for row in page.rows("#load")) == 29 and "29 ran in" in page.text("#jobs")
    run(*shlex.split(page.text("#load .shell")))
    closer = data_of("closer.html")
    assert closer["options"] == ["date", "2023-11-24:2023-11-26", "filesystem", "lustre"]
    assert closer["total"]["bytes_written"] == 42 * MIB + GIB and closer["step"] < data_of()["step"]
    press(page, "#load .chart", Keys.ESCAPE)
    assert page.texts("#load .shell") == []


def test_the_load_can_be_read_by_keyboard_and_by_touch_on_a_phone(show, archive):
    page = show("--by", "user", archive, width=390)
    assert fits(page) and page.texts("#load [aria-pressed=true]")[0] == "By user"
    assert press(page, "#load .chart", Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)[0] == "2023-11-16 00:00 to 12:00 UTC"
    assert page.touch("#load .cover", (0.003, 0.9)).tip()[0] == "2023-11-15 00:00 to 12:00 UTC"


def test_a_program_opens_its_findings_and_its_command_chooses_only_that_program(show):
    for n, program in enumerate(("a*b'c", "a-b'c")):
        logs.write(f"{n}.lekha", [logs.job(run=n + 1, command=program, run_time=3600.0)], posix=[dict(
            id="/out", writes=10 ** 7, size_write_0_100=10 ** 7, bytes_written=10 ** 8, f_write_time=1800.0)])
    page = show("--findings", "0.lekha", "1.lekha")
    assert "Small writes in a*b'c" in page.text("#findings") and "Remedy" in page.text("#findings")
    assert "Small writes" in follow(page, "#programs", "a*b'c")
    run(*shlex.split(page.text("#details .shell")))
    assert [each["program"] for each in data_of("closer.html")["jobs"]] == ["a*b'c"]


def test_a_selection_of_no_jobs_and_jobs_without_a_date_are_said(show, archive):
    assert "No job matches" in show("--user", "1", archive).text("header")
    write_job("logs/undated", 1, start=-EPOCH)
    assert "not recorded" in show("--user", "1000", "logs").text("#load")
    write_job("logs/dated", 2)
    assert "leaves out 1 job" in show("--user", "1000", "logs").text("#load")


def test_over_a_thousand_logs_are_an_archive_unless_they_are_to_be_merged():
    for n in range(1001):
        write_job(f"logs/{n}", n)
    for options, is_archive in ([], True), (["--merge"], False):
        run("lekha-report", "--html", "out.html", *options, "logs")
        assert ("is_archive" in data_of(), data_of()["total"]["jobs"]) == (is_archive, 1001)


def test_a_crowded_archive_stays_under_5_mb_with_every_byte_under_some_row(show, archive):
    """Every job has a user, a program, a mount and a finding of its own, and texts that grow sixfold in a page."""
    shutil.copy(archive, "crowded.db")
    with closing(sqlite3.connect("crowded.db")) as database, database:
        database.executescript(f"""
            CREATE TEMP TABLE plan AS
                WITH RECURSIVE numbers(n) AS (SELECT 1000 UNION ALL SELECT n + 1 FROM numbers LIMIT 9000)
                SELECT n, n || printf('%.1100c', '<') AS name, n * 7919 % 10007 * 1234567 AS size FROM numbers;
            INSERT INTO job_totals (job, uid, program, start, run_seconds, io_seconds, node_hours, bytes_read,
                                    bytes_written, log, command)
                SELECT n, n, name, {EPOCH} + n * 700, 2e7, n, n / 7.0, n, size, name, name || name FROM plan;
            INSERT INTO job_filesystems (job, mount, io_seconds, bytes_read, bytes_written)
                SELECT n, name, n, n, size FROM plan;
            INSERT INTO job_findings (job, kind, node_hours, title, text, remedy)
                SELECT n, 'x', n, name, name, name FROM plan""")
        [(written,)] = database.execute("SELECT sum(bytes_written) FROM job_totals")
        leaders = database.execute("SELECT bytes_written FROM job_totals ORDER BY 1 DESC LIMIT 3").fetchall()
    page, data = show("crowded.db", width=390), data_of()
    assert Path("out.html").stat().st_size < 5e6 and fits(page)
    for grouping in data["groupings"]:
        assert grouping["otherCount"] and sum(row["bytes_written"]
                                              for row in [*grouping["groups"], grouping["others"]]) == written
        assert sum(point[2] for series in grouping["series"] for point in series) == pytest.approx(written, rel=1e-5)
    assert set(leaders) <= {(each["sums"]["bytes_written"],) for each in data["jobs"]}
    element(page, "#jobs input").send_keys("others")
    assert page.rows("#jobs")[0][0] == f"others ({9421 - len(data['jobs']):,} jobs)"


def test_a_job_whose_exit_status_is_unknown_has_not_failed():
    jobs = [logs.job(job=number, run=number, component=name) for number, name in enumerate(["unknown", "failed"])]
    processes = [dict(job=number, pid=9, ending=1, ending_code=code) for number, code in enumerate([None, 3])]
    make_page(logs.write("in.lekha", jobs, processes=processes))
    assert {job["component"]: job.get("exit_status") for job in data_of()["workflow"]["jobs"]} == dict(
        unknown=None, failed=3)
