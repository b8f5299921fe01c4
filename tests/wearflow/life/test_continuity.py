import pytest

from tests.wearflow.life.test_keeper import at, cut, run

BEFORE = [cut(n) for n in range(1, 91)]


def later(minute, number, wear_um, revision):
    """A cut as a force flow gives it that has lost count."""
    return cut(minute, wear_um, revision=revision).model_copy(update={"cut": number, "time": at(minute)})


@pytest.mark.parametrize("numbered", [False, True])
def test_a_force_flow_that_lost_its_state_does_not_make_the_tool_new(numbered):
    again = [later(90 + n, n + 90 * numbered, 30 + 2 * n, revision=n) for n in range(1, 21)]
    records, alerts = run(BEFORE + again)
    assert [record.cut for record in records] == list(range(1, 111))
    assert [record.wear_um for record in records[89:]] == [180, *range(180, 220, 2)]
    assert records[90].wear_high_um >= records[89].wear_high_um
    assert (records[-1].state, [alert.kind for alert in alerts]) == (
        "worn_out",
        ["wear_warning", "wear_limit"],
    )
    assert "began this tool again" in records[-1].notes[0]


def test_a_second_loss_adds_to_the_first():
    again = [
        later(90 + n, 1 + (n - 1) % 5, 32 + 2 * ((n - 1) % 5), revision=1 + (n - 1) % 5) for n in range(1, 11)
    ]
    last = run(BEFORE + again)[0][-1]
    assert (last.cut, last.wear_um) == (100, 196)


@pytest.mark.parametrize(("number", "wear_um"), [(91_000, 400), (9, 18)])
def test_one_stray_number_leaves_no_trace(number, wear_um):
    last = run([*BEFORE, later(91, number, wear_um, revision=91), cut(92), cut(93)])[0][-1]
    assert (last.cut, last.wear_um, last.notes) == (93, 186, ())


def test_skipped_numbers_and_a_filter_that_corrects_itself_are_passed_on():
    records, _ = run([cut(3, 20), cut(10, 150), cut(11, 40), cut(30, 60)])
    assert [(record.cut, record.wear_um) for record in records] == [(3, 20), (10, 150), (11, 40), (30, 60)]
