"""Bytewax's rule for epochs, played on a made-up clock."""

import random
from dataclasses import dataclass

import pytest

from connectors.topics.epochs import EpochPacer

pytestmark = pytest.mark.long

SNAPSHOT_S = 0.15


@dataclass
class Partition:
    step_s: float
    pacer: EpochPacer
    next_poll_s: float = 0.0
    started_s: float = 0.0
    epoch: int = 0
    reading_s: float = 0.0


def shares_spent_reading(steps_s, interval_s, paced, stall_s=0.0, seed=0):
    """Over the last 100 of 600 epochs. The last partition stalls once, 30 epochs before those."""
    rng, opened_s = random.Random(seed), [0.0]
    partitions = [Partition(step_s, EpochPacer(0.0)) for step_s in steps_s]
    for epoch in range(600):
        for part in partitions:
            now_s = max(part.next_poll_s, opened_s[-1])
            if stall_s and epoch == 470 and part is partitions[-1]:
                now_s = part.started_s + interval_s + stall_s
            while True:
                step_s = part.step_s * rng.uniform(0.7, 1.3)
                part.next_poll_s = now_s + max(step_s, paced * part.pacer.rest_s(now_s))
                part.reading_s += step_s * (epoch >= 500)
                if now_s - part.started_s >= interval_s:
                    break
                now_s = part.next_poll_s
            part.started_s = now_s
            part.pacer.end_epoch(now_s)
        opened_s.append(max(part.started_s for part in partitions) + SNAPSHOT_S)
    return [part.reading_s / (opened_s[-1] - opened_s[500]) for part in partitions]


@pytest.mark.parametrize("interval_s", [2, 5, 10])
@pytest.mark.parametrize(
    ("steps_s", "stall_s"),
    [((0.01, 0.06), 0), ((0.02, 0.02, 0.1), 0), ((0.03, 0.03), 1.5), ((0.03, 0.03, 0.03), 60)],
    ids=["drift", "a slow worker", "a short stall", "a long stall"],
)
def test_no_partition_starves(steps_s, stall_s, interval_s):
    unpaced = min(shares_spent_reading(steps_s, interval_s, False, stall_s))
    paced = min(shares_spent_reading(steps_s, interval_s, True, stall_s))
    assert unpaced < 1 - 3 * SNAPSHOT_S / interval_s < paced


def test_a_wait_that_all_share_costs_only_half_as_much_again():
    (share,) = shares_spent_reading([0.01], 5, True)
    assert share > 1 - 1.8 * SNAPSHOT_S / 5


@pytest.mark.parametrize("seed", range(30))
def test_after_any_run_of_stalls_it_soon_reads_freely_again(seed):
    """Its own rests must not look like more stalls, or like a longer interval."""
    rng, pacer, now_s, started_s, polls = random.Random(seed), EpochPacer(0.0), 0.0, 0.0, []
    for epoch in range(16):
        polls.append(0)
        while True:
            rest_s, polls[-1] = pacer.rest_s(now_s), polls[-1] + 1
            stall_s = rng.uniform(0, 25) if epoch < 10 and rng.random() < 0.4 else 0
            if ends := now_s - started_s >= 5:
                started_s = now_s
                pacer.end_epoch(now_s)
            now_s += max(rest_s, SNAPSHOT_S if ends else 0.05) + stall_s
            if ends:
                break
    assert min(polls[-4:]) > 90
