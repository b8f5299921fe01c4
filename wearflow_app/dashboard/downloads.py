"""Files to download, such as a tool's history."""

import io
import re
from datetime import UTC, datetime
from urllib.parse import quote

from anyascii import anyascii
from starlette.responses import Response

from wearflow.tables.writing import write_table
from wearflow_app.dashboard.history import Point

_COLUMNS = ("tool", "time", *(name for name in Point._fields if name != "time_s"), "history")


def history_csv(tool: str, points: list[Point], thinned: bool, live: bool) -> Response:
    extent = "thinned" if thinned else "every point" if live else "may be incomplete"
    rows = (
        {
            **point._asdict(),
            "tool": tool,
            "time": datetime.fromtimestamp(point.time_s, UTC).isoformat(),
            "counting": bool(point.counting),
            "held": bool(point.held),
            "history": extent,
        }
        for point in points
    )
    text = io.StringIO()
    write_table(text, _COLUMNS, rows)
    # Without the mark, Excel misreads names that are not ASCII.
    return download(text.getvalue().encode("utf-8-sig"), _file_name(tool, thinned), "text/csv")


def download(content: bytes, name: str, media_type: str) -> Response:
    plain = re.sub(r"[^\w.-]+", "_", anyascii(name))
    headers = {"content-disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"}
    return Response(content, media_type=media_type, headers=headers)


def _file_name(tool: str, thinned: bool) -> str:
    """Letters and digits of any script stay. A long name loses its middle, as the end tells more."""
    name = re.sub(r"[^\w-]+", "_", tool)
    name = name if len(name) <= 56 else f"{name[:27]}__{name[-27:]}"
    return f"wear-{name}{'-thinned' if thinned else ''}.csv"
