"""One machine's bands, and what an operator's answers do to them."""

from collections.abc import Mapping
from dataclasses import replace

from wearflow.force.bands.band import Band, Departure
from wearflow.force.bands.limits import Limits, limits_of
from wearflow.force.bands.operations import Operations, tool_type_of
from wearflow.force.bands.tuning import TUNING
from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent


class Library:
    """Bands by their key, the longest unused first."""

    def __init__(self, bands: Mapping[str, Band]) -> None:
        self.bands = dict(bands)
        self._numbers = sum(band.numbers for band in bands.values())
        self._limits: dict[str, Limits] = {}

    def limits(self, key: str, margin: float) -> Limits:
        if key not in self._limits:
            self._limits[key] = limits_of(self.bands[key], margin)
        return self._limits[key]

    def put(self, key: str, band: Band) -> None:
        self._forget(key)
        self.bands[key], self._numbers = band, self._numbers + band.numbers
        while len(self.bands) > TUNING.most_bands or self._numbers > TUNING.most_numbers:
            self._forget(next(iter(self.bands)))

    def learn(self, key: str, cut: Band) -> None:
        known = self.bands.get(key)
        self.put(key, known.learned(cut) if known and known.signal == cut.signal else cut)

    def note_pause(self, key: str, pause_s: float) -> None:
        if band := self.bands.get(key):
            self.bands[key] = band.with_pause(pause_s)

    def note_departure(self, key: str, departure: Departure) -> None:
        if (band := self.bands.get(key)) and band.scatter.shape == departure.levels.shape:
            self.put(key, band.with_departure(departure))

    def answer(self, event: ToolEvent, operations: Operations) -> None:
        """Applies a `relearn`, a `false_alert` or its undo. A repeated one changes nothing more."""
        for key, band in list(self.bands.items()):
            if event.kind == "relearn":
                is_meant = tool_type_of(key) == event.tool_type and event.operation in (
                    None,
                    operations.name(key),
                )
                if is_meant and band.since_us < to_us(event.time):
                    self._forget(key)
            elif any(_is_meant(departure, event) for departure in band.departures):
                answer = event.id if event.kind == "false_alert" else None
                marked = (replace(d, answer=answer) if _is_meant(d, event) else d for d in band.departures)
                self.put(key, replace(band, departures=tuple(marked)))

    def _forget(self, key: str) -> None:
        self._limits.pop(key, None)
        if band := self.bands.pop(key, None):
            self._numbers -= band.numbers


def _is_meant(departure: Departure, event: ToolEvent) -> bool:
    if event.kind == "undo":
        return departure.answer is not None and departure.answer == event.entry
    if departure.answer or event.alert_kind != "breakage":
        return False
    if event.alert_time:
        return departure.time_us == to_us(event.alert_time)
    return departure.tool == event.tool and departure.time_us <= to_us(event.time)
