"""Input that is well-formed but absurd must not spoil what follows it."""

import pytest

from tests.wearflow.life.test_keeper import cut, event, final, photo
from wearflow.records.base import MAX_CUT
from wearflow.records.frames import MAX_FRAME_BYTES, FramePart, PartHeader
from wearflow.records.results import CutRecord
from wearflow.vision.photos.assembly import MAX_OPEN_BYTES, FrameAssembler

WORN_OUT = [cut(n) for n in range(1, 111)]


@pytest.mark.parametrize("named", [800, MAX_CUT])
def test_a_measurement_of_a_cut_that_was_never_made_hides_no_later_wear(named):
    for early in (event("reading", 8.5, cut=named, vb_um=16), photo(8.5, 1, cut=named, vb_max_um=16)):
        record = final([early, *WORN_OUT])
        assert (record.state, record.cut, record.wear_um) == ("worn_out", 110, 220)


def test_a_misnumbered_reading_still_warns():
    assert final([event("reading", 8.5, cut=800, vb_um=400), *WORN_OUT[:10]]).state == "worn_out"


def test_a_reading_that_is_only_ahead_of_its_cuts_counts():
    record = final([event("reading", 60.5, cut=60, vb_um=80), *WORN_OUT[:50]])
    assert (record.cut, record.notes) == (60, ())
    assert record.wear_um < 100


def test_the_longest_texts_that_inputs_may_have_fit_the_record():
    wordy = CutRecord.model_validate(dict(cut(1)) | {"notes": ["x" * 2000] * 32})
    assert len(final([wordy, photo(2, 1, problem="x" * 1000)]).notes) == 33


def test_unfinished_frames_hold_bounded_bytes():
    assembler, data = FrameAssembler(), bytes(MAX_FRAME_BYTES - 1)
    stamp = {"tool": "t", "time": WORN_OUT[0].time, "sha256": "0" * 64, "parts": 2}
    refused = [len(assembler.push(FramePart(PartHeader(**stamp, inspection=name), data))) for name in "abcd"]
    assert refused == [0, 0, 1, 1]
    assert sum(len(parts[0]) for parts in assembler.state.open.values()) <= MAX_OPEN_BYTES
