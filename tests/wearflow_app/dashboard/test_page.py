"""The page in real Chromium."""

import threading
from datetime import datetime

import pytest
from playwright.sync_api import expect

from connectors.topics import TopicsError
from tests.wearflow.life.test_breakage import TRACE
from tests.wearflow_app.dashboard.messages import (
    NOW_S,
    ODD_NAMES,
    Plant,
    alert,
    called,
    counting,
    cut,
    event,
    fill,
    id_of,
    photo,
    tool_type,
    wear,
)
from wearflow_app.dashboard import serve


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
    page.get_by_label("Machine", exact=True).fill("lathe")
    press(page, "Mount tool")
    press(page, "Retire")
    press(page, "Cancel")
    assert len(sent) == 2
    press(page, "Retire")
    press(page, "Retire tool")
    expect(page.locator("dialog[open]")).to_be_visible()
    page.get_by_label("It broke").check()
    press(page, "Retire tool")
    expect(page.locator("#toast")).to_contain_text("retired")
    expect(page.locator("#entries li")).to_have_count(3)
    expect(page.locator("#entries")).to_contain_text("Retired: broken")
    assert [(event.kind, event.tool, event.vb_um, event.machine) for event in sent] == [
        ("reading", "T1", 135.5, None),
        ("mounted", "T1", None, "lathe"),
        ("retired", "T1", None, None),
    ]
    assert sent[-1].reason == "broken"
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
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


def test_the_header_and_the_tool_name_the_part_that_has_stopped(page):
    plant = Plant().run()
    fill(plant.board, wear("fine", ago_s=3 * 86_400), wear("spent", state="worn_out"))
    with serve(plant.board, print, port=0) as url:
        page.goto(url)
        expect(page.locator(".standing")).to_have_text(["Worn outChange the tool", "OK"])
        plant.board.warning = "the log is filling up"
        expect(page.locator("#trouble")).to_have_text("The log is filling up.")
        expect(page.locator("#link")).to_have_text("Live")
        plant.stop("force").stop("mill-1")
        doubted = ["Worn outChange the toolacquire stopped", "Unknownacquire stopped"]
        expect(page.locator(".standing")).to_have_text(doubted)
        expect(page.locator("#link")).to_have_text("Force flow stopped +1")
        expect(page.locator("#trouble")).to_contain_text("acquire on mill-1 has stopped")
        page.locator("a.row").last.click()
        expect(page.locator("#figures [data-state]")).to_have_text("StateUnknownacquire stopped")


def test_an_entry_shows_that_it_waits_and_can_be_undone(page, sent):
    plant = Plant().run()
    board = fill(plant.stop("life").board, wear())
    with serve(board, sent.append, port=0) as url:
        page.goto(f"{url}/#/tool?name=T1")
        press(page, "Enter a reading")
        page.get_by_label("worst flute").fill("1350")
        page.get_by_label("Good to").fill("0")
        press(page, "Save reading")
        expect(page.locator("dialog[open] .error")).to_contain_text("No reading is exact.")
        page.get_by_label("Good to").fill("10")
        press(page, "Save reading")
        expect(page.locator("#entries .tag")).to_have_text("Waiting to be counted")
        page.goto(f"{url}/#/")
        page.locator("#waiting").get_by_role("link", name="T1").click()
        expect(page.locator("#entries-wait")).to_be_visible()
        fill(board, wear(revision=4, point=sent[0].id, source="reading", measured_um=1350))
        expect(page.locator("#entries .tag")).to_have_count(0)
        press(page, "Undo: Reading of 1350 µm")
        press(page, "Undo entry")
        expect(page.locator("#entries li")).to_contain_text("An entry undone")
        fill(board, wear(revision=5, point=sent[0].id, withdrawn=True), wear(revision=6))
        expect(page.locator("#entries li")).to_have_count(0)
    assert (sent[1].kind, sent[1].entry) == ("undo", sent[0].id)


def test_a_mounting_is_dated_back_and_a_doubt_needs_a_tick(page, board, url, sent):
    fill(board, wear())
    then = datetime.fromtimestamp(NOW_S - 3600).replace(second=0)
    page.goto(url)
    press(page, "Mount a tool")
    page.get_by_label("Tool", exact=True).fill("t1")
    page.get_by_label("Machine", exact=True).fill("mill-1")
    page.get_by_label("Mounted at").fill(f"{then:%Y-%m-%dT%H:%M}")
    press(page, "Mount tool")
    expect(page.locator("dialog[open] .error")).to_contain_text("There is a tool T1 already")
    page.locator("dialog[open]").get_by_label("I am sure").check()
    press(page, "Mount tool")
    expect(page.locator("#toast")).to_have_text("Sent: t1 is in mill-1, in place of T1.")
    assert [entry.time.timestamp() for entry in sent] == [then.timestamp()]


@pytest.mark.parametrize(
    ("button", "sure", "kind"),
    [("Confirm it", "Confirm measurement", "confirm"), ("Undo it", "Undo entry", "undo")],
)
def test_a_held_reading_is_confirmed_or_undone(page, board, url, sent, button, sure, kind):
    point = id_of(reading := event("reading", ago_s=5, vb_um=22))
    fill(
        board,
        reading,
        wear(point=point, held=point, source="reading", measured_um=22, notes=["They disagree."]),
    )
    page.goto(f"{url}/#/tool?name=T1")
    expect(page.locator("#held")).to_contain_text("A reading of 22 µm is held")
    expect(page.locator("#notes")).to_have_text("They disagree.")
    press(page, button)
    press(page, sure)
    expect(page.locator("#held")).to_be_hidden()
    assert [(entry.kind, entry.entry) for entry in sent] == [(kind, point)]


def test_a_planned_life_fills_the_bar_and_a_source_without_heartbeats_is_told(page):
    planned = {"wear_um": None, "counting": True, "used_parts": 30, "remaining_parts": 10}
    with serve(board := fill(counting(), wear(ago_s=7300, **planned)), print, port=0) as url:
        page.goto(url)
        expect(page.locator(".wear")).to_have_text("By its type's life")
        expect(page.locator(".facts")).to_have_text("last cut 2 h ago")
        expect(page.locator(".status")).to_have_text("Its source sends no heartbeat")
        start, limit = (page.locator(f".bar .{part}").bounding_box() for part in ("used", "limit"))
        assert start["width"] / (limit["x"] - start["x"]) == pytest.approx(0.75, abs=0.01)
        fill(board, wear(cut=2, state="worn_out", counting=True))
        expect(page.locator(".standing")).to_have_text("Worn outChange the toolPast its planned life")


def test_a_tool_of_unknown_age_asks_for_one(page, board, url, sent):
    fill(board, wear(state="unknown", age_unknown=True))
    page.goto(url)
    page.get_by_role("link", name="Age not known").click()
    press(page, "Give its age")
    page.get_by_label("Amount").fill("12,5")
    press(page, "Save age")
    expect(page.locator("#ageless")).to_be_hidden()
    assert [(entry.kind, entry.used_minutes, entry.used_parts) for entry in sent] == [("age", 12.5, None)]


def test_parts_and_minutes_come_before_cuts_and_wear_is_not_rounded_up_to_its_limit(page, board, url):
    work = {"used_parts": 31, "used_minutes": 46.7, "operation": "slot", "counting": True}
    left = {
        "remaining_parts": 1.9,
        "remaining_low_parts": 0.4,
        "remaining_high_parts": 3,
        "remaining_minutes": 2.86,
    }
    fill(
        board,
        wear(cut=93, state="warning", wear_um=199.7, **work, **left),
        wear("other", ago_s=9, remaining_minutes=0.31),
    )
    page.goto(url)
    expect(page.locator(".left")).to_have_text(["1 part left2.8 min", "18 s left"])
    expect(page.locator(".row .named")).to_have_text(["T1In spindle", "other"])
    expect(page.locator(".standing")).to_have_text(["WarningCounting only", "OK"])
    page.get_by_role("link", name="199.7 of 200").click()
    expect(page.locator("#tool-name")).to_contain_text("last operation: slot")
    for words in (
        "199.7 of 200",
        "Counting only",
        "1 part0 to 32.8 min",
        "31 parts46 min",
        "93 cuts",
    ):
        expect(page.locator("#figures")).to_contain_text(words)


SPY_ON_CANVAS = """
window.drawn = { squares: 0, texts: [] };
const { rect, fillText } = CanvasRenderingContext2D.prototype;
Object.assign(CanvasRenderingContext2D.prototype, {
  rect(x, y, w, h) { drawn.squares += w === h; rect.call(this, x, y, w, h); },
  fillText(words, x, y) {
    const { width } = this.measureText(words), left = x - (this.textAlign === "right" ? width : 0);
    drawn.texts.push([words, left, left + width]);
    fillText.call(this, words, x, y);
  },
});
"""


def test_only_a_photo_that_measured_is_marked_and_labels_keep_apart_on_a_phone(page, board, url):
    photos = [wear(cut=n, point=f"p{n}", source="photo", measured_um=um) for n, um in ((1, None), (2, 95))]
    fill(board, *photos, wear(cut=20_000, remaining_cuts=3000, remaining_high_cuts=4000))
    page.add_init_script(SPY_ON_CANVAS)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{url}/#/tool?name=T1")
    expect(page.locator("#curve canvas")).to_be_visible()
    drawn = page.evaluate("drawn")
    [limit], [reached] = ([text for text in drawn["texts"] if w in text[0]] for w in ("Limit", "cut 23000"))
    assert drawn["squares"] == 1 and limit[2] < reached[1]


SPILLS = """() => [...document.querySelectorAll("header, header *, main:not([hidden]) *")]
  .filter((element) => element.checkVisibility() && !element.closest(".bar, .chart, svg, select"))
  .filter((element) => element.clientWidth && element.scrollWidth > element.clientWidth + 1)
  .map((element) => element.outerHTML.slice(0, 120))"""


def test_nothing_is_cut_short_or_overprinted_on_any_screen(page, board, url):
    names = [f"Schaftfräser-VHM-D12-Z4-TiAlN-Charge-2026-Halle-B-000{n}" for n in (1, 2)]
    for state in ("worn_out", "warning", "unknown", "retired"):
        fill(board, *(wear(f"{state}{n}", state=state, machine=state) for n in range(24)))
    fill(board, *(wear(name, state="broken", remaining_parts=1234, remaining_minutes=5678) for name in names))
    fill(board, alert(names[0], ago_s=-1))
    fill(board, called(names[0], 1234), called(names[1], "99.12"), tool_type(names[0]))
    views = {"": "a.row", f"tool?name={names[0]}": "#figures b", "machine?name=mill-1": "#machine a.row"}
    views |= {"due": ".due-row", "types": ".type", "alerts": "#all-alerts a"}
    for view, ready in views.items():
        page.goto(f"{url}/#/{view}")
        expect(page.locator(ready).first).to_be_visible()
        for width in (1920, 1280, 1024, 768, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert (
                page.evaluate(SPILLS) == [] and page.evaluate("document.documentElement.scrollWidth") <= width
            )
            expect(page.locator("#alert-count")).to_be_in_viewport()
    expect(page.locator("#alert-count")).to_have_text("1 · new")


def test_the_alerts_can_be_filtered(page, board, url):
    fill(board, alert("a", kind="breakage"), alert("b"), alert("c"))
    page.goto(f"{url}/#/alerts")
    page.get_by_label("Kind of alert").select_option(label="Near its limit (2)")
    expect(page.locator("#all-alerts .who b")).to_have_text(["b", "c"])
    page.get_by_label("Find a tool or machine").fill("c")
    expect(page.locator("#all-alerts .who b")).to_have_text(["c"])


def test_a_failure_is_told_after_the_operator_has_moved_on(page, board):
    gone = threading.Event()

    def refuse(event):
        gone.wait(30)
        raise TopicsError("Not saved.")

    with serve(fill(board, wear()), refuse, port=0) as url:
        page.goto(f"{url}/#/tool?name=T1")
        press(page, "Retire")
        page.get_by_label("I do not know").check()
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
        page.get_by_label("Token").fill("a-token-for-the-tests")
        press(page, "Sign in")
        expect(page.locator("a.row")).to_be_visible()
        [copied] = page.context.cookies()
        page.context.set_offline(True)
        press(page, "Sign out")
        expect(page.locator("a.row")).to_be_hidden()
        page.context.set_offline(False)
        assert page.goto(f"{url}/api/tools").status == 401
        page.context.clear_cookies()
        page.context.add_cookies([copied])
        assert page.goto(f"{url}/api/tools").status == 401


def test_an_operator_sees_an_alerts_trace_answers_it_undoes_that_and_relearns(page, board, url, sent):
    seen = {"operation": "<b>slot", "channels": ["Fx"], "trace": TRACE}
    fill(board, wear(state="broken", open_alerts=["breakage"]), alert(kind="breakage", **seen))
    page.goto(f"{url}/#/alerts")
    page.locator("a.alert").click()
    card = page.locator(".in-full")
    expect(card).to_contain_text("operation <b>slot · Fx")
    expect(card.locator("canvas")).to_be_visible()
    press(page, "Acknowledge")
    expect(card.locator(".tag")).to_have_text("Acknowledged")
    expect(page.locator("#alert-count")).to_have_text("1")
    press(page, "Mark as false")
    press(page, "It is false")
    fill(board, wear(cut=2))
    expect(card).to_have_attribute("data-state", "retired")
    expect(card.get_by_role("button")).to_have_count(0)
    expect(card.locator("canvas")).to_be_visible()
    press(page, "Undo: Marked as false: breakage")
    press(page, "Undo entry")
    expect(card.get_by_role("button")).to_have_text(["Mark as false"])
    press(page, "Relearn")
    page.locator("dialog[open] select").select_option("<b>slot")
    page.locator("dialog[open] .danger").click()
    expect(page.locator("#entries li")).to_have_count(2)
    expect(page.locator("#entries button")).to_have_count(1)
    assert [(event.kind, event.machine, event.operation) for event in sent] == [
        (kind, "mill-1", "<b>slot") for kind in ("acknowledge", "false_alert", "undo", "relearn")
    ]
