"""Pooling, resampling and signal processing."""

from collections.abc import Iterator

import numpy as np

from bench.operators.case import CONTRIB, IMAGE, PHOTOGRAPH, Case, floats, integers, sample

_POOLS = [
    (IMAGE, 2, 2),
    (IMAGE, 3, 2),
    (IMAGE, 3, 1),
    (PHOTOGRAPH, 2, 2),
    (PHOTOGRAPH, 5, 1),
    ((1, 64, 4000), 4, 4),
    ((1, 16, 16, 28, 28), 2, 2),
]


def cases() -> Iterator[Case]:
    yield from _poolings()
    yield from _resamplings()
    yield from _signals()


def _poolings() -> Iterator[Case]:
    for shape, taps, stride in _POOLS:
        axes = len(shape) - 2
        window = {"kernel_shape": [taps] * axes, "strides": [stride] * axes, "pads": [taps % 2] * 2 * axes}
        remark = f"window {taps}, stride {stride}"
        yield from (Case(name, [sample(shape)], window, remark=remark) for name in ("MaxPool", "AveragePool", "LpPool"))
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Case("MaxPool", [sample(IMAGE)], halving, outputs=2, remark="with indices")
    yield from (Case("MaxPool", [sample(IMAGE, dtype)], halving) for dtype in ("uint8", "float64", "float16"))
    corners = np.arange(np.prod(IMAGE)).reshape(IMAGE)[:, :, ::2, ::2].copy()
    yield Case("MaxUnpool", [sample(corners.shape), corners], halving, fed=2)
    for shape in (IMAGE, PHOTOGRAPH, (4, 2048, 7, 7)):
        yield from (Case(f"Global{kind}Pool", [sample(shape)]) for kind in ("Average", "Max", "Lp"))
    starts = sample((100, 2), "float32", 0, 30)
    boxes = np.concatenate([starts, starts + 20], axis=1)
    sizes = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield Case("RoiAlign", [sample(IMAGE), boxes, np.zeros(100, np.int64)], sizes, fed=3)
    yield Case("MaxRoiPool", [sample(IMAGE), np.pad(boxes, [(0, 0), (1, 0)])], {"pooled_shape": [7, 7]}, fed=2)


def _resamplings() -> Iterator[Case]:
    for mode in ("nearest", "linear", "cubic"):
        for shape, scale in ((IMAGE, 2), (IMAGE, 0.5), (PHOTOGRAPH, 1.7)):
            operands = [sample(shape), None, floats(1, 1, scale, scale)]
            yield Case("Resize", operands, {"mode": mode}, remark=f"{mode}, by {scale}")
        yield Case("GridSample", [sample((1, 32, 64, 64)), sample((1, 64, 64, 2))], {"mode": mode}, fed=2, remark=mode)
    for dtype in ("float32", "uint8"):
        for mode, antialias in (("nearest", 0), ("linear", 0), ("linear", 1)):
            operands = [sample((1, 480, 640, 3), dtype), None, None, integers(1, 224, 224, 3)]
            attributes = {"mode": mode, "antialias": antialias}
            yield Case("Resize", operands, attributes, remark=mode + ", antialiased" * antialias)
    yield Case("Upsample", [sample(IMAGE), floats(1, 1, 2, 2)], opset=9)
    yield Case(f"{CONTRIB}GridSample", [sample(PHOTOGRAPH), sample((1, 224, 224, 2))], fed=2)
    yield Case("AffineGrid", [sample((4, 2, 3)), integers(4, 3, 224, 224)])


def _signals() -> Iterator[Case]:
    yield from (Case("DFT", [sample((rows, length, 1))]) for rows, length in ((64, 1024), (64, 400), (4096, 8)))
    yield Case("STFT", [sample((1, 48_000, 1)), np.int64(128), np.hanning(512).astype(np.float32)])
    yield from (Case(f"{kind}Window", [np.array(4096)]) for kind in ("Blackman", "Hamming", "Hann"))
    yield Case("MelWeightMatrix", [np.array(80), np.int64(512), np.int64(16_000), np.float32(0), np.float32(8000)])
