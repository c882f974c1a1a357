"""The back office's self-signed TLS certificate, whose fingerprint kiosks pin when they pair."""

import ssl
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kiosk.util.errors import KioskError


def generate_certificate() -> str:
    """Return a new private key and its self-signed certificate, concatenated as PEM.

    The validity period is 2000 to 2100, because a Pi's system clock may be wrong.
    """
    private_key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Kiosk back office")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(private_key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(2100, 1, 1, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(private_key, hashes.SHA256())
    )
    encoding = serialization.Encoding.PEM
    key_pem = private_key.private_bytes(
        encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return (key_pem + certificate.public_bytes(encoding)).decode()


def compute_fingerprint(pem: str) -> str:
    """Return the SHA-256 digest of the certificate in `pem`, in hexadecimal."""
    return x509.load_pem_x509_certificate(pem.encode()).fingerprint(hashes.SHA256()).hex()


def create_server_context(pem: str) -> ssl.SSLContext:
    """Return a TLS 1.3 server context for the private key and certificate in `pem`."""
    # `ssl` loads keys only from files. This one has mode 0600 and is deleted on return.
    with tempfile.NamedTemporaryFile("w") as pem_file:
        pem_file.write(pem)
        pem_file.flush()
        return load_server_context(Path(pem_file.name))


def load_server_context(path: Path) -> ssl.SSLContext:
    """Return a TLS 1.3 server context for the PEM file at `path`, or raise KioskError."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    try:
        context.load_cert_chain(path)
    except OSError as error:
        raise KioskError(
            f"cannot use {path}: {error.strerror}; "
            "it must contain a certificate and its private key in PEM format"
        ) from error
    return context
