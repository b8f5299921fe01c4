"""Which alert an operator's answer means, and whether that answer can be given."""

from collections.abc import Iterable, Sequence

from wearflow.errors import InputError
from wearflow.life.alerts import SIGNAL_ALERTS
from wearflow.records.events import ANSWERS, ToolEvent
from wearflow.records.results import Alert, WearRecord

SHORTEST_ID = 4


def answers_given(entries: Iterable[ToolEvent]) -> dict[str, str]:
    """The kind of answer that stands for each alert's id. Being false outweighs being acknowledged."""
    given = sorted((ANSWERS.index(e.kind), e.entry or "") for e in entries if e.kind in ANSWERS)
    return {alert: ANSWERS[kind] for kind, alert in given}


def answer(
    event: ToolEvent, alerts: Sequence[Alert], record: WearRecord | None, entries: Iterable[ToolEvent]
) -> ToolEvent:
    """The event with all that the flows need of its alert. `alerts` are the tool's, oldest first.

    Its `entry` may be the start of an id, or a kind for the last of that kind, or None for the open one.
    """
    given = answers_given(entries)
    alert = _named(event, alerts) if event.entry else _open(event, alerts, record, given)
    if event.kind == "false_alert" and alert.kind not in SIGNAL_ALERTS:
        raise InputError(
            f"A {alert.kind} alert cannot be marked as false. Enter a reading if the wear is wrong, "
            "or acknowledge it."
        )
    if given.get(alert.id) in (event.kind, "false_alert"):
        said = "acknowledged" if given[alert.id] == "acknowledge" else "marked as false"
        raise InputError(f"That {alert.kind} alert of {event.tool} is {said} already.")
    where = alert.model_dump(include={"machine", "tool_type", "operation", "channels"})
    meant = {"entry": alert.id, "alert_kind": alert.kind, "alert_time": alert.time}
    # The machine's clock may be ahead of this one, and an answer counts only after its alert.
    return event.model_copy(update={**where, **meant, "time": max(event.time, alert.time)})


def _named(event: ToolEvent, alerts: Sequence[Alert]) -> Alert:
    name = event.entry or ""
    of_kind = [alert for alert in alerts if alert.kind == name][-1:]
    found = of_kind or [alert for alert in alerts if len(name) >= SHORTEST_ID and alert.id.startswith(name)]
    if len(found) != 1:
        raise InputError(f"{event.tool} has no alert {name}.")
    return found[0]


def _open(
    event: ToolEvent, alerts: Sequence[Alert], record: WearRecord | None, given: dict[str, str]
) -> Alert:
    last = {alert.kind: alert for alert in alerts if record and alert.kind in record.open_alerts}
    found = [alert for alert in last.values() if given.get(alert.id) not in (event.kind, "false_alert")]
    if event.kind == "false_alert":
        found = [alert for alert in found if alert.kind in SIGNAL_ALERTS] or found
    if not found:
        raise InputError(
            f"{event.tool} has no open alert that waits for this. Name an earlier one by its kind."
        )
    if len(found) > 1:
        raise InputError(
            f"{event.tool} has several open alerts. Name one: {', '.join(a.kind for a in found)}."
        )
    return found[0]
