"""Which alerts are still open, and what people have answered."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from wearflow.life.answers import answers_given
from wearflow.life.known import ShopFacts
from wearflow.records.results import Alert
from wearflow_app.dashboard.archive import Archive
from wearflow_app.dashboard.history import History
from wearflow_app.status.alerts import Alerts
from wearflow_app.status.tools import Tools

_OUTRANKED_BY = {"wear_warning": ("wear_limit",), "load_growth": ("wear_limit", "wear_warning")}
"""A tool shows one wear alert at a time."""


class AlertRow(NamedTuple):
    tool: str
    kind: str
    episode: int
    machine: str | None
    cut: int
    cause: str
    id: str
    operation: str | None
    channels: tuple[str, ...]
    time_s: float
    open: bool
    answer: str | None
    """`acknowledge` or `false_alert`, once someone has given one."""


class AlertRows:
    """A tool's rows are worked out again only after its caller has said that the tool changed."""

    def __init__(
        self, alerts: Alerts, tools: Tools, known: ShopFacts, history: History, archive: Archive
    ) -> None:
        self._alerts, self._tools, self._known = alerts, tools, known
        self._history, self._archive = history, archive
        self._rows: dict[str, list[AlertRow]] = {}
        self._changed: set[str] = set()

    def changed(self, tool: str) -> None:
        if self._alerts.has(tool):
            self._changed.add(tool)
        else:
            self._rows.pop(tool, None)
            self._changed.discard(tool)

    def newest(self, tool: str | None = None) -> list[AlertRow]:
        """Newest first, by when they happened."""
        rows = self._fresh()
        return _newest_first(chain.from_iterable(rows.values()) if tool is None else rows.get(tool, ()))

    def open(self) -> list[AlertRow]:
        """Those that nobody has answered come first."""
        rows = _newest_first(row for of_tool in self._fresh().values() for row in of_tool if row.open)
        return sorted(rows, key=lambda row: row.answer is not None)

    def _fresh(self) -> dict[str, list[AlertRow]]:
        self._rows |= {tool: self._of(tool) for tool in self._changed}
        self._changed.clear()
        return self._rows

    def _of(self, tool: str) -> list[AlertRow]:
        alerts, answers = self._alerts.of(tool), answers_given(self._known.entries(tool))
        latest = {alert.kind: alert for alert in alerts if not self._is_withdrawn(alert)}
        going_on = {kind: alert for kind, alert in latest.items() if self._goes_on(alert)}
        return [
            AlertRow(
                *(a.tool, a.kind, a.episode, a.machine, a.cut, a.cause, a.id, a.operation, a.channels),
                time_s=a.time.timestamp(),
                open=going_on.get(a.kind) is a and going_on.keys().isdisjoint(_OUTRANKED_BY.get(a.kind, ())),
                answer=answers.get(a.id),
            )
            for a in alerts
        ]

    def _is_withdrawn(self, alert: Alert) -> bool:
        """Whether a breakage has moved to another tool, with its cut."""
        return alert.kind == "breakage" and self._history.stands(alert.tool, alert.point) is False

    def _goes_on(self, alert: Alert) -> bool:
        """The tool's record decides, once its records have got as far as the alert.

        An undo can put the record back to before that time, so the record's own time cannot tell.
        """
        if (tool := self._tools.get(alert.tool)) is None:
            return self._archive.record(alert.tool) is None
        if tool.reached_s < alert.time.timestamp() and self._history.stands(alert.tool, alert.point) is None:
            return True
        return tool.in_service and alert.kind in tool.record.open_alerts


def _newest_first(rows: Iterable[AlertRow]) -> list[AlertRow]:
    return sorted(rows, key=lambda row: (-row.time_s, row.tool, row.kind))
