"""Between the columns of an Arrow table and a model's inputs and outputs. A row is one entry of the first axis."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sardonyx._errors import InvalidArgumentError
from sardonyx._model_info import NodeArg


def to_input(name: str, column: pa.ChunkedArray, declared: NodeArg) -> NDArray[Any]:
    """Takes numbers, strings, tensors, or lists of one length. A flat list takes the shape that the model fixes."""
    try:
        array = _to_array(column.combine_chunks(), _arrow_type(declared))
    except (ValueError, pa.ArrowException) as error:
        raise InvalidArgumentError(f"the column {name!r} cannot be {declared.type}: {error}") from error
    row_shape = [size for size in declared.shape[1:] if isinstance(size, int)]
    is_fixed = len(row_shape) == len(declared.shape) - 1
    if is_fixed and array.ndim <= 2 and array.size == len(array) * math.prod(row_shape):
        return array.reshape(len(array), *row_shape)
    return array


def to_column(name: str, output: Any, rows: int) -> pa.Array:
    """A tensor becomes nested lists, and the sequence of maps that a classifier gives becomes maps."""
    if not isinstance(output, list | np.ndarray) or getattr(output, "ndim", 1) == 0 or len(output) != rows:
        raise InvalidArgumentError(f"the output {name!r} does not have one entry for each of the batch's {rows} rows")
    if isinstance(output, np.ndarray):
        column = pa.array(output.ravel())
        for axis in reversed(range(1, output.ndim)):
            column = pa.ListArray.from_arrays(
                np.arange(math.prod(output.shape[:axis]) + 1) * output.shape[axis], column
            )
        return column
    if isinstance(output[0], dict):
        keys, values = (pa.array(part).type for part in (list(output[0]), list(output[0].values())))
        return pa.array([list(entries.items()) for entries in output], pa.map_(keys, values))
    return pa.array([member.tolist() for member in output])


def _arrow_type(declared: NodeArg) -> pa.DataType:
    """Arrow knows ONNX's names for the types that both have."""
    return pa.type_for_alias(declared.type.removeprefix("tensor(").removesuffix(")"))


def _to_array(column: pa.Array, element_type: pa.DataType) -> NDArray[Any]:
    shape = [len(column)]
    tensor_shape = None
    if isinstance(column, pa.ExtensionArray):
        tensor_shape, column = getattr(column.type, "shape", None), column.storage
    while column.null_count == 0 and isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        lengths = pc.unique(pc.list_value_length(column)).to_pylist()
        if len(lengths) > 1:
            raise ValueError(f"it has lists of {lengths[0]} and of {lengths[1]} elements, so pad them first")
        shape.append(lengths[0] if lengths else 0)
        column = column.flatten()
    if column.null_count:
        raise ValueError("it has nulls, so fill or drop them first")

    array = _convert(column, element_type)
    return array.reshape(shape if tensor_shape is None else [shape[0], *tensor_shape])


def _convert(column: pa.Array, element_type: pa.DataType) -> NDArray[Any]:
    """Floats may be rounded, because files seldom hold float32, but not to infinity. An integer must keep its value."""
    is_rounded = pa.types.is_floating(element_type) and column.type != element_type
    numbers = column
    if is_rounded and not pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64(), safe=False)
    array: NDArray[Any] = (numbers if is_rounded else column.cast(element_type)).to_numpy(zero_copy_only=False)
    if not is_rounded:
        return array
    with np.errstate(over="ignore"):
        rounded = array.astype(f"float{element_type.bit_width}", copy=False)
    if (infinite := np.isinf(rounded)).any():
        # Text may have overflowed as it was parsed, so only the cell itself tells whether it meant infinity.
        suspects = infinite & np.isfinite(array) if numbers is column else infinite
        for index in np.flatnonzero(suspects):
            if "inf" not in str(cell := column[index].as_py()).lower():
                raise ValueError(f"{cell} is out of its range")
    return rounded
