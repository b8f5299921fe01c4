"""The browsers that are signed in. The server holds the list, so signing out also ends a copied cookie."""

import hmac
import logging
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

LIFETIME_S = 7 * 86_400
"""From the last use, so that a wall screen, which has no keyboard, stays signed in."""
MAX_SESSIONS = 1_000

_RENEW_AFTER_S = 3_600
_STORED = TypeAdapter(dict[str, float])

log = logging.getLogger("wearflow")


class Sessions:
    """With a `file` they outlast a restart. It holds only digests, which a new token makes worthless."""

    def __init__(self, token: str, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        self._token, self._file, self._clock = token, file, clock
        self._lock = threading.Lock()
        self.cookie = f"wearflow_{self._digest('cookie')[:8]}"
        """Ports share cookies, so each token has its own name."""
        self.sign_out_cookie = f"{self.cookie}_out"
        """The page sets it to sign out, which works while the server is away."""
        self._used_s: dict[str, float] = {}
        try:
            self._used_s = _STORED.validate_json(file.read_bytes()) if file and file.exists() else {}
        except (OSError, ValueError):
            log.warning("%s cannot be read, so everyone must sign in again", file)

    def begin(self) -> str:
        secret = secrets.token_urlsafe(32)
        self._store(secret, self._clock())
        return secret

    def end(self, secret: str) -> None:
        if self._digest(secret) in self._used_s:
            self._store(secret, None)

    def is_open(self, secret: str) -> bool:
        used_s = self._used_s.get(self._digest(secret))
        return used_s is not None and self._clock() - used_s < LIFETIME_S

    def renew(self, secret: str) -> bool:
        """Returns whether that was due, in which case the browser needs its cookie again."""
        if (
            due := self.is_open(secret)
            and abs(self._clock() - self._used_s[self._digest(secret)]) > _RENEW_AFTER_S
        ):
            self._store(secret, self._clock())
        return due

    def _digest(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()

    def _store(self, secret: str, used_s: float | None) -> None:
        with self._lock:
            changed = {**self._used_s, self._digest(secret): used_s}
            by_use = sorted((time_s, digest) for digest, time_s in changed.items() if time_s is not None)
            self._used_s = {digest: time_s for time_s, digest in by_use[-MAX_SESSIONS:]}
            if self._file:
                try:
                    self._file.write_bytes(_STORED.dump_json(self._used_s))
                except OSError as error:
                    log.warning(
                        "%s cannot be written (%s), so a restart signs everyone out", self._file, error
                    )
