"""Who may use the dashboard: the token, and guards against other pages in a user's browser."""

import contextlib
import hmac
import ipaddress
import os
import re
import secrets
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wearflow.errors import InputError
from wearflow_app.dashboard.sessions import LIFETIME_S, Sessions

TOKEN_VARIABLE = "WEARFLOW_DASHBOARD_TOKEN"
MAX_BODY_BYTES = 16_384

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
}


def find_token(file: Path | None) -> str | None:
    """From the file, which is made if absent; else from the environment."""
    if file is None:
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        return _checked(token, TOKEN_VARIABLE) if token else None
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as new:
            new.write(secrets.token_urlsafe(32) + "\n")
    return _checked(file.read_text("utf-8-sig", "replace").strip(), str(file))


def _checked(token: str, place: str) -> str:
    if not re.fullmatch(r"[!-~]{16,1000}", token):
        raise InputError(
            f"{place}: a token is 16 to 1,000 ASCII letters, digits or signs, with no spaces; "
            "give --token-file a new path to have one made"
        )
    return token


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def is_token(given: str, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(given.strip().encode(), token.encode())


def set_cookie(response: Response, request: Request, name: str, secret: str) -> Response:
    # Behind an HTTPS proxy, only the browser's own headers show the scheme.
    secure = request.headers.get("origin", request.headers.get("referer", "")).startswith("https:")
    response.set_cookie(name, secret, LIFETIME_S, secure=secure, httponly=True, samesite="strict")
    return response


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status, {"www-authenticate": "Bearer"} if status == 401 else None)


class Guard:
    """The page's own files hold no data, so only `/api` needs the token."""

    def __init__(self, app: ASGIApp, token: str | None, sessions: Sessions) -> None:
        self._app, self._token, self._sessions = app, token, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, sessions = Request(scope), self._sessions
        secret = request.cookies.get(sessions.cookie, "")
        if sessions.sign_out_cookie in request.cookies:
            sessions.end(secret)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["cache-control"] = "no-store" if scope["path"].startswith("/api") else "no-cache"
                if "set-cookie" not in headers and sessions.renew(secret):
                    renewed = set_cookie(Response(), request, sessions.cookie, secret)
                    headers["set-cookie"] = renewed.headers["set-cookie"]
            await send(message)

        await (self._refuse(request) or self._app)(scope, receive, send_guarded)

    def _refuse(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        # A page that points its own name at us has no cookie, so with a token any name will do.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return refusal(403, "With no token, the dashboard answers only as localhost or 127.0.0.1.")
        if not path.startswith("/api"):
            return None
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign or headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Other sites may not use the dashboard.")
        if path != "/api/login" and not self._signed_in(request):
            return refusal(401, "Sign in, or send the token as Authorization: Bearer.")
        if request.method == "POST":
            if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
                return refusal(415, "Send application/json.")
            if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
                return refusal(413, f"Send a Content-Length of at most {MAX_BODY_BYTES} bytes.")
        return None

    def _signed_in(self, request: Request) -> bool:
        if not self._token:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        bearer = scheme.lower() == "bearer" and is_token(given, self._token)
        return bearer or self._sessions.is_open(request.cookies.get(self._sessions.cookie, ""))
