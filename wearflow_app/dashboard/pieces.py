"""Keeps an open page's traffic small: a piece that the page holds already is sent as its name alone."""

import base64
import hashlib
from collections.abc import Sequence

from pydantic_core import to_json

_ITEMS_A_BLOCK = 50


class Pieces:
    """`have` lists the names that the page holds. They follow from the content, so we keep nothing."""

    def __init__(self, have: str) -> None:
        self._have = set(have.split("."))

    def one(self, value: object) -> dict[str, object]:
        name = base64.urlsafe_b64encode(hashlib.blake2b(to_json(value), digest_size=6).digest()).decode()
        return {"piece": name} if name in self._have else {"piece": name, "value": value}

    def blocks(self, items: Sequence[object]) -> list[dict[str, object]]:
        """For a long list that grows at its end."""
        return [self.one(items[at : at + _ITEMS_A_BLOCK]) for at in range(0, len(items), _ITEMS_A_BLOCK)]
