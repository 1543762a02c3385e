"""The small network that the checks run, and how they end."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

import sardonyx
from bench.comparison import relative_l2
from bench.models.reference import FLOAT32_TOLERANCE
from bench.race.engines import parse_provider

Array = NDArray[Any]

# It has work for cuDNN, for cuBLASLt and for our kernels.
_NETWORK = """network (float[rows, 8, 6, 6] x) => (float[rows, 64] y) {
    convolved = Conv<pads = [1, 1, 1, 1]>(x, filters)
    rectified = Relu(convolved)
    flat = Flatten(rectified)
    first = MatMul(flat, narrowing)
    shares = Softmax(first)
    second = MatMul(shares, mixing)
    third = MatMul(first, mixing)
    bent = Tanh(third)
    y = Sum(first, second, bent)
}"""
_WEIGHTS = {"filters": (8, 8, 3, 3), "narrowing": (288, 64), "mixing": (64, 64)}


class FaultError(Exception):
    """A check has found what it looks for."""


class SkippedError(Exception):
    """A check cannot be made on this machine."""


def make_model(graph_text: str, weights: Mapping[str, tuple[int, ...]]) -> bytes:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> {graph_text}')
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(0, 0.1, shape).astype("f4"), name))
    return bytes(model.SerializeToString())


def make_network() -> bytes:
    return make_model(_NETWORK, _WEIGHTS)


def make_input(rows: int, seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal((rows, 8, 6, 6), np.float32)


def device_of(provider: str) -> str:
    return "cuda" if parse_provider(provider)[0] == "cuda" else "cpu"


class Subject:
    """A session wholly on the provider, and one on `cpu` that knows the right answers."""

    def __init__(self, provider: str, model: bytes | None = None, device_id: int = 0) -> None:
        model = model or make_network()
        self.device = device_of(provider)
        self._device_id = device_id
        self.warnings: list[str] = []
        warnings = self.warnings
        options = sardonyx.SessionOptions(intra_op_num_threads=1)
        self.reference = sardonyx.InferenceSession(model, options, ["cpu"])

        name, settings = parse_provider(provider)
        options.log_callback = lambda record: warnings.append(record.message)
        if self.device == "cuda":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            settings["device_id"] = str(device_id)
        self.session = sardonyx.InferenceSession(model, options, [(name, settings)])

    def upload(self, array: Array) -> sardonyx.OrtValue:
        return sardonyx.OrtValue.ortvalue_from_numpy(array.copy(), self.device, self._device_id)

    def bind(self, x: Array) -> sardonyx.IOBinding:
        """Each run gives its output new memory on the device."""
        binding = self.session.io_binding()
        binding.bind_ortvalue_input("x", self.upload(x))
        binding.bind_output("y", self.device, self._device_id)
        return binding

    def settle(self, binding: sardonyx.IOBinding) -> None:
        """The first runs allocate and record, which may wait for the device and so hide a missing wait."""
        for _ in range(5):
            self.session.run_with_iobinding(binding)

    def is_answer(self, x: Array, y: Array) -> bool:
        [expected] = self.reference.run(None, {"x": x})
        return y.shape == expected.shape and relative_l2(y, expected) <= FLOAT32_TOLERANCE

    def check_runs(self, rows: int, runs: int = 4) -> None:
        """Enough of them to record and replay, each with data of its own."""
        for run in range(runs):
            x = make_input(rows, run)
            if not self.is_answer(x, self.session.run(None, {"x": x})[0]):
                raise FaultError(f"run {run} on {rows} rows is wrong")
