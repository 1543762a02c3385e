"""Tensors as the Open Inference Protocol writes them: in JSON, or as bytes after it."""

import functools
import json
import math
import re
from typing import Annotated, Any

import ml_dtypes
import msgspec
import numpy as np
from numpy.typing import NDArray

from sardonyx._errors import InvalidArgumentError, UnsupportedError

# The protocol's name, ONNX's, and NumPy's.
_TYPES = (
    ("BOOL", "bool", np.bool_),
    ("UINT8", "uint8", np.uint8),
    ("UINT16", "uint16", np.uint16),
    ("UINT32", "uint32", np.uint32),
    ("UINT64", "uint64", np.uint64),
    ("INT8", "int8", np.int8),
    ("INT16", "int16", np.int16),
    ("INT32", "int32", np.int32),
    ("INT64", "int64", np.int64),
    ("FP16", "float16", np.float16),
    ("BF16", "bfloat16", ml_dtypes.bfloat16),
    ("FP32", "float", np.float32),
    ("FP64", "double", np.float64),
    ("BYTES", "string", np.object_),
)
_DTYPES: dict[str, np.dtype[Any]] = {datatype: np.dtype(dtype) for datatype, _, dtype in _TYPES}
_DATATYPES = {dtype: datatype for datatype, dtype in _DTYPES.items()}
_ONNX_DATATYPES = {f"tensor({name})": datatype for datatype, name, _ in _TYPES}

MOST_AXES = 32

# A string takes some 100 bytes in memory, and only 4 in a request.
_MOST_STRINGS = 1 << 20

_OPENING_BRACKETS = re.compile(rb"(?:\s*\[){0,%d}" % MOST_AXES)


def datatype_of(onnx_type: str) -> str:
    """What is not a tensor goes as JSON texts."""
    return _ONNX_DATATYPES.get(onnx_type, "BYTES")


def from_json(datatype: str, shape: list[int], data: msgspec.Raw) -> NDArray[Any]:
    """The data is flat, or nested as the shape is."""
    dtype, opening = _dtype_of(datatype, shape), _OPENING_BRACKETS.match(memoryview(data))
    depth = max(opening[0].count(b"[") if opening else 0, 1)
    try:
        with np.errstate(over="raise"):
            array = np.array(_decoder(datatype, depth).decode(data), dtype)
    except (msgspec.DecodeError, ValueError, ArithmeticError) as error:
        raise InvalidArgumentError(f"its data is not an array of {datatype}: {error}") from None
    is_ragged = array.ndim != depth
    if is_ragged or array.size != math.prod(shape) or (depth > 1 and array.size and list(array.shape) != shape):
        raise InvalidArgumentError(f"its shape is {shape}, but its data has the shape {list(array.shape)}")
    return array.reshape(shape)


def from_binary(datatype: str, shape: list[int], data: memoryview) -> NDArray[Any]:
    dtype = _dtype_of(datatype, shape)
    if datatype == "BYTES":
        return np.array(_split_strings(data, math.prod(shape)), dtype).reshape(shape)
    if len(data) != (size := math.prod(shape) * dtype.itemsize):
        raise InvalidArgumentError(f"{datatype} of the shape {shape} takes {size} bytes, but it has {len(data)}")
    if datatype == "BOOL":
        return np.frombuffer(data, np.uint8).reshape(shape).astype(dtype)
    return np.require(np.frombuffer(data, dtype).reshape(shape), requirements="A")


def to_array(output: object) -> tuple[str, NDArray[Any]]:
    """Each member of a sequence, such as the maps of a classifier, becomes one JSON text."""
    if not isinstance(output, np.ndarray):
        members = [] if output is None else output if isinstance(output, list) else [output]
        output = np.array([json.dumps(member, default=np.ndarray.tolist) for member in members], object)
    if output.dtype not in _DATATYPES:
        raise UnsupportedError(f"the protocol has no type for an output of {output.dtype}")
    return _DATATYPES[output.dtype], output


def to_json(datatype: str, array: NDArray[Any]) -> msgspec.Raw:
    values = array.ravel().tolist()
    # Only `json` writes NaN, the infinities and bytes that are not UTF-8 in a way that clients read back.
    if datatype == "BYTES" or not np.isfinite(array).all():
        return msgspec.Raw(json.dumps(values))
    return msgspec.Raw(msgspec.json.encode(values))


def to_binary(datatype: str, array: NDArray[Any]) -> memoryview:
    if datatype != "BYTES":
        return array.ravel().view(np.uint8).data
    strings = (text.encode(errors="surrogateescape") for text in array.flat)
    return memoryview(b"".join(len(string).to_bytes(4, "little") + string for string in strings))


def _dtype_of(datatype: str, shape: list[int]) -> np.dtype[Any]:
    if datatype not in _DTYPES:
        raise InvalidArgumentError(f"its datatype is {datatype[:40]!r}, but must be one of {', '.join(_DTYPES)}")
    if math.prod(size for size in shape if size) >= 1 << 56:
        raise InvalidArgumentError(f"its shape {shape} is too large")
    if datatype == "BYTES" and math.prod(shape) > _MOST_STRINGS:
        raise InvalidArgumentError(f"it has {math.prod(shape)} strings, and the limit is {_MOST_STRINGS}")
    return _DTYPES[datatype]


@functools.cache
def _decoder(datatype: str, depth: int) -> msgspec.json.Decoder[Any]:
    """NumPy alone would round a fraction to an integer, and parse a string."""
    dtype = _DTYPES[datatype]
    nested: Any = {"BOOL": bool, "BYTES": str}.get(datatype, float)
    if dtype.kind in "iu":
        extremes = np.iinfo(dtype)
        nested = Annotated[int, msgspec.Meta(ge=extremes.min, le=None if datatype == "UINT64" else extremes.max)]
    for _ in range(depth):
        nested = list[nested]
    return msgspec.json.Decoder(nested)


def _split_strings(data: memoryview, count: int) -> list[bytes]:
    strings: list[bytes] = []
    end = 0
    while len(strings) < count and end + 4 <= len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start], "little")
        strings.append(bytes(data[start:end]))
    if len(strings) != count or end != len(data):
        raise InvalidArgumentError(f"its {len(data)} bytes are not {count} strings, each after its length")
    return strings
