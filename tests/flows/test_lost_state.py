"""A force flow that has lost its state."""

import sys

import pytest

from connectors.datasets import sample_message
from connectors.topics import open_topics
from tests.live import background, env_of, json_lines, read_topic
from tests.wearflow.force.stages import Stages, cuts_of
from wearflow.force import model
from wearflow.force.histories import load_histories
from wearflow.records.message import Message


def test_it_goes_on_from_the_cuts_topic_when_most_samples_have_expired(on_log, simulated, tmp_path):
    cuts = cuts_of(load_histories(simulated / "force")[0], cut=None)
    whole = Stages(model.load(simulated / "force.model")).take(*cuts)
    env = {**env_of(on_log), "WEARFLOW_MODELS": str(simulated / "force.model")}
    open_topics(on_log).send("cuts", *(Message("t", r.model_dump_json().encode()) for r in whole[:15]))
    open_topics(on_log).send("samples", *(map(sample_message, cuts[12:])))
    with background([sys.executable, "-m", "bytewax.run", "flows.force", "-w", 2], env):
        records = read_topic(on_log, "cuts", until=lambda records: len(records) >= 20, timeout_s=90)
    assert [(r["cut"], r["wear_um"]) for r in records] == [(r.cut, pytest.approx(r.wear_um)) for r in whole]
    [exported] = json_lines("export", tmp_path / "set", env=env)
    assert exported["cuts"] == 20
