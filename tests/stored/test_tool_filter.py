"""The force flow's state for a tool, as version 1 stored it.

`long-tool-v1.zip` was made by that release, with its horizon set to 60 cuts. It holds a model, the state
after cut 135 of a made-up tool that wears 35% faster than the model's own, the next five cuts, and what that
release said of them.
"""

import json
import pickle
import zipfile

import pytest

from operators.tracking import TOOL_FILTER
from tests.stored import running
from tests.wearflow.force.stages import Stages
from wearflow.force import model
from wearflow.force.tracking import ToolTracker
from wearflow.records.samples import MeasuredCut

V1 = running.HERE / "v1"


def test_the_stored_tools_go_on_with_their_counts_and_their_wear():
    written = running.resume(V1, "force")
    got, recorded = running.results(written), json.loads((V1 / "expected/resume-force.json").read_bytes())
    assert got["cuts"].keys() == recorded["cuts"].keys()
    for name, record in recorded["cuts"].items():
        assert got["cuts"][name]["revision"] == record["revision"]
        assert got["cuts"][name]["wear_um"] == pytest.approx(record["wear_um"], rel=0.05), name
    [rejection] = map(json.loads, written["rejected"])
    assert "gone was retired" in rejection["reason"]


def test_a_tool_whose_first_cuts_had_left_the_ledger_goes_on_with_no_jump(tmp_path):
    with zipfile.ZipFile(running.HERE / "long-tool-v1.zip") as archive:
        stages = Stages(model.load(tmp_path / archive.extract("force.model", tmp_path)), restarts=True)
        stored = pickle.loads(archive.read("state.pickle"))
        cuts, expected = (json.loads(archive.read(f"{name}.json")) for name in ("cuts", "expected"))
    assert stored["ledger"]["base"]["state"]["cut"] == 70
    stages.tools["t"] = ToolTracker(stages.models, TOOL_FILTER.decode(stored))
    records = stages.take(*map(MeasuredCut.model_validate, cuts))
    assert [(r.cut, r.revision, r.wear_um) for r in records] == [
        (cut, revision, pytest.approx(wear_um, rel=0.04)) for cut, revision, wear_um in expected
    ]
