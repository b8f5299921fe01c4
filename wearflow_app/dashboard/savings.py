"""The savings of a period, as a view and as downloads, in the words and tables of `wearflow savings`."""

from collections.abc import Mapping
from datetime import date

from rich.table import Table
from starlette.responses import Response

from connectors.topics import TopicsError
from wearflow.errors import InputError
from wearflow.life.savings import Period, TypeSavings
from wearflow_app.dashboard.board import Board
from wearflow_app.dashboard.downloads import download
from wearflow_app.dashboard.wording import as_sentence
from wearflow_app.report.savings import savings_csv, savings_html
from wearflow_app.terminal.savings_tables import savings_blocks, savings_verdict


def savings_view(board: Board, query: Mapping[str, str]) -> dict[str, object]:
    try:
        rows, period = _counted(board, query)
    except InputError as error:
        return {"refusal": as_sentence(str(error))}
    return {
        "period": {"from": period.first, "to": period.last},
        "verdict": savings_verdict(rows, period, board.settings.currency),
        "blocks": [_plain(block) for block in savings_blocks(rows, board.settings.currency)],
    }


def savings_file(board: Board, query: Mapping[str, str], as_html: bool, banner: str | None) -> Response:
    (rows, period), currency = _counted(board, query), board.settings.currency
    name = f"savings-{period.first}-to-{period.last}"
    if as_html:
        return download(
            savings_html(rows, period, currency, banner or "").encode(), f"{name}.html", "text/html"
        )
    return download(savings_csv(rows, period, currency), f"{name}.csv", "text/csv")


def _counted(board: Board, query: Mapping[str, str]) -> tuple[list[TypeSavings], Period]:
    """An end of the period that is not given is the usual one. Raises `InputError`."""
    if board.link != "live":
        raise TopicsError("Savings are counted only once the shop's whole history has been read.")
    try:
        first, last = (date.fromisoformat(query[end]) if query.get(end) else None for end in ("from", "to"))
    except ValueError:
        raise InputError("Give each day as year, month and day, such as 2026-03-01.") from None
    period = Period.of(first, last or date.fromtimestamp(board.clock()))
    return board.savings(period), period


def _plain(block: Table | str) -> dict[str, object]:
    if isinstance(block, str):
        return {"note": block}
    cells = (map(str, column.cells) for column in block.columns)
    columns = [str(column.header) for column in block.columns]
    return {"title": str(block.title), "columns": columns, "rows": list(zip(*cells, strict=True))}
