"""The dashboard's routes. A tool's name travels in the query, since a path could not hold `/` or `..`."""

import io
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from connectors.kafka.cluster import BrokerError
from wearflow.errors import InputError, explain
from wearflow.records.events import ToolEvent
from wearflow.tables.writing import write_table
from wearflow_app.dashboard import access, history
from wearflow_app.dashboard.board import Board

BROKER_AWAY = "The broker is away, so nothing was saved. Try again when it is back."

_COLUMNS = ("tool", "time", "cut", "source", "state", *history.NUMBERS, "history")
_FIELDS = TypeAdapter(dict[str, Any])


class _Login(BaseModel):
    token: str


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(full_path, *args, **kwargs)
        if str(full_path).endswith(".js"):  # Windows may call it plain text, which a browser will not run
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def build_app(
    board: Board, send: Callable[[ToolEvent], None], token: str | None, banner: str | None
) -> ASGIApp:
    def page(**content: Any) -> Response:
        status = {**board.status(), "banner": banner, "signed_in": bool(token)}
        return Response(to_json({**status, **content}), media_type="application/json")

    def named(request: Request) -> dict[str, Any]:
        if (found := board.tool(request.query_params.get("name", ""))) is None:
            raise HTTPException(404, "There is no record of this tool.")
        return found

    def shop(request: Request) -> Response:
        still_open = [alert for alert in board.alerts() if alert["open"]]
        return page(**board.shop("retired" in request.query_params), alerts=still_open[:20])

    def tool(request: Request) -> Response:
        return page(**board.tool(request.query_params.get("name", "")) or {"tool": None})

    def overlay(request: Request) -> Response:
        if not (jpeg := board.overlay(*(request.query_params.get(key, "") for key in ("name", "id")))):
            raise HTTPException(404, "There is no such photo.")
        return Response(jpeg, media_type="image/jpeg")

    async def events(request: Request) -> Response:
        fields = _FIELDS.validate_json(await request.body())
        event = ToolEvent.model_validate({**fields, "time": datetime.now(UTC)})
        if board.link == "no_broker":
            raise HTTPException(503, BROKER_AWAY)
        if event.kind == "mounted" and not event.machine:
            raise HTTPException(422, "Say which machine the tool is in.")
        if event.kind != "mounted" and not board.knows(event.tool):
            raise HTTPException(404, "There is no record of this tool. Check its name, or mount it first.")
        try:
            await run_in_threadpool(send, event)
        except InputError as error:
            raise HTTPException(503 if isinstance(error, BrokerError) else 422, str(error)) from None
        return Response(event.model_dump_json(), 202, media_type="application/json")

    async def login(request: Request) -> Response:
        given = _Login.model_validate_json(await request.body()).token.strip()
        if not token or not access.same(given, token):
            raise HTTPException(401, "That is not the token.")
        response = Response(status_code=204)
        access.sign_in(response, token, secure=request.headers.get("origin", "").startswith("https:"))
        return response

    def logout(_: Request) -> Response:
        response = Response(status_code=204)
        access.sign_out(response, token or "")
        return response

    routes = [
        Route("/healthz", lambda _: PlainTextResponse("ok\n")),
        Route("/api/tools", lambda _: Response(board.records(), media_type="application/json")),
        Route("/api/shop", shop),
        Route("/api/alerts", lambda _: page(alerts=board.alerts())),
        Route("/api/tool", tool),
        Route("/api/history.csv", lambda request: _csv(named(request), board.link == "live")),
        Route("/api/overlay", overlay),
        Route("/api/events", events, methods=["POST"]),
        Route("/api/login", login, methods=["POST"]),
        Route("/api/logout", logout, methods=["POST"]),
        Mount("/", _Files(directory=Path(__file__).with_name("static"), html=True)),
    ]
    handlers = dict.fromkeys((HTTPException, ValidationError, ClientDisconnect), _explained)
    return access.Guard(Starlette(routes=routes, exception_handlers=handlers), token)


def _explained(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return access.refusal(error.status_code, error.detail)
    return access.refusal(422, explain(error))


def _csv(found: dict[str, Any], live: bool) -> Response:
    name = found["tool"]["tool"]
    extent = "thinned" if found["thinned"] else "every point" if live else "may be incomplete"
    rows = (
        {
            **point,
            "tool": name,
            "history": extent,
            "time": datetime.fromtimestamp(point["time_s"], UTC).isoformat(),
        }
        for point in found["points"]
    )
    text = io.StringIO()
    write_table(text, _COLUMNS, rows)
    file = "wear-" + re.sub(r"[^A-Za-z0-9-]+", "_", name)[:80] + ("-thinned" if found["thinned"] else "")
    headers = {"content-disposition": f'attachment; filename="{file}.csv"'}
    # Without the mark, Excel misreads names that are not ASCII.
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)
