import numpy as np
import pytest

from wearflow.datasets.force import open_force_dataset
from wearflow.errors import InputError
from wearflow.force.histories import load_histories
from wearflow.force.windows import measure_cuts


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "features.csv").write_text("tool,cut,rms,peak\na,5,3,\na,2,1,2\nb,1,4,5\n")
    (tmp_path / "wear.csv").write_text("tool,cut,f1_mm,f2_mm\na,7,0.1,\na,2,0.02,0.03\n")
    return tmp_path


def test_features_beside_sparse_readings(folder):
    calls = []
    a, b = load_histories(folder, lambda *call: calls.append(call))
    assert (a.cuts.tolist(), a.feature_names, a.reading_cuts.tolist()) == ([2, 5], ("peak", "rms"), [2, 7])
    np.testing.assert_array_equal(a.features, [[2, 1], [np.nan, 3]])
    assert a.worst_um.tolist() == [30, 100]
    assert b.worst_um.size == 0
    assert calls == [(1, 3), (2, 3), (3, 3)]


def test_readings_of_an_unknown_tool_are_explained(folder):
    (folder / "wear.csv").write_text("tool,cut,wear_um\nc,1,10\n")
    with pytest.raises(InputError, match=r"'c' has wear readings but no signals.*one of a, b"):
        load_histories(folder)


def test_signals_get_the_features_of_the_live_flow(folder):
    (folder / "features.csv").unlink()
    (folder / "dataset.toml").write_text("sample_rate_hz = 1000")
    (folder / "signals" / "a").mkdir(parents=True)
    for cut in (2, 5):
        samples = np.random.default_rng(cut).normal(0, cut, 3000)
        np.savetxt(folder / "signals" / "a" / f"{cut}.csv", samples, header="power")
    (history,) = load_histories(folder)
    live = list(measure_cuts(open_force_dataset(folder).messages("a")))
    assert [(o.cut, o.features) for o in history.observations()] == [(m.cut, m.features) for m in live]
    assert history.cuts.tolist() == [2, 5]
    assert any("power" in name for name in history.feature_names)


def test_measured_tools_that_share_no_feature_are_explained(folder):
    (folder / "features.csv").write_text("tool,cut,Fx,FX\na,1,3,\nb,1,,4\n")
    (folder / "wear.csv").write_text("tool,cut,wear_um\na,1,10\nb,1,10\n")
    with pytest.raises(InputError, match="'a' and 'b' share no feature"):
        load_histories(folder)


def test_a_channel_that_one_tool_spells_otherwise_is_explained(folder):
    (folder / "features.csv").write_text("tool,cut,Fx,FX,Fy\na,1,3,,1\nb,1,,4,1\n")
    (folder / "wear.csv").write_text("tool,cut,wear_um\nA,1,10\nB,1,10\n")
    with pytest.raises(InputError, match="'b' has 'FX' where 'a' has 'Fx'"):
        load_histories(folder)


def test_cuts_may_differ_in_their_columns_and_a_little_in_rate(folder):
    (folder / "features.csv").unlink()
    (folder / "signals" / "a").mkdir(parents=True)
    x, y = np.random.default_rng(0).normal(0, 50, (2, 500))

    def save(cut, rate_hz, **channels):
        rows = np.c_[np.arange(500) / rate_hz, *channels.values()]
        np.savetxt(folder / "signals" / "a" / f"{cut}.csv", rows, header=" ".join(["time_s", *channels]))

    save(1, 1000, Fx=x, Fy=y)
    save(2, 1000, Fy=y, Fx=x)
    save(3, 1000, Fx=x, Fy=y * np.nan)
    save(4, 1001, Fx=x, Fy=y)
    (history,) = load_histories(folder)
    clean, swapped, dead, faster = (cut.features for cut in history.observations())
    assert swapped == clean
    assert dead == {name: value for name, value in clean.items() if name.startswith("Fx")}
    assert faster["Fy__rms"] == clean["Fy__rms"]
    save(5, 2000, Fx=x, Fy=y)
    with pytest.raises(InputError, match=r"5\.csv: has 2000 Hz, but 4\.csv has 1001 Hz"):
        load_histories(folder)
