import csv
import tomllib

import pytest

from tests.wearflow.life.test_continuity import later
from tests.wearflow.life.test_keeper import cut, event, photo
from wearflow.datasets.force import open_force_dataset
from wearflow.datasets.wear import read_wear
from wearflow.life.export import export_dataset


def measured(record, **fields):
    return record.model_copy(update={"features": {"fx__std": 100.0 + record.first_sample}, **fields})


CUTS = [measured(cut(n)) for n in range(1, 101)]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def wear_of(inputs, folder):
    export_dataset(inputs, folder)
    return {cut: um for cut, (um,) in read_wear(folder / "wear.csv").get("t", {}).items()}


def test_a_dataset_keeps_each_cuts_operation_part_length_conditions_and_setup(tmp_path):
    setup = {"roles": {'Wirk"leistung ä': "drive", "fx": "force"}, "sample_rate_hz": 5e4, "zeroed": True}
    cuts = [
        measured(cut(n, operation=name, part=n // 3, cutting_s=1.5 * n, conditions={"feed": feed}, **setup))
        for n, (name, feed) in enumerate([("=rough", 600), ("slot", 600), ("=rough", 450), ("slot", 600)], 1)
    ]
    export_dataset(cuts, tmp_path)
    assert tomllib.loads((tmp_path / "dataset.toml").read_text("utf-8")) == setup
    assert [row["cut"] for row in rows(tmp_path / "conditions.csv")] == ["1", "3", "4"]
    fields = {"cut", "operation", "part", "cutting_s", "conditions", "features", "sample_rate_hz", "zeroed"}
    read = open_force_dataset(tmp_path).messages("t")
    assert [one.model_dump(include=fields) for one in read] == [
        one.model_dump(include=fields) for one in cuts
    ]


def test_it_says_when_the_cuts_were_sampled_at_different_rates(tmp_path):
    wrote = export_dataset([measured(cut(n, sample_rate_hz=1e4 * n)) for n in (1, 2)], tmp_path)
    assert "differ in sample_rate_hz" in wrote.remarks[0]
    assert not (tmp_path / "dataset.toml").exists()


def test_photos_give_the_wear_where_no_reading_does(tmp_path):
    edges = [photo(20.5, edge, "a", vb_max_um=vb_um) for edge, vb_um in enumerate((35, 44, 38), 1)]
    both = [photo(40.5, 1, "b", vb_max_um=90), event("reading", 40.2, vb_um=81)]
    assert wear_of([*CUTS, *edges, *both, photo(60.5, 1, "c", vb_max_um=0)], tmp_path) == {20: 44, 40: 81}


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([(70.1, 138), (70.2, 142)], {70: 140}),
        ([(70.1, 1400), (70.2, 140)], {70: 140}),
        ([(70.1, 1400), (75.2, 150)], {75: 150}),
        ([(70.1, 14), (70.2, 140)], {70: 140}),
        ([(70.1, 104), (70.2, 160)], {70: 160}),
        ([(70.1, 14)], {}),
        ([(70.1, 40), (72.1, 45)], {70: 40, 72: 45}),
    ],
)
def test_repeats_are_averaged_but_slips_and_held_readings_are_left_out(readings, expected, tmp_path):
    events = [event("reading", minute, vb_um=vb_um) for minute, vb_um in readings]
    assert wear_of([*CUTS, *events], tmp_path) == expected


def test_cuts_that_were_numbered_again_make_no_duplicates(tmp_path):
    again = [measured(later(100 + n, n, 30 + n, n)) for n in range(1, 6)]
    assert wear_of([*CUTS, *again, event("reading", 103.5, vb_um=205)], tmp_path) == {103: 205}
    assert [int(row["cut"]) for row in rows(tmp_path / "features.csv")] == list(range(1, 106))


def test_a_moved_cut_takes_its_features_to_its_new_tool(tmp_path):
    gone = cut(3, withdrawn=True, revision=4)
    moved = cut(3, revision=1).model_copy(update={"tool": "u", "cut": 1})
    export_dataset([moved, gone, *CUTS[:3]], tmp_path)
    assert [tuple(row.values()) for row in rows(tmp_path / "features.csv")] == [
        ("t", "1", "101.0"),
        ("t", "2", "102.0"),
        ("u", "1", "103.0"),
    ]


def test_a_tool_found_in_mid_life_is_not_passed_off_as_new(tmp_path):
    found = [event("mounted", 0, age_unknown=True), *CUTS[:9], event("reading", 5.5, vb_um=150)]
    wrote = export_dataset(found, tmp_path / "unknown")
    assert (wrote.readings, "`wearflow age`" in wrote.remarks[0]) == (0, True)
    assert wear_of([*found, event("age", 20, used_cuts=70)], tmp_path / "aged") == {75: 150}


def test_cuts_that_nothing_has_named_are_no_second_type_of_tool(tmp_path):
    unnamed = {"tool": "m (tool unknown)", "tool_type": "unidentified"}
    stray = [measured(cut(n), **unnamed) for n in range(101, 106)]
    export_dataset(CUTS + stray, tmp_path)
    assert [row["tool"] for row in rows(tmp_path / "features.csv")] == ["t"] * 100
