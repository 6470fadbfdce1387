"""A modality from another package, and a classify of its own for one kind."""

import subprocess
import sys

import grpc
import numpy as np
import pytest

from overread import File
from overread_runtime.packing import pack_matrix
from overread_runtime.stubs.classify_pb2 import AnswerRequest
from overread_runtime.stubs.classify_pb2_grpc import ClassifyStub
from tests.notes import install_notes
from tests.stacks import running_stack


@pytest.fixture
def settings(tmp_path):
    return install_notes(tmp_path)


def test_another_packages_modality_works_and_a_new_block_version_needs_retraining(tmp_path, settings):
    note = File("new.note", b"a" * 15)
    with running_stack(tmp_path, "embedded", **settings) as stack, stack.client() as client:
        stack.run("train", "notes", tmp_path / "cohort", "--name", "notes", "--classifier", "lda")
        assert client.read("notes", note).candidates[0].label == "a"
    with running_stack(tmp_path, "embedded", **settings | {"VERSION": "2"}) as stack, stack.client() as client:
        assert "Train the model again" in client.read("notes", note).problem.detail
        assert "Train notes@1 again: this release measures counts differently" in stack.run("upgrade", "--yes").stdout
        assert ((reading := client.read("notes", note)).model, reading.candidates[0].label) == ("notes@2", "a")


def test_one_kind_can_have_its_own_classify(tmp_path, wdbc, tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('s') / 'lda'}"
    with running_stack(tmp_path, "embedded") as stack:
        stack.run("train", "table", wdbc, "--name", "breast", "--classifier", "lda")
    env = stack.env | {"OVERREAD_CLASSIFY_ADDRESS": address}
    with subprocess.Popen([sys.executable, "-m", "overread_classify"], env=env) as classify:
        try:
            with running_stack(tmp_path, "embedded", OVERREAD_CLASSIFY_ADDRESSES=f'{{"lda": "{address}"}}') as stack:
                [usual] = [process for process in stack.processes("overread_classify") if process.pid != classify.pid]
                usual.suspend()
                assert len(stack.json("read", "breast", wdbc)) == 569
                usual.resume()
            with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError, match="NOT_FOUND"):
                ClassifyStub(channel).Answer(AnswerRequest(model_id="x", inputs=pack_matrix(np.ones((1, 3)))))
        finally:
            classify.terminate()
