"""Headless Chromium, for pages in local files."""
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1240,1000",
         "--host-resolver-rules=MAP * ~NOTFOUND"]


class Page:
    """What a reader sees and does. `where` is a CSS selector."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(Path(path).resolve().as_uri())
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.check_quiet() or self.texts("footer"))
        self.check_quiet()
        assert self.text("footer").startswith("Made by lekha-report")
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

    def tiles(self):
        return dict(zip(self.texts(".tile > :first-child"), self.texts(".tile b")))

    def click(self, where, label):
        where = f"{where} :is(button, option)"
        self.driver.find_elements(By.CSS_SELECTOR, where)[self.texts(where).index(label)].click()
        self.check_quiet()

    def hover(self, where, across=0.5, up=0.5, index=-1):
        """Moves the mouse to a point of an element, given as parts of its width and height. Returns the tip's lines."""
        box = self.driver.execute_script("const e = [...document.querySelectorAll(arguments[0])].at(arguments[1]);"
                                         "e.scrollIntoView({block: 'center'});"
                                         "return new Promise(done => requestAnimationFrame(() =>"
                                         "    done(e.getBoundingClientRect().toJSON())))", where, index)
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": "mouseMoved", "x": box["left"] + across * box["width"], "y": box["bottom"] - up * box["height"]})
        self.check_quiet()
        return self.texts("#tip:not([hidden])")[0].split("\n")


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        yield Page(driver)
