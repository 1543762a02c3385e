"""What starting the provider does to its process. PyTorch is not imported, since it would do the same things."""

import ctypes
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sardonyx
from bench.gpu_bundle.machine import nvidia_packages
from bench.gpu_bundle.neighbours.subject import FaultError, SkippedError, Subject, device_of, make_input

_CUDA_LIBRARIES = ("libcudart", "libcublasLt", "libcudnn")


def listing_before_fork(provider: str) -> str:
    """A process that has started CUDA leaves none to its forked workers."""
    listed = sardonyx.get_available_providers()
    if device_of(provider) == "cuda" and sardonyx.get_device() != "GPU":
        raise FaultError(f"the providers are only {', '.join(listed)}")
    worker = multiprocessing.get_context("fork").Process(target=lambda: Subject(provider).check_runs(3))
    worker.start()
    worker.join()
    if worker.exitcode != 0:
        raise FaultError(f"a worker that was forked after the listing ended with status {worker.exitcode}")
    Subject(provider).check_runs(3)
    return f"a forked worker ran, after a listing of {', '.join(listed)}"


def second_gpu_alone(provider: str) -> str:
    """A context takes hundreds of megabytes, which the first GPU may not have to spare."""
    _require_cuda(provider)
    driver = _Driver()
    if driver.count_gpus() < 2:
        raise SkippedError("there is only one GPU")

    subject = Subject(provider, device_id=1)
    subject.check_runs(3)
    binding = subject.bind(make_input(3, 0))
    # A new thread's current device is 0. It runs, copies and frees.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(subject.settle, binding).result()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(binding.copy_outputs_to_cpu).result()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(binding.clear_binding_outputs).result()
    if not driver.has_context(1):
        raise FaultError("GPU 1 has no context")
    del subject, binding
    if driver.has_context(0):
        raise FaultError("GPU 0 has a context")
    return "only GPU 1 has a context"


def libraries_found_unaided(provider: str) -> str:
    """Its process must have none of CUDA's libraries on LD_LIBRARY_PATH."""
    _require_cuda(provider)
    packages = [package.resolve() for package in nvidia_packages()]
    if not packages:
        raise SkippedError("NVIDIA's pip packages are not installed")
    Subject(provider).check_runs(3)

    mapped = {Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    libraries = sorted(path for path in mapped if path.name.partition(".")[0] in _CUDA_LIBRARIES)
    if not any(path.is_relative_to(package) for path in libraries for package in packages):
        raise SkippedError(f"the system has them all: {', '.join(map(str, libraries))}")
    return ", ".join(map(str, libraries))


def _require_cuda(provider: str) -> None:
    if device_of(provider) != "cuda":
        raise SkippedError("it is about cuda")


class _Driver:
    """Asks about contexts without making one."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        self._call("cuInit", 0)

    def count_gpus(self) -> int:
        count = ctypes.c_int()
        self._call("cuDeviceGetCount", ctypes.byref(count))
        return count.value

    def has_context(self, index: int) -> bool:
        device, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
        self._call("cuDeviceGet", ctypes.byref(device), index)
        self._call("cuDevicePrimaryCtxGetState", device, ctypes.byref(flags), ctypes.byref(is_active))
        return bool(is_active.value)

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise FaultError(f"{function} failed with the driver's error {status}")
