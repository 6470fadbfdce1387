"""Where artifacts' bytes live: a folder, or a bucket of MinIO or any S3 server."""

import errno
import logging
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from overread.errors import OverreadError, WrongCall
from overread_runtime.outages import DiskFull, Outage

CHUNK_BYTES = 2**20

_SYNCS_AT_ONCE = 8  # they share the disk's flushes, and each then takes a tenth of the time
_STORE = "the artifact store"
_BUCKET_FULL = ("StorageFull", "QuotaExceeded")  # how the codes of MinIO and Ceph end


class Listed(NamedTuple):
    location: str
    size: int
    modified: float


class Store(Protocol):
    """One that cannot be reached, or is full, raises an `Outage`."""

    def put(self, location: str, content: BinaryIO, size: int) -> None:
        """Return only once the bytes are durable, unless this is in a `batch`."""

    def batch(self) -> AbstractContextManager[None]:
        """What this thread puts meanwhile need only be durable once the outermost such block has ended."""

    def require_room(self) -> None:
        """Raise `DiskFull` if what is left must be kept for the work that has been accepted."""

    def stream(self, location: str) -> Iterator[bytes]:
        """Unchecked: see `artifacts.stream`. Raises `FileNotFoundError` if nothing is there."""

    def delete(self, location: str) -> None: ...

    def purge(self, locations: Iterable[str]) -> None:
        """Delete, and leave no earlier version behind."""

    def listing(self, prefix: str = "") -> Iterator[Listed]:
        """Also what has only earlier versions left. A location may come more than once."""

    def is_up(self) -> bool: ...


class FolderStore:
    """Uploads leave `reserve` bytes of the disk to the workers, and those leave a quarter of it to SQLite."""

    def __init__(self, root: Path, reserve: int = 0) -> None:
        root.mkdir(mode=0o700, exist_ok=True)
        self._root, self._reserve = root, min(reserve, shutil.disk_usage(root).total // 10)
        self._batch, self._syncing = threading.local(), ThreadPoolExecutor(_SYNCS_AT_ONCE)

    def _path(self, location: str) -> Path:
        return self._root.joinpath(location[:2], location)

    def _require_root(self) -> None:
        if not self._root.is_dir():
            raise Outage("The folder of the artifact store is not there. Mount it again.")

    def _require(self, size: int) -> None:
        self._require_root()
        if shutil.disk_usage(self._root).free < size:
            raise DiskFull(_STORE)

    def require_room(self) -> None:
        self._require(self._reserve)

    def put(self, location: str, content: BinaryIO, size: int) -> None:
        path = self._path(location)
        self._require(size + self._reserve // 4)
        with self.batch(), _removed_on_error([path]):
            if not path.parent.is_dir():
                path.parent.mkdir(exist_ok=True)
                sync_folder(self._root)
            with path.open("xb") as file:
                shutil.copyfileobj(content, file, CHUNK_BYTES)
            self._batch.paths.append(path)

    @contextmanager
    def batch(self) -> Iterator[None]:
        if hasattr(self._batch, "paths"):
            yield
            return
        paths = self._batch.paths = list[Path]()
        try:
            yield
        finally:
            del self._batch.paths
        with _removed_on_error(paths):
            list(self._syncing.map(_sync_with_its_name, paths))

    def stream(self, location: str) -> Iterator[bytes]:
        self._require_root()
        with self._path(location).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def delete(self, location: str) -> None:
        self._path(location).unlink(missing_ok=True)

    def purge(self, locations: Iterable[str]) -> None:
        self._require_root()
        for location in locations:
            self.delete(location)

    def listing(self, prefix: str = "") -> Iterator[Listed]:
        self._require_root()
        for path in self._root.glob(f"{prefix[:2]:?<2}/{prefix}*"):
            with suppress(FileNotFoundError):
                facts = path.stat()
                yield Listed(path.name, facts.st_size, facts.st_mtime)

    def is_up(self) -> bool:
        return os.access(self._root, os.W_OK)


@contextmanager
def _removed_on_error(paths: Iterable[Path]) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise
    except OSError as error:
        for path in paths:
            with suppress(OSError):
                path.unlink()
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(_STORE) from error
        raise Outage(f"The artifact store cannot be written ({error.strerror}).") from error


def _sync_with_its_name(path: Path) -> None:
    with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:  # unless it was discarded again
        os.fsync(file.fileno())
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class BucketStore:
    """`url` is http(s)://ACCESS_KEY:SECRET_KEY@host:port/bucket. The bucket is made if need be."""

    def __init__(self, url: str) -> None:
        import certifi
        from minio import Minio, S3Error  # only this store pays for the import
        from urllib3 import PoolManager, Retry, Timeout
        from urllib3.exceptions import HTTPError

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
        from minio import S3Error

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
    from minio.error import MinioException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (MinioException, HTTPError) as error:
        code = getattr(error, "code", None) or "no answer"
        if code == "NoSuchKey":
            raise FileNotFoundError(errno.ENOENT, "The bucket has no such object") from error
        if code.endswith(_BUCKET_FULL):
            raise DiskFull(_STORE) from error
        raise Outage(f"The artifact store cannot be used ({code}). Try again.") from error
