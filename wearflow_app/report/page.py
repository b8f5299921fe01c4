"""Fills a template. The terminal's tables and notes go in as they are, and every text is escaped."""

from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.table import Table

from wearflow_app.terminal.tables import cell


def short_name(path: Path) -> str:
    """Enough to tell datasets apart; a report gets passed on, so it holds no whole path."""
    return Path(*path.resolve().parts[-2:]).as_posix()


def render(template: str, subject: str, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader("wearflow_app.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.filters["rows"] = lambda table: zip(*(column.cells for column in table.columns), strict=True)
    environment.filters["cell"] = cell
    return environment.get_template(template).render(
        subject=subject,
        version=version("wearflow"),
        today=date.today().isoformat(),
        **content,
    )
