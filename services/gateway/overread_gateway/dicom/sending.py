"""Results by C-STORE, to a destination of the kind `dicom`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import BeforeValidator, Field
from pydicom import uid
from pynetdicom import build_context, evt
from pynetdicom.association import Association

from overread.errors import WrongCall
from overread_client.dicom import AE_TITLE_PATTERN
from overread_gateway.context import Context
from overread_gateway.deliveries import calling
from overread_gateway.deliveries.senders import Send, Skipped, TryAgain, Undeliverable, Unreachable, reading_of
from overread_gateway.dicom import entity
from overread_gateway.dicom.queries import origin_of
from overread_gateway.dicom.superseding import NOTE
from overread_gateway.readings.queries import Json
from overread_runtime.record.database import AnyRow

Kind = Literal["segmentation", "summary", "report"]

_CLASSES: dict[Kind, str] = {
    "segmentation": uid.SegmentationStorage,
    "summary": uid.SecondaryCaptureImageStorage,
    "report": uid.Comprehensive3DSRStorage,
}
_ADDRESS = re.compile(
    r"(?:dicom://)?(?P<title>.+)@(?P<host>[\w.\-]+|\[[0-9a-fA-F:.]+\]):(?P<port>[0-9]{1,5})", re.ASCII
)
_DUPLICATE = 0x0111
_listed = BeforeValidator(
    lambda given: [each.strip() for each in given.split(",")] if isinstance(given, str) else given
)


class Options(calling.Options):
    tls: bool = False
    objects: Annotated[list[Kind], _listed] = Field(list(_CLASSES), min_length=1)
    callers: Annotated[list[str], _listed] | None = Field(None, description="Only what these have sent.")
    timeout_s: float = Field(60, gt=0, le=300)


def check(address: str, secret: str | None) -> None:
    _parsed(address)
    if secret:
        raise WrongCall("A PACS takes no secret. It knows Overread by its AE title, or by its certificate.")


def _parsed(address: str) -> tuple[str, str, int]:
    found = _ADDRESS.fullmatch(address)
    if found and re.fullmatch(AE_TITLE_PATTERN, title := unquote(found["title"])) and 0 < int(found["port"]) < 2**16:
        return title, found["host"].strip("[]"), int(found["port"])
    raise WrongCall("The address must be AE_TITLE@host:port, such as PACS@pacs.example.org:104.")


@contextmanager
def connect(gateway: Context, destination: AnyRow) -> Iterator[Send]:
    options = Options(**destination.options)

    def send(delivery: AnyRow) -> None:
        _check_wanted(gateway, reading_of(gateway, delivery), options)
        # Results take seconds to make. A PACS that is down should not cost that, and one that is up would not wait.
        with _associated(gateway, destination.address, options):
            pass
        from overread_gateway.dicom.results.making import make_results

        made = make_results(gateway, delivery.reading_id)
        with _associated(gateway, destination.address, options) as association:
            taken = {each.abstract_syntax for each in association.accepted_contexts}
            wanted = [kind for kind, _ in made.items() if kind in options.objects]
            for kind in wanted:
                if made[kind].SOPClassUID in taken:
                    _check_stored(kind, association.send_c_store(made[kind]).get("Status"))
        if refused := [kind for kind in wanted if made[kind].SOPClassUID not in taken]:
            raise Undeliverable(f"It takes no {' and no '.join(refused)}, and got the rest. Set the option objects.")

    yield send


def _check_wanted(gateway: Context, reading: Json, options: Options) -> None:
    with gateway.record.read() as db:
        origin = origin_of(db, reading["id"])
    if origin is None:
        raise Skipped("Its images did not come by C-STORE or STOW-RS.")
    if options.callers is not None and origin.caller not in options.callers:
        raise Skipped("Its images came from another caller.")
    if (reading["review"] or {}).get("note") == NOTE:
        raise Skipped(NOTE)
    if (reading["status"], reading["state"]) == ("done", "dismissed"):
        raise Skipped("Its reading has been dismissed.")


def _check_stored(kind: str, status: int | None) -> None:
    """The PACS's own comment may name the patient, so it is not kept."""
    if status is None:
        raise Unreachable("The association broke off.")
    if status not in (0, _DUPLICATE) and status >> 12 != 0xB:  # warnings: it was stored all the same
        raise TryAgain(f"It refused the {kind} with status {status:04X}.")


@contextmanager
def _associated(gateway: Context, address: str, options: Options) -> Iterator[Association]:
    (title, host, port), ae = _parsed(address), entity.ours(gateway.settings)
    ae.connection_timeout = min(options.timeout_s, 5)
    ae.acse_timeout = ae.dimse_timeout = ae.network_timeout = options.timeout_s
    syntaxes: Sequence[str] = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
    contexts = [build_context(_CLASSES[kind], list(syntaxes)) for kind in dict.fromkeys(options.objects)]
    # pynetdicom would wait for ever on a peer that stops reading.
    bounded: Any = [(evt.EVT_CONN_OPEN, lambda event: event.assoc.dul.socket.socket.settimeout(options.timeout_s))]
    try:
        tls = (entity.client_tls(gateway.settings, options.ca), host) if options.tls or options.ca else None
        association = ae.associate(host, port, contexts, title, tls_args=tls, evt_handlers=bounded)
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"No connection could be made: {error}") from None
    if association.is_rejected:
        raise Unreachable(f"It rejected the association. Check its AE title, and that it knows {ae.ae_title}.")
    if association.rejected_contexts and not association.accepted_contexts:
        raise Unreachable("It takes none of the results' SOP classes.")
    if not association.is_established:
        raise Unreachable("No association could be made. Check the host, the port, and TLS and its certificates.")
    try:
        yield association
    finally:
        association.release()
