import pytest

from tests.live import json_lines, wearflow


@pytest.fixture
def replay(tmp_path):
    (tmp_path / "features.csv").write_text("tool,cut,rms\nT01,1,5\nT01,2,6\nT2,1,5\n")

    def arguments(readings):
        (tmp_path / "read.csv").write_text(f"tool,cut,VB\n,,mm\n{readings}")
        return "replay", tmp_path, "--readings", tmp_path / "read.csv"

    return arguments


def test_readings_with_a_row_of_units_and_in_another_letter_case(replay):
    assert [line["measured_um"] for line in json_lines(*replay("t01,2,0.08"))] == [None, 80, None]


@pytest.mark.parametrize(
    ("readings", "exit_code", "message"),
    [
        ("T1,2,0.08\nT2,1,0.05", 1, "spells the tool T1 as T01"),
        ("T9,2,0.08", 1, "such as T9, are not the dataset's"),
        ("T01,20,0.08", 0, "not used, as T01 ends at cut 2: cut 20"),
        ("", 0, "holds no reading"),
    ],
)
def test_no_reading_is_dropped_unannounced(replay, readings, exit_code, message):
    result = wearflow(*replay(readings))
    assert result.exit_code == exit_code
    assert message in result.stderr
