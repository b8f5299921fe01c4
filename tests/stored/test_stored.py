"""What earlier releases stored still opens, and means the same. Mend the code, never the fixtures."""

import io
import json
import pickle
import shutil
import struct
import zlib
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from connectors.acquire.spool import Spool
from connectors.notify.outbox import open_outbox
from operators.life import TOOL_RECORD
from operators.shelves import SHELF
from operators.tracking import TOOL_FILTER
from tests.stored import make, running
from tests.stored.running import MODELS, START, STATES, VERSIONS
from wearflow.force.watching import CUT_WINDOWS
from wearflow.records.frames import decode_part
from wearflow.records.samples import decode_samples
from wearflow.records.schemas import RECORDS
from wearflow.storage.blocks import Blocks
from wearflow.vision.photos.assembly import FORMAT as FRAME_PARTS

# Relative and absolute. Results are rounded, and a pixel on a threshold may fall either way on another CPU.
TOLERANCES = {
    "features": (1e-3, 1e-6),
    "preview": (0.01, 0.01),
    "inspections": (0.02, 0.5),
    "class_probabilities": (0, 0.03),
    "cuts": (2e-3, 0.011),
    "wear": (2e-3, 0.11),
}
# A default model of version 1 is converted to today's filter, which has other intervals.
# Load growth now goes by role.
SINCE = {
    "v1": {
        "wear_um": (0, 3.5),
        **dict.fromkeys(("wear_low_um", "wear_high_um"), (0.2, 6)),
        **dict.fromkeys(("remaining_low_cuts", "remaining_high_cuts"), (0, 2)),
        "growth_um": (0.35, 1),  # at a tool's first cuts; later within 3%
        "load_growth": (0, 0.07),
    }
}


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def version(request):
    return request.param


def differences(got, recorded, place="", tolerance=(0, 0), tolerances=TOLERANCES):
    """A later release may add fields, but no items to a list."""
    if isinstance(recorded, dict) and isinstance(got, dict):
        return [
            difference
            for key, value in recorded.items()
            for difference in differences(
                got.get(key, "absent"), value, f"{place}/{key}", tolerances.get(key, tolerance), tolerances
            )
        ]
    if isinstance(recorded, list) and isinstance(got, list) and len(got) == len(recorded):
        return [
            d
            for pair in zip(got, recorded, strict=True)
            for d in differences(*pair, place, tolerance, tolerances)
        ]
    measured = isinstance(recorded, float) or place.endswith("area_px")
    same = got == (pytest.approx(recorded, *tolerance) if measured else recorded)
    return [] if same else [f"{place}: {got}, but {recorded} was recorded"]


def departures(version, name, written):
    got, recorded = running.results(written), json.loads((version / f"expected/{name}.json").read_bytes())
    if (version.name, name) == ("v1", "resume-life"):  # a tool now has one wear alert at a time
        del recorded["alerts"]["seen 9 wear_warning"]
        for cut, field in ((9, "alerts"), (9, "open_alerts"), (12, "open_alerts")):
            recorded["wear"][f"seen {cut} cut"][field].remove("wear_warning")
    added = [f"{topic}/{key} is new" for topic in got for key in got[topic].keys() - recorded[topic].keys()]
    return differences(got, recorded, tolerances=TOLERANCES | SINCE.get(version.name, {})) + added


@pytest.mark.parametrize("model", MODELS)
def test_a_stored_model_gives_the_recorded_numbers(version, model):
    written = running.run_model(version, model)
    assert departures(version, model, written) == []
    last = json.loads(written[running.OUTPUTS[MODELS[model]][0]][-1])
    assert last["wear_um" if MODELS[model] == "force" else "vb_max_um"] > 50


@pytest.mark.parametrize("flow", STATES)
def test_stored_state_resumes_to_the_recorded_results_which_need_it(version, flow):
    assert departures(version, f"resume-{flow}", running.resume(version, flow)) == []
    assert departures(version, f"resume-{flow}", running.resume(version, flow, with_state=False))


class PlainOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module.partition(".")[0] in ("builtins", "numpy"), f"the state names {module}.{name}"
        return super().find_class(module, name)


def plain_state(version, flow):
    stored = running.snapshots(version, flow)
    state = {place: PlainOnly(io.BytesIO(blob)).load() for place, blob in stored.items() if blob}
    for snapshot in (value for value in state.values() if isinstance(value, dict) and "rest" in value):
        for packed in (snapshot["rest"], *snapshot["blocks"].values()):
            PlainOnly(io.BytesIO(zlib.decompress(packed))).load()
    return state


def test_stored_state_is_plain_and_was_caught_in_mid_work(version):
    state = {place: value for flow in STATES for place, value in plain_state(version, flow).items()}
    cuts = [
        CUT_WINDOWS.decode(state["force.measure.per_machine.state", f"{name}-mill"]).assembly.open_cut
        for name in ("numbered", "found", "gated")
    ]
    assert [cut.start.labels.cut for cut in cuts] == [7, None, None]
    parts = FRAME_PARTS.decode(state["image.assemble.per_tool.state", "seen"])
    assert list(map(len, parts.open.values())) == [2]
    late = Blocks(TOOL_FILTER, state["force.estimate.per_tool.state", "late"]).decode()
    seen = Blocks(TOOL_RECORD, state["life.records.per_tool.state", "seen"]).decode()
    assert late.ledger.entries and seen.ledger.entries and seen.ledger.pending
    assert Blocks(TOOL_RECORD, state["life.records.per_tool.state", "gone"]).decode().closed


def test_a_stored_long_tool_needs_its_shelf():
    for version in VERSIONS[1:]:
        state = plain_state(version, "life")
        blocks = Blocks(TOOL_RECORD, state["life.records.per_tool.state", "long"])
        assert not blocks.whole
        for number, data in SHELF.decode(state["life.records.per_tool.blocks.shelf", "0 long"]).items():
            PlainOnly(io.BytesIO(zlib.decompress(data))).load()
            blocks.shelved(number, data)
        assert len(blocks.decode().ledger.entries) == 41


def test_a_stored_record_of_each_topic_keeps_its_values(version):
    for path in (version / "records").glob("*.json"):
        record = RECORDS[path.stem].model_validate_json(path.read_bytes())
        assert not differences(record.model_dump(mode="json"), json.loads(path.read_bytes()))


def test_stored_binary_records_are_read_as_the_manual_lays_them_out(version):
    value = (version / "records/samples.bin").read_bytes()
    chunk, (size, count) = decode_samples(value), struct.unpack_from("<II", value, 4)
    assert not differences(chunk.header.model_dump(mode="json"), json.loads(value[12 : 12 + size]))
    assert np.array_equal(chunk.samples, np.frombuffer(value[12 + size :], "<f4").reshape(5, count))
    value = (version / "records/frames.bin").read_bytes()
    part, (size,) = decode_part(value), struct.unpack_from("<I", value, 4)
    assert not differences(part.header.model_dump(mode="json"), json.loads(value[8 : 8 + size]))
    assert part.data == value[8 + size :]


def test_a_stored_spool_gives_its_messages_in_order(version, tmp_path):
    with closing(Spool(shutil.copytree(version / "spool", tmp_path / "spool"), 10**8)) as spool:
        held = [(p.topic, m.key, m.value) for p in spool.oldest(10**8, 0) for m in p.messages]
    put = [("events.json", "seen"), *[("samples.bin", "seen-mill")] * 2, ("frames.bin", "seen")]
    assert held == [(name.split(".")[0], key, (version / "records" / name).read_bytes()) for name, key in put]


def test_a_stored_tool_memory_knows_the_mounted_the_named_and_the_retired(version, tmp_path):
    spool, later = shutil.copytree(version / "spool", tmp_path / "spool"), START + timedelta(hours=1)
    if version.name == "v1":  # it kept the spindle's tool apart from the pockets
        assert running.timeline(spool, controlled=False).at(later).tool == "blue"
    line = running.timeline(spool)
    assert running.tool_in_pocket(line, later, "5") == "mill-1-T5-2"
    assert running.tool_in_pocket(line, later + timedelta(minutes=1), "6") == "blue"


def test_a_stored_outbox_knows_what_was_sent_and_what_waits():
    for version in VERSIONS[1:]:
        assert open_outbox(version / "outbox.json").saved == make.OUTBOX


def test_the_script_leaves_an_existing_version_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "HERE", tmp_path)
    (tmp_path / "v1").mkdir()
    result = CliRunner().invoke(make.main, ["v1"])
    assert (result.exit_code, list((tmp_path / "v1").iterdir())) == (1, [])
    assert "name a new version" in result.output


def test_the_first_version_is_still_here():
    assert running.HERE / "v1" in VERSIONS
