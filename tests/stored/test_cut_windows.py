"""Cuts that were open when version 1 stopped are finished as if it had not."""

import json
import pickle
import zipfile

import pytest

from tests.stored import running
from tests.wearflow.force.streams import WINDOWS, restarted
from wearflow.force.windows import CutWindower
from wearflow.records.samples import SampleChunk, decode_samples

V1 = running.HERE / "v1"


def resumed(name):
    stored = running.snapshots(V1, "force")["force.measure.per_machine.state", f"{name}-mill"]
    return CutWindower(WINDOWS.decode(pickle.loads(stored)))


def later_chunks(name):
    with zipfile.ZipFile(V1 / "inputs" / "resume-force.zip") as archive:
        sent = [decode_samples(archive.read(n)) for n in archive.namelist() if n.startswith("samples/")]
    return [one for one in sent if isinstance(one, SampleChunk) and one.header.tool == name]


@pytest.mark.parametrize(("name", "zeroed"), [("numbered", False), ("gated", True), ("found", True)])
def test_an_open_cut_resumes_with_the_features_that_version_1_gave(name, zeroed):
    windower, cuts = resumed(name), []
    for chunk in later_chunks(name):
        cuts += windower.push(chunk)
        windower = restarted(windower)
    cut = cuts[0]
    assert cut.first_sample < later_chunks(name)[0].header.first_sample
    recorded = json.loads((V1 / "expected" / "resume-force.json").read_bytes())["cuts"].values()
    (expected,) = [r for r in recorded if (r["tool"], r["first_sample"]) == (name, cut.first_sample)]
    assert {key: cut.features[key] for key in expected["features"]} == pytest.approx(
        expected["features"], rel=1e-3, abs=1e-6
    )
    assert (cut.zeroed, cut.truncated, cut.missing_samples, cut.roles["force_x_n"]) == (
        zeroed,
        False,
        0,
        "force",
    )
