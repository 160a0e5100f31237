"""Compare lower precision and other runtimes with the shipped float32 graph, on one core.

    python benchmarks/precision.py PHOTOGRAPHS

OpenVINO is tried if it is installed without its usage reports: pip install --no-deps openvino
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import funduscope
from funduscope.grading.runtime import Network
from funduscope.photos.prepare import prepare_file

Runner = Callable[[np.ndarray], np.ndarray]


def int8(model: Path, examples: list[np.ndarray]) -> Runner:
    from onnxruntime import quantization

    class Examples(quantization.CalibrationDataReader):
        batches = iter([{"pixels": each[None]} for each in examples])

        def get_next(self) -> dict | None:
            return next(self.batches, None)

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "int8.onnx")
        quantization.quantize_static(
            model,
            path,
            Examples(),
            op_types_to_quantize=["Conv", "Clip", "Add"],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        network = Network(path, "cpu")
    return lambda pixels: network(pixels)["logits"]


def openvino_runners(model: Path) -> Iterator[tuple[str, Runner]]:
    if not find_spec("openvino") or find_spec("openvino_telemetry"):
        return
    import openvino

    for precision in ("f32", "bf16"):
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision}
        compiled = openvino.Core().compile_model(model, "CPU", settings)
        yield f"OpenVINO {precision}", lambda pixels, run=compiled: run(pixels[None])["logits"][0]


def main(folder: Path) -> None:
    grader = funduscope.load()
    model = grader.bundle.folder / "model.onnx"
    crops = [prepare_file(f.read_bytes(), 512).pixels for f in sorted(folder.glob("*.jpg"))[:68]]
    runners = {
        "ONNX Runtime float32": lambda pixels: grader.network(pixels)["logits"],
        "ONNX Runtime int8": int8(model, crops[:8]),
        **dict(openvino_runners(model)),
    }
    reference = None
    for name, run in runners.items():
        run(crops[0])
        started = time.perf_counter()
        logits = np.array([run(pixels) for pixels in crops[8:]])
        each = 1000 * (time.perf_counter() - started) / len(logits)
        found = grader.task.p_referable(grader.settings.calibration.probabilities(logits))
        reference = found if reference is None else reference
        print(
            f"{name}: {each:.0f} ms, p_referable moves by up to {abs(found - reference).max():.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
