import subprocess
import sys


def test_loading_onnx_runtime_leaves_no_id_and_no_events_to_upload(tmp_path):
    env = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", "import overread.networks"], env=env, check=True, timeout=100)
    assert list(tmp_path.iterdir()) == []
