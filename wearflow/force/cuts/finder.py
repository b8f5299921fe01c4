"""Finds cuts in a signal that carries no cut numbers. See docs/cuts.md.

Each decision reads a fixed range of blocks, and waits until they have all come, so chunking cannot change it.
"""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from wearflow.force.cuts.air import Air, Floats
from wearflow.force.cuts.engagement import Engagement
from wearflow.force.cuts.rhythm import has_rhythm
from wearflow.force.cuts.tape import BLOCK_S, MEAN, Run, Tape
from wearflow.force.cuts.verdict import is_settling, judge_lead
from wearflow.records.samples import Samples

# In blocks of 20 ms.
_PAUSE = 15  # of air end a cut
_SHORTEST = 5  # of load make a cut
_UPDATE = 10  # between updates of the air
_HISTORY = 30  # are looked back on
_SHOWN = 5  # of air on each side go into the preview
_FEWEST = 3  # stand for any of these at rates so low that blocks are longer

_CLEAR_LOAD = 4.0


@dataclass(frozen=True)
class Begin:
    """A cut starts. It replaces one that began and has not ended, which has turned out to be air."""

    first_sample: int
    zero: Floats | None
    air: list[Run]
    at_edge: bool  # it starts with the first sample that this finder saw


@dataclass(frozen=True)
class End:
    air: list[Run]
    start_unseen: bool = False


Event = Begin | Run | End


@dataclass
class CutFinder:
    """Follows one unbroken stretch of signal.

    Its start, the lead, may be air or a cut. It is measured as a cut until a change shows which it was.
    """

    rate_hz: float
    tape: Tape
    mode: Literal["new", "lead", "air", "cut"] = "new"
    cursor: int = 0  # the next block to judge
    given: int = 0  # the next block to give to the open cut
    air: Air | None = None
    air_from: int = 0
    next_update: int = 0
    home: Floats | None = None  # the air's level before the last cut
    engagement: Engagement | None = None  # of the open cut, or of the last one
    tooth_hz: float | None = None
    _events: list[Event] = field(default_factory=list)

    @classmethod
    def start(cls, channels: int, rate_hz: float, tooth_hz: float | None) -> Self:
        return cls(rate_hz, Tape.blank(channels, rate_hz), tooth_hz=tooth_hz)

    def resumed(self) -> Self:
        """A finder for what follows a short break, which knows the air that this one found."""
        fresh = self.start(len(self.tape.previous), self.rate_hz, self.tooth_hz)
        return replace(fresh, air=self.air, engagement=self.engagement) if self.engagement else fresh

    @property
    def pause_samples(self) -> int:
        return self._blocks(_PAUSE) * self.tape.size

    def push(self, first_sample: int, samples: Samples) -> list[Event]:
        self.tape.append(first_sample, samples)
        self._advance(final=False)
        if self.mode == "lead":
            self._give(self.cursor - _HISTORY)
        # Samples are most of a snapshot, and only the lead's rhythm looks far back on them.
        oldest, shown = self.cursor - _HISTORY - _SHOWN, self.cursor - _SHOWN
        self.tape.forget_statistics_before(oldest)
        self.tape.forget_samples_before({"air": shown, "cut": min(shown, self.given)}.get(self.mode, oldest))
        events, self._events = self._events, []
        return events

    def finish(self, flagged: bool) -> list[Event]:
        """Decides with what there is; `flagged` if the sender says a cut ends here. Then use `resumed`."""
        self._advance(final=True)
        end = self.tape.end_block
        if self.mode == "new" and self.tape.received:
            self._begin(0, None)
        if self.mode == "cut" and self.engagement:
            self._give(end + 1 if self.engagement.stop == end else self.engagement.stop)
            self._end()
        elif self.mode != "air" and (flagged or self._has_rhythm(end - _HISTORY, end + 1)):
            self._give(end + 1)
            self._end()
        return self._events

    def snapshot(self) -> dict[str, Any]:
        parts = {"tape": self.tape, "air": self.air, "engagement": self.engagement}
        return deepcopy(vars(self) | {name: part and vars(part) for name, part in parts.items()})

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        state = deepcopy(state)
        kinds = {"tape": Tape, "air": Air, "engagement": Engagement}
        return cls(**state | {name: state[name] and kind(**state[name]) for name, kind in kinds.items()})

    @property
    def _look_ahead(self) -> int:
        """The lead is judged by the later half of these blocks, which must be clear of the change itself."""
        return max(self._blocks(_PAUSE), 2 * _FEWEST - 1 if self.mode == "lead" else 0)

    def _blocks(self, count: int) -> int:
        return max(_FEWEST, round(count * min(BLOCK_S * self.rate_hz / self.tape.size, 1)))

    def _advance(self, final: bool) -> None:
        if self.mode == "new":
            self._warm_up(final)
        while self.air and self.mode != "new" and self.cursor < self.tape.end_block:
            if self.mode == "cut" and self.engagement:
                self._follow_cut(self.air, self.engagement)
            elif not self._follow_air(self.air, final):
                return

    def _warm_up(self, final: bool) -> None:
        count = self._blocks(_UPDATE)
        if self.tape.end_block < (_FEWEST if final else count):
            return
        blocks = self.tape.between(0, count)
        if not (self.air and self.engagement):
            self._begin(0, None)
            self._watch("lead", Air.of(blocks, self.tape.size), 0, blocks.shape[1])
            return
        # The level may have drifted in the break, which is no reason to open a cut.
        first = blocks[:, :_FEWEST]
        loaded = (self.air.load(first) > self.engagement.threshold) | (
            self.air.loudness(first).max(axis=1) > 1
        )
        air = self.air if loaded.any() else self.air.settled(first)
        self._watch("air", air, 0, 0)

    def _watch(self, mode: Literal["lead", "air"], air: Air, air_from: int, cursor: int) -> None:
        self.mode, self.air, self.air_from, self.cursor = mode, air, air_from, cursor
        self.next_update = cursor + self._blocks(_UPDATE)

    def _follow_air(self, air: Air, final: bool) -> bool:
        """Goes on to the next update or departure. False if it must wait for more samples."""
        if self.cursor < self.next_update:
            loaded = air.load(self.tape.between(self.cursor, self.next_update)) > self._least_load(air)
            first = int(loaded.argmax())
            self.cursor += first if loaded[first] else len(loaded)
            if loaded[first]:
                if self.tape.end_block < self.cursor + self._look_ahead and not final:
                    return False
                self._judge(air)
        if self.mode != "cut" and self.cursor >= self.next_update:
            self._update(self.air or air)
        return True

    def _least_load(self, air: Air) -> float:
        """A cut must stand out more in air that a heavy cut has stirred, and in a lead that wanders."""
        if self.engagement:
            return min(max(self.engagement.threshold, 1.0), _CLEAR_LOAD)
        return _CLEAR_LOAD if air.wanders else 1.0

    def _update(self, air: Air) -> None:
        self.next_update = self.cursor + self._blocks(_UPDATE)
        recent = max(self.cursor - self._blocks(_PAUSE), self.air_from)
        is_hushed = self.mode == "lead" and air.hushed(self.tape.between(recent, self.cursor)).any()
        if is_hushed and self._judge_lead(air, recent, self.cursor) != "cut":
            return
        start = max(self.cursor - _HISTORY, self.air_from)
        blocks = self.tape.between(start, self.cursor)
        if air.load(blocks[:, -1:])[0] <= self._least_load(air):
            # The first estimate rests on few blocks, so it is not held to.
            is_early = self.mode == "lead" and self.cursor <= 3 * self._blocks(_UPDATE)
            self.air = air.widened(blocks) if is_early else air.following(blocks)

    def _judge(self, air: Air) -> None:
        """The block at the cursor is not air: a spike, a cut, or a change of the air itself?"""
        start = self.cursor
        blocks = self.tape.between(start, start + self._look_ahead)
        stop, shortest = start + blocks.shape[1], self._blocks(_SHORTEST)
        load = air.load(blocks)
        self.cursor += 1
        if (load > self._least_load(air)).sum() < shortest:
            return
        if self.mode == "lead":
            if self._judge_lead(air, start, stop) != "cut":
                return
        elif is_settling(air, blocks, self.home, shortest):
            self._watch("air", air.settled(blocks[:, blocks.shape[1] // 2 :]), start, start + 1)
            return
        engagement, entry = Engagement.entering(air, blocks, start, shortest)
        self.home = self._zero(air, start)
        self.mode, self.air, self.engagement = "cut", replace(air, level=self.home), engagement
        self.cursor = engagement.stop
        self._begin(entry, self.home)

    def _judge_lead(self, air: Air, start: int, stop: int) -> str:
        """Acts on every verdict but "cut"."""
        blocks = self.tape.between(start, stop)
        verdict = judge_lead(
            air,
            blocks,
            lambda: self._has_rhythm(stop - _HISTORY - 1, start) and self._has_rhythm(start, stop),
        )
        if verdict == "same":
            self._watch("lead", air.widened(blocks), start, stop)
        elif verdict == "air":
            # Seen from the new air, the lead is a cut: it ends where any other would.
            back = max(stop - _HISTORY, 0)
            later = Air.of(blocks[:, blocks.shape[1] // 2 :], air.size)
            later = replace(later, wander=np.minimum(later.wander, later.spread))
            self.engagement = Engagement.left(later, air, self.tape.between(back, stop), back)
            self._give(self.engagement.stop)
            self._end(stop, start_unseen=True)
            self.home = np.zeros_like(air.level)
            self._watch("air", later, max(self.engagement.stop, start), stop)
        return verdict

    def _follow_cut(self, air: Air, engagement: Engagement) -> None:
        pause = self._blocks(_PAUSE)
        blocks = self.tape.between(self.cursor - 1, self.cursor + 8 * _HISTORY)
        self.cursor, ended = engagement.follow(air, blocks, self.cursor, pause)
        self._give(engagement.stop)
        if ended:
            self._end(self.cursor)
            settled_from = self.cursor - max(2 * pause // 3, 2)
            after = self.tape.between(settled_from, self.cursor)
            load = air.load(after)
            after = after[:, load <= max(engagement.threshold, np.median(load))]
            self._watch("air", air.settled(after), settled_from, self.cursor)

    def _zero(self, air: Air, start: int) -> Floats:
        """The mean of the air just before a cut, short of the block in which the tool may already touch."""
        first = max(start - 1 - max(self._blocks(_UPDATE), 5), self.air_from)
        blocks = self.tape.between(first, max(start - 1, first))
        means = blocks[MEAN, air.load(blocks) <= 1]
        return means.mean(axis=0) if len(means) else air.level

    def _has_rhythm(self, start: int, stop: int) -> bool:
        runs = self.tape.runs(start, stop)
        return bool(runs) and has_rhythm(np.hstack([run for _, run in runs]), self.rate_hz, self.tooth_hz)

    def _begin(self, block: int, zero: Floats | None) -> None:
        self.given = block
        air = self.tape.runs(block - self._blocks(_SHOWN), block)
        self._events.append(Begin(self.tape.runs(block, block + 1)[0][0], zero, air, at_edge=block == 0))

    def _give(self, stop: int) -> None:
        if stop > self.given:
            self._events += self.tape.runs(self.given, stop)
            self.given = stop

    def _end(self, seen: int | None = None, start_unseen: bool = False) -> None:
        stop = self.given + self._blocks(_SHOWN)
        self._events.append(End(self.tape.runs(self.given, min(stop, seen or stop)), start_unseen))
