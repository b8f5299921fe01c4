"""The views of a whole shop in real Chromium: machines, what is due, types, savings, and their traffic."""

import itertools
import json
import random
import re

import pytest
from playwright.sync_api import expect

from tests.wearflow_app.dashboard.messages import (
    Plant,
    alert,
    called,
    counting,
    cut,
    event,
    fill,
    tool_type,
    wear,
)
from wearflow.settings import Settings
from wearflow_app.dashboard import serve
from wearflow_app.dashboard.changes import change

MACHINES = [f"mill-{number}" for number in range(1, 51)]


def work(machine, pocket, number, ago_s=0.0, **fields):
    """A control calls a tool, and it makes its cut of this number. Every figure differs from cut to cut."""
    tool, left = f"{machine}-T{pocket}", 2000 / (number + pocket / 7)
    said = {
        "machine": machine,
        "tool_type": f"type-{pocket}",
        "used_parts": number,
        "used_minutes": number / 7,
    }
    said |= {f"wear{end}_um": um + number / 31 for end, um in (("_low", 40), ("", 50), ("_high", 60))}
    for unit, share in (("cuts", 1), ("parts", 0.9), ("minutes", 0.3)):
        said |= {
            f"remaining{end}_{unit}": x * share * left for end, x in (("_low", 0.7), ("", 1), ("_high", 1.4))
        }
    return called(tool, pocket, machine, ago_s), wear(tool, number, ago_s, **said | fields)


def big_shop(machines=MACHINES, number=50, **fields):
    """Twenty tools on each machine, which last cut on Friday."""
    plant = Plant(("force", "life", *machines)).run()
    for machine, pocket in itertools.product(machines, range(1, 21)):
        fill(plant.board, *work(machine, pocket, number, 3 * 86_400 - 20 * pocket, **fields))
    return plant


@pytest.mark.long
def test_with_a_thousand_tools_none_that_waits_is_unknown_and_each_view_fetches_under_20_kb_a_second(page):
    plant, numbers, sizes = big_shop(), itertools.count(2000), {}
    fill(plant.board, *(work("mill-1", 1, n, 3000 - n)[1] for n in range(51, 1900)))
    fill(plant.board, *(alert(f"{machine}-T2", 9, episode=n) for machine in MACHINES for n in (1, 2, 3)))
    fill(plant.board, *(tool_type(f"type-{pocket}") for pocket in range(1, 21)))

    def a_second_passes(route):
        """Every machine finishes a cut, a tenth of them with another tool than before, and one alerts."""
        number = next(numbers)
        for at, machine in enumerate(MACHINES):
            fill(plant.board, *work(machine, 1 + (number + at) // 10 % 20 * (at > 0), number, 1999 - number))
        fill(
            plant.run().board,
            cut("mill-1-T1", number, 1999 - number),
            alert("mill-9-T9", -number, episode=number),
        )
        route.continue_()

    with serve(plant.board, print, port=0) as url:
        page.route("**/api/**", a_second_passes)
        for name in (
            "shop",
            "machine?name=mill-2",
            "tool?name=mill-1-T1",
            "due",
            "alerts",
            "types",
            "savings",
        ):
            page.goto(f"{url}/#/{name}")
            expect(page.locator("main:visible")).to_have_id(shown := name.partition("?")[0])
            for _ in range(2):
                asked = page.wait_for_event(
                    "requestfinished", lambda asked, at=shown: f"/api/{at}?" in asked.url
                )
            sizes[name] = sum(asked.sizes().values()), len(asked.response().body())
        page.unroute_all(behavior="wait")
        assert page.evaluate("asksEachSecond")
        page.goto(f"{url}/#/")
        expect(page.locator("#counts b")).to_have_text(["0", "0", "0", "0", "1000", "0"])
        expect(page.locator("#shop .pocket[data-state=ok]")).to_have_count(1000)
        expect(page.locator("#shop .pocket.cutting")).to_have_count(50)
    assert max(sent for sent, _ in sizes.values()) < 10_000
    assert max(unpacked for _, unpacked in sizes.values()) < 20_000


def test_the_page_makes_the_whole_answer_of_any_change(page, url):
    rng = random.Random(0)

    def anything(depth):
        kind = rng.choice(["list", "list", "object", "plain"]) if depth else "plain"
        if kind == "list":
            return [anything(depth - 1) for _ in range(rng.randrange(5))]
        if kind == "object":
            return {key: anything(depth - 1) for key in rng.choice(["ab", "ab", "a", ""])}
        return rng.choice([None, 2, 2.5, "x", False])

    olds = [[anything(3) for _ in range(4)] for _ in range(300)]
    news = [rng.sample([*old, anything(3), anything(3)], rng.randrange(7)) for old in olds]
    changes = json.dumps([(old, change(old, new)) for old, new in zip(olds, news, strict=True)])
    page.goto(url)
    script = """async (pairs) => {
      const { changed } = await import("./server.js");
      return JSON.stringify(JSON.parse(pairs).map(([old, change]) => changed(old, change)));
    }"""
    assert json.loads(page.evaluate(script, changes)) == news


def test_a_machine_shows_its_magazine_spindle_and_program_and_keeps_focus_as_it_changes_rank(page):
    plant = big_shop(MACHINES[:12])
    plant.parts["mill-9"] = {"program": "<i>O1001", "execution": "running"}
    with serve(plant.run().board, print, port=0) as url:
        page.goto(url)
        card = page.locator("#tools .machine", has_text="O1001")
        expect(card.locator(".facts")).to_have_text("<i>O1001 runninglast cut 2 days ago")
        expect(card.locator(".status")).to_have_text("Data arriving")
        expect(card.locator(".pocket")).to_have_text([f"T{pocket}" for pocket in range(1, 21)])
        expect(card.locator(".cutting")).to_have_text("T20")
        (pocket := card.locator(".pocket").nth(6)).focus()
        scrolled = page.evaluate("scrollY")
        fill(plant.board, *work("mill-9", 7, 51, state="broken"))
        expect(page.locator("a.row").first).to_contain_text("mill-9-T7In spindle")
        expect(pocket).to_have_accessible_name("T7, mill-9-T7, Broken, in the spindle")
        expect(pocket).to_be_focused()
        assert page.evaluate("scrollY") == scrolled > 0
        card.locator("h2 a").click()
        expect(page.locator("#machine a.row")).to_have_count(20)
        plant.parts["mill-9"] = {"down": ["DAQ"]}
        plant.run()
        expect(page.locator("#machine .status")).to_have_text("DAQ down")
        page.get_by_role("button", name="Mount a tool").click()
        expect(page.get_by_label("Machine", exact=True)).to_have_value("mill-9")


@pytest.mark.parametrize(
    ("machines", "fields", "words"),
    [
        (2, {}, r"T20\s+mill-2-T20\s+\d+ × type-20\s+In [\d hmin]+ · 34 parts left"),
        (50, {}, r"mill-50 Due: T1, T2, .* T20×\d+\."),
        (50, {"remaining_cuts": None}, r"mill-50\s+Life unknown.*: T1, T2, .*, T20\."),
    ],
    ids=["a few", "a thousand", "a thousand unknown"],
)
def test_what_is_due_prints_whole_on_one_page(page, machines, fields, words):
    with serve(big_shop(MACHINES[:machines], **fields).board, print, port=0) as url:
        page.goto(f"{url}/#/due")
        expect(page.locator("#due .pocket-name")).to_have_count(20 * machines)
    page.evaluate("""addEventListener("beforeprint", () => {
      const sheet = document.querySelector(".sheet");
      sheet.style.visibility = "visible";
      const words = [...sheet.querySelectorAll("bdi")].map((element) => element.textContent);
      window.printed = { text: sheet.innerText, words };
    })""")
    pdf = page.pdf(format="Letter")  # which is shorter than A4
    printed = page.evaluate("printed")
    assert len(re.findall(rb"/Type /Page\b", pdf)) == 1 and re.search(words, printed["text"])
    assert sum(bool(re.match(r"T\d+\b", word)) for word in printed["words"]) == 20 * machines
    expect(page.locator(".sheet")).to_have_count(0)


def test_a_type_says_what_it_has_how_good_it_is_and_what_it_needs(page, board, url):
    score = {"tools": 6, "error_um": 8.44, "counter_error_um": 19.2, "wins": 5}
    model = {"id": "a", "adopted": "2026-05-20T10:00Z", "readings": 18, "score": score, "limit_um": 200}
    fill(board, wear(tool_type="<b>drill"), wear("T2", tool_type="tap"))
    fill(board, tool_type("<b>drill", basis="learned", model=model, earlier=[model]))
    page.goto(f"{url}/#/types")
    drill, tap = page.locator(".type").first, page.locator(".type").last
    for words in (
        "<b>drillLearned model",
        "Has2 tools.",
        "Model8.4 µmCounter19 µm",
        "Needs nextRetire a tool.",
    ):
        expect(drill).to_contain_text(words)
    expect(drill.locator(".as-of")).to_contain_text("2026")
    expect(tap).to_contain_text("Nothing has been learned")
    tap.get_by_role("link", name="1 tool in use").click()
    expect(page.locator("#tools .name")).to_have_text(["T2"])


def test_savings_follow_the_period_and_download(page):
    board = counting(Settings(currency="<i>", tool_types={"drill": {"life_parts": 100, "price": 40}}))
    for tool, days, parts in (("a", 1, 150), ("b", 60, 300)):
        fill(board, wear(tool, ago_s=days * 86_400, state="retired", tool_type="drill", used_parts=parts))
    with serve(board, print, port=0) as url:
        page.goto(f"{url}/#/savings")
        expect(page.locator("#savings-verdict")).to_contain_text("20 <i>")
        page.get_by_label("From", exact=True).fill("2027-01-01")
        expect(page.locator("#savings-verdict")).to_contain_text("The period ends on")
        expect(page.get_by_role("link", name="Download")).to_have_count(0)
        page.get_by_label("From", exact=True).fill("2026-01-01")
        expect(page.locator("#savings td[data-column='<i> saved']")).to_have_text("100")
        for name, words in (("report", "100 &lt;i&gt;"), ("CSV", "100.0")):
            with page.expect_download() as download:
                page.get_by_role("link", name=f"Download {name}").click()
            assert words in download.value.path().read_text("utf-8")
            assert download.value.suggested_filename.startswith("savings-2026-01-01-to-2026-05-2")


def test_a_reason_is_given_for_a_tool_that_its_control_retired(page, board, url, sent):
    fill(board, event("retired", ago_s=60, by_hand=False), wear(ago_s=60, source="retired", state="retired"))
    page.goto(f"{url}/#/tool?name=T1")
    page.get_by_role("button", name="Give a reason").click()
    page.get_by_label("It was worn").check()
    page.get_by_role("button", name="Save reason").click()
    expect(page.locator("#entries")).to_contain_text("Retired: worn")
    assert [(entry.kind, entry.reason) for entry in sent] == [("retired", "worn")]
