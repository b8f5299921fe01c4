import copy
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearflow.records.base import EARLIEST_TIME
from wearflow.records.frames import PART_BYTES, FramePart, FrameStamp, decode_part, encode_frame
from wearflow.records.message import MAX_MESSAGE_BYTES
from wearflow.vision.photos.assembly import FORMAT, MAX_OPEN_FRAMES, FrameAssembler

FILE = random.Random(0).randbytes(2 * PART_BYTES + 5)


def encoded(edge):
    return list(encode_frame(FrameStamp(tool="t", time=EARLIEST_TIME, inspection="i", edge=edge), FILE))


PARTS = [decode_part(value) for edge in (1, 2) for value in encoded(edge)]


@given(st.permutations(range(12)))
def test_each_frame_comes_out_once_in_any_order_with_repeats_and_restarts(order):
    stored, frames = None, []
    for index in order:
        assembler = FrameAssembler(stored and FORMAT.decode(stored))
        frames += assembler.push(PARTS[index % 6])
        stored = FORMAT.encode(assembler.state)
    assert sorted((frame.header.edge, frame.data) for frame in frames) == [(1, FILE), (2, FILE)]


def test_a_state_is_not_changed_by_later_parts():
    assembler = FrameAssembler()
    assembler.push(PARTS[0])
    stored = assembler.state
    before = copy.deepcopy(stored)
    assembler.push(PARTS[1])
    assert stored == before


def test_a_damaged_frame_is_refused_and_may_be_sent_again():
    assembler = FrameAssembler()
    damaged = [FramePart(PARTS[0].header, b"x"), *PARTS[1:3]]
    [refusal, frame] = [result for part in damaged + PARTS[:3] for result in assembler.push(part)]
    assert "sha256" in refusal.reason
    assert frame.data == FILE


def test_a_frame_that_never_completes_is_reported_and_freed():
    assembler = FrameAssembler()
    firsts = [decode_part(encoded(edge)[0]) for edge in range(1, MAX_OPEN_FRAMES + 2)]
    [refusal] = [result for part in firsts for result in assembler.push(part)]
    assert "only 1 of its parts" in refusal.reason
    assert len(assembler.state.open) == MAX_OPEN_FRAMES


def test_parts_fit_a_default_broker_and_truncated_ones_are_refused():
    value = encoded(1)[0]
    assert len(value) < MAX_MESSAGE_BYTES
    for length in range(0, 200, 7):
        with pytest.raises(ValueError):
            decode_part(value[:length])
