"""One Apprise address. Nothing that is logged or raised here shows it."""

import logging
import re

import apprise
from pydantic import SecretStr

from wearflow.errors import InputError

# Both libraries quote addresses when they warn.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())

_ANSWER_S = 30.0  # a slow receiver that is given up on has the message all the same, and would get it again
_STATUS = re.compile(r"error=([1-5]\d\d)\b")
_NO_MENTION = "@\u200b"  # with this invisible space, a tool named @everyone calls nobody


class Receiver:
    def __init__(self, url: SecretStr) -> None:
        asset = apprise.AppriseAsset(app_id="wearflow", app_desc="wearflow", interpret_emojis=False)
        service = apprise.Apprise.instantiate(url.get_secret_value(), asset=asset)
        if service is None or not service.enabled:
            raise InputError(
                "Apprise cannot use this url; see docs/control.md for the forms. A webhook is "
                "json://HOST/PATH, or jsons:// for HTTPS. A few services need a Python package of their own"
            )
        service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_S)
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # one that is refused would block the rest
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
        self.service_name = str(service.service_name)
        self._apprise = apprise.Apprise(service, asset=asset)

    def send(self, title: str, body: str, good_news: bool = False) -> None:
        """Apprise escapes `body` for a service that reads markup, but not `title`: put no names there."""
        with self._apprise.notify(
            body.replace("@", _NO_MENTION),
            title,
            apprise.NotifyType.SUCCESS if good_news else apprise.NotifyType.WARNING,
            body_format=apprise.NotifyFormat.TEXT,
        ) as result:
            if not result:
                status = _STATUS.search(" ".join(entry.message for entry in result.logs()))
                cause = f"it answered with status {status[1]}" if status else "check the url and the network"
                raise InputError(f"{self.service_name} did not take the message; {cause}")
