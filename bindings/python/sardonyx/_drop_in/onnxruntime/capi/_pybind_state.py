"""Another name for the native module."""

from .._tools import missing_attribute
from .onnxruntime_pybind11_state import *  # noqa: F403

__getattr__ = missing_attribute
