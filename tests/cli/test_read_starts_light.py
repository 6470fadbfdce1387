import pytest

from tests.samples import clinic
from tests.stacks import Home

SCIENCE = {"numpy", "scipy", "sklearn", "pandas", "cv2", "PIL", "skimage", "onnxruntime", "nibabel", "pydicom"}
SERVICES = {"sqlalchemy", "redis", "grpc", "fastapi", "overread_runtime"}


@pytest.mark.parametrize("modality", ["table", "face"])
def test_reading_through_a_running_gateway_imports_no_science(embedded, faces, tmp_path, modality):
    clinic(30).to_csv(table := tmp_path / "labs.csv", index=False)
    cohort, case = (table, table) if modality == "table" else (faces, faces / "p01/01.jpg")
    embedded.run("train", modality, cohort, "--name", f"light {modality}", "--classifier", "knn")
    log = Home(embedded.path, PYTHONPROFILEIMPORTTIME="1").run("read", f"light {modality}", case).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "httpx" in imported
    assert not imported & (SCIENCE | SERVICES)
