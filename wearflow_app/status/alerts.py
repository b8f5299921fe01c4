"""The alerts that were raised, in bounded memory."""

from collections.abc import Iterator

from wearflow.records.results import Alert
from wearflow_app.status.tools import Tools

MAX_ALERTS = 5_000

_CAUSE_CHARACTERS = 1_000
_CHANNELS = 8


class Alerts:
    """Each is kept without its trace, and with its words cut short."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._alerts: dict[str, dict[tuple[str, int], Alert]] = {}
        self._count = 0

    def __iter__(self) -> Iterator[Alert]:
        return (alert for of_tool in self._alerts.values() for alert in of_tool.values())

    def has(self, tool: str) -> bool:
        return tool in self._alerts

    def of(self, tool: str) -> list[Alert]:
        """Of each kind, the latest comes last. Only breaks may be numbered out of their order."""
        found = self._alerts.get(tool, {}).values()
        return sorted(found, key=lambda a: (a.time.timestamp() * (a.kind == "breakage"), a.episode))

    def take(self, alert: Alert) -> list[Alert]:
        """Returns the alerts that gave way."""
        of_tool, key = self._alerts.setdefault(alert.tool, {}), (alert.kind, alert.episode)
        if alert.time >= of_tool.get(key, alert).time:  # an episode comes again if a flow lost its state
            self._count += key not in of_tool
            words = {"cause": alert.cause[:_CAUSE_CHARACTERS], "channels": alert.channels[:_CHANNELS]}
            of_tool[key] = alert.model_copy(update={**words, "trace": None})
        return self._make_room() if self._count > MAX_ALERTS else []

    def _make_room(self) -> list[Alert]:
        """The oldest of those that have ended go first. A tenth goes at once, to sort seldom."""
        latest = {(tool, alert.kind): alert for tool in self._alerts for alert in self.of(tool)}

        def may_be_open(alert: Alert) -> bool:
            tool = self._tools.get(alert.tool)
            ahead = tool is None or tool.reached_s < alert.time.timestamp()
            in_record = tool is not None and tool.in_service and alert.kind in tool.record.open_alerts
            return latest[alert.tool, alert.kind] is alert and (ahead or in_record)

        dropped = sorted(self, key=lambda alert: (may_be_open(alert), alert.time))[: MAX_ALERTS // 10]
        for alert in dropped:
            del self._alerts[alert.tool][alert.kind, alert.episode]
            if not self._alerts[alert.tool]:
                del self._alerts[alert.tool]
        self._count -= len(dropped)
        return dropped
