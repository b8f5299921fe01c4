"""`/metrics` for Prometheus, and `/healthz`."""

import json
import threading
from collections.abc import Iterable
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from prometheus_client import make_wsgi_app

from wearflow import metrics
from wearflow.errors import InputError
from wearflow.settings import Settings


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: Any) -> None:
        pass


def serve_monitoring(settings: Settings) -> None:
    if settings.metrics_port is None:
        return
    scrape = make_wsgi_app(metrics.REGISTRY)

    def app(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if request["PATH_INFO"] not in ("/healthz", "/health"):
            return scrape(request, respond)
        down = metrics.faults()
        respond("503 Service Unavailable" if down else "200 OK", [("Content-Type", "application/json")])
        return [json.dumps({"healthy": not down, "down": down}).encode()]

    try:
        server = make_server(settings.metrics_host, settings.metrics_port, app, _Server, _Handler)
    except OSError as error:
        raise InputError(f"metrics cannot listen on port {settings.metrics_port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
