import json
import shutil
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from connectors.kafka import local_broker
from connectors.kafka.topics import KafkaTopics
from connectors.topics import open_topics
from tests.conftest import ROOT
from tests.live import (
    WEARFLOW,
    background,
    env_of,
    eventually,
    free_ports,
    json_lines,
    kafka_env,
    read_topic,
    wearflow,
)
from wearflow.force import model
from wearflow.records.message import Rejection
from wearflow.records.results import CutRecord


def test_init_writes_settings_that_pass_check_and_overwrites_nothing(tmp_path):
    assert wearflow("init", tmp_path / "w.toml").exit_code == 0
    lines = json_lines("check", "--config", tmp_path / "w.toml")
    assert [line["subject"] for line in lines][-2:] == ["mill-1 control", "mill-1 DAQ"]
    assert "File exists" in wearflow("init", tmp_path / "w.toml").stderr


def test_check_names_each_fault_and_goes_on(on_log, simulated, tmp_path):
    shutil.copy(ROOT / "docs" / "examples" / "my_daq.py", tmp_path)
    shutil.copy(simulated / "force.model", tmp_path)
    (tmp_path / "w.toml").write_text("""
        models = ["force.model", "absent.model"]
        machines.a.daq = { driver = "python", factory = "my_daq:MyDaq" }
        machines.b.daq = { driver = "python", factory = "nowhere:Daq" }
    """)
    result = wearflow("check", "--config", tmp_path / "w.toml", "--json", env=env_of(on_log))
    faults = [line["detail"] for line in map(json.loads, result.stdout.splitlines()) if not line["ok"]]
    assert result.exit_code == 1
    for fault, words in zip(
        faults, ("no such model", "channels are vibration_g", "cannot load"), strict=True
    ):
        assert words in fault


def test_check_shows_each_channels_role_as_guessed_or_as_set(on_log, tmp_path):
    rows = "".join(f"{n % 7},{n % 5},{n % 3}\n" for n in range(500))
    (tmp_path / "r.csv").write_text(f"Fx,P_spindle_kW,ch3\n{rows}")
    daq = '{ driver = "recording", path = "r.csv", sample_rate_hz = 1000 }'
    (tmp_path / "w.toml").write_text(f"""
        machines.guessed.daq = {daq}
        machines.set = {{ daq = {daq}, roles = {{ ch3 = "vibration" }} }}
        machines.misspelt = {{ daq = {daq}, roles = {{ ch_3 = "vibration" }} }}
    """)
    result = wearflow("check", "--config", tmp_path / "w.toml", env=env_of(on_log))
    guessed, overruled, misspelt = result.stdout.splitlines()[-3:]
    assert "ok    guessed DAQ: Fx (force), P_spindle_kW (drive), ch3 (other) at 1000 Hz" in guessed
    assert "ok    set DAQ: Fx (force), P_spindle_kW (drive), ch3 (vibration) at 1000 Hz" in overruled
    assert misspelt.startswith("FAIL  misspelt DAQ: roles names ch_3")


def test_check_says_how_the_daq_differs_from_what_each_of_its_models_knows(on_log, simulated, tmp_path):
    trained = model.load(simulated / "force.model")
    channel, rate_hz = next(iter(trained.setup.roles)), trained.setup.sample_rate_hz
    for name, changes in {
        "same": {},
        "slow": {"sample_rate_hz": rate_hz / 4},
        "raw": {"zeroed": False},
    }.items():
        setup = trained.setup.model_copy(update={"zeroed": True} | changes)
        model.save(replace(trained, setup=setup), tmp_path / f"{name}.model")
    (tmp_path / "w.toml").write_text(f"""
        models = ["same.model"]
        tool_types = {{ drill.models = ["slow.model"], tap.models = ["raw.model"] }}
        machines.a.daq.driver = "simulator"
        machines.b = {{ daq.driver = "simulator", roles = {{ {channel} = "other" }} }}
        machines.c = {{ daq.driver = "simulator", tool_types = {{ 4 = "drill", 5 = "tap" }} }}
    """)
    result = wearflow("check", "--config", tmp_path / "w.toml", env=env_of(on_log))
    a, b, c = result.stdout.splitlines()[-3:]
    assert a.startswith("ok") and b.startswith("FAIL") and c.startswith("FAIL")
    assert f"same.model: {channel} was trained as force, and is other here" in b
    assert f"slow.model: it was trained at {rate_hz / 4:g} Hz, and the signal has {rate_hz:g} Hz" in c
    assert "raw.model: the level in air was not subtracted" in c


@pytest.mark.long
def test_the_documented_plugin_is_stamped_with_a_tool_mounted_by_hand(on_log, tmp_path):
    shutil.copy(ROOT / "docs" / "examples" / "my_daq.py", tmp_path)
    (tmp_path / "w.toml").write_text("""
        machines.a.daq = { driver = "python", factory = "my_daq:MyDaq", options = { rate_hz = 2000 } }
        machines.broken.daq = { driver = "recording", path = "absent.csv" }
    """)
    env = env_of(on_log)
    json_lines("mount", "a", "blue", env=env)
    with (
        background([*WEARFLOW, "acquire", "--config", tmp_path / "w.toml"], env),
        background([*WEARFLOW, "run", "force"], env),
    ):
        topics = open_topics(on_log)
        cuts = eventually(lambda: len(cuts := list(topics.read_records("cuts", CutRecord))) >= 2 and cuts)
    assert {cut.tool for cut in cuts} == {"blue"}
    assert cuts[1].end_s - cuts[1].start_s == pytest.approx(2, abs=0.6)


@pytest.mark.soak
def test_simulated_instruments_give_each_tool_its_record_across_a_change_and_an_outage(
    broker, simulated, image_models, tmp_path
):
    own = local_broker.LocalBroker(tmp_path / "kafka", *free_ports(2))
    jars, env = local_broker.fetch_jars(ROOT / local_broker.HOME), kafka_env(own.settings)
    (tmp_path / "w.toml").write_text(f"""
        models = [{str(simulated / "force.model")!r}, {str(image_models["microtool"])!r}]
        [machines.mill]
        simulated_life_cuts = 8
        flutes = 3
        daq.driver = "simulator"
        control.driver = "simulator"
        cameras = [{{ driver = "simulator", pixel_size_um = 4, every_s = 4, settle_s = 0 }}]
    """)

    def by_tool(records):
        tools = sorted({record["tool"] for record in records})
        latest = {r["point"]: r for r in sorted(records, key=lambda r: r["revision"])}.values()
        return [sorted((r for r in latest if r["tool"] == t), key=lambda r: r["time"]) for t in tools]

    with ExitStack() as running:
        running.callback(own.stop)
        own.start(jars)
        for words in (["run", "force"], ["run", "image"], ["run", "life"], ["acquire"]):
            running.enter_context(background([*WEARFLOW, *words, "--config", tmp_path / "w.toml"], env))
        read_topic(own.settings, "cuts", until=lambda cuts: len(cuts) >= 2)
        read_topic(own.settings, "wear", until=lambda records: "photo" in {r["source"] for r in records})
        own.stop()
        time.sleep(10)
        own.start(jars, keep_data=True)
        tools = by_tool(
            read_topic(own.settings, "wear", lambda r: len(t := by_tool(r)) > 3 and len(t[2]) > 9, 120)
        )
        rejected = list(KafkaTopics(own.settings).read_records("rejected", Rejection))
    assert rejected == []
    for points in tools[:2]:
        assert [point["cut"] for point in points if point["source"] == "cut"] == list(range(1, 9))
        assert "mounted" in [point["source"] for point in points[:2]]
        # In the first cut, the land is too narrow for the tests' small model.
        photos_um = [p["measured_um"] for p in points if p["source"] == "photo" and p["cut"] > 1]
        assert len(photos_um) >= 2 and photos_um[0] + 30 < photos_um[-1]
        assert points[-1]["wear_um"] > 100
