"""A band as the limits that an open cut is held against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wearflow.force.bands.band import DEAD, HIGH, LOW, Band
from wearflow.force.bands.tuning import TUNING
from wearflow.force.channels import Floats
from wearflow.kernels import kernel

USUAL_LOW, USUAL_HIGH, LOWER, UPPER = range(4)
TOP, ENTRY, AIR, IDLE, STOPPED = range(5)
STEP, LENGTH, TAIL, WAIT = range(4)

_FLAT = 1e-6
_FAINT = 0.1  # of the top: what passes for air where none was ever seen


class Limits(NamedTuple):
    """Those of one band, or with a first axis those of several."""

    along: Floats
    """(steps, 4, channels). LOWER is 0 where air is usual."""
    channels: Floats
    """(5, channels). TOP is 0 for a channel that does not vote. Below IDLE a tool is not cutting."""
    lengths: Floats
    """In points. WAIT is how long the tool may take to enter."""

    def most_below(self, levels: Floats, row: int) -> bool:
        """Whether over half of the voting channels are below that row of `channels`."""
        voters = self.channels[TOP] > 0
        return bool(2 * (levels < self.channels[row])[voters].sum() > voters.sum())


def limits_of(band: Band, margin: float) -> Limits:
    """`margin` multiplies the band's width."""
    loads, signal, usual = band.loads, band.signal, band.usual.levels
    drives, lead = signal.of_role("drive"), band.lead
    for alarm in band.false_alarms:
        seen, lead = alarm.levels * loads.top[:, None], max(lead, alarm.lead)
        usual = np.array([np.fmin(usual[LOW], seen[LOW]), np.fmax(usual[HIGH], seen[HIGH])])

    # A scatter from few cuts may be far too small, so the band starts wide and tightens.
    width = np.maximum(TUNING.scatters * band.scatter, TUNING.least_width) * margin * (1 + 1 / band.cuts)
    low, high, down, up = usual[LOW].T, usual[HIGH].T, width[LOW].T, width[HIGH].T
    idle = np.where(drives, loads.idle, 0.0)  # only what a drive adds to its idle level is the cut's
    lower = idle + (low - idle) * np.exp(-down) - loads.resolution
    lower = np.where(loads.above_idle(low, drives) & (low > _FAINT * loads.top), lower, 0.0)
    upper = idle + (np.maximum(high, loads.top / 2) - idle) * np.exp(up) + 2 * loads.resolution
    early = TUNING.early_s / signal.point_s / band.usual.step
    along = _spread(np.stack([low, high, lower, upper], axis=1), early, TUNING.early_share)

    entry = loads.entry(drives)
    in_air = np.where(drives, entry, 2 * loads.idle + 0.02 * loads.top) * (loads.idle > 0)
    flat = _FLAT * loads.top
    stopped = np.where(loads.air > 0, DEAD * loads.air - np.maximum(loads.resolution, flat), flat)
    channels = [np.where(loads.voters(signal), loads.top, 0.0), entry, loads.air, in_air, stopped]
    wait = min(2 * lead + TUNING.late_s / signal.point_s, lead + 0.8 * band.length)
    return Limits(along, np.array(channels), np.array([band.usual.step, band.length, 1.5 * band.tail, wait]))


def stacked(limits: Sequence[Limits]) -> Limits:
    along = np.empty((len(limits), max(len(one.along) for one in limits), *limits[0].along.shape[1:]))
    for rows, one in zip(along, limits, strict=True):
        rows[: len(one.along)], rows[len(one.along) :] = one.along, one.along[-1]
    return Limits(
        along, np.array([one.channels for one in limits]), np.array([one.lengths for one in limits])
    )


@kernel
def _spread(along: Floats, early: float, share: float) -> Floats:
    """Each step's widest limits among its neighbours, since no place in a cut comes quite on time."""
    spread = along.copy()
    for step in range(len(along)):
        reach = max(round(early + share * step), 1)
        for near in range(max(step - reach, 0), min(step + reach + 1, len(along))):
            for row in range(4):
                is_low = row in (USUAL_LOW, LOWER)
                for channel in range(along.shape[2]):
                    if (along[near, row, channel] < spread[step, row, channel]) == is_low:
                        spread[step, row, channel] = along[near, row, channel]
    return spread
