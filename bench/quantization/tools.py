"""The ways to quantise a subject, ours and ONNX Runtime's. Each writes the model at a path."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path

import onnx
import onnx.version_converter
from onnxruntime import quantization
from onnxruntime.quantization import matmul_nbits_quantizer

import sardonyx
from bench.models.inputs import Feeds
from bench.quantization.subjects import Subject, smollm2_checkpoint

Tool = Callable[[Subject, Path], object]


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, subject: Subject) -> None:
        self._remaining = iter(subject.samples)

    def get_next(self) -> Feeds | None:
        return next(self._remaining, None)


def _ours(to: str, has_samples: bool) -> Tool:
    return lambda subject, path: sardonyx.quantize(
        subject.model, path, to, samples=subject.samples if has_samples else ()
    )


def _in_opset(least: int, subject: Subject) -> onnx.ModelProto:
    """The tools write nodes of a newer opset, and leave the others as they were."""
    model = onnx.load(subject.model)
    opset = next(imported.version for imported in model.opset_import if not imported.domain)
    return model if opset >= least else onnx.version_converter.convert_version(model, least)


def _dynamic(subject: Subject, path: Path) -> None:
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(onnx.load(subject.model), path, per_channel=True, extra_options=options)


def _static(method: str, subject: Subject, path: Path) -> None:
    # Quantising more of a transformer than its weights' products is far worse.
    is_transformer = "input_ids" in subject.samples[0]
    quantization.quantize_static(
        _in_opset(17, subject),
        path,
        _Samples(subject),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod[method],
        op_types_to_quantize=["MatMul", "Gather"] if is_transformer else None,
        extra_options={"MatMulConstBOnly": True, "OpTypesToExcludeOutputQuantization": ["MatMul"]},
    )


def _blocks(bits: int, ops: tuple[str, ...], subject: Subject, path: Path) -> None:
    config = matmul_nbits_quantizer.DefaultWeightOnlyQuantConfig(
        block_size=32, is_symmetric=bits == 8, accuracy_level=4, op_types_to_quantize=ops, bits=bits
    )
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(_in_opset(21, subject), bits=bits, algo_config=config)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def _mixed(subject: Subject, path: Path) -> None:
    """The builder's best int4, which also shares the output layer with the embedding."""
    from bench.generation.builder import build

    build(smollm2_checkpoint(), path.parent, "int4", ["algo_config=k_quant_mixed", "shared_embeddings=true"])


logging.disable(logging.WARNING)

_DYNAMIC: dict[str, Tool] = {"int8": _ours("int8", False), "ONNX Runtime, dynamic": _dynamic}
_STATIC: dict[str, Tool] = {
    "int8, samples": _ours("int8", True),
    "ONNX Runtime, static, MinMax": functools.partial(_static, "MinMax"),
    "ONNX Runtime, static, Percentile": functools.partial(_static, "Percentile"),
}
_INT4: dict[str, Tool] = {
    "int4": _ours("int4", False),
    "int4, samples": _ours("int4", True),
    "ONNX Runtime, 4-bit products": functools.partial(_blocks, 4, ("MatMul",)),
    "ONNX Runtime, 4-bit products and tables": functools.partial(_blocks, 4, ("MatMul", "Gather")),
}
_FLOAT16: dict[str, Tool] = {"float16": _ours("float16", False)}
_INT8_BLOCKS: dict[str, Tool] = {"ONNX Runtime, 8-bit blocks": functools.partial(_blocks, 8, ("MatMul",))}

TOOLS = {
    "resnet50": _FLOAT16 | _DYNAMIC | _STATIC,
    "minilm": _FLOAT16 | _DYNAMIC | _STATIC | _INT4,
    "smollm2": _FLOAT16 | _DYNAMIC | _INT8_BLOCKS | _INT4 | {"onnxruntime-genai, k_quant_mixed": _mixed},
}
