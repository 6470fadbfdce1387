"""Where artifacts' bytes live: a folder, or a bucket of MinIO or any S3 server."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Protocol
from urllib.parse import unquote, urlsplit

from overread.errors import OverreadError, WrongCall

CHUNK_BYTES = 2**20


class Store(Protocol):
    def put(self, location: str, content: BinaryIO, size: int) -> None:
        """Return only once the bytes are durable."""

    def stream(self, location: str) -> Iterator[bytes]: ...

    def delete(self, location: str) -> None: ...

    def is_up(self) -> bool: ...


class FolderStore:
    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, exist_ok=True)
        self._root = root

    def _path(self, location: str) -> Path:
        return self._root / location[:2] / location

    def put(self, location: str, content: BinaryIO, size: int) -> None:
        path = self._path(location)
        if not path.parent.is_dir():
            path.parent.mkdir(exist_ok=True)
            _sync_folder(self._root)
        with path.open("xb") as file:
            shutil.copyfileobj(content, file, CHUNK_BYTES)
            file.flush()
            os.fsync(file.fileno())
        _sync_folder(path.parent)

    def stream(self, location: str) -> Iterator[bytes]:
        with self._path(location).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def delete(self, location: str) -> None:
        self._path(location).unlink(missing_ok=True)

    def is_up(self) -> bool:
        return os.access(self._root, os.W_OK)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class BucketStore:
    """`url` is http(s)://ACCESS_KEY:SECRET_KEY@host:port/bucket. The bucket is made if need be."""

    def __init__(self, url: str) -> None:
        from minio import Minio, S3Error  # only this store pays for the import
        from urllib3.exceptions import HTTPError

        parts = urlsplit(url)
        self._bucket = parts.path.strip("/") or "overread"
        if parts.scheme not in ("http", "https") or not (parts.username and parts.password):
            raise WrongCall("OVERREAD_S3_URL must look like https://ACCESS_KEY:SECRET_KEY@host:port/bucket.")
        self._minio = Minio(
            endpoint=parts.netloc.rpartition("@")[2],
            access_key=unquote(parts.username),
            secret_key=unquote(parts.password),
            secure=parts.scheme == "https",
        )
        try:
            if not self.is_up():
                self._minio.make_bucket(bucket_name=self._bucket)
        except (S3Error, HTTPError) as error:
            code = getattr(error, "code", "no answer")
            if code != "BucketAlreadyOwnedByYou":  # another service was quicker
                raise OverreadError(f"The bucket at OVERREAD_S3_URL cannot be opened ({code}).") from error

    def put(self, location: str, content: BinaryIO, size: int) -> None:
        self._minio.put_object(bucket_name=self._bucket, object_name=location, data=content, length=size)

    def stream(self, location: str) -> Iterator[bytes]:
        response = self._minio.get_object(bucket_name=self._bucket, object_name=location)
        try:
            yield from response.stream(CHUNK_BYTES)
        finally:
            response.close()
            response.release_conn()

    def delete(self, location: str) -> None:
        self._minio.remove_object(bucket_name=self._bucket, object_name=location)

    def is_up(self) -> bool:
        return self._minio.bucket_exists(bucket_name=self._bucket)
