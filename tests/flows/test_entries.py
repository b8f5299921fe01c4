"""People's entries, through the force flow's own wiring."""

from datetime import timedelta

from bytewax.testing import TestingSink, TestingSource, run_main

from connectors.datasets import sample_message
from flows.force import force_flow
from tests.wearflow.force.stages import cuts_of, entry, standing
from wearflow.force.histories import load_histories
from wearflow.records.events import record_message
from wearflow.records.results import CutRecord
from wearflow.settings.catalogue import ByToolType


def run(samples, events, **options):
    cuts, rejected = [], []
    ends = TestingSource(samples), TestingSource(events), TestingSink(cuts), TestingSink(rejected)
    run_main(force_flow(ByToolType(), *ends, **options))
    return [(r.tool, r.cut) for r in standing(CutRecord.model_validate_json(m.value) for m in cuts)], rejected


def test_a_mounting_that_is_dated_back_moves_cuts(simulated):
    cuts = list(map(sample_message, cuts_of(load_histories(simulated / "force")[0], cut=None)[:4]))
    blue = record_message(entry("mounted", "blue", 250, 490, machine="m", replaces="t"))
    late = [TestingSource.PAUSE(timedelta(seconds=0.3)), blue]
    assert run(cuts, late) == run(cuts, [blue]) == ([("t", 1), ("t", 2), ("blue", 1), ("blue", 2)], [])


def test_a_retired_tool_that_was_freed_counts_on(simulated):
    first, *cuts = map(sample_message, cuts_of(load_histories(simulated / "force")[0], cut=None)[:4])
    samples = [*cuts[:2], TestingSource.PAUSE(timedelta(seconds=1)), cuts[2], first]
    counted, [too_late] = run(
        samples, [record_message(entry("retired", "t", 390))], keep_retired=timedelta(0)
    )
    assert counted == [("t", 1), ("t", 2), ("t", 3)]
    assert b"comes too late" in too_late.value
