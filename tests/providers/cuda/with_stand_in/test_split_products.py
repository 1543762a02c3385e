"""float32 products in pieces. The stand-in sums those as the least accurate tensor cores do."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device, cpu_outputs, cuda_session
from tests.support import Graph, Tolerance, assert_outputs_match

FLOAT32 = np.finfo(np.float32)

# Where the weights are split, and how the file stores them.
FORMS = {
    "at load": ({}, False),
    "at load, transposed": ({}, True),
    "in each run": ({"split_weights_limit": 0}, True),
}


def product_in_pieces(gpu, left, right, form="at load"):
    options, is_transposed = FORMS[form]
    graph = Graph()
    x = graph.input(left)
    model = graph.build(graph.Gemm(x, np.ascontiguousarray(right.T), transB=1) if is_transposed else x @ right)
    gpu.launches = gpu.split_products = 0
    (result,) = cuda_session(model.data, split_float32="always", **options).run(None, model.feeds)
    assert (gpu.split_products, gpu.launches) == (1, 3 if options else 2)
    return result


def error_over_bound(result, left, right):
    """The bound is float32's own, with its spacing among subnormals."""
    left, right = np.float64(left), np.float64(right)
    bound = len(right) * (2.0**-24 * (np.abs(left) @ np.abs(right)) + 2.0**-150)
    return np.max(np.abs(result - left @ right) / bound)


def badly_scaled(kind, random, rows, depth, columns):
    left, right = random.standard_normal((rows, depth)), random.standard_normal((depth, columns))

    def powers(reach, *shape):
        return 2.0 ** random.integers(-reach, reach + 1, shape)

    if kind == "positive":
        left, right = np.abs(left), np.abs(right)
    elif kind == "lines":
        left, right = left * powers(55, rows, 1), right * powers(55, columns)
    elif kind == "elements":
        left, right = left * powers(40, rows, depth), right * powers(40, depth, columns)
    elif kind.startswith("opposed"):
        scales = powers(int(kind.split()[1]), depth)
        left, right = left * scales, right / scales[:, None]
    elif kind == "outlier times zero":
        left[:, 0], right[0] = 2.0 ** random.integers(0, 60, rows), 0
    elif kind == "zero times outlier":
        left[:, 0], right[0] = 0, 2.0 ** random.integers(0, 60, columns)
    elif kind == "subnormal data":
        left, right = left * 2.0**-140, right * 2.0**100
    elif kind == "subnormal results":
        left, right = left * 2.0**-70, right * 2.0**-70
    elif kind == "huge data":
        left, right = left * 2.0**124, right * 2.0**-130
    elif kind == "largest low pieces":
        left, right = np.full_like(left, 1 + 2.0**-11 - 2.0**-23), np.full_like(right, 1 + 2.0**-11 + 3 * 2.0**-23)
    elif kind == "terms below the last bit":
        left, right = np.full_like(left, 2.0**-12), np.full_like(right, 2.0**-12 - 2.0**-23)
        left[:, 0] = right[0] = 1
    elif kind == "bits below float16":
        # All lose the same bits, and their sums lie on both sides of what is computed again.
        left, right = 2.0**-39 * (1 + np.ones_like(left) * 2.0 ** random.integers(1, 24, (rows, 1))), np.abs(right)
        left[:, 0], right[0] = 1, 0
    return np.float32(left), np.float32(right)


KINDS = [
    "plain",
    "positive",
    "lines",
    "elements",
    "opposed 12",
    "opposed 50",
    "outlier times zero",
    "zero times outlier",
    "subnormal data",
    "subnormal results",
    "huge data",
    "largest low pieces",
    "terms below the last bit",
    "bits below float16",
]


@pytest.mark.parametrize("form", ["at load", "in each run"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_error_stays_within_three_times_that_of_float32(gpu, kind, form):
    random = np.random.default_rng(0)
    for shape in [(9, 8, 11), (5, 264, 12), (2, 8200, 3)]:
        left, right = badly_scaled(kind, random, *shape)
        assert error_over_bound(product_in_pieces(gpu, left, right, form), left, right) <= 3, shape


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(1, 8, 1), (35, 72, 132), (18, 40, 261)])
def test_ordinary_data_has_the_accuracy_of_float32(gpu, shape, form):
    left, right = badly_scaled("plain", np.random.default_rng(1), *shape)
    exact = np.float64(left) @ np.float64(right)
    assert np.linalg.norm(product_in_pieces(gpu, left, right, form) - exact) < 5e-7 * np.linalg.norm(exact)


@pytest.mark.parametrize("form", FORMS)
def test_infinities_nan_and_the_largest_number_stay(gpu, form):
    left, right = badly_scaled("plain", np.random.default_rng(2), 7, 16, 7)
    left[:5, 0] = np.inf, -np.inf, np.nan, np.inf, FLOAT32.max
    left[3, 1] = -np.inf
    left[4, 1:] = left[5] = 0
    # A low piece of zero, one of the other sign, no weight at all, and one that has no piece.
    right[0, :5] = 1, 1 - 2.0**-20, 0, 2.0**-100, 4
    right[3, 5:] = np.inf, np.nan

    with np.errstate(all="ignore"):
        expected = np.float32(np.sum(np.float64(left)[:, :, None] * right, axis=1))
    assert expected[4, 0] == FLOAT32.max
    np.testing.assert_allclose(product_in_pieces(gpu, left, right, form), expected, rtol=1e-5)


def test_no_result_overflows_by_the_rounding_of_the_pieces(gpu):
    left, right = np.zeros((64, 8), np.float32), np.zeros((8, 64), np.float32)
    right[0] = np.random.default_rng(3).uniform(1, 2, 64)
    left[:, 0] = np.nextafter(FLOAT32.max / right[0], np.float32(0))
    assert np.isfinite(np.diagonal(product_in_pieces(gpu, left, right))).all()


@pytest.mark.parametrize("columns", [12, 13])
@pytest.mark.parametrize(("residual_rows", "launches"), [(9, 2), (1, 3)])
def test_the_epilogue_is_applied_with_the_scales(gpu, columns, residual_rows, launches):
    graph = Graph(opset=20)
    x = graph.Slice(graph.random_input(2, 9, 40), [8], [32], [2])
    residual = graph.random_input(2, residual_rows, columns)
    model = graph.build(graph.Gelu(x @ graph.weights(24, columns) + graph.weights(columns) + residual))

    results = cuda_session(model.data, split_float32="always").run(None, model.feeds)

    assert (gpu.split_products, gpu.launches) == (1, launches)
    assert_outputs_match(results, cpu_outputs(model), Tolerance(1e-5, 1e-6))


@pytest.mark.parametrize(
    ("rows", "capability", "options", "is_split"),
    [
        (512, 9, {}, True),
        (512, 8, {}, True),
        (16, 9, {}, False),
        (512, 12, {}, False),
        (512, 9, {"split_float32": "never"}, False),
        (512, 9, {"use_tf32": 1}, False),
    ],
)
def test_products_are_split_where_that_is_faster(gpu, rows, capability, options, is_split):
    gpu.computes = False
    gpu.compute_capability = capability
    graph = Graph()
    model = graph.build(graph.random_input(rows, 768, dims=["rows", 768]) @ graph.weights(768, 768))
    cuda_session(model.data, **options).run(None, model.feeds)
    assert (gpu.products, gpu.split_products) == (1, is_split)


@pytest.mark.parametrize("kind", KINDS)
def test_splitting_in_registers_stays_within_the_bound_of_float32(gpu, kind):
    left, right = badly_scaled(kind, np.random.default_rng(4), 50, 64, 33)
    graph = Graph()
    model = graph.build(graph.input(left) @ right)
    (result,) = cuda_session(model.data).run(None, model.feeds)
    assert error_over_bound(result, left, right) <= 1
    assert "SplitArithmetic" in gpu.take_kernels()


@pytest.mark.parametrize(
    ("row_stride", "residual_shape", "calls"),
    [(76, (2, 33, 35), (1, 0)), (76, (3, 1, 1, 35), (2, 0)), (77, (2, 33, 35), (1, 1))],
)
def test_a_small_product_is_one_launch_if_its_rows_are_aligned(gpu, row_stride, residual_shape, calls):
    graph = Graph(opset=20)
    x = graph.Slice(graph.random_input(2, 33, row_stride), [4], [72], [2])
    product = x @ graph.weights(68, 35) + graph.weights(35)
    check_on_device(graph.build(graph.Gelu(product + graph.random_input(*residual_shape))))
    assert (gpu.launches, gpu.products) == calls


@pytest.mark.parametrize(
    ("shape", "options", "is_in_registers"),
    [
        ((128, 768, 768), {}, True),
        ((4096, 96, 384), {}, True),
        ((128, 768, 3072), {}, False),
        ((48, 256, 256), {}, False),
        ((64, 4096, 64), {}, False),
        ((128, 768, 768), {"split_float32": "never"}, False),
        ((128, 768, 768), {"use_tf32": 1}, False),
    ],
)
def test_registers_take_what_does_not_repay_the_passes(gpu, shape, options, is_in_registers):
    gpu.computes = False
    rows, depth, columns = shape
    graph = Graph()
    model = graph.build(graph.random_input(rows, depth, dims=["rows", depth]) @ graph.weights(depth, columns))
    cuda_session(model.data, **options).run(None, model.feeds)
    assert ("SplitArithmetic" in gpu.take_kernels(), gpu.products) == (is_in_registers, not is_in_registers)


def test_few_rows_read_the_plain_copy_of_split_weights(gpu):
    graph = Graph()
    model = graph.build(graph.random_input(3, 512, dims=["rows", 512]) @ graph.weights(512, 515))
    assert_outputs_match(cuda_session(model.data).run(None, model.feeds), cpu_outputs(model), Tolerance(1e-4, 1e-4))
    assert (gpu.products, gpu.launches) == (1, 0)
