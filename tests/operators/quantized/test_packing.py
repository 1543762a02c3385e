"""Pack, Unpack and DequantizePacked."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.support import EXACT, Graph, check_model, check_node, element_type, node_model
from tests.support.peer_checks import check_node_refused

# format: (elements, bytes) of a block
GGUF_BLOCKS = {
    "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36),
    "q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210),
    "q8_k": (256, 292), "iq2_xxs": (256, 66), "iq2_xs": (256, 74), "iq2_s": (256, 82), "iq3_xxs": (256, 98),
    "iq3_s": (256, 110), "iq1_s": (256, 50), "iq1_m": (256, 56), "iq4_nl": (32, 18), "iq4_xs": (256, 136),
    "tq1_0": (256, 54), "tq2_0": (256, 66), "mxfp4": (32, 17), "nvfp4": (64, 36), "q1_0": (128, 18), "q2_0": (64, 18),
}  # fmt: skip


def packed_row(codes, radix, group_size, dtype):
    """With Python's integers, which have no width."""
    width = (radix**group_size - 1).bit_length()
    stream = sum(
        int(code) * radix ** (index % group_size) << (index // group_size * width) for index, code in enumerate(codes)
    )
    word_size = np.dtype(dtype).itemsize
    words = -(-(-(-len(codes) // group_size) * width) // (8 * word_size))
    return np.frombuffer(stream.to_bytes(words * word_size, "little"), dtype)


@pytest.mark.parametrize("dtype", ["uint8", "uint32"])
@pytest.mark.parametrize(
    ("radix", "group_size"), [(2, 1), (8, 1), (32, 1), (256, 1), (3, 5), (3, 39), (2, 62), (255, 7)]
)
def test_packing_and_unpacking(radix, group_size, dtype, draw):
    spelling = {"bits": radix.bit_length() - 1} if group_size == 1 else {"radix": radix, "group_size": group_size}
    for axis, count in [(0, 1), (1, 77), (-1, 130)]:
        codes = np.moveaxis(draw.integers((2, 3, count), 0, radix - 1, "uint8"), -1, axis)
        words = np.apply_along_axis(packed_row, axis, codes, radix, group_size, dtype)
        check_node("Pack", [codes], words, 29, axis=axis, output_type=element_type(dtype), **spelling)
        check_node("Unpack", [words, count], codes, 29, axis=axis, **spelling)


def test_packing_a_view(draw):
    codes = draw.integers((9, 4), 0, 7, "uint8")
    graph = Graph(29)
    words = graph.Transpose(graph.Pack(graph.Transpose(graph.input(codes)), bits=3, output_type=element_type("uint32")))
    check_model(graph.build(graph.Unpack(words, 9, bits=3, axis=0)), codes)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "message"),
    [
        ("Pack", [np.uint8([1, 4])], {"bits": 2}, "the code 4 is not below 4"),
        ("Pack", [np.uint8([1])], {}, "either the attribute 'bits'"),
        ("Pack", [np.uint8([1])], {"bits": 2, "radix": 4, "group_size": 1}, "either the attribute 'bits'"),
        ("Pack", [np.uint8([1])], {"bits": 9}, "from 1 to 8"),
        ("Pack", [np.uint8([1])], {"radix": 2, "group_size": 63}, "do not fit in int64"),
        ("Unpack", [np.uint8([243]), 5], {"radix": 3, "group_size": 5}, "more than 5 digits"),
        ("Unpack", [np.uint8([1]), 3], {"bits": 3}, "3 codes take 2 words"),
        ("Unpack", [np.uint8([1]), -1], {"bits": 3}, "the count cannot be -1"),
        ("Unpack", [np.uint8([1]), 2**62], {"bits": 8}, "too large"),
        ("DequantizePacked", [np.zeros(17, "uint8")], {"format": "gguf:q4_0", "shape": [32]}, "18 bytes"),
        ("DequantizePacked", [np.zeros(18, "uint8")], {"format": "gguf:q4_0", "shape": [2, 16]}, "multiple of 32"),
        ("DequantizePacked", [np.zeros(18, "uint8")], {"format": "gguf:Q4_0", "shape": [32]}, "cannot be 'gguf:Q4_0'"),
    ],
)
def test_bad_nodes_and_inputs(operator, operands, attributes, message):
    check_node_refused(operator, operands, message, 29, **attributes)


@pytest.mark.parametrize("name", GGUF_BLOCKS)
def test_blocks_of_random_bytes_decode_as_the_reference_does(name, draw):
    elements, size = GGUF_BLOCKS[name]
    # Enough of the largest codebook's blocks to pick nearly every point, and of the smallest for every scale.
    count = 400 if name.startswith(("iq1", "iq2_s", "mx", "nv")) else 60
    blocks = draw.integers((count * size,), 0, 255, "uint8")
    attributes = {"format": f"gguf:{name}", "shape": [count // 2, 2 * elements]}
    model = node_model("DequantizePacked", [blocks], 29, **attributes)
    expected = ReferenceEvaluator(onnx.load_from_string(model.data)).run(None, model.feeds)[0]
    check_node("DequantizePacked", [blocks], expected, 29, EXACT, **attributes)
