"""cuts, inspections, events, alarms → wear, alerts. By itself: `python -m bytewax.run flows.life`."""

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.outputs import Sink

from connectors.memory import MemorySource
from connectors.topics.flow import FlowTopics
from operators import life, topics
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.records.results import CutRecord, InspectionRecord
from wearflow.settings import Settings, load_settings
from wearflow.settings.catalogue import LifeRules, life_rules


def life_flow(
    rules: LifeRules,
    cuts_in: Source[Message],
    inspections_in: Source[Message],
    events_in: Source[Message],
    wear_out: Sink[Message],
    alerts_out: Sink[Message],
    rejected_out: Sink[Message],
    alarms_in: Source[Message] | None = None,
) -> Dataflow:
    flow = Dataflow("life")
    cuts = topics.read("cuts", flow, cuts_in, CutRecord.model_validate_json)
    photos = topics.read("inspections", flow, inspections_in, InspectionRecord.model_validate_json)
    events = topics.read("events", flow, events_in, ToolEvent.model_validate_json)
    alarms = topics.read("alarms", flow, alarms_in or MemorySource("alarms", ()), Alarm.model_validate_json)
    placed = life.place_photos("photos", op.merge("stamped", photos.oks, alarms.oks), events.oks)
    kept = life.keep_records("records", rules, cuts.oks, placed.oks, events.oks)
    unwritten = topics.write("wear", kept.records, wear_out), topics.write("alerts", kept.alerts, alerts_out)
    refused = cuts.errs, photos.errs, events.errs, alarms.errs, placed.errs, kept.errs, *unwritten
    topics.write_rejected("rejected", rejected_out, *refused)
    return flow


def flow(settings: Settings | None = None) -> Dataflow:
    settings = settings or load_settings()
    plant = FlowTopics(settings, "life")
    inputs = plant.source("cuts", batch=256), plant.source("inspections"), plant.source("events")
    outputs = plant.sink("wear"), plant.sink("alerts"), plant.sink("rejected")
    return life_flow(life_rules(settings), *inputs, *outputs, plant.source("alarms"))
