import csv
import io
import stat
import subprocess
import sys
import time
from functools import partial

import httpx
import pytest
from click.testing import CliRunner

from connectors.kafka.cluster import BrokerError, admin_client, topic_name
from connectors.kafka.sink import send
from tests.live import eventually, free_ports, kafka_env, read_topic, wearflow
from tests.wearflow_app.dashboard.messages import ODD_NAMES, fill, wear
from wearflow.errors import InputError
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings
from wearflow_app.commands.dashboard import dashboard
from wearflow_app.dashboard import access, feed, history, serve

TOKEN = "a-token-for-the-tests"
READING = {"kind": "reading", "tool": "T1", "vb_um": 135}
Client = partial(httpx.Client, trust_env=False, verify=False)  # plain HTTP; loading certificates is slow


@pytest.fixture
def client(url, board):
    fill(board, wear())
    with Client(base_url=url) as client:
        yield client


def rows(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_tools_are_given_as_on_the_topic(client, board):
    newer = wear(cut=2)[1][:-1] + b', "from_a_later_release": 1}'
    board.take("wear", newer)
    assert client.get("/api/tools").content == b"[" + newer + b"]"


def test_a_name_stays_text_in_the_csv(client, board):
    for name in ODD_NAMES:
        fill(board, wear(name))
        response = client.get("/api/history.csv", params={"name": name})
        [row] = rows(response)
        assert (row["tool"], row["wear_um"]) == ("'=1+1" if name == "=1+1" else name, "90.0")
        assert row["history"] == "every point"
        assert not set(response.headers["content-disposition"].split('"', 1)[1][:-1]) & set('/"<=')


def test_a_thinned_csv_says_so(client, board, monkeypatch):
    monkeypatch.setattr(history, "MAX_POINTS", 10)
    fill(board, *(wear(cut=n) for n in range(1, 30)))
    assert {row["history"] for row in rows(client.get("/api/history.csv?name=T1"))} == {"thinned"}


@pytest.mark.parametrize(
    ("status", "request_"),
    [
        (403, {"json": READING, "headers": {"origin": "http://other.example"}}),
        (403, {"json": READING, "headers": {"origin": "http://127.0.0.1:1"}}),
        (403, {"json": READING, "headers": {"origin": "null"}}),
        (403, {"json": READING, "headers": {"sec-fetch-site": "same-site"}}),
        (403, {"json": READING, "headers": {"host": "127.0.0.1.other.example"}}),
        (415, {"data": READING}),
        (413, {"json": {**READING, "more": "x" * 20_000}}),
        (413, {"content": [b"{}"], "headers": {"content-type": "application/json"}}),
        (422, {"content": b"[" * 9000, "headers": {"content-type": "application/json"}}),
        (422, {"json": [READING]}),
        (422, {"json": {**READING, "vb_um": -1}}),
        (422, {"json": {"kind": "mounted", "tool": "T2"}}),
        (404, {"json": {**READING, "tool": "misspelt"}}),
    ],
)
def test_a_bad_write_is_refused_and_sends_nothing(client, sent, status, request_):
    response = client.post("/api/events", **request_)
    assert (response.status_code, sent) == (status, []) and response.json()["error"]


def test_another_name_cannot_read_and_no_page_can_frame(client):
    assert client.get("/api/tools", headers={"host": "other.example:8050"}).status_code == 403
    for host in ("localhost:9", "[::1]:8050"):
        policy = client.get("/", headers={"host": host}).raise_for_status().headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_an_event_that_the_broker_does_not_take_is_not_called_saved(board):
    def refuse(event):
        raise BrokerError("timed out")

    with serve(fill(board, wear()), refuse, port=0) as url, Client(base_url=url) as client:
        response = client.post("/api/events", json=READING)
    assert response.status_code == 503 and "timed out" in response.json()["error"]


def test_a_token_guards_all_data(board, sent):
    with serve(fill(board, wear()), sent.append, port=0, token=TOKEN) as url, Client(base_url=url) as client:
        for path in ("tools", "shop", "alerts", "tool", "history.csv", "overlay"):
            assert client.get(f"/api/{path}", params={"name": "T1", "token": TOKEN}).status_code == 401
        assert client.post("/api/events", json=READING).status_code == 401
        assert client.post("/api/login", json={"token": "wröng"}).status_code == 401
        assert client.get("/api/tools", headers={"authorization": "Bearer wrong"}).status_code == 401
        assert client.get("/healthz").status_code == 200
        assert client.get("/api/tools", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
        cookie = client.post("/api/login", json={"token": TOKEN}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
        assert client.post("/api/events", json=READING).status_code == 202
    assert [event.vb_um for event in sent] == [135]


def test_a_taken_port_is_explained(url, board):
    with pytest.raises(InputError, match="is taken"), serve(board, print, port=httpx.URL(url).port):
        pass


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_off_loopback_it_needs_a_token(board, host, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(InputError, match="needs a token"), serve(board, print, host):
        pass


def test_where_the_token_comes_from(tmp_path, monkeypatch):
    monkeypatch.setenv(access.TOKEN_VARIABLE, TOKEN)
    file = tmp_path / "new" / "token"
    made = access.find_token(file)
    assert len(made) > 40 and access.find_token(file) == made and access.find_token(None) == TOKEN
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_bytes(b"\xef\xbb\xbf" + TOKEN.encode() + b"\r\n")
    assert access.find_token(file) == TOKEN
    file.write_text("")
    with pytest.raises(InputError, match="16 to"):
        access.find_token(file)


def test_help_has_an_example():
    assert "Example:" in CliRunner().invoke(dashboard, ["--help"]).output


@pytest.fixture
def start(monkeypatch):
    """Runs the command, and at the end checks that it stops cleanly and never printed its token."""
    processes = []

    def started(kafka):
        for name, value in {**kafka_env(kafka), access.TOKEN_VARIABLE: TOKEN}.items():
            monkeypatch.setenv(name, value)
        code = "from wearflow_app.commands.dashboard import dashboard; dashboard()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([sys.executable, "-c", code, "--port", "0"], **pipes))
        url = processes[-1].stdout.readline().split()[-1]
        return Client(base_url=url, headers={"authorization": f"Bearer {TOKEN}"}, timeout=30)

    yield started
    for process in processes:
        process.terminate()
        assert TOKEN not in process.stdout.read() + process.communicate(timeout=20)[1]
        assert process.returncode == 0


def await_link(client, link):
    deadline_s = time.monotonic() + 30
    while client.get("/api/shop").json()["link"] != link:
        assert time.monotonic() < deadline_s
        time.sleep(0.1)


def test_it_rebuilds_from_kafka_and_writes_to_it(kafka, start):
    send(kafka, "wear", Message("T1", wear()[1]))
    with start(kafka) as client:
        await_link(client, "live")
        assert client.get("/api/tools").content == b"[" + wear()[1] + b"]"
        client.post("/api/events", json=READING).raise_for_status()
    assert read_topic(kafka, "events", len)[0]["vb_um"] == 135


def test_it_starts_afresh_when_a_topic_is_made_again(kafka, start):
    send(kafka, "wear", Message("T1", wear(cut=50)[1]))
    with start(kafka) as client:
        await_link(client, "live")
        [deleted] = (admin := admin_client(kafka)).delete_topics([topic_name(kafka, "wear")]).values()
        deleted.result()
        eventually(lambda: topic_name(kafka, "wear") not in admin.list_topics(timeout=10).topics, 30)
        send(kafka, "wear", Message("T1", wear()[1]))
        eventually(lambda: client.get("/api/tools").content == b"[" + wear()[1] + b"]", 30)
        await_link(client, "live")


def test_a_mistyped_tool_type_is_refused(kafka, start, monkeypatch):
    monkeypatch.setenv("WEARFLOW_TOOL_TYPES__BALL6__LIMIT_UM", "120")
    mounted = {"kind": "mounted", "tool": "T1", "machine": "mill-1"}
    with start(kafka) as client:
        await_link(client, "live")
        refused = client.post("/api/events", json={**mounted, "tool_type": "bal6"})
        assert refused.status_code == 422 and "they have ball6" in refused.json()["error"]
        client.post("/api/events", json={**mounted, "tool_type": "ball6"}).raise_for_status()
    assert "they have ball6" in wearflow("mount", "mill-1", "T1", "--tool-type", "bal6").stderr
    assert [event["tool_type"] for event in read_topic(kafka, "events", len)] == ["ball6"]


def test_a_reading_in_mm_is_refused_on_the_command_line_too():
    nowhere = kafka_env(KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}"))
    assert "0.135 mm is 135 µm" in wearflow("record", "T1", "--vb-um", 0.135, env=nowhere).stderr
    assert "0.01 mm is" in wearflow("record", "T1", "--vb-um", 135, "--error-um", 0.01, env=nowhere).stderr


def test_an_entry_just_after_the_broker_went_is_refused_soon():
    nowhere, started_s = KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}"), time.monotonic()
    with pytest.raises(BrokerError, match="nothing was saved"):
        feed.send_event(nowhere, ToolEvent(time="2026-01-01T00:00Z", **READING))
    assert time.monotonic() - started_s < 10


def test_it_starts_with_no_broker_and_says_so(start):
    with start(KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}")) as client:
        await_link(client, "no_broker")
        assert client.get("/healthz").status_code == 200
        assert client.post("/api/events", json=READING).status_code == 503
