import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.topics.backlog import Backlog


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=60), st.floats(-3600, 3600))
def test_the_wait_is_that_of_the_oldest_message_whatever_its_writers_clock(steps, skew_s):
    backlog, arrived_s, done = Backlog(), [], 0
    assert backlog.waited_s(0, 0, 0.0, skew_s) == 0
    for now_s, (arrive, take) in enumerate(steps, 1):
        arrived_s += [now_s] * arrive
        done = min(done + take, len(arrived_s))
        expected_s = now_s - arrived_s[done] if done < len(arrived_s) else 0
        assert backlog.waited_s(done, len(arrived_s), now_s, skew_s) == expected_s


def test_a_backlog_from_before_the_start_goes_by_its_timestamps():
    backlog = Backlog()
    assert backlog.waited_s(10, 500, 0.0, 7200.0) == 7200
    assert backlog.waited_s(400, 520, 2.0, 1500.0) == 1500
    assert backlog.waited_s(510, 540, 4.0, 900.0) == 2
    assert backlog.waited_s(540, 540, 6.0, 900.0) == 0


def test_a_flow_that_is_stuck_for_days_keeps_few_marks_and_never_understates_its_wait():
    backlog = Backlog()
    for second in range(50_000):
        waited_s = backlog.waited_s(0, second + 1, second, 0.0)
    assert (waited_s, len(backlog._marks)) == (49_999, 1000)
    assert backlog.waited_s(40_000, 50_000, 50_000, 0.0) >= 10_000


@pytest.mark.parametrize("end", [0, 3])
def test_a_log_that_has_shrunk_holds_nothing_up(end):
    backlog = Backlog()
    backlog.waited_s(5, 9, 0.0, 0.0)
    assert backlog.waited_s(end, end, 60.0, 60.0) == 0
