import json
import subprocess
import sys

import pytest

from tests.stacks import Home

CARELESS = """
import logging, sys, threading, warnings
from overread_runtime import tracing
tracing.start("features")
secret = "P-" + str(1042)
with tracing.step("measure", job="0af3"):
    logging.getLogger("pydicom").warning(f"Invalid value {secret}")
    warnings.warn(secret)
    try:
        int(secret)
    except ValueError:
        logging.getLogger("overread_features.handler").exception("It broke off.")
thread = threading.Thread(target=int, args=[secret])
thread.start(), thread.join()
assert not [name for name in sys.modules if name.startswith("opentelemetry")]
raise KeyError(secret)
"""


def logged(tmp_path, *arguments, **settings):
    env = Home(tmp_path, **settings).env
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, timeout=100)
    assert done.returncode == 1
    return done.stderr


def test_logs_are_json_with_ids_and_without_what_code_may_quote(tmp_path):
    (tmp_path / "careless.py").write_text(CARELESS)
    text = logged(tmp_path, tmp_path / "careless.py", OVERREAD_LOG_LEVEL="info")
    assert "P-1042" not in text
    lines = [json.loads(line) for line in text.splitlines()]
    assert [(line["level"], line.get("job"), line.get("error")) for line in lines] == [
        ("warning", "0af3", None),
        ("warning", "0af3", None),
        ("error", "0af3", "ValueError"),
        ("info", "0af3", None),
        ("error", None, "ValueError"),
        ("critical", None, "KeyError"),
    ]
    assert "int(secret)" in lines[2]["stack"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"OVERREAD_WORKER_START_S": "hush"}, "OVERREAD_WORKER_START_S: Input should be a valid number"),
        ({"OVERREAD_ALWAYS_ON": '["features"]'}, "OVERREAD_ALWAYS_ON.0: Input should be 'preprocess-quick'"),
        ({"OVERREAD_S3_URL": "s3://hush"}, "OVERREAD_S3_URL must look like"),
    ],
)
def test_a_service_that_cannot_start_says_why(tmp_path, settings, cause):
    text = logged(tmp_path, "-m", "overread_classify", **settings)
    assert cause in json.loads(text)["message"]
    assert "hush" not in text
