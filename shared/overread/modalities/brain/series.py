"""Turn DICOM files, loose or in an archive, into volumes with dcm2niix."""

import io
import lzma
import re
import subprocess
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import dcm2niix

from overread.cases import MAX_FILE_BYTES, File
from overread.dicom_series import Identity, identify
from overread.errors import Rejected
from overread.modalities.brain.volumes import Volume, load_volume

MAX_MEMBERS, MAX_UNPACKED_BYTES, MAX_SERIES_TRIED = 20_000, 2**31, 6

_CONVERTING_S = 120
_LIKELY = re.compile(r"t1|mp.?rage|spgr|bravo|tfe|tfl", re.IGNORECASE)
_UNLIKELY = re.compile(r"t2|flair|locali[sz]er|scout|survey|post|gad|gd|\+c", re.IGNORECASE)
_GAPS = ("Interslice distance varies", "Missing images")  # dcm2niix's words


def read_series(files: Sequence[File]) -> Iterator[Volume | Rejected]:
    """Each MR series as a volume, the likeliest T1 without contrast agent first."""
    name = files[0].name
    with TemporaryDirectory() as folder:
        found = _unpack(files, Path(folder))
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
                yield _convert(found[series], name)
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


def _unpack(files: Sequence[File], folder: Path) -> dict[Identity, Path]:
    """A folder for each series. Files get numbers for names, so an archive cannot choose where they go."""
    found: dict[Identity, Path] = {}
    for number, content in enumerate(content for file in files for content in _members(file)):
        if series := identify(io.BytesIO(content)):
            place = found.setdefault(series, folder / str(len(found)))
            place.mkdir(exist_ok=True)
            (place / f"{number}.dcm").write_bytes(content)
    return found


def _members(file: File) -> Iterator[bytes]:
    """The files in a zip or a tar, or else the file itself."""
    content, count, total = io.BytesIO(file.read()), 0, 0

    def admit(size: int) -> None:
        nonlocal count, total
        count, total = count + 1, total + size
        if count > MAX_MEMBERS or total > MAX_UNPACKED_BYTES or size > MAX_FILE_BYTES:
            cause = f"it holds more than {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // 2**30} GiB. Give only the T1."
            raise Rejected(file.name, "too-large", cause)

    try:
        if identify(content):
            yield content.getvalue()
        elif zipfile.is_zipfile(content):
            with zipfile.ZipFile(content) as archive:
                for entry in archive.infolist():
                    admit(entry.file_size)
                yield from map(archive.read, archive.infolist())
        elif content.seek(0) == 0 and tarfile.is_tarfile(content):
            with tarfile.open(fileobj=content) as tar:
                for member in tar:
                    admit(member.size)
                    if member.isfile() and (inner := tar.extractfile(member)):
                        yield inner.read()
    except (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError, RuntimeError) as error:
        cause = "the archive is damaged, cut short or locked by a password. Make it again."
        raise Rejected(file.name, "unreadable-archive", cause) from error
