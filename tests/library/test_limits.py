"""Each reader is given a small file that would take gigabytes. It must be refused with little memory spent."""

import bz2
import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib

import nibabel as nib
import openpyxl
import pydicom
import pytest
from pydicom.dataset import FileMetaDataset
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, MRImageStorage

from overread import File
from overread.archives import members
from tests.cytology_samples import smear
from tests.samples import encoded

MIB = bytes(2**20)
READ_ALL = """
import json, sys
from pathlib import Path
import overread, overread.modality
from overread.tables.table import read_table

def peak_mib():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

for modality in ("face", "cytology", "brain", "vessels"):
    overread.modality.find_modality(modality).measurer
for modality, name in json.loads(sys.argv[1]):
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_mib()
    try:
        read_table(overread.File.at(name)) if modality == "table" else overread.measure(modality, name)
    except overread.Rejected as rejected:
        print(json.dumps([f"{modality} {name}", [rejected.code, peak_mib() - before]]))
"""


def deflated_zeros(mebibytes, start=b""):
    """Raw deflate. After a full flush each piece stands alone, so one can be repeated."""
    deflating = zlib.compressobj(wbits=-15)
    first, piece = (deflating.compress(each) + deflating.flush(zlib.Z_FULL_FLUSH) for each in (start, MIB))
    return first + piece * mebibytes + deflating.flush()


def gzipped_zeros(start):
    return gzip.compress(start) + gzip.compress(MIB) * 3000


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"x\x9c" + deflated_zeros(1200)) + chunk(b"IEND", b"")


def dicom(syntax=ExplicitVRLittleEndian, **tags):
    dataset, file = pydicom.Dataset(), io.BytesIO()
    dataset.update({"SOPClassUID": MRImageStorage, "SOPInstanceUID": "1.2", "Modality": "MR", **tags})
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def deflated_dicom():
    file = dicom(DeflatedExplicitVRLittleEndian)
    return file[: 144 + int.from_bytes(file[140:144], "little")] + deflated_zeros(3000)


def nifti(side, extension=b""):
    header = nib.Nifti1Header()
    header.set_data_shape((side,) * 3)
    header["vox_offset"] = 2**31 if extension else 352
    return gzipped_zeros(header.binaryblock + bytes([bool(extension), 0, 0, 0]) + extension)


def zipped(packed, method, stated):
    """One member that is packed already, and states any size."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a", packed)
    content = bytearray(file.getvalue())
    for start in (8, content.rindex(b"PK\1\2") + 10):
        struct.pack_into("<H", content, start, method)
        struct.pack_into("<I", content, start + 14, stated)
    return bytes(content)


def tarred(kind):
    header = tarfile.TarInfo("a")
    header.type, header.size = kind, 3000 * 2**20
    return gzipped_zeros(header.tobuf(tarfile.GNU_FORMAT))


def workbook(corner):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active[corner] = "x"
    book.save(file)
    return file.getvalue()


def bombs():
    """By the modality and the file's name: its content, and the code of its rejection."""
    huge = {"Rows": 60_000, "Columns": 60_000, "NumberOfFrames": 9, "SamplesPerPixel": 1, "BitsAllocated": 8}
    return {
        **{(each, "wide.png"): (png(20_000), "too-large") for each in ("face", "cytology", "vessels")},
        ("face", "wide.ppm"): (b"P6 60000 60000 255 ", "too-large"),
        ("vessels", "frames.dcm"): (dicom(**huge, PixelData=bytes(2)), "too-large"),
        ("brain", "frames.dcm"): (dicom(**huge, PixelData=bytes(2)), "too-large"),
        ("vessels", "deflated.dcm"): (deflated_dicom(), "too-large"),
        ("brain", "deflated.dcm"): (deflated_dicom(), "unreadable-scan"),
        ("brain", "voxels.nii.gz"): (nifti(900), "too-large"),
        ("brain", "extension.nii.gz"): (nifti(9, struct.pack("<ii", 2**31 - 16, 0)), "unreadable-scan"),
        ("brain", "honest.zip"): (zipped(deflated_zeros(3000), zipfile.ZIP_DEFLATED, 3000 * 2**20), "too-large"),
        ("brain", "lying.zip"): (zipped(deflated_zeros(3000), zipfile.ZIP_DEFLATED, 9), "unreadable-archive"),
        ("brain", "bzip2.zip"): (zipped(bz2.compress(MIB) * 3000, zipfile.ZIP_BZIP2, 9), "unreadable-scan"),
        ("brain", "member.tar.gz"): (tarred(tarfile.REGTYPE), "too-large"),
        ("brain", "name.tar.gz"): (tarred(tarfile.GNUTYPE_LONGNAME), "too-large"),
        ("cytology", "deep.png"): (encoded(smear(side=96)[0]), "wrong-annotations"),
        ("table", "corner.xlsx"): (workbook("XFD1048576"), "too-large"),
        ("table", "sparse.xlsx"): (workbook("XFD5000"), "too-large"),
        ("table", "rows.csv"): (b"a\n" * 6_000_000, "too-large"),
        ("table", "columns.csv"): (b"a," * 10_000_000, "too-large"),
        ("table", "ragged.csv"): (",".join(f"c{n}" for n in range(20_000)).encode() + b"\n1,2" * 5000, "too-large"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_every_bomb_is_refused_before_memory_is_spent(tmp_path):
    given = bombs()
    (tmp_path / "deep.geojson").write_text("[" * 1_000_000)
    for (_, name), (content, _) in given.items():
        (tmp_path / name).write_bytes(content)
    said = subprocess.check_output([sys.executable, "-c", READ_ALL, json.dumps(list(given))], cwd=tmp_path)
    found = dict(map(json.loads, said.splitlines()))
    assert {name: code for name, (code, _) in found.items()} == {
        " ".join(key): code for key, (_, code) in given.items()
    }
    assert {name: spent for name, (_, spent) in found.items() if spent > 150} == {}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_each_kind_of_zip_still_opens(method):
    contents, file = [b"", bytes(range(256)) * 100], io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for number, content in enumerate(contents):
            archive.writestr(str(number), content)
    assert list(members(File("a.zip", file.getvalue()))) == contents


def test_an_archive_cannot_write_outside_its_folder(tmp_path, monkeypatch):
    from overread.modalities.brain.series import read_series

    (scratch := tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    image, zip_file, tar_file = dicom(Rows=2), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zip_file, "w") as in_zip, tarfile.open(fileobj=tar_file, mode="w") as in_tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        in_tar.addfile(link)
        for name in ("../../out.dcm", str(tmp_path / "out.dcm"), "link/out.dcm"):
            in_zip.writestr(name, image)
            (member := tarfile.TarInfo(name)).size = len(image)
            in_tar.addfile(member, io.BytesIO(image))
    for archive in (zip_file, tar_file):
        for _ in read_series([File("scan", archive.getvalue())]):
            written = [path.relative_to(scratch) for path in tmp_path.rglob("*.dcm")]
        assert sorted(path.name for path in written) == ["0.dcm", "1.dcm", "2.dcm"]
