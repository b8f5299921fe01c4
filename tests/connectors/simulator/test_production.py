import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from connectors.simulator.files import write_program_dataset
from connectors.simulator.instruments import SimulatedControl, SimulatedDaq
from connectors.simulator.production import ProductionMachine
from connectors.simulator.program import BRACKET, ProgramTool
from tests.wearflow.force.streams import chunk
from wearflow.datasets.force import open_force_dataset
from wearflow.force.windows import measure_cuts
from wearflow.records.base import EARLIEST_TIME

START = datetime(2026, 1, 1, tzinfo=UTC)
ROUGHER = BRACKET.pockets[0]
OPERATIONS = [operation for pocket in BRACKET.pockets for operation in pocket.operations]
PART_S = 12.9


def at(seconds):
    return START + timedelta(seconds=seconds)


def test_every_operation_of_every_part_is_found_as_one_cut_with_its_tool():
    start = datetime.now(UTC) - timedelta(seconds=2 * PART_S + 0.4)
    machine = ProductionMachine("m", BRACKET, start, lambda number, time: EARLIEST_TIME)
    daq, states, chunks, first = SimulatedDaq(machine), SimulatedControl(machine).read(), [], 0
    while first < (2 * PART_S + 0.3) * daq.rate_hz:
        block = daq.read()
        state = [state for state in states if state.time <= block.time + timedelta(milliseconds=1)][-1]
        said = {"tool": state.tool_number, "operation": block.operation, "part": block.part}
        chunks.append(chunk(block.samples, first, daq.rate_hz, channels=daq.channels, **said))
        first += block.samples.shape[1]
    cuts = [cut for cut in measure_cuts(chunks) if cut.part < 3]
    assert [(cut.part, cut.tool, cut.operation) for cut in cuts] == [
        (part, pocket.number, op.name)
        for part in (1, 2)
        for pocket in BRACKET.pockets
        for op in pocket.operations
    ]
    assert [cut.cutting_s for cut in cuts] == pytest.approx([op.cut_s for op in OPERATIONS] * 2, abs=0.05)
    assert all(cut.zeroed and not cut.truncated for cut in cuts)
    loads = [cut.features["force_y_n__rms"] for cut in cuts]
    assert max(loads) > 5 * min(loads)


def test_a_long_heavy_operation_wears_a_tool_more_than_a_short_light_one():
    tool = ProgramTool(ROUGHER, 0)
    face, _, step = np.diff([tool.wear_um(cut).max() for cut in range(15, 19)])
    assert face > 4 * step > 0


def test_a_new_tool_in_a_pocket_cuts_as_new_until_that_is_undone():
    fitted = {}
    machine = ProductionMachine("m", BRACKET, START, lambda number, time: fitted.get(number, EARLIEST_TIME))

    def face_force_n(part):
        blocks = (b for b in machine.blocks() if (b.part, b.operation) == (part, "face"))
        return next(itertools.islice(blocks, 1, None)).samples[1].std()

    new, worn, worn_um = face_force_n(1), face_force_n(9), machine.worn_edge(at(8 * PART_S + 2))[0]
    slotter_um = machine.worn_edge(at(8 * PART_S + 7))[0]
    fitted["1"] = at(8 * PART_S - 1)
    assert face_force_n(9) == pytest.approx(new, rel=0.05) and worn > 1.1 * new
    assert machine.worn_edge(at(8 * PART_S + 2))[0] < 40 < 80 < worn_um
    assert machine.worn_edge(at(8 * PART_S + 7))[0] == slotter_um
    fitted.clear()
    assert face_force_n(9) == worn


def test_a_cutter_snaps_in_mid_cut_and_leaves_air_until_it_is_changed():
    def fitted_since(number, time):
        return at(9 * PART_S - 1) if time > at(9 * PART_S - 1) else EARLIEST_TIME

    blocks = itertools.takewhile(
        lambda block: block.part <= 10, ProductionMachine("mill-4", BRACKET, START, fitted_since).blocks()
    )
    faces = [block.samples[1] for block in blocks if block.operation == "face"][1::2]
    halves = [(face[1000:2000].std() > 20, face[4000:5000].std() > 20) for face in faces[6:]]
    assert halves == [(True, True), (True, False), (False, False), (True, True)]


def test_a_program_dataset_opens_with_the_operations_and_the_power_of_the_live_machine(tmp_path):
    write_program_dataset(tmp_path, replace(ROUGHER, life_parts=2), [5])
    cuts = list(measure_cuts(open_force_dataset(tmp_path).messages("rougher-1")))
    assert [(cut.cut, cut.part, cut.operation) for cut in cuts[2:4]] == [(3, 1, "step"), (4, 2, "face")]
    assert [cut.conditions["feed_mm_per_min"] for cut in cuts[:3]] == [960, 1344, 960]
    assert cuts[0].features["spindle_power_w__min"] == pytest.approx(350, abs=15)
    assert all(cut.zeroed for cut in cuts)
