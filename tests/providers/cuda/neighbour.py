"""Another user of the stand-in's GPU in the same process, which queues work as PyTorch would and does not wait."""

import ctypes

import numpy as np

from tests.providers.cuda.gpu import LIBRARY

DEFAULT_STREAM = 0
PER_THREAD_STREAM = 2
OWN_STREAM = 0x4560

_TO_DEVICE = 1
_TO_HOST = 2


class Neighbour:
    def __init__(self):
        self._cuda = ctypes.CDLL(str(LIBRARY))
        self._pinned = []

    def pinned(self, array):
        """A copy of the array in pinned memory, which lasts until `close`."""
        address = ctypes.c_void_p()
        self._call("cudaHostAlloc", ctypes.byref(address), ctypes.c_size_t(array.nbytes), 0)
        self._pinned.append(address)
        copy = np.frombuffer((ctypes.c_byte * array.nbytes).from_address(address.value), array.dtype)
        copy[:] = array.ravel()
        return copy.reshape(array.shape)

    def queue_write(self, address, array, stream=DEFAULT_STREAM):
        self._queue_copy(address, self.pinned(array).ctypes.data, array.nbytes, _TO_DEVICE, stream)

    def queue_read(self, address, like, stream=DEFAULT_STREAM):
        """Returns the pinned array in which the elements will arrive."""
        target = self.pinned(np.zeros_like(like))
        self._queue_copy(target.ctypes.data, address, like.nbytes, _TO_HOST, stream)
        return target

    def synchronize(self):
        self._call("cudaDeviceSynchronize")

    def current_device(self):
        device = ctypes.c_int()
        self._call("cudaGetDevice", ctypes.byref(device))
        return device.value

    def set_device(self, device):
        self._call("cudaSetDevice", device)

    def close(self):
        for address in self._pinned:
            self._call("cudaFreeHost", address)

    def _queue_copy(self, target, source, size, kind, stream):
        pointer = ctypes.c_void_p
        self._call("cudaMemcpyAsync", pointer(target), pointer(source), ctypes.c_size_t(size), kind, pointer(stream))

    def _call(self, function, *arguments):
        assert getattr(self._cuda, function)(*arguments) == 0, function
