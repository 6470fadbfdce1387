"""Open the small networks that ship beside a modality's code."""

from functools import cache
from importlib.resources import files

import onnxruntime


@cache
def session(package: str, name: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1  # cases are measured side by side, one on each core
    weights = files(package).joinpath(f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, settings, providers=["CPUExecutionProvider"])
