"""The HTML report beside only reading its log, its memory and size for the largest runs, and its speed in Chromium."""
import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, Setup, Words, measure, medians, peak_mib

PAGE = Path("page.html")

# Follows the page's own script. Each time ends after the frame that shows the result.
PROBE = """<script>
const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
(async () => {
    while (!document.querySelector("footer") || document.querySelector(".chart:empty"))
        await painted();
    const opening = await painted(), zooms = [];
    for (const key of "+++---+++---") {
        const chart = document.querySelector("#heatmap .chart:has(canvas)");
        chart.scrollIntoView();
        const start = await painted();
        chart.dispatchEvent(new KeyboardEvent("keydown", {key}));
        if (key === "+" && document.querySelector("#zoom").hidden)
            throw new Error("the chart did not zoom");
        zooms.push(await painted() - start);
    }
    console.log(`probe ${JSON.stringify([opening, ...zooms])} `);
})();
</script>"""


def milliseconds(command: Words) -> float:
    return 1000 * measure(command).seconds


def browser_milliseconds() -> list[float]:
    """The time until the page is drawn, and then that of each zoom."""
    probed = Path("probed.html").resolve()
    probed.write_text(PAGE.read_text().replace("</body>", PROBE + "</body>"))
    command = ["timeout", "120", "chromium", "--headless", "--disable-gpu", "--disable-background-networking",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,1000", "--enable-logging=stderr",
               "--remote-debugging-port=0", f"--user-data-dir={probed.parent}/profile",
               *["--no-sandbox"] * (os.geteuid() == 0), probed.as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        line = next((line for line in browser.stderr or [] if ":CONSOLE" in line), "no answer")
        browser.terminate()
    if '"probe ' not in line:
        raise RuntimeError(f"the page did not work in Chromium: {line}")
    return [float(value) for value in json.loads(line.split('"probe ')[1].split()[0])]


def browser_figures(log: Path) -> Iterator[Figure]:
    rounds = [browser_milliseconds() for _ in range(3)]
    opening, *zooms = (statistics.median(times) for times in zip(*rounds))
    yield Figure(f"Page of {log}, until it is drawn in Chromium", "ms", opening, limit=2000)
    yield Figure(f"Page of {log}, slowest of {len(zooms)} zooms", "ms", max(zooms), limit=100)


def figures(setup: Setup) -> Iterator[Figure]:
    reader, maker = setup.build / "bench/read_all", setup.build / "bench/dense_log"
    report: Words = [setup.command("lekha-report"), "--html", PAGE]

    def timed(log: Path, rounds: int) -> Figure:
        ours, floor = medians([partial(milliseconds, [*report, log]), partial(milliseconds, [reader, log])], rounds)
        return Figure(f"Page of {log.name}, beside only reading it", "ms", ours, floor, limit=3 * floor + 50)

    if setup.corpus:
        logs = [*setup.corpus.glob("darshan*/**/*.darshan"), *setup.corpus.glob("darshan2/*.darshan.gz"),
                *(path for path in (setup.corpus / "tau").iterdir() if path.is_dir())]
        yield from sorted((timed(log, 3) for log in logs), key=lambda row: (row.limit or 0) - row.ours)[:3]

    for ranks, events, copies in ((100_000, 10_000_000, 1), (256, 100_000_000, 50)):
        log = Path(f"{ranks:,} ranks and {events:,} events")
        measure([maker, log, ranks, events // copies, copies])
        if events == 10_000_000:
            yield timed(log, 1)
        yield Figure(f"Page of {log}, peak memory", "MiB", peak_mib([*report, log]), limit=256)
        yield Figure(f"Page of {log}, size", "MB", PAGE.stat().st_size / 1e6, limit=5)
        yield from browser_figures(log)
        log.unlink()
