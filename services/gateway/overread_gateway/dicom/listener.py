"""C-STORE and C-ECHO, for the callers that an admin has named."""

import logging
import socket
import threading
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import Any, cast

from pydicom import Dataset
from pynetdicom import AllStoragePresentationContexts, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.transport import AssociationSocket, ThreadedAssociationServer
from sqlalchemy.exc import OperationalError

from overread.cases import MAX_FILE_BYTES
from overread_gateway.context import Context
from overread_gateway.dicom import entity
from overread_gateway.dicom.headers import OUT_OF_RESOURCES, SYNTAXES, Refused
from overread_gateway.dicom.queries import all_callers
from overread_gateway.dicom.receiving import IDLE_S, Transfer
from overread_runtime.settings import Settings

MAX_ASSOCIATIONS = 32

_VERIFICATION = "1.2.840.10008.1.1"
_MAX_PDU_BYTES = 2**20
_HANDSHAKE_S = 10
# A-ASSOCIATE-RJ's result, source and reason (PS3.8, table 9-21).
_UNKNOWN_CALLER, _CONGESTED = (1, 1, 3), (2, 3, 1)
_NOT_AUTHORISED = 0x0124

log = logging.getLogger(__name__)


class _Server(ThreadedAssociationServer):
    """Shakes hands in the connection's own thread, where pynetdicom would let one silent peer hold up all others."""

    settings: Settings
    daemon_threads = True
    request_queue_size = 2 * MAX_ASSOCIATIONS

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return len(self.active_associations) < 2 * MAX_ASSOCIATIONS

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.settimeout(_HANDSHAKE_S)
            tls = entity.server_tls(self.settings)  # anew, so that a renewed certificate needs no restart
            request = tls.wrap_socket(request, server_side=True) if tls else request
            request.settimeout(IDLE_S)
        except OSError as error:
            log.warning("A DICOM connection failed its TLS handshake (%s).", getattr(error, "reason", "no answer"))
            return self.shutdown_request(request)
        return super().process_request_thread(request, client_address)

    def service_actions(self) -> None:
        """pynetdicom would collect the whole process's garbage here."""


class Listener:
    def __init__(self, gateway: Context) -> None:
        self._gateway, settings = gateway, gateway.settings
        self._ae = ae = entity.ours(settings)
        ae.require_called_aet, ae.maximum_associations, ae.maximum_pdu_size = True, MAX_ASSOCIATIONS, _MAX_PDU_BYTES
        ae.acse_timeout, ae.network_timeout = _HANDSHAKE_S, IDLE_S
        for kind in (_VERIFICATION, *(str(each.abstract_syntax) for each in AllStoragePresentationContexts)):
            ae.add_supported_context(kind, list(SYNTAXES))
        host, _, port = settings.dicom_address.rpartition(":")
        entity.server_tls(settings)  # faulty files fail here
        handlers: Any = [(evt.EVT_CONN_OPEN, lambda event: _Session(gateway, event.assoc))]
        server = ae.make_server((host.strip("[]"), int(port)), evt_handlers=handlers, server_class=_Server)
        self._server = cast(_Server, server)
        self._server.settings, self.address = settings, f"{host}:{server.server_address[1]}"
        ae._servers.append(self._server)  # as `start_server` does, which takes no class
        threading.Thread(target=server.serve_forever, args=[1.0], daemon=True).start()

    def close(self) -> None:
        """Associations are aborted, so their senders know to try again."""
        self._server.shutdown()
        self._ae.shutdown()


class _Session:
    """One association, from its connection on."""

    def __init__(self, gateway: Context, association: Association) -> None:
        self._gateway, self._association = gateway, association
        self._transfer: Transfer | None = None
        self._bytes = 0
        self._wire = cast(AssociationSocket, association.dul.socket)
        self._wire.recv = self._receive  # type: ignore[method-assign]
        association.network_timeout_response = "A-RELEASE"
        association.bind(evt.EVT_REQUESTED, self._admit)
        association.bind(evt.EVT_C_STORE, self._store)
        association.bind(evt.EVT_RELEASED, self._end, [True])
        association.bind(evt.EVT_ABORTED, self._end, [False])

    def _receive(self, nr_bytes: int) -> bytearray:
        """pynetdicom reads as much as a peer announces, 4 KiB at a time."""
        self._bytes += nr_bytes
        if nr_bytes > _MAX_PDU_BYTES or self._bytes > MAX_FILE_BYTES:
            raise OSError("More was sent than a PDU or an instance may hold.")
        data, connection = bytearray(), cast(socket.socket, self._wire.socket)
        while len(data) < nr_bytes:
            with suppress(AttributeError):  # only Linux has it. A sender that uses Nagle waits 40 ms for each ACK
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if not (more := connection.recv(nr_bytes - len(data))):
                break
            data += more
        return data

    def _is_named(self, title: str) -> bool:
        address = ip_address(self._association.requestor.address.partition("%")[0])
        address = (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address
        with self._gateway.record.read() as db:
            named = [each for each in all_callers(db) if each.ae_title == title]
        return any(not each.hosts or any(address in network for network in each.hosts) for each in named)

    def _admit(self, event: Event) -> None:
        """pynetdicom accepts an association if this raises."""
        association, refusal = self._association, _CONGESTED
        try:
            self._title = title = cast(Any, association.requestor.primitive).calling_ae_title.strip()
            if self._is_named(title):
                self._transfer = Transfer(self._gateway, title)
                return
            refusal = _UNKNOWN_CALLER
            log.warning("The DICOM caller %r at %s is not a named one.", title, association.requestor.address)
            self._gateway.trail.refused("dicom_association")
        except Exception:
            log.exception("A DICOM caller could not be looked up.")
        association.acse.send_reject(*refusal)
        association.kill()

    def _store(self, event: Event) -> Dataset:
        answer, self._bytes = Dataset(), 0
        try:
            if not (self._transfer and self._is_named(self._title)):
                raise Refused(_NOT_AUTHORISED, "The caller is no longer named.")
            self._transfer.store(event.encoded_dataset())
            answer.Status = 0
        except Refused as refusal:
            answer.Status, answer.ErrorComment = refusal.status, str(refusal)
        except OperationalError:
            answer.Status = OUT_OF_RESOURCES
        return answer

    def _end(self, event: Event, in_order: bool) -> None:
        if self._transfer:
            self._transfer.end(in_order)
