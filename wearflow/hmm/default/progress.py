"""What the work alone says of one tool: how far it has got, where it began, and how fast it goes."""

from dataclasses import dataclass, field

import numpy as np

from wearflow.hmm.default.chain import COUNTER, Chains, blind_wear_um
from wearflow.hmm.default.tuning import Tuning
from wearflow.hmm.default.work import Tally, count
from wearflow.hmm.interface import Observation


@dataclass(frozen=True)
class Progress:
    """One tool's work so far."""

    tally: Tally = field(default_factory=Tally)
    cuts: int = 0
    """Those that were seen."""
    work: float = 0.0
    unseen: float = 0.0
    """The work done before its first cut here."""
    work_a_cut: float = 0.0
    """At its recent mix of operations."""
    shift_um: float = 0.0
    """Added to the blind estimate of a tool whose wear was known when it was first seen."""
    start_um: float = 0.0
    """The counter's mean over the `start_cuts` that made its reference."""
    start_cuts: int = 0

    def after(
        self, seen: Observation, pace: float, cut_s: float | None, chains: Chains, law: float, tuning: Tuning
    ) -> tuple["Progress", float]:
        """The progress after one more cut, and the blind estimate there."""
        tally, effort = count(self.tally, seen, cut_s, tuning)
        work, first = self.work + pace * effort.total, not self.cuts
        curves_um = chains.at(np.array([work - pace * effort.used, work]))
        blind_um = float(blind_wear_um(curves_um, law)[1])
        shift_um = seen.used_um - blind_um if first and seen.used_um is not None else self.shift_um

        # An age that is given late also moves the wear at which the reference was taken.
        unaged_um, counted_um = curves_um[:, COUNTER].tolist()
        start_um, starting = self.start_um + (counted_um - unaged_um), seen.learning or first
        start_um += starting * (counted_um + shift_um - start_um) / (self.start_cuts + starting)

        # A first cut may be a chamfer or a slot, so a typical cut has a say until there are more.
        mix = pace if first else self.work_a_cut
        gain = max(1 / (self.cuts + 2), min(mix / (tuning.mix_lives * chains.life), tuning.fastest_mix))
        after = Progress(
            tally=tally,
            cuts=self.cuts + 1,
            work=work,
            unseen=self.unseen + pace * (effort.used + first * effort.skipped),
            work_a_cut=mix + gain * (pace * effort.own - mix),
            shift_um=shift_um,
            start_um=min(max(start_um, 0.0), chains.top_um),
            start_cuts=self.start_cuts + starting,
        )
        return after, min(max(blind_um + shift_um, 0.0), chains.top_um)
