"""Keeps ONNX Runtime's own tools from doing something else under the alias than they do without it."""

import sys
from pathlib import Path
from types import FrameType
from typing import NoReturn


class NeedsOnnxRuntimeError(ImportError):
    """Tools pass over an `AttributeError`, and `from ... import` would drop its message."""


def refuse_for_tool(caller: FrameType, need: str) -> None:
    """Raises if the caller belongs to an installed ONNX Runtime. Some of its modules go by their bare names."""
    source = Path(caller.f_code.co_filename)
    if any(source.is_relative_to(folder) for folder in sys.modules["onnxruntime"].__path__[1:]):
        raise NeedsOnnxRuntimeError(
            f"ONNX Runtime's {source.name} needs {need}, so run it without Sardonyx's alias. "
            "Sardonyx needs no optimised file, and has `onnx_run quantize`."
        )


def missing_attribute(name: str) -> NoReturn:
    # The import system asks for a submodule and for its own names in this way.
    if not name.startswith("__"):
        refuse_for_tool(sys._getframe(1), f"its native `{name}`")
    raise AttributeError(f"Sardonyx's drop-in for ONNX Runtime has no attribute {name!r}")
