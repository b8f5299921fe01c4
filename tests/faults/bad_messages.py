"""Bad messages, each made from a good one of the scenario, so that it names a live tool and stream."""

import hashlib
import json
import math
import random
import struct
from collections import defaultdict
from typing import NamedTuple

from wearflow.records.frames import decode_part
from wearflow.records.samples import decode_samples

TOPICS = ("samples", "frames", "events", "cuts", "inspections")
_NESTED = "nested"


class Bad(NamedTuple):
    topic: str
    kind: str
    key: str | bytes | None
    value: bytes | None


def _each(kind, /, **values):
    return [(f"{kind}: {name}", {name: value}) for name, options in values.items() for value in options]


_NOT_FINITE = (math.nan, math.inf, -math.inf)
_EVERYWHERE = [
    *_each("version", schema_version=(0, 2, 99, "one", None)),
    *_each("time", time=("1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00+23:00")),
    *_each("time", time=("2026-03-02T06:00:00", "2026-02-30T06:00:00Z", "yesterday", -1, 1e300, None)),
    *_each("time", time=("2099-06-01T00:00:00Z",)),
    *_each("count", cut=(0, -1, 2**31, 10**400, 1.5)),
    *_each("oversized", tool_type=("x" * 201, "x" * 400_000)),
    *_each("shape", tool=(None, "", 7, ["mover"], "mover\n", "\ud800")),
    *_each("nesting", tool_type=(_NESTED,), unknown_field=(_NESTED,)),
]
_OF_SIGNALS = [
    *_each("count", first_sample=(-1, 2**53, 10**30), conditions=({f"c{n}": 1 for n in range(33)},)),
    *_each("number", conditions=[{"spindle_rpm": x} for x in (*_NOT_FINITE, 1e308)]),
]
_OUTLOOK = {"life_cuts": 20, "limit_um": 200, "ahead_cuts": [0, 5, 10], "growth_um": [0, 50, 100]}
_BAD_OUTLOOKS = _each(
    "", ahead_cuts=([0, 5, 5], [9, 5, 0], [0, 5]), growth_um=([0, 50, 9],), life_cuts=(0, 1e-320)
)
_CHANGES = {
    "samples": [
        *_OF_SIGNALS,
        *_each("number", sample_rate_hz=(*_NOT_FINITE, 0, 1e9)),
        *_each("shape", channels=([], ["x"] * 5, ["x"], [f"c{n}" for n in range(65)]), flutes=(0, 10**6)),
    ],
    "frames": [
        *_each("count", parts=(0, 10**9), part=(-1, 10**4), edge=(0, 10**9)),
        *_each("number", pixel_size_um=(*_NOT_FINITE, 0, 1e300)),
        *_each("shape", sha256=("0" * 64, "short"), kind=("drill",)),
    ],
    "events": [
        *_each("number", vb_um=(*_NOT_FINITE, -1, 1e6), error_um=(0, math.nan)),
        *_each("shape", kind=("exploded", None)),
    ],
    "cuts": [
        *_OF_SIGNALS,
        *_each("number", wear_um=(*_NOT_FINITE, -1, 1e300), features=({"x": math.nan},)),
        *_each("interval", wear_low_um=(9000, None), wear_high_um=(0,)),
        *_each("outlook", outlook=[_OUTLOOK | change for _, change in _BAD_OUTLOOKS]),
        *_each("count", revision=(0, 2**63), notes=(["x"] * 33,), features=(dict.fromkeys(range(5001), 1),)),
    ],
    "inspections": [
        *_each("number", vb_max_um=(*_NOT_FINITE, -1), class_probabilities=({"low": -5, "high": 1e300},)),
        *_each("oversized", problem=("x" * 5000,), wear_class=("x" * 5000,)),
        *_each("shape", outline=([[1, 2]],), problem=("dark, yet measured",)),
    ],
}
# Well-formed, and wrong only for the stream that is running. They keep their key, and so their place.
_OF_THE_STREAM = _each("stream", sample_rate_hz=(5000,), channels=(list("abcde"),), first_sample=(2**52,))


def bad_messages(shift, count, seed):
    """By the index in the script before which they go. Good messages follow the last on every topic."""
    rng, script, bad = random.Random(seed), shift.script, defaultdict(list)
    places = range(len(script) // 20, len(script) * 9 // 10)
    faults = [(topic, fault) for topic in TOPICS for fault in _faults(topic)]
    for topic, (kind, change) in (faults * count)[:count]:
        at = rng.choice(places)
        if topic in shift.records:  # with a new id, it would count if it were let in
            fields = rng.choice(shift.records[topic]) | {"id": f"bad-{at}", "cut_id": f"bad-{at}"}
            key, body = fields["tool"], b""
        else:
            good = next(m for name, m in script[at:] if name == topic and _whole_message(name, m.value))
            key, (fields, body) = good.key, _open(topic, good.value)
        value = _pack(topic, fields | change, body) if isinstance(change, dict) else change(rng, fields, body)
        keeps_place = kind.startswith("stream")
        bad[at].append(
            Bad(topic, kind, key if keeps_place else rng.choice([key, key, None, b"\xff\0"]), value)
        )
    return bad


def _faults(topic):
    def whole(fields, body):
        return _pack(topic, fields, body)

    def truncated(rng, fields, body):
        value = whole(fields, body)
        return value[: rng.randrange(1, rng.choice([len(value), min(len(value), 60)]))]

    def with_sample(number):
        def spoil(rng, fields, body):
            at = 4 * rng.randrange(len(body) // 4)
            return whole(fields, body[:at] + struct.pack("<f", number) + body[at + 4 :])

        return spoil

    def huge(at):
        return lambda rng, *parts: whole(*parts)[:at] + b"\xff" * 4 + whole(*parts)[at + 4 :]

    def no_photo(spoil):
        def frame(rng, fields, body):
            file = spoil(rng, body)
            return whole(fields | {"sha256": hashlib.sha256(file).hexdigest()}, file)

        return frame

    of_bytes = {
        "samples": [
            *(("number: sample", with_sample(number)) for number in (*_NOT_FINITE, 9.9e37)),
            ("shape: body", lambda rng, fields, body: whole(fields, body + bytes(4))),
            ("count: header", huge(4)),
            ("count: samples", huge(8)),
            ("version: magic", lambda rng, *parts: b"WFS2" + whole(*parts)[4:]),
            *_OF_THE_STREAM,
        ],
        "frames": [
            ("count: header", huge(4)),
            ("version: magic", lambda rng, *parts: b"WFF2" + whole(*parts)[4:]),
            ("shape: no photo", no_photo(lambda rng, file: rng.randbytes(500))),
            ("truncated: photo", no_photo(lambda rng, file: file[: rng.randrange(10, len(file) // 2)])),
        ],
    }
    plain = (None, b"", b"null", b"{}", b"[]", b"7", b"\xff\xfe{\0}\0", b"[" * 100_000, b'{"a":' * 100_000)
    return [
        *_EVERYWHERE,
        *_CHANGES[topic],
        *of_bytes.get(topic, ()),
        *[("truncated", truncated)] * 8,
        *(("shape: value", lambda *_, value=value: value) for value in plain),
        ("shape: noise", lambda rng, *_: rng.randbytes(rng.randrange(1, 2000))),
        ("oversized: noise", lambda rng, *_: rng.randbytes(980_000)),
    ]


def _whole_message(topic, value):
    return topic != "frames" or decode_part(value).header.parts == 1


def _open(topic, value):
    if topic == "events":
        return json.loads(value), b""
    if topic == "samples":
        chunk = decode_samples(value)
        return chunk.header.model_dump(mode="json"), (2 * chunk.samples).tobytes()  # it would show in the cut
    part = decode_part(value)
    # A whole frame of its own, or it would pass for a repeat, or wait for more parts.
    alone = {"inspection": "spoilt", "part": 0, "parts": 1, "sha256": hashlib.sha256(part.data).hexdigest()}
    return part.header.model_dump(mode="json") | alone, part.data


def _pack(topic, fields, body):
    text = json.dumps(fields).replace(f'"{_NESTED}"', "[" * 5000 + "]" * 5000).encode()
    if topic == "samples":
        return struct.pack("<4sII", b"WFS1", len(text), len(body) // 20) + text + body
    return struct.pack("<4sI", b"WFF1", len(text)) + text + body if topic == "frames" else text
