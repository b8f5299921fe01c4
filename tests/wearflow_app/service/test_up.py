import socket

import httpx
import pytest

from tests.live import eventually, kafka_env, wearflow
from tests.wearflow_app.service.running import have_ended, shop_in
from wearflow.settings import Settings
from wearflow_app.service import up

SIMULATOR = {"driver": "simulator"}
ONE_MACHINE = """
learn = false
[machines.mill-1]
daq.driver = "simulator"
control.driver = "simulator"
"""


@pytest.mark.parametrize(
    ("settings", "others"),
    [
        ({"learn": False, "machines": {"fed-by-another-program": {}}}, []),
        ({"machines": {"a": {"control": SIMULATOR}}}, ["acquire", "learn"]),
        ({"learn": False, "machines": {"a": {"cameras": [SIMULATOR]}}}, ["image", "acquire"]),
        ({"learn": False, "tool_types": {"drill": {"models": ["absent.model"]}}}, ["image"]),
        ({"learn": False, "notify": [{"url": "json://127.0.0.1"}]}, ["outputs"]),
    ],
)
def test_only_the_parts_that_the_settings_need_are_run(settings, others):
    assert sorted(up.needed_parts(Settings(**settings))) == sorted(["force", "life", *others])


def test_the_image_flow_runs_for_a_photo_model_and_not_for_a_force_model(monkeypatch):
    monkeypatch.setattr(up, "read_model", lambda path: type("Model", (), {"kind": path.stem}))
    runs = ["image" in up.needed_parts(Settings(models=[f"{kind}.model"])) for kind in ("force", "insert")]
    assert runs == [False, True]


def test_each_part_has_a_metrics_port_of_its_own(tmp_path):
    ports = {}
    for name in up.PARTS:
        with up._part(name, None, Settings(metrics_port=9101, state=tmp_path)).jobs() as [job]:
            ports[job.metrics_port] = name
    assert ports == dict(enumerate(["force", "image", "life", "acquire", "outputs", "learn"], 9101))


def test_it_is_refused_with_no_settings_a_taken_port_or_an_open_page_with_no_token(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(up, "supervise", lambda *_: pytest.fail("a part was started"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("wearflow_app.service.process.start_logging", lambda: None)
    assert "run `wearflow init`" in wearflow("up").stderr and not any(tmp_path.iterdir())
    wearflow("init")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in wearflow("up", "--port", taken.getsockname()[1]).stderr
    assert "needs a token" in wearflow("up", "--host", "0.0.0.0").stderr


def cuts_of(shop):
    return sum(tool["cut"] for tool in shop.get("tools"))


@pytest.mark.long
def test_the_rest_goes_on_while_a_part_needs_a_person_and_nothing_outlives_a_kill(tmp_path):
    (config := tmp_path / "wearflow.toml").write_text(
        f'log = "w.db"\nown_features = ["absent:f"]{ONE_MACHINE}'
    )
    with shop_in(tmp_path, "up") as shop:
        shop.until(lambda: "the force flow needs a person" in shop.said and shop.get("tools"))
        assert any("absent" in trouble["words"] for trouble in shop.get("status")["troubles"])
        (tmp_path / "second").mkdir()
        with shop_in(tmp_path / "second", "up", "--config", config) as second:
            assert second.process.wait(60) == 1 and "another `wearflow up` is running" in second.said

        config.write_text(f'log = "w.db"{ONE_MACHINE}')
        cuts = shop.until(lambda: cuts_of(shop))
        before = shop.workers()
        before["life"].kill()
        shop.until(lambda: "starting the life flow again" in shop.said and cuts_of(shop) > cuts + 1)
        after = shop.workers()
        assert [name for name in after if after[name].pid != before[name].pid] == ["life"]
        assert shop.said.count("needs a person") == 1 and "Traceback" not in shop.said

        shop.process.kill()
        eventually(lambda: have_ended(after.values()), 20)


@pytest.mark.soak
def test_on_kafka_it_serves_each_parts_health_and_stops_on_sigterm(tmp_path, kafka):
    (tmp_path / "wearflow.toml").write_text(ONE_MACHINE)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = min(probe.getsockname()[1], 60_000)

    def healthy(name):
        return httpx.get(
            f"http://127.0.0.1:{port + up.PARTS.index(name)}/healthz", trust_env=False
        ).is_success

    with shop_in(tmp_path, "up", "--metrics-port", port, env=kafka_env(kafka)) as shop:
        shop.until(lambda: cuts_of(shop) and all(map(healthy, ["force", "life", "acquire"])))
        workers = shop.workers()
        shop.process.terminate()
        assert shop.process.wait(60) == 0 and have_ended(workers.values())
    assert not list(tmp_path.glob("*.db"))
