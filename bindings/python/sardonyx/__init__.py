"""An ONNX inference engine, under the names of ONNX Runtime's Python API.

session = sardonyx.InferenceSession("model.onnx")
(probabilities,) = session.run(None, {"image": image})
"""

from sardonyx import _native
from sardonyx._errors import (
    Error,
    FileError,
    InternalError,
    InvalidArgumentError,
    InvalidModelError,
    OutOfMemoryError,
    UnsupportedError,
)
from sardonyx._options import GraphOptimizationLevel, SessionOptions
from sardonyx._session import InferenceSession, NodeArg, get_available_providers

__version__: str = _native.version()

__all__ = [
    "Error",
    "FileError",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InternalError",
    "InvalidArgumentError",
    "InvalidModelError",
    "NodeArg",
    "OutOfMemoryError",
    "SessionOptions",
    "UnsupportedError",
    "__version__",
    "get_available_providers",
]
