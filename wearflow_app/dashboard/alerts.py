"""The alerts that were raised, and which of them are still open."""

from typing import NamedTuple

from wearflow.records.results import Alert
from wearflow_app.dashboard.tools import Tools

MAX_ALERTS = 2_000

_Key = tuple[str, str, int]


class AlertRow(NamedTuple):
    tool: str
    kind: str
    episode: int
    machine: str | None
    cut: int
    cause: str
    time_s: float
    open: bool = False


class AlertLog:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._alerts: dict[_Key, AlertRow] = {}

    def take(self, alert: Alert) -> None:
        key = alert.tool, alert.kind, alert.episode
        self._alerts[key] = AlertRow(
            *key, alert.machine, alert.cut, alert.cause[:2000], alert.time.timestamp()
        )
        if len(self._alerts) > MAX_ALERTS:
            order = sorted(self.rows(), key=lambda a: (not self._tools.is_gone(a.tool), a.open, a.time_s))
            for row in order[: MAX_ALERTS // 10]:
                del self._alerts[row.tool, row.kind, row.episode]

    def rows(self) -> list[AlertRow]:
        """Newest first, by when they happened."""
        last_episodes = {key[:2]: key for key in sorted(self._alerts)}.values()
        going_on = {key[:2]: key for key in last_episodes if self._goes_on(self._alerts[key])}
        # A tool that is at its limit is no longer near it.
        still_open = {
            key
            for (tool, kind), key in going_on.items()
            if kind != "wear_warning" or (tool, "wear_limit") not in going_on
        }
        rows = (row._replace(open=True) if key in still_open else row for key, row in self._alerts.items())
        return sorted(rows, key=lambda row: (-row.time_s, row.tool, row.kind))

    def _goes_on(self, alert: AlertRow) -> bool:
        """The tool's record decides, once its records have got as far as the alert.

        An undo can put the record back to before that time, so the record's own time cannot tell.
        """
        tool = self._tools.get(alert.tool)
        if tool is None or tool.reached_s < alert.time_s:
            return True
        return tool.in_service and alert.kind in tool.record.open_alerts
