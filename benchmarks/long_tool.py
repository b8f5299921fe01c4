"""One simulated tool of many cuts, and the force and life flows with recovery in this process.

Its cuts arrive as the features of seven channels, so that signal processing hides none of the cost of state.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from bytewax.inputs import DynamicSource, StatelessSourcePartition
from bytewax.recovery import RecoveryConfig
from bytewax.testing import TestingSink, run_main
from plant import PROCESS
from shop import START, features, trained_model

from connectors.simulator.milling import SimulatedTool
from flows.force import force_flow
from flows.life import life_flow
from wearflow.records.message import Message
from wearflow.records.samples import MeasuredCut, encode_samples
from wearflow.settings.catalogue import ByToolType, LifeRules
from wearflow_app.service.runner import state_folder

TOOL = "drill-1"
BACKLOG_BATCH = 256

Batches = Iterable[list[Message]]


@cache
def _rows() -> list[dict[str, float]]:
    tool = SimulatedTool("bench", replace(PROCESS, cut_s=0.5), 0)
    return [features(tool, cut) for cut in range(1, PROCESS.life_cuts + 1)]


def samples(cuts: int) -> Iterator[Message]:
    """The simulator's life, stretched over so many cuts, with 1% of noise on each feature."""
    rows, rng = _rows(), np.random.default_rng(0)
    for number in range(1, cuts + 1):
        row = rows[(number - 1) * len(rows) // cuts]
        values = np.fromiter(row.values(), float) * rng.normal(1, 0.01, len(row))
        cut = MeasuredCut(
            machine="mill",
            stream="bench",
            tool=TOOL,
            conditions=PROCESS.conditions,
            cut=number,
            first_sample=0,
            time=START + timedelta(seconds=10 * number),
            features=dict(zip(row, values.tolist(), strict=True)),
        )
        yield Message(cut.machine, encode_samples(cut))


def batched(messages: Iterable[Message], size: int = BACKLOG_BATCH) -> Iterator[list[Message]]:
    messages = iter(messages)
    return iter(lambda: list(islice(messages, size)), [])


class _Source(DynamicSource[Message], StatelessSourcePartition[Message]):
    def __init__(self, batches: Batches = ()) -> None:
        self._batches = iter(batches)

    def build(self, step_id: str, worker_index: int, worker_count: int) -> "_Source":
        return self

    def next_batch(self) -> list[Message]:
        return next(self._batches)


def run(name: str, state: Path, batches: Batches, events: Batches = ()) -> list[Message]:
    """The force flow's cuts, or the life flow's records. A snapshot follows each batch."""
    results: list[Message] = []
    rejected: list[Message] = []
    if name == "force":
        ends = _Source(batches), _Source(events), TestingSink(results), TestingSink(rejected)
        flow = force_flow(ByToolType(trained_model()), *ends)
    else:
        sinks = TestingSink(results), TestingSink([]), TestingSink(rejected)
        flow = life_flow(LifeRules(), _Source(batches), _Source(), _Source(events), *sinks)
    with state_folder(state, name) as folder:
        run_main(flow, epoch_interval=timedelta(0), recovery_config=RecoveryConfig(folder))
    assert not rejected, rejected[0]
    return results
