"""Which alerts go out. A record is folded again after a late input, but no alert may be sent twice."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from wearflow.life.alerts import Raised
from wearflow.life.inputs import AlarmFacts, LifeEntry, read_entry
from wearflow.life.record import Step
from wearflow.records.base import derive_id
from wearflow.records.condition import Evidence
from wearflow.records.results import Alert, WearRecord
from wearflow.storage.ledger import Folded

_RAISERS_KEPT = 50


class AlertSender:
    """Most kinds are counted: an episode is new if there are more than people were told of.

    Breaks are told apart by where they were seen, since their two witnesses arrive in any order.
    """

    def __init__(
        self, sent: Mapping[str, int], raisers: Sequence[tuple[str, str]], covered: Mapping[str, Alert]
    ) -> None:
        self.sent, self.raisers, self.covered = Counter(sent), list(raisers), dict(covered)
        self._told: Counter[str] = Counter()
        self._witnesses: dict[int, str] = {}
        """For each break that has had its alert, the point that raised that."""

    def begin(self, counts: Mapping[str, int], folded: Sequence[Folded[bytes, Step]]) -> None:
        """`counts` are the episodes before this fold. One that a withdrawn entry raised was no real one."""
        self._told, self._witnesses = Counter(counts), {}
        self._told["breakage"] = self.sent["breakage"]
        if not self.raisers:
            return
        withdrawn = {step.entry.id for step in folded if step.entry.withdrawn}
        steps = {step.entry.id: step.result for step in folded}
        self.covered = {by: alert for by, alert in self.covered.items() if alert.point not in steps}
        for point, kind in list(self.raisers):
            if kind == "breakage":
                self._told[kind] -= 1  # which leaves those that are too old to remember
                if step := steps.get(point):
                    self._witnesses.setdefault(step.state.episodes.counts.get(kind, 0), point)
            elif point in withdrawn:
                self.raisers.remove((point, kind))
                self._told[kind] -= 1

    def alerts(self, entry: LifeEntry, step: Step, record: WearRecord) -> Iterator[Alert]:
        for raised in step.raised:
            witness = self._witnesses.get(raised.episode) if raised.kind == "breakage" else None
            if witness:
                if earlier := self.covered.pop(witness, None):  # it has proved to be a break of its own
                    yield self._numbered(earlier)
                if witness != entry.id:
                    self.covered[witness] = _alert(raised, entry, record)
            elif raised.episode > self._told[raised.kind]:
                yield self._numbered(_alert(raised, entry, record))

    def _numbered(self, alert: Alert) -> Alert:
        self.sent[alert.kind] += 1
        self.raisers = [*self.raisers, (alert.point or "", alert.kind)][-_RAISERS_KEPT:]
        self.covered = {by: one for by, one in self.covered.items() if (by, "breakage") in self.raisers}
        episode = self.sent[alert.kind]
        return alert.model_copy(update={"id": derive_id(alert.tool, alert.kind, episode), "episode": episode})


def _alert(raised: Raised, entry: LifeEntry, record: WearRecord) -> Alert:
    """It has no id and no episode until it is sent."""
    where = record.model_dump(include={"tool", "tool_type", "machine", "time", "cut", "point"})
    if isinstance(alarm := read_entry(entry), AlarmFacts):
        where |= {"time": alarm.time, "cut": max(record.cut + 1, alarm.cut or 0)}
    evidence = dict(
        raised.evidence or Evidence(operation=record.operation if record.source == "cut" else None)
    )
    return Alert(id="unsent", kind=raised.kind, episode=0, cause=raised.cause, **where, **evidence)
