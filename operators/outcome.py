"""How a step fails: a bad message becomes data on a second stream, and the flow lives on."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from wearflow import metrics
from wearflow.errors import explain
from wearflow.records.message import Origin, Refusal, Rejection, reject

X = TypeVar("X")
Y = TypeVar("Y")

log = logging.getLogger("wearflow")


@dataclass(frozen=True, slots=True)
class Traced(Generic[X]):
    """An item with the message that it came from, so that any later step can say what it refused."""

    item: X
    key: str
    origin: Origin


@dataclass(frozen=True)
class Outcome(Generic[X]):
    oks: Stream[Traced[X]]
    errs: Stream[Rejection]


_timer = cache(metrics.STEP.labels)


def attempt(
    step_id: str, work: Callable[[X], Iterable[Y | Refusal]], traced: Traced[X]
) -> list[Traced[Y] | Rejection]:
    started_s = time.perf_counter()
    try:
        return [
            reject(traced.origin, traced.key, result.reason)
            if isinstance(result, Refusal)
            else Traced(result, traced.key, traced.origin)
            for result in work(traced.item)
        ]
    except ValueError as error:
        return [reject(traced.origin, traced.key, explain(error))]
    except Exception as error:  # our own fault; a crash would meet the same message at every restart
        log.exception("could not process the message at %s", traced.origin)
        return [reject(traced.origin, traced.key, f"internal error: {error!r}")]
    finally:
        _timer(step_id).observe(time.perf_counter() - started_s)


@operator
def split(step_id: str, up: Stream[Any]) -> Outcome[Any]:
    """Parts the results of `attempt`."""
    parts = op.branch("rejected", up, lambda item: isinstance(item, Rejection))
    return Outcome(parts.falses, parts.trues)


@operator
def try_flat_map(step_id: str, up: Stream[Traced[X]], work: Callable[[X], Iterable[Y]]) -> Outcome[Y]:
    return split("split", op.flat_map("attempt", up, lambda traced: attempt(step_id, work, traced)))
