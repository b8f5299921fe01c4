"""Between a topic's bytes and records."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Dataflow, Stream, operator
from bytewax.inputs import Source
from bytewax.outputs import Sink

from operators.backpressure import Throttled, hand_over
from operators.outcome import Outcome, Traced, X, try_flat_map
from wearflow import metrics
from wearflow.errors import InputError
from wearflow.records.message import MAX_MESSAGE_BYTES, Message, Rejection


@operator
def read(step_id: str, flow: Dataflow, source: Source[Message], decode: Callable[[bytes], X]) -> Outcome[X]:
    return opened(op.input("source", flow, source), source, decode)


def opened(messages: Stream[Message], source: Source[Message], decode: Callable[[bytes], X]) -> Outcome[X]:
    """The steps that follow a source."""
    if isinstance(source, Throttled):
        messages = hand_over("hand_over", messages, source)
    traced = op.map("trace", messages, lambda message: Traced(message, message.key, message.origin))
    return try_flat_map("decode", traced, partial(open_message, decode))


def open_message(decode: Callable[[bytes], Any], message: Message) -> list[Any]:
    if message.loss:
        raise InputError(message.loss)
    item = decode(message.value)
    message.check_time(getattr(item, "header", item).time)
    return [item]


@operator
def write(step_id: str, up: Stream[Traced[Any]], sink: Sink[Message]) -> Stream[Rejection]:
    """Writes records as JSON, keyed by tool. Returns those that no broker would take."""
    encoded = try_flat_map("encode", up, _encode)
    op.output("sink", op.map("untrace", encoded.oks, lambda traced: traced.item), sink)
    return encoded.errs


@operator
def write_rejected(step_id: str, sink: Sink[Message], *ups: Stream[Rejection]) -> None:
    op.output("sink", op.map("encode", op.merge("merge", *ups), _encode_rejection), sink)


def _encode_rejection(rejection: Rejection) -> Message:
    metrics.REJECTED.labels(rejection.topic).inc()
    return Message(rejection.key, rejection.model_dump_json().encode())


def _encode(record: Any) -> list[Message]:
    value = record.model_dump_json().encode()
    if len(value) > MAX_MESSAGE_BYTES:
        raise InputError(f"its result has {len(value)} bytes; the limit is {MAX_MESSAGE_BYTES}")
    return [Message(record.tool, value)]
