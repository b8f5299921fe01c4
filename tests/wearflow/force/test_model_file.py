import contextlib
import copy
from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.hmm.default.shops import Shop, estimates
from wearflow.errors import InputError
from wearflow.force import model
from wearflow.force.recorded import as_recorded
from wearflow.storage.modelfile import pack, read_model, unpack, write_model

TOOLS = [history for history, _ in Shop(cuts=12, feed_spread=0.2).histories(0, 3)]


@pytest.fixture(scope="module", params=["default", "m2hmm-snph"])
def trained(request):
    return model.train(TOOLS, request.param, ["s0", "s1", "s2"])


def places(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:1]):
            yield from places(item, (*path, key))
    else:
        yield path


def test_a_saved_model_gives_the_same_estimates(tmp_path, trained):
    model.save(trained, tmp_path / "m")
    loaded = model.load(tmp_path / "m")
    assert (loaded.id, loaded.setup) == (trained.id, trained.setup)
    np.testing.assert_array_equal(estimates(loaded, TOOLS[0]), estimates(trained, TOOLS[0]))


def test_every_damaged_array_is_refused(trained):
    file = pack("force", model.FORMAT, trained)
    for name, array in file.arrays.items():
        for form in (array[1:], array[..., 1:], array[None], array * np.nan, array.astype(str)):
            with pytest.raises((ValueError, TypeError), match=r"."):
                unpack(replace(file, arrays=file.arrays | {name: form}), model.FORMAT)


def test_a_crafted_value_is_refused_or_harmless(trained):
    file, opened = pack("force", model.FORMAT, trained), {}
    short = as_recorded(replace(TOOLS[0], cuts=TOOLS[0].cuts[:4], features=TOOLS[0].features[:4]))
    for *parents, last in places(file.description):
        for crafted in (None, 0, -1e300, 1e300):
            description = place = copy.deepcopy(file.description)
            for key in parents:
                place = place[key]
            place[last] = crafted
            with contextlib.suppress(LookupError, TypeError, ValueError, OverflowError):
                opened[*parents, last, crafted] = unpack(replace(file, description=description), model.FORMAT)
    for change, loaded in opened.items():
        assert np.isfinite(estimates(loaded, short)).all(), change
    assert opened and not any(change[0] == "method" or "states" in change for change in opened)


def test_the_message_names_the_file_and_the_part(tmp_path, trained):
    model.save(trained, tmp_path / "m")
    file = read_model(tmp_path / "m")
    write_model(tmp_path / "m", replace(file, description={"method": "default"}))
    with pytest.raises(InputError, match=r"m: the model is damaged \(it lacks 'hmm'\)"):
        model.load(tmp_path / "m")
