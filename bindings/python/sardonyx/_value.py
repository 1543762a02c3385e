"""A value that stays in the engine's own form, on the host or on a device."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError

ElementType = int | DTypeLike
"""A NumPy type, or the number that ONNX's `TensorProto` gives a type."""

_TYPE_NUMBERS = range(1, 27)

_DEFAULT_STREAMS = (None, 0, 1, 2)
"""DLPack's names for CUDA's default streams, whose work every run follows."""


class _Kind(enum.IntEnum):
    """As `Value::Kind` in sardonyx/value.h."""

    NONE = 0
    TENSOR = 1
    SEQUENCE = 2
    MAP = 3


class OrtValue(_native.Value):
    """A tensor, sequence, map or empty optional. It keeps alive whatever it shares its memory with."""

    __slots__ = ()

    @staticmethod
    def ortvalue_from_numpy(array: ArrayLike, /, device_type: str = "cpu", device_id: int = 0) -> "OrtValue":
        """On the host it shares the memory of a dense, writable array of numbers. Anything else is copied."""
        return _on_device(OrtValue._from_array(array), device_type, device_id)

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(array: NDArray[Any], /, onnx_element_type: int) -> "OrtValue":
        """Takes the array's bits as another type of the same width, such as bfloat16, without copying them."""
        return OrtValue(OrtValue._from_array(array)._reinterpret(type_number(onnx_element_type)))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int], element_type: ElementType, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """A tensor of zeros."""
        return _on_device(OrtValue._zeros(type_number(element_type), shape), device_type, device_id)

    @staticmethod
    def from_dlpack(data: object, /) -> "OrtValue":
        """Shares the memory of another library's tensor. One that is read-only or not dense is copied."""
        return OrtValue(OrtValue._from_dlpack(data))

    def numpy(self) -> Any:
        """What `run` would return. An array of numbers on the host shares this value's memory."""
        return self._to_python()

    def update_inplace(self, data: "ArrayLike | OrtValue") -> None:
        """Overwrites the elements, at the same address, with those of a tensor of the same type and shape."""
        source = data if isinstance(data, OrtValue) else OrtValue.ortvalue_from_numpy(data)
        if (source.element_type(), source.shape()) != (self.element_type(), self.shape()):
            raise InvalidArgumentError(f"cannot update {self!r} with {source!r}")
        self._assign(source)

    def data_type(self) -> str:
        """As ONNX writes it, such as `tensor(float)`. An empty sequence or optional does not know what it lacks."""
        return _describe_type(self)

    def device_name(self) -> str:
        """`cpu` or `cuda`."""
        return self._device().name if self.is_tensor() else "cpu"

    def has_value(self) -> bool:
        return self._kind() != _Kind.NONE

    def is_tensor(self) -> bool:
        return self._kind() == _Kind.TENSOR

    def is_tensor_sequence(self) -> bool:
        return self._kind() == _Kind.SEQUENCE and all(member._kind() == _Kind.TENSOR for member in self._members())

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and self.device_name() != "cpu":
            raise ValueError(f"{self!r} cannot become an array without a copy")
        array = np.asarray(self.numpy(), dtype)
        return array.copy() if copy else array

    def __dlpack__(self, *, stream: object = None, copy: bool | None = None, **options: object) -> Any:
        # The consumer's stream has nothing to wait for: a run has finished its outputs when it returns.
        shared = self._copy_to(self._device()) if copy else self
        return shared._to_dlpack(stream not in _DEFAULT_STREAMS).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        device_type, index = self._to_dlpack(False).__dlpack_device__()
        return device_type, index

    def __reduce__(self) -> tuple[Any, ...]:
        device = self._device()
        return OrtValue.ortvalue_from_numpy, (self.numpy(), device.name, device.index)

    def __repr__(self) -> str:
        details = f" {self.shape()} on {self.device_name()}" if self.is_tensor() else ""
        return f"<OrtValue {self.data_type()}{details}>"


def type_number(element_type: ElementType) -> int:
    if not isinstance(element_type, int):
        return _native.Value._from_array(np.empty(0, element_type)).element_type()
    if element_type not in _TYPE_NUMBERS:
        raise InvalidArgumentError(f"{element_type} is not the number of an ONNX element type")
    return element_type


def _on_device(value: _native.Value, device_type: str, device_id: int) -> OrtValue:
    device = _native.Device(device_type, device_id)
    return OrtValue(value if device.name == "cpu" else value._copy_to(device))


def _describe_type(value: _native.Value) -> str:
    match value._kind():
        case _Kind.TENSOR:
            return f"tensor({_native.type_name(value.element_type())})"
        case _Kind.SEQUENCE:
            return f"seq({''.join(_describe_type(member) for member in value._members()[:1])})"
        case _Kind.MAP:
            keys, values = value._entries()
            return f"map({_native.type_name(keys.element_type())},{_describe_type(values)})"
        case _:
            return "optional()"
