"""Long and logarithmic reductions, determinants, losses, and normalisations by statistics of the input."""

import numpy as np
import pytest

from tests.support import (
    EXACT,
    FLOATS,
    Graph,
    Tolerance,
    assert_outputs_match,
    check_model,
    check_node,
    check_rejected,
    node_model,
    open_session,
    reference_outputs,
)


def check_like_onnx_runtime(operator, operands, opset=21, outputs=1, **attributes):
    expected = reference_outputs(node_model(operator, operands, opset, outputs=outputs, **attributes))
    check_node(operator, operands, expected, opset, **attributes)


@pytest.mark.parametrize("axes", [[0], [1], [2], [0, 1], [1, 2], [0, 2], [0, 1, 2]])
@pytest.mark.parametrize(("operator", "reduce"), [("ReduceMean", np.mean), ("ReduceMax", np.max)])
def test_long_reductions_do_not_depend_on_threads(operator, reduce, axes, draw):
    x = draw((3, 1001, 37))
    x[1, 500, 5] = np.nan if operator == "ReduceMax" else 0
    model = node_model(operator, [x, axes], form="constant weights", keepdims=0)
    check_model(model, reduce(x.astype(np.float64), tuple(axes)).astype(np.float32), ["all"])
    one, three = (open_session(model, intra_op_num_threads=count).run(None, model.feeds) for count in (1, 3))
    assert_outputs_match(one, three, EXACT)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logarithms_of_sums(dtype, draw):
    x = draw.positive((3, 4, 5), dtype)
    wide = x.astype(np.float64)
    check_node("ReduceLogSum", [x, [0, 2]], np.log(wide.sum((0, 2))).astype(dtype), keepdims=0)
    check_node("ReduceLogSumExp", [x], np.logaddexp.reduce(wide, 1).astype(dtype), 13, axes=[1], keepdims=0)
    check_node("ReduceLogSumExp", [x[:, :0], [1]], np.full((3, 1, 5), -np.inf, dtype))


def test_log_sum_exp_does_not_overflow():
    x = np.float32([[1000, 1000], [-1000, -1000], [-np.inf, -np.inf], [np.inf, 1], [np.nan, 1]])
    check_node("ReduceLogSumExp", [x, [1]], np.logaddexp.reduce(x, 1), keepdims=0)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_cumulative_product(dtype):
    x = np.array([[2, -3, 4], [1, 0, 5]], dtype)
    check_node("CumProd", [x, 0], np.cumprod(x, 0, dtype), 26)
    check_node("CumProd", [x, -1], np.array([[-12, 4, 1], [0, 5, 1]], dtype), 26, exclusive=1, reverse=1)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 5, 5), (2, 0, 0), (0, 2, 2)])
def test_determinant(shape, dtype, draw):
    x = draw(shape, dtype)
    check_node("Det", [x], np.asarray(np.linalg.det(x.astype(np.float64)), dtype))


def test_determinants_with_zero_pivots():
    check_node("Det", [np.float32([[[0, 1], [1, 0]], [[0, 1], [0, 2]]])], np.float32([-1, 0]))


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("ignored", [None, -100])
def test_losses(reduction, weighted, ignored, draw):
    labels = draw.integers((3, 2), 0, 4)
    labels[1, 1] = ignored or 0
    operands = [draw((3, 5, 2)), labels, draw.positive((5,)) if weighted else None]
    attributes = {"reduction": reduction, "ignore_index": ignored}
    check_like_onnx_runtime("NegativeLogLikelihoodLoss", operands, **attributes)
    check_like_onnx_runtime("SoftmaxCrossEntropyLoss", operands, outputs=2, **attributes)


def normalized_groups(x, groups, gain, shift):
    rows = x.astype(np.float64).reshape(len(x), groups, -1)
    rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + np.float32(1e-5))
    return (rows.reshape(len(x), len(gain), -1) * gain[:, None] + shift[:, None]).reshape(x.shape).astype(x.dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(2, 6, 7), (2, 6, 41, 43)])
def test_instance_and_group_normalization(shape, dtype, draw):
    x, gain, shift = draw(shape, dtype) + 3, draw((6,), dtype), draw((6,), dtype)
    check_node("InstanceNormalization", [x, gain, shift], normalized_groups(x, 6, gain, shift))
    check_node("GroupNormalization", [x, gain, shift], normalized_groups(x, 2, gain, shift), num_groups=2)
    per_group = [gain[:2], shift[:2]]
    check_node("GroupNormalization", [x, *per_group], normalized_groups(x, 2, *per_group), 18, num_groups=2)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("size", "beta"), [(1, 0.75), (4, 0.75), (5, 0.5), (99, 2.0)])
def test_local_response_normalization(size, beta, dtype, draw):
    x = draw((2, 9, 5), dtype)
    squares = x.astype(np.float64) ** 2
    sums = np.stack([squares[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1].sum(1) for c in range(9)], 1)
    check_node("LRN", [x], (x / (2 + sums / size / 2) ** beta).astype(dtype), size=size, alpha=0.5, beta=beta, bias=2.0)


@pytest.mark.parametrize("order", [1, 2])
def test_lp_normalization_keeps_zeros(order, draw):
    x = draw((3, 4))
    x[:, 1] = 0
    check_node("LpNormalization", [x], np.nan_to_num(x / np.linalg.norm(x, order, 0)), p=order, axis=0)


@pytest.mark.parametrize("axes", [None, (1, -1)])
def test_mean_variance_normalization(axes, draw):
    x = draw((2, 3, 4, 5))
    mean, deviation = (moment(x, axes or (0, 2, 3), keepdims=True) for moment in (np.mean, np.std))
    check_node("MeanVarianceNormalization", [x], (x - mean) / deviation, axes=axes)


@pytest.mark.parametrize("shape", [(6, 3), (2, 3, 4, 5)])
def test_batch_normalization_in_training(shape, draw):
    operands = [draw(shape), draw((3,)), draw((3,)), draw((3,)), draw.positive((3,))]
    rows = operands[0].swapaxes(0, 1).reshape(3, -1)
    moments = [rows.mean(1), rows.var(1)]
    result = reference_outputs(node_model("BatchNormalization", [*operands[:3], *moments]))
    running = [stored * 0.75 + current * 0.25 for stored, current in zip(operands[3:], moments, strict=True)]
    check_node("BatchNormalization", operands, result + running, momentum=0.75, training_mode=1)
    check_node("BatchNormalization", operands, result + running + moments, 9, momentum=0.75)


@pytest.mark.parametrize(
    ("equation", "left", "right"),
    [
        ("ij,jk->ik", (3, 1), (4, 5)),
        ("ij,jk->ik", (3, 4), (1, 5)),
        ("bshd,hdm->bsm", (2, 3, 1, 5), (4, 1, 6)),
        ("bshd,dhm->bsm", (2, 3, 4, 5), (5, 4, 6)),
        ("bsm,mhd->bhsd", (2, 3, 4), (4, 5, 6)),
        ("bij,bji->b", (2, 3, 1), (2, 4, 3)),
        ("bij,bj->bi", (2, 3, 71), (1, 71)),
        ("j,ij->i", (1,), (3, 5)),
        ("ij,j->i", (3, 0), (0,)),
        ("ijk,jk->i", (2, 0, 3), (0, 3)),
    ],
)
def test_einsum_merges_and_broadcasts_summed_axes(equation, left, right, draw):
    operands = [draw(left), draw(right)]
    check_node("Einsum", operands, np.einsum(equation, *operands), tolerance=Tolerance(1e-4, 1e-4), equation=equation)


def test_global_pool_after_a_convolution():
    graph = Graph()
    check_model(
        graph.build(graph.GlobalAveragePool(graph.Conv(graph.random_input(2, 3, 30, 31), graph.weights(35, 3, 1, 1))))
    )


def test_bad_sizes(draw):
    x, four = draw((2, 4, 4)), draw((4,))
    groups = node_model("GroupNormalization", [x, four, four], form="symbolic inputs", num_groups=2)
    check_rejected(groups, x[:, :3], four[:3], four[:3], mentioning="3 channels do not form 2 groups")
    check_rejected(groups, x, four, four[:3], mentioning="a vector of 4")
    check_rejected(node_model("Det", [x], form="symbolic inputs"), x[:, :3], mentioning="square")
    check_rejected(node_model("SoftmaxCrossEntropyLoss", [x[0], [0] * 4]), x[0], [4] * 4, mentioning="index 4")
