"""STOW-RS (PS3.18, section 10.5): the parts of a request, and the answer that lists what became of each."""

from collections.abc import AsyncIterator
from xml.etree import ElementTree

from fastapi import HTTPException, Request, Response
from pydicom import Dataset
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from overread.cases import MAX_FILE_BYTES
from overread_gateway.context import Context
from overread_gateway.dicom.headers import OUT_OF_RESOURCES, Refused, text
from overread_gateway.dicom.receiving import MAX_INSTANCES, Transfer
from overread_runtime.record.keys import Caller

_JSON, _XML = "application/dicom+json", "application/dicom+xml"
_ONE_FILE = (b"application/dicom", b"application/octet-stream")
_MAX_PREAMBLE_BYTES = 2**16


async def store_parts(gateway: Context, request: Request, caller: Caller, study: str | None) -> Response:
    transfer = Transfer(gateway, "STOW-RS", caller)
    stored, failed, in_order = list[Dataset](), list[Dataset](), False
    try:
        async for content in _parts(request):
            if len(stored) + len(failed) >= MAX_INSTANCES:
                raise HTTPException(413, f"A request has at most {MAX_INSTANCES:,} instances. Split it.")
            try:
                stored.append(_reference(await run_in_threadpool(transfer.store, content, study)))
                stored[-1].RetrieveURL = None  # nothing can be fetched again
            except Refused as refusal:
                failed.append(_reference(refusal.header))
                failed[-1].FailureReason, failed[-1].ErrorComment = refusal.status, str(refusal)
        in_order = True
    finally:
        await run_in_threadpool(transfer.end, in_order)
    if not (stored or failed):
        raise HTTPException(400, "The request has no part. Send each DICOM file as one.")
    if not stored and all(each.FailureReason == OUT_OF_RESOURCES for each in failed):
        raise HTTPException(503, failed[0].ErrorComment, {"Retry-After": "10"})
    answer = Dataset()
    answer.RetrieveURL = None
    if failed:
        answer.FailedSOPSequence = failed
    if stored:
        answer.ReferencedSOPSequence = stored
    status, accepted = 409 if not stored else 202 if failed else 200, request.headers.get("accept", "")
    if _XML in accepted and "json" not in accepted:
        root = ElementTree.Element("NativeDicomModel", xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM")
        return Response(ElementTree.tostring(_as_xml(answer, root), "utf-8"), status, media_type=_XML)
    return Response(answer.to_json(), status, media_type=_JSON)


async def _parts(request: Request) -> AsyncIterator[bytes]:
    """One at a time, so that memory holds no more than an instance."""
    kind, options = parse_options_header(request.headers.get("content-type", ""))
    if kind.lower() in _ONE_FILE:
        yield await request.body()
        return
    inner = options.get(b"type", b"application/dicom").lower()
    if kind.lower() != b"multipart/related" or inner != b"application/dicom" or not options.get(b"boundary"):
        remedy = 'Send multipart/related; type="application/dicom" with a boundary, or one file as application/dicom.'
        raise HTTPException(415, remedy)
    part, whole, ended = bytearray(), list[bytes](), list[bool]()

    def grow(data: bytes, start: int, end: int) -> None:
        part.extend(data[start:end])
        if len(part) > MAX_FILE_BYTES:
            raise HTTPException(413, f"An instance is larger than {MAX_FILE_BYTES // 2**20} MiB.")

    def finish() -> None:
        whole.append(bytes(part))
        part.clear()

    try:
        parser = MultipartParser(
            options[b"boundary"], {"on_part_data": grow, "on_part_end": finish, "on_end": lambda: ended.append(True)}
        )
        async for chunk in _from_first(b"--" + options[b"boundary"], request.stream()):
            parser.write(chunk)
            while whole:
                yield whole.pop(0)
    except (FormParserError, ValueError) as error:
        raise HTTPException(400, "The multipart body is malformed.") from error
    if not ended:
        raise HTTPException(400, "The body ends before its closing boundary. Send it again.")


async def _from_first(boundary: bytes, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """MIME allows a preamble, and the parser does not."""
    start = b""
    async for chunk in chunks:
        if (at := (start := start + chunk).find(boundary)) >= 0:
            yield start[at:]
            break
        if len(start) > _MAX_PREAMBLE_BYTES:
            raise HTTPException(400, "The body does not have the boundary that its Content-Type names.")
    async for chunk in chunks:
        yield chunk


def _reference(header: Dataset) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID = text(header, "SOPClassUID")
    item.ReferencedSOPInstanceUID = text(header, "SOPInstanceUID")
    return item


def _as_xml(dataset: Dataset, parent: ElementTree.Element) -> ElementTree.Element:
    for each in dataset:
        named = {"tag": f"{each.tag:08X}", "vr": str(each.VR), "keyword": each.keyword}
        node = ElementTree.SubElement(parent, "DicomAttribute", named)
        if each.VR == "SQ":
            for number, item in enumerate(each.value, 1):
                _as_xml(item, ElementTree.SubElement(node, "Item", number=str(number)))
        elif not each.is_empty:
            ElementTree.SubElement(node, "Value", number="1").text = str(each.value)
    return parent
