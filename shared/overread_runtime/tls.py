"""TLS for the gateway and the gRPC services. A Unix socket is private already, and gets none."""

import logging
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from overread.errors import WrongCall
from overread_client.trust import trusting
from overread_runtime.settings import Settings

if TYPE_CHECKING:
    import grpc

log = logging.getLogger(__name__)


class _Loaded(NamedTuple):
    key: bytes
    chain: bytes
    context: ssl.SSLContext


class Identity:
    """A server's certificate and key. Renewed files hold from the next connection on, once they fit each other."""

    def __init__(self, settings: Settings) -> None:
        self._files = (Path(settings.tls_key or settings.tls_cert or ""), Path(settings.tls_cert or ""))
        try:
            self._seen = self._stamps()
            self._loaded = self._load()
        except ssl.SSLError as error:
            cause = "do not belong together" if error.reason == "KEY_VALUES_MISMATCH" else "are not both PEM"
            raise WrongCall(f"OVERREAD_TLS_CERT and OVERREAD_TLS_KEY {cause}, or the key has a passphrase.") from error
        except OSError as error:
            raise WrongCall(f"OVERREAD_TLS_CERT or OVERREAD_TLS_KEY: {error.filename}: {error.strerror}.") from error

    def now(self) -> _Loaded:
        try:
            if (stamps := self._stamps()) != self._seen:
                self._seen = stamps
                self._loaded = self._load()
        except ssl.SSLError:
            log.warning("The new certificate does not fit the key, so the old one stays in use.")
        except OSError:
            pass  # they are being replaced
        return self._loaded

    def for_https(self) -> ssl.SSLContext:
        def renew(connection: Any, *_: object) -> None:
            connection.context = self.now().context

        self._loaded.context.sni_callback = renew
        return self._loaded.context

    def _stamps(self) -> list[tuple[int, int]]:
        return [(status.st_ino, status.st_mtime_ns) for status in map(Path.stat, self._files)]

    def _load(self) -> _Loaded:
        key, chain = (file.read_bytes() for file in self._files)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)  # TLS 1.2 or later, with forward secrecy
        context.load_cert_chain(self._files[1], self._files[0], password="")  # or OpenSSL would ask at the terminal
        return _Loaded(key, chain, context)


def listen(server: "grpc.Server", address: str, settings: Settings, client_ca: str | None = None) -> None:
    """With `client_ca`, only callers whose certificate that authority signed get through."""
    import grpc

    if not settings.tls_cert or address.startswith("unix"):
        server.add_insecure_port(address)
        return
    identity, callers = Identity(settings), _authorities(client_ca)

    def configured() -> grpc.ServerCertificateConfiguration:
        return grpc.ssl_server_certificate_configuration([identity.now()[:2]], callers)

    server.add_secure_port(address, grpc.dynamic_ssl_server_credentials(configured(), configured, bool(callers)))


def channel(address: str, options: Sequence[tuple[str, Any]], settings: Settings, module: Any = None) -> Any:
    """With TLS once an authority or a certificate is set. `module` may be `grpc.aio`."""
    import grpc

    if not (settings.tls_ca or settings.tls_cert) or address.startswith("unix"):
        return (module or grpc).insecure_channel(address, options)
    own = Identity(settings).now()[:2] if settings.tls_cert else ()
    named = [("grpc.ssl_target_name_override", settings.tls_name)] if settings.tls_name else []
    credentials = grpc.ssl_channel_credentials(_authorities(settings.tls_ca), *own)
    return (module or grpc).secure_channel(address, credentials, [*options, *named])


def _authorities(path: str | None) -> bytes | None:
    if path is None:
        return None
    trusting(path)  # says what is wrong with the file, which gRPC would not
    return Path(path).read_bytes()
