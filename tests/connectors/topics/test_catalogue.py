import importlib
import re

import pytest

from connectors.topics.catalogue import ACCESS, Access
from connectors.topics.flow import FlowTopics
from tests.conftest import ROOT
from wearflow.settings import Settings
from wearflow_app.dashboard.board import TOPICS


@pytest.mark.parametrize("flow", ["force", "image", "life"])
def test_the_rights_listed_for_a_flow_cover_its_sources_and_sinks(flow, monkeypatch):
    used, source, sink = set(), FlowTopics.source, FlowTopics.sink
    monkeypatch.setattr(FlowTopics, "_connect", lambda *_: None)
    monkeypatch.setattr(FlowTopics, "source", lambda s, t, **k: used.add((t, "Read")) or source(s, t, **k))
    monkeypatch.setattr(FlowTopics, "sink", lambda s, t: used.add((t, "Write")) or sink(s, t))
    importlib.import_module(f"flows.{flow}").flow(Settings())
    # The force flow follows the models, and reads the cuts when its state is lost.
    besides = {("heartbeats", "Write"), *[("cuts", "Read"), ("models", "Read")] * (flow == "force")}
    assert used | besides == set(ACCESS[f"run {flow}"].rights)


def test_the_rights_listed_for_the_dashboard_are_the_topics_that_it_reads():
    assert set(TOPICS) == set(ACCESS["dashboard"].reads)


def test_the_manual_lists_each_commands_rights():
    rows = [line.split("|")[1:-1] for line in (ROOT / "docs/deploying.md").read_text().splitlines()]
    listed = {
        ", ".join(words[0]): Access(*map(tuple, words[1:]))
        for row in rows
        if len(row) == 3 and (words := [re.findall("`(.+?)`", cell) for cell in row])[0]
    }
    assert listed == ACCESS
