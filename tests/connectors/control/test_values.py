from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from connectors.control.values import control_state
from wearflow.records.events import ToolEvent
from wearflow.settings.control import ControlItems

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def state(raw, **settings):
    return control_state(NOW, ControlItems(**settings).given_items(), raw)


@pytest.mark.parametrize(
    ("said", "number"),
    [("7", "7"), ("7.000000", "7"), (7.0, "7"), ("70", "70"), ("7.1", "7.1"), ("0.000000", None), (0, None)],
)
def test_a_tool_number_has_one_spelling_and_zero_is_no_tool(said, number):
    assert state({"tool_number": said}).tool_number == number


@pytest.mark.parametrize(
    ("how", "number"),
    [
        ({"field": 3}, "12"),
        ({"field": 9}, None),
        ({"field": 2, "separator": ";"}, "4"),
        ({"pattern": r"TOOL, *([\d.]+)"}, "12"),
        ({"pattern": r"\d+"}, "100"),
        ({"pattern": "absent"}, None),
    ],
)
def test_a_value_is_picked_out_of_a_message(how, number):
    assert state({"tool_number": "O100,TOOL, 12.000,x;4"}, tool_number=how).tool_number == number


def test_codes_are_translated_and_numbers_scaled():
    raw = {"execution": 3, "feed_hold": True, "feed": "-2.5", "tool_life": 40, "axis_loads.Z": 0.31}
    got = state(
        raw,
        execution={"values": {"3": "ACTIVE"}},
        feed={"scale": 25.4},
        tool_life={"scale": -1},
        axis_loads={"Z": {"item": "z", "scale": 100}},
    )
    assert (got.execution, got.feed_mm_per_min) == ("feed_hold", 63.5)
    assert (got.tool_life, got.axis_loads) == ({"life": -40}, {"Z": 31})


def test_a_string_names_an_item_and_false_turns_it_off():
    items = ControlItems(feed="F", program=False, axis_loads=["Xload"]).given_items()
    assert {key: item.item for key, item in items.items()} == {"feed": "F", "axis_loads.Xload": "Xload"}
    with pytest.raises(ValidationError, match="not a regular expression"):
        ControlItems(program={"pattern": "("})


@given(st.text() | st.floats() | st.integers() | st.none())
def test_any_value_gives_names_and_numbers_that_a_record_takes(value):
    got = state(dict.fromkeys(ControlItems.model_fields, value), feed={"scale": 60})
    ToolEvent(kind="mounted", tool=got.tool_asset or "none", time=NOW)
    assert all(0 <= (number or 0) < 1e12 for number in (got.feed_mm_per_min, got.spindle_load))
