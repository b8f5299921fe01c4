"""An adapter's log as the messages that `wearflow acquire` would have sent for it."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from connectors.acquire.control import ControlFollower
from connectors.acquire.timeline import Timeline
from connectors.control.tuning import TUNING
from connectors.control.values import read_item
from connectors.instruments import ControlState
from connectors.mtconnect.agent import Observation
from connectors.mtconnect.following import DeviceFollower
from connectors.mtconnect.items import Items, choose_items
from connectors.mtconnect.model import find_device, names_of
from connectors.mtconnect.shdr import Life, read_log
from wearflow.errors import InputError
from wearflow.records.base import EARLIEST_TIME, derive_id
from wearflow.records.events import ToolEvent
from wearflow.records.samples import MeasuredCut
from wearflow.settings import Settings
from wearflow.settings.machines import Machine, MTConnect
from wearflow.tables.text import open_text

_PAUSE = timedelta(seconds=60)


def log_messages(
    log: Path, devices: Path, device: str | None = None, settings: Settings | None = None
) -> Iterator[MeasuredCut | ToolEvent]:
    """The cuts, mountings and retirements in a log, in order.

    If the settings have a machine that follows this device, its name, items and tool types are used.
    """
    model = find_device(_read_devices(devices), device, str(devices), how="--device NAME")
    name, machine, control = _machine(model, settings)
    items = choose_items(model, control, str(devices))
    sent: list[MeasuredCut | ToolEvent] = []
    now, cuts = EARLIEST_TIME, 0
    timeline = Timeline(name, machine, None, sent.append, lambda: now)
    follower = ControlFollower(name, machine, timeline, sent.append, derive_id(name, log.name))
    for state in _states(log, model, items):
        now = state.time
        follower.hear(state)
        cuts += sum(isinstance(message, MeasuredCut) for message in sent)
        yield from sent
        sent.clear()
    if not cuts:
        raise InputError(
            f"{log}: in this log, {name} never runs a program with its spindle turning and its feed on; "
            "check that it is this device's log"
        )


def _states(log: Path, device: Element, items: Items) -> Iterator[ControlState]:
    """They end with an unknown one, as when an agent is lost."""
    follower, now, highest = DeviceFollower(items), None, None
    with open_text(log, None) as lines:
        read = read_log(lines, device, items.all_ids, str(log))
        for stamp, group in groupby(read, lambda seen: None if isinstance(seen, Life) else seen.stamp):
            said = list(group)
            if stamp is None:
                lives = {seen.asset: seen.counters for seen in said if isinstance(seen, Life)}
                yield from follower.see_lives(lives, now or EARLIEST_TIME)
            else:
                now, highest = _placed(stamp, now or stamp, highest or stamp)
                yield from follower.see((seen for seen in said if isinstance(seen, Observation)), now)
    if now is None:
        raise InputError(
            f"{log}: no line has an item of {device.get('name')}; an adapter's log is UTF-8 text with lines "
            "like 2026-03-02T06:30:00.1Z|execution|ACTIVE"
        )
    yield ControlState(now)


def _placed(stamp: datetime, now: datetime, highest: datetime) -> tuple[datetime, datetime]:
    """A time that never goes back, and the highest stamp since the log's clock last did.

    After that the times keep their spacing, and lose their lead in the next long pause.
    """
    passed = stamp - highest
    jitter = -TUNING.jitter_s < passed.total_seconds() < 0
    return max(stamp, now + min(max(passed, timedelta()), _PAUSE)), highest if jitter else stamp


def _read_devices(path: Path) -> Element:
    try:
        root: Element = fromstring(path.read_bytes(), forbid_dtd=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not the XML of an agent's Devices.xml or /probe page ({error})") from None
    return root


def _machine(device: Element, settings: Settings | None) -> tuple[str, Machine, MTConnect]:
    names = names_of(device)
    for name, machine in settings.machines.items() if settings else ():
        control = machine.control
        if isinstance(control, MTConnect) and (control.device or name) in names:
            return name, machine.model_copy(update={"daq": None}), control
    name = read_item(None, next(iter(names), None)) or "machine"
    control = MTConnect(driver="mtconnect", url="")
    if settings and settings.machines:
        logging.getLogger("wearflow.columns").warning(
            "No machine in the settings follows %s, so its tools get no types; name it as `device`.", name
        )
    return name, Machine(control=control), control
