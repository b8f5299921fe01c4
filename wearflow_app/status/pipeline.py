"""Which parts of the pipeline are counting a machine's data, judged from their heartbeats.

Hosts' clocks differ, so a heartbeat's own time is never compared with ours. A part is running only
while new heartbeats keep arriving; those that were in the topic at the start only show that it exists.

A flow that is behind on one partition counts as behind for every machine. Two `acquire` programs under
one machine's name share a heartbeat, so one hides the other's stop.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from wearflow.records.heartbeats import Heartbeat
from wearflow.settings.machines import Machine
from wearflow_app.status.tools import Tool

Link = Literal["live", "catching_up", "no_broker", "denied"]
Cause = Literal["no_broker", "denied", "catching_up", "stopped", "down", "behind", "awaited"]

SILENT_S = 15.0
"""A part that sends no heartbeat for this long has stopped."""
BEHIND_S = 20.0
"""A part whose oldest input has waited this long is behind."""
MAX_SOURCES = 10_000

_NOT_COUNTED = {"force": "cuts are", "image": "photos are", "life": "cuts, photos and entries are"}


@dataclass(frozen=True)
class Trouble:
    """One reason why data is not being counted."""

    part: str
    cause: Cause
    label: str
    """A few words, for a tool's row and the header."""
    words: str
    """A whole sentence."""
    machine: str | None = None


_NO_BROKER = "The Kafka broker does not answer. What is shown may be out of date, and nothing can be entered."
_CATCHING_UP = "The dashboard is still reading the shop's history. What is shown may be out of date."
_DENIED = "The broker does not let the dashboard read all its topics. The dashboard's log names them."
_OF_THE_LINK: dict[Link, tuple[Trouble, ...]] = {
    "live": (),
    "no_broker": (Trouble("broker", "no_broker", "No broker", _NO_BROKER),),
    "denied": (Trouble("broker", "denied", "Access denied", _DENIED),),
    "catching_up": (Trouble("dashboard", "catching_up", "Catching up", _CATCHING_UP),),
}


@dataclass(frozen=True)
class _Heard:
    heartbeat: Heartbeat
    arrived_s: float | None
    """None if it was read from the topic's history."""


class Pipeline:
    """The latest heartbeat of each part and source.

    `reasons` is kept up by a supervisor, and says why each part that it sees to be down has stopped.
    """

    def __init__(self, timer: Callable[[], float], reasons: Mapping[str, str] | None = None) -> None:
        self._timer, self._reasons = timer, {} if reasons is None else reasons
        self._heard: dict[str, dict[str, _Heard]] = {part: {} for part in ("acquire", *_NOT_COUNTED)}
        self._link: Link = "live"
        self._linked_s = timer()

    @property
    def link(self) -> Link:
        """Whether the topics are being followed."""
        return self._link

    @link.setter
    def link(self, link: Link) -> None:
        if link != self._link:
            self._link, self._linked_s = link, self._timer()

    def clear(self) -> None:
        for sources in self._heard.values():
            sources.clear()

    def take(self, heartbeat: Heartbeat) -> None:
        """In the topic's order, since a sender's clock may be put back."""
        sources = self._heard[heartbeat.part]
        if (before := sources.get(heartbeat.source)) and before.heartbeat == heartbeat:
            return
        sources.pop(heartbeat.source, None)
        sources[heartbeat.source] = _Heard(heartbeat, self._timer() if self._link == "live" else None)
        if len(sources) > MAX_SOURCES:
            del sources[next(iter(sources))]

    def troubles(
        self, tools: Iterable[Tool], configured: Mapping[str, Machine]
    ) -> dict[str | None, tuple[Trouble, ...]]:
        """By machine, in the order in which data flows. The key `None` is always there.

        A machine counts while it has a tool in service, is in the settings or is being acquired, so one
        that was removed goes with its last tool. It depends only on the flows that it is seen to use.
        """
        acquired = self._heard["acquire"]
        machines: set[str | None] = {m for m in acquired if m in configured or self._is_fresh(acquired[m])}
        cutting: set[str | None] = {m for m in acquired if m in configured and configured[m].daq}
        photographed: set[str | None] = set()
        for tool in tools:
            if "cut" in tool.sources:  # a retired tool counts here, or a mounting would hide a stopped flow
                cutting.add(tool.record.machine)
            if tool.in_service:
                machines.add(tool.record.machine)
                if "photo" in tool.sources:
                    photographed.add(tool.record.machine)
        ordered = [*sorted(filter(None, machines)), None]
        if self._link != "live":
            return dict.fromkeys(ordered, _OF_THE_LINK[self._link])
        force, image, life = map(self._of_flow, ("force", "image", "life"))
        found = {}
        for machine in ordered:
            parts = (
                self._of_acquire(machine, configured) if machine else None,
                force if machine in cutting and machine in machines else None,
                image if machine in photographed else None,
                life,
            )
            found[machine] = tuple(sorted(filter(None, parts), key=lambda part: part.cause == "awaited"))
        return found

    def supervised(self) -> list[Trouble]:
        """The parts that the supervisor sees to be down, each with its reason."""
        return [
            Trouble(part, "stopped", f"{_title(part)} stopped", f"{_title(part)} stopped: {why.rstrip('.')}.")
            for part, why in sorted(dict(self._reasons).items())
        ]

    def acquired(self) -> dict[str, Heartbeat]:
        """The last heartbeat of each machine that `acquire` is running for."""
        return {
            machine: one.heartbeat for machine, one in self._heard["acquire"].items() if self._is_fresh(one)
        }

    def watches(self, machine: str, configured: Mapping[str, Machine]) -> bool:
        """Whether `acquire` has spoken for this machine, or has instruments to run for it."""
        given = configured.get(machine)
        equipped = given is not None and bool(given.daq or given.cameras or given.control)
        return equipped or machine in self._heard["acquire"]

    def _of_acquire(self, machine: str, configured: Mapping[str, Machine]) -> Trouble | None:
        """None for a machine that other programs feed: nothing tells their pause from their end."""
        if not self.watches(machine, configured):
            return None
        heard = self._heard["acquire"].get(machine)
        name, lost = f"acquire on {machine}", "its data is not being counted"
        if heard is None or not self._is_fresh(heard):
            if self._is_awaited("acquire"):
                return _awaited("acquire", name, machine)
            return Trouble("acquire", "stopped", "acquire stopped", f"{name} has stopped: {lost}.", machine)
        if down := " and ".join(heard.heartbeat.down):
            label = f"{down[0].upper()}{down[1:]} down"
            return Trouble("acquire", "down", label, f"{label} on {machine}: {lost}.", machine)
        if heard.heartbeat.behind_s > BEHIND_S:
            words = f"{name} is {_span(heard.heartbeat.behind_s)} behind: {lost} yet."
            return Trouble("acquire", "behind", "acquire behind", words, machine)
        return None

    def _of_flow(self, flow: str) -> Trouble | None:
        """A flow is judged whole, since which partition holds a machine's data is its producer's choice."""
        sources, name, title = self._heard[flow], f"the {flow} flow", _title(flow)
        lost = f"new {_NOT_COUNTED[flow]} not being counted"
        inputs = [sources.get(source) for source in _partitions(sources.values())]
        running = [heard.heartbeat for heard in inputs if heard and self._is_fresh(heard)]
        if not running or len(running) < len(inputs):
            if self._is_awaited(flow):
                return _awaited(flow, name)
            stopped = "has stopped" if sources else "is not running"
            return Trouble(flow, "stopped", f"{title} stopped", f"The {flow} flow {stopped}: {lost}.")
        if (behind_s := max(heartbeat.behind_s for heartbeat in running)) > BEHIND_S:
            words = f"The {flow} flow is {_span(behind_s)} behind: {lost} yet."
            return Trouble(flow, "behind", f"{title} behind", words)
        return None

    def _is_fresh(self, heard: _Heard) -> bool:
        in_time = heard.arrived_s is not None and self._timer() - heard.arrived_s <= SILENT_S
        return in_time and heard.heartbeat.part not in self._reasons

    def _is_awaited(self, part: str) -> bool:
        return self._timer() - self._linked_s <= SILENT_S and part not in self._reasons


def _title(part: str) -> str:
    return f"{part.capitalize()} flow" if part in _NOT_COUNTED else part


def _awaited(part: str, name: str, machine: str | None = None) -> Trouble:
    return Trouble(part, "awaited", "Checking", f"Waiting for a heartbeat from {name}.", machine)


def _partitions(heard: Iterable[_Heard]) -> list[str]:
    """Every input that a flow must be reading. Of each topic, the last heartbeat knows the count."""
    counts = {one.heartbeat.source.rpartition("/")[0]: one.heartbeat.sources for one in heard}
    return [f"{topic}/{n}" for topic, count in counts.items() for n in range(min(count, MAX_SOURCES))]


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
