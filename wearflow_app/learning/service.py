"""Follows the topics into the learner's store, and gives each type that has changed its turn."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

import psutil
from threadpoolctl import threadpool_limits

from connectors.learned_models import ModelFollower
from connectors.monitoring import serve_monitoring
from connectors.threads import run_restarting
from connectors.topics import Topics, TopicsError, open_topics
from connectors.topics.interface import accepted
from wearflow import metrics
from wearflow.errors import InputError
from wearflow.learning.describing import TypeSetup
from wearflow.learning.review import Review
from wearflow.learning.store import Input, Store
from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.learning import ModelRecord, model_message, type_message
from wearflow.records.results import CutRecord, InspectionRecord
from wearflow.settings import Settings
from wearflow.settings.catalogue import ByToolType, life_rules, load_models
from wearflow_app.service.process import only_one, wait_for

INPUTS: dict[str, type[Input | Heartbeat]] = {
    "cuts": CutRecord,
    "inspections": InspectionRecord,
    "events": ToolEvent,
    "heartbeats": Heartbeat,
}

QUIET_S = 2.0
"""A type waits until it has not changed for this long, as a reading and a retirement come together."""
_LONGEST_WAIT_S = 60.0
_THIN_EVERY_INPUTS = 20_000
_FORGET_EVERY_S = 600.0
_STALLED_S = 600.0  # on a busy host, a fit only gets what the flows leave

log = logging.getLogger("wearflow.learn")


class _BrokenOff(BaseException):
    """A review is given up. It is no `Exception`, which a fit would take for its own failure."""


def run_learning(settings: Settings, stop: threading.Event) -> None:
    """Runs until `stop` is set. With `learn = false` it idles, so that a stack may always hold it."""
    serve_monitoring(settings)
    if not settings.learn:
        log.warning("the settings have learn = false, so nothing will be learned")
        metrics.mark("learn", True)
        wait_for(stop)
        return
    psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if os.name == "nt" else 19)  # type: ignore[attr-defined]
    named = load_models(settings, "force", str)
    with _own_store(settings) as store, threadpool_limits(1):
        run_restarting("learn", partial(_learn, settings, named, store, stop), stop)


def _learn(settings: Settings, named: ByToolType[str], store: Store, stop: threading.Event) -> None:
    topics = open_topics(settings)
    with closing(Learner(settings, named, store, topics, stop)) as learner:
        log.info("learning from %s", topics.where)
        while not stop.is_set():
            learner.step()


@contextmanager
def _own_store(settings: Settings) -> Iterator[Store]:
    (folder := settings.state / "learn").mkdir(mode=0o700, parents=True, exist_ok=True)
    with only_one(settings.state, "learn", f"{folder} is in use by another `wearflow learn`"):
        try:
            store = Store(folder / "gathered.sqlite3")
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{folder} cannot be opened ({error}). If it is damaged, delete it: it is built again from "
                "the topics, and no model is lost"
            ) from None
        with closing(store):
            yield store


class Learner:
    """The clock decides only when a type has its turn."""

    def __init__(
        self, settings: Settings, named: ByToolType[str], store: Store, topics: Topics, stop: threading.Event
    ) -> None:
        self._settings, self._named, self._rules = settings, named, life_rules(settings)
        self._store, self._topics, self._stop = store, topics, stop
        self._inputs = topics.follower(list(INPUTS), store.position)
        self._models = ModelFollower(topics)
        self._due: dict[str, tuple[float, float]] = {}
        """By type, when it first and last changed since its turn. At the start, the settings may have."""
        self._make_due({*settings.tool_types, *store.tool_types()})
        self._behind_s: dict[str, float] = {}
        """Of the force flow, by its inputs."""
        self._unthinned, self._forget_at_s = 0, 0.0

    def close(self) -> None:
        self._inputs.close()
        self._models.close()

    @property
    def idle(self) -> bool:
        return self._inputs.caught_up and self._models.follower.caught_up and not self._due

    def step(self) -> None:
        """Reads what has come, and then gives at most one type its turn."""
        read = self._read()
        self._make_due(self._models.poll())
        for refusal in (self._inputs.denied | self._models.follower.denied).values():
            raise refusal
        if self._inputs.connected:
            metrics.mark_up("learn", _STALLED_S)
        if not (self._inputs.caught_up and self._models.follower.caught_up):
            return
        # Until the force flow has got to a reading's time, the reading would be put at too early a cut.
        now_s, lag_s = time.monotonic(), 2 * max(self._behind_s.values(), default=0.0)
        for name, (first_s, last_s) in self._due.items():
            quiet = not read and now_s - last_s >= QUIET_S + lag_s
            if quiet or now_s - first_s > _LONGEST_WAIT_S + lag_s:
                with suppress(_BrokenOff):
                    self._review(name)
                return
        if not self._due and now_s >= self._forget_at_s:
            self._store.forget_oldest()
            self._forget_at_s = now_s + _FORGET_EVERY_S

    def _make_due(self, tool_types: set[str]) -> None:
        now_s = time.monotonic()
        for name in sorted(tool_types):
            self._due[name] = self._due.get(name, (now_s,))[0], now_s

    def _read(self) -> bool:
        """For a second at the most. Whether more may be waiting."""
        until_s = time.monotonic() + 1.0
        while messages := self._inputs.poll_messages():
            records = [accepted(message, INPUTS[topic]) for topic, message in messages]
            beats = (record for record in records if isinstance(record, Heartbeat))
            self._behind_s |= {beat.source: beat.behind_s for beat in beats if beat.part == "force"}
            inputs = [record for record in records if record and not isinstance(record, Heartbeat)]
            self._make_due(self._store.take(inputs, self._inputs.position))
            self._unthinned += len(inputs)
            if self._unthinned >= _THIN_EVERY_INPUTS:
                self._store.thin()
                self._unthinned = 0
            if time.monotonic() > until_s:
                return True
        return False

    def _review(self, name: str) -> None:
        setup = TypeSetup(name, self._rules, bool(self._named.pick(name)), self._settings.own_features)
        review = Review(self._store, self._models.kept, setup, partial(datetime.now, UTC), self._go_on)
        try:
            for record in review.run(self._send_model):
                self._topics.send("types", type_message(record))
        except (TopicsError, sqlite3.Error):
            raise
        except Exception:  # first in line at every start, it would keep all other types from their turn
            log.exception("the tool type %r is passed over until it changes", name)
        del self._due[name]

    def _go_on(self, *_: int) -> None:
        metrics.mark_up("learn", _STALLED_S)
        if self._stop.is_set():
            raise _BrokenOff

    def _send_model(self, record: ModelRecord) -> None:
        changed = self._models.poll()
        self._make_due(changed)
        if (name := record.tool_type or "") in changed:  # someone went back during the fit
            raise _BrokenOff
        self._topics.send("models", model_message(record))
        if record.model:
            log.info("adopted the model %s for the tool type %r", record.model.id, name)
        else:
            log.warning("withdrew the model of the tool type %r", name)
