"""How files and folders become cases."""

import io
import os
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from pydicom import examples
from pydicom.uid import generate_uid

from overread.errors import Rejected, WrongCall
from overread.finding import find_files, without_suffix
from overread.gathering import described, find_cases, gather_files
from overread.modality import Modality

SINGLE = Modality("photos", (".png",), "", "")
SEVERAL = replace(SINGLE, several=True)
VOLUMES = Modality("volumes", (".nii", ".nii.gz", ".hdr"), "", "", (".img",), series=True, bids_suffix="T1w")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names, content="x"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def write_series(folder, study, series=None):
    image = examples.mr
    image.StudyInstanceUID, image.SeriesInstanceUID = study, series or generate_uid()
    Path(folder).mkdir(parents=True)
    for number in range(2):
        image.save_as(f"{folder}/IM{number}")


def names(case):
    return [file.name for file in case.files]


def test_a_patients_files_are_one_case_on_request():
    write("c/a/p1/1.png", "c/a/p1/2.png", "c/a/3.png", "c/a/4.png", "c/b/p1/5.png")
    cases = gather_files(["c"], SEVERAL, None, None, None, together=True).cases
    assert [(case.label, len(case.files)) for case in cases] == [("a", 1), ("a", 1), ("a", 2), ("b", 1)]
    assert len(gather_files(["c"], SEVERAL, None, None, None).cases) == 5
    with pytest.raises(WrongCall, match="each file is a case"):
        gather_files(["c"], SINGLE, None, None, None, together=True)


def test_named_files_and_each_folders_files_are_read_together():
    write("1.png", "2.png", "d/p1/3.png", "d/p1/4.png", "d/p2/5.png")
    found = list(find_cases(["1.png", "d", "2.png"], SEVERAL, together=True))
    assert {each.source: len(each.files) for each in found} == {"1.png": 2, "d/p1": 2, "d/p2": 1}


def test_a_table_may_name_a_cases_folder():
    write("d/p1/1.png", "d/p1/2.png")
    write("labels.csv", content="path,label\np1,a\n")
    [case] = gather_files(["d"], SEVERAL, "labels.csv", None, None).cases
    assert names(case) == ["d/p1/1.png", "d/p1/2.png"]


def test_a_listed_name_finds_its_file_however_its_accents_are_stored():
    write("d/Re\u0301sume\u0301.png")
    write("labels.csv", content="path,label\nR\u00e9sum\u00e9.png,a\n")
    [case] = gather_files(["d"], SINGLE, "labels.csv", None, None).cases
    assert case.files[0].read() == b"x"


@pytest.mark.parametrize("paths", [["a.img"], ["a.hdr"], ["a.hdr", "a.img"]])
def test_either_file_of_a_pair_names_the_case_once(paths):
    write("a.hdr", "a.img")
    assert [names(found) for found in find_files(paths, VOLUMES)] == [["a.hdr", "a.img"]]


def test_a_study_is_one_case_however_its_series_are_filed():
    write_series("c/ill/one/SE1", "1.1")
    write_series("c/ill/one/SE2", "1.1")
    write_series("c/well/two", "1.2", "1.2.1")
    write_series("c/well/copy", "1.2", "1.2.1")
    write("c/well/two/README.txt", "c/well/three.nii")
    cases = gather_files(["c"], VOLUMES, None, None, None).cases
    assert [(case.source, case.label) for case in cases] == [
        ("c/ill/one", "ill"), ("c/well/copy", "well"), ("c/well/three.nii", "well"), ("c/well/two", "well"),
    ]  # fmt: skip
    assert len(zipfile.ZipFile(io.BytesIO(cases[0].files[0].read())).namelist()) == 4


@pytest.fixture
def study():
    write("s/participants.tsv", content="participant_id\tGroup\tage\nsub-01\tAD\t71\n02\tCN\tn/a\nsub-03\tn/a\t5\n")
    write("s/sub-01/ses-1/anat/sub-01_ses-1_T1w.nii.gz", "s/sub-01/ses-2/anat/sub-01_ses-2_T1w.nii")
    write("s/sub-02/anat/sub-02_T1w.nii", "s/sub-02/anat/sub-02_T2w.nii", "s/sub-03/anat/sub-03_T1w.nii")
    write("s/derivatives/x/sub-01/anat/sub-01_T1w.nii")


def test_a_bids_folder_is_a_cohort(study):
    gathered = gather_files(["s"], VOLUMES, None, None, None)
    assert [(case.patient, case.label, dict(case.attributes)) for case in gathered.cases] == [
        ("sub-01", "AD", {"age": 71}), ("sub-01", "AD", {"age": 71}), ("sub-02", "CN", {"age": None}),
    ]  # fmt: skip
    assert gathered.unlabelled == 1
    with pytest.raises(Rejected, match="holds the labels"):
        gather_files(["s"], VOLUMES, None, "outcome", None)


def test_a_scan_in_a_bids_folder_brings_its_attributes(study):
    [found] = find_files(["s/sub-01/ses-2/anat/sub-01_ses-2_T1w.nii"], VOLUMES)
    assert described(found, VOLUMES, {"Age": "72"}).attributes == {"Group": "AD", "Age": "72"}


def test_a_folder_that_cannot_be_opened_is_named_and_the_rest_is_found(monkeypatch):
    write("d/1.png", "d/private/2.png", "d/$RECYCLE.BIN/3.png")

    def scandir(folder, scandir=os.scandir):  # a mode would not stop root
        if folder.endswith("private"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        found, closed = find_files(["d"], SINGLE)
    assert (found.source, str(closed)) == ("d/1.png", "d/private: the folder cannot be opened (Permission denied).")


def test_a_double_suffix_goes_whole():
    assert without_suffix(Path("d/a.1.NII.gz"), VOLUMES) == Path("d/a.1")
