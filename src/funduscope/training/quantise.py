"""Run some of an exported network's convolutions on bytes, which processors do faster."""

import tempfile
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from funduscope.errors import FunduscopeError

# These follow a quantised convolution without leaving bytes.
FOLLOWERS = ("Add", "Clip", "Relu")


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, pictures: Iterable[np.ndarray]) -> None:
        self.inputs = ({"pixels": picture[None]} for picture in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def quantise(path: Path, layers: Sequence[str], examples: Iterable[np.ndarray]) -> None:
    """Rewrite the graph. `layers` are patterns, and `examples` set each layer's range."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / path.name
        quantization.quant_pre_process(path, plain, skip_symbolic_shape=True)
        model = onnx.load(plain)
        quantization.quantize_static(
            model,
            path,
            _Examples(examples),
            op_types_to_quantize=["Conv", *FOLLOWERS],
            nodes_to_quantize=_nodes_of(model.graph, layers),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            # With seven-bit weights no processor's sums overflow, so all give the same answer.
            reduce_range=True,
        )


def _nodes_of(graph: onnx.GraphProto, layers: Sequence[str]) -> list[str]:
    constants = {tensor.name for tensor in graph.initializer}
    chosen, in_bytes = [], set[str]()
    for node in graph.node:
        if node.op_type == "Conv":
            layer = node.input[1].removeprefix("model.classifier.")
            wanted = any(fnmatch(layer, pattern) for pattern in layers)
        else:
            inputs = set(node.input) - constants
            wanted = node.op_type in FOLLOWERS and bool(inputs) and inputs <= in_bytes
        if wanted:
            chosen.append(node.name)
            in_bytes.update(node.output)
    if not chosen:
        raise FunduscopeError(f"quantised: no convolution's name matches {', '.join(layers)}.")
    return chosen
