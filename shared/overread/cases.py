"""One patient's input, before anything is computed from it."""

import io
import os
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from overread.errors import Rejected

E = TypeVar("E")
T = TypeVar("T")
Value = float | str | None

MAX_FILE_BYTES = 512 * 2**20


@dataclass(frozen=True)
class File:
    """A named file, on disk or already in memory, or many files on disk that read as one zip."""

    name: str
    content: Path | bytes | tuple[Path, ...]

    @classmethod
    def at(cls, path: str | Path) -> "File":
        return cls(os.fsencode(path).decode(errors="replace"), Path(path))

    @classmethod
    def bundle(cls, folder: str, members: Iterable[str]) -> "File":
        return cls(cls.at(folder).name, tuple(map(Path, members)))

    @property
    def paths(self) -> tuple[Path, ...]:
        if isinstance(self.content, bytes):
            return ()
        return (self.content,) if isinstance(self.content, Path) else self.content

    def read(self) -> bytes:
        data = self.content
        if not isinstance(data, bytes):
            try:
                if sum(path.stat().st_size for path in self.paths) > MAX_FILE_BYTES:
                    cause = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB. Split or shrink it."
                    raise Rejected(self.name, "too-large", cause)
                data = data.read_bytes() if isinstance(data, Path) else _zipped(data)
            except OSError as error:
                cause = f"the file cannot be opened ({error.strerror})."
                raise Rejected(self.name, "unreadable-file", cause) from error
        if not data:
            raise Rejected(self.name, "empty-file", "the file is empty. Save or copy it again.")
        return data


def _zipped(paths: Iterable[Path]) -> bytes:
    """With no names or dates, so that the same files always give the same bytes."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for number, path in enumerate(paths):
            files.writestr(zipfile.ZipInfo(str(number)), path.read_bytes())
    return archive.getvalue()


class Row(Mapping[str, Value]):
    """A row in a third of a dict's memory: rows share their names, and plain numbers are packed."""

    __slots__ = ("_places", "_values")

    def __init__(self, names: tuple[str, ...], values: Sequence[Any]) -> None:
        self._places = _places(names)
        try:
            self._values: Sequence[Value] = array("d", values)
        except TypeError:
            self._values = values

    def __getitem__(self, name: str) -> Value:
        return self._values[self._places[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return repr(dict(self))


def as_dict(row: Mapping[str, Value]) -> dict[str, Value]:
    """A new dict, without a call for each cell."""
    return dict(zip(row._places, row._values, strict=True)) if type(row) is Row else dict(row)


@lru_cache(maxsize=64)
def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


@dataclass(frozen=True, slots=True)
class Case:
    """Either `files` (images, volumes) or `measurements` (a row of `table`), and what is known of them."""

    source: str
    files: Sequence[File] = ()
    measurements: Mapping[str, Value] = field(default_factory=dict)
    label: str | None = None
    patient: str | None = None
    attributes: Mapping[str, Value] = field(default_factory=dict)
    table: str | None = None
    order: str | None = None

    def rejection(self, code: str, cause: str) -> Rejected:
        if self.table is None:
            return Rejected(self.source, code, cause)
        return Rejected(self.table, code, f"row {self.source}: {cause}", self.source)


def sift(entries: Iterable[E | Rejected], work: Callable[[E], T]) -> tuple[list[T], dict[int, Rejected]]:
    """The results of the entries that `work` accepts, and by their place the rejections of all others."""
    results, rejected = [], {}
    for place, entry in enumerate(entries):
        try:
            if isinstance(entry, Rejected):
                raise entry
            results.append(work(entry))
        except Rejected as error:
            rejected[place] = error.with_traceback(None)
    return results, rejected
