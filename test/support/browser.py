"""Headless Chromium and Firefox, for pages in local files."""
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1240,1000",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-extensions",
         # These let one process draw page after page, which takes less time.
         "--disable-site-isolation-trials",
         "--disable-features=RenderDocument,BackForwardCache,ProactivelySwapBrowsingInstance,"
         "SpareRendererForSitePerProcess"]

# Neither browser may try to reach the network.
FIREFOX_SETTINGS = {"browser.dom.window.dump.enabled": True, "network.dns.disabled": True, "network.proxy.type": 0,
                    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
                    "datareporting.policy.dataSubmissionEnabled": False, "browser.aboutwelcome.enabled": False,
                    "browser.startup.homepage_override.mstone": "ignore"}

# Goes ahead of a page's own script. It prints what the page shows, or its first error, and then opens the next page.
FIREFOX_PROBE = """<script>
const finishProbe = result => (dump(`probe ${JSON.stringify(result)}\\n`), location.href = NEXT);
onerror = error => finishProbe({error});
onunhandledrejection = event => finishProbe({error: String(event.reason)});
const probeTimer = setInterval(() => {
    const count = where => document.querySelectorAll(where).length;
    if (!count("footer") || count(".chart:empty"))
        return;
    clearInterval(probeTimer);
    finishProbe({headings: [...document.querySelectorAll("h2")].map(heading => heading.textContent),
                 charts: count(".chart"), overflows: document.documentElement.scrollWidth > innerWidth});
}, 20);
</script>"""

# Presses each choice of a view, and opens the first details of each table and list and those that they link to.
TOUR = """
const texts = [], all = (root, where) => [...root.querySelectorAll(where)];
const firstLinks = root => all(root, "tbody, .finding ul").flatMap(list => all(list, "a").slice(0, 1));
const read = element => texts.push(element.textContent);
function visit(link, depth) {
    link.click();
    const panel = document.querySelector("dialog[open]");
    panel && read(panel);
    if (panel && depth)
        [...firstLinks(panel), ...all(panel, "li a").slice(0, 1)].forEach(next => visit(next, depth - 1));
}
for (const section of all(document, "section")) {
    read(section);
    firstLinks(section).forEach(link => visit(link, 1));
    all(section, "[aria-pressed=false]").forEach(button => (button.click(), read(section)));
}
document.querySelector("dialog")?.close();
return texts.join("\\n");"""


class Page:
    """What a reader sees and does. `where` is a CSS selector."""

    def __init__(self, driver):
        self.driver = driver
        self.screen = None

    def open(self, path, width=1240, dark=False):
        if self.screen != (width, dark):
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                        dict(width=width, height=1000, deviceScaleFactor=1, mobile=False))
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", dict(
                features=[dict(name="prefers-color-scheme", value="dark" if dark else "light")]))
        self.screen = width, dark
        self.driver.get(Path(path).resolve().as_uri())
        WebDriverWait(self.driver, 120, 0.02).until(lambda _: self.texts("footer") or self.check_quiet())
        # The graph of flows chooses its direction one frame later than the charts are drawn.
        return self.settle().settle()

    def settle(self):
        """A chart is drawn in the frame after it got its place."""
        self.driver.execute_script("return new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        self.check_quiet()
        return self

    def check_quiet(self):
        """Errors of the script, malformed drawings and attempts to load anything all reach the console."""
        assert [entry["message"] for entry in self.driver.get_log("browser")] == []

    def texts(self, where):
        return self.driver.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)",
                                          where)

    def text(self, where):
        return self.driver.execute_script("return document.querySelector(arguments[0]).innerText", where)

    def rows(self, where):
        return self.driver.execute_script("return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                                          ".map(row => [...row.cells].map(cell => cell.textContent))", where)

    def tour(self):
        """Returns all text that was met on the way."""
        text = self.driver.execute_script(TOUR)
        self.settle()
        return text

    def tiles(self):
        return dict(zip(self.texts(".tile > :first-child"), self.texts(".tile b")))

    def click(self, where, label):
        where = f"{where} :is(button, option, a, summary)"
        element = self.driver.find_elements(By.CSS_SELECTOR, where)[self.texts(where).index(label)]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()
        return self.settle()

    def type(self, where, text):
        """Replaces the text of an input."""
        field = self.driver.find_element(By.CSS_SELECTOR, where)
        self.driver.execute_script("arguments[0].select()", field)
        field.send_keys(text or "\b")
        return self.settle()

    def box(self, where, index=-1):
        return self.driver.execute_script("const find = () => [...document.querySelectorAll(arguments[0])]"
                                          "    .at(arguments[1]);"
                                          "find().scrollIntoView({block: 'center'});"
                                          "return new Promise(done => requestAnimationFrame(() =>"
                                          "    done(find().getBoundingClientRect().toJSON())))", where, index)

    def points(self, where, index, *parts):
        """Each point is given as parts of the element's width and height, from the bottom left."""
        box = self.box(where, index)
        return [dict(x=box["left"] + across * box["width"], y=box["bottom"] - up * box["height"])
                for across, up in parts]

    def mouse(self, kind, point, **more):
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", dict(type=kind, **point, **more))

    def tip(self):
        self.settle()
        return self.texts("#tip:not([hidden])")[0].split("\n")

    def hover(self, where, across=0.5, up=0.5, index=-1):
        """Moves the mouse to a point of an element, and returns the tip's lines."""
        self.mouse("mouseMoved", *self.points(where, index, (across, up)))
        return self.tip()

    def drag(self, where, start, end, index=-1):
        """If the two points are the same, it is a click."""
        start, end = self.points(where, index, start, end)
        self.mouse("mousePressed", start, button="left", clickCount=1)
        self.mouse("mouseMoved", end, button="left", buttons=1)
        self.mouse("mouseReleased", end, button="left", clickCount=1)
        return self.settle()

    def touch(self, where, *parts, index=-1):
        """Puts a finger on the first point, moves it through the others and lifts it."""
        first, *others = self.points(where, index, *parts)
        for kind, points in [("touchStart", [first]), *(("touchMove", [point]) for point in others), ("touchEnd", [])]:
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", dict(type=kind, touchPoints=points))
        return self.settle()

    def press(self, *keys, held=None):
        """Sends keys to whatever has the focus."""
        actions = ActionChains(self.driver)
        if held:
            actions.key_down(held).send_keys(*keys).key_up(held).perform()
        else:
            actions.send_keys(*keys).perform()
        return self.settle()


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        driver.set_script_timeout(120)
        yield Page(driver)


def load_in_firefox(pages):
    """Opens copies of the pages in turn, and returns what the probe says of each."""
    folder = Path("firefox").resolve()
    folder.mkdir()
    (folder / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                            for name, value in FIREFOX_SETTINGS.items()))
    copies = [folder / f"{number}.html" for number in range(len(pages))]
    for page, copy, following in zip(pages, copies, [copy.name for copy in copies[1:]] + ["#end"]):
        probe = FIREFOX_PROBE.replace("NEXT", json.dumps(following))
        copy.write_text(Path(page).read_text().replace("</head>", probe + "</head>", 1))
    command = ["timeout", "300", "firefox-esr", "--headless", "--offline", "--no-remote", "--profile", folder,
               copies[0]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          env=os.environ | {"HOME": str(folder)}) as firefox:
        results = (json.loads(line[6:]) for line in firefox.stdout if line.startswith("probe "))
        try:
            return [result for _, result in zip(pages, results)]
        finally:
            firefox.terminate()
