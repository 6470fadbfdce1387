"""The cases that a folder would give. The commands' own rules run on a skeleton of it, made of empty files."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from overread.cases import Case, File
from overread.errors import Rejected, WrongCall
from overread.finding import Found, find_files
from overread.gathering import described, gather_files
from overread.modality import Modality, find_modality
from overread.tables.table import read_table
from overread_client.previews import FolderPreview, Listing, PlannedCase

_DEEPEST, _PATH_BYTES, _NAME_BYTES = 32, 2048, 255


def preview_folder(listing: Listing) -> FolderPreview:
    modality = find_modality(listing.modality)
    if modality.takes_rows:
        raise WrongCall(f"The modality {modality.name} takes tables. Send one to /v1/previews/table.")
    if listing.labels is not None and listing.labels not in listing.contents:
        raise WrongCall("`labels` must name one of the `contents`.")
    with TemporaryDirectory(prefix="overread-") as folder:
        _lay_out(Path(folder), listing)

        def relative(path: str | Path) -> str:
            return str(path).replace(f"{folder}/", "").replace(folder, "the folder")

        def as_sent(rejected: Rejected) -> Rejected:
            return Rejected(relative(rejected.file), rejected.code, relative(rejected.cause), relative(rejected.source))

        try:
            entries, unlabelled = _gathered(Path(folder), modality, listing)
        except Rejected as rejected:
            raise as_sent(rejected) from None
        preview = FolderPreview(cases=[], unlabelled=unlabelled, rejected=[])
        for entry in entries:
            if isinstance(entry, Rejected):
                preview.rejected.append(as_sent(entry).reading)
            elif entry.label == Path(folder).name:  # loose files, with no folder to name their class
                preview.unlabelled += 1
            elif not all(os.path.isfile(path) for file in entry.files for path in file.paths):  # noqa: PTH113
                preview.rejected.append(as_sent(entry.rejection("no-file", "it is listed, but not there.")).reading)
            else:
                files = [[relative(path) for path in file.paths] for file in entry.files]
                about = {"label": entry.label, "patient": entry.patient, "attributes": dict(entry.attributes)}
                preview.cases.append(PlannedCase(source=relative(entry.source), files=files, **about))
        return preview


def _gathered(folder: Path, modality: Modality, listing: Listing) -> tuple[list[Case | Rejected], int]:
    if not listing.labelled:
        found = find_files([folder], modality)
        return [described(each, modality, {}) if isinstance(each, Found) else each for each in found], 0
    labels = None if listing.labels is None else folder / listing.labels
    if labels:
        table = read_table(File.at(labels))
        _require_inside(path.replace("\\", "/") for path in table.texts(table.require("path")) if path)
    start = labels.parent if labels else folder
    gathered = gather_files([start], modality, labels, listing.label, listing.id_column, listing.together)
    return [*gathered.cases, *gathered.rejected], gathered.unlabelled


def _require_inside(paths: Iterable[str]) -> None:
    """Nothing that a caller names may lead out of the skeleton, to the gateway's own files."""
    for path in paths:
        parts = PurePosixPath(path).parts
        sizes = [len(part.encode(errors="replace")) for part in parts]
        too_long = len(parts) > _DEEPEST or sum(sizes) > _PATH_BYTES or max(sizes, default=0) > _NAME_BYTES
        if path.startswith("/") or ".." in parts or "\0" in path or too_long:
            raise WrongCall(f"{path[:200]!r} is not a path within the folder. Give paths such as benign/a.png.")


def _lay_out(folder: Path, listing: Listing) -> None:
    paths = list(dict.fromkeys([*listing.paths, *listing.contents]))
    _require_inside(paths)
    for path in paths:
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(listing.contents.get(path, b""))
        except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            raise WrongCall(f"{path!r} is both a file and a folder.") from error
