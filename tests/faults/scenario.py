"""One seeded shift in a simulated shop, and the results that it must give whatever goes wrong."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import cv2
from bytewax.testing import TestingSink, TestingSource, run_main

from connectors.datasets import sample_message
from connectors.simulator.milling import Process, SimulatedTool
from connectors.simulator.photos import render_microtool
from flows.force import force_flow
from flows.image import image_flow
from flows.life import life_flow
from wearflow.force import model as force_model
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.frames import FrameStamp, encode_frame
from wearflow.records.message import Message
from wearflow.records.samples import ChunkHeader, MeasuredCut, SampleChunk
from wearflow.settings.catalogue import ByToolType, LifeRules
from wearflow.vision import model as image_model

START = datetime(2026, 3, 2, 6, tzinfo=UTC)
PROCESS = Process(life_cuts=20)
CHUNK_SAMPLES = 1000
# Each machine's tools and their cuts. Only mill-1 numbers its cuts; the others' are found in the signal.
JOBS = {
    "mill-1": [("mover", range(1, 7)), ("late", range(1, 11))],
    "mill-2": [("retiree", range(1, 9)), ("mover", range(7, 15))],
    "mill-3": [("steady", range(1, 17))],
}
CUTS = {"mover": 14, "late": 10, "retiree": 8, "steady": 16}
PHOTOS = 24
LIMIT_UM = 90.0  # so low that alerts come all through the shift


def script():
    """Topics and messages, in the order of their times."""
    timed = [entry for machine in JOBS for entry in _shift(machine)]
    return [(topic, message) for _, topic, message in sorted(timed, key=lambda entry: entry[0])]


def _shift(machine):
    sample = 0

    def now():
        return START + timedelta(seconds=sample / PROCESS.sample_rate_hz)

    def event(kind, tool, **fields):
        return now(), "events", record_message(ToolEvent(kind=kind, tool=tool.name, time=now(), **fields))

    def chunks(tool, signal, **fields):
        nonlocal sample
        for at in range(0, signal.shape[1], CHUNK_SAMPLES):
            header = ChunkHeader(
                machine=machine,
                stream="shift",
                tool=tool.name,
                conditions=PROCESS.conditions,
                flutes=PROCESS.flutes,
                sample_rate_hz=PROCESS.sample_rate_hz,
                channels=PROCESS.channels,
                first_sample=sample,
                time=now(),
                end_of_cut="cut" in fields and at + CHUNK_SAMPLES >= signal.shape[1],
                **fields,
            )
            yield now(), "samples", sample_message(SampleChunk(header, signal[:, at : at + CHUNK_SAMPLES]))
            sample += CHUNK_SAMPLES

    for name, cuts in JOBS[machine]:
        tool = SimulatedTool(name, PROCESS, seed=100 + list(CUTS).index(name))
        yield event("mounted", tool, machine=machine)
        for cut in cuts:
            if machine == "mill-1":
                yield from chunks(tool, tool.cut_signal(cut), cut=cut)
                sample += round(PROCESS.air_s * PROCESS.sample_rate_hz)
            else:
                yield from chunks(tool, tool.pass_signal(cut))
            if cut % 2 == 0:
                yield from ((now(), "frames", Message(name, part)) for part in _photo(tool, cut, now()))
            if cut % 5 == 0:  # at cut 10, of a cut that is some way back
                read = 7 if cut == 10 else cut
                yield event("reading", tool, vb_um=tool.wear_um(read).max(), cut=7 if cut == 10 else None)
        if machine != "mill-1":
            for _ in range(4):  # enough air to end the last cut
                yield from chunks(tool, tool.air_signal(cuts[-1] + 1))
        if name in ("retiree", "steady"):
            yield event("retired", tool)


def _photo(tool, cut, time):
    render = render_microtool(tool.wear_um(cut).max(), seed=tool.seed + cut)
    in_parts = cut == 8  # as a colour BMP, it is over one message's size
    picture = cv2.cvtColor(render.photo, cv2.COLOR_GRAY2BGR) if in_parts else render.photo
    stamp = FrameStamp(
        tool=tool.name,
        kind="microtool",
        time=time,
        cut=cut if cut % 4 else None,
        inspection=f"after-{cut}",
        pixel_size_um=render.pixel_size_um,
    )
    parts = list(encode_frame(stamp, cv2.imencode(".bmp" if in_parts else ".png", picture)[1].tobytes()))
    assert (len(parts) > 1) == in_parts
    return parts


def undisturbed(messages, force_path, image_path):
    """What each output topic gets from the three flows in one process, with no broker and no restart."""
    topics = defaultdict(list)
    for topic, message in messages:
        topics[topic].append(message)

    def ends(inputs, outputs):
        sources = [TestingSource(topics[name]) for name in inputs.split()]
        return *sources, *(TestingSink(topics[name]) for name in outputs.split())

    run_main(force_flow(ByToolType(force_model.load(force_path)), *ends("samples events", "cuts rejected")))
    models = {"microtool": ByToolType(image_model.load(image_path))}
    run_main(image_flow(models, *ends("frames", "inspections rejected")))
    run_main(
        life_flow(LifeRules(ByToolType(LIMIT_UM)), *ends("cuts inspections events", "wear alerts rejected"))
    )
    outputs = ("cuts", "inspections", "wear", "alerts", "rejected")
    return {name: [json.loads(message.value) for message in topics[name]] for name in outputs}


def results(records):
    """What a consumer makes of the topics: each cut, each inspection, and each tool's present record."""

    def highest(topic, key):
        return {record[key]: record for record in sorted(records[topic], key=lambda r: r["revision"])}

    # A revision leaves out what was measured, which stands in the cut's first record.
    measured = {
        cut["cut_id"]: {name: cut[name] for name in MeasuredCut.model_fields.keys() & cut.keys() - {"cut"}}
        for cut in records["cuts"]
        if cut["features"]
    }
    cuts = {id: cut | measured.get(id, {}) | {"id": None} for id, cut in highest("cuts", "cut_id").items()}
    return {
        **{("cut", cut["tool"], cut["cut"], id): cut for id, cut in cuts.items()},
        **{("photo", photo["tool"], photo["id"]): photo for photo in records["inspections"]},
        **{("tool", tool): record for tool, record in highest("wear", "tool").items()},
    }


def differences(found, expected):
    """By result, the fields that differ."""
    return {
        key: [name for name in expected[key] if found[key][name] != expected[key][name]]
        if key in found and key in expected
        else ("missing" if key in expected else "unexpected")
        for key in found.keys() | expected.keys()
        if found.get(key) != expected.get(key)
    }
