import numpy as np
import pytest
import scipy.io

from wearflow.datasets.signals import find_signals
from wearflow.errors import InputError
from wearflow.recordings.columns import ReadOptions

CUTS, TIME = np.repeat([1, 2, 10], 30), np.tile(np.arange(30) / 1000, 3)
FORCE = np.random.default_rng(0).integers(-99, 99, 90)


@pytest.mark.parametrize("name", ["T1.csv", "T1.txt", "T1.prn", "T1.mat"])
@pytest.mark.parametrize("order", [np.arange(90), np.random.default_rng(1).permutation(90)])
def test_one_file_holds_a_tools_cuts_in_any_order(tmp_path, name, order):
    columns = {"time_s": TIME[order], "Cut": CUTS[order], "Fx": FORCE[order]}
    if name.endswith(".mat"):
        scipy.io.savemat(tmp_path / name, columns)
    else:
        np.savetxt(tmp_path / name, np.transpose(list(columns.values())), "%g", ";", header=";".join(columns))
    (tmp_path / "about.txt").write_text("The first cut was dry.")
    ((tool, source),) = find_signals(tmp_path, ReadOptions()).items()
    assert (tool, source.cuts) == ("T1", (1, 2, 10))
    for found in source.recordings(None):
        cut, recording = found.cut, found.recording
        assert (recording.channels, recording.rate_hz) == (("Fx",), 1000)
        np.testing.assert_array_equal(np.hstack(list(recording.blocks())), [FORCE[cut == CUTS]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fx,Fy\n1,2\n", "column named cut"),
        ("1,2\n3,4\n", "column named cut"),
        ("cut,Fx\n0,2\n", "not a cut number"),
    ],
)
def test_a_loose_file_without_cuts_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "T1.csv").write_text(text)
    with pytest.raises(InputError, match=rf"T1\.csv.*{message}"):
        list(find_signals(tmp_path, ReadOptions())["T1"].recordings(1000))
