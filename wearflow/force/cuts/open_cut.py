"""A cut whose samples are still arriving."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wearflow.force.features.accumulator import FeatureAccumulator
from wearflow.force.features.preview import PreviewBuilder
from wearflow.records.samples import MeasuredCut, Samples


@dataclass
class OpenCut:
    """Takes samples by their index in the stream, so that it sees for itself where some are missing."""

    fields: dict[str, Any]  # of the MeasuredCut, as far as they are known
    rate_hz: float
    zero: NDArray[np.float64] | None
    next_sample: int
    next_shown: int
    features: FeatureAccumulator
    preview: PreviewBuilder

    @classmethod
    def begin(
        cls,
        fields: dict[str, Any],
        channels: tuple[str, ...],
        rate_hz: float,
        flutes: int | None,
        zero: NDArray[np.float64] | None,
        shown_from: int,
    ) -> Self:
        first = fields["first_sample"]
        # Controls give a reversed spindle a negative speed, and a stopped one zero.
        spindle_rpm = abs(fields["conditions"].get("spindle_rpm", 0.0)) or None
        features = FeatureAccumulator(channels, rate_hz, spindle_rpm=spindle_rpm, flutes=flutes, zero=zero)
        preview = PreviewBuilder(channels, rate_hz, start_s=(shown_from - first) / rate_hz)
        return cls(
            {**fields, "missing_samples": 0, "clipped": ()},
            rate_hz,
            zero,
            first,
            shown_from,
            features,
            preview,
        )

    def add(self, first_sample: int, samples: Samples, clipped: set[str]) -> None:
        self.fields["clipped"] = tuple(sorted(clipped.union(self.fields["clipped"])))
        if missing := first_sample - self.next_sample:
            self.fields["missing_samples"] += missing
            self.features.gap(missing)
        self.features.add(samples)
        self.next_sample = first_sample + samples.shape[1]
        self.show(first_sample, samples)

    def show(self, first_sample: int, samples: Samples) -> None:
        """Adds to the preview only."""
        if missing := first_sample - self.next_shown:
            self.preview.gap(missing)
        self.preview.add(samples if self.zero is None else samples - self.zero.astype(np.float32)[:, None])
        self.next_shown = first_sample + samples.shape[1]

    def finish(self, truncated: bool) -> MeasuredCut:
        return MeasuredCut(
            **self.fields | {"truncated": truncated or self.fields["truncated"]},
            start_s=self.fields["first_sample"] / self.rate_hz,
            end_s=self.next_sample / self.rate_hz,
            features=self.features.finish(),
            preview=self.preview.finish(),
        )

    def snapshot(self) -> dict[str, Any]:
        plain = deepcopy(vars(self) | {"features": None, "preview": None})
        return plain | {"features": self.features.snapshot(), "preview": self.preview.snapshot()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        state = deepcopy(state)
        state["features"] = FeatureAccumulator.restore(state["features"])
        state["preview"] = PreviewBuilder.restore(state["preview"])
        return cls(**state)
