"""The answer to each view of the page, as plain data."""

from collections import Counter
from collections.abc import Mapping

from pydantic_core import from_json

from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import UNIDENTIFIED
from wearflow_app.dashboard import shop
from wearflow_app.dashboard.alerts import AlertRow
from wearflow_app.dashboard.board import Board
from wearflow_app.dashboard.due import NOT_LISTED, due
from wearflow_app.dashboard.media import Media
from wearflow_app.dashboard.rows import BY_URGENCY, in_natural_order
from wearflow_app.dashboard.savings import savings_view
from wearflow_app.dashboard.shop import Group, Machine
from wearflow_app.dashboard.wording import as_sentence

Json = dict[str, object]

_A_PAGE = 100
"""Of machines in the overview, of tools that were found, and of alerts."""
_MAX_PAGES = 50
_POCKETS = 400
_ALERTS_AT_THE_SIDE = 8
_LISTED = 50
_CUTS_CHARTED = 1_000
_CHARTED = (
    *("cut", "time_s", "source", "held"),
    *("wear_um", "wear_low_um", "wear_high_um", "measured_um", "load_growth"),
)
_OF_A_DUE_TOOL = (
    *("tool", "tool_type", "cut", "wear_um", "limit_um", "counting", "open_alerts", "age_unknown"),
    *("out_of_range", "remaining_parts", "remaining_minutes", "remaining_cuts"),
)


class Views:
    """For one request. Every answer holds `frame`, which the header shows."""

    def __init__(self, board: Board, query: Mapping[str, str]) -> None:
        self._board, self._query = board, query
        self._status = board.status()
        self._open = self._status.open_alerts
        pages = query.get("pages", "")
        self._limit = _A_PAGE * (min(int(pages[:4]), _MAX_PAGES) if pages.isdecimal() else 1)

    def frame(self) -> Json:
        status = self._status
        return {
            "now_s": status.now_s,
            "link": status.link,
            "overfull": status.overfull,
            "warning": (warning := self._board.warning) and as_sentence(warning),
            "troubles": status.troubles,
            "open_alerts": len(self._open),
            "newest_alerts_s": [a.time_s for a in self._open[:_ALERTS_AT_THE_SIDE] if not a.answer],
        }

    def shop(self) -> Json:
        search, state = self._query.get("search", "").strip(), self._query.get("state", "")
        machines = self._board.machines(with_retired=bool(search) or state == "retired")
        counts = Counter(row.state for machine in machines for row in machine.rows)
        if search or state:
            groups, tools = shop.found(machines, search, state, self._limit)
            cards, more = [_card(group, with_magazine=False) for group in groups], tools > self._limit
        else:
            groups = shop.overview(machines)
            cards = [_card(group) for group in groups[: self._limit]]
            tools, more = sum(group.tools for group in groups), len(groups) > self._limit
        return {
            "counts": dict.fromkeys(BY_URGENCY, 0) | counts | {"retired": self._status.retired},
            "machines": cards,
            "tools": tools,
            "more": more,
            "alerts": _gravest(self._open, _ALERTS_AT_THE_SIDE),
            "waiting": [_entry(event, waiting=True) for event in self._status.waiting[-_LISTED:]],
            "choices": self._choices(machines),
        }

    def machine(self) -> Json:
        """With no name, the tools that are in no machine."""
        machines, name = self._board.machines(), self._query.get("name") or None
        if (machine := next((one for one in machines if one.name == name), None)) is None:
            return {"machine": None}
        rows = sorted(machine.rows, key=lambda row: row.place)
        return {
            "machine": _card(Group(machine, rows[: 2 * self._limit], len(rows))),
            "more": len(rows) > 2 * self._limit,
            "alerts": _gravest([alert for alert in self._open if alert.machine == name], _LISTED),
            "choices": self._choices(machines),
        }

    def due(self) -> Json:
        hours, lists = self._board.settings.shift_hours, []
        counts: Counter[str] = Counter()
        for machine in sorted(self._board.machines(), key=lambda machine: machine.by_name):
            # The cutter that followed a retired one has no record until its control calls it.
            refilled, tools = filter(self._board.cuts_an_hour, machine.emptied), []
            for row in sorted([*machine.rows, *refilled], key=lambda row: row.place):
                when, in_minutes, cutters = due(row, self._board.cuts_an_hour(row), hours)
                counts[when] += 1
                if when not in NOT_LISTED:
                    fields = row.for_page(False, _OF_A_DUE_TOOL)
                    tools.append({**fields, "when": when, "in_minutes": in_minutes, "cutters": cutters})
            if tools:
                lists.append(
                    {"machine": machine.name, "last_cut_s": _whole(machine.last_cut_s), "tools": tools}
                )
        return {"hours": hours, "machines": lists, "counts": counts}

    def types(self) -> Json:
        """Each that the settings, a tool in service or `learn` names."""
        learned, settings = self._board.types(), self._board.settings
        in_service = Counter(row.record.tool_type for m in self._board.machines() for row in m.rows)
        names = {*settings.tool_types, *in_service, *learned} - {UNIDENTIFIED}
        types = [
            {"tool_type": name, "in_service": in_service[name], "record": learned.get(name)}
            for name in sorted(names, key=lambda name: (name is None, in_natural_order(name or "")))
        ]
        return {"types": types, "learning": settings.learn}

    def savings(self) -> Json:
        return savings_view(self._board, self._query)

    def alerts(self) -> Json:
        every = self._board.alerts()
        matches = shop.matcher(self._query.get("search", ""), {alert.machine for alert in every})
        asked = self._open if "open" in self._query else every
        found = [alert for alert in asked if matches(alert.machine, alert.tool)]
        chosen = [alert for alert in found if self._query.get("kind", "") in ("", alert.kind)]
        return {
            "alerts": [alert._asdict() for alert in chosen[: self._limit]],
            "kinds": Counter(alert.kind for alert in found),
            "matching": len(chosen),
            "more": len(chosen) > self._limit,
        }

    def tool(self) -> Json:
        name = self._query.get("name", "")
        waiting = {event.id: event for event in self._status.waiting if event.tool == name}
        events = {event.id: event for event in self._board.entries(name)} | waiting
        latest = sorted(events.values(), key=lambda event: event.entered or event.time, reverse=True)
        entries = [_entry(event, event.id in waiting) for event in latest[:_LISTED]]
        if (found := self._board.tool(name, _CUTS_CHARTED)) is None:
            return {"tool": None, "entries": entries}
        record, alerts = found.row.record, self._board.alerts(name)
        shown = (alert for alert in alerts if alert.open or alert.id == self._query.get("alert"))
        return {
            "tool": {
                **found.row.for_page(found.in_spindle),
                "notes": record.notes,
                "time_s": record.time.timestamp(),
            },
            "entries": entries,
            "points": [{key: getattr(point, key) for key in _CHARTED} for point in found.points],
            "thinned": found.thinned,
            "signal": found.signal and _signal(found.signal, self._query.get("channel", "")),
            "photos": [{**_facts(photo), "overlay": bool(photo.jpeg)} for photo in found.photos],
            "alerts": [alert._asdict() for alert in alerts[:_LISTED]],
            "alerts_in_full": [self._with_trace(alert) for alert in shown],
            "operations": self._board.operations(name),
        }

    def _with_trace(self, alert: AlertRow) -> Json:
        return {**alert._asdict(), "trace": from_json(self._board.trace(alert) or "null")}

    def _choices(self, machines: list[Machine]) -> Json:
        """What the mounting form suggests."""
        settings = self._board.settings
        names = {*settings.machines, *filter(None, (machine.name for machine in machines))}
        return {"machines": sorted(names, key=in_natural_order), "types": sorted(settings.tool_types)}


def _card(group: Group, with_magazine: bool = True) -> Json:
    machine, heartbeat = group.machine, group.machine.heartbeat
    magazine = [*machine.rows, *machine.emptied] if with_magazine else []
    if len(magazine) > _POCKETS:
        magazine = sorted(magazine, key=lambda row: row.urgency)[:_POCKETS]
    return {
        "machine": machine.name,
        "program": heartbeat and heartbeat.program,
        "execution": heartbeat and heartbeat.execution,
        "doubts": [trouble.label for trouble in machine.troubles],
        "watched": machine.watched,
        "last_cut_s": _whole(machine.last_cut_s),
        "in_spindle": machine.in_spindle,
        "magazine": [row.as_pocket() for row in sorted(magazine, key=lambda row: row.place)],
        "rows": [row.for_page(row.record.tool == machine.in_spindle) for row in group.rows],
        "tools": group.tools,
    }


def _gravest(alerts: list[AlertRow], most: int) -> list[Json]:
    """A large shop's many warnings must not push a breakage off the screen."""
    return [alert._asdict() for alert in sorted(alerts, key=lambda alert: alert.kind != "breakage")[:most]]


def _whole(time_s: float | None) -> int | None:
    return None if time_s is None else int(time_s)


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
