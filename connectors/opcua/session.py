"""One connection to an OPC UA server, for code that has no event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from connectors.opcua.library import Client, Node, UaStatusCodeError, ua
from connectors.opcua.trust import secure
from wearflow.errors import InputError
from wearflow.settings.opcua import OpcUaServer

T = TypeVar("T")

_ANSWER_S = 5.0
_SESSION_MS = 30_000  # a control has few sessions to give, and one that was killed holds its own this long

_TRUST_US = "have the control trust {certificate}, and check both clocks"
_LOGIN = "check the login, and the user's rights at the control"
_ADVICE = {
    "BadSecurityChecksFailed": _TRUST_US,
    "BadCertificateUntrusted": _TRUST_US,
    "BadCertificateTimeInvalid": _TRUST_US,
    "BadUserAccessDenied": _LOGIN,
    "BadIdentityTokenInvalid": _LOGIN,
    "BadIdentityTokenRejected": _LOGIN,
    "BadNodeIdUnknown": "there is no such node",
    "BadNotWritable": "the node is read-only",
}


class Session:
    """Making one connects. The library keeps the connection alive from a thread of this object's."""

    def __init__(self, settings: OpcUaServer) -> None:
        self._settings, self._loop = settings, asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="opcua", daemon=True)
        self._thread.start()
        self.client = Client(settings.url, timeout=_ANSWER_S, watchdog_intervall=_ANSWER_S / 2)
        self.client.name = self.client.description = "wearflow"
        self.client.session_timeout = _SESSION_MS
        try:
            self.call(self._connect())
        except BaseException:
            self.close()
            raise

    def call(self, work: Coroutine[Any, Any, T], about: str = "") -> T:
        """Waits for the result. Every fault becomes an `InputError` that names the server and `about`."""
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result(4 * _ANSWER_S)
        except UaStatusCodeError as error:
            raise self.refusal(ua.StatusCode(error.code), about) from None
        except TimeoutError:
            raise self.fault("no answer", about) from None
        except Exception as error:
            raise self.fault(str(error) or repr(error), about) from None

    def node(self, text: str) -> Node:
        """A namespace that is given by its URI is looked up, as its number may change at a restart."""
        return self.call(self._node(text), text)

    def refusal(self, status: ua.StatusCode, about: str) -> InputError:
        advice = _ADVICE.get(status.name, status.doc).replace(
            "{certificate}", str(self._settings.certificate)
        )
        return self.fault(f"the server says {status.name}; {advice}", about)

    def fault(self, cause: str, about: str = "") -> InputError:
        return InputError(": ".join(filter(None, (self._settings.url, about, cause))))

    def close(self) -> None:
        with contextlib.suppress(InputError):
            self.call(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _connect(self) -> None:
        await secure(self.client, self._settings)
        try:
            await self.client.connect()
        except AssertionError:  # asyncua cannot read a refusal of the channel that comes as a service fault
            advice = _TRUST_US.format(certificate=self._settings.certificate)
            raise InputError(f"the server refuses the connection; {advice}") from None

    async def _node(self, text: str) -> Node:
        if text.startswith("nsu="):
            uri, _, identifier = text.removeprefix("nsu=").partition(";")
            if uri not in (namespaces := await self.client.get_namespace_array()):
                raise InputError(f"there is no such namespace; the server has {', '.join(namespaces)}")
            text = f"ns={namespaces.index(uri)};{identifier}"
        # Only the first separators count: a control's own names may hold `;` and `=`.
        namespace, _, identifier = text.partition(";") if text.startswith("ns=") else ("ns=0", "", text)
        if identifier.startswith("s="):
            return self.client.get_node(ua.NodeId(ua.String(identifier[2:]), ua.Int16(namespace[3:])))
        return self.client.get_node(text)

    async def _disconnect(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.client.disconnect(), _ANSWER_S / 2)
        self.client.disconnect_socket()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
