"""cuts → wear. On Kafka: `python -m bytewax.run flows.life`."""

from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.outputs import Sink

from connectors.kafka.cluster import ensure_topics
from connectors.kafka.sink import KafkaSink
from connectors.kafka.source import KafkaSource
from operators import life, topics
from wearflow.records.message import Message
from wearflow.records.results import CutRecord
from wearflow.settings import Settings, load_settings


def life_flow(cuts_in: Source[Message], wear_out: Sink[Message], rejected_out: Sink[Message]) -> Dataflow:
    flow = Dataflow("life")
    cuts = topics.read("cuts", flow, cuts_in, CutRecord.model_validate_json)
    records = life.keep_records("records", cuts.oks)
    unwritten = topics.write("wear", records.oks, wear_out)
    topics.write_rejected("rejected", rejected_out, cuts.errs, records.errs, unwritten)
    return flow


def flow(settings: Settings | None = None) -> Dataflow:
    kafka = (settings or load_settings()).kafka
    ensure_topics(kafka)
    return life_flow(KafkaSource(kafka, "cuts"), KafkaSink(kafka, "wear"), KafkaSink(kafka, "rejected"))
