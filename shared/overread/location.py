"""Take out of a photo where it was made, and leave its pixels as they are."""

import re
import struct
import zlib
from contextlib import suppress

_PNG = b"\x89PNG\r\n\x1a\n"
_PHOTO = re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|....ftyp|II\*\0|MM\0\*", re.DOTALL)
_TIFF_HEADER = re.compile(rb"II\*\0|MM\0\*")  # EXIF is a little TIFF file, in whichever container
_GPS_DIRECTORY = 0x8825
_TYPE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8}  # any other type is one byte a value
_XMP = re.compile(rb"<(x:xmpmeta|rdf:RDF)\b.{0,1000000}?</\1>", re.DOTALL)
_PLACE = rb"[\w-]{1,40}:(?:Gps|\w{0,20}Location|City|State|Country|\w{0,20}Latitude|\w{0,20}Long?t?itude)\w{0,40}"
_XMP_PLACES = re.compile(
    rb"""\s%b\s*=\s*("[^"]*"|'[^']*')|<(%b)\b[^<>]*(?<!/)>.{0,9999}?</\2>""" % (_PLACE, _PLACE),
    re.DOTALL | re.IGNORECASE,
)
_VIDEO_PLACE = re.compile(rb"\xa9xyz....[-+][-+./0-9]+", re.DOTALL)  # of the clip that follows a motion photo


def is_photo(start: bytes) -> bool:
    """Whether a file that starts so is of a kind that cameras write a place into."""
    return bool(_PHOTO.match(start))


def without_location(photo: bytes) -> bytes:
    """The photo with no GPS tags in its EXIF, and no place in its XMP. Orientation and colour profile stay."""
    if not is_photo(photo):
        return photo
    if photo.startswith(_PNG):
        return _png_without_location(photo)
    return _blanked(photo)


def _blanked(original: bytes) -> bytes:
    """Of the same length, so that the container's offsets hold."""
    data = bytearray(original)
    for header in _TIFF_HEADER.finditer(original):
        with suppress(struct.error):  # those four bytes were chance
            _blank_gps(data, header.start(), "<" if header[0].startswith(b"I") else ">")
    for packet in _XMP.finditer(original):
        data[packet.start() : packet.end()] = _XMP_PLACES.sub(lambda place: b" " * len(place[0]), packet[0])
    return _VIDEO_PLACE.sub(lambda place: place[0][:8].ljust(len(place[0])), bytes(data))


def _blank_gps(data: bytearray, start: int, order: str) -> None:
    def entries(offset: int) -> list[tuple[int, ...]]:
        [count] = struct.unpack_from(f"{order}H", data, start + offset)
        places = (start + offset + 2 + 12 * n for n in range(min(count, 500)))
        return [struct.unpack_from(f"{order}HHII", data, place) for place in places if place + 12 <= len(data)]

    def blank(offset: int, length: int) -> None:
        stop = min(start + offset + length, len(data))
        data[start + offset : stop] = bytes(max(0, stop - start - offset))

    for tag, kind, count, offset in entries(*struct.unpack_from(f"{order}I", data, start + 4)):
        if tag == _GPS_DIRECTORY and kind in (4, 13) and count == 1 and offset >= 8:
            tags = entries(offset)
            for _, kind, count, place in tags:
                if 4 < (length := count * _TYPE_BYTES.get(kind, 1)) < 2**16:
                    blank(place, length)
            blank(offset, 2 + 12 * len(tags))


def _png_without_location(photo: bytes) -> bytes:
    """Text chunks go, since they may hold EXIF or XMP compressed."""
    parts, place = [_PNG], len(_PNG)
    while place + 12 <= len(photo):
        length, kind = struct.unpack_from(">I4s", photo, place)
        chunk, place = photo[place : place + 12 + length], place + 12 + length
        if kind == b"eXIf":
            body = _blanked(chunk[4:-4])
            chunk = chunk[:4] + body + struct.pack(">I", zlib.crc32(body))
        parts.append(b"" if kind in (b"tEXt", b"zTXt", b"iTXt") else chunk)
    return b"".join(parts)
