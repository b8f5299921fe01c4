"""The report's file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wearflow.errors import InputError
from wearflow_app.terminal import output


def check_writable(path: Path) -> None:
    """Leaves an earlier report as it is, and no empty file, in case the evaluation fails."""
    with _explained(path):
        existed = os.path.lexists(path)
        path.open("ab").close()
        if not existed:
            path.unlink()


def write_report(path: Path, page: str) -> None:
    with _explained(path):
        path.write_text(page, encoding="utf-8", errors="replace")  # a folder's name may not be Unicode
    output.say(f"Wrote {path}.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: the report cannot be written ({error.strerror}); give --report a file in a folder "
            "that exists and that you may write to"
        ) from error
