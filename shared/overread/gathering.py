"""Find the cases among files and folders."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from overread.cases import Case, File
from overread.errors import Rejected
from overread.modality import Modality
from overread.tables.rows import LABEL_COLUMN, find_id, find_patient, labelled_rows, rows_to_read
from overread.tables.table import read_table

_CLUTTER = (".", "~$", "__MACOSX")  # what file managers and office programs leave behind


@dataclass
class Gathered:
    """Labelled cases, the inputs that could not become one, and how many had no label."""

    cases: list[Case] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    unlabelled: int = 0
    id_column: str | None = None

    def add(self, entries: Iterable[Case | Rejected]) -> None:
        for entry in entries:
            if isinstance(entry, Rejected):
                self.rejected.append(entry)
            elif entry.label is None:
                self.unlabelled += 1
            else:
                self.cases.append(entry)


class FileRules(Protocol):
    """How files form cases: a modality, or the gateway's description of one."""

    @property
    def suffixes(self) -> tuple[str, ...]: ...

    @property
    def companions(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Found:
    """A file followed by its companions, and its place under the folder that was given."""

    files: list[File]
    relative: Path

    @property
    def file(self) -> File:
        return self.files[0]


def find_files(paths: Iterable[str | Path], rules: FileRules) -> Iterator[Found | Rejected]:
    """Each named file, and each file of the modality under a named folder, in order."""
    for path in map(str, paths):
        if not Path(path).is_dir():
            if not path.endswith(rules.companions):  # a shell's * lists those too
                yield Found(_with_companions(path, rules), Path(Path(path).name))
            continue
        names = [name for name in _walk(path, frozenset()) if name.lower().endswith(rules.suffixes)]
        names = [name for name in names if not name.endswith(rules.companions)]
        yield from (Found(_with_companions(name, rules), Path(name).relative_to(path)) for name in names)
        if not names:
            yield Rejected(path, "empty-folder", f"the folder holds no {', '.join(rules.suffixes)} file.")


def _with_companions(name: str, rules: FileRules) -> list[File]:
    beside = (name.removesuffix(Path(name).suffix) + ending for ending in rules.companions)
    return [File.at(name), *(File.at(other) for other in beside if Path(other).is_file())]


def _walk(folder: str, above: frozenset[Path]) -> Iterator[str]:
    real = Path(folder).resolve()
    if real in above:  # a link back to a parent
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.name.startswith(_CLUTTER):
            yield from _walk(entry.path, above | {real}) if entry.is_dir() else [entry.path]


def gather_tables(files: Iterable[File | Rejected], label: str | None, id_column: str | None) -> Gathered:
    gathered = Gathered()
    for file in files:
        try:
            if isinstance(file, Rejected):
                raise file
            rows = labelled_rows(file, label, id_column)
        except Rejected as rejected:
            gathered.add([rejected])
        else:
            gathered.add(rows.entries)
            gathered.id_column = gathered.id_column or rows.id_column
    return gathered


def find_tables(paths: Iterable[str | Path], rules: FileRules) -> list[File | Rejected]:
    return [found if isinstance(found, Rejected) else found.file for found in find_files(paths, rules)]


def gather_files(
    paths: Iterable[str | Path],
    rules: FileRules,
    labels: str | Path | None,
    label: str | None,
    id_column: str | None,
) -> Gathered:
    """The files that the table `labels` lists, or without one, a folder for each class."""
    gathered = Gathered()
    if labels is not None:
        gathered.add(_listed([str(path) for path in paths], rules, File.at(labels), label, id_column))
        return gathered
    for path in paths:
        files = list(find_files([path], rules))
        has_classes = any(isinstance(found, Found) and len(found.relative.parts) > 1 for found in files)
        gathered.add(found if isinstance(found, Rejected) else _by_folder(found, has_classes) for found in files)
    return gathered


def _by_folder(found: Found, has_classes: bool) -> Case:
    """`cohort/class/a.png`, `cohort/class/patient/a.png`, or `class/a.png` when the class is what was named."""
    folders = found.relative.parts[:-1] if has_classes else (Path(found.file.name).absolute().parent.name,)
    patient = "/".join(folders[:2]) if len(folders) > 1 else None
    return Case(found.file.name, found.files, label=folders[0] if folders else None, patient=patient)


def _listed(
    folders: list[str], rules: FileRules, listing: File, label: str | None, id_column: str | None
) -> Iterator[Case | Rejected]:
    table = read_table(listing)
    path_column, label_column = table.require("path"), table.require(label or LABEL_COLUMN)
    patient = table.require(id_column) if id_column else find_patient(table) or find_id(table)
    attributes = table.values(name for name in table.columns if name not in (path_column, label_column))
    rows = zip(table.texts(path_column), table.texts(label_column), table.texts(patient), strict=True)
    for index, (path, its_label, its_patient) in enumerate(rows):
        if index in table.faults or path is None:
            yield Rejected(table.name, "broken-row", f"row {index + 1} {table.faults.get(index, 'has no path.')}")
            continue
        places = [os.path.join(folder, path.replace("\\", "/")) for folder in folders]  # noqa: PTH118
        name = next((place for place in places if Path(place).exists()), places[0])
        known = {column: values[index] for column, values in attributes.items()}
        yield Case(name, _with_companions(name, rules), label=its_label, patient=its_patient, attributes=known)


def cases_to_read(modality: Modality, path: str | Path, id_column: str | None) -> Iterator[Case | Rejected]:
    """Each file under a path as a case, or each row of each table."""
    for found in find_files([path], modality):
        if isinstance(found, Rejected):
            yield found
        elif modality.takes_rows:
            yield from rows_to_read(found.file, id_column)
        else:
            yield Case(found.file.name, found.files)
