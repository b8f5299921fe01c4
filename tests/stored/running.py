"""Recorded messages through the flows, both to make the fixtures and to test them."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from bytewax.testing import TestingSink, run_main

from connectors.acquire.service import Station
from connectors.instruments import ControlState
from connectors.memory import MemorySource
from flows.force import force_flow
from flows.image import image_flow
from flows.life import life_flow
from tests.live import recovery
from wearflow.force import model as force_model
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.message import Message
from wearflow.settings.catalogue import ByToolType, LifeRules
from wearflow.settings.machines import Machine
from wearflow.vision import model as image_model

HERE = Path(__file__).parent
VERSIONS = sorted(HERE.glob("v[0-9]*"))
START = datetime(2026, 1, 1, tzinfo=UTC)
MODELS = {
    "force-default": "force",
    "force-m2hmm-snph": "force",
    "insert-default": "image",
    "insert-late-fusion": "image",
    "microtool-otsu": "image",
}
"""Each with the flow that runs it."""
STATES = {"force": "force-default", "image": "insert-default", "life": None}
"""Each flow with the model that it was running."""
INPUTS = {"force": ("samples", "events"), "image": ("frames",), "life": ("cuts", "inspections", "events")}
OUTPUTS = {
    "force": ("cuts", "rejected"),
    "image": ("inspections", "rejected"),
    "life": ("wear", "alerts", "rejected"),
}


def read_messages(path):
    """A zip's members are named `topic/number`."""
    by_topic = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            by_topic.setdefault(name.partition("/")[0], []).append(Message("key", archive.read(name)))
    return by_topic


def run(version, name, model, sources, state=None, keep_retired=LifeRules.keep_retired, **options):
    """The values that the flow wrote, by topic."""
    written = {topic: [] for topic in OUTPUTS[name]}
    ends = [*sources, *map(TestingSink, written.values())]
    path = version / "models" / f"{model}.model"
    if name == "force":
        flow = force_flow(ByToolType(force_model.load(path)), *ends, keep_retired)
    elif name == "image":
        loaded = image_model.load(path)
        flow = image_flow({loaded.kind: ByToolType(loaded)}, *ends)
    else:
        flow = life_flow(LifeRules(ByToolType(120.0), keep_retired, keep_readings=keep_retired), *ends)
    with recovery(state, name) as config:
        run_main(flow, recovery_config=config, **options)
    return {topic: [message.value for message in messages] for topic, messages in written.items()}


def run_recorded(version, name, model, inputs, state=None):
    messages = read_messages(version / "inputs" / f"{inputs}.zip")
    sources = [MemorySource(topic, messages.get(topic, ())) for topic in INPUTS[name]]
    return run(version, name, model, sources, state)


def run_model(version, model):
    return run_recorded(version, MODELS[model], model, model.partition("-")[0])


def resume(version, name, with_state=True):
    with tempfile.TemporaryDirectory() as state:
        if with_state:
            shutil.copytree(version / "state" / name, Path(state, name))
        return run_recorded(version, name, STATES[name], f"resume-{name}", Path(state))


def results(written):
    """What a consumer would keep, less what may differ: wording, pictures, and ids that hash floats."""
    kept = {}
    for topic, values in written.items():
        records = sorted(map(json.loads, values), key=lambda record: record.get("revision", 0))
        names = ("topic", "offset", "tool", "cut", "source", "kind", "inspection")
        by_name = {" ".join(str(r[name]) for name in names if name in r): r for r in records}
        loose = {"id", "cut_id", "point", "model_id", "notes", "cause", "reason", "overlay_jpeg", "outline"}
        loose.add("schema_version")
        if topic == "wear":  # the past's revisions depend on which topic is read first
            by_name |= {f"{r['tool']} now": {"highest_revision": r["revision"]} for r in records}
            loose.add("revision")
        kept[topic] = {name: {k: v for k, v in r.items() if k not in loose} for name, r in by_name.items()}
    return kept


def snapshots(version, name):
    """Each stateful step's newest pickles, by step id and key."""
    address = f"{(version / 'state' / name / 'part-0.sqlite3').resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        rows = database.execute("select step_id, state_key, ser_change from snaps order by snap_epoch")
        return {(step, key): blob for step, key, blob in rows}


def timeline(spool, controlled=True):
    """Through a station, which knows what the memory's file is called."""
    machine = Machine(control={"driver": "simulator"}) if controlled else Machine()
    return Station("mill-1", machine, spool, lambda topic, messages: None, EARLIEST_TIME).timeline


def tool_in_pocket(line, time, number):
    line.hear_control(ControlState(time, number))
    return line.at(time).tool
