import csv
import io
import stat
import subprocess
import sys
import time
from urllib.parse import unquote

import httpx
import pytest
from click.testing import CliRunner

from connectors.kafka.cluster import admin_client
from connectors.topics import TopicsError, open_topics
from connectors.topics.catalogue import topic_name
from tests.live import env_of, eventually, free_ports, read_topic
from tests.wearflow_app.dashboard.messages import ODD_NAMES, Client, fill, heartbeat, wear
from wearflow.errors import InputError
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.settings import Settings
from wearflow_app.commands.dashboard import dashboard
from wearflow_app.dashboard import access, feed, serve

pytestmark = pytest.mark.long

TOKEN = "a-token-for-the-tests"
READING = {"kind": "reading", "tool": "T1", "vb_um": 135}


def rows(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def file_name(response):
    return unquote(response.headers["content-disposition"].split("filename*=UTF-8''")[1])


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
        assert not set(file_name(response)) & set('/"<=')


def test_a_download_keeps_the_letters_and_the_end_of_a_name(client, board):
    long = "Schaftfräser-" * 12
    fill(board, wear("铣刀-甲"), wear(long + "A"), wear(long + "B"))
    chinese, a, b = (
        client.get("/api/history.csv", params={"name": n}) for n in ("铣刀-甲", long + "A", long + "B")
    )
    assert file_name(chinese) == "wear-铣刀-甲.csv"
    assert 'filename="wear-XiDao-Jia.csv"' in chinese.headers["content-disposition"]
    assert file_name(a).endswith("-A.csv") and file_name(b).endswith("-B.csv") and len(file_name(a)) < 80


def test_the_csv_has_minutes_parts_and_operations_and_no_withdrawn_point(client, board):
    work = {"operation": "=Nut, 4", "used_minutes": 12.5, "used_parts": 7, "counting": True}
    left = {"remaining_minutes": 30.5, "remaining_low_minutes": 21, "remaining_high_parts": 19}
    fill(board, wear(revision=3, withdrawn=True), wear(cut=2, **work, **left))
    [row] = rows(client.get("/api/history.csv?name=T1"))
    assert [row[name] for name in (*work, *left)] == ["'=Nut, 4", "12.5", "7", "True", "30.5", "21.0", "19.0"]
    assert (row["cut"], row["remaining_parts"]) == ("2", "")


def test_a_thinned_csv_says_so(client, board):
    fill(board, wear(cut=2), wear(ago_s=9, revision=9, source="reading", outdates=True))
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
        raise TopicsError("timed out")

    with serve(fill(board, wear()), refuse, port=0) as url, Client(base_url=url) as client:
        response = client.post("/api/events", json=READING)
    assert response.status_code == 503 and "timed out" in response.json()["error"]


def test_a_token_guards_all_data(board, sent):
    with serve(fill(board, wear()), sent.append, port=0, token=TOKEN) as url, Client(base_url=url) as client:
        for path in (
            "tools",
            "status",
            "shop",
            "machine",
            "savings",
            "savings.csv",
            "savings.html",
            "due",
            "types",
            "alerts",
            "tool",
            "history.csv",
            "overlay",
        ):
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

    def started(settings):
        for name, value in {**env_of(settings), access.TOKEN_VARIABLE: TOKEN}.items():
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


def test_it_rebuilds_from_the_topics_and_writes_to_them_what_its_settings_allow(start, tmp_path, monkeypatch):
    monkeypatch.setenv("WEARFLOW_TOOL_TYPES__BALL6__LIMIT_UM", "120")
    topics = open_topics(settings := Settings(log=tmp_path / "wearflow.db"))
    topics.send("wear", Message("T1", wear()[1]))
    with start(settings) as client:
        await_link(client, "live")
        assert [record["state"] for record in client.get("/api/tools").json()] == ["unknown"]
        for _, value in (heartbeat("force", "samples/0"), heartbeat("life", "cuts/0")):
            topics.send("heartbeats", Message(value.decode()[:60], value))
        eventually(lambda: client.get("/api/tools").content == b"[" + wear()[1] + b"]", 30)
        mounted = {"kind": "mounted", "tool": "T2", "machine": "mill-1"}
        refused = client.post("/api/events", json={**mounted, "tool_type": "bal6"})
        assert refused.status_code == 422 and "they have ball6" in refused.json()["error"]
        client.post("/api/events", json={**mounted, "tool_type": "ball6"}).raise_for_status()
    assert [event["tool_type"] for event in read_topic(settings, "events", len)] == ["ball6"]


@pytest.mark.soak
def test_on_kafka_it_starts_afresh_when_a_topic_is_made_again(kafka, start):
    topics = open_topics(settings := Settings(kafka=kafka))
    topics.send("wear", Message("T1", wear(cut=50)[1]))
    with start(settings) as client:
        await_link(client, "live")
        [deleted] = (admin := admin_client(kafka)).delete_topics([topic_name(kafka, "wear")]).values()
        deleted.result()
        eventually(lambda: topic_name(kafka, "wear") not in admin.list_topics(timeout=10).topics, 30)
        topics.send("wear", Message("T1", wear()[1]))
        eventually(lambda: [record["cut"] for record in client.get("/api/tools").json()] == [1], 30)
        await_link(client, "live")


@pytest.fixture
def no_broker():
    return Settings(kafka={"bootstrap_servers": f"127.0.0.1:{free_ports(1)[0]}"})


def test_an_entry_just_after_the_broker_went_is_refused(no_broker):
    with pytest.raises(TopicsError, match="nothing was saved"):
        feed.send_event(open_topics(no_broker), ToolEvent(time="2026-01-01T00:00Z", **READING))


def test_it_starts_with_no_broker_and_says_so(start, no_broker):
    with start(no_broker) as client:
        await_link(client, "no_broker")
        assert client.get("/healthz").status_code == 200
        assert client.post("/api/events", json=READING).status_code == 503
