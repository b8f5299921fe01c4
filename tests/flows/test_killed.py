"""Long histories in real processes that are killed, and come back in another shape."""

import random
import sys
import time
from contextlib import ExitStack

import pytest

from connectors.datasets import sample_message
from connectors.topics import open_topics
from tests.live import WEARFLOW, background, env_of, free_ports, read_topic, recovery
from tests.wearflow.force.stages import Stages, at, entry
from wearflow.life.keeper import RecordKeeper
from wearflow.records.message import Message
from wearflow.records.results import WearRecord
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import LifeRules

TOOLS, ROUND = ("a", "b", "c"), 150


def cuts_between(first, last):
    return [
        MeasuredCut(
            **{"machine": f"m-{tool}", "stream": "s", "tool": tool, "tool_type": "drill", "cutting_s": 5},
            features={"x__rms": 10 + n / 200 + random.Random(n).random() / 10},
            first_sample=n,
            time=at(10 * n),
        )
        for n in range(first + 1, last + 1)
        for tool in TOOLS
    ]


def shapes(flow, settings):
    with recovery(settings.state, flow):
        plain = [sys.executable, "-m", "bytewax.run", f"flows.{flow}", "-r", settings.state / flow]
    plain += ["-s", 1, "-b", 0]
    addresses = ";".join(f"127.0.0.1:{port}" for port in free_ports(2))
    cluster = [[*plain, "-i", index, "-a", addresses] for index in range(2)]
    return [cluster, [[*plain, "-w", 3]], [[*WEARFLOW, "run", flow]]]


def present(records):
    latest = {record["tool"]: record for record in sorted(records, key=lambda record: record["revision"])}
    return {tool: (r["cut"], r["wear_um"], r["used_minutes"], r["load_growth"]) for tool, r in latest.items()}


@pytest.mark.soak
def test_entries_reach_the_first_cuts_after_kills_of_a_cluster_and_of_threads(on_log):
    topics, env = open_topics(on_log), env_of(on_log)
    entries = [
        entry("reading", "a", 99_000, cut=5, vb_um=30),
        entry("mounted", "blue", 205, 99_000, machine="m-b", replaces="b"),
    ]
    every_cut, keepers = cuts_between(0, 3 * ROUND), {}
    for item in [*Stages().take([*every_cut, entries[1]]), *entries]:
        keepers.setdefault(item.tool, RecordKeeper(LifeRules())).push(item)
    said = [r.model_dump() for k in keepers.values() for r in k.settle() if isinstance(r, WearRecord)]
    assert [present(said)[tool][0] for tool in ("b", "blue")] == [20, 3 * ROUND - 20]

    for turn, commands in enumerate(zip(shapes("force", on_log), shapes("life", on_log), strict=True)):
        with ExitStack() as stack:
            for command in (*commands[0], *commands[1]):
                stack.enter_context(background(command, env))
            for done in range(turn * ROUND, (turn + 1) * ROUND, ROUND // 3):
                topics.send("samples", *map(sample_message, cuts_between(done, done + ROUND // 3)))
                last = done + ROUND // 3
                read_topic(on_log, "wear", lambda rs, last=last: sum(r["cut"] == last for r in rs) >= 3)
                time.sleep(1.5 * (last % ROUND > 0))  # for a snapshot; the last cuts before a kill get none
            if turn == 2:
                topics.send("events", *(Message(e.tool, e.model_dump_json().encode()) for e in entries))
                read_topic(on_log, "wear", lambda records: present(records) == present(said))
