"""An ONNX inference engine, under the names of ONNX Runtime's Python API.

session = sardonyx.InferenceSession("model.onnx")
(probabilities,) = session.run(None, {"image": image})
"""

from sardonyx import _native
from sardonyx._alias import alias_onnxruntime
from sardonyx._batcher import Batcher, BatcherStatistics
from sardonyx._environment import (
    Environment,
    disable_telemetry_events,
    enable_telemetry_events,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
)
from sardonyx._errors import (
    CancelledError,
    DeadlineExceededError,
    Error,
    FileError,
    InternalError,
    InvalidArgumentError,
    InvalidModelError,
    OutOfMemoryError,
    ProviderFailureError,
    ProviderUnavailableError,
    QueueFullError,
    UnsupportedError,
)
from sardonyx._io_binding import IOBinding
from sardonyx._logging import LogRecord
from sardonyx._model_info import ModelMetadata, NodeArg, NodePlacement
from sardonyx._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, SessionOptions
from sardonyx._providers import get_all_providers, get_available_providers, get_device, preload_dlls
from sardonyx._quantization import QuantizeReport, quantize
from sardonyx._run_options import RunOptions
from sardonyx._session import InferenceSession
from sardonyx._value import OrtValue

__version__: str = _native.version()


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    """Names the engine and its version, under the alias too."""
    return f"Sardonyx {__version__}"


__all__ = [
    "Batcher",
    "BatcherStatistics",
    "CancelledError",
    "DeadlineExceededError",
    "Environment",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FileError",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InternalError",
    "InvalidArgumentError",
    "InvalidModelError",
    "LogRecord",
    "ModelMetadata",
    "NodeArg",
    "NodePlacement",
    "OrtValue",
    "OutOfMemoryError",
    "ProviderFailureError",
    "ProviderUnavailableError",
    "QuantizeReport",
    "QueueFullError",
    "RunOptions",
    "SessionOptions",
    "UnsupportedError",
    "__version__",
    "alias_onnxruntime",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "quantize",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
]
