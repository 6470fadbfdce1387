"""Attributes, rules, the checks that a volume is whole, and the transfer syntaxes that PACSes send."""

import io
import zipfile

import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid

from overread import Case, File, measure
from overread.dicom_images import read_dicom
from overread.dicom_series import OPEN_ENDED
from overread.errors import Rejected, WrongCall
from overread.modalities.brain.series import read_series
from overread.modalities.brain.template import template
from overread_client.dicom import DicomRule
from overread_gateway.dicom import headers, rules, volumes
from tests.brain_samples import head, write_series
from tests.dicom_samples import encoded, instance, photo, saved, slices, small_volume
from tests.pacs import tool
from tests.vessel_samples import fundus

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")


def header(**tags):
    (made := Dataset()).update(tags)
    return made


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PatientBirthDate": "19600301", "StudyDate": "20260228"}, {"age": 65, "date": "2026-02-28"}),
        ({"PatientBirthDate": "19600301", "StudyDate": "2026.03.01"}, {"age": 66, "date": "2026-03-01"}),
        ({"PatientAge": "042Y", "PatientBirthDate": "19000101", "PatientSex": "f"}, {"age": 42, "sex": "F"}),
        ({"PatientAge": "018M", "Modality": "OP", "ImageLaterality": "L"}, {"age": 1.5, "eye": "left"}),
        ({"PatientAge": "old", "StudyDate": "00000000", "Modality": "MR", "Laterality": "R"}, {}),
    ],
)
def test_attributes_are_those_that_the_header_states(tags, expected):
    assert headers.attributes(header(**tags)) == expected


@pytest.mark.parametrize(
    ("match", "unless", "objection"),
    [
        ({"series description": "*T1*|*bravo*", "0008,0060": "mr", "Caller": "PACS"}, {}, None),
        ({"ImageType": "PRIMARY", "SeriesDescription": "Sag t1 [?D]"}, {"ContrastBolusAgent": "?*"}, None),
        ({"SeriesDescription": "t1"}, {}, 'r needs SeriesDescription=t1, and it is "Sag t1 [3D]"'),
        ({"BodyPartExamined": "HEAD"}, {}, "r needs BodyPartExamined=HEAD, and it is empty"),
        ({"Modality": "MR"}, {"ImageType": "*\\M"}, 'r excludes ImageType=*\\M, and it is "ORIGINAL\\PRIMARY\\M"'),
    ],
)
def test_a_rule_matches_whole_values_and_says_why_not(match, unless, objection):
    match, unless = ({rules.as_spelt(tag): each for tag, each in side.items()} for side in (match, unless))
    image = header(Modality="MR", SeriesDescription="Sag t1 [3D]", ImageType=["ORIGINAL", "PRIMARY", "M"])
    assert rules.objection(DicomRule(name="r", model="m", match=match, unless=unless), image, "PACS") == objection


def test_a_misspelt_tag_is_refused():
    with pytest.raises(WrongCall, match="no DICOM tag"):
        rules.as_spelt("SeriesDescriptoin")


def missing(images):
    found = volumes.slices_of(images)
    return volumes.gaps(found) or volumes.shortfall([images[each.index] for each in found], images)


def test_any_missing_slice_but_the_last_shows_and_with_a_count_that_too():
    plain, counted = small_volume(), small_volume(ImagesInAcquisition=12)
    assert [bool(missing(plain[:n] + plain[n + 1 :])) for n in range(13)] == [True] * 11 + [False] * 2
    assert [bool(missing(counted[:n] + counted[n + 1 :])) for n in range(13)] == [True] * 12 + [False]
    assert missing(plain[::2]) is not None  # an interleaved half is evenly spaced


def test_strays_and_copies_are_no_part_of_the_volume():
    whole, turned = small_volume(), slices(np.ones((3, 16, 20), "u2"), np.eye(4)[[1, 0, 2, 3]])
    localiser = small_volume(20, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    given = [*turned, *localiser, instance(np.ones((16, 20), "u2")), *whole, *small_volume(5)]
    assert [given[each.index] for each in volumes.slices_of(given)] == whole
    assert missing(given) is None


def test_every_place_must_have_all_its_echoes():
    echoes = small_volume(EchoNumbers=1) + small_volume(EchoNumbers=2)
    assert (missing(echoes), missing(echoes[:-1])) == (None, "Some slices have more images than others.")


def test_a_series_that_may_lack_its_last_slices_is_rejected_if_they_cut_the_brain(tmp_path):
    whole = head()
    top = np.flatnonzero((template().tissues[1:].sum(axis=0) > 0.5).any(axis=(0, 1)))[-1]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.comment = OPEN_ENDED
        for path in write_series(tmp_path, whole.slicer[:, :, : top - 1]).iterdir():
            archive.write(path)
    with pytest.raises(Rejected, match="the brain runs past the edge"):
        measure("brain", Case("t1", [File("t1.zip", packed.getvalue())]))


LOSSLESS = {
    uid.ImplicitVRLittleEndian: ("dcmconv", "+ti"),
    uid.ExplicitVRBigEndian: ("dcmconv", "+tb"),
    uid.JPEGLosslessSV1: ("dcmcjpeg", "+e1"),
    uid.JPEGLossless: ("dcmcjpeg", "+el"),
    uid.JPEGLSLossless: ("dcmcjpls", "+el"),
    uid.RLELossless: ("dcmcrle",),
}


def converted(path, syntax, command):
    tool(*command, path, path)
    content = path.read_bytes()
    assert headers.admit(content).file_meta.TransferSyntaxUID == syntax
    return File(path.name, content)


@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda each: each.keyword)
def test_lossless_syntaxes_give_the_same_volume_and_the_same_photo(syntax, tmp_path):
    values = np.random.default_rng(0).integers(0, 900, (4, 16, 20), np.uint16)
    images, picture = slices(values, np.diag([6, 6, 6, 1])), np.asarray(fundus(side=128))
    [plain] = read_series([File("plain", encoded(each)) for each in images])
    *files, eye = (converted(path, syntax, LOSSLESS[syntax]) for path in saved(tmp_path, [*images, photo(picture)]))
    [volume] = read_series(files)
    assert np.array_equal(volume.values, plain.values)
    assert np.array_equal(read_dicom(eye).frames[0], picture)


@pytest.mark.parametrize(("syntax", "option"), [(uid.JPEGLosslessSV1, "+e1"), (uid.JPEGExtended12Bit, "+ee")])
def test_a_deep_cine_run_in_jpeg_is_decoded_as_dcmtk_decodes_it(syntax, option, tmp_path):
    run = 16 * np.stack([np.asarray(fundus(eye, 128))[..., 0] for eye in range(2)]).astype("u2")
    (deep := photo(run, Modality="XA")).update({"BitsStored": 12, "HighBit": 11})
    [path] = saved(tmp_path, [deep])
    file = converted(path, syntax, ("dcmcjpeg", option))
    tool("dcmdjpeg", path, path)
    assert dcmread(path).BitsStored == 12
    assert abs(read_dicom(file).frames.astype(int) - read_dicom(File.at(path)).frames).max() <= 1
