"""People are told once, of what is new, and in few messages."""

import pytest

from connectors.notify import outbox
from connectors.notify.outbox import open_outbox
from tests.wearflow_app.outputs.shop import Shop
from wearflow.errors import InputError
from wearflow.settings.notify import Notify
from wearflow_app.outputs.notifying import Notifier


class Phone:
    def __init__(self, folder, *rules, skew_s=0.0):
        self.shop, self.path, self.messages, self.away = Shop(skew_s), folder / "outbox.json", [], False
        self._rules = [Notify(url="json://127.0.0.1", **rule) for rule in rules or [{}]]
        self.shop.mount("T1", 1).cut()
        self.restart()

    def restart(self):
        """With no chance to save anything, as after a kill."""
        shop = self.shop.restart()
        self.notifier = Notifier(
            "notify 1", self._rules, self._take, open_outbox(self.path), lambda: shop.now_s
        )
        shop.on_tick = lambda: self.notifier.step(shop.present.look(()), shop.present.alerts())
        return shop

    def _take(self, title, body, good_news):
        if self.away:
            raise InputError("no answer")
        self.messages.append((title.removeprefix("wearflow: "), body))

    @property
    def titles(self):
        return [title for title, _ in self.messages]


def test_an_alert_is_sent_once_through_repeats_kills_and_a_long_outage(tmp_path):
    phone = Phone(tmp_path)
    phone.shop.alert().alert().run(3)
    [(title, body)] = phone.messages
    assert title == "Tool broken" and body.startswith("T1 on mill-1: The force fell. (breakage, 2026-")
    phone.restart().alert().run(3)
    phone.away = True
    phone.shop.alert("T2", "wear_limit").run(1800)
    assert not phone.notifier.healthy
    phone.restart().run(5)
    phone.away = False
    phone.shop.run(40)
    phone.restart().run(40)
    assert phone.titles == ["Tool broken", "Tool at its limit"] and phone.notifier.healthy


@pytest.mark.parametrize("skew_s", [0, -7200, 7200])
def test_an_old_alert_is_not_sent_whatever_the_clocks_say(tmp_path, skew_s):
    phone = Phone(tmp_path, skew_s=skew_s)
    phone.shop.run(2).alert("old", ago_s=16 * 60).alert("new", ago_s=60).run(5)
    assert [body.split()[0] for _, body in phone.messages] == ["new"]


def test_filters_choose_by_kind_and_machine_and_two_that_fit_send_one(tmp_path):
    phone = Phone(tmp_path, {"machines": ["mill-2"]}, {"kinds": ["wear_warning", "sensor_fault"]})
    shop = (
        phone.shop.alert("a")
        .alert("b", machine="mill-2")
        .alert("c", "wear_warning")
        .alert("d", "load_growth")
    )
    shop.alert("e", "sensor_fault", machine="mill-2").alert("f", machine=None)
    del shop.parts["mill-1"]
    shop.run(90)
    assert [body[0] for _, body in phone.messages] == ["b", "c", "e"]


def test_a_flood_is_one_summary_that_counts_all_and_shows_the_worst(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 50)
    phone = Phone(tmp_path)
    for second in range(4):
        for number in range(30):
            phone.shop.alert(
                f"T{second}-{number}", "breakage" if (second, number) == (3, 0) else "sensor_fault"
            )
        phone.shop.run(1)
    phone.shop.run(120)
    [(title, body)] = phone.messages
    counts, first, *_, last = body.splitlines()
    assert (title, counts) == ("120 messages in one", "Tool broken: 1; Sensor fault: 119.")
    assert first.startswith("T3-0 on mill-1") and last.startswith("And 110 more")


def test_a_steady_stream_is_held_to_a_message_a_minute_and_loses_nothing(tmp_path):
    phone = Phone(tmp_path)
    for number in range(100):
        phone.shop.alert(f"T{number}").run(3)
    phone.shop.run(70)
    assert len(phone.messages) <= 5 + 370 // 60
    assert sum(int(title.split()[0]) if title[0].isdigit() else 1 for title in phone.titles) == 100


def test_a_stop_is_told_once_and_so_is_its_end_but_a_quick_restart_is_not(tmp_path):
    phone = Phone(tmp_path)
    shop = phone.shop.run(5)
    for stopped_s in (35, 60):
        assert phone.messages == []
        shop.parts["life"] = {}
        del shop.run(5).parts["life"]
        shop.run(stopped_s)
    phone.restart().run(120)
    assert phone.titles == ["Monitoring has stopped"] and "The life flow has stopped" in phone.messages[0][1]
    shop.parts["life"] = {}
    shop.run(5)
    assert phone.titles[1:] == ["Monitoring is back"]


def test_a_lost_broker_is_one_stop_and_ends_no_other(tmp_path):
    phone = Phone(tmp_path)
    del phone.shop.run(2).parts["mill-1"]
    phone.shop.run(60).present.link = "no_broker"
    phone.shop.run(60).present.link = "live"
    phone.shop.run(60)
    gists = ["acquire on mill-1 has stopped", "No broker", "The broker is back"]
    assert [gist in body for gist, (_, body) in zip(gists, phone.messages, strict=True)] == [True] * 3


def test_a_cause_cannot_add_a_line_of_its_own(tmp_path):
    phone = Phone(tmp_path)
    phone.shop.alert("T\u20281\u202e", cause="a\n\x1b[2Jb").run(3)
    assert phone.messages[0][1].startswith("T 1 on mill-1: a [2Jb (")


def test_a_disk_that_takes_nothing_holds_no_message_back_and_a_spoilt_file_is_named(tmp_path):
    phone = Phone(tmp_path / "gone")
    phone.shop.alert().run(10)
    assert len(phone.messages) == 1 and not phone.notifier.healthy
    phone.path.parent.mkdir()
    phone.shop.run(1)
    phone.restart().run(10)
    assert len(phone.messages) == 1 and phone.notifier.healthy
    phone.path.write_text("[")
    with pytest.raises(InputError, match=r"outbox\.json cannot be read"):
        phone.restart()
