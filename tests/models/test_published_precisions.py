"""Xenova/all-MiniLM-L6-v2 gives ONNX Runtime's answers in every precision in which it is published.

A mirror of the hub may lack some of the files. Each precision is therefore also made here from the float32 file, with
ONNX Runtime's own converters.
"""

from functools import partial

import onnx
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16

import sardonyx
from bench.comparison import relative_error
from bench.models.inputs import InputSize, Tokens
from bench.models.reference import FLOAT32_TOLERANCE, reference_session

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENS = Tokens(vocabulary=30522, has_segments=True)
SIZES = [InputSize(batch=1, sequence=7), InputSize(batch=3, sequence=45, padded=True)]

# All are relative L2 errors. The engines round to float16 after different nodes.
FLOAT16_TOLERANCE = 1e-2
# Activations are quantised, so a last-bit difference can change a code, and that changes more in every later layer.
# ONNX Runtime's own optimisation levels differ by up to 0.12 on these inputs.
DYNAMIC_TOLERANCE = 0.2

TOLERANCES = {
    "fp16": FLOAT16_TOLERANCE,
    "int8": DYNAMIC_TOLERANCE,
    "uint8": DYNAMIC_TOLERANCE,
    "quantized": DYNAMIC_TOLERANCE,
    "q4": FLOAT32_TOLERANCE,
    "q4f16": FLOAT16_TOLERANCE,
    "bnb4": FLOAT32_TOLERANCE,
}


def to_float16(source, destination):
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), destination)


def to_q4(source, destination):
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, destination)


def to_q4_float16(source, destination):
    to_q4(source, destination)
    to_float16(destination, destination)


def to_bnb4(source, destination):
    quantizer = MatMulBnb4Quantizer(onnx.load(source), MatMulBnb4Quantizer.NF4, block_size=64)
    quantizer.process()
    onnx.save(quantizer.model.model, destination)


# With weights of seven bits, ONNX Runtime's sums cannot saturate on any processor.
to_dynamic = partial(quantize_dynamic, per_channel=True, reduce_range=True)

CONVERTERS = {
    "fp16": to_float16,
    "int8": partial(to_dynamic, weight_type=QuantType.QInt8),
    "uint8": partial(to_dynamic, weight_type=QuantType.QUInt8),
    "q4": to_q4,
    "q4f16": to_q4_float16,
    "bnb4": to_bnb4,
}


def check_against_reference(path, tolerance):
    reference = reference_session(path)
    cases = [(feeds, reference.run(None, feeds)) for feeds in map(TOKENS.make, SIZES)]
    for level in (sardonyx.GraphOptimizationLevel.ORT_DISABLE_ALL, sardonyx.GraphOptimizationLevel.ORT_ENABLE_ALL):
        options = sardonyx.SessionOptions()
        options.graph_optimization_level = level
        session = sardonyx.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        for feeds, expected in cases:
            assert relative_error(session.run(None, feeds), expected) <= tolerance, level


@pytest.mark.parametrize("precision", TOLERANCES)
def test_published_file(precision):
    try:
        path = hf_hub_download(REPOSITORY, f"onnx/model_{precision}.onnx")
    except EntryNotFoundError:
        pytest.skip(f"the hub does not serve model_{precision}.onnx")
    check_against_reference(path, TOLERANCES[precision])


def test_dynamic_quantisation_costs_no_more_accuracy_than_in_onnx_runtime():
    path = hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx")
    feeds = TOKENS.make(InputSize(batch=4, sequence=64))
    original = reference_session(hf_hub_download(REPOSITORY, "onnx/model.onnx")).run(None, feeds)

    ours = sardonyx.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, feeds)
    theirs = reference_session(path).run(None, feeds)

    assert relative_error(ours, original) <= 1.1 * relative_error(theirs, original)


@pytest.mark.parametrize("precision", CONVERTERS)
def test_converted_file(precision, tmp_path):
    path = tmp_path / "model.onnx"
    CONVERTERS[precision](hf_hub_download(REPOSITORY, "onnx/model.onnx"), path)
    check_against_reference(path, TOLERANCES[precision])
