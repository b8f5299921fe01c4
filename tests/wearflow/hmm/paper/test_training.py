from dataclasses import replace

import numpy as np
import pytest

from tests.wearflow.hmm.paper.made_up import run, tool
from wearflow.errors import InputError
from wearflow.hmm.interface import ToolHistory
from wearflow.hmm.paper import METHODS, PaperModel, train
from wearflow.hmm.paper.training import mode_members
from wearflow.storage.codec import Format

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
NAMES = ("f0", "f1", "f2")
STORED = Format("force_model", PaperModel)
TOOLS = [tool(seed) for seed in range(3)]


def with_readings(history, rows):
    return replace(history, reading_cuts=history.reading_cuts[rows], readings_um=history.readings_um[rows])


def rmse_um(model, history):
    wear_um = np.array([estimate.wear_um for estimate in run(model, history.observations())[1]])
    return np.sqrt(np.mean((wear_um - history.worst_um) ** 2))


def test_parameters_are_counted_from_the_labelled_cuts():
    cuts = np.arange(141)
    x = np.random.default_rng(0).normal(size=(141, 2)) + cuts[:, None] / 50
    model = train([ToolHistory("a", cuts, ("p", "q"), x, cuts, cuts[:, None] * 1.0)], "pshmco", ["p", "q"])
    (modes,) = model.banks
    np.testing.assert_allclose(modes.edges_um, np.arange(0, 141, 10))
    np.testing.assert_allclose(modes.stay[0], [(9 + 1) / (9 + 1 + 2)] * 13 + [1])
    states = np.split((x - x.mean(axis=0)) / x.std(axis=0), np.arange(10, 131, 10))
    pooled = np.concatenate([z - z.mean(axis=0) for z in states]).var(axis=0)
    for z, mean, covariance in zip(states, modes.means[0], modes.covariances[0], strict=True):
        shrunk = (len(z) * np.cov(z.T, bias=True) + 2 * np.diag(pooled)) / (len(z) + 2)
        np.testing.assert_allclose(mean, z.mean(axis=0))
        np.testing.assert_allclose(covariance, shrunk + 1e-3 * np.eye(2))


def test_a_mode_learns_from_its_own_tools_and_borrows_the_states_it_never_reached():
    young = with_readings(tool(1), slice(20))
    (modes,) = train([TOOLS[0], young], "m2hmm-snph", NAMES).banks
    assert modes.members.tolist() == [[True, False], [False, True], [True, True]]
    np.testing.assert_allclose(modes.means[1, 1], modes.exemplars[slice(*modes.bounds[1, 1:3])].mean(axis=0))
    for part in (modes.means, modes.covariances, modes.stay):
        np.testing.assert_allclose(part[1, 8:], part[2, 8:], atol=1e-12)


@pytest.mark.parametrize(("tools", "modes"), [(1, 1), (3, 7), (5, 31), (6, 13), (15, 31), (400, 31)])
def test_modes_are_capped(tools, modes):
    members = mode_members(tools)
    assert members.shape == np.unique(members, axis=0).shape == (modes, tools)
    assert members[-1].all()
    assert members.any(axis=1).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_tracks_wear_and_survives_storage(method):
    model = train(TOOLS, method, NAMES, window=5, r=4)
    loaded = STORED.decode(STORED.encode(model))
    assert loaded.method == method
    assert rmse_um(loaded, tool(7)) == rmse_um(model, tool(7))
    assert rmse_um(model, tool(7)) < 20 or "printed" in method  # eq 6 can stick at an early state


@pytest.mark.parametrize("rows", [[0, 20, 40, 59], [29, 59], [59]])
def test_sparse_readings_are_enough(rows):
    assert rmse_um(train([with_readings(t, rows) for t in TOOLS], "m2hmm-snph", NAMES), tool(7)) < 25


def test_tools_without_readings_change_nothing():
    unread = with_readings(replace(tool(5), features=tool(5).features * 100), [])
    np.testing.assert_equal(
        *(STORED.encode(train(t, "m2hmm-snph-flutes", NAMES)) for t in (TOOLS, [unread, *TOOLS]))
    )


def test_recording_every_tenth_cut_keeps_the_pace():
    whole = tool(0, 1401)
    thinned = replace(whole, cuts=whole.cuts[::10], features=whole.features[::10])
    np.testing.assert_allclose(*(train([t], "pshmco", NAMES).banks[0].stay for t in (whole, thinned)))


@pytest.mark.parametrize("cuts", [5, 5000])
def test_short_and_long_lives(cuts):
    tools = [tool(seed, cuts, noise=0.2) for seed in range(3)]
    assert rmse_um(train(tools, "m2hmm-snph", NAMES), tool(7, cuts, noise=0.2)) < 25


def test_gaps_constants_and_odd_units():
    def spoiled(history):
        x = history.features * [1e-200, 1e200, 1, 0, np.nan]
        x[::3, 0] = x[:30, 2] = x[7] = np.nan
        readings_um = np.c_[history.readings_um, np.full(60, np.nan)]
        readings_um[::2, 1] = np.nan
        return replace(history, features=x, readings_um=readings_um)

    tools = [spoiled(tool(seed, features=5)) for seed in (0, 1, 2, 7)]
    model = train(tools[:3], "m2hmm-snph-flutes", tools[0].feature_names)
    assert (model.feature_names, len(model.banks)) == (NAMES, 2)
    assert rmse_um(model, tools[3]) < 20


def test_wear_that_never_moves():
    flat = replace(TOOLS[0], readings_um=np.full((60, 1), 80.0))
    assert rmse_um(train([flat], "m2hmm-bh", NAMES), flat) < 1


@pytest.mark.parametrize(
    ("tools", "method", "features", "settings", "message"),
    [
        (TOOLS, "hmm", NAMES, {}, "pshmco, m2hmm-equal.*-windowed-printed"),
        (TOOLS, "pshmco-hard", NAMES, {}, "unknown method"),
        (TOOLS, "pshmco", ["f11"], {}, "no feature 'f11'.*f1"),
        (TOOLS, "pshmco", [], {}, "none of the chosen features varies"),
        (TOOLS, "m2hmm-snph", NAMES, {"r": 0}, "r is 0"),
        (TOOLS, "m2hmm-dh", NAMES, {"sigma": np.nan}, "sigma is nan"),
        ([with_readings(TOOLS[0], [])], "pshmco", NAMES, {}, "no tool has a wear reading"),
    ],
)
def test_bad_input_is_explained(tools, method, features, settings, message):
    with pytest.raises(InputError, match=message):
        train(tools, method, features, **settings)
