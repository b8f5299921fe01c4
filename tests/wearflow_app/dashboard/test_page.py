"""The page in real Chromium."""

import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from connectors.kafka.cluster import BrokerError
from tests.wearflow_app.dashboard.messages import ODD_NAMES, alert, cut, fill, photo, wear
from wearflow_app.dashboard import serve

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)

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
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))
    yield page
    page.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_any_name_stays_text_and_opens_its_own_tool(page, board, url):
    for name in ODD_NAMES:
        fill(board, wear(name, machine=name, notes=[name]), alert(name, cause=name), photo(name), cut(name))
    page.goto(url)
    for place, name in enumerate(sorted(ODD_NAMES)):
        page.locator("a.row").nth(place).click()
        expect(page.locator("#tool h1")).to_be_visible()
        assert page.locator("#tool h1").text_content() == page.locator("#notes").text_content() == name
        expect(page.locator("#photos img")).to_have_js_property("naturalWidth", 40)
        expect(page.locator("canvas")).to_have_count(2)
        page.go_back()
    assert page.locator("img[src=x]").count() == 0


def test_an_operator_enters_a_reading_mounts_retires_and_downloads(page, board, url, sent):
    fill(board, wear())
    page.goto(f"{url}/#/tool?name=T1")
    press(page, "Enter a reading")
    for label, mm, um in (("worst flute", "0.135", "135"), ("Good to", "0.01", "10")):
        page.get_by_label(label).fill(mm)
        press(page, "Save reading")
        expect(page.locator("dialog[open] .error")).to_contain_text(f"not mm: {mm} mm is {um} µm")
        page.get_by_label(label).fill(um)
    page.get_by_label("worst flute").fill("135,5")
    fill(board, wear(cut=2, wear_um=91))
    expect(page.locator("#figures")).to_contain_text("91 of 200")
    expect(page.get_by_label("worst flute")).to_be_focused()
    press(page, "Save reading")
    press(page, "Mount")
    page.get_by_label("Machine", exact=True).fill("mill-2")
    press(page, "Mount tool")
    press(page, "Retire")
    press(page, "Cancel")
    assert len(sent) == 2
    press(page, "Retire")
    press(page, "Retire tool")
    expect(page.locator("#toast")).to_contain_text("retired")
    assert [(event.kind, event.tool, event.vb_um, event.machine) for event in sent] == [
        ("reading", "T1", 135.5, None),
        ("mounted", "T1", None, "mill-2"),
        ("retired", "T1", None, None),
    ]
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert len(download.value.path().read_text("utf-8").splitlines()) == 3


def test_ok_is_lost_with_the_broker_and_with_the_server(page, board):
    fill(board, wear("a", state="worn_out"), wear("b"))
    states = page.locator("a.row .state")
    with serve(board, print, port=0) as url:
        page.goto(url)
        expect(states).to_have_text(["Worn out", "OK"])
        board.link = "no_broker"
        expect(states).to_have_text(["Worn out", "Unknown"])
        expect(page.locator("#trouble")).to_contain_text("broker")
        board.link = "live"
        expect(states).to_have_text(["Worn out", "OK"])
    expect(states).to_have_text(["Worn out", "Unknown"])
    expect(page.locator("#counts [data-state=ok] b")).to_have_text("0")
    expect(page.locator("#link")).to_have_text("Offline")


def test_a_stopped_life_flow_is_told(page, board, url):
    board.link = "catching_up"
    fill(board, wear(ago_s=70), cut(number=2, ago_s=60)).link = "live"
    page.goto(url)
    expect(page.locator("a.row > :first-child")).to_have_text("UnknownCuts not counted")
    expect(page.locator("#trouble")).to_contain_text("of 1 tool are not counted")
    expect(page.locator("#link")).to_have_text("Behind")
    fill(board, wear(cut=2))
    expect(page.locator("a.row .state")).to_have_text("OK")
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_failure_is_told_after_the_operator_has_moved_on(page, board):
    gone = threading.Event()

    def refuse(event):
        gone.wait(30)
        raise BrokerError("Not saved.")

    with serve(fill(board, wear()), refuse, port=0) as url:
        page.goto(f"{url}/#/tool?name=T1")
        press(page, "Retire")
        press(page, "Retire tool")
        expect(page.get_by_role("button", name="Sending")).to_be_disabled()
        expect(page.get_by_role("button", name="Cancel")).to_be_disabled()
        page.goto(f"{url}/#/")
        expect(page.locator("a.row")).to_be_visible()
        gone.set()
        expect(page.locator("#toast")).to_have_text("T1: Not saved.")


def test_a_tool_with_no_model_shows_no_number(page, board, url):
    blank = dict.fromkeys(["wear_um", "wear_low_um", "wear_high_um", "limit_um", "machine", "remaining_cuts"])
    fill(board, wear(state="unknown", load_growth=0.25, **blank))
    page.goto(url)
    page.get_by_role("link", name="Wear not known · load +25%").click()
    expect(page.locator("#curve-caption")).to_contain_text("No wear is known yet")
    expect(page.locator("#figures .state")).to_have_text("Unknown")
    fill(board, wear(cut=2, state="unknown", load_growth=0.3, **blank))
    expect(page.get_by_role("img", name="Load growth by cut").locator("canvas")).to_have_count(1)
    expect(page.locator("#curve-legend")).to_be_hidden()
    fill(board, wear(cut=3))
    expect(page.locator("#curve-title")).to_have_text("Flank wear")


def test_a_tools_figures_fit_a_tablet_on_its_side(page, board, url):
    fill(board, wear(state="worn_out", wear_um=210, wear_low_um=190, wear_high_um=230))
    page.set_viewport_size({"width": 1024, "height": 768})
    page.goto(f"{url}/#/tool?name=T1")
    expect(wear_figure := page.locator("#figures output")).to_have_text("210 of 200 µm")
    assert wear_figure.bounding_box()["height"] < 50


def test_charts_come_and_go_with_their_data(page, board, url):
    fill(board, wear(cut=0, source="mounted", state="unknown", wear_um=None), wear("bare", wear_um=None))
    page.goto(f"{url}/#/tool?name=T1")
    expect(page.locator("#signal-caption")).to_contain_text("No signal")
    fill(board, wear(), cut())
    expect(page.locator("canvas")).to_have_count(2)
    for name, charts in (("bare", 0), ("T1", 2)):
        page.goto(f"{url}/#/tool?name={name}")
        expect(page.locator("canvas")).to_have_count(charts)


def test_a_thousand_tools_keep_focus_and_scroll_as_they_change_rank(page, board, url):
    fill(board, *(wear(f"T{n:03}", remaining_cuts=n) for n in range(1000)))
    page.goto(url)
    expect(page.locator("a.row")).to_have_count(1000)
    (row := page.locator("a.row[href$=T500]")).focus()
    scrolled = page.evaluate("scrollY")
    fill(board, wear("T500", 2, state="broken"), wear("T000", 2, remaining_cuts=5000))
    expect(page.locator("a.row").last).to_contain_text("T000")
    expect(page.locator("a.row").first).to_contain_text("T500")
    expect(row).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    page.locator("#search").fill("t77 MILL")
    expect(page.locator("a.row")).to_have_count(10)


def test_an_alert_from_a_backlog_does_not_look_new(page, board, url):
    fill(board, alert("now"), alert("then", ago_s=3 * 86_400))
    page.goto(f"{url}/#/alerts")
    expect(page.locator("#all-alerts .tag")).to_have_text(["New", "Open"])
    expect(page.locator("#all-alerts .when b")).to_have_text(["just now", "3 days ago"])


def test_signing_in_and_out(page, board):
    with serve(fill(board, wear()), print, port=0, token="a-token-for-the-tests") as url:
        page.goto(url)
        page.get_by_label("Token").fill("wrong")
        press(page, "Sign in")
        expect(page.locator("#login .error")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill("a-token-for-the-tests")
        press(page, "Sign in")
        expect(page.locator("a.row")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        expect(page.locator("a.row")).to_be_hidden()
