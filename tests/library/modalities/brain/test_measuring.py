"""From a scan's file to its volumes and maps."""

import io
import shutil
import tarfile
import zipfile

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import overread
from overread import Case, File, Rejected
from overread.modalities.brain import series, volumes
from overread.modalities.brain.grids import MNI, WORK
from overread.modalities.brain.template import template
from tests.brain_samples import FLAIR, T2, grey_map, head, opened, region, write_series

TOTALS = ("intracranial_ml", "grey_matter_ml", "white_matter_ml")


def measure(image, **options):
    return overread.measure("brain", Case("a", [File("a.nii", image.to_bytes())]), options)


def totals(measured):
    return [measured.scalars[name] for name in TOTALS]


def left_to_right(measured):
    return measured.scalars["left_thalamus_ml"] / measured.scalars["right_thalamus_ml"]


@pytest.fixture(scope="module")
def scan():
    """Its left thalamus has mostly wasted away."""
    return head(lost=0.8 * region("left_thalamus"))


@pytest.fixture(scope="module")
def measured(scan):
    return measure(scan)


def test_the_volumes_are_those_that_were_drawn(measured):
    fluid, grey, white = template().tissues.sum(axis=(1, 2, 3)) * WORK.voxel_ml * 0.9**3
    assert measured.scalars["intracranial_ml"] == pytest.approx(fluid + grey + white, rel=0.03)
    assert measured.scalars["brain_ml"] == pytest.approx(grey + white, rel=0.05)
    assert left_to_right(measured) < 0.8


def test_modulation_keeps_the_amount_of_tissue(measured):
    grey = opened(measured.pictures["grey_matter.nii.gz"])
    np.testing.assert_array_equal(grey.affine, MNI[2].affine)
    assert grey.get_fdata().sum() * 0.008 == pytest.approx(measured.scalars["grey_matter_ml"], rel=0.02)


def test_the_same_scan_gives_the_same_bytes(scan, measured):
    again = measure(scan)
    assert (again.scalars, again.pictures) == (measured.scalars, measured.pictures)


def test_axis_order_tilt_and_origin_change_nothing(scan, measured):
    order = [[2, -1], [0, 1], [1, 1]]  # a mirror image on disk
    turned, tilt = scan.as_reoriented(order), np.eye(4)
    tilt[:3] = np.column_stack([Rotation.from_euler("xz", [100, 25], degrees=True).as_matrix(), [900, -400, 70]])
    moved = measure(nib.Nifti1Image(np.asarray(turned.dataobj), tilt @ turned.affine))
    assert totals(moved) == pytest.approx(totals(measured), rel=0.005)
    assert left_to_right(moved) == pytest.approx(left_to_right(measured), rel=0.03)
    tissues, expected = (opened(each.pictures["tissues.nii.gz"]) for each in (moved, measured))
    np.testing.assert_allclose(tissues.affine, tilt @ turned.affine, atol=1e-3)
    assert np.mean(tissues.get_fdata() == expected.as_reoriented(order).get_fdata()) > 0.99


@pytest.mark.parametrize("name", ["a.mgz", "a.img", "A.NII.GZ"])
def test_every_format_gives_the_same_volume(scan, tmp_path, name):
    kind = {"a.mgz": nib.MGHImage, "a.img": nib.Spm2AnalyzeImage}.get(name, nib.Nifti1Image)
    nib.save(kind(np.asarray(scan.dataobj), scan.affine), tmp_path / name.lower())
    (tmp_path / name.lower()).rename(tmp_path / name)
    files = [File.at(path) for path in sorted(tmp_path.iterdir())]
    found, expected = volumes.read_volume(files), volumes.read_volume([File("a.nii", scan.to_bytes())])
    np.testing.assert_array_equal(found.values, expected.values)
    np.testing.assert_allclose(found.grid.affine, expected.grid.affine, atol=1e-4)


def test_the_t1_is_found_among_other_series_and_left_stays_left(scan, measured, tmp_path):
    write_series(tmp_path / "study", head(T2), "a_t1_by_mistake")
    write_series(tmp_path / "study", scan, "unnamed")
    (tmp_path / "study" / "viewer.exe").write_bytes(b"MZ")
    found = overread.measure("brain", tmp_path / "study")
    assert totals(found) == pytest.approx(totals(measured), rel=0.005)
    assert left_to_right(found) == pytest.approx(left_to_right(measured), rel=0.03)


def test_a_map_in_mni152_is_taken_as_it_is():
    image = grey_map(0)
    found = measure(image, voxel_mm=1)
    assert found.scalars["grey_matter_ml"] == pytest.approx(image.get_fdata().sum() * 0.008, rel=1e-3)
    assert found.scalars["white_matter_ml"] is None
    assert "white_matter_ml" in found.missing
    assert opened(found.pictures["grey_matter.nii.gz"]).shape == MNI[1].shape


def changed(image, change, scale=1):
    return nib.Nifti1Image(np.float32(change(image.get_fdata())), np.diag([scale] * 3 + [1]) @ image.affine)


def disagreeing():
    image = head()
    image.set_qform(np.diag([-1, 1, 1, 1]) @ image.affine, 1)
    return image


NOISE = np.random.default_rng(0).random(WORK.shape)
BAD = {
    "T2": (lambda: head(T2), "not-t1"),
    "FLAIR": (lambda: head(FLAIR), "not-t1"),
    "CT": (lambda: changed(head(), lambda v: np.where(v > 60, 35, -1000)), "not-t1"),
    "cut short": (lambda: head().slicer[:, :, 22:], "part-of-a-head"),
    "no crown": (lambda: head().slicer[:, :, :73], "part-of-a-head"),
    "half erased": (lambda: changed(head(), lambda v: v * (np.arange(88) < 55)[:, None, None]), "part-of-a-head"),
    "a slab": (lambda: head().slicer[:, :, 30:50], "part-of-a-head"),
    "a hole": (lambda: changed(head(), lambda v: np.where(_ball(), 90, v)), "failed-registration"),
    "thick slices": (lambda: head().slicer[:, :, ::3], "too-coarse"),
    "noise": (lambda: changed(head(), lambda v: NOISE), "no-brain"),
    "blank": (lambda: changed(head(), lambda v: 0 * v), "no-brain"),
    "in cm": (lambda: changed(head(), lambda v: v, 0.1), "wrong-size"),
    "4D": (lambda: changed(head(), lambda v: np.stack([v, v], -1)), "not-t1"),
    "two sides": (disagreeing, "left-right-unclear"),
    "white map": (lambda: nib.Nifti1Image(template().tissues[2], WORK.affine), "not-grey-matter"),
}


def _ball():
    return np.linalg.norm(WORK.points() - (35, -10, 25), axis=1).reshape(WORK.shape) < 38


@pytest.mark.parametrize("name", BAD)
def test_a_scan_that_cannot_be_trusted_is_rejected_with_its_reason(name):
    make, code = BAD[name]
    with pytest.raises(Rejected) as rejected:
        measure(make())
    assert rejected.value.code == code


def test_a_huge_header_is_refused_before_its_voxels_are_read():
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    header["vox_offset"] = 352
    with pytest.raises(Rejected, match="Resample"):
        volumes.read_volume([File("a.nii", header.binaryblock + bytes(4))])


def test_half_of_an_analyze_pair_is_named():
    with pytest.raises(Rejected, match=r"both its \.hdr and its \.img"):
        volumes.read_volume([File("a.hdr", b"x")])


@pytest.fixture(scope="module")
def small_series(tmp_path_factory):
    return write_series(tmp_path_factory.mktemp("series"), head().slicer[::8, ::8, ::8])


def fault(path):
    with pytest.raises(Rejected) as rejected:
        overread.measure("brain", path)
    return rejected.value.code


def test_faults_of_a_series_are_named(small_series, tmp_path):
    small = head().slicer[::8, ::8, ::8]
    assert fault(write_series(tmp_path / "ct", small, modality="CT")) == "not-t1"
    shutil.copytree(small_series, tmp_path / "two")
    assert fault(write_series(tmp_path / "two", small, "other", patient="p2")) == "several-patients"
    shutil.copytree(small_series, tmp_path / "gap")
    (tmp_path / "gap" / "t1_mprage005").unlink()
    assert fault(tmp_path / "gap") == "missing-slices"


def test_an_archive_cannot_write_where_it_likes_nor_grow_without_bound(small_series, tmp_path, monkeypatch):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for path in small_series.iterdir():
            tar.add(path, f"{'../' * 12}{tmp_path}/{path.name}")
    [volume] = series.read_series([File("a.tgz", content.getvalue())])
    assert (sorted(volume.grid.shape), list(tmp_path.iterdir())) == ([11, 11, 13], [])
    with pytest.raises(Rejected, match="cut short"):
        list(series.read_series([File("a.tgz", content.getvalue()[:-1500])]))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2000))
    monkeypatch.setattr("overread.archives.MAX_UNPACKED_BYTES", 1000)
    assert fault(tmp_path / "a.zip") == "too-large"
