"""frames → inspections. By itself: `python -m bytewax.run flows.image`."""

from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.outputs import Sink

from connectors.topics.flow import FlowTopics
from operators import image, topics
from wearflow.records.frames import decode_part
from wearflow.records.message import Message
from wearflow.settings import Settings, load_settings
from wearflow.settings.catalogue import load_models
from wearflow.vision import model


def image_flow(
    models: image.ImageModels,
    frames_in: Source[Message],
    inspections_out: Sink[Message],
    rejected_out: Sink[Message],
) -> Dataflow:
    flow = Dataflow("image")
    parts = topics.read("frames", flow, frames_in, decode_part)
    frames = image.assemble("assemble", parts.oks)
    inspected = image.inspect("inspect", frames.oks, models)
    records = image.summarise("summarise", inspected.oks)
    unwritten = topics.write("inspections", records.oks, inspections_out)
    topics.write_rejected(
        "rejected", rejected_out, parts.errs, frames.errs, inspected.errs, records.errs, unwritten
    )
    return flow


def flow(settings: Settings | None = None) -> Dataflow:
    settings = settings or load_settings()
    models = {kind: load_models(settings, kind, model.load) for kind in model.KINDS}
    plant = FlowTopics(settings, "image")
    frames = plant.source("frames", batch=1)  # a decoded photo is large
    return image_flow(models, frames, plant.sink("inspections"), plant.sink("rejected"))
