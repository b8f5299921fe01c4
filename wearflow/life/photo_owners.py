"""Which tool a photo or an alarm belongs to, where a mounting was later dated back or undone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from wearflow.force.mountings import Mountings, MountingsState
from wearflow.life.inputs import SOURCES, LifeEntry, ToolEntry, read_entry, to_entry
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.results import InspectionRecord
from wearflow.settings.catalogue import unidentified_tool

MOVABLE_PHOTOS = 2_000
"""How many of a machine's latest photos can still be moved."""


@dataclass(frozen=True, slots=True)
class PlacedPhoto:
    """A photo, the tool that its stamp names, and the tool that has it now."""

    entry: LifeEntry
    stamped: str
    tool: str


@dataclass(frozen=True)
class PhotoOwnersState:
    """One machine's mountings and latest photos."""

    machine: str
    mountings: MountingsState
    photos: tuple[PlacedPhoto, ...]


class PhotoOwners:
    """Passes one machine's photos and alarms on to their tools, by the rule that moves its cuts."""

    def __init__(self, stored: PhotoOwnersState | None = None) -> None:
        self._machine = stored.machine if stored else ""
        self._mountings = Mountings(self._machine, stored.mountings if stored else None)
        self._photos = {photo.entry.id: photo for photo in stored.photos} if stored else {}

    @property
    def state(self) -> PhotoOwnersState:
        return PhotoOwnersState(self._machine, self._mountings.state, tuple(self._photos.values()))

    def push(self, item: InspectionRecord | Alarm | ToolEvent) -> list[ToolEntry]:
        if not self._machine and item.machine:
            self._machine, self._mountings = item.machine, Mountings(item.machine)
        if isinstance(item, ToolEvent):
            moving = list(self._photos.values()) if self._mountings.take(item) else []
            return [entry for photo in moving for entry in self._move(photo)]
        if item.id in self._photos:
            return []
        photo = self._photos[item.id] = PlacedPhoto(to_entry(item), item.tool, item.tool)
        if len(self._photos) > MOVABLE_PHOTOS:
            del self._photos[next(iter(self._photos))]
        # It is withdrawn from the stamp's tool even so, as a run that crashed may have sent it there.
        return list(self._move(photo)) or [ToolEntry(item.tool, photo.entry)]

    def _move(self, photo: PlacedPhoto) -> Iterator[ToolEntry]:
        owner = self._mountings.owner(photo.stamped, photo.entry.time_us)
        tool = owner.tool if owner else photo.stamped
        if tool == photo.tool:
            return
        entry = replace(photo.entry, revision=photo.entry.revision + 1)
        self._photos[entry.id] = PlacedPhoto(entry, photo.stamped, tool)
        yield ToolEntry(photo.tool, replace(entry, withdrawn=True, follows=0))
        if owner is None:
            yield ToolEntry(tool, entry)
        elif tool != unidentified_tool(self._machine) or SOURCES[entry.rank] == "alarm":
            # the stamp's cut and type are another tool's
            facts = read_entry(entry).model_copy(update={"tool_type": owner.tool_type})
            yield ToolEntry(tool, replace(entry, data=facts.model_dump_json().encode(), follows=0))
