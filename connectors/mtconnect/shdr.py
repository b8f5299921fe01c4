"""Reads an adapter's log: lines of `timestamp|key|value|key|value…`, as the reference agent takes them.

Values are taken to be in their `nativeUnits`. `@UPDATE_ASSET@` lines are passed over, and relative timestamps
are refused.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from connectors.mtconnect.agent import Observation, parse_stamp, parse_value
from connectors.mtconnect.items import TO_MM_PER_MIN
from connectors.mtconnect.model import DataItem, data_items, life_counters, names_of
from wearflow.errors import InputError
from wearflow.records.base import EARLIEST_TIME, LATEST_TIME

_FIELD = re.compile(r'\|(?:"((?:\\.|[^"\\])*)"(?=\||$)|([^|]*))')
_RESET = re.compile(r"(?<=\d):[A-Z_]+$")
_MULTILINE = "--multiline--"


class Life(NamedTuple):
    """A cutting tool's asset, as far as it is read."""

    asset: str
    counters: dict[str, float]


class _Key(NamedTuple):
    id: str
    fields: int = 1
    """How many follow the key. The last is the value."""
    factor: float = 1.0
    """From the adapter's unit to the agent's."""


def read_log(
    lines: Iterable[str], device: Element, wanted: set[str], source: str
) -> Iterator[Observation | Life]:
    """The observations of the `wanted` item ids, and the tools' assets, in the order of the log."""
    keys, names = _keys(device), names_of(device)
    others = {key: known for key, known in keys.items() if key.partition(":")[0] in names and ":" in key}
    in_force, converts = keys, True
    said = ""
    numbered = enumerate(lines, 1)
    for number, text in numbered:
        line = text.strip().lstrip("\ufeff")
        if line.startswith("*"):
            command, _, value = (word.strip() for word in line[1:].partition(":"))
            in_force = in_force if command != "device" else keys if value in names else others
            converts = value.lower() in ("yes", "true") if command == "conversionRequired" else converts
            continue
        fields = _split(line)
        if fields[0] in keys or fields[0].startswith("@"):  # the timestamp is optional
            fields.insert(0, "")
        if len(fields) > 4 and fields[1] == "@ASSET@":
            body = "|".join(fields[4:])
            yield from _life(fields[2], _until(body, numbered, f"{source}, line {number}"))
            continue
        said = fields[0] if fields[0] and len(fields) > 1 else said
        at, stamp = 1, None
        while at < len(fields) - 1:
            key = in_force.get(fields[at].strip())
            at += 1 + (key.fields if key else 1)
            if key and key.id in wanted:
                stamp = stamp or _stamp(said, f"{source}, line {number}")
                value = _converted(fields[min(at, len(fields)) - 1], key.factor if converts else 1.0)
                yield Observation(number, key.id, stamp, parse_value(value))


def _keys(device: Element) -> dict[str, _Key]:
    """An item goes by its id, its name or its source, each with or without the device's name before it."""
    items = data_items(device)
    spellings = [
        *((item.element.findtext("{*}Source", "").strip(), item) for item in items),
        *((item.name, item) for item in items),
        *((item.id, item) for item in items),
    ]
    prefixes = ("", *(f"{name}:" for name in names_of(device)))
    return {prefix + word: _key(item) for word, item in spellings if word for prefix in prefixes}


def _key(item: DataItem) -> _Key:
    if item.get("category") == "CONDITION" or item.kind == "ALARM":
        return _Key(item.id, 5)
    if item.kind == "MESSAGE":
        return _Key(item.id, 2)
    if item.get("representation") == "TIME_SERIES":
        return _Key(item.id, 3)
    native, units = item.get("nativeUnits"), item.get("units")
    factor = 1.0
    if native and native in TO_MM_PER_MIN and units in TO_MM_PER_MIN:
        factor = TO_MM_PER_MIN[native] / TO_MM_PER_MIN[units]
    try:
        return _Key(item.id, 1, factor / float(item.get("nativeScale") or 1))
    except (ValueError, ZeroDivisionError):
        return _Key(item.id, 1, factor)


def _split(line: str) -> list[str]:
    """A value that holds a `|` stands in quotes, with a backslash before the `|`."""
    if '"' not in line:
        return line.split("|")
    pairs: Sequence[tuple[str, str]] = _FIELD.findall("|" + line)
    return [plain or quoted.replace("\\|", "|") for quoted, plain in pairs]


def _stamp(text: str, place: str) -> datetime:
    said = text.partition("@")[0].strip()  # a duration may follow
    stamp = parse_stamp(said)
    if stamp is None or not EARLIEST_TIME <= stamp < LATEST_TIME:
        raise InputError(
            f"{place}: {said[:40]!r} is not a time from 2000 to 2099, such as 2026-03-02T06:30:00.1Z"
        )
    return stamp


def _converted(value: str, factor: float) -> str:
    value = _RESET.sub("", value) if ":" in value else value  # as in `0:DAY`
    try:
        return value if factor == 1 else repr(float(value) * factor)
    except ValueError:
        return value


def _until(body: str, lines: Iterator[tuple[int, str]], place: str) -> str:
    """An asset's text, which may stand on the lines that follow."""
    if not body.startswith(_MULTILINE):
        return body
    taken = []
    for _, line in lines:
        if line.strip().startswith(body):
            break
        if "|" in line and parse_stamp(line.partition("|")[0]):
            raise InputError(f"{place}: this asset does not end; put the line {body[:40]} after it")
        taken.append(line)
    return "".join(taken)


def _life(asset: str, text: str) -> Iterator[Life]:
    try:
        yield Life(asset, life_counters(fromstring(text.strip(), forbid_dtd=True)))
    except (ParseError, ValueError, LookupError):  # an agent drops such an asset too
        return
