"""After any crash, restart or rescale, the results are those of an undisturbed run."""

import os
import random
import sys
import time
from collections import Counter
from contextlib import closing

import pytest

from connectors.kafka import local_broker
from tests.faults.plant import FLOWS, KafkaPlant, alive, wait_for
from tests.faults.scenario import CUTS, PHOTOS, results
from tests.live import free_ports
from wearflow.settings import Settings

KILLS = 20


def test_the_undisturbed_run_has_every_cut_and_photo(shift):
    found = results(shift.records)
    cuts = [record for key, record in found.items() if key[0] == "cut"]
    assert sorted((cut["tool"], cut["cut"]) for cut in cuts) == sorted(
        (tool, n + 1) for tool, count in CUTS.items() for n in range(count)
    )
    assert all(cut["features"] and cut["wear_um"] for cut in cuts)
    assert {cut["machine"] for cut in cuts if cut["tool"] == "mover"} == {"mill-1", "mill-2"}
    assert len(shift.records["inspections"]) == PHOTOS
    assert all(photo["vb_max_um"] is not None for photo in shift.records["inspections"])
    assert {tool: found["tool", tool]["cut"] for tool in CUTS} == CUTS
    assert found["tool", "retiree"]["state"] == "retired"
    assert not shift.records["rejected"]


@pytest.mark.soak
def test_a_kill_in_mid_cut_and_a_restart_with_two_processes(plant):
    plant.start(*FLOWS)
    plant.feed(0.3)
    plant.catch_up(*FLOWS)
    firsts = plant.await_snapshot()
    plant.feed(0.45, over_s=0.5)
    plant.kill("force", "life")
    plant.feed(0.6)
    plant.start("force", processes=2)
    plant.start("life", workers=2)
    plant.assert_undisturbed()
    assert plant.first_results() == firsts


@pytest.mark.soak
def test_kill_9_at_seeded_moments_on_kafka(kafka_plant):
    plant, rng, processes = kafka_plant, random.Random(9), {"force": 2, "image": 1, "life": 2}

    def restart(flow):
        plant.kill(flow)
        plant.start(flow, processes=processes[flow])

    for flow in FLOWS:  # while its state is being made, or just after
        plant.start(flow, processes=processes[flow])
        while not any(plant.state.glob(f"*{flow}*/")):
            assert plant.supervisors[flow].poll() is None
            time.sleep(0.001)
        restart(flow)
    plant.feed(0.15)
    plant.catch_up(*FLOWS)
    firsts = plant.await_snapshot()

    kinds = [(flow, victim) for flow in ("force", *FLOWS, "life") for victim in ("supervisor", "worker")]
    moments = rng.sample(2 * kinds, KILLS)
    for number, (flow, victim) in enumerate(moments):
        share, step = 0.15 + 0.8 * number / KILLS, 0.8 / KILLS
        plant.feed(share + step / 2)
        plant.catch_up(flow)
        plant.feed(share + step * rng.uniform(0.6, 1), over_s=rng.uniform(0, 3))
        if victim == "supervisor":
            restart(flow)
        else:
            wait_for(lambda flow=flow: len(plant.workers(flow)) != processes[flow])
            workers = plant.workers(flow)
            rng.choice(workers).kill()
            wait_for(lambda workers=workers: alive(workers))
        if number % 4 == 0:  # and again, while it is starting or recovering
            time.sleep(rng.uniform(0, 4))
            restart(flow)
    plant.assert_undisturbed()
    assert plant.first_results() == firsts


@pytest.mark.soak
def test_the_broker_is_killed_and_restarted_in_mid_stream(broker, shift, tmp_path, pytestconfig):
    jars = local_broker.fetch_jars(pytestconfig.rootpath / local_broker.HOME)
    own = local_broker.LocalBroker(tmp_path / "kafka", *free_ports(2))
    own.start(jars)
    try:
        with closing(KafkaPlant(Settings(kafka=own.settings, state=tmp_path / "state"), shift)) as plant:
            plant.start(*FLOWS)
            for share, crash in ((0.2, False), (0.55, True)):
                plant.feed(share)
                plant.catch_up(*FLOWS)
                plant.feed(share + 0.25)  # the flows are still at work on this
                if crash:
                    own.process().kill()
                own.stop()
                if crash:  # a flow that starts while the broker is away has to wait for it
                    plant.workers("force")[0].kill()
                time.sleep(5)
                own.start(jars, keep_data=True)
            plant.assert_undisturbed()
    finally:
        own.stop()


@pytest.mark.soak
def test_rescaling_from_one_process_to_two_and_then_to_two_workers(kafka_plant):
    plant = kafka_plant
    plant.start(*FLOWS)
    plant.feed(0.25)
    plant.catch_up(*FLOWS)
    firsts = plant.await_snapshot()
    plant.feed(0.35, over_s=1)
    plant.terminate(*FLOWS)
    plant.start(*FLOWS, processes=2)
    plant.feed(0.55)
    plant.catch_up(*FLOWS)
    plant.await_snapshot()
    plant.feed(0.7, over_s=1)
    plant.kill(*FLOWS)
    plant.start(*FLOWS, workers=2)
    plant.assert_undisturbed()
    assert plant.first_results() == firsts


@pytest.mark.soak
def test_sigterm_takes_a_last_snapshot_so_nothing_is_sent_twice(log_plant):
    plant = log_plant
    for share, processes in ((0.25, 1), (0.55, 2)):
        plant.start(*FLOWS, processes=processes)
        plant.feed(share)
        plant.catch_up(*FLOWS)
        for flow in FLOWS:
            plant.feed(share := share + 0.06, over_s=0.3)
            plant.terminate(flow)
    plant.start(*FLOWS)
    plant.assert_undisturbed()
    for topic, records in plant.records.items():
        assert max(Counter(record["id"] for record in records).values(), default=1) == 1, topic


@pytest.mark.soak
@pytest.mark.parametrize("cluster", ["workers", "processes"])
def test_plain_bytewax_runs_every_flow_as_a_cluster(kafka_plant, cluster):
    plant = kafka_plant
    models, started = os.pathsep.join(map(str, plant.shift.models.values())), []
    for flow in FLOWS:
        addresses = ";".join(f"127.0.0.1:{port}" for port in free_ports(2))
        ways = [["-w", 2]] if cluster == "workers" else [["-i", n, "-a", addresses] for n in range(2)]
        command = [sys.executable, "-m", "bytewax.run", f"flows.{flow}"]
        started += [plant.spawn([*command, *way], WEARFLOW_MODELS=models) for way in ways]
    plant.feed(1.0, over_s=10)
    plant.assert_undisturbed()
    assert [process.poll() for process in started] == [None] * len(started)
