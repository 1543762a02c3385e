"""Grows the small example of an operator in each way that could make it take much memory or time."""

import functools
import itertools
from collections import defaultdict

import numpy as np
from onnx import defs, helper, numpy_helper

from tests.conformance.schema_models import NodeModel, usual_types

# Narrow elements show what is widened whole, and strings what is copied.
ALSO_TRIED = ("tensor(uint8)", "tensor(float16)", "tensor(string)")
# Settings that reach other kernels than the plain example does.
VARIANTS = {
    "NonMaxSuppression": {"max_output_boxes_per_class": 10**9, "iou_threshold": 1.0},
    "Resize": {"mode": "cubic", "antialias": 1, "scales": [1.0, 1.0, 0.5, 2.0]},
    "StringNormalizer": {"case_change_action": "UPPER"},
    "TopK": {"axis": 1},
    "Unique": {"axis": 1, "sorted": 0},
}
WORD = "a word " * 8


def newest_schemas():
    schemas = [schema for schema in defs.get_all_schemas() if not schema.deprecated]
    return {schema.name: schema for schema in schemas if schema.domain in ("", "ai.onnx.ml")}


def typed_examples(schema):
    """Models whose tensors are inputs of any size, each with its small feeds."""
    varied, usual = next(iter(usual_types(schema).items()), ("", "tensor(float)"))
    allowed = schema.type_constraints[0].allowed_type_strs if varied else []
    types = dict.fromkeys([usual, *(each for each in ALSO_TRIED if each in allowed)])
    variants = [{}, VARIANTS[schema.name]] if schema.name in VARIANTS else [{}]
    for chosen, variant in itertools.product(types, variants):
        if "mode" in variant and "string" in chosen:
            continue
        example = NodeModel(schema, varied, chosen)
        example.example |= variant
        model = example.build()
        tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        for tensor in model.graph.initializer:
            model.graph.input.append(
                helper.make_tensor_value_info(tensor.name, tensor.data_type, [None] * len(tensor.dims))
            )
        del model.graph.initializer[:]
        yield model.SerializeToString(), tensors, example.feeds


@functools.lru_cache(maxsize=8)
def varied_elements(dtype, count):
    if dtype.kind == "O":
        return np.array([f"{WORD}{index}" for index in range(count)], object)
    numbers = np.random.default_rng(0).random(count, np.float32)
    return (numbers * 200 if dtype == np.uint8 else numbers).astype(dtype)


def stretched(array, axis, length):
    shape = [*array.shape[:axis], length, *array.shape[axis + 1 :]]
    return varied_elements(array.dtype, int(np.prod(shape))).reshape(shape)


def bytes_per_element(array):
    return 2 * len(WORD) if array.dtype.kind == "O" else array.itemsize


def axis_groups(tensors):
    """Each axis alone, and with those that it may have to agree with."""
    groups = defaultdict(list)
    for name, array in tensors.items():
        for axis, size in enumerate(array.shape):
            for key in [(name, axis), (axis, size), (axis - array.ndim, size), size]:
                groups[key].append((name, axis))
    return dict.fromkeys(map(tuple, groups.values()))


def enlarged_feeds(tensors, byte_count):
    """Descriptions and feeds in which some axes, or a number that may be a size, make about so many bytes."""
    for group in axis_groups(tensors):
        largest = max((tensors[name] for name, _ in group), key=lambda array: array.size * bytes_per_element(array))
        power = max(sum(name == other for other, _ in group) for name, _ in group)
        factor = int((byte_count / max(largest.size, 1) / bytes_per_element(largest)) ** (1 / power))
        feeds = dict(tensors)
        for name, axis in group:
            feeds[name] = stretched(feeds[name], axis, tensors[name].shape[axis] * factor)
        yield f"{group} times {factor}", feeds
    sizes = {
        name: array for name, array in tensors.items() if array.ndim <= 1 and array.dtype in (np.int64, np.float32)
    }
    for (name, array), size in itertools.product(sizes.items(), [byte_count // 64, byte_count // 4 - 1]):
        for index in range(array.size):
            changed = array.copy()
            changed.flat[index] = size
            yield f"{name} = {changed}", tensors | {name: changed}
