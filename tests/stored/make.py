"""Makes one version's fixtures, all from simulated data: `python -m tests.stored.make v2`.

Add a version when a stored form changes. A released version is never made again.
"""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest import mock

import click
import numpy as np
from bytewax.testing import TestingSource

from connectors.acquire.spool import Spool
from connectors.notify.outbox import Notice, OutboxState, open_outbox
from connectors.simulator.files import write_force_dataset, write_image_dataset
from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.photos import render_insert_edge, render_microtool
from tests.stored import running
from tests.stored.running import INPUTS, MODELS, START, STATES
from wearflow.datasets.images import open_image_dataset
from wearflow.force import model as force_model
from wearflow.force.histories import load_histories
from wearflow.force.windows import measure_cuts
from wearflow.recordings.photo import encode_png
from wearflow.records import frames
from wearflow.records.alarms import Alarm
from wearflow.records.condition import Evidence, Trace
from wearflow.records.events import Capture, ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.learning import ModelRecord, TypeRecord
from wearflow.records.message import Message
from wearflow.records.samples import ChunkHeader, SampleChunk, decode_samples, encode_samples
from wearflow.vision import model as image_model
from wearflow.vision.papers import inserts as insert_paper

PROCESS = Process(sample_rate_hz=2500, cut_s=0.8, life_cuts=12)  # slow and short, to keep the files small
CHUNK = 250
TOOL = SimulatedTool("unseen", PROCESS, 7)
MODEL = ModelRecord(tool_type="ball6", revision=1, time=START, place=0)
TYPE = TypeRecord(tool_type="ball6", time=START, basis="nothing", has="", quality="", needs="")
OUTBOX = OutboxState({"an-alert": 1.0}, {"force": "the force flow"}, (Notice("Tool broken", "seen"),))
TRACE = Trace(channel="Fx", along="seconds", at=(0.1, 0.2), level=(9, 1), low=(6, 6), high=(12, 12))
ALARM = Alarm(
    id="a",
    tool="seen",
    machine="seen-mill",
    time=START,
    cut_time=START,
    cause="It left its band.",
    evidence=Evidence(operation="1", channels=("Fx",), trace=TRACE),
)


def train_models(out, scratch, insert_model):
    tools = [SimulatedTool(f"sim-{n}", PROCESS, n) for n in range(4)]
    write_force_dataset(scratch / "force", PROCESS, tools, lambda done, total: None)
    for method in ("default", "m2hmm-snph"):
        trained = force_model.train(load_histories(scratch / "force"), method)
        force_model.save(trained, out / f"force-{method}.model")
    write_image_dataset(scratch / "insert", render_insert_edge, 3, 0)
    write_image_dataset(scratch / "microtool", render_microtool, 2, 0)
    inserts, microtools = (open_image_dataset(scratch / kind) for kind in image_model.KINDS)
    default = image_model.load(insert_model) if insert_model else image_model.train(inserts, "insert")
    image_model.save(default, out / "insert-default.model")
    paper = replace(default, method="late-fusion", classifier=insert_paper.train(inserts, "late-fusion"))
    image_model.save(paper, out / "insert-late-fusion.model")
    unclassed = [replace(example, wear_class=None) for example in microtools]
    image_model.save(image_model.train(unclassed, "microtool", "otsu"), out / "microtool-otsu.model")


def chunks(name, stretches):
    """One machine's stream, from pairs of a signal and what its headers say."""
    values, first = [], 0
    for signal, fields in stretches:
        for at in range(0, signal.shape[1], CHUNK):
            header = ChunkHeader(
                machine=f"{name}-mill",
                stream="s",
                tool=name,
                first_sample=first + at,
                time=START + timedelta(seconds=(first + at) / PROCESS.sample_rate_hz),
                sample_rate_hz=PROCESS.sample_rate_hz,
                channels=PROCESS.channels,
                conditions=PROCESS.conditions,
                flutes=PROCESS.flutes,
                end_of_cut="cut" in fields and at + CHUNK >= signal.shape[1],
                **fields,
            )
            values.append(encode_samples(SampleChunk(header, signal[:, at : at + CHUNK])))
        first += signal.shape[1]
    return values


def numbered(name, cuts):
    return chunks(name, [(TOOL.cut_signal(cut), {"cut": cut}) for cut in cuts])


def measured(name, cuts):
    return list(map(encode_samples, measure_cuts(map(decode_samples, numbered(name, cuts)))))


def frame(kind, vb_um, parts=1):
    shot = {"insert": render_insert_edge, "microtool": render_microtool}[kind](vb_um, vb_um)
    file, time = encode_png(shot.photo), START + timedelta(seconds=vb_um / 40)
    stamp = frames.FrameStamp(
        tool="seen", kind=kind, time=time, inspection=f"at-{vb_um}", pixel_size_um=shot.pixel_size_um
    )
    with mock.patch.object(frames, "PART_BYTES", len(file) // parts + 1):
        return list(frames.encode_frame(stamp, file))


def event(kind, tool, seconds, **fields):
    time = START + timedelta(seconds=seconds)
    return ToolEvent(kind=kind, tool=tool, time=time, **fields).model_dump_json().encode()


def renamed(value, tool):
    return json.dumps({**json.loads(value), "tool": tool}).encode()


def write_messages(path, by_topic):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for topic, values in by_topic.items():
            for number, value in enumerate(values):
                archive.writestr(zipfile.ZipInfo(f"{topic}/{number}"), value, zipfile.ZIP_DEFLATED)


def crash(out, name, before, last, after):
    """Stops a flow just after `last`. The pause before that lets retired tools become tombstones."""

    def source(topic):
        early, late = ([Message("key", value) for value in part.get(topic, ())] for part in (before, last))
        pauses = [TestingSource.PAUSE(timedelta(seconds=seconds)) for seconds in (2, 0.05)]
        ending = [pauses[0], *late, pauses[1], TestingSource.ABORT()] if topic in last else []
        return TestingSource([*early, *ending], 64 if topic == "cuts" else 1)  # all before the pause

    state, sources = out / "state", map(source, INPUTS[name])
    running.run(out, name, STATES[name], sources, state, timedelta(seconds=0.2), epoch_interval=timedelta(0))
    (state / f"{name}.lock").unlink(missing_ok=True)
    with closing(sqlite3.connect(state / name / "part-0.sqlite3")) as database:
        database.execute("vacuum")
    write_messages(out / "inputs" / f"resume-{name}.zip", after)


def crash_force(out):
    passes = np.hstack([*map(TOOL.pass_signal, (1, 2, 3)), TOOL.air_signal(4)])
    gated = [
        (signal, {"cutting": cutting})
        for cut in (1, 2)
        for signal, cutting in ((TOOL.air_signal(cut), False), (TOOL.cut_signal(cut), True))
    ]
    streams = [  # each with the number of its chunks that come after the crash
        (numbered("numbered", range(1, 8)), 4),
        (chunks("found", [(passes, {}), (TOOL.air_signal(4), {})]), 13),
        (chunks("gated", [*gated, (TOOL.air_signal(3)[:, :CHUNK], {"cutting": False})]), 5),
    ]
    first, second, third, fourth = measured("late", range(1, 5))
    early = [value for values, left in streams for value in values[:-left]]
    rest = [value for values, left in streams for value in values[-left - 1 :]]  # one comes twice
    before = {"samples": [*early, first, third], "events": [event("retired", "gone", 60)]}
    crash(out, "force", before, {"samples": [second]}, {"samples": [*rest, fourth, renamed(first, "gone")]})


def long_life(cut, count):
    """One cut again and again, as a tool with enough of them to have a shelf."""
    for n in range(1, count + 1):
        own = {"tool": "long", "id": f"long-{n}", "cut_id": f"long-{n}", "cut": n, "revision": n}
        time = (START + timedelta(seconds=n)).isoformat()
        yield json.dumps({**json.loads(cut), **own, "machine": "long-mill", "time": time}).encode()


def crash_life(out, cuts, inspections):
    *long, next_cut = long_life(cuts[0], 41)
    before = {
        "cuts": [*cuts[:-2], *long],
        "inspections": inspections[:1],
        "events": [event("mounted", "seen", 0, machine="seen-mill"), event("retired", "gone", 60)],
    }
    last = {
        "events": [event("reading", "long", 40.5, vb_um=30), event("reading", "seen", 60, cut=3, vb_um=75)]
    }
    crash(out, "life", before, last, {"cuts": [*cuts[-3:], renamed(cuts[0], "gone"), next_cut]})


def write_acquired(spool, records):
    with closing(Spool(spool, 10**8)) as queue:
        queue.put("events", [Message("seen", records["events.json"])])
        queue.put("samples", [Message("seen-mill", records["samples.bin"])] * 2)
        queue.put("frames", [Message("seen", records["frames.bin"])])
    (spool / "queue.lock").unlink(missing_ok=True)
    line, times = running.timeline(spool), [START + timedelta(seconds=10 * n) for n in range(4)]
    running.tool_in_pocket(line, times[0], "5")
    line.hear_event(ToolEvent(kind="retired", tool="mill-1-T5", time=times[1]))
    running.tool_in_pocket(line, times[2], "6")
    line.hear_event(ToolEvent(kind="mounted", tool="blue", machine="mill-1", time=times[3]))


def write_fixtures(out, scratch, insert_model):
    train_models(out / "models", scratch, insert_model)
    samples, parts = numbered("seen", (1, 2, 3, 4, 5, 6, 9, 12)), frame("insert", 150, parts=3)
    write_messages(out / "inputs/force.zip", {"samples": samples})
    write_messages(out / "inputs/insert.zip", {"frames": frame("insert", 60) + frame("insert", 260)})
    write_messages(out / "inputs/microtool.zip", {"frames": frame("microtool", 180)})
    written = {model: running.run_model(out, model) for model in MODELS}
    cuts, inspections = written["force-default"]["cuts"], written["insert-default"]["inspections"]
    crash_force(out)
    done = frame("insert", 60)
    crash(out, "image", {"frames": done}, {"frames": parts[::2]}, {"frames": [*done, parts[1]]})
    crash_life(out, cuts, inspections)
    written |= {f"resume-{name}": running.resume(out, name) for name in STATES}
    life = written["resume-life"]
    records = {
        "samples.bin": samples[0],
        "samples.json": measured("seen", [1])[0],
        "frames.bin": parts[0],
        "inspections.json": inspections[0],
        "cuts.json": cuts[-1],
        "events.json": event("reading", "seen", 60, cut=3, vb_um=75),
        "commands.json": Capture(machine="seen-mill", time=START).model_dump_json().encode(),
        "alarms.json": ALARM.model_dump_json().encode(),
        "heartbeats.json": Heartbeat(part="force", source="samples/0", time=START).model_dump_json().encode(),
        "models.json": MODEL.model_dump_json().encode(),
        "types.json": TYPE.model_dump_json().encode(),
        **{f"{topic}.json": values[-1] for topic, values in life.items()},
    }
    expected = {f"{name}.json": json.dumps(running.results(w)).encode() for name, w in written.items()}
    for folder, files in {"records": records, "expected": expected}.items():
        (out / folder).mkdir()
        for name, content in files.items():
            (out / folder / name).write_bytes(content)
    write_acquired(out / "spool", records)
    open_outbox(out / "outbox.json").save(OUTBOX)


@click.command(help=__doc__)
@click.argument("version")
@click.option("--overwrite", is_flag=True, help="Only for a version that was never released.")
@click.option(
    "--insert-model",
    type=click.Path(exists=True, path_type=Path),
    help="A default model of simulated inserts, to save the slowest training.",
)
def main(version, overwrite, insert_model):
    if not (version.startswith("v") and version[1:].isdigit()):
        raise click.UsageError("a version is named like v2")
    folder = running.HERE / version
    if folder.exists() and not overwrite:
        raise click.ClickException(f"{folder} exists, and later releases must open it; name a new version")
    with tempfile.TemporaryDirectory() as scratch:
        write_fixtures(Path(scratch, "out"), Path(scratch), insert_model)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(Path(scratch, "out"), folder)


if __name__ == "__main__":
    main()
