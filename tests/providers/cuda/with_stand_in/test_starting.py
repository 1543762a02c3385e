"""What starting the provider does to the process, and what it finds out."""

import ctypes
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import sardonyx
from tests.providers.cuda.device_checks import cuda_session
from tests.providers.cuda.families import resnet
from tests.providers.cuda.gpu import FOLDER, LIBRARY
from tests.providers.cuda.neighbour import Neighbour
from tests.support import node_model

CUDA = "CUDAExecutionProvider"
ILLEGAL_ADDRESS = 700
LAUNCH_OUT_OF_RESOURCES = 701


@pytest.fixture(scope="module")
def model():
    return node_model("Relu", [np.ones(4, np.float32)])


def on_new_thread(function):
    """Such a thread has chosen no device."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def test_listing_the_providers_does_not_start_cuda(gpu, model):
    assert CUDA in sardonyx.get_available_providers()
    assert sardonyx.get_device() == "GPU"
    assert not gpu.is_started

    cuda_session(model.data)
    assert gpu.is_started


@pytest.mark.parametrize(
    ("visible", "is_listed"), [("", False), ("-1", False), ("2,0", False), ("1,7", True), ("GPU-8932f937", True)]
)
def test_the_list_heeds_which_devices_are_visible(gpu, monkeypatch, visible, is_listed):
    gpu.device_count = 2
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert (CUDA in sardonyx.get_available_providers()) == is_listed


def test_a_session_on_the_second_gpu_never_starts_the_first(gpu):
    gpu.device_count = 2
    gpu.has_cudnn_engines = True
    network = resnet(np.dtype("float32"))

    held = [on_new_thread(lambda: cuda_session(network.data, device_id=1))]
    for _ in range(3):
        on_new_thread(lambda: held[0].run(None, network.feeds))
    held.append(on_new_thread(lambda: sardonyx.OrtValue.ortvalue_from_numpy(np.ones(3), "cuda", 1)))
    on_new_thread(held[1].numpy)
    on_new_thread(lambda: held[0].io_binding().synchronize_inputs())
    while held:
        on_new_thread(lambda: held.pop() is None)

    assert gpu.started_devices == 0b10


def test_loading_leaves_a_thread_the_device_that_it_was_using(gpu, model):
    gpu.device_count = 2
    neighbour = Neighbour()

    def load():
        neighbour.set_device(0)
        cuda_session(model.data, device_id=1)
        return neighbour.current_device()

    assert on_new_thread(load) == 0


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (209, r"9\.0, cannot launch.*NoKernelImage.*; build with 90 in CMAKE_CUDA_ARCHITECTURES"),
        (222, "UnsupportedPtxVersion.*install a newer driver, or build with 90"),
        (223, "unset CUDA_DISABLE_PTX_JIT"),
    ],
)
def test_kernels_that_cannot_launch_are_found_at_load(gpu, model, status, message):
    gpu.kernel_error = status
    with pytest.raises(sardonyx.ProviderUnavailableError, match=message):
        cuda_session(model.data)


@pytest.mark.parametrize(
    ("capability", "code", "state"), [(9, 90, "on"), (12, 90, "on"), (12, 80, "off"), (8, 90, "off")]
)
def test_launches_overlap_only_in_code_that_waits(gpu, model, capfd, capability, code, state):
    gpu.compute_capability, gpu.kernel_architecture = capability, code
    options = sardonyx.SessionOptions()
    options.log_severity_level = 1
    sardonyx.InferenceSession(model.data, options, [CUDA])
    assert f"dependent launch {state}" in capfd.readouterr().err


@pytest.mark.parametrize("status", [ILLEGAL_ADDRESS, LAUNCH_OUT_OF_RESOURCES])
def test_only_an_error_that_spoils_the_context_asks_for_a_restart(gpu, model, status):
    session = cuda_session(model.data)
    session.run(None, model.feeds)
    gpu.sticky_error = status
    with pytest.raises(sardonyx.ProviderFailureError) as raised:
        session.run(None, model.feeds)
    assert ("the process must restart" in str(raised.value)) == (status == ILLEGAL_ADDRESS)


@pytest.mark.parametrize(("dtype", "peak"), [(np.float32, "float32_flops"), (np.float16, "float16_flops")])
def test_a_profile_takes_the_limits_of_the_gpu(tmp_path, dtype, peak):
    (tmp_path / "model.onnx").write_bytes(node_model("MatMul", [np.ones((64, 64), dtype)] * 2).data)
    command = [FOLDER.parent / "bin/onnx_run", "profile", tmp_path / "model.onnx", "--provider=cuda", "--json"]
    # One flag alone is for the host, and spares the measuring of its memory.
    command += ["--runs=1", "--warmup=0", "--peak-gbps=1", "--threads=1"]
    printed = subprocess.check_output(command, env=os.environ | {"LD_LIBRARY_PATH": str(FOLDER)})

    report = json.loads(printed)
    limits, [node] = report["gpu_limits"], report["nodes"]
    # The stand-in has 8 of an H100's 132 multiprocessors, and all of its memory.
    assert limits["float32_flops"] * 132 / 8 == pytest.approx(67e12, rel=0.01)
    assert limits["float16_flops"] == 16 * limits["float32_flops"]
    assert limits["bytes_per_second"] == pytest.approx(3.35e12, rel=0.01)
    assert node["share_of_limit"] == pytest.approx(1000 * 2 * 64**3 / limits[peak] / node["ms"])


# Prints the path by which each library came into a new process. A handle of glibc's has it in its second word.
FIND_LIBRARIES = """
import ctypes, json, os, sys
main_library, packages, preloaded, names = json.loads(sys.argv[1])
for path in [main_library, *preloaded]:
    ctypes.CDLL(path)
sys.path.insert(0, packages)
import sardonyx
assert "CUDAExecutionProvider" in sardonyx.get_available_providers()
ctypes.CDLL("libcudnn.so.9").cudnnBackendCreateDescriptor(0, ctypes.byref(ctypes.c_void_p()))
handles = {name: ctypes.CDLL(name, os.RTLD_NOLOAD)._handle for name in names}
print(json.dumps({name: ctypes.c_char_p.from_address(handle + 8).value.decode() for name, handle in handles.items()}))
"""


class Packages:
    """A folder in which links to this process's CUDA libraries lie as pip would lay them."""

    def __init__(self, folder, shares_a_folder=True, cudnn_is_for=None):
        version = ctypes.c_int()
        ctypes.CDLL(str(LIBRARY)).cuDriverGetVersion(ctypes.byref(version))
        major = version.value // 1000
        self.folder, self.runtime = folder, f"libcudart.so.{major}"
        homes = {self.runtime: "cuda_runtime", f"libcublasLt.so.{major}": "cublas"}
        homes = {name: f"cu{major}" if shares_a_folder else home for name, home in homes.items()}
        homes |= {"libcudnn.so.9": "cudnn", "libcudnn_graph.so.9": "cudnn"}
        self.paths = {name: folder / "nvidia" / home / "lib" / name for name, home in homes.items()}
        self.originals = {name: Path(self._loaded_path(name.replace("_graph", ""))).with_name(name) for name in homes}
        for name, path in self.paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(self.originals[name])
        (folder / f"nvidia_cudnn_cu{cudnn_is_for or major}-9.1.0.dist-info").mkdir()

    def libraries_in_use(self, preloaded=(), library_path=""):
        """The names of those that a new process takes from this folder."""
        arguments = json.dumps([str(FOLDER / "libsardonyx.so.0"), str(self.folder), preloaded, list(self.paths)])
        environment = os.environ | {"LD_LIBRARY_PATH": library_path, "PYTHONPATH": str(FOLDER.parent / "python")}
        printed = subprocess.check_output([sys.executable, "-c", FIND_LIBRARIES, arguments], env=environment)
        return {name for name, path in json.loads(printed).items() if Path(path) == self.paths[name]}

    @staticmethod
    def _loaded_path(name):
        return ctypes.c_char_p.from_address(ctypes.CDLL(name, os.RTLD_NOLOAD)._handle + 8).value.decode()


@pytest.mark.parametrize("shares_a_folder", [False, True])
def test_the_libraries_of_pip_packages_are_found(tmp_path, shares_a_folder):
    packages = Packages(tmp_path, shares_a_folder)
    assert packages.libraries_in_use() == set(packages.paths)


def test_a_library_that_is_loaded_or_on_the_path_comes_before_a_package(tmp_path):
    packages = Packages(tmp_path / "packages")
    others = set(packages.paths) - {packages.runtime}
    (tmp_path / packages.runtime).symlink_to(packages.originals[packages.runtime])
    assert packages.libraries_in_use(preloaded=[str(tmp_path / packages.runtime)]) == others
    assert packages.libraries_in_use(library_path=str(tmp_path)) == others


def test_a_package_of_cudnn_for_another_cuda_is_passed_over(tmp_path):
    packages = Packages(tmp_path, cudnn_is_for=11)
    assert packages.libraries_in_use() == {name for name in packages.paths if "cudnn" not in name}
