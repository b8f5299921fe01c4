"""From the spool to Kafka.

A producer writes each partition without gaps, and stops at its first failure. The next one starts from the
oldest parcel that was not confirmed.
"""

import contextlib
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial

from confluent_kafka import KafkaError, KafkaException

from connectors.acquire.forwarder import AWAY_S, STALLED_S, TICK_S, Forwarder
from connectors.acquire.spool import Parcel, Spool
from connectors.kafka.cluster import ensure_topics, failure, producer
from connectors.topics import TopicsError
from connectors.topics.catalogue import topic_name
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

_PRODUCER = {
    "socket.nagle.disable": True,
    "reconnect.backoff.max.ms": 500,
    "log_level": 0,  # or it logs every attempt to connect
}
# The order rests on these, so kafka.properties cannot change them.
_IN_ORDER = {"enable.gapless.guarantee": True, "message.timeout.ms": 0}
_NEVER_TAKEN = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE, KafkaError.INVALID_RECORD)
_BATCH_BYTES = 8_000_000


class _Refused(TopicsError):
    """The broker is there, but will never take what was sent."""


class _Link:
    """One producer, up to its first failure."""

    def __init__(self, kafka: KafkaSettings) -> None:
        # The callbacks hold these lists and not the link, so that a dropped link is freed at once.
        self.failures: list[tuple[str, KafkaError]] = []  # each with its topic, if it has one
        self.notices: list[KafkaError] = []
        self.producer = producer(kafka, _PRODUCER, {**_IN_ORDER, "error_cb": self.notices.append})
        self.topics: set[str] = set()
        """Those that are known to exist."""

    def poll(self, timeout_s: float) -> list[KafkaError]:
        """The client's notices since the last call."""
        try:
            self.producer.poll(timeout_s)
        except KafkaException as error:
            self.failures.append(("", error.args[0]))
        notices, self.notices[:] = self.notices[:], []
        return notices

    def check(self, timeout_s: float) -> None:
        notices = self.poll(timeout_s)
        if self.failures:
            self.abandon()  # brings in the reports that say why
            for _, error in self.failures:
                if error.code() in _NEVER_TAKEN:
                    raise _Refused(f"{error.str()}; see `wearflow check`")
            # The client's own codes are negative, and mostly follow from a refusal by the broker.
            name, error = max(self.failures, key=lambda failed: (failed[1].code() > 0, bool(failed[0])))
            raise failure(name or "producer", name, "Write", error)
        if any(notice.code() == KafkaError._ALL_BROKERS_DOWN for notice in notices):
            raise TopicsError("the connection was lost")

    def abandon(self) -> None:
        self.producer.purge()
        for _ in range(10):
            self.poll(0.01)
            if not len(self.producer):
                return


def _report(
    failures: list[tuple[str, KafkaError]],
    name: str,
    confirmed: list[int],
    index: int,
    error: KafkaError | None,
    _message: object,
) -> None:
    if error is None:
        confirmed[index] += 1
    else:
        failures.append((name, error))


class KafkaForwarder(Forwarder):
    def __init__(self, kafka: KafkaSettings, where: str, spool: Spool, stop: threading.Event) -> None:
        super().__init__(where, spool, stop)
        self._kafka = kafka
        # The broker refuses a whole request for one message's sake. Up to this parcel, they go singly.
        self._singly_until = -1
        self._passed = (-1, 0)  # a parcel that goes singly, and how many of its messages are dealt with

    def _serve(self) -> None:
        link = _Link(self._kafka)
        try:
            self._connect(link)
            while True:
                parcels = self._spool.oldest(_BATCH_BYTES, TICK_S)
                if topics := {parcel.topic for parcel in parcels} - link.topics:
                    self._ensure(link, topics)
                if parcels and parcels[0].number <= self._singly_until:
                    self._send_singly(link, parcels[0])
                elif parcels:
                    self._send_together(link, parcels)
                self._check_stop()
                link.check(0)
                self._note_delivering()
        except _Refused:
            return
        finally:
            link.abandon()

    def _connect(self, link: _Link) -> None:
        started_s, cause = time.monotonic(), "no answer"
        while True:
            self._check_stop()
            with contextlib.suppress(KafkaException):
                link.producer.list_topics(timeout=min(0.25 + (time.monotonic() - started_s) / 10, 1.0))
                break
            for notice in link.poll(TICK_S):
                if notice.code() != KafkaError._ALL_BROKERS_DOWN:
                    cause = notice.str()
            if link.failures:
                link.check(0)
            if time.monotonic() - started_s > AWAY_S:
                self._note_away(cause)
        link.poll(0)  # notices from before the broker answered

    def _ensure(self, link: _Link, topics: set[str]) -> None:
        # In a thread, because a broker that goes just now would hold up a stop for many seconds.
        ensured: Future[None] = Future()
        threading.Thread(target=self._ensure_topics, args=(topics, ensured), daemon=True).start()
        while not wait([ensured], TICK_S).done:
            self._check_stop()
        ensured.result()
        link.topics |= topics

    def _ensure_topics(self, topics: set[str], ensured: Future[None]) -> None:
        try:
            ensured.set_result(ensure_topics(self._kafka, topics))  # type: ignore[func-returns-value]
        except Exception as error:
            ensured.set_exception(error if isinstance(error, TopicsError) else TopicsError(str(error)))

    def _send_together(self, link: _Link, parcels: list[Parcel]) -> None:
        confirmed = [0] * len(parcels)
        try:
            self._send(link, [(parcel.topic, parcel.messages) for parcel in parcels], confirmed)
        except _Refused:
            self._singly_until = parcels[-1].number
            raise
        finally:
            for parcel, count in zip(parcels, confirmed, strict=True):
                if count == len(parcel.messages):
                    self._spool.remove(parcel)

    def _send_singly(self, link: _Link, parcel: Parcel) -> None:
        first = self._passed[1] if self._passed[0] == parcel.number else 0
        for index in range(first, len(parcel.messages)):
            try:
                self._send(link, [(parcel.topic, [parcel.messages[index]])], [0])
            except _Refused as refusal:
                self._passed = (parcel.number, index + 1)
                self._spool.count_loss(1, f"{parcel.topic}: Kafka will never take them ({refusal})")
                raise
            self._passed = (parcel.number, index + 1)
        self._spool.remove(parcel)

    def _send(self, link: _Link, groups: list[tuple[str, Sequence[Message]]], confirmed: list[int]) -> None:
        """Counts each group's confirmed messages in `confirmed`, and returns when that is all of them."""
        for index, (topic, messages) in enumerate(groups):
            name = topic_name(self._kafka, topic)
            report = partial(_report, link.failures, name, confirmed, index)
            for message in messages:
                try:
                    try:
                        link.producer.produce(name, message.value, message.key, on_delivery=report)
                    except BufferError:
                        self._await_reports(link)
                        link.producer.produce(name, message.value, message.key, on_delivery=report)
                except BufferError:
                    raise _Refused("larger than queue.buffering.max.kbytes") from None
                except KafkaException as error:
                    link.failures.append((name, error.args[0]))
                    link.check(0)
        self._await_reports(link)

    def _await_reports(self, link: _Link) -> None:
        waiting, heard_s = len(link.producer), time.monotonic()
        while waiting:
            link.check(TICK_S)
            self._check_stop()
            if (left := len(link.producer)) < waiting:
                heard_s = time.monotonic()
            elif time.monotonic() - heard_s > STALLED_S:
                raise TopicsError(f"nothing was confirmed for {STALLED_S:g} s")
            waiting = left
