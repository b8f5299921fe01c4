"""Keeps an open page's traffic small: it is sent only what differs from the answer that it holds."""

import secrets
import threading
from typing import Any

from pydantic_core import from_json, to_json

MAX_BYTES = 32_000_000
MAX_ANSWERS = 2_000


class Answers:
    """The last answer to each open page. A page whose answer has given way is sent a whole one."""

    def __init__(self) -> None:
        self._answers: dict[str, bytes] = {}
        self._bytes, self._lock = 0, threading.Lock()

    def since(self, held: str, content: object) -> dict[str, object]:
        """The name of this answer, and its `change` from the answer that is named `held`."""
        name, new = secrets.token_urlsafe(9), to_json(content)
        with self._lock:
            old = self._answers.pop(held, b"")
            self._answers[name] = new
            self._bytes += len(new) - len(old)
            while self._bytes > MAX_BYTES or len(self._answers) > MAX_ANSWERS:
                self._bytes -= len(self._answers.pop(next(iter(self._answers))))
        return {"name": name, "change": change(from_json(old or b"null"), from_json(new))}


def change(old: Any, new: Any) -> Any:
    """What `changed` in server.js turns `old` into `new` with.

    It is a plain value; or `[whole]`; or an object of the changes to some keys or places, with a list's
    `length`. In that object, `[null, place]` stands for the old list's item from another place.
    """
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return {key: change(old[key], value) for key, value in new.items() if value != old[key]}
    if isinstance(old, list) and isinstance(new, list) and old and isinstance(old[0], dict | list):
        return _list_change(old, new)
    return [new] if isinstance(new, dict | list) else new


def _list_change(old: list[Any], new: list[Any]) -> dict[str, Any]:
    differing = [at for at, item in enumerate(new) if at >= len(old) or item != old[at]]
    left = (at for at in (*differing, *range(len(new), len(old))) if at < len(old))
    places = {to_json(old[at]): at for at in left}
    changes: dict[str, Any] = {} if len(new) == len(old) else {"length": len(new)}
    for at in differing:
        place = places.get(to_json(new[at]))
        changes[str(at)] = (
            change(old[at] if at < len(old) else None, new[at]) if place is None else [None, place]
        )
    return changes
