from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.mtconnect.clock import Clock
from connectors.mtconnect.pairing import Pairing, Tool

START = datetime(2026, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)


@pytest.mark.parametrize("skew_s", [0, 3600, -3600, 5, -5])
def test_skew_is_removed_and_a_backlog_keeps_its_spacing(skew_s):
    clock = Clock(START)
    clock.place([START + (0.1 + skew_s) * SECOND], START + 0.2 * SECOND)
    times = clock.place([START + (s + skew_s) * SECOND for s in (3, 10, 25)], START + 30 * SECOND)
    assert [(time - START) / SECOND for time in times] == pytest.approx([3, 10, 25], abs=0.11)


@given(st.lists(st.lists(st.none() | st.datetimes(timezones=st.just(UTC)))))
def test_times_never_decrease_or_lie_ahead(answers):
    clock, times = Clock(START), [START]
    for poll, stamps in enumerate(answers):
        times += clock.place(stamps, START + poll * SECOND)
        assert times[-1] <= START + poll * SECOND
    assert times == sorted(times)


@pytest.mark.parametrize(
    ("reports", "tools"),
    [
        ("1A 2A 2B", "1A -- 2B"),
        ("1A 1B 2B", "1A -- 2B"),
        ("1A -A -- 2- -- 2- 2B", "1A -- -- -- -- -- 2B"),
        ("1A -A 1A", "1A -- 1A"),
        ("1A -- 1- 1B", "1A -- -- 1B"),
        ("1A 1B wait", "1A -- 1B"),
        ("1A 2A wait -- 2A", "1A -- 2- -- --"),
        ("1A 1- wait", "1A -- 1A"),
        ("1A -A wait 2A 2B", "1A -- -- -- 2B"),
        ("1- wait 1B 2B", "-- 1- -- 2B"),
        ("-A wait", "-- -A"),
    ],
)
def test_number_and_asset_are_given_once_they_agree(reports, tools):
    pairing, given_out = Pairing(), []
    for report in reports.split():
        if report == "wait":
            assert pairing.due
            pairing.give_up()
        else:
            pairing.see(Tool(*(None if half == "-" else half for half in report)), START)
        given_out.append("".join(half or "-" for half in pairing.tool))
    assert given_out == tools.split()


def test_times_follow_our_clock_when_it_is_set_back():
    clock = Clock(START)
    clock.place([START + SECOND], START + 1801 * SECOND)
    clock.advance(START + 1802 * SECOND)
    clock.place([], START + 3 * SECOND)
    [time] = clock.place([START + 5 * SECOND], START + 5.1 * SECOND)
    assert (time - START) / SECOND == pytest.approx(5, abs=0.11)
