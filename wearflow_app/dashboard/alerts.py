"""The alerts that were raised, which of them are still open, and what people have answered."""

from typing import NamedTuple

from wearflow.life.answers import answers_given
from wearflow.life.entries import KnownTools
from wearflow.records.results import Alert
from wearflow_app.dashboard.tools import Tools

MAX_ALERTS = 2_000

_CHANNELS_SHOWN = 8
_OUTRANKED_BY = {"wear_warning": ("wear_limit",), "load_growth": ("wear_limit", "wear_warning")}
"""A tool shows one wear alert at a time."""

_Key = tuple[str, str, int]


class AlertRow(NamedTuple):
    tool: str
    kind: str
    episode: int
    machine: str | None
    cut: int
    cause: str
    time_s: float
    id: str
    point: str | None
    operation: str | None
    channels: tuple[str, ...]
    open: bool = False
    answer: str | None = None
    """`acknowledge` or `false_alert`, once someone has given one."""


class AlertLog:
    def __init__(self, tools: Tools, known: KnownTools) -> None:
        self._tools, self._known = tools, known
        self._alerts: dict[_Key, AlertRow] = {}
        self._traces: dict[str, bytes] = {}
        """As JSON, by the alert's id."""

    def take(self, alert: Alert) -> None:
        key, id = (alert.tool, alert.kind, alert.episode), alert.id
        said = (*key, alert.machine, alert.cut, alert.cause[:2000], alert.time.timestamp())
        channels = tuple(name[:120] for name in alert.channels[:_CHANNELS_SHOWN])
        if key in self._alerts:
            self._forget(self._alerts[key])
        self._known.take(alert)
        self._alerts[key] = AlertRow(*said, id, alert.point, alert.operation, channels)
        if alert.trace:
            self._traces[id] = alert.trace.model_dump_json().encode()
        if len(self._alerts) > MAX_ALERTS:
            order = sorted(self.rows(), key=lambda a: (not self._tools.is_gone(a.tool), a.open, a.time_s))
            for row in order[: MAX_ALERTS // 10]:
                self._forget(row)

    def trace(self, id: str) -> bytes | None:
        return self._traces.get(id)

    def rows(self) -> list[AlertRow]:
        """Newest first, by when they happened."""
        # Breaks may be sent out of their order. Of the other kinds, a later episode replaces an earlier one.
        ordered = sorted(self._alerts.values(), key=lambda a: (a.time_s * (a.kind == "breakage"), a.episode))
        last = {(row.tool, row.kind): row for row in ordered if not self._is_withdrawn(row)}
        going_on = {key: row for key, row in last.items() if self._goes_on(row)}
        answers = answers_given(
            e for tool in {row.tool for row in ordered} for e in self._known.entries(tool)
        )
        rows = []
        for row in ordered:
            outranked = any((row.tool, kind) in going_on for kind in _OUTRANKED_BY.get(row.kind, ()))
            is_open = going_on.get((row.tool, row.kind)) is row and not outranked
            said = is_open or row.id in answers
            rows.append(row._replace(open=is_open, answer=answers.get(row.id)) if said else row)
        return sorted(rows, key=lambda row: (-row.time_s, row.tool, row.kind))

    def _forget(self, alert: AlertRow) -> None:
        del self._alerts[alert.tool, alert.kind, alert.episode]
        self._traces.pop(alert.id, None)
        self._known.forget_alert(alert.tool, alert.id)

    def _is_withdrawn(self, alert: AlertRow) -> bool:
        """Whether a breakage has moved to another tool, with its cut."""
        tool = self._tools.get(alert.tool) if alert.kind == "breakage" else None
        return bool(tool and tool.history.is_withdrawn(alert.point))

    def _goes_on(self, alert: AlertRow) -> bool:
        """The tool's record decides, once its records have got as far as the alert.

        An undo can put the record back to before that time, so the record's own time cannot tell.
        """
        tool = self._tools.get(alert.tool)
        if tool is None or (tool.reached_s < alert.time_s and tool.history.get(alert.point) is None):
            return True
        return tool.in_service and alert.kind in tool.record.open_alerts
