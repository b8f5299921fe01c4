"""Apprise, against a webhook on loopback."""

import logging

import pytest
from pydantic import SecretStr

from connectors.notify.receiver import Receiver
from tests.peers.webhook import SECRET, Webhook
from wearflow.errors import InputError


@pytest.fixture
def hook():
    hook = Webhook()
    yield hook
    hook.close()


@pytest.mark.parametrize(
    ("options", "name", "arrives_as"),
    [
        ("", "<b>Fräser</b> Ø8 *1*", "<b>Fräser</b> Ø8 *1*"),
        ("?format=html", "<img/src=x>", "&lt;img/src=x&gt;"),
        ("?format=markdown", "[T1](x)*a*", r"\[T1\]\(x\)\*a\*"),
        ("?emojis=yes", ":fire:", ":fire:"),
        ("", "@everyone", "@\u200beveryone"),
    ],
)
def test_a_name_stays_text(hook, options, name, arrives_as):
    Receiver(SecretStr(hook.url + options)).send("Tool broken", name)
    assert [(message["title"], message["message"]) for message in hook.messages] == [
        ("Tool broken", arrives_as)
    ]


def test_a_message_is_cut_to_what_the_service_takes(hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 100)
    Receiver(SecretStr(hook.url)).send("title", "x" * 500)
    assert [message["message"] for message in hook.messages] == ["x" * 100]


def test_no_failure_shows_the_address(hook, caplog, capfd, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    receiver, hook.status = Receiver(SecretStr(hook.url)), 503
    with pytest.raises(InputError, match="status 503") as refused:
        receiver.send("title", "body")
    hook.close()
    with pytest.raises(InputError, match="did not take") as away:
        receiver.send("title", "body")
    with pytest.raises(InputError, match="cannot use this url") as unknown:
        Receiver(SecretStr(f"nothing://{SECRET}@127.0.0.1/{SECRET}"))
    assert SECRET not in f"{refused.value} {away.value} {unknown.value} {capfd.readouterr()}"
