"""Makes pages with known figures, and drives them in headless Chromium."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from support import program

ROW_HEIGHT = 20
FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --window-size=1280,1000").split()
THREADS = [{"pid": 7, "tid": 7, "name": "shop", "process": "shop"},
           {"pid": 7, "tid": 8, "name": "worker", "process": "shop"},
           {"pid": 9, "tid": 9, "name": "worker", "process": "mailer"}]


def described(entries, frames=None, threads=THREADS, **facts):
    """A profile for page_from_json. An entry is (stack, values), where a stack is a list of keys
    into `frames`, or of plain function names, and values has measures and perhaps a thread."""
    numbers = {}
    entries = [{"stack": " ".join(str(numbers.setdefault(key, len(numbers))) for key in stack),
                **values} for stack, values in entries]
    return {"command": "shop --serve", "entries": entries, **facts,
            "frames": [{"function": key, "module": "shop", **(frames or {}).get(key, {})}
                       for key in numbers],
            "threads": threads}


def write_page(path, *profiles):
    """The page of one profile, or of a new and an old one."""
    inputs = [path.with_suffix(f".{number}.json") for number in range(len(profiles))]
    for name, profile in zip(inputs, profiles):
        name.write_bytes(json.dumps(profile, ensure_ascii=False).encode(errors="surrogateescape"))
    with path.open("wb") as out:
        subprocess.run([program("page_from_json"), *inputs], stdout=out, check=True)
    return path


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory(prefix="profattach-browser-") as folder:
        for flag in [*FLAGS, f"--user-data-dir={folder}", *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                              options=options) as driver:
            yield Browser(driver)


class Browser:
    """Does only what a user can, and reads only what a user sees."""

    def __init__(self, driver):
        self.driver = driver
        self.run = driver.execute_script

    def open(self, path, scheme="light", width=1280, height=900):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.get(path.resolve().as_uri())
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        return self

    def complaints(self):
        """Script errors and breaches of the page's policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((found) => found.textContent)", selector)

    def click(self, label):
        self.driver.find_element(By.XPATH, f"//button[text()='{label}']").click()

    def choose(self, selector, start):
        self.find(selector).find_element(
            By.XPATH, f".//option[starts-with(text(), '{start}')]").click()

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def point(self, row, across):
        """Moves the mouse to a row of the graph, `across` of the way from its left edge."""
        corner = self.run("return document.getElementById('graph-canvas').getBoundingClientRect()")
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            corner["x"] + across * corner["width"], corner["y"] + (row + 0.5) * ROW_HEIGHT)
        actions.perform()

    def name_at(self, row, across):
        self.point(row, across)
        return self.text("#tooltip strong") if self.find("#tooltip").is_displayed() else None

    def click_at(self, row, across):
        self.point(row, across)
        ActionChains(self.driver, duration=0).click().perform()

    def colour_at(self, row, across):
        """Red, green, blue and alpha, from above the label."""
        return self.run("""const canvas = document.getElementById('graph-canvas');
            return [...canvas.getContext('2d').getImageData(
                canvas.width * arguments[0], arguments[1], 1, 1).data]""",
                        across, row * ROW_HEIGHT + 3)

    def rows(self):
        return self.run("return [...document.querySelectorAll('tbody tr')]"
                        ".map((row) => [...row.cells].map((cell) => cell.textContent))")

    def functions(self):
        return self.texts("tbody .name")
