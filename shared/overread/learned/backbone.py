"""DINOv2 (Oquab et al., 2023) on ONNX Runtime. The graph is built from the published weights, so PyTorch is not needed.

Its linear layers run on integers, about twice as fast as on floats.
"""

from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from overread.arrays import Array
from overread.errors import AbsentWeights
from overread.learned.layout import LAYERS
from overread.learned.weights import content_of
from overread.networks import open_network

PATCH = 14  # pixels

_MEAN, _SPREAD = np.array([0.485, 0.456, 0.406]) * 255, np.array([0.229, 0.224, 0.225]) * 255
_HEAD, _EPSILON = 64, 1e-6
_LARGEST = 63  # of a weight: with 7 bits, processors that lack VNNI cannot overflow and so answer differently
_OURS = "com.microsoft"


class Backbone:
    def __init__(self, content: bytes, quantised: bool = True) -> None:
        try:
            weights = load(content)
            kernel = weights["embeddings.patch_embeddings.projection.weight"] / _SPREAD[:, None, None]
            shift = weights["embeddings.patch_embeddings.projection.bias"] - kernel.sum(axis=(2, 3)) @ _MEAN
            first, places = np.split(weights["embeddings.position_embeddings"][0], [1])
            self._kernel = np.ascontiguousarray(kernel.transpose(2, 3, 1, 0).reshape(3 * PATCH**2, -1), np.float32)
            self._first, side = first + weights["embeddings.cls_token"][0], round(len(places) ** 0.5)
            self._places = np.ascontiguousarray((places + shift).T.reshape(-1, side, side), np.float32)
            self._session = open_network(_Graph(weights, quantised).serialised)
        except (SafetensorError, KeyError, ValueError) as error:
            raise AbsentWeights("The file does not hold the weights of a DINOv2 model.") from error
        self._places_for = lru_cache(8)(self._resized_places)

    def _resized_places(self, rows: int, columns: int) -> Array:
        return np.stack(
            [cv2.resize(e, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for e in self._places], 1
        )

    def __call__(self, pictures: Array) -> Array:
        """A batch of (pictures, height, width, 3) RGB bytes as (pictures, rows, columns, numbers) patches."""
        count, rows, columns = len(pictures), pictures.shape[1] // PATCH, pictures.shape[2] // PATCH
        patches = pictures.reshape(count, rows, PATCH, columns, PATCH, 3).swapaxes(2, 3).astype(np.float32, "C")
        tokens = patches.reshape(count, rows * columns, -1) @ self._kernel + self._places_for(rows, columns)
        tokens = np.concatenate([np.tile(self._first, (count, 1, 1)), tokens], axis=1)
        layers = self._session.run(None, {"tokens": tokens})
        return np.concatenate([each[:, 1:] for each in layers], axis=2).reshape(count, rows, columns, -1)


@cache
def backbone(pin: str) -> Backbone:
    return Backbone(content_of(pin))


class _Graph:
    """The transformer's blocks. Each norm's gain and each layer scale is folded into the linear layer beside it."""

    def __init__(self, weights: dict[str, Array], quantised: bool) -> None:
        from onnx import TensorProto, helper

        self._weights, self._quantised = weights, quantised
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._width = len(weights["layernorm.bias"])
        states = ["tokens"]
        while f"encoder.layer.{len(states) - 1}.norm1.bias" in weights:
            states.append(self._block(states[-1], f"encoder.layer.{len(states) - 1}."))
        outputs = [
            self._norm(states[layer], weights["layernorm.weight"], weights["layernorm.bias"]) for layer in LAYERS
        ]
        ends = [
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, ["pictures", "patches", self._width]) for n in names]
            for names in (states[:1], outputs)
        ]
        graph = helper.make_graph(self._nodes, "dinov2", ends[0], ends[1], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_OURS, 1)]
        self.serialised: bytes = helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()

    def _block(self, x: str, layer: str) -> str:
        plain = self._norm(x, np.ones(self._width, np.float32))
        parts = [
            self._linear(plain, layer, f"attention.attention.{n}", norm="norm1") for n in ("query", "key", "value")
        ]
        attended = self._node("MultiHeadAttention", *parts, num_heads=self._width // _HEAD, domain=_OURS)
        x = self._node("Add", x, self._linear(attended, layer, "attention.output.dense", scale="layer_scale1"))
        wide = self._linear(self._norm(x, np.ones(self._width, np.float32)), layer, "mlp.fc1", norm="norm2")
        return self._node(
            "Add", x, self._linear(self._node("Gelu", wide, domain=_OURS), layer, "mlp.fc2", scale="layer_scale2")
        )

    def _norm(self, x: str, *gain_and_bias: Array) -> str:
        return self._node("LayerNormalization", x, *gain_and_bias, epsilon=_EPSILON)

    def _linear(self, x: str, layer: str, name: str, norm: str = "", scale: str = "") -> str:
        weights, bias = self._weights[f"{layer}{name}.weight"].T, self._weights[f"{layer}{name}.bias"]
        if norm:
            bias = bias + self._weights[f"{layer}{norm}.bias"] @ weights
            weights = self._weights[f"{layer}{norm}.weight"][:, None] * weights
        if scale:
            gains = self._weights[f"{layer}{scale}.lambda1"]
            weights, bias = weights * gains, bias * gains
        if not self._quantised:
            return self._node("Add", self._node("MatMul", x, weights), bias)
        steps = abs(weights).max(axis=0) / _LARGEST + np.float32(1e-30)
        whole = np.rint(weights / steps).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", x, whole, steps, "", bias, domain=_OURS)

    def _node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        output = f"node{len(self._nodes)}"
        names = [each if isinstance(each, str) else f"{output}.{place}" for place, each in enumerate(inputs)]
        arrays = ((each, name) for each, name in zip(inputs, names, strict=True) if not isinstance(each, str))
        self._constants += [numpy_helper.from_array(np.ascontiguousarray(each), name) for each, name in arrays]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output
