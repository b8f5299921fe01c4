"""A dataset through the force flow and out again, as a shop gathers its first model."""

import pytest
from bytewax.testing import TestingSink, run_main

from connectors.datasets import tool_messages
from connectors.memory import MemorySource
from flows.force import force_flow
from tests.live import json_lines, wearflow
from wearflow.datasets.force import open_force_dataset
from wearflow.life.export import export_dataset
from wearflow.records.results import CutRecord
from wearflow.replays.readings import read_readings
from wearflow.settings.catalogue import ByToolType


def through_export(folder, out):
    dataset, cuts = open_force_dataset(folder), []
    messages = (message for tool in dataset.tools for message in tool_messages(dataset, tool, lambda: None))
    sources = MemorySource("samples", messages), MemorySource("events", ())
    run_main(force_flow(ByToolType(), *sources, TestingSink(cuts), TestingSink([])))
    readings = read_readings(folder / "wear.csv", 10.0, dataset.tools, None)
    records = [CutRecord.model_validate_json(message.value) for message in cuts]
    export_dataset([*records, *(event for events in readings.values() for event in events)], out)
    return out


def rmse_um(folder):
    lines = json_lines("evaluate", "force", folder, "--method", "default")
    return next(line["rmse_um"] for line in lines if line["kind"] == "score" and line["method"] == "default")


def test_a_model_trained_through_export_scores_as_one_trained_on_the_original(simulated, tmp_path):
    exported = through_export(simulated / "force", tmp_path / "set")
    assert rmse_um(exported) == pytest.approx(rmse_um(simulated / "force"), rel=0.03)


@pytest.mark.soak
def test_so_it_does_on_real_tools_with_several_conditions(real_data, tmp_path):
    original = real_data / "force" / "nuaa"
    assert rmse_um(through_export(original, tmp_path / "set")) == pytest.approx(rmse_um(original), rel=0.03)


@pytest.fixture
def program(tmp_path):
    passes = [(part, *one) for part in range(1, 6) for one in (("rough", 100, 9), ("[b]finish", 20, 2))]
    rows = (f"t,{n},{part},{name},{s},{level}" for n, (part, name, s, level) in enumerate(passes, 1))
    (tmp_path / "features.csv").write_text("\n".join(["tool,cut,part,operation,cutting_s,fx__std", *rows]))
    return tmp_path


@pytest.mark.parametrize("life", [("--life-minutes", 10), ("--life-parts", 5)])
def test_replay_counts_minutes_and_parts_against_a_planned_life(program, life):
    lines = json_lines("replay", program, *life)
    shown = ("operation", "used_minutes", "used_parts", "remaining_minutes", "remaining_parts", "state")
    assert [lines[5][name] for name in shown] == ["[b]finish", 6, 3, 4, 2, "ok"]
    assert [line["alerts"] for line in lines[7:]] == [["wear_warning"], [], ["wear_limit"]]
    table = wearflow("replay", program, *life, env={"COLUMNS": "200"}).stdout
    assert "[b]finish" in table and "WEAR_LIMIT" in table
