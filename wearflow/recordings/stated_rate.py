"""The sample rate that a text file states above its samples."""

import re
from collections.abc import Iterable
from pathlib import Path

from wearflow.errors import InputError
from wearflow.recordings.names import seconds_in
from wearflow.tables.numbers import parse_number

# Not `sampling time`, which as often means the length of the recording.
_STATEMENT = re.compile(
    r"(?<![a-z])(?<![a-z] )"
    r"((?P<rate>sampl(e|ing)[ _]?(rate|frequency)|abtastrate)"
    r"|sampl(e|ing)[ _]?(interval|period)|sampletime|dt)"
    r"[ _]?[\[(]?(?P<before>k?hz|[mµu]?s)?[\])]?[\s\"':=,;|]+"
    r"(?P<number>\d+([.,]\d+)*(e[+-]?\d+)?) ?(?P<after>(k?hz|[mµu]?s)(?![\w/]))?",
    re.IGNORECASE,
)
_HZ = {"hz": 1.0, "khz": 1000.0}


def stated_rate_hz(path: Path, lines: Iterable[str], decimal_mark: str | None) -> float | None:
    """From `Sampling rate [Hz]:,1000`, `SampleTime[ms] 1`, `dt = 1 ms` and the like. It must have a unit."""
    rates_hz = set()
    for match in (match for line in lines for match in _STATEMENT.finditer(line)):
        unit = (match["before"] or match["after"] or "").lower()
        scale = _HZ.get(unit) if match["rate"] else seconds_in(unit)
        try:
            number = parse_number(match["number"], decimal_mark) * scale if scale else 0
        except InputError as error:
            raise InputError(f"{path}, {match[1]}: {error}") from None
        if number:
            rates_hz.add(float(f"{number if match['rate'] else 1 / number:.12g}"))
    if rates_hz and max(rates_hz) > 1.05 * min(rates_hz):  # a step may be rounded
        raise InputError(
            f"{path}: states both {min(rates_hz):g} and {max(rates_hz):g} Hz; "
            "export the channels at one rate, or each rate to a file of its own"
        )
    return min(rates_hz, key=lambda hz: len(repr(hz)), default=None)
