"""The places in the topics that a stopped flow's state holds: reading them, and moving them.

Bytewax gives no access to its snapshots. So a flow of the same name is run that has only the sources,
which end at once. The state of the steps that it lacks stays as it is.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import bytewax.operators as op
from bytewax.dataflow import Dataflow, Stream, operator
from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from bytewax.recovery import RecoveryConfig
from bytewax.testing import TestingSink, run_main

from connectors.topics.position import POSITION, Position
from wearflow.storage.migrations import Plain


def first_positions(folder: Path, flow: str, topics: Iterable[str]) -> dict[str, Position]:
    """In each topic's partition 0, where one was saved."""
    sources = {topic: _Source([None]) for topic in topics}
    _run(folder, flow, sources)
    return {
        topic: POSITION.decode(stored) for topic, source in sources.items() if (stored := source.stored[0])
    }


def set_positions(folder: Path, flow: str, positions: Mapping[str, Sequence[Position]]) -> None:
    """By topic and partition. All are saved, or none."""
    _run(folder, flow, {topic: _Source(list(map(POSITION.encode, new))) for topic, new in positions.items()})


class _Ended(StatefulSourcePartition[None, Plain | None]):
    def __init__(self, stored: Plain | None) -> None:
        self._stored = stored

    def next_batch(self) -> list[None]:
        raise StopIteration

    def snapshot(self) -> Plain | None:
        return self._stored


class _Source(FixedPartitionedSource[None, Plain | None]):
    def __init__(self, stored: list[Plain | None]) -> None:
        self.stored = stored
        """By partition. None takes what the state has."""

    def list_parts(self) -> list[str]:
        return [str(partition) for partition in range(len(self.stored))]

    def build_part(self, step_id: str, for_part: str, resume_state: Plain | None) -> _Ended:
        stored = self.stored[int(for_part)] = self.stored[int(for_part)] or resume_state
        return _Ended(stored)


@operator
def _read(step_id: str, flow: Dataflow, source: _Source) -> Stream[None]:
    """It gives the source the step id that it has in the real flow: `force.samples.source`."""
    return op.input("source", flow, source)


def _run(folder: Path, name: str, sources: Mapping[str, _Source]) -> None:
    flow = Dataflow(name)
    for topic, source in sources.items():
        op.output(f"{topic}_end", _read(topic, flow, source), TestingSink([]))
    run_main(flow, recovery_config=RecoveryConfig(folder))
