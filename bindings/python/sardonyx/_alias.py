"""Has `import onnxruntime` give Sardonyx, in this process alone and only on request."""

import ctypes
import importlib
import sys
import warnings
from pathlib import Path

# A folder on the module path, unlike an entry in `sys.modules`, also answers `importlib.metadata` and reaches the
# children that `multiprocessing` starts afresh. Its metadata is an egg-info, because wheels drop a dist-info.
_DROP_IN_FOLDER = Path(__file__).parent / "_drop_in"

C_LIBRARY = _DROP_IN_FOLDER / "onnxruntime" / "capi" / "libonnxruntime.so.1"


def take_over_c_api() -> None:
    """Puts our C API ahead of any copy of ONNX Runtime that a module brings with it from now on."""
    ours = str(C_LIBRARY.resolve())
    mapped = {line[line.index("/") :] for line in Path("/proc/self/maps").read_text().splitlines() if "/" in line}
    for path in mapped - {ours}:
        if Path(path).name.startswith("libonnxruntime.so"):
            warnings.warn(
                f"what has loaded {path} stays on ONNX Runtime: make the alias before importing it", stacklevel=2
            )
    if C_LIBRARY.exists():
        ctypes.CDLL(ours, ctypes.RTLD_GLOBAL)


def alias_onnxruntime() -> None:
    """Has every later `import onnxruntime` in this process give Sardonyx, and every module that carries ONNX Runtime's
    C library use ours. Calling it again does nothing."""
    imported = sys.modules.get("onnxruntime")
    if imported is not None and not hasattr(imported, "sardonyx_version"):
        raise RuntimeError("ONNX Runtime is imported already: call alias_onnxruntime() before anything imports it")
    if imported is None:
        sys.modules.pop("onnxruntime", None)
        sys.path.insert(0, str(_DROP_IN_FOLDER))
        # Importing it now keeps it first whatever else is put on the path.
        importlib.import_module("onnxruntime")
