import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.wearflow_app.dashboard.messages import Client, counting, fill, wear
from wearflow_app.dashboard import serve

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)

# The page asks once a second. Tests would spend most of their time waiting for that.
HURRY = """
const wait = setTimeout;
window.setTimeout = (act, ms) => wait(act, ms === 1000 ? ((window.asksEachSecond = true), 150) : ms);
"""

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*FLAGS.split(), "--disable-sync"])


@pytest.fixture
def page(browser):
    """A script error, a breach of the content policy or a request to another host fails the test."""
    page, faults = browser.new_page(viewport={"width": 768, "height": 1024}), []
    page.add_init_script(HURRY)
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def board():
    return counting()


@pytest.fixture
def sent():
    return []


@pytest.fixture
def url(board, sent):
    with serve(board, sent.append, port=0) as address:
        yield address


@pytest.fixture
def client(url, board):
    """Of a dashboard that knows the tool T1."""
    fill(board, wear())
    with Client(base_url=url) as client:
        yield client
