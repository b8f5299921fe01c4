"""The words of the messages to people."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from connectors.notify.outbox import Notice
from wearflow.records.results import Alert
from wearflow_app.status.pipeline import Trouble

SUMMARY_LINES = 10

_TITLES = {
    "breakage": "Tool broken",
    "wear_limit": "Tool at its limit",
    "wear_warning": "Tool near its limit",
    "load_growth": "Load is growing",
    "sensor_fault": "Sensor fault",
}
_STOPPED, _RESUMED = "Monitoring has stopped", "Monitoring is back"
_BY_URGENCY = ("Tool broken", "Tool at its limit", _STOPPED)


def alert_notice(alert: Alert) -> Notice:
    """It says when, as a receiver that was away gets it late."""
    place = f"{alert.tool} on {alert.machine}" if alert.machine else alert.tool
    return Notice(_TITLES[alert.kind], _line(f"{place}: {alert.cause} ({alert.kind}, {_when(alert.time)})"))


def stopped_name(trouble: Trouble) -> str:
    if trouble.part == "acquire":
        return f"Data from {trouble.machine}"
    return "The broker" if trouble.part == "broker" else f"The {trouble.part} flow"


def stop_notice(trouble: Trouble, now: datetime) -> Notice:
    words = f"{trouble.label}: no alert can be passed on." if trouble.part == "broker" else trouble.words
    return Notice(_STOPPED, _line(f"{words} ({_when(now)})"))


def resumed_notice(name: str, now: datetime) -> Notice:
    return Notice(_RESUMED, _line(f"{name} is back. ({_when(now)})"), good_news=True)


def summary(notices: Sequence[Notice], overflow: Mapping[str, int]) -> Notice:
    """How many there are of each kind, and the newest of the most urgent in full."""
    counts = Counter(notice.title for notice in notices) + Counter(overflow)
    newest_first = notices[::-1]
    shown = sorted(newest_first, key=lambda notice: _urgency(notice.title))[:SUMMARY_LINES]
    lines = [
        "; ".join(f"{title}: {counts[title]}" for title in sorted(counts, key=_urgency)) + ".",
        *(notice.text for notice in shown),
    ]
    if more := counts.total() - len(shown):
        lines.append(f"And {more} more: see the dashboard.")
    return Notice(f"{counts.total()} messages in one", "\n".join(lines), all(n.good_news for n in notices))


def _urgency(title: str) -> int:
    return _BY_URGENCY.index(title) if title in _BY_URGENCY else len(_BY_URGENCY)


def _when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def _line(text: str) -> str:
    """With no line break or control code of a user's, which could pass for a message of ours."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
