"""A fake MTConnect agent on the loopback interface, fed with an adapter's SHDR lines."""

import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape

CONVERSIONS = {("MILLIMETER/MINUTE", "MILLIMETER/SECOND"): 1 / 60, ("FOOT/MINUTE", "MILLIMETER/SECOND"): 5.08}


def cutting_tool(asset, count, direction="UP"):
    life = f'<ToolLife type="MINUTES" countDirection="{direction}">{count}</ToolLife>'
    return f'<CuttingTool assetId="{asset}"><CuttingToolLifeCycle>{life}</CuttingToolLifeCycle></CuttingTool>'


def devices(*components):
    """A device model. Each component is a list of items: `id TYPE [SUBTYPE [UNITS]]`."""

    def item(text):
        pairs = zip(("id", "type", "subType", "units"), text.split(), strict=False)
        return f'<DataItem name="{text.split()[0]}" ' + " ".join(f'{k}="{v}"' for k, v in pairs) + "/>"

    parts = "".join(
        f'<Path id="c{n}"><DataItems>{"".join(map(item, items))}</DataItems></Path>'
        for n, items in enumerate(components)
    )
    return (
        '<MTConnectDevices xmlns="urn:mtconnect.org:MTConnectDevices:1.3"><Devices><Agent name="Agent"/>'
        f'<Device name="mill" uuid="m1"><Components>{parts}</Components></Device>'
        "</Devices></MTConnectDevices>"
    )


MILL = devices(
    ["tool TOOL_NUMBER", "asset TOOL_ASSET_ID", "fact PATH_FEEDRATE ACTUAL", "feed PATH_FEEDRATE PROGRAMMED"],
    ["sact ROTARY_VELOCITY ACTUAL", "rpm ROTARY_VELOCITY PROGRAMMED"],
)


class LoopbackAgent:
    def __init__(self, model=MILL, buffer_size=131_072, old_errors=False):
        self.buffer_size, self.old_errors = buffer_size, old_errors
        self.instead = None
        """A function of the request's handler, which answers in the agent's place."""
        self.requests, self.assets = [], {}
        self._instance, self._lock = 0, threading.RLock()
        self.restart(model)
        agent = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                agent.requests.append((self.path, self.headers))
                if agent.instead:
                    agent.instead(self)
                else:
                    self.reply(*agent.answer(self.path))

            def reply(self, status, text, **headers):
                self.send_response(status)
                for name, value in {"Content-Length": len(text.encode()), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def restart(self, model=None):
        with self._lock:
            self._model = model or self._model
            items = fromstring(self._model).findall(".//{*}DataItem")
            # Reversed, so that a name that two devices share is the first one's.
            self._items = {item.get("name", item.get("id")): item for item in reversed(items)}
            self._instance += 1
            self._log, self._latest = [], {}
            self.say(**dict.fromkeys(self._items, "UNAVAILABLE"))

    def say(self, at=None, **values):
        stamp = (at or datetime.now(UTC)).isoformat()
        self.feed("|".join([stamp, *(f"{name}|{value}" for name, value in values.items())]))

    def feed(self, *lines):
        with self._lock:
            for line in lines:
                stamp, *fields = line.split("|")
                for name, value in zip(fields[::2], fields[1::2], strict=False):
                    if name in self._items:
                        self._observe(self._items[name], stamp, value)

    def _observe(self, item, stamp, value):
        units = (item.get("nativeUnits"), item.get("units"))
        if units in CONVERSIONS and value not in ("", "UNAVAILABLE"):
            value = str(float(value) * CONVERSIONS[units])
        id_ = item.get("id")
        if id_ not in self._latest or self._latest[id_][3] != value:
            self._latest[id_] = (id_, len(self._log) + 1, stamp, value)
            self._log.append(self._latest[id_])

    def answer(self, target):
        url = urlsplit(target)
        with self._lock:
            last = len(self._log)
            if url.path == "/probe":
                return 200, self._model
            if url.path == "/current":
                return 200, self._streams(self._latest.values(), last + 1)
            if url.path == "/assets":
                tools = "".join(self.assets.values())
                return 200, f'<MTConnectAssets xmlns="urn:a"><Assets>{tools}</Assets></MTConnectAssets>'
            if url.path != "/sample":
                return 404, "Not found"
            start, count = (int(parse_qs(url.query)[key][0]) for key in ("from", "count"))
            if not max(1, last - self.buffer_size + 1) <= start <= last + 1 or count > self.buffer_size:
                error = '<Error errorCode="OUT_OF_RANGE"/>' if self.old_errors else "<OutOfRange/>"
                return 400, f'<MTConnectError xmlns="urn:e"><Errors>{error}</Errors></MTConnectError>'
            page = self._log[start - 1 : start - 1 + count]
            return 200, self._streams(page, start + len(page))

    def _streams(self, observations, next_sequence):
        # Grouped by item, as an agent's are, and so not in the order of their sequence.
        body = "".join(
            f'<Value dataItemId="{id_}" sequence="{sequence}" timestamp="{stamp}">{escape(value)}</Value>'
            for id_, sequence, stamp, value in sorted(observations)
        )
        return (
            '<MTConnectStreams xmlns="urn:mtconnect.org:MTConnectStreams:2.7">'
            f'<Header instanceId="{self._instance}" creationTime="{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}" '
            f'bufferSize="{self.buffer_size}" nextSequence="{next_sequence}" '
            f'lastSequence="{len(self._log)}"/>'
            f"<Streams><DeviceStream><ComponentStream><Events>{body}</Events></ComponentStream>"
            "</DeviceStream></Streams></MTConnectStreams>"
        )
