"""A bad message is rejected with its reason, and changes nothing."""

import pytest

from tests.faults.bad_messages import bad_messages
from tests.faults.plant import FLOWS, origin

COUNT = 1000


@pytest.mark.long
def test_a_thousand_bad_messages_among_good_ones(kafka_plant):
    plant = kafka_plant  # only Kafka takes a message with no key or no value
    plant.start(*FLOWS)
    plant.feed(1.0, bad=bad_messages(plant.shift, COUNT, seed=6))
    plant.assert_undisturbed()
    assert len(plant.bad) == COUNT
    reasons = {origin(rejection): rejection["reason"] for rejection in plant.records["rejected"]}
    assert not {bad[:2] for place, bad in plant.bad.items() if not reasons.get(place)}
    ours = ("internal error", "was dropped")
    assert not {(plant.bad[place][:2], why) for place, why in reasons.items() if any(w in why for w in ours)}
    assert len(plant.records["rejected"]) == COUNT  # once each: no flow crashed and read them again
