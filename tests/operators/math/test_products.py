"""MatMul, Gemm and Einsum."""

import numpy as np
import pytest

import sardonyx
from tests.support import FLOATS, Graph, Sampler, check_node

PRODUCT_TYPES = [*FLOATS, "int32", "int64", "uint32", "uint64"]

# One either side of the usual vector widths, register tiles and cache blocks.
BORDER_SIZES = [1, 2, 3, 5, 6, 7, 8, 9, 12, 13, 14, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63, 64, 65, 97, 129]


def check_matmul(draw, a_shape, b_shape):
    a, b = draw(a_shape), draw.weights(b_shape, fan_in=a_shape[-1])
    check_node("MatMul", [a, b], np.matmul(a, b, dtype=np.float64).astype(np.float32))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        pytest.param((5,), (5,), id="dot product"),
        pytest.param((5,), (5, 3), id="vector on the left"),
        pytest.param((3, 5), (5,), id="vector on the right"),
        pytest.param((5,), (2, 4, 5, 3), id="vector and batch"),
        pytest.param((2, 4, 3, 5), (5,), id="batch and vector"),
        pytest.param((2, 3, 5), (5, 4), id="shared right"),
        pytest.param((3, 5), (2, 5, 4), id="shared left"),
        pytest.param((3, 5), (1, 1, 5, 4), id="leading ones raise the rank"),
        pytest.param((2, 1, 3, 5), (4, 5, 2), id="both broadcast"),
        pytest.param((4, 1), (1, 19), id="outer product"),
        pytest.param((0, 5), (5, 3), id="no rows"),
        pytest.param((3, 5), (5, 0), id="no columns"),
        pytest.param((2, 3, 0), (0, 19), id="empty inner axis"),
        pytest.param((0,), (0,), id="empty dot product"),
        pytest.param((0, 3, 5), (1, 5, 4), id="empty batch"),
        pytest.param((1, 1100), (1100, 257), id="one long row"),
        pytest.param((257, 1100), (1100, 1), id="one long column"),
        pytest.param((15, 2051), (2051, 33), id="several depth blocks"),
        pytest.param((531, 40), (40, 35), id="several row blocks"),
        pytest.param((9, 40), (40, 4133), id="several column blocks"),
        pytest.param((145, 385), (385, 193), id="ragged on every side"),
    ],
)
def test_matmul_shapes(a_shape, b_shape, draw):
    check_matmul(draw, a_shape, b_shape)


@pytest.mark.parametrize("rows", range(1, 18))
def test_matmul_with_every_height_of_a_partial_tile(rows, draw):
    check_matmul(draw, (rows, 11), (11, 64 + 3 * rows))


@pytest.mark.parametrize("seed", range(60))
def test_random_matmul(seed):
    draw = Sampler(seed)
    rows, depth, columns = (draw.choice(BORDER_SIZES) for _ in range(3))
    batch = [draw.integer(2, 3) for _ in range(draw.integer(0, 2))]
    a_batch, b_batch = ([draw.choice([1, size]) for size in batch[draw.integer(0, 1) :]] for _ in range(2))
    check_matmul(draw, (*a_batch, rows, depth), (*b_batch, depth, columns))


@pytest.mark.parametrize("dtype", PRODUCT_TYPES)
def test_types(dtype, draw):
    a, b, c = draw((3, 7), dtype), draw((7, 5), dtype), draw((5,), dtype)
    product = np.matmul(a, b, dtype=np.float64)
    check_node("MatMul", [a, b], product.astype(dtype))
    # Whole numbers, so that float16 gives one answer wherever it rounds.
    a, b, c = (draw.integers(operand.shape, 0, 5, dtype) for operand in (a, b, c))
    check_node("Gemm", [a, b, c], 2 * (a @ b) + 3 * c, alpha=2.0, beta=3.0)
    check_node("Einsum", [a, b], a @ b, equation="ij,jk->ik")


def test_int64_matmul_is_exact():
    check_node("MatMul", [[[2**30, 1]], [[2**30], [1]]], np.int64([[2**60 + 1]]))


def test_float16_matmul_accumulates_in_a_wider_type():
    check_node("MatMul", [np.ones((1, 5000), np.float16), np.ones((5000, 1), np.float16)], np.float16([[5000]]))


def test_nan_and_infinity_reach_only_their_own_row_and_column(draw):
    a, b = draw((7, 9)), draw((9, 19))
    a[2, 0], b[8, 17] = np.nan, np.inf
    a[4, 8] = 0  # Zero times infinity is NaN, so a kernel may not skip zeros.
    check_node("MatMul", [a, b], (a[:, :, None] * b).sum(axis=1))


@pytest.mark.parametrize("transpose_b", [0, 1])
@pytest.mark.parametrize("transpose_a", [0, 1])
@pytest.mark.parametrize("rows", [1, 13])
def test_gemm_transposes(rows, transpose_a, transpose_b, draw):
    a, b, c = draw((rows, 9)), draw((9, 35)), draw((35,))
    operands = [a.T.copy() if transpose_a else a, b.T.copy() if transpose_b else b, c]
    check_node("Gemm", operands, a @ b + c, opset=7, transA=transpose_a, transB=transpose_b)


@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (-0.5, 0.25), (0.0, 2.0), (2.0, 0.0)])
@pytest.mark.parametrize("bias_shape", [None, (), (1,), (4,), (1, 4), (4, 1), (4, 4)], ids=str)
def test_gemm_bias_and_scales(bias_shape, alpha, beta, draw):
    # The result is square, so that a bias applied along the wrong axis still fits.
    a, b = draw((4, 6)), draw((6, 4))
    c = None if bias_shape is None else draw(bias_shape)
    check_node("Gemm", [a, b, c], alpha * (a @ b) + (0 if c is None else beta * c), alpha=alpha, beta=beta)


def test_gemm_with_an_empty_inner_axis_gives_its_bias(draw):
    c = draw((5,))
    check_node("Gemm", [draw((3, 0)), draw((0, 5)), c], np.tile(2 * c, (3, 1)), beta=2.0)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij->ji", [(2, 3)]),
        ("ji", [(2, 3)]),
        ("ij->", [(2, 3)]),
        ("ijk->ki", [(2, 3, 4)]),
        ("ii->i", [(3, 3)]),
        ("ii", [(3, 3)]),
        ("...ii->...i", [(2, 3, 3)]),
        ("i,i", [(5,), (5,)]),
        ("i,j->ji", [(2,), (3,)]),
        (",ij->ij", [(), (2, 3)]),
        ("ij,ij->ij", [(2, 3), (2, 3)]),
        ("kj,ji", [(2, 3), (3, 4)]),
        ("i j , j k -> i k", [(2, 3), (3, 4)]),
        ("aB,Bc->ca", [(2, 3), (3, 4)]),
        ("ij,kl->il", [(2, 3), (4, 5)]),
        ("iji,jk->ik", [(2, 3, 2), (3, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 4)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 8), (2, 3, 5, 8)]),
        ("bhld,lrd->bhlr", [(2, 3, 4, 8), (4, 5, 8)]),
        ("bqhd,hdm->bqm", [(2, 3, 4, 5), (4, 5, 6)]),
        ("...ij,...jk->...ik", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        ("i...j,j", [(2, 3, 4, 5), (5,)]),
        ("ij,jk,kl->il", [(2, 3), (3, 4), (4, 5)]),
        ("bi,bi,bi->b", [(2, 3), (2, 3), (2, 3)]),
    ],
    ids=lambda parameter: parameter if isinstance(parameter, str) else str(parameter[0]),
)
def test_einsum(equation, shapes, draw):
    operands = [draw(shape) for shape in shapes]
    check_node("Einsum", operands, np.einsum(equation, *operands), equation=equation)


def test_gemm_scales_large_integers_exactly():
    large = 2**55 + 1
    check_node("Gemm", [[[large]], [[1]], [[large]]], np.int64([[-large]]), alpha=2.0, beta=-3.0)


@pytest.mark.parametrize("columns", [1, 2, 17])
@pytest.mark.parametrize("shape", [(19, 1, 100), (1, 19, 100), (19, 100)])
def test_a_row_has_the_same_bits_alone_and_among_others(columns, shape):
    graph = Graph()
    model = graph.build(graph.random_input(*shape, dims=[None] * len(shape)) @ graph.weights(100, columns))
    session = sardonyx.InferenceSession(model.data, providers=["CPUExecutionProvider"])
    rows = model.feeds["input0"].reshape(19, *[1] * (len(shape) - 1), 100)
    alone = [session.run(None, {"input0": row})[0].ravel() for row in rows]
    np.testing.assert_array_equal(session.run(None, model.feeds)[0].reshape(19, columns), alone)
