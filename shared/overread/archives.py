"""The files in a zip or a tar, with no more unpacked than the limits allow. Their names are never used."""

import bz2
import copy
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from overread.cases import MAX_FILE_BYTES, File
from overread.errors import Rejected

MAX_MEMBERS, MAX_UNPACKED_BYTES = 20_000, 2**31

_ZIP_ENTRY = b"PK\x01\x02"
_TAR_NOTES = (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.XHDTYPE, tarfile.XGLTYPE, b"X")
_MOST_NOTE_BYTES = 2**20
_LZMA_STEP = 4096


class _TooLarge(Exception):
    pass


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It would read a long name of any length whole."""
        if self.type in _TAR_NOTES and self.size > _MOST_NOTE_BYTES:
            raise _TooLarge
        return super()._proc_member(archive)  # type: ignore[misc]


def members(file: File) -> Iterator[bytes]:
    """None if the file is no archive."""
    data, count, total = file.read(), 0, 0

    def admit(size: int) -> None:
        nonlocal count, total
        count, total = count + 1, total + size
        if count > MAX_MEMBERS or total > MAX_UNPACKED_BYTES or size > MAX_FILE_BYTES:
            raise _TooLarge

    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            if data.count(_ZIP_ENTRY) > 2 * MAX_MEMBERS:  # before its directory is read
                raise _TooLarge
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                for entry in archive.infolist():
                    admit(entry.file_size)
                yield from (_unzipped(archive, entry) for entry in archive.infolist())
        elif tar := _as_tar(data):
            with tar:
                for member in tar:
                    admit(member.size)
                    if member.isfile() and (inner := tar.extractfile(member)):
                        yield inner.read()
    except _TooLarge:
        sizes = f"{MAX_UNPACKED_BYTES // 2**30} GiB, or one of {MAX_FILE_BYTES // 2**20} MiB"
        cause = f"it holds more than {MAX_MEMBERS:,} files or {sizes}. Give only the scan."
        raise Rejected(file.name, "too-large", cause) from None
    except (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError, RuntimeError) as error:
        cause = "the archive is damaged, cut short or locked by a password. Make it again."
        raise Rejected(file.name, "unreadable-archive", cause) from error


def _as_tar(data: bytes) -> tarfile.TarFile | None:
    try:
        return tarfile.open(fileobj=io.BytesIO(data), tarinfo=_TarHeader)
    except tarfile.TarError:
        return None


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """No more than the size that it states. zipfile cuts what is over only after unpacking all that it has read."""
    if entry.compress_type == zipfile.ZIP_BZIP2:
        packed = copy.copy(entry)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, entry.compress_size
        del packed.CRC  # bzip2 has its own
        with archive.open(packed) as raw, bz2.open(raw) as content:
            return content.read(entry.file_size)
    with archive.open(entry) as member:
        step = _LZMA_STEP if entry.compress_type == zipfile.ZIP_LZMA else entry.file_size + 1
        return b"".join(iter(lambda: member.read(step), b""))
