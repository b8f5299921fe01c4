"""Force models of version 1, converted to today's form."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.stored import running
from wearflow.errors import InputError
from wearflow.force import model
from wearflow.force.setup import SignalSetup
from wearflow.storage.modelfile import read_model, write_model

V1 = Path(__file__).parent / "v1"


def by_cut(records):
    return sorted((record["cut"], record["wear_um"]) for record in records)


@pytest.mark.parametrize(("name", "within_um"), [("force-default", 4), ("force-m2hmm-snph", 1)])
def test_it_gives_nearly_the_released_wear(name, within_um):
    released = by_cut(json.loads((V1 / f"expected/{name}.json").read_bytes())["cuts"].values())
    today = by_cut(map(json.loads, running.run_model(V1, name)["cuts"]))
    # The last cut follows a gap, and whether its signal is used is for the reference to say.
    assert today[:-1] == [(cut, pytest.approx(wear_um, abs=within_um)) for cut, wear_um in released[:-1]]
    assert today[-1][1] == pytest.approx(released[-1][1], rel=0.25)


@pytest.mark.parametrize("name", ["force-default", "force-m2hmm-snph"])
def test_it_is_saved_in_todays_form_and_refused_when_damaged(tmp_path, name):
    converted = model.load(V1 / f"models/{name}.model")
    model.save(converted, tmp_path / "m")
    assert (read_model(tmp_path / "m").version, converted.setup) == (2, SignalSetup())
    assert model.load(tmp_path / "m").id == converted.id
    file = read_model(V1 / f"models/{name}.model")
    assert converted.id == file.id
    for array in {
        "chains_rates",
        "index_gains",
        "index_weight",
        "bank0_means",
        "scales",
    } & file.arrays.keys():
        for form in (file.arrays[array][1:], file.arrays[array] * np.nan):
            write_model(tmp_path / "m", replace(file, arrays=file.arrays | {array: form}))
            with pytest.raises(InputError, match="damaged"):
                model.load(tmp_path / "m")
