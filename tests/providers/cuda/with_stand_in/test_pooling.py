"""Pooling agrees with `cpu`, in whole packs of channels and in single ones."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device
from tests.support import EXACT, Sampler, node_model

# name: (spatial sizes, attributes)
WINDOWS = {
    "stem": ((9, 8), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
    "dilated": ((7, 12), {"kernel_shape": [2, 5], "dilations": [3, 2], "pads": [1, 3, 0, 4]}),
    "rounded up": ((10,), {"kernel_shape": [4], "strides": [3], "pads": [1, 0], "ceil_mode": 1}),
    "3-D": ((4, 3, 5), {"kernel_shape": [2, 2, 3], "strides": [2, 1, 2], "pads": [1, 0, 1, 0, 1, 1]}),
}

every_window = pytest.mark.parametrize("window", WINDOWS)
every_type = pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8"])


def images(window, channels, dtype):
    shape = (2, channels, *WINDOWS[window][0])
    if np.dtype(dtype).kind != "f":
        return Sampler().integers(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)
    x = Sampler().integers(shape, -9, 9, dtype)
    x.flat[::53], x.flat[5::71], x.flat[7::31] = np.nan, np.inf, -np.inf
    return x


def lanes(channels, dtype):
    return 16 // np.dtype(dtype).itemsize if channels % 16 == 0 else 1


@every_window
@every_type
@pytest.mark.parametrize("channels", [3, 32])
def test_maxima(gpu, window, dtype, channels):
    check_on_device(node_model("MaxPool", [images(window, channels, dtype)], **WINDOWS[window][1]), EXACT)
    (kernel,) = (name for name in gpu.take_kernels().splitlines() if "MaxPooling" in name)
    assert f", {lanes(channels, dtype)}>" in kernel


@every_window
@every_type
@pytest.mark.parametrize("order", [0, 1])
def test_indices_of_maxima(window, dtype, order):
    model = node_model("MaxPool", [images(window, 3, dtype)], outputs=2, storage_order=order, **WINDOWS[window][1])
    assert check_on_device(model, EXACT) == {"MaxPoolWithIndices"}


@every_window
@pytest.mark.parametrize(("dtype", "channels"), [("float32", 16), ("float16", 16), ("float32", 3)])
@pytest.mark.parametrize(
    ("operator", "attributes"), [("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}), ("LpPool", {})]
)
def test_sums(gpu, window, dtype, channels, operator, attributes):
    check_on_device(node_model(operator, [images(window, channels, dtype)], **attributes, **WINDOWS[window][1]))
    assert "SumPooling" in gpu.take_kernels()
