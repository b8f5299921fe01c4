"""Alerts from the judgement after each cut, on real signals."""

import shutil

import pytest

from tests.live import json_lines
from tests.wearflow.force.real import real_tools
from wearflow.evaluation.part_programs import deal_operations
from wearflow.force.histories import load_histories
from wearflow.force.step import follow


def raised(history):
    """The kind and the part of each `breakage` and `sensor_fault`, further damage included."""
    found, before = [], None
    for assessment in follow(None, history):
        health = assessment.health
        if health.breakages > (before.breakages if before else 0):
            found.append(("breakage", assessment.part))
        if health.faulty_channels and not (before and before.faulty_channels):
            found.append(("sensor_fault", assessment.part))
        before = health
    return found


def test_damaged_edges_are_found_from_the_ripple_of_the_axis_currents(real_data, tmp_path):
    shutil.copytree(
        real_data / "damaged_edges" / "signals", tmp_path / "signals", copy_function=shutil.copyfile
    )
    (tmp_path / "dataset.toml").write_text("sample_rate_hz = 500")
    (tmp_path / "wear.csv").write_text("tool,cut,vb_um\nd12,1,10")
    assert {history.tool: raised(history) for history in load_histories(tmp_path)} == {
        "d12": [("breakage", 9), ("breakage", 11)],
        "d20": [("breakage", 7), ("breakage", 11)],
    }


@pytest.mark.parametrize("name", ["nasa", "vicomtech"])
def test_healthy_sets_raise_no_breakage_and_one_sensor_fault(real_data, name):
    found = [kind for history in real_tools(real_data / "force" / name) for kind, _ in raised(history)]
    assert found == ["sensor_fault"]


@pytest.mark.parametrize(
    ("operations", "seed", "named"),
    [
        pytest.param(3, 11, True, marks=pytest.mark.soak),
        (12, 12, False),
        pytest.param(5, 13, False, marks=pytest.mark.soak),
        pytest.param(11, 28, False, marks=pytest.mark.soak),
    ],
)
def test_a_part_program_of_real_cuts_raises_nothing_and_its_parts_are_counted(
    real_data, tmp_path, operations, seed, named
):
    deal_operations(real_data / "force" / "phm2010_samples", tmp_path, operations, seed, named)
    for history in load_histories(tmp_path):
        assert raised(history) == []
        assert follow(None, history)[-1].part == pytest.approx(315 / operations, rel=0.05, abs=3)


def test_a_healthy_lathe_with_sixteen_tools_of_no_type_raises_no_fault(real_data):
    options = "--rate-hz", 1000, "--gate", "CUT_Signal", "--tool-number", "TOOL_Number"
    lines = json_lines("replay", real_data / "recordings" / "cnc_cut_signal.mat", *options)
    assert len(lines) > 55
    assert not {kind for line in lines for kind in line["alerts"]} & {"breakage", "sensor_fault"}
