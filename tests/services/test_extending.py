"""The guide's example modality, installed as a package. And a classify of its own for one kind."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import grpc
import numpy as np
import pytest
from pydicom import examples
from pydicom.waveforms import multiplex_array

from overread_runtime.packing import pack_matrix
from overread_runtime.stubs.classify_pb2 import AnswerRequest
from overread_runtime.stubs.classify_pb2_grpc import ClassifyStub
from tests.stacks import BIN, Home, running_stack

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/library.md").read_text().partition("## Add a modality")[2]
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With the package, and the outputs of the guide's commands."""
    folder = tmp_path_factory.mktemp("ecg")
    site = {"PYTHONPATH": str(folder / "site")}
    install, simulate, *commands = (shlex.split(line, comments=True) for line in BLOCKS[0][1].splitlines())
    into = ["--quiet", "--no-deps", "--python", sys.executable, "--target", folder / "site"]
    subprocess.run([BIN / "uv", *install, *into], cwd=ROOT, check=True)
    with pytest.MonkeyPatch.context() as patch, running_stack(folder, "embedded", **site) as stack:
        patch.chdir(folder)
        subprocess.run(simulate, env=stack.env, check=True)
        for command in commands:
            stack.run(*command[1:])
    return Home(folder, **site)


def test_the_guide_quotes_the_example():
    source = "".join(path.read_text() for path in (ROOT / "examples/ecg").rglob("*") if path.suffix in (".py", ".toml"))
    quoted = [part for kind, block in BLOCKS if kind != "sh" for part in block.split("    ...\n")]
    assert (len(quoted), [part for part in quoted if part not in source]) == (5, [])


def test_the_guides_commands_give_pictures_evidence_and_a_report(home):
    assert (home.path / "results/measurements.csv").read_text().count(",done,") == 12
    assert (home.path / "results/sinus/0.strip.png").read_bytes().startswith(b"\x89PNG")
    [evidence] = (json.loads(path.read_text()) for path in home.path.glob("why/*.json"))
    assert (evidence["label"], len(evidence["variables"])) == ("fibrillation", 4)
    assert len([*home.path.glob("why/*.intervals.png")]) == 1
    assert re.search(r"Too few cases to tell.*rr_rmssd_ms", (home.path / "rhythm.html").read_text(), re.DOTALL)


def test_a_real_lead_is_measured_and_what_is_no_strip_is_rejected(home, tmp_path):
    """pydicom's recording states an RR interval of 982 ms."""
    lead_mv = multiplex_array(examples.waveform, 0, as_raw=False)[:, 1] / 1000
    time_s, noise = np.arange(len(lead_mv)) / 1000, np.random.default_rng(0).normal(size=len(lead_mv))
    strips = {"real": (time_s, lead_mv), "in_ms": (1000 * time_s, lead_mv), "noise": (time_s, noise)}
    for name, columns in strips.items():
        np.savetxt(tmp_path / f"{name}.csv", np.transpose(columns), "%.4f", ";", header="Time_s;II", comments="")
    (tmp_path / "text.csv").write_text("time_s,ii\n0,0.1\n0.004,lead off\n")
    results = home.json("measure", "ecg", tmp_path, "--out", tmp_path / "out", "--set", "column=ii", status=1)
    faults = [each["problem"] and each["problem"]["type"].rpartition(":")[2] for each in results]
    assert faults == ["wrong-sampling", "no-beats", None, "broken-row"]
    assert results[2]["measurements"]["heart_rate_bpm"] == pytest.approx(60_000 / 982, abs=2)


def test_one_kind_has_its_own_classify_and_a_new_block_version_needs_retraining(home, tmp_path_factory):
    address, strip = f"unix:{tmp_path_factory.mktemp('s') / 'own'}", home.path / "strips/sinus/0.csv"
    description = home.path / "site/overread_ecg/__init__.py"
    description.write_text(description.read_text().replace('"rhythm", 1', '"rhythm", 1 + 1'))
    settings = {"PYTHONPATH": home.env["PYTHONPATH"], "OVERREAD_CLASSIFY_ADDRESSES": json.dumps({"logistic": address})}
    env = home.env | {"OVERREAD_CLASSIFY_ADDRESS": address}
    with subprocess.Popen([sys.executable, "-m", "overread_classify"], env=env) as classify:
        try:
            with running_stack(home.path, "embedded", **settings) as stack:
                assert "Train the model again" in stack.json("read", "rhythm", strip, status=1)[0]["problem"]["detail"]
                assert (
                    "rhythm@1 again: this release measures rhythm differently" in stack.run("upgrade", "--yes").stdout
                )
                [usual] = [process for process in stack.processes("overread_classify") if process.pid != classify.pid]
                usual.suspend()
                [reading] = stack.json("read", "rhythm", strip)
                usual.resume()
            assert (reading["model"], reading["candidates"][0]["label"]) == ("rhythm@2", "sinus")
            with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError, match="NOT_FOUND"):
                ClassifyStub(channel).Answer(AnswerRequest(model_id="x", inputs=pack_matrix(np.ones((1, 3)))))
        finally:
            classify.terminate()
