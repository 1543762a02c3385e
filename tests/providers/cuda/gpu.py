"""A pytest plugin that puts a stand-in for a GPU into the process, and has `open_session` ask for `cuda` first.

    pytest -p tests.providers.cuda.gpu tests/providers/cuda/with_stand_in tests/operators

The library cannot be unloaded, so these tests need a process of their own. `stand_in/stand_in.h` says what it can show.
"""

import ctypes
import gc
from pathlib import Path

import pytest

# A process that finds the main library here, as through LD_LIBRARY_PATH, gets the provider in its host form.
FOLDER = Path(__file__).parents[3] / "build/release/stand_in"
LIBRARY = FOLDER.parent / "lib/libcuda_stand_in.so"

if LIBRARY.exists():
    ctypes.CDLL(str(FOLDER / "libsardonyx.so.0"))
    # With it come the toolkit's libraries, before the provider could find those of PyTorch's packages.
    ctypes.CDLL(str(LIBRARY))

SETTINGS = (
    "driver_version",
    "device_count",
    "compute_capability",
    "kernel_architecture",
    "kernel_error",
    "sticky_error",
    "neighbour_capture",
    "largest_allocation",
    "computes",
    "has_epilogues",
    "has_strict_algorithms",
    "has_cudnn_engines",
    "breaks_captures",
    "breaks_patches",
    "has_green_contexts",
)
COUNTERS = (
    "launches",
    "products",
    "tf32_products",
    "split_products",
    "product_rows",
    "algorithm_searches",
    "convolutions",
    "tensor_core_convolutions",
    "replays",
    "patches",
    "green_captures",
    "primary_captures",
    "waits",
    "device_waits",
    "uploaded_bytes",
    "downloaded_bytes",
    "copied_bytes",
    "pointer_queries",
    "broken_captures",
    "is_started",
    "started_devices",
    "last_stream",
)


class Gpu(ctypes.Structure):
    """The state of the stand-in, as its header declares it."""

    _fields_ = tuple((name, ctypes.c_int64) for name in (*SETTINGS, *COUNTERS, "live_objects"))

    def count_live_objects(self):
        gc.collect()
        return self.live_objects

    def take_kernels(self):
        """The names of the kernels that were launched since the last call, with their template arguments, as text."""
        take = ctypes.CDLL(str(LIBRARY)).stand_in_take_kernels
        take.restype = ctypes.c_char_p
        return take().decode()


def pytest_collection_modifyitems(items):
    if not LIBRARY.exists():
        for item in items:
            item.add_marker(pytest.mark.skip(reason="the cuda provider is not in this build"))


@pytest.fixture(scope="session")
def _stand_in():
    return Gpu.in_dll(ctypes.CDLL(str(LIBRARY)), "stand_in_gpu")


@pytest.fixture(autouse=True)
def gpu(_stand_in, monkeypatch):
    """Its counters start at zero, and its settings are put back afterwards."""
    monkeypatch.setattr("tests.support.sessions._PROVIDERS", ["CUDAExecutionProvider", "CPUExecutionProvider"])
    for name in SETTINGS:
        monkeypatch.setattr(_stand_in, name, getattr(_stand_in, name))
    for name in COUNTERS:
        setattr(_stand_in, name, 0)
    _stand_in.take_kernels()
    return _stand_in
