"""Another name for the native module."""

from .onnxruntime_pybind11_state import *  # noqa: F403
