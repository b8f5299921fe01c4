"""The answer to each view of the page, as plain data."""

from collections import Counter
from collections.abc import Mapping

from pydantic_core import from_json

from wearflow.records.events import ToolEvent
from wearflow_app.dashboard.alerts import AlertRow
from wearflow_app.dashboard.board import Board
from wearflow_app.dashboard.media import Media
from wearflow_app.dashboard.pieces import Pieces
from wearflow_app.dashboard.shop import ROWS_A_PAGE, arrange, matcher

Json = dict[str, object]

_ALERTS_AT_THE_SIDE = 8
_LISTED = 50
_MAX_PAGES = 50
_CHARTED = ("cut", "time_s", "source", "held", "wear_um", "wear_low_um", "wear_high_um", "measured_um")


class Views:
    """For one request. Every answer holds `frame`, which the header shows."""

    def __init__(self, board: Board, query: Mapping[str, str]) -> None:
        self._board, self._query, self._pieces = board, query, Pieces(query.get("have", ""))
        self._status, self._alerts = board.status(), board.alerts()
        self._open = sorted((a for a in self._alerts if a.open), key=lambda alert: bool(alert.answer))
        pages = query.get("pages", "")
        self._limit = ROWS_A_PAGE * (min(int(pages[:4]), _MAX_PAGES) if pages.isdecimal() else 1)

    def frame(self) -> Json:
        status = self._status
        return {
            "now_s": status.now_s,
            "link": status.link,
            "overfull": status.overfull,
            "troubles": self._pieces.one(status.troubles),
            "open_alerts": len(self._open),
            "newest_alerts_s": [a.time_s for a in self._open[:_ALERTS_AT_THE_SIDE] if not a.answer],
        }

    def shop(self) -> Json:
        rows, one = self._board.rows(), self._pieces.one
        search, state = self._query.get("search", ""), self._query.get("state", "")
        shop = arrange(rows, self._board.in_spindle, search, state, self._limit)
        last_events = {
            row.record.machine: row.record.time for row in sorted(rows, key=lambda r: r.record.time)
        }
        groups = [
            {
                "machine": group.machine,
                "tools": group.tools,
                "time_s": int(last_events[group.machine].timestamp()),
                "heard": self._board.watches(group.machine),
                "rows": [one(row.for_page(row.record.tool == group.in_spindle)) for row in group.rows],
            }
            for group in shop.groups
        ]
        machines = {*self._board.settings.machines, *filter(None, (row.record.machine for row in rows))}
        return {
            "counts": shop.counts,
            "machines": groups,
            "tools": shop.tools,
            "more": shop.more,
            "alerts": self._alert_pieces(self._open[:_ALERTS_AT_THE_SIDE]),
            "waiting": one([_entry(event, waiting=True) for event in self._status.waiting[-_LISTED:]]),
            "choices": one({"machines": sorted(machines), "types": sorted(self._board.settings.tool_types)}),
        }

    def alerts(self) -> Json:
        matches = matcher(self._query.get("search", ""), {alert.machine for alert in self._alerts})
        asked = self._open if "open" in self._query else self._alerts
        found = [alert for alert in asked if matches(alert.machine, alert.tool)]
        chosen = [alert for alert in found if self._query.get("kind", "") in ("", alert.kind)]
        return {
            "alerts": self._alert_pieces(chosen[: self._limit]),
            "kinds": Counter(alert.kind for alert in found),
            "matching": len(chosen),
            "more": len(chosen) > self._limit,
        }

    def tool(self) -> Json:
        name, one = self._query.get("name", ""), self._pieces.one
        waiting = {event.id: event for event in self._status.waiting if event.tool == name}
        events = {event.id: event for event in self._board.entries(name)} | waiting
        latest = sorted(events.values(), key=lambda event: event.entered or event.time, reverse=True)
        entries = one([_entry(event, event.id in waiting) for event in latest[:_LISTED]])
        if (found := self._board.tool(name)) is None:
            return {"tool": None, "entries": entries}
        points = [{key: getattr(p, key) for key in (*_CHARTED, "load_growth")} for p in found.points]
        in_spindle = self._board.in_spindle(found.row.record.machine) == name
        alerts = [alert for alert in self._alerts if alert.tool == name]
        shown = (alert for alert in alerts if alert.open or alert.id == self._query.get("alert"))
        return {
            "tool": one({**found.row.for_page(in_spindle), "notes": found.row.record.notes}),
            "entries": entries,
            "points": self._pieces.blocks(points),
            "thinned": found.thinned,
            "signal": found.signal and one(_signal(found.signal, self._query.get("channel", ""))),
            "photos": one([{**_facts(photo), "overlay": bool(photo.jpeg)} for photo in found.photos]),
            "alerts": self._alert_pieces(alerts[:_LISTED]),
            "alerts_in_full": [one(self._with_trace(alert)) for alert in shown],
            "operations": one(self._board.operations(name)),
        }

    def _with_trace(self, alert: AlertRow) -> Json:
        return {**alert._asdict(), "trace": from_json(self._board.trace(alert.id) or b"null")}

    def _alert_pieces(self, alerts: list[AlertRow]) -> list[Json]:
        return [self._pieces.one(alert._asdict()) for alert in alerts]


def _entry(event: ToolEvent, waiting: bool) -> Json:
    return {
        **event.model_dump(exclude={"schema_version", "time", "entered"}, exclude_none=True),
        "id": event.id,
        "time_s": event.time.timestamp(),
        "entered_s": event.entered and event.entered.timestamp(),
        "waiting": waiting,
    }


def _facts(media: Media) -> Json:
    return {**from_json(media.facts), "time_s": media.time_s}


def _signal(media: Media, channel: str) -> Json:
    """Only the channel that is shown is sent."""
    cut = from_json(media.facts)
    preview = cut.pop("preview")
    channels = list(preview["low"])
    shown = channel if channel in channels else next(iter(channels), "")
    trace = {**preview, "low": preview["low"].get(shown, []), "high": preview["high"].get(shown, [])}
    return {
        **cut,
        **trace,
        "length_s": cut["end_s"] - cut["start_s"],
        "channels": channels,
        "time_s": media.time_s,
    }
