"""Sardonyx under the name `onnxruntime`. Only `sardonyx.alias_onnxruntime` puts this package on the module path."""

import pkgutil

import sardonyx
from sardonyx import *  # noqa: F403
from sardonyx._alias import take_over_c_api

from . import capi as capi
from ._session import InferenceSession as InferenceSession
from ._tools import missing_attribute
from .capi.onnxruntime_pybind11_state import get_version_string as get_version_string

__version__ = get_version_string()
sardonyx_version = sardonyx.__version__

# Where ONNX Runtime is installed too, its tools that are plain Python, such as `quantization`, can still be imported.
__path__ = pkgutil.extend_path(__path__, __name__)  # noqa: F405

__getattr__ = missing_attribute

take_over_c_api()
