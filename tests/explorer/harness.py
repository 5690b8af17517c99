"""A real server and a real browser, for the tests, the benchmark and the screenshots."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from explorer.services.jobs import Queue
from tests.explorer.wire import OWNERS, direct

APP = Path(__file__).resolve().parents[2] / "explorer" / "app.py"
WATCHED = f"{Path(__file__).with_name('watch')}{os.pathsep}{APP.parents[1]}"  # a PYTHONPATH: see the file in there
expect.set_options(timeout=30_000)

# Notes when the page was last clicked or typed in, and when it last changed.
_WATCH = """
new MutationObserver(() => (window.changedAt = performance.now())).observe(document,
  { subtree: true, childList: true, characterData: true, attributeFilter: ["data-test-script-state", "data-drawn"] });
for (const event of ["pointerdown", "input"])
  addEventListener(event, () => (window.clickedAt = performance.now()), true);
"""
_SETTLED = """() => performance.now() - window.changedAt > 60
  && document.querySelector(".stApp[data-test-script-state=notRunning]")
  && !document.querySelector("[data-testid=stSkeleton], .kpar-graph:not([data-drawn])")"""
_PATIENCE = 90  # seconds


def find_chromium():
    """The one that KPAR_CHROMIUM names, or else one on the PATH."""
    names = [os.environ.get("KPAR_CHROMIUM") or "chromium", "chromium-browser", "google-chrome", "chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def serving(home, model=None, shell=None, **settings):
    """Yields the address of an explorer that keeps its files, and its log, under `home`. `shell` may use $PORT.

    If it prints a token, each `Visitor` and `Caller` has it, unless told to be a guest.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folders = {"KPAR_CACHE_DIR": f"{home}/cache", "KPAR_DATA_DIR": f"{home}/data", "KPAR_MODEL": str(model or "")}
    command = [sys.executable, "-m", "streamlit", "run", APP, f"--server.port={port}", "--server.headless=true"]
    command = ["sh", "-c", f"PORT={port}; {shell}"] if shell else command
    log = Path(home, f"server-{port}.log")
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=home, env=os.environ | folders | settings, stdout=output, stderr=output)
    try:
        while not (printed := re.search(r"KPAR Explorer is at (\S+)\n", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        address, answer = f"http://127.0.0.1:{port}", direct().get(printed[1], allow_redirects=False)
        OWNERS[address] = dict(answer.cookies) if "token" in printed[1] else {}
        yield address
    finally:
        server.kill()
        server.wait()
        queue = Queue(Path(home, "cache", "jobs.sqlite"))
        for job in queue.jobs():  # which would outlive it
            queue.remove(job)


def give_token(context, address):
    for name, value in OWNERS.get(address, {}).items():
        context.add_cookies([{"name": name, "value": value, "url": address, "httpOnly": True}])


class Visitor:
    """One browser tab. `problems` collects console errors, dialogs, and requests to anywhere but the server."""

    def __init__(self, context, address, guest=False):
        if not guest:
            give_token(context, address)
        self.address, self.problems, self.page = address, [], context.new_page()
        self._started = self._finished = 0  # the numbers of the page's latest runs
        page, report = self.page, self.problems.append
        page.add_init_script(_WATCH)
        page.on("console", self._read_console)
        page.on("pageerror", lambda error: report(str(error)))
        page.on("dialog", lambda dialog: (report(f"dialog: {dialog.message}"), dialog.dismiss()))
        own = (f"{address}/", "data:", "blob:", "file:")
        page.on("request", lambda request: request.url.startswith(own) or report(f"request: {request.url}"))
        page.on("websocket", lambda connection: connection.on("framereceived", self._count_runs))

    def _read_console(self, line):
        # Opened at /item, Streamlit's own client first asks whether /item is the server's root, and is told 404.
        is_probe = re.fullmatch(rf"{self.address}/\w+/_stcore/(health|host-config)", line.location["url"])
        if line.type == "error" and not is_probe:
            self.problems.append(f"{line.text} {line.location['url']}")

    def _count_runs(self, frame):
        message = ForwardMsg.FromString(frame)
        self._started += message.HasField("new_session")
        if message.HasField("script_finished") and message.script_finished == message.FINISHED_SUCCESSFULLY:
            self._finished = self._started

    def open(self, path="", **view):
        with self.redrawing():
            self.page.goto(f"{self.address}/{path}?{urlencode(view, doseq=True)}")
        return self

    @contextmanager
    def redrawing(self):
        """Waits until the server has started and finished another run of the page, and the browser has drawn it."""
        started, deadline = self._started, time.monotonic() + _PATIENCE
        yield
        while self._finished <= started:
            assert time.monotonic() < deadline, "the server did not run the page again"
            self.page.wait_for_timeout(25)
        self.page.wait_for_timeout(25)
        self.page.wait_for_function(_SETTLED, polling=25, timeout=1000 * _PATIENCE)
        assert not self.page.get_by_test_id("stException").count(), "the page raised an exception"

    def click(self, target):
        """A locator, or the text of a button, tab or link. Returns once the page is redrawn."""
        if isinstance(target, str):
            target = self.page.locator("button, a").filter(has=self.page.get_by_text(target, exact=True)).first
        with self.redrawing():
            target.click()

    def widget(self, key):
        return self.page.locator(f".st-key-{key}")

    def rows(self, key):
        return self.widget(key).locator("tbody tr")

    def search(self, key, words):
        """Types into a picker, and returns its options."""
        with self.redrawing():
            self.widget(key).locator("input").fill(words)
        expect(self.widget(key).get_by_role("listbox")).to_have_attribute("aria-busy", "false")
        return self.widget(key).get_by_role("option")

    def pick(self, key, words, place=0):
        self.click(self.search(key, words).nth(place))

    def select(self, name, title):
        self.choose(f"control-{name}", title)

    def choose(self, key, title):
        """Opens the list again if it closes, as it does whenever the page scrolls."""
        with self.redrawing():
            for _ in range(6):
                self.widget(key).get_by_role("combobox").click()
                with suppress(BrowserTimeout):
                    return self.page.get_by_role("option", name=title, exact=True).click(timeout=5000)
                self.page.keyboard.press("Escape")
            raise AssertionError(f"{key} offers no {title!r}")

    def ids(self, key):
        return self.rows(key).evaluate_all("(rows) => rows.map((row) => row.dataset.id)")

    def column(self, key, title):
        """The numbers that a table shows under a title."""
        place = self.widget(key).locator("th").all_text_contents().index(title)
        cells = self.rows(key).locator(f"td:nth-child({place + 1})").all_text_contents()
        return [float(re.sub("[,%]", "", cell).replace("−", "-")) for cell in cells]

    def _point_at(self, key, node):
        where = "(root, node) => root.network.canvasToDOM(root.network.getPosition(node))"
        self.widget(key).locator("canvas").hover(position=self.widget(key).locator(".kpar-graph").evaluate(where, node))

    def hover_node(self, key, node):
        self._point_at(key, node)
        expect(self.widget(key).locator(".vis-tooltip")).to_be_visible()

    def click_node(self, key, node):
        """With the mouse, where the canvas shows it."""
        self._point_at(key, node)
        with self.redrawing():
            self.page.mouse.down()
            self.page.mouse.up()

    def click_edge(self, key, edge):
        middle = "(root, edge) => root.network.canvasToDOM(root.network.body.edges[edge].edgeType.getPoint(0.5))"
        position = self.widget(key).locator(".kpar-graph").evaluate(middle, edge)
        with self.redrawing():
            self.widget(key).locator("canvas").click(position=position)

    def node_labels(self, key):
        return self.widget(key).locator("canvas button").all_text_contents()

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text()

    @property
    def finding(self):
        return self.page.locator(".kpar-finding").first.inner_text()

    @property
    def link(self):
        return parse_qs(urlsplit(self.page.evaluate("location.href")).query)
