"""Read a volume from NIfTI, Analyze or MGZ, and write one as NIfTI."""

import gzip
import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nibabel as nib
import numpy as np

from overread.arrays import Array
from overread.cases import File
from overread.errors import Rejected
from overread.modalities.brain import BRAIN, VOLUME_SUFFIXES
from overread.modalities.brain.grids import Grid

MAX_VOXELS = 512**3
EXTENT_MM = (90, 1000)

_MM_IN = {"meter": 1000, "micron": 0.001}
_UNPACKED = {".nii.gz": ".nii", ".mgz": ".mgh"}
_HEADER_BYTES, _MAT_BYTES = 32 * 2**20, 2**16  # with all extensions; SPM's one matrix, which may be compressed
_REVERSE = np.eye(4)[:, [2, 1, 0, 3]]


@dataclass(frozen=True)
class Volume:
    """Its axes are in the reverse of the file's order, which is how they lie in memory."""

    name: str
    values: Array
    grid: Grid
    is_open_ended: bool = False  # its last slices may not have arrived

    def rejection(self, code: str, cause: str) -> Rejected:
        return Rejected(self.name, code, cause)

    def like(self, values: Array) -> bytes:
        """Other values on the same voxels, as a NIfTI file with the axes of the original."""
        return nifti(values.T, Grid(values.T.shape, self.grid.affine @ _REVERSE), "scanner")


def nifti(values: Array, grid: Grid, space: str = "mni") -> bytes:
    """Compressed. Fractions are stored as scaled 16-bit integers, and the same values give the same bytes."""
    step = 1.0
    if values.dtype.kind == "f":
        step = float(abs(values).max()) / 2**12 or 1.0
        values = np.rint(values / step).astype(np.int16)
    image: Any = nib.Nifti1Image(values, grid.affine)
    image.set_sform(grid.affine, space)
    image.set_qform(grid.affine, space)
    image.header.set_xyzt_units("mm")
    image.header.set_slope_inter(step, 0)
    return gzip.compress(image.to_bytes(), 1, mtime=0)


def read_volume(files: Sequence[File]) -> Volume:
    """One file, or a header with its image and SPM's `.mat`."""
    name, known = files[0].name, (*VOLUME_SUFFIXES, *BRAIN.companions)
    endings = [next((each for each in known if file.name.lower().endswith(each)), "") for file in files]
    mains = [ending for ending in endings if ending in VOLUME_SUFFIXES]
    if (".hdr" in endings) != (".img" in endings) and set(mains) <= {".hdr"}:
        raise Rejected(name, "incomplete-pair", "an Analyze scan needs both its .hdr and its .img file.")
    if len(mains) != 1:
        raise Rejected(name, "several-scans", "a case is one scan. Send each on its own.")
    with TemporaryDirectory() as folder:
        for file, ending in zip(files, endings, strict=True):
            content, path = file.read(), Path(folder, f"scan{_UNPACKED.get(ending, ending)}")
            if ending == ".mat" and len(content) > _MAT_BYTES:
                raise Rejected(file.name, "too-large", "it is too large to be SPM's matrix of the scan. Leave it out.")
            if ending in _UNPACKED:
                _inflate(content, path, name)
            else:
                path.write_bytes(content)
        return load_volume(Path(folder, f"scan{_UNPACKED.get(mains[0], mains[0])}"), name)


def _inflate(content: bytes, path: Path, name: str) -> None:
    """No more than a header and its voxels. nibabel would inflate extensions of any length."""
    with gzip.open(io.BytesIO(content)) as packed, path.open("wb") as file:

        def copy(size: int) -> bool:
            """True if there may be more."""
            while size > 0:
                with _reading(name):
                    some = packed.read(min(size, 2**20))
                if not file.write(some):
                    return False
                size -= len(some)
            file.flush()
            return True

        if copy(_HEADER_BYTES):
            with _reading(name):
                image: Any = nib.load(path, mmap=False)
            copy(math.prod(_checked_shape(image.shape, name)) * image.get_data_dtype().itemsize)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Rejected:
        raise
    except Exception as error:  # nibabel raises many kinds on a damaged file
        cause = "it is not a NIfTI, Analyze or MGZ scan, or it is damaged or cut short. Export or copy it again."
        raise Rejected(name, "unreadable-scan", cause) from error


def load_volume(path: Path, name: str) -> Volume:
    with _reading(name):
        image: Any = nib.load(path, mmap=False)
        shape, affine = _checked_shape(image.shape, name), _affine(image, name)
        values = np.ascontiguousarray(image.get_fdata(dtype=np.float32).reshape(shape, order="F").T)
    values[~np.isfinite(values)] = 0
    grid = Grid(values.shape, affine @ _REVERSE)
    if not EXTENT_MM[0] < (width := (grid.voxel_mm * grid.shape).max()) < EXTENT_MM[1]:
        raise Rejected(name, "wrong-size", f"it would be {width:.3g} mm wide. Check the header's voxel size.")
    return Volume(name, values, grid)


def _checked_shape(shape: tuple[int, ...], name: str) -> tuple[int, ...]:
    if len(shape) < 3 or min(shape[:3]) < 2:
        raise Rejected(name, "part-of-a-head", "it is a single slice. Give the whole 3D scan.")
    if (count := np.prod(shape[3:], dtype=int)) != 1:
        raise Rejected(name, "not-t1", f"it holds {count} volumes, like a functional or diffusion scan. Give one T1.")
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        raise Rejected(name, "too-large", f"it has more than {MAX_VOXELS:,} voxels. Resample it to 1 mm.")
    return tuple(map(int, shape[:3]))


def _affine(image: Any, name: str) -> Array:
    affine = np.array(image.affine, float)
    if isinstance(image.header, nib.Nifti1Header):
        forms = (image.header.get_sform(coded=True)[0], image.header.get_qform(coded=True)[0])
        if len({np.linalg.det(form) > 0 for form in forms if form is not None}) > 1:
            raise Rejected(name, "left-right-unclear", "its qform and sform disagree on which side is left. Mend one.")
        affine[:3] *= _MM_IN.get(image.header.get_xyzt_units()[0], 1)
    if not (np.isfinite(affine).all() and abs(np.linalg.det(affine)) > 1e-12):
        raise Rejected(name, "no-voxel-size", "its header gives no usable voxel size. Export it again.")
    return affine
