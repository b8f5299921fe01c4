"""samples → cuts. On Kafka: `python -m bytewax.run flows.force`."""

from datetime import timedelta
from functools import partial

from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.outputs import Sink

from connectors.kafka.history import read_records
from connectors.kafka.plant import Topics
from operators import force, topics
from wearflow.force import model
from wearflow.force.resuming import EarlierCuts
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.records.results import CutRecord
from wearflow.records.samples import decode_samples
from wearflow.settings import Settings, load_settings
from wearflow.settings.catalogue import ByToolType, LifeRules, life_rules, load_models


def force_flow(
    models: ByToolType[model.ForceModel],
    samples_in: Source[Message],
    events_in: Source[Message],
    cuts_out: Sink[Message],
    rejected_out: Sink[Message],
    keep_retired: timedelta = LifeRules.keep_retired,
    earlier_cuts: EarlierCuts | None = None,
) -> Dataflow:
    flow = Dataflow("force")
    chunks = topics.read("samples", flow, samples_in, decode_samples)
    events = topics.read("events", flow, events_in, ToolEvent.model_validate_json)  # life reports bad ones
    measured = force.measure_cuts("measure", chunks.oks)
    cuts = force.resume("resume", measured.oks, earlier_cuts) if earlier_cuts else measured.oks
    judged = force.judge_cuts("judge", cuts, events.oks, models)
    estimated = force.estimate_wear("estimate", judged.oks, events.oks, models, keep_retired)
    unwritten = topics.write("cuts", estimated.oks, cuts_out)
    refused = chunks.errs, measured.errs, judged.errs, estimated.errs, unwritten
    topics.write_rejected("rejected", rejected_out, *refused)
    return flow


def flow(settings: Settings | None = None) -> Dataflow:
    settings = settings or load_settings()
    models = load_models(settings, "force", model.load)
    kafka, keep_retired = Topics(settings, "force"), life_rules(settings).keep_retired
    inputs = kafka.source("samples"), kafka.source("events")
    earlier_cuts = partial(read_records, settings.kafka, "cuts", CutRecord)
    return force_flow(models, *inputs, kafka.sink("cuts"), kafka.sink("rejected"), keep_retired, earlier_cuts)
