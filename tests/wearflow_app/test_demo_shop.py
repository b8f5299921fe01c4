"""Entries reach the demo's simulated machines, which then cut with another tool."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from connectors.memory import MemoryTopics
from tests.live import eventually
from wearflow.force.windows import measure_cuts
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.samples import decode_samples
from wearflow_app.service.demo_shop import ShopFloor


def last_facing_cut(folder, entries):
    """Of mill-1, which has a head start of many parts, after it has heard these entries."""
    topics, chunks, stop = MemoryTopics(), [], threading.Event()
    topics.listen("samples", lambda value: chunks.append(decode_samples(value)))
    folder.mkdir()
    shop = ShopFloor(topics, folder)
    station = shop.stations[0]
    control, daq = station.instruments[:2]
    control.poll(control.connect())
    # A mounting in the last machine shows when all before it have been passed on.
    probe = ToolEvent(kind="mounted", tool="probe", machine="mill-4", time=datetime.now(UTC))
    topics.put("events", map(record_message, [*entries, probe]))
    threading.Thread(target=shop.pass_on_events, args=(stop,)).start()
    try:
        eventually(lambda: shop.stations[-1].timeline.at(datetime.now(UTC)).tool == "probe", 10)
    finally:
        stop.set()
    device = daq.connect()
    while daq.poll(device):
        pass
    daq.lost()
    cut = next(cut for cut in measure_cuts(chunks) if (cut.part, cut.operation) == (11, "face"))
    return cut.tool, cut.features["force_z_n__mean"]


@pytest.mark.parametrize(
    ("said", "new_tool"),
    [
        ({"kind": "retired", "tool": "mill-1-T1"}, "mill-1-T1-2"),
        ({"kind": "mounted", "tool": "blue", "machine": "mill-1", "replaces": "mill-1-T1"}, "blue"),
    ],
)
def test_a_changed_tool_cuts_as_new_and_an_undo_brings_the_worn_one_back(tmp_path, said, new_tool):
    now = datetime.now(UTC)
    entry = ToolEvent(time=now - timedelta(seconds=27), entered=now, **said)
    undo = entry.model_copy(update={"kind": "undo", "entry": entry.id, "time": now})
    changed, new_n = last_facing_cut(tmp_path / "changed", [entry])
    undone, worn_n = last_facing_cut(tmp_path / "undone", [entry, undo])
    assert (changed, undone) == (new_tool, "mill-1-T1")
    assert worn_n > 1.2 * new_n
