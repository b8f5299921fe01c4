"""The commands that make and undo entries."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import click
import pytest

from connectors.topics import open_topics
from tests.live import WEARFLOW, background, env_of, eventually, json_lines, wearflow
from tests.wearflow.life.test_breakage import alarm, cuts
from tests.wearflow.life.test_keeper import cut, final
from wearflow.datasets.wear import read_wear
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow_app.commands.tools import past_time


def write(settings, topic, records):
    open_topics(settings).send(topic, *(Message(r.tool, r.model_dump_json().encode()) for r in records))


def held_in(settings, topic):
    with closing(open_topics(settings).backward_reader()) as reader:
        return [json.loads(value) for stretch in reader.read(topic) for _, value in stretch.messages]


def refused(*arguments, env):
    result = wearflow(*arguments, env=env)
    assert result.exit_code != 0
    return result.stderr


def test_entries_are_checked_and_undone_with_no_flow_running(on_log):
    env = env_of(on_log)
    json_lines("mount", "mill-2", "blue-7", env=env)
    [first] = json_lines("record", "blue-7", "--vb-um", 40, env=env)
    json_lines("retire", "blue-7", env=env)
    assert "Did you mean blue-7?" in refused("record", "bleu-7", "--vb-um", 40, env=env)
    assert "Did you mean mill-2?" in refused("mount", "MILL-2", "red", env=env)
    assert "needs a new name" in refused("mount", "mill-2", "blue-7", env=env)
    assert "no cuts yet" in refused("record", "blue-7", "--vb-um", 40, "--cut", 9, env=env)
    assert "or else --new" in refused("age", "blue-7", env=env)
    assert f"{first['id'][:8]} " in wearflow("undo", "blue-7", "--list", env=env).stdout
    assert "a reading of 40 µm" in wearflow("undo", "blue-7", first["id"][:8], env=env).stdout
    assert "the retirement" in wearflow("undo", "blue-7", env=env).stdout
    assert [entry["kind"] for entry in json_lines("undo", "blue-7", "--list", env=env)] == ["mounted"]
    assert len(held_in(on_log, "events")) == 5


def test_a_slip_is_held_confirmed_and_undone_through_the_life_flow(on_log, tmp_path):
    env = {**env_of(on_log), "WEARFLOW_LIMIT_UM": "200"}
    write(on_log, "cuts", (cut(n, 11.0 * n).model_copy(update={"features": {"f": n}}) for n in range(1, 21)))

    def after(*arguments):
        [event] = json_lines(*arguments, env=env)

        def counted(records):
            last = max(records, key=lambda record: record["revision"], default={"cut": 0, "withdrawn": True})
            point = event["entry"] if event["kind"] == "undo" else event["id"]
            taken = any(r["point"] == point and r["withdrawn"] == (event["kind"] == "undo") for r in records)
            return taken and last["cut"] == 20 and last["revision"] % 2 == 0 and last

        return eventually(lambda: counted(held_in(on_log, "wear")))

    with background([*WEARFLOW, "run", "life"], env):
        held = after("record", "t", "--vb-um", 22, "--cut", 20)
        assert (held["state"], held["held"]) == ("worn_out", held["point"])
        assert after("confirm", "t")["state"] == "ok"
        assert after("undo", "t")["held"] == held["point"]
        assert json_lines("export", tmp_path / "held", env=env)[0]["readings"] == 0
        assert after("undo", "t")["notes"] == []
        after("record", "t", "--vb-um", 2150)
        assert after("record", "t", "--vb-um", 215)["wear_um"] == pytest.approx(215.4, abs=0.1)
    json_lines("export", tmp_path / "set", env=env)
    assert read_wear(tmp_path / "set" / "wear.csv") == {"t": {20: (215,)}}


def test_a_tool_is_found_far_back_in_the_wear_topic_and_a_recent_one_at_its_end(on_either):
    env, record = env_of(on_either), final([cut(30)])
    others = (record.model_copy(update={"tool": f"other-{n % 9}", "revision": n}) for n in range(9000))
    write(on_either, "wear", [record, *others])
    with closing(open_topics(on_either).backward_reader()) as reader:
        stretches = [stretch.messages for stretch in reader.read("wear")]
    assert (len(stretches[0]) <= 256, sum(map(len, stretches))) == (True, 9001)
    assert "t is at cut 30" in refused("record", "t", "--vb-um", 50, "--cut", 31, env=env)
    json_lines("record", "t", "--vb-um", 50, "--cut", 31, "--anyway", env=env)


def test_a_mounting_is_dated_back_and_names_the_tool_that_it_replaces(on_log):
    env, now = env_of(on_log), datetime.now(UTC)
    json_lines("mount", "m", "a", "--at", (now - timedelta(hours=5)).isoformat(), env=env)
    json_lines("mount", "m", "c", env=env)
    [event] = json_lines(
        "mount", "m", "b", "--at", f"{(now - timedelta(hours=2)).astimezone():%H:%M}", env=env
    )
    assert event["replaces"] == "a"
    assert timedelta(hours=2) <= now - datetime.fromisoformat(event["time"]) < timedelta(hours=2, minutes=1)
    assert "has not come yet" in refused("mount", "m", "d", "--at", "2099-01-01 06:00", env=env)


def test_the_replaced_tool_is_found_among_many_tool_changes(on_either):
    env, start = env_of(on_either), datetime.now(UTC) - timedelta(minutes=1000)
    changes = [
        ToolEvent(kind="mounted", tool=f"T{n % 7}", machine="m", time=start + timedelta(minutes=n))
        for n in range(1000)
    ]
    write(on_either, "events", changes)
    at = (changes[100].time + timedelta(seconds=30)).isoformat()
    assert json_lines("mount", "m", "early", "--at", at, env=env)[0]["replaces"] == changes[100].tool
    assert json_lines("mount", "m", "late", env=env)[0]["replaces"] == changes[-1].tool


def test_a_time_of_day_is_the_last_one_on_the_clock():
    now = datetime.now(UTC)
    for text in ("0:00", "6:30", "23:59"):
        assert timedelta(0) <= now - past_time(text) < timedelta(hours=25)
    for text in ("yesterday", "2026-03-02", "25:00", "0001-01-01 00:00+09:00"):
        with pytest.raises(click.BadParameter):
            past_time(text)


def test_an_alarm_is_answered_by_command_through_the_life_flow(on_log):
    env = env_of(on_log)
    write(on_log, "cuts", cuts("..."))
    write(on_log, "alarms", [alarm(4, tool_type="slotter")])

    def becomes(**fields):
        def last():
            return max(held_in(on_log, "wear"), key=lambda record: record["revision"], default={})

        eventually(lambda: fields.items() <= last().items())

    with background([*WEARFLOW, "run", "life"], env):
        becomes(state="broken", cut=3)
        eventually(lambda: held_in(on_log, "alerts"))
        assert "learned as good ones" in refused("relearn", "t", env=env)
        assert (
            "Acknowledged the breakage alert in operation slot"
            in wearflow("acknowledge", "t", env=env).stdout
        )
        becomes(state="broken", acknowledged=["breakage"])
        [false] = json_lines("false-alert", "t", env=env)
        assert (false["machine"], false["tool_type"], false["channels"]) == ("m", "slotter", ["Fx", "Fy"])
        becomes(state="ok", open_alerts=[])
        assert (
            "m learns operation slot again" in wearflow("relearn", "t", "--operation", "slot", env=env).stdout
        )
        assert "marked as false" in wearflow("undo", "t", false["id"], env=env).stdout
        becomes(state="broken", source="relearn")
    assert (len(held_in(on_log, "alerts")), held_in(on_log, "rejected")) == (1, [])
