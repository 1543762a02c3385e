"""Device memory through ONNX Runtime's C API, which is how onnxruntime-genai makes its caches."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

from tests.providers.cuda.gpu import FOLDER
from tests.support import node_model

Address = ctypes.c_void_p
LIBRARY = FOLDER.parent / "lib/sardonyx-ort/libonnxruntime.so.1"
FLOAT = 1


class Api:
    def __init__(self):
        listing = (Path(__file__).parents[4] / "bindings/ort_api/slot_names.h").read_text()
        self._names = re.search(r'kApiSlots = R"\((.*?)\)"', listing, re.DOTALL)[1].replace("!", "").split()
        entry = ctypes.CDLL(str(LIBRARY)).OrtGetApiBase
        entry.restype = Address
        self._table = self._slot(entry(), 0, 1)(20)

    def _slot(self, table, index, arguments):
        return ctypes.cast(table, ctypes.POINTER(ctypes.CFUNCTYPE(Address, *[Address] * arguments)))[index]

    def call(self, name, *arguments):
        return self._slot(self._table, self._names.index(name), len(arguments))(*arguments)

    def make(self, name, *arguments):
        result = Address()
        assert not self.call(name, *arguments, ctypes.byref(result)), name
        return result


@pytest.mark.skipif(not LIBRARY.exists(), reason="the C library is not here")
def test_a_run_on_memory_from_a_sessions_allocator_copies_nothing(gpu):
    api, model = Api(), node_model("Neg", [np.ones(1000, np.float32)])
    environment, options = api.make("CreateEnv", 3, b"test"), api.make("CreateSessionOptions")
    cuda = api.make("CreateCUDAProviderOptions")
    assert not api.call("SessionOptionsAppendExecutionProvider_CUDA_V2", options, cuda)
    session = api.make("CreateSessionFromArray", environment, model.data, len(model.data), options)
    memory, elsewhere = (api.make("CreateMemoryInfo", b"Cuda", 0, index, 0) for index in (0, 1))
    refusal = api.call("CreateAllocator", session, elsewhere, ctypes.byref(Address()))
    assert b"no provider on that device" in ctypes.string_at(api.call("GetErrorMessage", refusal))

    allocator, shape = api.make("CreateAllocator", session, memory), (ctypes.c_int64 * 1)(1000)
    lent = api.make("AllocatorAlloc", allocator, 4000)
    x = api.make("CreateTensorWithDataAsOrtValue", memory, lent, 4000, shape, 1, FLOAT)
    y = api.make("CreateTensorAsOrtValue", allocator, shape, 1, FLOAT)
    names = [(ctypes.c_char_p * 1)(name) for name in (b"input0", b"neg_0")]
    gpu.launches = 0
    assert not api.call("Run", session, None, names[0], ctypes.byref(x), 1, names[1], 1, ctypes.byref(y))
    assert (gpu.launches, gpu.uploaded_bytes, gpu.copied_bytes) == (1, 0, 0)
    assert gpu.downloaded_bytes < 4000

    assert not api.call("AllocatorFree", allocator, lent)
    owned = [("Value", x), ("Allocator", allocator), ("Session", session), ("Value", y), ("Status", refusal)]
    owned += [
        ("MemoryInfo", memory),
        ("MemoryInfo", elsewhere),
        ("CUDAProviderOptions", cuda),
        ("SessionOptions", options),
        ("Env", environment),
    ]
    for kind, handle in owned:
        api.call(f"Release{kind}", handle)
