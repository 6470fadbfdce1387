"""Which certificates a client believes. Loading them takes longer than a reading, so plain HTTP loads none."""

import ssl
from pathlib import Path

from overread.errors import WrongCall

LOOPBACK = ("127.0.0.1", "localhost", "::1")

_END = "-----END CERTIFICATE-----"


def verifying(ca_file: str | Path | None = None, ca_text: str | None = None) -> ssl.SSLContext:
    """The authorities in a PEM file or in its text, or else the system's."""
    context = ssl.create_default_context(cafile=ca_file, cadata=ca_text or None)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # from Python 3.13 on, it refuses many a hospital's own authority
    return context


def trusting(ca: str | Path) -> ssl.SSLContext:
    """The same for a file that a person has named."""
    try:
        return verifying(ca)
    except OSError as error:
        raise WrongCall(f"{ca} is no PEM file of trusted certificates ({error.strerror}).") from error


def pinned(certificate: str | None) -> ssl.SSLContext | None:
    """Only the first certificate in a PEM file, under any name: for the gateway that this machine runs."""
    if certificate is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    text = Path(certificate).read_text("ascii", "ignore")
    context.load_verify_locations(cadata=text[text.index("-----BEGIN CERT") : text.index(_END) + len(_END)])
    return context
