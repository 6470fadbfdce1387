"""The brain modality on real scans. benchmarks/brain_accuracy.py has the figures of the whole test split."""

import shutil

import nibabel as nib
import pytest

import overread
from benchmarks.brain_accuracy import figures
from tests.brain_samples import grey_map, opened, region


def test_masks_tissues_and_registration_on_unseen_scans(shown, data):
    found = figures(data / "brain/ixi_t1_2mm", "test", 5)
    assert shown(found["grey and white matter in the mask"]) >= 0.98
    assert shown(found["mask outside the cranium"]) <= 0.03
    assert shown(found["grey Dice"]) >= 0.82
    assert shown(found["white Dice"]) >= 0.88
    assert shown(found["overlap, elastic"]) >= 0.63


def test_other_scanners_pass_and_the_t2_is_rejected(embedded, data, tmp_path):
    folders = [data / "brain" / name for name in ("dicom_t1", "not_t1", "t1_other")]
    results = {
        each["source"].rpartition("/")[2]: each
        for each in embedded.json("measure", "brain", *folders, "--out", tmp_path, status=1)
    }
    faults = {name: each["problem"]["type"].rpartition(":")[2] for name, each in results.items() if each["problem"]}
    assert (len(results), faults) == (6, {"t2_thick_oblique.nii.gz": "not-t1", "mne_sample_aseg_3mm.mgz": "no-brain"})
    whole, stripped = (results[f"mne_sample_{name}.mgz"] for name in ("T1_3mm", "brain_1mm"))
    assert whole["measurements"]["brain_ml"] == pytest.approx(stripped["measurements"]["brain_ml"], rel=0.06)
    fine = overread.measure("brain", data / "brain/t1_other/oasis1_0019_T1w.nii.gz", {"voxel_mm": 1})
    grey_ml = opened(fine.pictures["grey_matter.nii.gz"]).get_fdata().sum() / 1000
    assert grey_ml == pytest.approx(fine.scalars["grey_matter_ml"], rel=0.02)
    mask, scan = nib.load(stripped["artifacts"]["brain_mask"]), nib.load(stripped["source"])
    assert (mask.shape, mask.affine) == (scan.shape, pytest.approx(scan.affine, abs=1e-3))


def test_a_bids_folder_trains_and_reads_through_the_services(embedded, tmp_path):
    rows = ["participant_id\tdiagnosis\tage"]
    for number in range(12):
        (anat := tmp_path / f"study/sub-{number}/anat").mkdir(parents=True)
        nib.save(grey_map(number, region("left_putamen") * (number % 2), 0.6), anat / f"sub-{number}_T1w.nii")
        rows.append(f"sub-{number}\t{['well', 'ill'][number % 2]}\t{50 + number // 2}")
    (tmp_path / "study/participants.tsv").write_text("\n".join(rows))
    options = ("--set", "regress=age", "--set", "smoothing=8", "--repeats", "1")
    [model] = embedded.json("train", "brain", tmp_path / "study", "--name", "bids", *options)
    assert (model["cases"], model["classes"]) == (12, ["ill", "well"])

    alone = shutil.copy(anat / "sub-11_T1w.nii", tmp_path)
    in_place, refused = embedded.json("read", "bids", anat, alone, status=1)
    assert (in_place["candidates"][0]["label"], "'age'" in refused["problem"]["detail"]) == ("ill", True)
    [local] = embedded.json("read", "bids", alone, "--attribute", "age=55", "--local", "--evidence", tmp_path)
    assert local["candidates"] == in_place["candidates"]
    assert (tmp_path / f"{local['id']}.regions.csv").read_text().splitlines()[1].startswith("left putamen")
    assert nib.load(tmp_path / f"{local['id']}.evidence.nii.gz").get_fdata().sum() > 0
