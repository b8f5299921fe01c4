"""`wearflow up` on a log: whatever is killed, and after a move to Kafka, no result changes."""

import json
import random
import time
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from connectors.acquire.spool import Spool
from tests.faults.plant import FLOWS, KafkaPlant, alive, wait_for
from tests.faults.scenario import differences, results
from tests.live import env_of, wearflow


def worker_of(plant, part):
    for worker in plant.workers("up"):
        with suppress(psutil.Error, ValueError, IndexError):  # it has ended, or not begun
            if json.loads(worker.cmdline()[-1])["part"] == part:
                return worker
    return None


def kill_part(plant, part):
    found = []
    wait_for(lambda: found.append(worker_of(plant, part)) or not found[-1])
    found[-1].kill()
    wait_for(lambda: alive(found[-1:]))


def spool(plant, share):
    """Leaves the next messages as a killed `acquire` would: one of them is in the log already."""
    end = round(share * len(plant.shift.script))
    with closing(Spool(plant.settings.spool, 10**9)) as left:
        for topic, message in plant.shift.script[plant.fed - 1 : end]:
            left.put(topic, [message])
    plant.fed = max(plant.fed, end)


def run_with_kills(plant, victims, seed):
    """Each kill strikes while the input is being worked on."""
    rng, step = random.Random(seed), 0.8 / len(victims)
    plant.up()
    plant.feed(0.15)
    plant.catch_up(*FLOWS)
    firsts = plant.await_snapshot()
    for number, victim in enumerate(victims):
        share = 0.15 + number * step
        plant.feed(share + step * rng.uniform(0.3, 0.7), over_s=rng.uniform(0, 1.5))
        if victim != "all":
            kill_part(plant, victim)
        else:
            plant.kill("up")
            spool(plant, share + 0.9 * step)
            plant.up()
            time.sleep(rng.uniform(0, 2))
            if rng.random() < 0.4:  # and a part of it, while that is starting or recovering
                kill_part(plant, rng.choice(["acquire", *FLOWS]))
            wait_for(lambda: list(plant.settings.spool.glob("queue-v1/0*")))
        plant.catch_up(*FLOWS)
    plant.assert_undisturbed()
    assert plant.first_results() == firsts


@pytest.mark.long
def test_a_kill_of_a_flow_and_one_of_the_whole(log_plant):
    run_with_kills(log_plant, ["life", "all"], seed=1)


@pytest.mark.soak
def test_after_20_kills_the_records_are_those_of_an_undisturbed_run_and_of_kafka(
    log_plant, on_kafka, tmp_path
):
    victims = ["all"] * 5 + ["force"] * 6 + ["life"] * 5 + ["image", "acquire"] * 2
    run_with_kills(log_plant, random.Random(20).sample(victims, 20), seed=20)
    own = {"state": tmp_path / "other-state", "spool": tmp_path / "other-spool"}
    with closing(KafkaPlant(on_kafka.model_copy(update=own), log_plant.shift)) as on_broker:
        on_broker.up()
        on_broker.assert_undisturbed()
    assert not differences(results(log_plant.records), results(on_broker.records))


@pytest.mark.soak
def test_a_shift_that_moves_to_kafka_in_mid_cut_loses_nothing_and_repeats_nothing(log_plant, on_kafka):
    log_plant.start(*FLOWS)
    log_plant.feed(0.7)
    log_plant.catch_up(*FLOWS)
    log_plant.terminate(*FLOWS)
    log_plant.feed(0.75)  # the flows have yet to read this
    assert log_plant.read()["alerts"]
    assert "wearflow copy-log" in wearflow("mount", "mill-9", "early", env=env_of(on_kafka)).stderr
    copied = wearflow("copy-log", env=env_of(on_kafka) | env_of(log_plant.settings))
    assert "Remove the `log` line" in copied.stdout
    with closing(KafkaPlant(on_kafka, log_plant.shift)) as plant:
        plant.fed = log_plant.fed
        plant.start(*FLOWS)
        plant.assert_undisturbed()
    for topic, records in plant.records.items():
        assert max(Counter(record["id"] for record in records).values(), default=1) == 1, topic
