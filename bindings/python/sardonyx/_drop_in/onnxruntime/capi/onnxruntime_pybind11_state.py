"""ONNX Runtime's native module, where programs find its exceptions. Each name catches our errors of that cause."""

import sardonyx
from sardonyx import *  # noqa: F403

from .._tools import missing_attribute

__getattr__ = missing_attribute

# ONNX Runtime raises these three for failures of every kind.
Fail = RuntimeException = EngineError = sardonyx.Error

InvalidArgument = sardonyx.InvalidArgumentError
NoSuchFile = sardonyx.FileError
InvalidGraph = InvalidProtobuf = NoModel = sardonyx.InvalidModelError
NotImplemented = sardonyx.UnsupportedError
EPFail = sardonyx.ProviderFailureError


def get_version_string() -> str:  # type: ignore[no-redef]
    """Programs compare this with the release that brought what they need. The package's metadata repeats it."""
    return "1.32.0"
