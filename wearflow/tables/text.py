"""The one place where the bytes of a user's file become text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from wearflow.errors import InputError

# What the decoder puts for a bad byte; UTF-16 read a byte at a time; and UTF-8 read as a Western code page.
_GARBLED = re.compile("[\ufffd\0]|[ÂÃÎ][\x80-\xbf\u0152-\u2122]|ï»¿")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """The file as UTF-8, or in `encoding`.

    A bad byte in a title or a remark does no harm, so it is left to `check_decoded` on what is really used.
    """
    try:
        with path.open(encoding=known_encoding(encoding or "utf-8"), errors="replace") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeError as error:  # UTF-16 with no byte-order mark
        raise encoding_error(str(path)) from error


def is_garbled(text: str) -> bool:
    return bool(_GARBLED.search(text))


def check_decoded(place: str, *texts: str) -> None:
    """Refuses names or values that are not what their writer typed. `place` is their file and line."""
    if any(map(is_garbled, texts)):
        raise encoding_error(place)


def encoding_error(place: str) -> InputError:
    return InputError(
        f"{place}: the text does not decode; name its encoding with --encoding, or with encoding in "
        "dataset.toml: cp1252 for Western Windows, utf-16 for Windows' 'Unicode text', or utf-8"
    )


def known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise InputError(f"{name[:40]!r} is not an encoding; try cp1252, utf-16, gbk or shift_jis") from None
    return name
