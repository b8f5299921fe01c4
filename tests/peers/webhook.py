"""A webhook on loopback, which keeps the messages that it accepts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "t0ken-in-the-address"


class Webhook:
    def __init__(self):
        self.messages, self.status, self.refused = [], 200, 0
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message, status = (
                    json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                    hook.status,
                )
                if status == 200:
                    hook.messages.append(message)
                else:
                    hook.refused += 1
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://user:{SECRET}@127.0.0.1:{self._server.server_port}/{SECRET}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
