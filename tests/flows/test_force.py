import json
from datetime import timedelta

import pytest
from bytewax.testing import TestingSink, TestingSource, run_main

from connectors.datasets import tool_messages
from flows.force import force_flow
from tests.live import recovery
from wearflow.datasets.force import open_force_dataset
from wearflow.force import model
from wearflow.records.message import Message
from wearflow.settings.catalogue import ByToolType


@pytest.fixture(scope="module")
def messages(simulated):
    return list(tool_messages(open_force_dataset(simulated / "force"), "sim-1", lambda: None))


@pytest.fixture(scope="module")
def run(simulated):
    models = ByToolType(model.load(simulated / "force.model"))

    def run(items, state=None, earlier_cuts=None):
        cuts, rejected = [], []
        flow = force_flow(
            models,
            TestingSource(items),
            TestingSource([]),
            TestingSink(cuts),
            TestingSink(rejected),
            earlier_cuts=earlier_cuts,
        )
        with recovery(state, "force") as config:
            run_main(flow, epoch_interval=timedelta(0), recovery_config=config)
        return [json.loads(m.value) for m in cuts], [json.loads(m.value) for m in rejected]

    return run


def test_a_run_resumed_in_mid_cut_equals_an_unbroken_one(run, messages, tmp_path):
    broken = [*messages[:53], TestingSource.ABORT(), *messages[53:]]
    before, _ = run(broken, tmp_path, list)
    after, _ = run(broken, tmp_path, lambda: pytest.fail("with state, the topic is not to be read"))
    assert 0 < len(before) < 20
    assert before + after == run(messages)[0]


def test_repeats_and_bad_messages_change_no_result(run, messages):
    noisy = [item for message in messages for item in (message, Message("m", message.value[:-1]), message)]
    cuts, rejected = run(noisy + messages)
    assert cuts == run(messages)[0]
    assert len(rejected) == len(messages)


def test_a_loss_at_the_source_is_reported(run):
    _, [rejection] = run([Message("", b"", loss="offsets 2 to 6 were deleted")])
    assert rejection["reason"] == "offsets 2 to 6 were deleted"
