"""The SQLite file behind the page, for what would not fit in memory. The topics can always fill it again."""

import sqlite3
import weakref
from collections.abc import Sequence
from typing import Any

_ROWS_A_WRITE = 2_000


class Database:
    """A temporary file, which SQLite removes however the process ends. Its caller holds a lock.

    Rows are written in batches, and before any query.
    """

    def __init__(self, schema: str) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.executescript(f"PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16000; {schema}")
        weakref.finalize(self, self._connection.close)
        self._unwritten: dict[str, list[Sequence[object]]] = {}

    def write(self, statement: str, row: Sequence[object]) -> None:
        rows = self._unwritten.setdefault(statement, [])
        rows.append(row)
        if len(rows) >= _ROWS_A_WRITE:
            self.run("")

    def run(self, statement: str, *values: object) -> list[Any]:
        """Raises `OSError` if the disk is full, and then keeps the rows for the next try."""
        try:
            with self._connection:
                for batch in self._unwritten.items():
                    self._connection.executemany(*batch)
                found = self._connection.execute(statement, values).fetchall()
        except sqlite3.OperationalError as error:
            raise OSError(
                f"the dashboard cannot use its temporary file ({error}); free some disk space, "
                "or set SQLITE_TMPDIR to a folder that has some"
            ) from error
        self._unwritten.clear()
        return found

    @property
    def used_bytes(self) -> int:
        pages, free, size = (
            self.run(f"PRAGMA {n}")[0][0] for n in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)
