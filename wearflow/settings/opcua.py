"""How to reach an OPC UA server, and a control that is read through one."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from wearflow.settings.control import ControlItems
from wearflow.settings.section import FilePath, Section

_NODE = re.compile(r"(ns=\d{1,5};|nsu=[^;]+;)?(i=\d{1,10}|[sgb]=.+)")
_URL = re.compile(r"opc\.tcp://[^@/\s]+(/[^@\s]*)?")


def _checked_node(text: str) -> str:
    if not _NODE.fullmatch(text):
        raise ValueError("write a node as ns=2;s=Name, ns=2;i=1001 or nsu=NAMESPACE;s=Name")
    return text


NodeId = Annotated[str, AfterValidator(_checked_node)]


class OpcUaServer(Section):
    url: str
    server_sha256: str | None = None
    """The fingerprint of the one certificate that the server is trusted with. `wearflow check` shows it."""
    security: Literal["encrypt", "none"] = "encrypt"
    """With `none`, the server is not verified and nothing is encrypted."""
    certificate: FilePath = Field("opcua/wearflow.der", validate_default=True)
    private_key: FilePath = Field("opcua/wearflow-key.pem", validate_default=True)
    """With `certificate`, how wearflow shows itself to the server. They are made if neither exists."""
    user: str | None = None
    password: SecretStr | None = None
    user_certificate: FilePath | None = None
    user_key: FilePath | None = None

    @field_validator("url")
    @classmethod
    def _holds_no_login(cls, url: str) -> str:
        if not _URL.fullmatch(url):
            raise ValueError("write it as opc.tcp://HOST:4840, and give a login as user and password")
        return url

    @field_validator("server_sha256")
    @classmethod
    def _plain_fingerprint(cls, given: str | None) -> str | None:
        digits = re.sub(r"[\s:]", "", given or "").lower()
        if given is not None and not re.fullmatch(r"[0-9a-f]{64}", digits):
            raise ValueError("a SHA-256 fingerprint has 64 hexadecimal digits; `wearflow check` shows it")
        return digits or None

    @model_validator(mode="after")
    def _one_whole_login(self) -> Self:
        if (self.user is None) != (self.password is None):
            raise ValueError("give both user and password")
        if (self.user_certificate is None) != (self.user_key is None):
            raise ValueError("give both user_certificate and user_key")
        if self.user and self.user_certificate:
            raise ValueError("log in with a user or with a user_certificate; leave one out")
        if self.security == "none" and self.server_sha256:
            raise ValueError('security = "none" cannot verify server_sha256; leave one out')
        return self


class OpcUaControl(OpcUaServer, ControlItems):
    """Each item is a node. Only those that are given are read."""

    driver: Literal["opcua"]
    sampling_ms: int = Field(100, ge=10, le=5000)
    """The server may choose a longer interval."""

    @model_validator(mode="after")
    def _items_are_nodes(self) -> Self:
        if not (items := self.given_items()):
            raise ValueError('name the nodes to read, such as tool_number = "ns=2;s=Tool"')
        for key, item in items.items():
            try:
                _checked_node(item.item or "")
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        return self
