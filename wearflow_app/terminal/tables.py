"""What all the terminal's tables share."""

from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from wearflow_app.terminal.quick_table import QuickTable


def cell(number: float | None, form: str) -> str:
    return "–" if number is None else format(number, form)


def plain(text: str, style: str = "") -> Text:
    """Users' names as text: neither markup nor terminal codes."""
    return Text("".join(c if c.isprintable() or c == "\n" else "?" for c in text), style)


def make_table(
    title: str, words: Sequence[str], numbers: Sequence[str], remarks: Sequence[str] = ()
) -> Table:
    columns = [
        *(Column(name, overflow="fold") for name in words),
        *(Column(name, justify="right", overflow="fold") for name in numbers),
        *(Column(name) for name in remarks),
    ]
    return QuickTable(
        *columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=min(len(title), 80)
    )
