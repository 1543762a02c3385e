"""Where ONNX Runtime defines the classes that wrap its native ones."""

from sardonyx import IOBinding, OrtValue

from .._session import InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
