"""Find a modality's files among files and folders."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from overread import bids
from overread.cases import File
from overread.errors import Rejected

# What file systems, file managers and office programs leave behind.
_CLUTTER = (".", "~$", "__MACOSX", "lost+found", "System Volume Information", "$RECYCLE.BIN")


class FileRules(Protocol):
    """How files form cases: a modality, or the gateway's description of one."""

    @property
    def suffixes(self) -> tuple[str, ...]: ...

    @property
    def companions(self) -> tuple[str, ...]: ...

    @property
    def several(self) -> bool: ...

    @property
    def series(self) -> bool: ...

    @property
    def bids_suffix(self) -> str | None: ...


@dataclass(frozen=True)
class Found:
    """A case's files, each followed by its companions, and its place under the folder that was given."""

    source: str
    files: list[File]
    relative: Path

    @property
    def file(self) -> File:
        return self.files[0]


def find_files(paths: Iterable[str | Path], rules: FileRules) -> Iterator[Found | Rejected]:
    """Each named file, and each file or DICOM study of the modality under a named folder, in order."""
    named = [str(path) for path in paths]
    listed = set(named)
    for path in named:
        if Path(path).is_dir():
            yield from _in_folder(path, rules)
        elif (main := _main_file(path, rules)) == path or main not in listed:  # a shell's * lists companions too
            yield _found(main, Path(Path(main).name), rules)


def find_listed(path: str, rules: FileRules) -> list[File]:
    """The files of the one case that a table names by its file or by its folder."""
    if Path(path).is_dir() and (rules.series or rules.several):
        found = [each for each in _in_folder(path, rules) if isinstance(each, Found)]
        if len(found) == 1 or (found and rules.several):
            return [file for each in found for file in each.files]
    return _found(_main_file(path, rules), Path(), rules).files


def without_suffix(path: Path, rules: FileRules) -> Path:
    """`a.nii.gz` loses both its endings."""
    length = max((len(suffix) for suffix in rules.suffixes if path.name.lower().endswith(suffix)), default=0)
    return path.with_name(path.name[:-length] or path.stem)


def _in_folder(folder: str, rules: FileRules) -> Sequence[Found | Rejected]:
    closed: list[Rejected] = []
    if rules.bids_suffix and bids.is_data_set(Path(folder)):
        names = bids.scans(folder, rules.bids_suffix)
    else:
        names = list(_walk(folder, frozenset(), closed))
    plain = [name for name in names if name.lower().endswith(rules.suffixes) and not name.endswith(rules.companions)]
    found = [_found(name, Path(name).relative_to(folder), rules) for name in plain]
    others = set(names).difference(plain)
    for place, members in _studies(others, folder) if rules.series and others else ():
        file = File.bundle(place, members)
        found.append(Found(file.name, [file], Path(place).relative_to(folder)))
    found.sort(key=lambda each: each.relative.parts)
    empty = Rejected(folder, "empty-folder", f"the folder holds no {', '.join(rules.suffixes)} file.")
    return [*found, *closed] if found or closed else [empty]


def _found(name: str, relative: Path, rules: FileRules) -> Found:
    beside = (name.removesuffix(Path(name).suffix) + ending for ending in rules.companions)
    files = [File.at(name), *(File.at(other) for other in beside if Path(other).is_file())]
    return Found(files[0].name, files, relative)


def _main_file(name: str, rules: FileRules) -> str:
    """The file that a companion belongs to, such as `a.hdr` for `a.img`. Any other file is its own."""
    stems = (name.removesuffix(ending) for ending in rules.companions if name.endswith(ending))
    candidates = (stem + spelt for stem in stems for suffix in rules.suffixes for spelt in (suffix, suffix.upper()))
    return next((other for other in candidates if Path(other).is_file()), name)


def _walk(folder: str, above: frozenset[Path], closed: list[Rejected]) -> Iterator[str]:
    """Folders that cannot be listed are added to `closed`."""
    real = Path(folder).resolve()
    if real in above:  # a link back to a parent
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        closed.append(Rejected(folder, "unreadable-file", f"the folder cannot be opened ({error.strerror})."))
        return
    for entry in entries:
        if not entry.name.startswith(_CLUTTER):
            yield from _walk(entry.path, above | {real}, closed) if entry.is_dir() else [entry.path]


def _studies(names: Iterable[str], top: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder of DICOM images with those images. Neighbours that hold different series of one study are one."""
    from overread.dicom_series import identify  # pydicom takes a while to import

    folders = defaultdict(list)
    for name in sorted(names):
        folders[os.path.dirname(name)].append(name)  # noqa: PTH120  (the path stays as typed)
    studies: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for folder, members in folders.items():
        if uids := next(filter(None, map(identify, members)), None):
            parent = folder if Path(folder) == Path(top) else os.path.dirname(folder)  # noqa: PTH120
            studies[parent, uids.study].append((folder, uids.series))
    parents = [parent for parent, _ in studies]
    for (parent, study), parts in studies.items():
        if study and 1 < len(parts) == len({series for _, series in parts}):
            place = parent if parents.count(parent) == 1 else parts[0][0]
            yield place, [name for folder, _ in parts for name in folders[folder]]
        else:
            yield from ((folder, folders[folder]) for folder, _ in parts)
