"""Run the two shipped networks. training/vessels holds their training."""

from functools import cache
from importlib.resources import files

import numpy as np
import onnxruntime

from overread.arrays import Array

_STRIDE = 32  # of the coarsest level, which the input's sides must be multiples of


@cache
def session(name: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1  # cases are measured side by side, one on each core
    weights = files(__package__).joinpath(f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, settings, providers=["CPUExecutionProvider"])


def log_odds(name: str, contrast: Array) -> Array:
    """A network's (2, height, width) answer to (height, width, 3) local contrast."""
    height, width = contrast.shape[:2]
    padded = np.zeros((1, 3, height + -height % _STRIDE, width + -width % _STRIDE), np.float32)
    padded[0, :, :height, :width] = contrast.transpose(2, 0, 1)
    return np.asarray(session(name).run(None, {"contrast": padded})[0][0, :, :height, :width])


def probability(odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * odds))
