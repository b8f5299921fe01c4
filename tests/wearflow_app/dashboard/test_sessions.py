from tests.wearflow_app.dashboard.messages import Client
from wearflow_app.dashboard import serve, sessions
from wearflow_app.dashboard.sessions import Sessions

TOKEN = "a-token-for-the-tests"
DAY_S = 86_400


def test_signing_out_ends_a_copied_cookie_for_good_and_leaves_others_signed_in(board, tmp_path):
    def statuses(url):
        with Client(base_url=url, cookies=copied) as thief, Client(base_url=url, cookies=wall) as screen:
            return [client.get("/api/tools").status_code for client in (thief, screen)]

    file = tmp_path / "sessions"
    with serve(board, print, port=0, token=TOKEN, sessions_file=file) as url, Client(base_url=url) as client:
        wall = dict(client.post("/api/login", json={"token": TOKEN}).cookies)
        client.cookies.clear()
        copied = dict((answer := client.post("/api/login", json={"token": TOKEN})).cookies)
        assert f"Max-Age={7 * DAY_S}" in answer.headers["set-cookie"] and statuses(url) == [200, 200]
        client.post("/api/logout", json={}).raise_for_status()
        assert statuses(url) == [401, 200]
    with serve(board, print, port=0, token=TOKEN, sessions_file=file) as url:
        assert statuses(url) == [401, 200]
    assert not any(secret in file.read_text() for secret in (TOKEN, *wall.values()))
    assert not Sessions(f"new-{TOKEN}", file).is_open(*wall.values())


def test_a_session_ends_a_week_after_its_last_use():
    now_s = [0.0]
    signed_in = Sessions(TOKEN, clock=lambda: now_s[0])
    used, idle = signed_in.begin(), signed_in.begin()
    now_s[0] = 6 * DAY_S
    assert signed_in.renew(used) and not signed_in.renew(used)
    now_s[0] = 8 * DAY_S
    assert not signed_in.renew(idle) and (signed_in.is_open(used), signed_in.is_open(idle)) == (True, False)


def test_a_page_in_use_gets_its_cookie_again(board, monkeypatch):
    monkeypatch.setattr(sessions, "_RENEW_AFTER_S", -1)
    with serve(board, print, port=0, token=TOKEN) as url, Client(base_url=url) as client:
        given = client.post("/api/login", json={"token": TOKEN}).headers["set-cookie"]
        assert client.get("/api/shop").headers["set-cookie"] == given


def test_a_file_that_is_spoiled_or_cannot_be_written_stops_nobody_signing_in(tmp_path, caplog):
    (tmp_path / "spoiled").write_bytes(b"\xff{")
    for file in (tmp_path / "spoiled", tmp_path / "absent" / "sessions"):
        signed_in = Sessions(TOKEN, file)
        assert signed_in.is_open(signed_in.begin()) and str(file) in caplog.text
