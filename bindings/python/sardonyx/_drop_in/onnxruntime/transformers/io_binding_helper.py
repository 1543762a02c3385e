"""Turns the types that a session reports, such as `tensor(float)`, into those of NumPy and PyTorch."""

from typing import Any

import numpy as np

from sardonyx import InvalidArgumentError

# The two libraries name the other types as ONNX does.
_RENAMED = {"float": "float32", "double": "float64"}


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        name = _library_name(ort_type)
        if name not in np.sctypeDict:
            raise InvalidArgumentError(f"NumPy has no type for {ort_type}")
        return np.sctypeDict[name]

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        import torch

        dtype = getattr(torch, _library_name(ort_type), None)
        if not isinstance(dtype, torch.dtype):
            raise InvalidArgumentError(f"PyTorch has no type for {ort_type}")
        return dtype


def _library_name(ort_type: str) -> str:
    name = ort_type.removeprefix("tensor(").removesuffix(")")
    return _RENAMED.get(name, name)
