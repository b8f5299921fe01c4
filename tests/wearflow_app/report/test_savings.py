"""`wearflow savings`, on a log that holds what the real keeper made."""

import csv
import json

import pytest
from click.testing import CliRunner

from connectors.topics import open_topics
from tests.wearflow.life.test_savings import PERIOD, life, topics
from wearflow.records.message import Message
from wearflow.settings import load_settings
from wearflow_app.cli import main

ODD = "=<b>1+1</b>"
SETTINGS = f"""
log = "w.db"
currency = "€"
[tool_types.slotter]
life_parts = 10
price = 40
[tool_types."{ODD}"]
"""


@pytest.fixture
def savings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wearflow.toml").write_text(SETTINGS, "utf-8")
    lives = life("a", 15), life("b", 18), life("c", 7, breaks_at=14), life("d", 3, tool_type=ODD)
    log = open_topics(load_settings())
    for topic, items in zip(("wear", "alerts", "events"), topics(*lives), strict=True):
        log.send(topic, *(Message(item.tool, item.model_dump_json().encode()) for item in items))
    period = "--from", str(PERIOD.first), "--to", str(PERIOD.last)
    return lambda *options: CliRunner().invoke(main, ["savings", *period, *options])


def test_the_page_gives_the_saving_and_keeps_names_as_text(savings, tmp_path):
    said = savings("--out", "saved.HTML").output
    page = (tmp_path / "saved.HTML").read_text("utf-8")
    for text in (said, page):
        assert "3 tools did the work of 4.0 changed by the counter. That is 1.0 tools fewer." in text
        assert "saved 40 €. Alerts caught 1 of 1 broken tool." in text
    assert "&lt;b&gt;1+1&lt;/b&gt;: set life_parts" in page
    assert ODD not in page


def test_the_csv_and_the_json_lines_agree_and_no_name_is_a_formula(savings, tmp_path):
    lines = [json.loads(line) for line in savings("--out", "saved.csv", "--json").stdout.splitlines()]
    with (tmp_path / "saved.csv").open(encoding="utf-8-sig", newline="") as file:
        odd, slotter = csv.DictReader(file)
    assert (odd["tool_type"], odd["tools_saved"], lines[0]["tools_saved"]) == (f"'{ODD}", "", None)
    assert (lines[1]["parts_a_tool"], lines[1]["money_saved"], lines[1]["currency"]) == (13.33, 40, "€")
    assert slotter == {name: "" if value is None else str(value) for name, value in lines[1].items()}


def test_a_period_with_no_retirement_claims_nothing(savings):
    assert "no tool was retired" in savings("--from", "2020-01-01", "--to", "2020-01-31").output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "x.pdf"], ".html or .csv"),
        (["--to", "1999-01-01"], "before it begins"),
        (["--out", "no/x.csv"], "No such file"),
    ],
)
def test_bad_options_name_their_cause(savings, options, cause):
    refused = savings(*options)
    assert refused.exit_code and cause in refused.output
