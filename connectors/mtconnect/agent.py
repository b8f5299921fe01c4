"""Requests to an MTConnect agent, and the documents that it answers with."""

import re
import time
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, ParseError

import httpx
from defusedxml.ElementTree import fromstring

from wearflow.errors import InputError

TIMEOUT_S = 2.0
MAX_ANSWER_BYTES = 16 * 2**20
_MOST_ASSETS = 1024  # as many as an agent keeps by default
_CURE = "set `url` to the agent's address, such as http://HOST:5000"


class OutOfRangeError(InputError):
    """The agent does not hold the sequence number that was asked for."""


@dataclass(frozen=True)
class Observation:
    sequence: int
    item: str
    stamp: datetime | None
    """By the clock of the adapter or the agent."""
    value: str | None


@dataclass(frozen=True)
class Page:
    instance: str
    created: datetime | None
    buffer_size: int
    next_sequence: int
    last_sequence: int
    observations: list[Observation]
    """Oldest first."""


class Agent:
    def __init__(self, url: str) -> None:
        parsed = _parse_url(url)
        # People paste the address from a browser, with the request on its end.
        path = re.sub(r"(/(probe|current|sample))?/*$", "", parsed.raw_path.decode().partition("?")[0])
        self.address = f"{parsed.scheme}://{parsed.netloc.decode()}{path}"
        """Holds no user name or password."""
        self._headers = {"Accept": "application/xml", "Accept-Encoding": "identity"}
        if parsed.userinfo:
            login = b64encode(f"{parsed.username}:{parsed.password}".encode()).decode()
            self._headers["Authorization"] = f"Basic {login}"
        # Unlike a client, a bare transport follows no redirect, takes no proxy and does not log every poll.
        self._transport = httpx.HTTPTransport()

    def probe(self) -> Element:
        return self._document("probe", "MTConnectDevices")

    def cutting_tools(self) -> list[Element]:
        assets = self._document(f"assets?type=CuttingTool&count={_MOST_ASSETS}", "MTConnectAssets")
        return assets.findall("{*}Assets/{*}CuttingTool")

    def page(self, request: str, items: set[str]) -> Page:
        """The answer to a `current` or `sample` request, with the observations of these item ids."""
        root = self._document(request, "MTConnectStreams")
        header = next((found.attrib for found in root.iterfind("{*}Header")), {})
        try:
            observations = [_observation(seen) for seen in root.iter() if seen.get("dataItemId") in items]
            return Page(
                instance=header["instanceId"],
                created=parse_stamp(header.get("creationTime", "")),
                buffer_size=int(header["bufferSize"]),
                next_sequence=int(header["nextSequence"]),
                last_sequence=int(header["lastSequence"]),
                observations=sorted(observations, key=lambda seen: seen.sequence),
            )
        except (KeyError, ValueError):
            raise InputError(
                f"{self.address}/{request}: the answer lacks a valid header or sequence numbers; {_CURE}"
            ) from None

    def close(self) -> None:
        self._transport.close()

    def _document(self, request: str, kind: str) -> Element:
        url = f"{self.address}/{request}"
        status, body = self._get(url)
        if status in (401, 403):
            raise InputError(f"{url}: access refused (HTTP {status}); check the user and password in `url`")
        if 300 <= status < 400:
            raise InputError(f"{url}: the answer is a redirect, which is not followed; {_CURE}")
        try:
            root = fromstring(body, forbid_dtd=True)
        except (ParseError, ValueError, LookupError):
            raise InputError(f"{url}: the answer (HTTP {status}) is not MTConnect XML; {_CURE}") from None
        # An error is told by its document, since old agents send it with HTTP 200.
        if _tag(root) == "MTConnectError":
            if any(_tag(e) == "OutOfRange" or e.get("errorCode") == "OUT_OF_RANGE" for e in root.iter()):
                raise OutOfRangeError(f"{url}: out of the agent's range; see the agent's log")
            said = " ".join("".join(root.itertext()).split())[:200]
            raise InputError(f"{url}: the agent answered with the error {said!r}; see the agent's log")
        if _tag(root) != kind:
            raise InputError(f"{url}: the answer (HTTP {status}) is not an {kind} document; {_CURE}")
        return root

    def _get(self, url: str) -> tuple[int, bytes]:
        timeout = httpx.Timeout(TIMEOUT_S).as_dict()
        request = httpx.Request("GET", url, headers=self._headers, extensions={"timeout": timeout})
        body = bytearray()
        try:
            with closing(self._transport.handle_request(request)) as response:
                deadline = time.monotonic() + TIMEOUT_S
                for part in response.iter_raw():
                    body += part
                    if len(body) > MAX_ANSWER_BYTES:
                        raise InputError(
                            f"{url}: the answer is over {MAX_ANSWER_BYTES // 2**20} MiB; "
                            "end `url` with the device's name, so that the agent sends that device alone"
                        )
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("timed out")
        except httpx.TransportError as error:
            raise InputError(
                f"{url}: no answer from the agent ({error}); check that it runs and that `url` is right"
            ) from None
        return response.status_code, bytes(body)


def _parse_url(url: str) -> httpx.URL:
    refusal = InputError(
        f"the MTConnect `url` is not a web address; {_CURE}, and percent-encode any / ? or # in a password"
    )
    try:
        parsed = httpx.URL(url.strip())
    except (httpx.InvalidURL, ValueError):
        raise refusal from None  # httpx quotes the part at fault, which may be the password.
    # An @ after the host means that a password was cut short, and its pieces taken for the port and path.
    misread = b"@" in parsed.raw_path or "@" in parsed.fragment
    if misread or parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise refusal
    return parsed


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _observation(element: Element) -> Observation:
    return Observation(
        sequence=int(element.attrib["sequence"]),
        item=element.attrib["dataItemId"],
        stamp=parse_stamp(element.get("timestamp", "")),
        value=parse_value(element.text or ""),
    )


def parse_value(text: str) -> str | None:
    return None if text.strip().upper() in ("", "UNAVAILABLE") else text.strip()


def parse_stamp(text: str) -> datetime | None:
    try:
        stamp = datetime.fromisoformat(text)
    except ValueError:
        return None
    return stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)
