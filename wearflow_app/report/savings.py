"""What each tool type saved, as one page or as a CSV."""

import io
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from wearflow.life.savings import Period, TypeSavings
from wearflow.tables.writing import write_table
from wearflow_app.report.page import render
from wearflow_app.terminal.savings_tables import savings_blocks, savings_verdict


def savings_html(rows: Sequence[TypeSavings], period: Period, currency: str = "", banner: str = "") -> str:
    """`banner` stands under the verdict, such as a word that the shop is simulated."""
    return render(
        "savings.html",
        f"{period.first} to {period.last}",
        verdict=savings_verdict(rows, period, currency),
        failures=[banner] if banner else [],
        blocks=savings_blocks(rows, currency),
    )


def savings_lines(rows: Sequence[TypeSavings], period: Period, currency: str = "") -> list[dict[str, Any]]:
    shared = {"currency": currency or None, "from": str(period.first), "to": str(period.last)}
    return [
        {name: round(x, 2) if isinstance(x, float) else x for name, x in asdict(row).items()} | shared
        for row in rows
    ]


def savings_csv(rows: Sequence[TypeSavings], period: Period, currency: str = "") -> bytes:
    """With the byte order mark by which spreadsheets know UTF-8."""
    text, columns = io.StringIO(), [*(field.name for field in fields(TypeSavings)), "currency", "from", "to"]
    write_table(text, columns, savings_lines(rows, period, currency))
    return text.getvalue().encode("utf-8-sig")
