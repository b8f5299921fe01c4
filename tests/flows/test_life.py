import json
import sqlite3
import time
from datetime import timedelta

from bytewax.testing import TestingSink, TestingSource, run_main

from connectors.memory import MemorySource
from flows.life import life_flow
from tests.live import recovery
from tests.wearflow.life.test_keeper import LIMITS, at, cut, event, final, photo
from wearflow.records.message import Message
from wearflow.settings.catalogue import LifeRules

PAUSE, ABORT = TestingSource.PAUSE, TestingSource.ABORT


def source(items, batch_size=1):
    messages = [Message("t", i.model_dump_json().encode()) if hasattr(i, "tool") else i for i in items]
    return TestingSource(messages, batch_size)


def run(cuts, events, state=None, rules=LifeRules(LIMITS), photos=()):  # noqa: B008
    outputs = [], [], []
    flow = life_flow(
        rules, source(cuts, len(cuts) // 4 or 1), source(photos), source(events), *map(TestingSink, outputs)
    )
    with recovery(state, "life") as config:
        run_main(flow, epoch_interval=timedelta(0), recovery_config=config)
    return [[json.loads(message.value) for message in output] for output in outputs]


def test_a_late_reading_that_was_waiting_at_a_crash_still_revises_the_record(tmp_path):
    cuts, late = [cut(n, 58.0) for n in range(1, 901)], event("reading", 890.5, vb_um=90)
    events = [PAUSE(timedelta(seconds=1.5)), late, PAUSE(timedelta(seconds=0.05)), ABORT()]
    run(cuts, events, tmp_path)
    wear, seen_before_the_end = [], []

    def idle():  # the end of input would send it too, and only the restored timer should
        end_s = time.monotonic() + 20
        while not wear and time.monotonic() < end_s:
            yield None
        seen_before_the_end.extend(wear)

    sources = [MemorySource("cuts", idle()), MemorySource("inspections", ()), MemorySource("events", ())]
    with recovery(tmp_path, "life") as config:
        sinks = map(TestingSink, (wear, [], []))
        run_main(life_flow(LifeRules(LIMITS), *sources, *sinks), recovery_config=config)
    assert json.loads(seen_before_the_end[-1].value) == final([*cuts, late]).model_dump(mode="json")


def test_a_retired_tool_takes_a_reading_long_after_keep_retired_hours():
    rules = LifeRules(LIMITS, keep_retired=timedelta(seconds=0.1))
    events = [event("retired", 9), PAUSE(timedelta(seconds=0.7)), event("reading", 5000, vb_um=30)]
    wear, _, rejected = run([cut(1)], events, rules=rules)
    assert (wear[-1]["state"], wear[-1]["measured_um"], rejected) == ("retired", 30, [])


def test_a_retired_tool_takes_late_cuts_for_a_while_and_then_leaves_a_tombstone(tmp_path):
    rules = LifeRules(LIMITS, keep_retired=timedelta(seconds=0.5), keep_readings=timedelta(0))
    cuts = [PAUSE(timedelta(seconds=0.1)), cut(1), PAUSE(timedelta(seconds=1.5)), cut(2)]
    wear, _, [rejection] = run(cuts, [event("retired", 9)], tmp_path, rules)
    assert (wear[-1]["state"], wear[-1]["cut"]) == ("retired", 1)
    assert "was retired" in rejection["reason"]
    with sqlite3.connect(tmp_path / "life" / "part-0.sqlite3") as database:
        query = (
            "select length(ser_change) from snaps where step_id like '%per_tool.state' order by snap_epoch"
        )
        assert database.execute(query).fetchall()[-1][0] < 400


def test_a_mounting_that_is_undone_leaves_no_tool_of_photos_behind():
    mounted = event("mounted", 5, machine="m", replaces="old", entered=at(5))
    undone = event("undo", 9, machine="m", replaces="old", entered=at(9), entry=mounted.id)
    events = [mounted, PAUSE(timedelta(seconds=0.2)), undone]
    wear, _, rejected = run([], events, photos=[photo(6, 1, machine="m", vb_max_um=90)])
    now = {record["tool"]: record for record in sorted(wear, key=lambda record: record["revision"])}
    assert (now["t"]["withdrawn"], now["old"]["wear_um"], rejected) == (True, 90, [])
