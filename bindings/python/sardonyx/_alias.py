"""Has `import onnxruntime` give Sardonyx, in this process alone and only on request."""

import importlib
import sys
from pathlib import Path

# A folder on the module path, unlike an entry in `sys.modules`, also answers `importlib.metadata` and reaches the
# children that `multiprocessing` starts afresh. Its metadata is an egg-info, because wheels drop a dist-info.
_DROP_IN_FOLDER = Path(__file__).parent / "_drop_in"


def alias_onnxruntime() -> None:
    """Makes every later `import onnxruntime` in this process give Sardonyx. Calling it again does nothing."""
    imported = sys.modules.get("onnxruntime")
    if imported is not None and not hasattr(imported, "sardonyx_version"):
        raise RuntimeError("ONNX Runtime is imported already: call alias_onnxruntime() before anything imports it")
    if imported is None:
        sys.modules.pop("onnxruntime", None)
        sys.path.insert(0, str(_DROP_IN_FOLDER))
        # Importing it now keeps it first whatever else is put on the path.
        importlib.import_module("onnxruntime")
