"""One type's turn with the learner: from what is stored to the records that are to be sent."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from pydantic import TypeAdapter

from wearflow.errors import explain
from wearflow.force.model import ForceModel
from wearflow.force.outlook import TypicalLife, typical_life
from wearflow.force.own_functions import behind
from wearflow.force.readings import screen_readings
from wearflow.hmm.default.curves import wear_curve
from wearflow.hmm.interface import ToolHistory
from wearflow.learning.describing import TypeSetup, type_record
from wearflow.learning.kept import KeptModels, model_in
from wearflow.learning.store import Store
from wearflow.learning.tools import ToolSummary, histories, summaries, trained_on
from wearflow.learning.verdict import LEAST_TOOLS, Verdict
from wearflow.life.retirements import TRUSTED, ended, usual_end
from wearflow.records.base import derive_id
from wearflow.records.events import Reason
from wearflow.records.learning import LearnedModel, ModelRecord, TypeRecord

_READINGS_TOLD = 20
"""Of each tool, in a model's record."""
_SAME_CUT = 0.1
"""Thinning a long life moves a reading by less than this share of its cut."""
_SAME_LIMIT = 0.1
_VERDICT = TypeAdapter(Verdict)

_Decided = tuple[Verdict, ModelRecord | None]
"""With the record that would carry it out."""

log = logging.getLogger("wearflow.learn")


@dataclass(frozen=True)
class Review:
    """Where one type stands."""

    store: Store
    kept: KeptModels
    setup: TypeSetup
    clock: Callable[[], datetime]
    progress: Callable[[int, int], None] | None = None
    """Called during a fit. It may raise to break that off."""

    def run(self, send_model: Callable[[ModelRecord], None]) -> Iterator[TypeRecord]:
        """Fits again if anything has changed that the last verdict rested on. A record precedes a fit too.

        The verdict is stored only after its model is sent, so a kill in between costs no more than a fit.
        """
        name = self.setup.name
        tools = summaries(self.store, name, self.setup.rules)
        chosen = trained_on(tools)
        self.store.hold(name, (tool.name for tool in chosen))
        if stored := self.store.verdict(name, self._digest(tools, chosen)):
            verdict = _VERDICT.validate_json(stored)
        else:
            if not (decided := self._without_a_fit(tools, chosen)):
                yield type_record(self.setup, tools, chosen, Verdict("fitting"), self.kept, self.clock())
            verdict, record = decided or self._try_fit(tools, chosen)
            if record and not self._pinned:
                send_model(record)
                self.kept.take(record)
                if verdict.outcome == "adopted":
                    verdict = replace(verdict, since=None)  # it was the old model's
            self.store.put_verdict(name, self._digest(tools, chosen), _VERDICT.dump_json(verdict).decode())
        yield type_record(self.setup, tools, chosen, verdict, self.kept, self.clock())

    @property
    def _in_force(self) -> ModelRecord | None:
        return self.kept.in_force(self.setup.name)

    @property
    def _pinned(self) -> bool:
        return bool(self._in_force and self._in_force.pinned)

    def _mixed(self, tools: Sequence[ToolSummary]) -> bool:
        return not self.setup.name and len({tool.pocket for tool in tools if tool.pocket}) > 1

    def _outdated(self, tools: Sequence[ToolSummary]) -> bool:
        used = self._in_force.trained_on if self._in_force else {}
        return any(
            not math.isclose(tool.readings.get(point, 0), cut, rel_tol=_SAME_CUT)
            for tool in tools
            for point, cut in used.get(tool.name, {}).items()
        )

    def _digest(self, tools: Sequence[ToolSummary], chosen: Sequence[ToolSummary]) -> str:
        seen = sorted((tool.digest, tool.retired, repr(tool.retirement)) for tool in chosen)
        in_force = self._in_force and self._in_force.rank
        return derive_id(repr((seen, in_force, self.setup.named, self._mixed(tools), self._outdated(tools))))

    def _without_a_fit(self, tools: Sequence[ToolSummary], chosen: Sequence[ToolSummary]) -> _Decided | None:
        has_model = bool(self._in_force and self._in_force.model)
        if self.setup.named:
            return Verdict("named"), None
        if self._mixed(tools):
            return Verdict("mixed", withdraws=has_model), self._withdrawal() if has_model else None
        if not has_model and sum(tool.measured for tool in chosen) < LEAST_TOOLS:
            return Verdict("too_few"), None
        return None

    def _try_fit(self, tools: Sequence[ToolSummary], chosen: Sequence[ToolSummary]) -> _Decided:
        try:
            return self._fit(tools, chosen)
        except Exception as error:  # the other types go on, and this one is tried again when it changes
            problem = explain(error) if isinstance(error, ValueError) else repr(error)
            log.error(
                "no model was fitted for %r: %s",
                self.setup.name,
                problem,
                exc_info=not isinstance(error, ValueError),
            )
            return Verdict("failed", problem=problem[:500]), None

    def _fit(self, tools: Sequence[ToolSummary], chosen: Sequence[ToolSummary]) -> _Decided:
        from wearflow.learning.decision import InUse, decide  # slow to import, and few days need it

        in_force, in_use = self._in_force, None
        if in_force and (old := model_in(in_force)):
            in_use = InUse(old, in_force.trained_on, self._outdated(tools))
        lives = histories(self.store, chosen, self.setup.rules)
        verdict, model = decide(lives, in_use, sum(tool.measured for tool in tools), self.progress)
        if verdict.withdraws:
            return verdict, self._withdrawal()
        known_um = in_use.model.life.limit_um if in_use and not in_use.outdated else None
        if model and verdict.fit:
            own = behind(self.setup.own_features, model.feature_names)
            model = replace(model, life=_life(model.life, known_um, lives, chosen), own_features=own)
            told = LearnedModel(
                id=model.id,
                adopted=self.clock(),
                readings=sum(len(life.reading_cuts) for life in lives),
                score=verdict.fit,
                limit_um=model.life.limit_um,
            )
            taught = {life.tool for life in lives if len(life.reading_cuts)}
            readings = {
                tool.name: dict([*tool.readings.items()][-_READINGS_TOLD:])
                for tool in chosen
                if tool.name in taught
            }
            return verdict, self.kept.adoption(self.setup.name, model, told, readings)
        if in_force and in_use:
            life = _life(in_use.model.life, known_um, lives, chosen)
            return verdict, self._with_life(in_force, in_use.model, life)
        return verdict, None

    def _withdrawal(self) -> ModelRecord:
        return self.kept.choice(self.setup.name, None, self.clock(), pinned=False)

    def _with_life(self, record: ModelRecord, model: ForceModel, life: TypicalLife) -> ModelRecord | None:
        """The model in use again, if retirements have moved its limit. Its estimates stay as they are."""
        old_um, new_um = model.life.limit_um or 0.0, life.limit_um
        if not (record.model and new_um) or abs(new_um - old_um) <= _SAME_LIMIT * old_um:
            return None
        model = replace(model, life=life)
        told = record.model.model_copy(update={"id": model.id, "adopted": self.clock(), "limit_um": new_um})
        return self.kept.adoption(self.setup.name, model, told, record.trained_on)


def _life(
    trained: TypicalLife, known_um: float | None, lives: Sequence[ToolHistory], tools: Sequence[ToolSummary]
) -> TypicalLife:
    """Training takes every tool to be done at its last cut. Only those whose life has ended give a limit.

    Once a limit is known, a change with no reason may have followed its warning, and would wear it down.
    """
    unsaid: Reason | None = "scheduled" if known_um else None
    reasons = {tool.name: tool.retirement.reason or unsaid for tool in tools if tool.retirement}
    curves = [wear_curve(life) for life in screen_readings(lives)[0] if life.tool in reasons]
    out = [curve for curve in curves if curve]
    ends = ended([reasons[curve.history.tool] for curve in out])
    if sum(ends) < TRUSTED:
        return trained.model_copy(update={"limit_um": known_um})
    whole = typical_life([curve.history for curve, end in zip(out, ends, strict=True) if end])
    limit_um = usual_end([float(curve.at(np.array(curve.life_cuts))) for curve in out], ends)
    return whole.model_copy(update={"limit_um": round(max(limit_um or 0.0, whole.limit_um or 0.0), 1)})
