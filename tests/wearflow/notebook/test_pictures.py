import io
import pickle

import numpy as np
import pandas as pd
import pytest

import wearflow


@pytest.fixture(scope="module")
def cuts(simulated):
    return wearflow.features(simulated / "recording.csv")


def test_a_recording_is_drawn_with_its_cuts_shaded(simulated, cuts):
    axes, frame = cuts.plot(), pd.read_csv(simulated / "recording.csv")
    signal, shades = axes.collections
    drawn = signal.get_paths()[0].get_extents()
    assert [row.get_ylabel() for row in axes.figure.axes] == list(frame.columns[1:])
    assert (drawn.y0, drawn.y1) == pytest.approx((frame["force_x_n"].min(), frame["force_x_n"].max()))
    spans = [path.get_extents().intervalx for path in shades.get_paths()]
    assert np.array(spans) == pytest.approx(cuts[["start_s", "end_s"]].to_numpy())


def test_picked_rows_show_their_own_stretch(cuts):
    start_s, end_s = pickle.loads(pickle.dumps(cuts))[1:2].plot().get_xlim()
    assert cuts["end_s"][0] < start_s < cuts["start_s"][1] < cuts["end_s"][1] < end_s < cuts["start_s"][2]


def test_the_plots_of_pandas_still_work(cuts):
    rms = cuts["force_x_n__rms"].tolist()
    assert cuts.plot(x="cut", y="force_x_n__rms").lines[0].get_ydata().tolist() == rms
    assert cuts[["force_x_n__rms"]].plot().lines[0].get_ydata().tolist() == rms
    assert len(cuts.plot.scatter("cut", "force_x_n__rms").collections[0].get_offsets()) == 3


@pytest.mark.parametrize(("modelled", "column"), [(True, "wear_um"), (False, "load_growth")])
def test_a_tools_wear_is_drawn_or_else_its_load(simulated, modelled, column):
    wear = wearflow.replay(simulated / "force", simulated / "force.model" if modelled else None)
    one = wear[wear["tool"] == "sim-2"]
    assert one[column].notna().any()
    np.testing.assert_array_equal(one.plot().lines[0].get_ydata(), one[column])
    assert [text.get_text() for text in wear.plot().get_legend().texts][:3] == ["sim-1", "sim-2", "sim-3"]


def test_a_name_is_never_taken_for_a_formula():
    frame = pd.DataFrame({r"$\nope$": np.random.default_rng(0).normal(size=2000)})
    picture = io.BytesIO()
    wearflow.features(frame, 1000, whole=True).plot().figure.savefig(picture, format="svg")
    assert b"nope" in picture.getvalue()
