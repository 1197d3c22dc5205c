"""Headless Chromium with no network, showing one local file at a time.

    with Browser() as browser:
        page = browser.open(path)
        page.click("#reset")
        page.keyboard.press("Enter")
        assert page.evaluate("document.title") == "ex"
        assert not browser.problems()

A page has the methods of Playwright's JavaScript Page whose arguments and results are plain data.
"""
import json
import subprocess
from pathlib import Path

from harness import required


class Remote:
    def __init__(self, browser, path=()):
        self._browser, self._path = browser, path

    def __getattr__(self, name):
        return Remote(self._browser, (*self._path, name))

    def __call__(self, *arguments, **options):
        return self._browser.request(self._path, *arguments, *([options] if options else []))


class Browser:
    def __init__(self):
        chromium = required("chromium")
        self.driver = subprocess.Popen(["node", Path(__file__).with_suffix(".mjs"), chromium],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.driver.communicate(timeout=120)

    def request(self, path, *arguments):
        print(json.dumps({"path": path, "args": arguments}, default=str), file=self.driver.stdin,
              flush=True)
        line = self.driver.stdout.readline()
        assert line, "the browser's driver ended: has scripts/install-node-packages run?"
        answer = json.loads(line)
        assert "error" not in answer, answer["error"]
        return answer["value"]

    def open(self, file, fragment="", width=1280, height=800, **options):
        """Closes the last page. `options` are a Playwright context's: colorScheme="dark"."""
        self.request(["open"], Path(file).resolve().as_uri() + fragment,
                     {"viewport": {"width": width, "height": height}, **options})
        return Remote(self)

    def problems(self):
        """The page's uncaught errors, console errors, dialogs and network requests so far."""
        return self.request(["problems"])
