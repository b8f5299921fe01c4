"""A snap on its way through the force flow and the life flow."""

import json
from datetime import timedelta

from bytewax.testing import TestingSink, TestingSource, run_main

from connectors.datasets import sample_message
from flows.force import force_flow
from flows.life import life_flow
from tests.live import recovery
from tests.wearflow.force.bands.shift import AIR, four_operations, snapped, taught
from wearflow.settings.catalogue import ByToolType, LifeRules

USUAL = four_operations()


def run_force(messages, state=None):
    cuts, alarms, rejected = [], [], []
    ends = TestingSource(messages), TestingSource([]), TestingSink(cuts), TestingSink(rejected)
    with recovery(state, "force") as config:
        flow = force_flow(ByToolType(), *ends, alarms_out=TestingSink(alarms))
        run_main(flow, epoch_interval=timedelta(0), recovery_config=config)
    assert rejected == []
    return cuts, alarms


def snap_in_the_fifth_part():
    shift = taught()
    shift.part([USUAL[0], snapped(USUAL[1]), *AIR[2:]])
    return [sample_message(chunk) for chunk in shift.chunks(0.4)]


def test_a_snap_is_one_alert_with_the_operation_of_its_record():
    cuts, alarms = run_force(snap_in_the_fifth_part())
    alerts, rejected = [], []
    inputs = TestingSource(cuts), TestingSource([]), TestingSource([])
    outputs = TestingSink([]), TestingSink(alerts), TestingSink(rejected)
    run_main(life_flow(LifeRules(), *inputs, *outputs, TestingSource(alarms)))
    (alarm,), records = alarms, [json.loads(cut.value) for cut in cuts]
    (alert,) = (json.loads(alert.value) for alert in alerts)
    assert (alarm.key, alert["kind"], alert["operation"], rejected) == ("t1", "breakage", "2", [])
    assert [(r["operation"], r["in_band"]) for r in records[-4:]] == [
        ("1", True),
        *((n, False) for n in "234"),
    ]
    assert "recognised" not in records[0]


def test_a_flow_that_is_restarted_just_before_the_snap_still_sees_it(tmp_path):
    messages = snap_in_the_fifth_part()
    at = len(messages) - 20
    broken = [*messages[:at], TestingSource.ABORT(), *messages[at:]]
    assert run_force(broken, tmp_path)[1] == []
    assert run_force(broken, tmp_path)[1] == run_force(messages)[1] != []
