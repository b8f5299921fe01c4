import importlib

import pytest

from connectors.kafka.plant import Topics
from connectors.kafka.rights import ACCESS
from wearflow.settings import Settings
from wearflow_app.dashboard.board import TOPICS


@pytest.mark.parametrize("flow", ["force", "image", "life"])
def test_the_rights_listed_for_a_flow_cover_its_sources_and_sinks(flow, monkeypatch):
    used, source, sink = set(), Topics.source, Topics.sink
    monkeypatch.setattr(Topics, "_connect", lambda *_: None)
    monkeypatch.setattr(Topics, "source", lambda s, t, **k: used.add((t, "Read")) or source(s, t, **k))
    monkeypatch.setattr(Topics, "sink", lambda s, t: used.add((t, "Write")) or sink(s, t))
    importlib.import_module(f"flows.{flow}").flow(Settings())
    besides = {("heartbeats", "Write"), *[("cuts", "Read")] * (flow == "force")}  # read when state is lost
    assert used | besides == set(ACCESS[f"run {flow}"].rights)


def test_the_rights_listed_for_the_dashboard_are_the_topics_that_it_reads():
    assert set(TOPICS) == set(ACCESS["dashboard"].reads)
