"""Convolution and pooling in NumPy, straight from their definitions, in float64."""

import math

import numpy as np


def _explicit_pads(sizes, spans, strides, pads, auto_pad):
    """The padding before and after each spatial axis."""
    rank = len(sizes)
    if auto_pad not in ("SAME_UPPER", "SAME_LOWER"):
        return list(zip(pads[:rank], pads[rank:], strict=True)) if pads else [(0, 0)] * rank
    widths = []
    for size, span, stride in zip(sizes, spans, strides, strict=True):
        total = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
        smaller, larger = total // 2, total - total // 2
        widths.append((smaller, larger) if auto_pad == "SAME_UPPER" else (larger, smaller))
    return widths


def _window_count(size, before, after, span, stride, ceil_mode):
    steps = (before + size + after - span) / stride
    if not ceil_mode:
        return math.floor(steps) + 1
    last_starts_in_padding = math.ceil(steps) * stride >= before + size
    return math.ceil(steps) + (0 if last_starts_in_padding else 1)


def _taps(x, padding, overhang, kernel_shape, strides=None, dilations=None, pads=None, auto_pad=None, ceil_mode=0):
    """What each kernel position sees, as [taps, batch, channels, *output].

    `padding` stands in the declared padding, and `overhang` beyond it, where `ceil_mode` lets a last window reach.
    """
    sizes = x.shape[2:]
    strides, dilations = strides or [1] * len(sizes), dilations or [1] * len(sizes)
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(kernel_shape, dilations, strict=True)]
    widths = _explicit_pads(sizes, spans, strides, pads, auto_pad)
    counts = [_window_count(sizes[i], *widths[i], spans[i], strides[i], ceil_mode) for i in range(len(sizes))]

    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), *widths], constant_values=padding)
    padded = np.pad(padded, [(0, 0), (0, 0), *((0, stride) for stride in strides)], constant_values=overhang)
    views = []
    for tap in np.ndindex(*kernel_shape):
        starts = np.multiply(tap, dilations)
        cuts = [slice(starts[i], starts[i] + counts[i] * strides[i], strides[i]) for i in range(len(sizes))]
        views.append(padded[(..., *cuts)])
    return np.stack(views)


def convolve(x, weights, bias=None, group=1, **geometry):
    taps = _taps(x, 0, 0, **{"kernel_shape": weights.shape[2:], **geometry})
    tap_count, batch, _, *output_sizes = taps.shape
    filters, channels = weights.shape[:2]
    columns = taps.reshape(tap_count, batch, group, channels, math.prod(output_sizes))
    rows = weights.reshape(group, filters // group, channels, tap_count).astype(np.float64)
    result = np.einsum("gfct,tngcp->ngfp", rows, columns).reshape(batch, filters, *output_sizes)
    if bias is not None:
        result += bias.reshape(filters, *[1] * len(output_sizes))
    return result.astype(x.dtype)


def max_pool(x, **geometry):
    return _taps(x, -np.inf, -np.inf, **geometry).max(axis=0).astype(x.dtype)


def average_pool(x, count_include_pad=0, **geometry):
    divisors = _taps(np.ones_like(x), count_include_pad, 0, **geometry).sum(axis=0)
    return (_taps(x, 0, 0, **geometry).sum(axis=0) / divisors).astype(x.dtype)
