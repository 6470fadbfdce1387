"""Artifacts' bytes in a bucket of MinIO or any S3 server."""

import errno
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

import certifi
from minio import Minio, S3Error
from minio.error import MinioException
from urllib3 import PoolManager, Retry, Timeout
from urllib3.exceptions import HTTPError

from overread.errors import OverreadError, WrongCall
from overread_runtime.outages import DiskFull, Outage
from overread_runtime.stores import CHUNK_BYTES, STORE, Listed

_BUCKET_FULL = ("StorageFull", "QuotaExceeded")  # how the codes of MinIO and Ceph end


class BucketStore:
    """`url` is http(s)://ACCESS_KEY:SECRET_KEY@host:port/bucket. The bucket is made if need be."""

    def __init__(self, url: str) -> None:
        logging.getLogger("urllib3").setLevel(logging.ERROR)  # an outage is logged by whoever meets it
        parts = urlsplit(url)
        self._bucket = parts.path.strip("/") or "overread"
        if parts.scheme not in ("http", "https") or not (parts.username and parts.password):
            raise WrongCall("OVERREAD_S3_URL must look like https://ACCESS_KEY:SECRET_KEY@host:port/bucket.")
        self._minio = Minio(
            endpoint=parts.netloc.rpartition("@")[2],
            access_key=unquote(parts.username),
            secret_key=unquote(parts.password),
            secure=parts.scheme == "https",
            # The client's own would wait five minutes, six times over, for a host that is cut off.
            http_client=PoolManager(
                timeout=Timeout(connect=5, read=15),
                retries=Retry(total=1, status_forcelist=[500, 502, 503, 504]),
                maxsize=40,
                ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
            ),
        )
        try:
            if not self.is_up():
                self._minio.make_bucket(bucket_name=self._bucket)
        except (S3Error, HTTPError) as error:
            code = getattr(error, "code", "no answer")
            if code != "BucketAlreadyOwnedByYou":  # another service was quicker
                raise OverreadError(f"The bucket at OVERREAD_S3_URL cannot be opened ({code}).") from error

    def require_room(self) -> None:
        """The server keeps a reserve of its own."""

    def batch(self) -> AbstractContextManager[None]:
        return nullcontext()

    def put(self, location: str, content: BinaryIO, size: int) -> None:
        with _bucket_errors():
            self._minio.put_object(bucket_name=self._bucket, object_name=location, data=content, length=size)

    def stream(self, location: str) -> Iterator[bytes]:
        with _bucket_errors():
            response = self._minio.get_object(bucket_name=self._bucket, object_name=location)
            try:
                yield from response.stream(CHUNK_BYTES)
            finally:
                response.close()
                response.release_conn()

    def delete(self, location: str) -> None:
        with _bucket_errors():
            self._minio.remove_object(bucket_name=self._bucket, object_name=location)

    def purge(self, locations: Iterable[str]) -> None:
        with _bucket_errors():
            versioned = self._has_versions()
            for location in locations:
                for version in self._versions(location) if versioned else [None]:
                    self._minio.remove_object(bucket_name=self._bucket, object_name=location, version_id=version)

    def listing(self, prefix: str = "") -> Iterator[Listed]:
        with _bucket_errors():
            versioned = self._has_versions()
            for each in self._minio.list_objects(bucket_name=self._bucket, prefix=prefix, include_version=versioned):
                if each.object_name and each.last_modified and not each.is_delete_marker:
                    yield Listed(each.object_name, each.size or 0, each.last_modified.timestamp())

    def _versions(self, location: str) -> list[str | None]:
        found = self._minio.list_objects(bucket_name=self._bucket, prefix=location, include_version=True)
        return [each.version_id or "null" for each in found if each.object_name == location]

    def _has_versions(self) -> bool:
        try:
            return self._minio.get_bucket_versioning(bucket_name=self._bucket).status in ("Enabled", "Suspended")
        except S3Error as error:
            if error.code in ("NotImplemented", "AccessDenied"):
                return False
            raise

    def is_up(self) -> bool:
        return self._minio.bucket_exists(bucket_name=self._bucket)


@contextmanager
def _bucket_errors() -> Iterator[None]:
    try:
        yield
    except (MinioException, HTTPError) as error:
        code = getattr(error, "code", None) or "no answer"
        if code == "NoSuchKey":
            raise FileNotFoundError(errno.ENOENT, "The bucket has no such object") from error
        if code.endswith(_BUCKET_FULL):
            raise DiskFull(STORE) from error
        raise Outage(f"The artifact store cannot be used ({code}). Try again.") from error
