"""Telling one receiver of each alert and each stop, once."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from connectors.notify.outbox import Notice, OutboxState
from connectors.state_file import StateFile
from wearflow.errors import InputError
from wearflow.records.results import Alert
from wearflow.settings.notify import Notify
from wearflow_app.outputs import notices
from wearflow_app.outputs.present import Snapshot
from wearflow_app.status.pipeline import Trouble

STOPPED_S = 30.0
"""A trouble is told once it has lasted this long, so that a restart wakes nobody."""
QUIET_S, GATHER_S = 1.0, 10.0
"""Messages go once no more have come for the first, or after the second, so that a flood is seen whole."""
BURST, REFILL_S = 5, 60.0
"""This many messages may go at once, and then one in each such span. More become a summary."""
_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 30.0
_SAME_ALERT_S = 86_400.0  # an id that comes again after this long is a new alert, of a flow that began anew

log = logging.getLogger("wearflow.outputs")


class Notifier:
    """A notice is stored before it is sent, and struck off once the receiver has taken it."""

    def __init__(
        self,
        label: str,
        rules: Sequence[Notify],
        send: Callable[[str, str, bool], None],
        file: StateFile[OutboxState],
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self.label, self._rules, self._send, self._file, self._timer = label, rules, send, file, timer
        self._state = file.saved
        self._troubled_s: dict[str, float] = {}
        self._allowance, self._allowed_s = float(BURST), timer()
        self._due_s, self._latest_s = -math.inf, math.inf
        self._retry_at_s, self._retry_s = -math.inf, 0.0

    @property
    def healthy(self) -> bool:
        return not self._retry_s and not self._file.failing

    def step(self, snapshot: Snapshot, alerts: Sequence[tuple[Alert, float]]) -> None:
        """`alerts` are with their ages in seconds."""
        if new := [*self._new_alerts(alerts), *self._new_stops(snapshot)]:
            self._state = self._state.queued(new)
            self._latest_s = min(self._latest_s, self._timer() + GATHER_S)
            self._due_s = min(self._timer() + QUIET_S, self._latest_s)
        self._file.save(self._state)
        if self._state.waiting and self._timer() >= max(self._due_s, self._retry_at_s):
            self._deliver()

    def _new_alerts(self, alerts: Sequence[tuple[Alert, float]]) -> list[Notice]:
        known = self._state.known
        new = [
            alert
            for alert, age_s in alerts
            if any(
                r.wants(alert.kind, alert.machine) and age_s <= 60 * r.max_age_minutes for r in self._rules
            )
            and alert.time.timestamp() - known.get(alert.id, -math.inf) > _SAME_ALERT_S
        ]
        if new:
            self._state = replace(self._state, known=known | {a.id: a.time.timestamp() for a in new})
        return [notices.alert_notice(alert) for alert in sorted(new, key=lambda alert: alert.time)]

    def _new_stops(self, snapshot: Snapshot) -> list[Notice]:
        troubles, now_s, now = self._troubles(snapshot), self._timer(), datetime.now(UTC)
        certain = {key: t for key, t in troubles.items() if t.cause not in ("awaited", "catching_up")}
        self._troubled_s = {key: self._troubled_s.get(key, now_s) for key in certain}
        told = self._state.stopped
        begun = [key for key in certain if key not in told and now_s - self._troubled_s[key] >= STOPPED_S]
        ended = [key for key in told if key not in troubles and snapshot.link == "live"]
        if begun or ended:
            lasting = {key: name for key, name in told.items() if key not in ended}
            stopped = lasting | {key: notices.stopped_name(certain[key]) for key in begun}
            self._state = replace(self._state, stopped=stopped)
        return [
            *(notices.stop_notice(certain[key], now) for key in begun),
            *(notices.resumed_notice(told[key], now) for key in ended),
        ]

    def _troubles(self, snapshot: Snapshot) -> dict[str, Trouble]:
        """Those that keep this receiver's machines from being counted, by the part that has them."""
        rules = [rule for rule in self._rules if "stopped" in rule.kinds]
        machines = dict.fromkeys(m for rule in rules for m in rule.machines or snapshot.troubles)
        found = (t for machine in machines for t in snapshot.troubles.get(machine, snapshot.troubles[None]))
        return {f"{trouble.part}/{trouble.machine or ''}": trouble for trouble in found}

    def _deliver(self) -> None:
        now_s, state = self._timer(), self._state
        self._allowance = min(self._allowance + (now_s - self._allowed_s) / REFILL_S, BURST)
        self._allowed_s = now_s
        if self._allowance < 1:
            return
        count = len(state.waiting) if len(state.waiting) > self._allowance else 1
        notice = notices.summary(state.waiting, state.overflow) if count > 1 else state.waiting[0]
        try:
            self._send(f"wearflow: {notice.title}", notice.text, notice.good_news)
        except InputError as error:
            if not self._retry_s:
                log.error("%s failed, and will be tried again: %s", self.label, error)
            self._retry_s = min(2 * self._retry_s or _FIRST_RETRY_S, _LONGEST_RETRY_S)
            self._retry_at_s = self._timer() + self._retry_s
            return
        self._state = replace(state, waiting=state.waiting[count:], overflow={})
        self._file.save(self._state)
        self._allowance, self._retry_s, self._latest_s = self._allowance - 1, 0.0, math.inf
        log.info("%s was sent: %s", self.label, notice.title)
