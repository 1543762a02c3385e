"""What one step costs in each form of a file, through plain sessions, so that ONNX Runtime can take the same steps."""

import math
import statistics
import time
from pathlib import Path

import onnx

from bench.models.decoder_steps import Stepper
from bench.race.engines import SessionEngine

_STEPS = 9


def step_seconds(package: str, folder: Path, threads: int, rows: tuple[int, ...]) -> list[float]:
    """For each number of tokens, with no past."""
    session = SessionEngine(package).open(folder / "model.onnx", threads)

    def time_step(tokens: int) -> float:
        step = Stepper(session, folder)
        start = time.perf_counter()
        step(range(tokens))
        return time.perf_counter() - start

    return [statistics.median(time_step(tokens) for _ in range(_STEPS)) for tokens in rows]


def _stored_bytes(weights: onnx.TensorProto) -> int:
    count = math.prod(weights.dims)
    if weights.data_type in (onnx.TensorProto.INT4, onnx.TensorProto.UINT4):
        return int(count // 2)
    return int(count * onnx.helper.tensor_dtype_to_np_dtype(weights.data_type).itemsize)


def streamed_bytes(folder: Path) -> int:
    """The weights that a token reads: all but a table of embeddings that no product shares."""
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    read = {
        name
        for node in graph.node
        if "MatMul" in node.op_type or node.op_type in ("DequantizeLinear", "Transpose")
        for name in node.input
    }
    return sum(_stored_bytes(weights) for weights in graph.initializer if weights.name in read)
