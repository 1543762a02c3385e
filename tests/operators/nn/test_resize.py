"""Resize and Upsample."""

import numpy as np
import pytest

from tests.support import ALL_TYPES, Graph, check_model, check_node, check_reruns, node_model, open_session
from tests.support.peer_checks import check_like_evaluator, check_like_runtime, check_node_refused

TRANSFORMATIONS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
@pytest.mark.parametrize(
    "method",
    [
        {"mode": "nearest"},
        {"mode": "nearest", "nearest_mode": "round_prefer_ceil"},
        {"mode": "nearest", "nearest_mode": "floor"},
        {"mode": "nearest", "nearest_mode": "ceil"},
        {"mode": "linear"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic"},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"mode": "cubic", "antialias": 1},
    ],
    ids=str,
)
def test_modes(method, transformation, draw):
    x = draw((2, 3, 9, 6))
    attributes = {**method, "coordinate_transformation_mode": transformation}
    check_like_evaluator("Resize", [x, None, [1.0, 1.0, 0.625, 2.0]], **attributes)
    check_like_evaluator("Resize", [x, None, None, [2, 3, 18, 3]], **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("shape", "sizes"), [((5,), [8]), ((2, 3, 4), [4, 2, 8]), ((1, 2, 2, 4, 4), [1, 2, 4, 2, 8]), ((2, 3), [2, 3])]
)
def test_any_axes(shape, sizes, mode, draw):
    check_like_evaluator("Resize", [draw(shape, "float64"), None, None, sizes], mode=mode)


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_aspect_ratio_of_listed_axes(policy, draw):
    operands = [draw((1, 2, 4, 7)), None, None, [5, 10]]
    check_like_evaluator("Resize", operands, mode="linear", axes=[3, 2], keep_aspect_ratio_policy=policy)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("region", [[0.25, 0.125, 0.75, 1.0], [-0.25, 1.5, 1.25, 0.0], [2.0, 0.0, 3.0, 1.0]])
def test_crop_and_resize(region, mode, draw):
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0, "axes": [2, 3]}
    check_like_evaluator("Resize", [draw((1, 2, 6, 5)), region, None, [9, 5]], mode=mode, **attributes)


@pytest.mark.parametrize(
    ("scales", "attributes"),
    [
        ([0.7, 1.1], {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}),
        ([1.55, 2.25], {"coordinate_transformation_mode": "align_corners", "mode": "linear"}),
        ([0.1, 3.0], {"coordinate_transformation_mode": "pytorch_half_pixel", "mode": "cubic"}),
        ([0.5, 1.5], {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}),
    ],
)
def test_inexact_scales(scales, attributes, draw):
    nothing = np.zeros(0, np.float32)
    check_like_runtime("Resize", [draw((1, 2, 10, 15)), nothing, [1.0, 1.0, *scales]], 11, **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_old_opsets(mode, draw):
    x = draw((1, 2, 5, 6))
    check_like_runtime("Upsample", [x], 7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
    check_like_runtime("Upsample", [x, [1.0, 1.0, 3.0, 2.0]], 9, mode=mode)
    check_like_runtime("Resize", [x, [1.0, 1.0, 0.6, 2.5]], 10, mode=mode)
    check_like_runtime("Resize", [x, np.zeros(0, np.float32), np.zeros(0, np.float32), [1, 2, 7, 4]], 11, mode=mode)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_nearest_keeps_every_type(dtype, draw):
    x = draw((2, 3, 4), dtype)
    check_node("Resize", [x, None, [1.0, 3.0, 2.0]], x.repeat(3, 1).repeat(2, 2))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32"])
def test_integers_are_rounded_and_saturate(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.min, limits.max, limits.max, 5, 8], dtype)
    check_like_evaluator("Resize", [x, None, [2.0]], mode="cubic")


def test_empty_batch(draw):
    check_node("Resize", [draw((0, 2, 3)), None, None, [0, 2, 5]], draw((0, 2, 5)), mode="linear")


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_between_convolutions(mode):
    graph = Graph(opset=19)
    features = graph.Conv(graph.random_input(2, 3, 6, 7), graph.weights(9, 3, 1, 1))
    resized = graph.Resize(features, None, [1.0, 1.0, 2.0, 3.0], mode=mode)
    check_model(graph.build(graph.Conv(resized, graph.weights(2, 9, 3, 3))))


def test_one_session_follows_its_scales(draw):
    graph = Graph(opset=19)
    x = graph.random_input(1, 2, 4, 4, dims=[1, 2, "height", "width"])
    model = graph.build(graph.Resize(x, None, graph.input([1.0] * 4), mode="linear"))
    check_reruns(model, [(draw((1, 2, 4, 4)), [1.0, 1.0, scale, scale]) for scale in (2.0, 2.125, 0.5)])


@pytest.mark.parametrize(
    ("operands", "attributes", "message"),
    [
        ([], {}, "either scales or sizes"),
        ([None, [2.0, 2.0], [4, 6]], {}, "both"),
        ([None, [2.0]], {}, "1 scales for 2 axes"),
        ([None, [1.0, np.nan]], {}, "scale cannot be nan"),
        ([None, [1.0, 1e30]], {}, "cannot be resized"),
        ([None, None, [2, -1]], {}, "cannot be resized to -1"),
        ([None, [1.0, 2.0]], {"mode": "area"}, "area"),
        ([None, [1.0, 2.0]], {"coordinate_transformation_mode": "other"}, "other"),
        ([[0.0, 1.0], [1.0, 2.0]], {"coordinate_transformation_mode": "tf_crop_and_resize"}, "roi has 2 values"),
    ],
)
def test_bad_input(operands, attributes, message, draw):
    check_node_refused("Resize", [draw((2, 3)), *operands], message, **attributes)


@pytest.mark.parametrize("odd", [-np.inf, np.nan])
def test_a_position_on_an_element_ignores_its_neighbour(odd):
    attributes = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    check_node("Resize", [[1.0, 3.0, odd], None, None, [5]], np.float32([1, 2, 3, odd, odd]), **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("scale", [0.35, 0.6, 1.45])
def test_aligned_corners_stay_corners_at_a_fractional_length(mode, scale, draw):
    x = draw((9, 11))
    model = node_model("Resize", [x, None, [scale, scale]], mode=mode, coordinate_transformation_mode="align_corners")
    [y] = open_session(model).run(None, model.feeds)
    corners = np.ix_([0, -1], [0, -1])
    np.testing.assert_allclose(y[corners], x[corners], atol=1e-6)


def interpolate_linearly(x, sizes):
    for axis, size in enumerate(sizes):
        length = x.shape[axis]
        positions = np.clip((np.arange(size) + 0.5) * length / size - 0.5, 0, length - 1)
        before = positions.astype(int)
        fractions = np.expand_dims(positions - before, [other for other in range(x.ndim) if other != axis])
        x = x.take(before, axis) * (1 - fractions) + x.take(np.minimum(before + 1, length - 1), axis) * fractions
    return x


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "int32"])
@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((2, 40000), [2, 110251]),
        ((3, 90001), [3, 7000]),
        ((3000, 5), [3000, 9]),
        ((2, 300, 400), [2, 701, 512]),
        ((1, 900, 700, 3), [1, 224, 1000, 3]),
        ((5, 300, 200), [11, 150, 310]),
        ((2, 3, 400, 500), [3, 3, 400, 500]),
        ((1, 30, 90, 200), [1, 61, 181, 200]),
        ((2, 90001), [5, 200003]),
    ],
)
def test_tiles_join_without_a_seam(shape, sizes, dtype):
    x = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    model = node_model("Resize", [x, None, None, sizes], mode="linear")
    [y] = open_session(model).run(None, model.feeds)
    assert y.dtype == dtype
    rounding = {"float32": 0, "float16": 0.0625}.get(dtype, 0.5)
    assert np.abs(y - interpolate_linearly(x.astype(np.float64), sizes)).max() <= rounding + 1e-4
    np.testing.assert_array_equal(open_session(model, intra_op_num_threads=1).run(None, model.feeds)[0], y)


@pytest.mark.parametrize(
    "attributes",
    [{"mode": "cubic", "antialias": 1}, {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}],
)
def test_tiles_of_a_wide_filter_and_of_a_mirrored_region(attributes, draw):
    check_like_evaluator("Resize", [draw((600, 400)), np.float64([0.9, 0, -0.1, 1]), None, [250, 300]], **attributes)
