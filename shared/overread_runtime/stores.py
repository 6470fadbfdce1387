"""What a store of artifacts' bytes can do, and the one that is a folder. The other is in buckets.py."""

import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from overread_runtime.outages import NO_ROOM, DiskFull, Outage

CHUNK_BYTES = 2**20

_SYNCS_AT_ONCE = 8  # they share the disk's flushes, and each then takes a tenth of the time
STORE = "the artifact store"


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
            raise DiskFull(STORE)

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
            list(self._syncing.map(_sync, paths))
            for folder in {path.parent for path in paths}:
                sync_folder(folder)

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
        if error.errno in NO_ROOM:
            raise DiskFull(STORE) from error
        raise Outage(f"The artifact store cannot be written ({error.strerror}).") from error


def _sync(path: Path) -> None:
    with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:  # unless it was discarded again
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
