"""What a shop sees on the real cutters, each left out of training."""

import csv
import shutil

import numpy as np
import pytest

from tests.live import json_lines
from wearflow.datasets.wear import read_wear
from wearflow.force import model
from wearflow.force.histories import load_histories

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def phm(real_data):
    return real_data / "force" / "phm2010_features"


@pytest.fixture(scope="module")
def replay(phm, tmp_path_factory):
    scratch, histories = tmp_path_factory.mktemp("phm"), load_histories(phm)
    with (phm / "features.csv").open() as file:
        rows = list(csv.DictReader(file))

    def replay(tool, *options, change=lambda row: row, trained=True):
        shutil.copy(phm / "dataset.toml", scratch)
        with (scratch / "features.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, rows[0])
            table.writeheader()
            table.writerows(change(row) for row in rows if row["tool"] == tool)
        if trained and not (scratch / tool).exists():
            model.save(model.train([h for h in histories if h.tool != tool]), scratch / tool)
        return json_lines("replay", scratch, *(["--model", scratch / tool] if trained else []), *options)

    return replay


def raised(lines):
    return [(kind, line["cut"]) for line in lines for kind in line["alerts"]]


def test_readings_every_50_cuts_lower_the_error_and_change_no_earlier_line(phm, replay, tmp_path):
    truth, noise, errors = read_wear(phm / "wear.csv"), np.random.default_rng(0), []
    rows = [
        f"{t},{c},{max(truth[t][c]) + noise.normal(0, 10):.1f}" for t in truth for c in range(50, 316, 50)
    ]
    (tmp_path / "read.csv").write_text("\n".join(["tool,cut,wear_um", *rows]))
    for tool in truth:
        lines, plain = replay(tool, "--readings", tmp_path / "read.csv"), replay(tool)
        assert [line["cut"] for line in lines] == list(range(1, 316))
        assert [a["wear_um"] == b["wear_um"] for a, b in zip(lines, plain, strict=True)][47:51] == [
            1,
            1,
            0,
            0,
        ]
        assert all(line["remaining_cuts"] is not None for line in lines)
        assert not {"breakage", "sensor_fault"} & {kind for kind, _ in raised(plain)}
        errors.append(
            np.sqrt(np.mean([(x["wear_um"] - max(truth[tool][x["cut"]])) ** 2 for x in lines[19:]]))
        )
    assert np.mean(errors) <= 12.5


def test_with_no_model_a_cutter_raises_load_growth_and_no_number(replay):
    lines = replay("c4", trained=False)
    [(kind, cut)] = raised(lines)
    assert kind == "load_growth" and cut > 20
    assert {line["wear_um"] for line in lines} == {None}


def test_a_flat_channel_raises_one_fault_and_widens_the_interval(replay):
    def flatten(row):
        return {k: "0" if k.startswith("force_y") and int(row["cut"]) >= 150 else v for k, v in row.items()}

    lines, plain = replay("c6", change=flatten), replay("c6")
    [cut] = [cut for kind, cut in raised(lines) if kind == "sensor_fault"]
    assert 150 <= cut <= 152
    widths = [run[199]["wear_high_um"] - run[199]["wear_low_um"] for run in (lines, plain)]
    assert widths[0] > widths[1]
    assert lines[199]["wear_um"] == pytest.approx(plain[199]["wear_um"], abs=15)
