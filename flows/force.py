"""samples → cuts and alarms. By itself: `python -m bytewax.run flows.force`."""

from datetime import timedelta
from functools import partial

from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.outputs import Sink

from connectors.learned_models import with_learned
from connectors.topics import open_topics
from connectors.topics.flow import FlowTopics
from operators import force, topics, tracking
from wearflow.force import model
from wearflow.force.own_functions import NONE, OwnFunctions, load_functions
from wearflow.force.resuming import EarlierCuts
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.records.results import CutRecord
from wearflow.settings import Settings, load_settings
from wearflow.settings.catalogue import (
    ByToolType,
    LifeRules,
    WatchRules,
    life_rules,
    load_models,
    watch_rules,
)


def force_flow(
    models: ByToolType[model.ForceModel],
    samples_in: Source[Message],
    events_in: Source[Message],
    cuts_out: Sink[Message],
    rejected_out: Sink[Message],
    keep_retired: timedelta = LifeRules.keep_retired,
    earlier_cuts: EarlierCuts | None = None,
    *,
    alarms_out: Sink[Message] | None = None,
    rules: WatchRules | None = None,
    own: OwnFunctions = NONE,
) -> Dataflow:
    flow = Dataflow("force")
    events = topics.read("events", flow, events_in, ToolEvent.model_validate_json)  # life reports bad ones
    rules = rules or WatchRules()
    measured = force.measure_cuts(flow, samples_in, events.oks, rules, own)
    cuts = tracking.resume("resume", measured.cuts, earlier_cuts) if earlier_cuts else measured.cuts
    judged = tracking.judge_cuts("judge", cuts, events.oks, models, rules)
    estimated = tracking.estimate_wear("estimate", judged.oks, events.oks, models, rules, keep_retired)
    unwritten = [topics.write("cuts", estimated.oks, cuts_out)]
    unwritten += [topics.write("alarms", measured.alarms, alarms_out)] if alarms_out else []
    refused = measured.errs, judged.errs, estimated.errs, *unwritten
    topics.write_rejected("rejected", rejected_out, *refused)
    return flow


def flow(settings: Settings | None = None) -> Dataflow:
    settings = settings or load_settings()
    models = load_models(settings, "force", model.load)
    own = load_functions(settings.own_features, live=True)
    model.require_own_features(models, own)
    plant, keep_retired = FlowTopics(settings, "force"), life_rules(settings).keep_retired
    if settings.learn:
        models = with_learned(models, open_topics(settings))
    inputs = plant.source("samples"), plant.source("events")
    earlier_cuts = partial(plant.read_records, "cuts", CutRecord)
    outputs, rules = (plant.sink("cuts"), plant.sink("rejected")), watch_rules(settings)
    alarms = plant.sink("alarms")
    return force_flow(
        models, *inputs, *outputs, keep_retired, earlier_cuts, alarms_out=alarms, rules=rules, own=own
    )
