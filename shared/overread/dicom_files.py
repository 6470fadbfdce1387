"""Parse a DICOM file, unless it would inflate beyond the limit on files."""

import zlib
from typing import Any, BinaryIO

import pydicom
from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import DeflatedExplicitVRLittleEndian

from overread.cases import MAX_FILE_BYTES

_STEP = 2**14  # which inflates to 16 MiB at most


class Inflated(ValueError):
    pass


def read_file(file: BinaryIO, force: bool = False, **reading: Any) -> pydicom.Dataset:
    """Keywords are those of `dcmread`, which inflates a deflated file whole, even to read one tag."""
    start = file.tell()
    read_preamble(file, force)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
        inflating, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflating.eof and (some := file.read(_STEP)):
            if (size := size + len(inflating.decompress(some))) > MAX_FILE_BYTES:
                raise Inflated(f"it inflates to more than {MAX_FILE_BYTES // 2**20} MiB. Export fewer frames.")
    file.seek(start)
    return pydicom.dcmread(file, force=force, **reading)
