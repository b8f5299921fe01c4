"""The dashboard's routes. A tool's name travels in the query, since a path could not hold `/` or `..`."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from connectors.topics import TopicsError
from wearflow.errors import InputError
from wearflow.life.entries import Doubt
from wearflow.records.events import ToolEvent
from wearflow_app.dashboard import access
from wearflow_app.dashboard.board import Board
from wearflow_app.dashboard.changes import Answers
from wearflow_app.dashboard.downloads import history_csv
from wearflow_app.dashboard.entries import BROKER_AWAY, read_entry
from wearflow_app.dashboard.savings import savings_file
from wearflow_app.dashboard.sessions import Sessions
from wearflow_app.dashboard.views import Json, Views

_NOT_LINKED = {
    "no_broker": BROKER_AWAY,
    "denied": "The dashboard may not read all its topics, so nothing was saved.",
    "catching_up": "The shop's history is still being read, so nothing was saved. Try again in a moment.",
}


class _Login(BaseModel):
    token: str


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(full_path, *args, **kwargs)
        if str(full_path).endswith(".js"):  # Windows may call it plain text, which a browser will not run
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def build_app(
    board: Board, send: Callable[[ToolEvent], None], token: str | None, banner: str | None, sessions: Sessions
) -> ASGIApp:
    entering, answers = threading.Lock(), Answers()

    def view(content: Callable[[Views], Json]) -> Callable[[Request], Response]:
        def answer(request: Request) -> Response:
            views = Views(board, request.query_params)
            session = {"banner": banner, "sign_out_cookie": token and sessions.sign_out_cookie}
            whole, held = {**views.frame(), **session, **content(views)}, request.query_params.get("since")
            return _json(whole if held is None else answers.since(held, whole))

        return answer

    def status(_: Request) -> Response:
        now = board.status()
        return _json({"counting": not now.troubles, "troubles": now.troubles, "waiting": now.waiting})

    def csv(request: Request) -> Response:
        if (found := board.tool(name := request.query_params.get("name", ""))) is None:
            raise HTTPException(404, "There is no record of this tool.")
        return history_csv(name, found.points, found.thinned, board.link == "live")

    def savings(request: Request) -> Response:
        return savings_file(board, request.query_params, request.url.path.endswith(".html"), banner)

    def overlay(request: Request) -> Response:
        if not (jpeg := board.overlay(*(request.query_params.get(key, "") for key in ("name", "id")))):
            raise HTTPException(404, "There is no such photo.")
        return Response(jpeg, media_type="image/jpeg")

    def enter(body: bytes) -> Response:
        with entering:  # each entry is checked against the one before it
            event, sure = read_entry(body, datetime.fromtimestamp(board.clock(), UTC))
            if board.link != "live":
                raise TopicsError(_NOT_LINKED[board.link])
            try:
                event = board.accept(event, sure)
            except InputError as error:
                unknown = event.kind != "mounted" and not board.knows(event.tool)
                return _json(
                    {"error": str(error), "doubt": isinstance(error, Doubt)}, 404 if unknown else 422
                )
            send(event)
            board.take("events", event.model_dump_json().encode())
        return _json({**event.model_dump(mode="json"), "id": event.id}, 202)

    async def events(request: Request) -> Response:
        return await run_in_threadpool(enter, await request.body())

    async def login(request: Request) -> Response:
        try:
            given = _Login.model_validate_json(await request.body()).token
        except ValidationError:
            raise InputError('Send the token as {"token": "…"}.') from None
        if not access.is_token(given, token):
            raise HTTPException(401, "That is not the token.")
        sessions.end(request.cookies.get(sessions.cookie, ""))
        response = access.set_cookie(Response(status_code=204), request, sessions.cookie, sessions.begin())
        if sessions.sign_out_cookie in request.cookies:
            response.delete_cookie(sessions.sign_out_cookie, samesite="strict")
        return response

    def logout(request: Request) -> Response:
        sessions.end(request.cookies.get(sessions.cookie, ""))
        return Response(status_code=204)

    routes = [
        Route("/healthz", lambda _: PlainTextResponse("ok\n")),
        Route("/api/tools", lambda _: Response(board.records(), media_type="application/json")),
        Route("/api/status", status),
        Route("/api/history.csv", csv),
        Route("/api/savings.csv", savings),
        Route("/api/savings.html", savings),
        Route("/api/events", events, methods=["POST"]),
        Route("/api/shop", view(Views.shop)),
        Route("/api/machine", view(Views.machine)),
        Route("/api/due", view(Views.due)),
        Route("/api/types", view(Views.types)),
        Route("/api/savings", view(Views.savings)),
        Route("/api/alerts", view(Views.alerts)),
        Route("/api/tool", view(Views.tool)),
        Route("/api/overlay", overlay),
        Route("/api/login", login, methods=["POST"]),
        Route("/api/logout", logout, methods=["POST"]),
        Mount("/", _Files(directory=Path(__file__).with_name("static"), html=True)),
    ]
    handlers = dict.fromkeys((HTTPException, InputError, ClientDisconnect), _explained)
    packing = [Middleware(GZipMiddleware, compresslevel=3)]
    return access.Guard(
        Starlette(routes=routes, middleware=packing, exception_handlers=handlers), token, sessions
    )


def _json(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")


def _explained(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return access.refusal(error.status_code, error.detail)
    return access.refusal(503 if isinstance(error, TopicsError) else 422, str(error))
