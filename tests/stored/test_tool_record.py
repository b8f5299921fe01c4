"""A tool's record as the first release stored it."""

import pickle

import pytest

from operators.life import TOOL_RECORD
from tests.stored import running
from wearflow.life.keeper import RecordKeeper
from wearflow.records.base import from_us
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import ByToolType, LifeRules


@pytest.fixture
def old():
    return pickle.loads(running.snapshots(running.HERE / "v1", "life")["life.records.per_tool.state", "seen"])


def settled(old, *events):
    keeper = RecordKeeper(LifeRules(ByToolType(120.0)), TOOL_RECORD.decode(old))
    for event in events:
        keeper.push(event)
    return keeper.settle()


def test_it_carries_on_with_the_same_cut_count_and_no_jump_in_wear(old):
    old["ledger"]["pending"], head = [], old["ledger"]["head"]
    [record] = settled(old, ToolEvent(kind="retired", tool="seen", time=from_us(head["time_us"] + 1)))
    assert (record.cut, record.wear_class, record.revision) == (4, "low", 2 * old["ledger"]["weight"] + 2)
    assert record.wear_um == pytest.approx(head["belief"]["filter"][0] + sum(head["belief"]["error"][:2]))


def test_a_stored_reading_can_be_undone(old):
    time_us, _, point, *_ = old["ledger"]["pending"][0]
    records = settled(old, ToolEvent(kind="undo", tool="seen", time=from_us(time_us + 1), entry=point))
    assert (records[0].point, records[0].withdrawn) == (point, True)
    assert (records[-1].cut, records[-1].wear_um) == (6, pytest.approx(93.58, abs=0.01))


def test_a_record_that_had_passed_the_horizon_opens_with_only_its_later_part_to_change(old):
    ledger = old["ledger"]
    last = ledger["entries"][-1]
    ledger["base"] = {"state": ledger["head"], "weight": ledger["weight"], "key": last[:3], "cut": 4}
    ledger["entries"], ledger["pending"] = [], ledger["pending"][1:]
    record = settled(old)[-1]
    assert (record.cut, record.open_from_cut, record.wear_um) == (6, 4, pytest.approx(93.58, abs=0.01))
