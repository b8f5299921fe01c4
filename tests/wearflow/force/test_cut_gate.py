import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wearflow.force.streams import chunk, chunks, restarted, signal
from wearflow.force.windows import CutWindower, measure_cuts


def stream(*parts, size=200):
    """Each part is (cutting, samples, level, header fields...); cutting None is a gap. At 2 kHz."""
    random, first, made = np.random.default_rng(0), 0, []
    for cutting, count, level, *fields in parts:
        samples = level + random.standard_normal(count)
        for at in range(0, count, size) if cutting is not None else ():
            made.append(chunk(samples[at : at + size], first + at, cutting=cutting, **dict(*fields)))
        first += count
    return made


def cuts_of(*parts):
    return list(measure_cuts(stream(*parts)))


def means(*parts):
    return [round(cut.features["c0__mean"]) for cut in cuts_of(*parts)]


RAMP = (False, 1200, np.linspace(0, 500, 1200))


def test_the_zero_follows_steady_air_and_holds_over_short_or_moving_air():
    parts = [
        (False, 1200, 10),
        (True, 1200, 110),
        (False, 16, 80),
        (True, 1200, 110),
        RAMP,
        (True, 1200, 110),
    ]
    assert means(*parts, (False, 1200, 30), (True, 1200, 130)) == [100] * 4


def test_a_tool_whose_first_air_moved_is_never_zeroed_but_the_next_tool_is():
    other = {"tool": "t2"}
    first = [RAMP, (True, 1200, 110), (False, 1200, 10), (True, 1200, 110)]
    assert means(*first, (False, 1200, 10), (True, 1200, 110, other), *first[2:]) == [110, 110, 100, 110]


@pytest.mark.parametrize(("name", "mean"), [("Current_Spindle", 110), ("Load cell", 100)])
def test_a_drive_is_not_zeroed(name, mean):
    named = {"channels": (name,)}
    (cut,) = cuts_of((False, 1200, 10, named), (True, 1200, 110, named))
    assert round(cut.features[f"{name}__mean"]) == mean


def test_a_relays_bounce_is_no_cut_and_spoils_no_zero():
    assert means((False, 1200, 10), (True, 3, 10), (False, 2, 10), (True, 1200, 110)) == [100]


AIR, CUT, SHORT_GAP, LONG_GAP = (False, 1200, 0), (True, 1200, 50), (None, 10, 0), (None, 900, 0)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([AIR, CUT, SHORT_GAP, CUT, AIR], [(False, 10)]),
        ([AIR, CUT, LONG_GAP, CUT, AIR], [(True, 0), (True, 0)]),
        ([AIR, SHORT_GAP, CUT, AIR, CUT, SHORT_GAP, AIR, CUT], [(True, 0), (True, 0), (False, 0)]),
        ([CUT, AIR, CUT], [(True, 0), (False, 0)]),
        ([CUT], [(False, 0)]),
        ([AIR, CUT, (*CUT, {"tool": "t2"}), AIR], [(False, 0), (True, 0)]),
    ],
)
def test_cuts_with_an_unseen_end_are_truncated(parts, expected):
    assert [(cut.truncated, cut.missing_samples) for cut in cuts_of(*parts)] == expected


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([True, False, None]),
            st.sampled_from([5, 150, 1100]),
            st.sampled_from([0, 50]),
            st.sampled_from([{}, {}, {"tool": "t2"}, {"clipped": ("c0",)}]),
        ),
        max_size=10,
    ),
    st.integers(40, 800),
)
def test_chunk_sizes_repeats_and_restarts_change_nothing(parts, size):
    windower, cuts = CutWindower(), []
    for piece in stream(*parts, size=size):
        cuts += windower.push(piece) + windower.push(piece)
        windower = restarted(windower)
    assert cuts + windower.close() == cuts_of(*parts)


@pytest.mark.parametrize("delimiter", ["gate", "number", "signal"])
def test_clipping_marks_only_the_cut_in_which_it_fell(delimiter):
    made = chunks(signal("force", [(1, 2, 100), (3, 4, 100), (5, 6, 100)], 7))
    for at, piece in enumerate(made):
        said = {"gate": {"cutting": at // 10 % 2 == 1}, "number": {"cut": min(at // 25, 2) + 1}}.get(
            delimiter, {}
        )
        clipped = ("c0",) if at == 31 or (at == 45 and delimiter != "number") else ()
        made[at] = chunk(piece.samples, piece.header.first_sample, clipped=clipped, **said)
    assert [cut.clipped for cut in measure_cuts(made)] == [(), ("c0",), ()]
