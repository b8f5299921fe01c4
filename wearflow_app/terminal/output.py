"""The terminal. Results go to standard output; progress and remarks go to standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console

from wearflow_app.terminal.tables import plain

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

T = TypeVar("T")

# Users' names must stay text, so markup and emoji codes are off.
console = Console(markup=False, emoji=False, highlight=False)
_remarks = Console(markup=False, emoji=False, highlight=False, stderr=True)


def print_json(line: Mapping[str, Any]) -> None:
    print(json.dumps(line, allow_nan=False), flush=True)


def report(as_json: bool, line: Mapping[str, Any], sentence: str) -> None:
    if as_json:
        print_json(line)
    else:
        console.print(plain(sentence), soft_wrap=True)


def show(
    as_json: bool,
    result: T,
    lines: Callable[[T], Iterable[Mapping[str, Any]]],
    print_tables: Callable[[Console, T], None],
) -> None:
    if as_json:
        for line in lines(result):
            print_json(line)
    else:
        print_tables(console, result)


def say(remark: str) -> None:
    _remarks.print(plain(remark), soft_wrap=True)


@dataclass(frozen=True)
class Bar:
    _progress: "Progress"
    _task: "TaskID"

    def advance(self, steps: float = 1) -> None:
        self._progress.advance(self._task, steps)

    def update(self, done: int, total: int) -> None:
        self._progress.update(self._task, completed=done, total=total)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Bar]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=_remarks, transient=True, redirect_stdout=False, disable=not _remarks.is_terminal
    ) as shown:
        yield Bar(shown, shown.add_task(label, total=total))
