"""A tool's life that comes as several datasets."""

import pandas as pd
import pytest

from tests.wearflow.force.stages import Stages, standing
from wearflow.datasets.force import open_force_dataset
from wearflow.force.windows import CutWindower
from wearflow.records.samples import MeasuredCut


def write_features(folder, cuts):
    rows = [{"tool": "t", "cut": cut, "fx__std": 100.0 + cut} for cut in cuts]
    pd.DataFrame(rows).to_csv(folder / "features.csv", index=False)


def write_signals(folder, cuts):
    (folder / "signals").mkdir()
    (folder / "dataset.toml").write_text("sample_rate_hz = 10\n")
    rows = [{"cut": cut, "fx": (100.0 + cut) * (n % 3)} for cut in cuts for n in range(30)]
    pd.DataFrame(rows).to_csv(folder / "signals/t.csv", index=False)


@pytest.mark.parametrize("write", [write_features, write_signals])
def test_a_later_dataset_carries_on_from_the_earlier_one(tmp_path, write):
    stages, windower = Stages(), CutWindower()
    for cuts in (range(1, 9), range(9, 17)):
        (folder := tmp_path / str(cuts[0])).mkdir()
        write(folder, cuts)
        for item in open_force_dataset(folder).messages("t"):
            stages.take([item] if isinstance(item, MeasuredCut) else windower.push(item))
    assert [record.cut for record in standing(stages.records)] == list(range(1, 17))
