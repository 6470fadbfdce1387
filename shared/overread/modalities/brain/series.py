"""Turn DICOM files, loose or in an archive, into volumes with dcm2niix."""

import io
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import dcm2niix

from overread.archives import members
from overread.cases import File
from overread.dicom_series import OPEN_ENDED, Identity, describe, identify
from overread.errors import Rejected
from overread.modalities.brain.volumes import MAX_VOXELS, Volume, load_volume

MAX_SERIES_TRIED = 6

_MOST_VOXELS = 4 * MAX_VOXELS  # a series may hold several echoes
_CONVERTING_S = 120
_LIKELY = re.compile(r"t1|mp.?rage|spgr|bravo|tfe|tfl", re.IGNORECASE)
_UNLIKELY = re.compile(r"t2|flair|locali[sz]er|scout|survey|post|gad|gd|\+c", re.IGNORECASE)
_GAPS = ("Interslice distance varies", "Missing images")  # dcm2niix's words


def read_series(files: Sequence[File]) -> Iterator[Volume | Rejected]:
    """Each MR series as a volume, the likeliest T1 without contrast agent first."""
    name = files[0].name
    is_open_ended = name.endswith(".zip") and files[0].read().endswith(OPEN_ENDED)
    with TemporaryDirectory() as folder:
        found, voxels = _unpack(files, Path(folder))
        if not found:
            cause = "it is no NIfTI, Analyze or MGZ scan, and holds no DICOM image. Give one of those."
            raise Rejected(name, "unreadable-scan", cause)
        if (patients := len({each.patient for each in found})) > 1:
            raise Rejected(name, "several-patients", f"it holds scans of {patients} patients. Give each on its own.")
        scans = [each for each in found if each.modality == "MR"]
        if not scans:
            kinds = " and ".join(sorted({each.modality[:16] or "unnamed" for each in found}))
            raise Rejected(name, "not-t1", f"it holds only {kinds} images. Give a T1-weighted MRI.")

        def promise(series: Identity) -> tuple[bool, bool, int]:
            size = sum(path.stat().st_size for path in found[series].iterdir())
            return bool(_UNLIKELY.search(series.description)), not _LIKELY.search(series.description), -size

        for series in sorted(scans, key=promise)[:MAX_SERIES_TRIED]:
            try:
                if voxels[series] > _MOST_VOXELS:
                    raise Rejected(name, "too-large", f"its series has over {_MOST_VOXELS:,} voxels. Give one T1.")
                yield replace(_convert(found[series], name), is_open_ended=is_open_ended)
            except Rejected as rejected:
                yield rejected


def _convert(folder: Path, name: str) -> Volume:
    settings = ["-g", "i", "-b", "n", "-z", "n", "-f", "scan", "-o", str(folder), str(folder)]
    try:
        said = subprocess.run([dcm2niix.bin, *settings], capture_output=True, timeout=_CONVERTING_S).stdout
    except subprocess.TimeoutExpired:
        said = b""
    if any(words.encode() in said for words in _GAPS):
        raise Rejected(name, "missing-slices", "slices are missing from the series. Export all of it again.")
    # A series with several echoes or a phase image gives several files, and the first is the one wanted.
    made = sorted(folder.glob("*.nii"), key=lambda path: (-path.stat().st_size, len(path.name), path.name))
    if not made:
        raise Rejected(name, "unreadable-scan", "its DICOM series cannot be made into a volume. Export it again.")
    return load_volume(made[0], name)


def _unpack(files: Sequence[File], folder: Path) -> tuple[dict[Identity, Path], Counter[Identity]]:
    """Each series' folder and voxels. Files get numbers for names, so an archive cannot choose where they go."""
    found, voxels = dict[Identity, Path](), Counter[Identity]()
    for number, content in enumerate(content for file in files for content in _contents(file)):
        if described := describe(io.BytesIO(content)):
            series, its_voxels = described
            voxels[series] += its_voxels
            place = found.setdefault(series, folder / str(len(found)))
            place.mkdir(exist_ok=True)
            (place / f"{number}.dcm").write_bytes(content)
    return found, voxels


def _contents(file: File) -> Iterable[bytes]:
    content = file.read()
    return [content] if identify(io.BytesIO(content)) else members(File(file.name, content))
