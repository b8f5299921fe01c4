"""A tool's first cuts as version 1 kept them, once they had left its ledger."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from wearflow.force.channels import Floats
from wearflow.force.cut import Cut
from wearflow.force.model import ForceModel
from wearflow.force.operations import References, judge
from wearflow.force.step import ToolState, assess


@dataclass(frozen=True)
class FirstCuts:
    model_id: str
    values: Floats
    """A row a cut, and a column for each of that model's features; NaN where one was missing."""
    conditions: Mapping[str, float]

    def state(self, model: ForceModel | None, kept: list[Cut]) -> ToolState | None:
        """The tool after these cuts. They become the reference of the first usable one among `kept`.

        They are not judged, as the wear between them and that cut would look like a step.
        """
        if (
            model is None
            or model.id != self.model_id
            or not (like := next((c for c in kept if c.names), None))
        ):
            return None
        state, judgement = None, judge(References("own"), like)[1]
        for number, row in enumerate(self.values, 1):
            known = ~np.isnan(row)
            names = tuple(name for name, there in zip(model.feature_names, known, strict=True) if there)
            packed = row[known].astype("<f8").tobytes()
            cut = replace(like, number=number, names=names, packed=packed, conditions=self.conditions)
            state, _ = assess(model, state, cut, judgement)
        return state and replace(state, load=None)
