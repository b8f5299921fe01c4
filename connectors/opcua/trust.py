"""Who the server is, and how wearflow shows who it is. No login goes to a server that is not trusted."""

import hashlib
import socket
from pathlib import Path

from filelock import FileLock

from connectors.opcua.library import Client, cert_gen, security_policies, ua, uacrypto, x509
from wearflow.errors import InputError
from wearflow.settings.opcua import OpcUaServer

# Strongest first. The standard has withdrawn the two older ones.
_POLICIES = (
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
    security_policies.SecurityPolicyBasic256Sha256,
)
_VALID_DAYS = 20 * 365  # nobody is there to trust a new one when it runs out in the night


async def secure(client: Client, settings: OpcUaServer) -> None:
    """Sets the client up, before it connects, to speak only to the holder of the trusted certificate."""
    if settings.security == "encrypt":
        policy, server_certificate = _choose(await client.connect_and_get_server_endpoints())
        _require_trust(server_certificate, settings)
        make_certificate(settings.certificate, settings.private_key)
        own = _read(settings.certificate)
        client.application_uri = await _application_uri(own, settings.certificate)
        trusted = uacrypto.CertProperties(server_certificate, "der")
        await client.set_security(policy, own, _read(settings.private_key), server_certificate=trusted)
    if settings.user and settings.password:
        client.set_user(settings.user)
        client.set_password(settings.password.get_secret_value())
    if settings.user_certificate and settings.user_key:
        user, key = _read(settings.user_certificate), _read(settings.user_key)
        await client.load_client_certificate(user.path_or_content, user.extension)
        await client.load_private_key(key.path_or_content, extension=key.extension)


def _choose(endpoints: list[ua.EndpointDescription]) -> tuple[type[security_policies.SecurityPolicy], bytes]:
    encrypted = {
        endpoint.SecurityPolicyUri: endpoint.ServerCertificate
        for endpoint in endpoints
        if endpoint.SecurityMode == ua.MessageSecurityMode.SignAndEncrypt
    }
    for policy in _POLICIES:
        if chain := encrypted.get(policy.URI):
            return policy, uacrypto.der_from_x509(uacrypto.x509_from_der(_first_certificate(chain)))
    raise InputError(
        "the server offers no encryption that is still safe, so it cannot be verified; "
        'turn on Basic256Sha256 with SignAndEncrypt at the control, or set security = "none"'
    )


def _first_certificate(chain: bytes) -> bytes:
    """A server may send its issuers' certificates after its own. DER's header gives the length."""
    digits = chain[1] & 0x7F
    return chain[: 2 + digits + int.from_bytes(chain[2 : 2 + digits])]


def _require_trust(certificate: bytes, settings: OpcUaServer) -> None:
    if (fingerprint := hashlib.sha256(certificate).hexdigest()) != settings.server_sha256:
        fault = "has another certificate than the trusted one" if settings.server_sha256 else "is not trusted"
        thumbprint = hashlib.sha1(certificate, usedforsecurity=False).hexdigest().upper()
        raise InputError(
            f"the server {fault}. If the control shows this fingerprint for its certificate, or the SHA-1 "
            f'thumbprint {thumbprint}, set server_sha256 = "{fingerprint}"'
        )


def make_certificate(certificate: Path, private_key: Path) -> None:
    """Makes a self-signed pair if there is none. A certificate that exists is never replaced."""
    if certificate.exists():
        return
    for folder in (certificate.parent, private_key.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{certificate}.lock"):  # `acquire` and `outputs` start together
        if certificate.exists():
            return
        if private_key.exists() and not _draft(certificate).exists():
            raise InputError(f"{certificate} is missing; put it back, or remove {private_key} for a new pair")
        key, host, draft = cert_gen.generate_private_key(), socket.gethostname(), _draft(certificate)
        names = [x509.UniformResourceIdentifier(f"urn:{host}:wearflow"), x509.DNSName(host)]
        made = cert_gen.generate_self_signed_app_certificate(
            key, "wearflow", {}, names, [x509.oid.ExtendedKeyUsageOID.CLIENT_AUTH], _VALID_DAYS
        )
        draft.write_bytes(uacrypto.der_from_x509(made))
        private_key.touch(0o600)
        private_key.write_bytes(cert_gen.dump_private_key_as_pem(key))
        draft.replace(certificate)


def _draft(certificate: Path) -> Path:
    """While it exists, the key beside it is one of ours that was never used."""
    return certificate.with_name(f"{certificate.name}.part")


def _read(path: Path) -> uacrypto.CertProperties:
    """By its content, as controls export both forms under endings such as .crt and .cer."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return uacrypto.CertProperties(content, "pem" if b"-----BEGIN" in content else "der")


async def _application_uri(own: uacrypto.CertProperties, path: Path) -> str:
    """Servers refuse a client whose name for itself is not that in its certificate."""
    try:
        certificate = await uacrypto.load_certificate(own.path_or_content, own.extension)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    except (ValueError, IndexError, x509.ExtensionNotFound):
        raise InputError(f"{path} is no OPC UA certificate, which has a URI among its names") from None
