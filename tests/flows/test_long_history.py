"""A history that is long enough to be shelved, through kills and restarts."""

import json
import pickle
import sqlite3
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest
from bytewax.errors import BytewaxRuntimeError
from bytewax.testing import TestingSink, cluster_main, run_main

from flows.life import life_flow
from operators.gathering import Keeping, _Gathering
from operators.life import TOOL_RECORD
from operators.outcome import Traced
from operators.shelves import Mailbox
from tests.flows.test_life import ABORT, PAUSE, source
from tests.live import recovery
from tests.wearflow.life.test_keeper import LIMITS, cut, event, final
from wearflow.life.keeper import RecordKeeper
from wearflow.records.message import Origin
from wearflow.settings.catalogue import LifeRules

CUTS = [cut(n, n / 10) for n in range(1, 601)]
READING = event("reading", 9_000, cut=20, vb_um=9)
RULES = LifeRules(LIMITS)


def build(cuts, events=(), rules=RULES):
    wear, rejected = [], []
    sinks = TestingSink(wear), TestingSink([]), TestingSink(rejected)
    return life_flow(rules, source(cuts, 50), source([]), source(events), *sinks), wear, rejected


def run(built, state, workers=1):
    """The present record."""
    flow, wear, rejected = built
    with recovery(state, "life") as config:
        options = {"epoch_interval": timedelta(0), "recovery_config": config}
        if workers == 1:
            run_main(flow, **options)
        else:
            cluster_main(flow, [], 0, worker_count_per_proc=workers, **options)
    assert rejected == []
    records = [json.loads(message.value) for message in wear]
    return max(records, key=lambda record: record["revision"], default=None)


def query(state, sql):
    with closing(sqlite3.connect(state / "life/part-0.sqlite3")) as database, database:
        return database.execute(sql).fetchall()


def stored(state, step):
    """The newest snapshot of each key that has one."""
    rows = (
        f"select state_key, ser_change from snaps where step_id = 'life.records.{step}' order by snap_epoch"
    )
    return {key: blob for key, blob in dict(query(state, rows)).items() if blob}


@pytest.mark.parametrize(("workers", "ending", "then"), [(1, [ABORT()], 3), (2, [], 1)])
def test_a_reading_far_back_is_taken_after_a_stop_and_with_other_workers(tmp_path, workers, ending, then):
    first = [*CUTS[:550], PAUSE(timedelta(seconds=0.01)), *CUTS[550:560], *ending]
    run(build(first), tmp_path, workers)
    assert len(stored(tmp_path, "per_tool.state")["t"]) < 12_000
    assert sorted(stored(tmp_path, "per_tool.blocks.shelf")) == ["0 t", "1 t", "2 t"]
    present = run(build([*first, *CUTS[560:]], [READING]), tmp_path, then)
    assert present == final([*CUTS, READING]).model_dump(mode="json")


def test_an_idle_tool_is_let_go_and_goes_on_from_its_stored_form(monkeypatch):
    built = []
    monkeypatch.setattr("operators.gathering._IDLE", timedelta(seconds=0.1))
    monkeypatch.setattr("operators.life.RecordKeeper", lambda *how: built.append(how) or RecordKeeper(*how))
    pauses = [PAUSE(timedelta(seconds=0.1))] * 4  # snapshots are taken between them
    present = run(build([*CUTS[:200], *pauses, *CUTS[200:210]]), None)
    assert present == final(CUTS[:210]).model_dump(mode="json")
    assert len(built[-1][1].ledger.entries) == 200


def test_shelves_keep_no_more_than_the_horizon(tmp_path):
    rules = LifeRules(LIMITS, horizon=100)
    run(build(CUTS, rules=rules), tmp_path)
    run(build([*CUTS, cut(601)], rules=rules), tmp_path)
    shelves = map(pickle.loads, stored(tmp_path, "per_tool.blocks.shelf").values())
    assert 0 < sum(len(shelf["value"]) for shelf in shelves) <= 8


def test_a_retired_tool_is_closed_after_a_restart_and_leaves_no_shelf_after_the_next(tmp_path):
    rules = LifeRules(LIMITS, keep_retired=timedelta(seconds=0.1), keep_readings=timedelta(0))
    cuts, events = CUTS[:200], [event("retired", 300)]
    run(build(cuts), tmp_path)
    assert run(build(cuts, events), tmp_path)["state"] == "retired"
    events += [PAUSE(timedelta(seconds=0.3)), PAUSE(timedelta(0))]
    assert run(build(cuts, events, rules), tmp_path) is None
    assert stored(tmp_path, "per_tool.blocks.shelf")  # no input has come to take the news there
    run(build([*cuts, CUTS[0].model_copy(update={"tool": "other"})], events), tmp_path)
    assert not stored(tmp_path, "per_tool.blocks.shelf")


def test_each_late_input_puts_the_new_fold_off_again_but_only_for_so_long(monkeypatch):
    keeping = Keeping(lambda item: item.tool, partial(RecordKeeper, RULES), TOOL_RECORD)
    logic = _Gathering("step", keeping, Mailbox(), None)

    def due_after(*items):
        logic.on_batch([Traced(item, "t", Origin()) for item in items])
        return logic.notify_at()

    due_after(*CUTS[10:20])
    assert due_after(CUTS[0]) < due_after(CUTS[1])
    logic.on_eof()
    monkeypatch.setattr("operators.gathering._MOST_GATHERING", timedelta(0))
    assert due_after(CUTS[2]) == due_after(CUTS[3])


def test_a_lost_shelf_stops_the_flow_and_says_what_to_do(tmp_path):
    run(build(CUTS[:200]), tmp_path)
    query(tmp_path, "delete from snaps where step_id like '%.shelf'")
    with pytest.raises(BaseException, match="snapshot") as stopped:  # Bytewax's panics are no Exceptions
        run(build(CUTS[:201]), tmp_path)
    assert isinstance(stopped.value, BytewaxRuntimeError)
    assert "restore the whole state folder" in str(stopped.value.__cause__)
