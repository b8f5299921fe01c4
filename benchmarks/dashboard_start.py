"""The dashboard's start on a log, until its first page of the shop and of a tool, in CPU time.

The peer is the loop that a user would write. It reads the same topics through the same follower, parses each
message, and keeps each tool's last record, its curve and its last signal, and the events. It checks nothing.
The records are made up, at the size that three channels give. The large shop has ten times the messages.
"""

import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from timing import Result, note

from connectors.topics import Topics, open_topics
from wearflow.records.base import derive_id
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.records.results import CutRecord, WearRecord
from wearflow.settings import Settings
from wearflow_app.dashboard.board import TOPICS, Board
from wearflow_app.dashboard.views import Views

SMALL, LARGE = (2, 250), (5, 1_000)
"""Machines, and the cuts of each of their tools."""
POCKETS, CUTS_A_CALL, ROUNDS = 10, 5, 3

_START = datetime(2026, 1, 1, tzinfo=UTC)
_CURVE = ("cut", "time", "wear_um", "wear_low_um", "wear_high_um", "measured_um", "remaining_cuts")


def write_shop(topics: Topics, machines: int, cuts: int) -> None:
    rng, channels = random.Random(0), ("force_x_n", "force_y_n", "force_z_n")
    envelope = {name: [round(rng.gauss(0, 50), 2) for _ in range(100)] for name in channels}
    cut = CutRecord.model_validate(
        dict.fromkeys(("id", "cut_id", "machine", "stream", "tool"), "x")
        | {"revision": 1, "cut": 1, "first_sample": 0, "time": _START}
        | {"features": {f"{name}.feature_{n}": rng.random() for name in channels for n in range(30)}}
        | {"preview": {"start_s": -0.1, "step_s": 0.05, "low": envelope, "high": envelope}}
    )
    fields: dict[str, Any] = {name: None for name, f in WearRecord.model_fields.items() if f.is_required()}
    fields |= {"source": "cut", "state": "ok", "out_of_range": False, "alerts": (), "open_alerts": ()}
    fields |= {"notes": (), "limit_um": 200.0, "operation": "O1001 T1 N10"}
    numbers = [name for name in WearRecord.model_fields if name.endswith(("_um", "_cuts", "_minutes"))]
    for first in range(1, cuts + 1, CUTS_A_CALL):
        messages: dict[str, list[Message]] = defaultdict(list)
        for place in range(machines * POCKETS):
            pocket, machine = place // machines, f"mill-{place % machines}"
            tool = f"{machine}-T{pocket}"
            called = _START + timedelta(seconds=10 * ((first - 1) * POCKETS + pocket * CUTS_A_CALL))
            event = ToolEvent(
                kind="mounted", tool=tool, machine=machine, time=called, tool_number=str(pocket)
            )
            messages["events"].append(Message(tool, event.model_dump_json().encode()))
            for n in range(first, first + CUTS_A_CALL):
                id, time = derive_id(tool, n), called + timedelta(seconds=10 * (n - first))
                said = {"id": id, "tool": tool, "machine": machine, "cut": n, "time": time}
                figures = {name: 100 * rng.random() for name in numbers}
                record = WearRecord(**fields | figures | said | {"revision": 2 * n, "point": id})
                messages["wear"].append(Message(tool, record.model_dump_json().encode()))
                measured = cut.model_copy(update={**said, "cut_id": id})
                messages["cuts"].append(Message(tool, measured.model_dump_json().encode()))
        for topic, some in messages.items():
            topics.send(topic, *some)


def _read(topics: Topics, take: Callable[[str, bytes], None]) -> None:
    with closing(topics.follower(TOPICS)) as follower:
        while not follower.caught_up:
            for topic, value in follower.poll():
                take(topic, value)


def ours(topics: Topics) -> tuple[int, int]:
    """Each side returns how many tools it has, and the last cut of one of them."""
    board = Board()
    _read(topics, board.take)
    shop: Any = Views(board, {}).shop()
    tool: Any = Views(board, {"name": "mill-0-T0"}).tool()
    return shop["tools"], min(tool["signal"]["cut"], tool["points"][-1]["cut"])


def peer(topics: Topics) -> tuple[int, int]:
    records: dict[str, Any] = {}
    signals: dict[str, Any] = {}
    curves: dict[str, dict[str, tuple[Any, ...]]] = defaultdict(dict)
    events = []

    def take(topic: str, value: bytes) -> None:
        record = json.loads(value)
        if topic == "wear":
            if record["revision"] >= records.get(record["tool"], record)["revision"]:
                records[record["tool"]] = record
            curves[record["tool"]][record["point"]] = tuple(record[name] for name in _CURVE)
        elif topic == "cuts" and record["preview"]:
            signals[record["tool"]] = record
        elif topic == "events":
            events.append(record)

    _read(topics, take)
    return len(records), min(signals["mill-0-T0"]["cut"], max(curves["mill-0-T0"].values())[0])


def measure() -> Iterator[Result]:
    took_s: dict[tuple[object, object], float] = defaultdict(lambda: float("inf"))
    for shop in (SMALL, LARGE):
        with tempfile.TemporaryDirectory() as folder:
            write_shop(topics := open_topics(Settings(log=Path(folder, "wearflow.db"))), *shop)
            for side in (ours, peer) * ROUNDS:
                began_s = time.process_time()
                found = side(topics)
                took_s[side, shop] = min(took_s[side, shop], time.process_time() - began_s)
                assert found == (shop[0] * POCKETS, shop[1]), found
        note(f"{shop[0] * POCKETS * shop[1]} cuts: {took_s[ours, shop]:.2f} s")
    ours_s, peer_s, small_s = took_s[ours, LARGE], took_s[peer, LARGE], took_s[ours, SMALL]
    yield Result("dashboard_start_vs_plain_loop", peer_s / ours_s, ours_s, peer_s, "s")
    yield Result("dashboard_start_1x_vs_10x", 10 * small_s / ours_s, ours_s, 10 * small_s, "s")
