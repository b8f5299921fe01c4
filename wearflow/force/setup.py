"""How a model's training signals were measured, so that it can say when live ones differ."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from wearflow.force.cut import Cut
from wearflow.records.base import Frozen
from wearflow.records.roles import Role

_SAME_RATE = 0.05


class SignalSetup(Frozen):
    """The channels' roles, the sample rate and the zeroing. What is left out is unknown."""

    roles: dict[str, Role] = {}
    sample_rate_hz: float | None = None
    zeroed: bool | None = None

    def differences(self, live: "SignalSetup | Cut") -> list[str]:
        """In words. `self` is the model's."""
        said = [
            f"{channel[:50]} was trained as {role}, and is {live.roles[channel]} here"
            for channel, role in self.roles.items()
            if live.roles.get(channel, role) != role
        ][:3]
        if self.other_rate(live):
            said.append(
                f"it was trained at {self.sample_rate_hz:g} Hz, and the signal has {live.sample_rate_hz:g} Hz"
            )
        if {self.zeroed, live.zeroed} == {True, False}:
            done = "was" if self.zeroed else "was not"
            said.append(f"the level in air {done} subtracted in training, unlike here")
        return said

    def other_rate(self, live: "SignalSetup | Cut") -> bool:
        """That changes what the features mean. An offset or a role hardly moves their change over a life."""
        trained_hz, live_hz = self.sample_rate_hz, live.sample_rate_hz
        return bool(trained_hz and live_hz and not math.isclose(trained_hz, live_hz, rel_tol=_SAME_RATE))


def commonest_setup(cuts: Sequence[Cut]) -> SignalSetup:
    def commonest(values: Iterable[float | None]) -> float | None:
        return next((value for value, _ in Counter(values).most_common() if value is not None), None)

    zeroed = commonest(cut.zeroed for cut in cuts)
    return SignalSetup(
        roles={channel: role for cut in cuts for channel, role in cut.roles.items()},
        sample_rate_hz=commonest(cut.sample_rate_hz for cut in cuts),
        zeroed=None if zeroed is None else bool(zeroed),
    )
