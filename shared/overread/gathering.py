"""Make cases of files and tables, with their labels and attributes."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

from overread import bids
from overread.cases import Case, File, Value
from overread.errors import Rejected, WrongCall
from overread.finding import FileRules, Found, find_files, find_listed
from overread.modality import Modality
from overread.tables.names import match_names
from overread.tables.rows import LABEL_COLUMN, NAME_THE_LABELS, find_id, find_patient, labelled_rows, rows_to_read
from overread.tables.table import read_table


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
    together: bool = False,
) -> Gathered:
    """The files that the table `labels` lists, or without one, a BIDS data set or a folder for each class.

    With `together`, a patient's files of one class are one case.
    """
    gathered = Gathered()
    if labels is not None:
        gathered.add(_listed([str(path) for path in paths], rules, File.at(labels), label, id_column))
    for path in paths if labels is None else ():
        files = list(find_files([path], rules))
        if rules.bids_suffix and bids.is_data_set(Path(path)):
            gathered.add(_by_participant(files, Path(path), label))
            continue
        has_classes = any(isinstance(found, Found) and len(found.relative.parts) > 1 for found in files)
        gathered.add(found if isinstance(found, Rejected) else _by_folder(found, has_classes) for found in files)
    if together:
        _require_several(rules)
        alike = defaultdict(list)
        for number, case in enumerate(gathered.cases):
            alike[case.patient or number, case.label].append(case)
        gathered.cases = [replace(some[0], files=[f for case in some for f in case.files]) for some in alike.values()]
    return gathered


def _require_several(rules: FileRules) -> None:
    if not rules.several:
        raise WrongCall("Files cannot be taken together in this modality: each file is a case of its own.")


def _by_participant(files: Sequence[Found | Rejected], folder: Path, label: str | None) -> Iterator[Case | Rejected]:
    table = read_table(File.at(folder / bids.PARTICIPANTS))
    usual = next(filter(None, map(table.find, bids.LABEL_NAMES)), LABEL_COLUMN)
    column = table.require(label or usual, NAME_THE_LABELS)
    labels = dict(zip(bids.ids(table), table.texts(column), strict=True))
    for found in files:
        if isinstance(found, Found) and (person := bids.participant(found.source)):
            known = {name: value for name, value in person[1].items() if name != column}
            yield Case(found.source, found.files, label=labels.get(person[0]), patient=person[0], attributes=known)
        elif isinstance(found, Rejected):
            yield found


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
        spellings = (path, normalize("NFC", path), normalize("NFD", path))  # macOS stores accents apart
        places = [os.path.join(folder, each.replace("\\", "/")) for each in spellings for folder in folders]  # noqa: PTH118
        name = next((place for place in places if Path(place).exists()), places[0])
        known = {column: values[index] for column, values in attributes.items()}
        yield Case(name, find_listed(name, rules), label=its_label, patient=its_patient, attributes=known)


def find_cases(paths: Sequence[str | Path], rules: FileRules, together: bool = False) -> Iterator[Found | Rejected]:
    """Each file as a case. With `together`, the files that are named are one case, and so are each folder's."""
    if not together:
        yield from find_files(paths, rules)
        return
    _require_several(rules)
    folders: dict[str | None, list[Found]] = defaultdict(list)
    named = [path for path in paths if not Path(path).is_dir()]
    for some in filter(None, [named, *([path] for path in paths if Path(path).is_dir())]):
        for found in find_files(some, rules):
            if isinstance(found, Rejected):
                yield found
            else:
                folders[None if some is named else os.path.dirname(found.source)].append(found)  # noqa: PTH120
    for folder, members in folders.items():
        files = [file for found in members for file in found.files]
        yield Found(folder or members[0].source, files, members[0].relative)


def described(found: Found, rules: FileRules, attributes: Mapping[str, Value]) -> Case:
    """A case to read, with the attributes given and those that its BIDS data set has besides."""
    _, known = (bids.participant(found.source) if rules.bids_suffix else None) or (None, {})
    replaced = match_names(attributes, list(known))
    kept = {name: value for name, value in known.items() if name not in replaced}
    return Case(found.source, found.files, attributes={**kept, **attributes})


def cases_to_read(modality: Modality, path: str | Path, id_column: str | None) -> Iterator[Case | Rejected]:
    """Each file under a path as a case, or each row of each table."""
    for found in find_files([path], modality):
        if isinstance(found, Rejected):
            yield found
        elif modality.takes_rows:
            yield from rows_to_read(found.file, id_column)
        else:
            yield described(found, modality, {})
