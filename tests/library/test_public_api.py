import subprocess
import sys

import pytest

import overread


def test_every_public_name_resolves():
    assert all(getattr(overread, name).__doc__ for name in overread.__all__)
    assert not hasattr(overread, "fit_model")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("overread.modalities.face, overread.modalities.table", ["numpy"]),
        ("overread_cli.commands.read, overread_cli.commands.train", ["numpy", "sqlalchemy", "rich"]),
        ("overread_gateway.app", ["sklearn", "scipy", "cv2", "httpx"]),
        ("overread_classify.server", ["sklearn", "scipy", "cv2", "rq"]),
        ("overread_features.handler, overread.modalities.face.measurer", ["sklearn", "scipy"]),
    ],
)
def test_a_process_imports_only_what_it_runs(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not set(unwanted) & set(loaded)
