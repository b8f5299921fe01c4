"""One cut of one tool."""

from dataclasses import replace
from typing import Any

from wearflow.hmm.interface import Observation
from wearflow.records.condition import SignalHealth


def watch(state: dict[str, Any] | None, observation: Observation) -> tuple[dict[str, Any], SignalHealth]:
    """So far it only finds channels that do not vary at all."""
    stds = {name[:-5]: x for name, x in observation.features.items() if name.endswith("__std")}
    flat = tuple(sorted(channel for channel, std in stds.items() if not std))
    if not flat:
        return state or {}, SignalHealth()
    return state or {}, SignalHealth(faults={"sensor_fault": f"{flat[0]} is flat."}, faulty_channels=flat)


def without_faults(observation: Observation, health: SignalHealth) -> Observation:
    kept = {
        n: x for n, x in observation.features.items() if n.rpartition("__")[0] not in health.faulty_channels
    }
    return replace(observation, features=kept)
