"""The file: a tar of `backup.json`, then the tables' rows, then the artifacts, then `end.json`.

The end holds a SHA-256 of every member's name, size and bytes before it. Only one member is open at a time.
"""

import hashlib
import io
import lzma
import tarfile
import time
import zlib
from collections.abc import Iterator
from datetime import datetime
from typing import IO, BinaryIO, cast

from pydantic import BaseModel, ValidationError

from overread.errors import OverreadError
from overread.results import NOTICE
from overread_runtime.stores import CHUNK_BYTES

FORMAT = 1

_HEADER, _END = "backup.json", "end.json"
_MOST_JSON_BYTES = 2**26


class Header(BaseModel):
    format: int = FORMAT
    notice: str = NOTICE
    release: str
    revision: int
    created: datetime
    installation: str | None  # none if the record is older than erasures, and has no cohort
    ledgers: list[str]  # the folders to which its later erasures are meant to be written


class End(BaseModel):
    rows: dict[str, int]
    files: int
    missing: list[str]  # artifacts that were absent or damaged in the store
    sha256: str = ""


class DamagedBackup(OverreadError):
    code = "damaged-backup"


class _Hashed:
    """A member's bytes, which count towards the checksum as they are read."""

    def __init__(self, digest: "hashlib._Hash", name: str, size: int, content: IO[bytes]) -> None:
        self._digest, self._content = digest, content
        digest.update(f"{name}\n{size}\n".encode(errors="replace"))

    def read(self, size: int = -1) -> bytes:
        self._digest.update(chunk := self._content.read(size))
        return chunk


class Writer:
    def __init__(self, file: IO[bytes], header: Header) -> None:
        self._tar, self._digest = tarfile.TarFile.open(fileobj=file, mode="w|"), hashlib.sha256()
        self.add_bytes(_HEADER, header.model_dump_json(indent=1).encode())

    def add(self, name: str, content: IO[bytes], size: int) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = size, 0o600, int(time.time())
        self._tar.addfile(member, _Hashed(self._digest, name, size, content))
        self._tar.members.clear()  # type: ignore[attr-defined]  # it would remember every one

    def add_bytes(self, name: str, content: bytes) -> None:
        self.add(name, io.BytesIO(content), len(content))

    def close(self, end: End) -> None:
        end.sha256 = self._digest.hexdigest()
        self.add_bytes(_END, end.model_dump_json(indent=1).encode())
        self._tar.close()


class Reader:
    """`header` is there once `members` has given its first, and `end` once the checksum has been found right."""

    header: Header
    end: End

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def check(self) -> None:
        for _ in self.members():
            pass

    def members(self) -> Iterator[tuple[str, BinaryIO, int]]:
        """Each one's name, bytes and size."""
        self._file.seek(0)
        digest, has_begun = hashlib.sha256(), False
        try:
            with tarfile.open(fileobj=self._file, mode="r:*") as tar:
                while (member := tar.next()) and member.isfile() and has_begun != (member.name == _HEADER):
                    tar.members.clear()  # type: ignore[attr-defined]
                    raw = cast(IO[bytes], tar.extractfile(member))
                    if member.name == _END:
                        self.end = End.model_validate_json(raw.read(_MOST_JSON_BYTES))
                        if self.end.sha256 == digest.hexdigest():
                            return
                        break
                    content = _Hashed(digest, member.name, member.size, raw)
                    if has_begun:
                        yield member.name, cast(BinaryIO, content), member.size
                    else:
                        self.header, has_begun = self._header(content.read(_MOST_JSON_BYTES)), True
                    while content.read(CHUNK_BYTES):
                        pass
        except (tarfile.TarError, ValidationError, EOFError, zlib.error, lzma.LZMAError):
            pass
        fault = "is cut short or damaged: its checksum is not right" if has_begun else "is not a backup of Overread"
        raise DamagedBackup(f"{self._name} {fault}. Nothing was changed.")

    def _header(self, content: bytes) -> Header:
        header = Header.model_validate_json(content)
        if header.format > FORMAT:
            raise OverreadError(f"{self._name} was written by Overread {header.release}. Upgrade this one first.")
        return header
