"""asyncua, which is an extra. The other modules here import it from this one."""

import logging

from connectors.instruments import missing_library

try:
    from asyncua import ua
    from asyncua.client.client import Client
    from asyncua.common.node import Node
    from asyncua.common.subscription import DataChangeEvent
    from asyncua.crypto import cert_gen, security_policies, uacrypto
    from asyncua.ua.uaerrors import UaStatusCodeError
    from cryptography import x509
except ImportError:
    raise missing_library("asyncua", "opcua") from None

# It logs a traceback for each fault that it also raises, and we report those in a line.
logging.getLogger("asyncua").setLevel(logging.CRITICAL)

__all__ = [
    "Client",
    "DataChangeEvent",
    "Node",
    "UaStatusCodeError",
    "cert_gen",
    "security_policies",
    "ua",
    "uacrypto",
    "x509",
]
