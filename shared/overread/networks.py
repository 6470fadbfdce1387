"""Open networks, such as the small ones that ship beside a modality's code."""

import os
from functools import cache
from importlib.resources import files

# Loading ONNX Runtime otherwise makes an id for the machine and reports to Microsoft, before any call can stop it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_network(graph: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1  # cases are measured side by side, one on each core
    return onnxruntime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])


@cache
def session(package: str, name: str) -> onnxruntime.InferenceSession:
    return open_network(files(package).joinpath(f"{name}.onnx").read_bytes())
