"""GridSample, AffineGrid, RoiAlign, MaxRoiPool and NonMaxSuppression."""

import numpy as np
import pytest

from tests.support import check_node
from tests.support.peer_checks import check_like_evaluator, check_like_float32, check_like_runtime, check_node_refused


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(mode, padding_mode, align_corners, draw):
    attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    for channels in (3, 9):
        check_like_runtime("GridSample", [draw((2, channels, 4, 5)), draw((2, 3, 6, 2))], **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("image", [(5,), (2, 3, 2)])
def test_grid_sample_of_other_ranks(image, mode, draw):
    grid = draw((1, *[2] * len(image), len(image))) / 2
    check_like_evaluator("GridSample", [draw((1, 2, *image)), grid], mode=mode)


def test_grid_sample_of_opset_16(draw):
    check_like_runtime("GridSample", [draw((1, 2, 4, 5)), draw((1, 3, 3, 2))], 16, mode="bicubic")


@pytest.mark.parametrize(("dtype", "large"), [("int64", 2**62 + 1), ("uint8", 255), ("bool", True), ("float16", 0.5)])
def test_nearest_sample_is_exact(dtype, large):
    x = np.array([[[0, large]]], dtype)
    expected = np.array([[[large, 0, 0]]], dtype)
    check_node("GridSample", [x, [[[0.5], [-0.5], [3.0]]]], expected, mode="nearest")


@pytest.mark.parametrize(("padding_mode", "expected"), [("zeros", [0, 0, 0]), ("border", [2, 1, 1])])
def test_grid_that_is_not_finite(padding_mode, expected):
    operands = [[[[1.0, 2.0]]], [[[np.inf], [-np.inf], [np.nan]]]]
    check_node("GridSample", operands, np.array([[expected]], np.float32), padding_mode=padding_mode)


@pytest.mark.parametrize("align_corners", [0, 1])
def test_affine_grid(align_corners, draw):
    check_like_runtime("AffineGrid", [draw((2, 2, 3)), [2, 3, 4, 5]], align_corners=align_corners)
    check_like_runtime("AffineGrid", [draw((2, 3, 4)), [2, 1, 2, 3, 4]], align_corners=align_corners)


# Inside, over an edge, off the image, far larger than the image, a point, and turned inside out.
BOXES = np.array(
    [[1.3, 2.1, 12.2, 9.7], [-5, -3, 6, 30], [40, 40, 50, 50], [-90, -70, 200, 150], [4, 4, 4, 4], [9, 8, 3, 2]],
    np.float32,
)
IMAGE_OF_BOX = np.array([0, 1, 1, 0, 1, 0])


@pytest.mark.parametrize("sampling_ratio", [0, 2])
@pytest.mark.parametrize("transformation", ["half_pixel", "output_half_pixel"])
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(mode, transformation, sampling_ratio, draw):
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation, "sampling_ratio": sampling_ratio}
    operands = [draw((2, 5, 7, 8)), BOXES[:5], IMAGE_OF_BOX[:5]]
    check_like_runtime("RoiAlign", operands, 16, output_height=3, output_width=2, spatial_scale=0.5, **attributes)


def test_roi_align_of_opset_10_has_no_half_pixel(draw):
    check_like_runtime("RoiAlign", [draw((2, 2, 7, 8)), BOXES, IMAGE_OF_BOX], 10, output_height=2, output_width=2)


def test_boxes_that_are_vast_or_not_finite(draw):
    boxes = np.array([[-1e15, -1e15, 1e15, 1e15], [np.nan] * 4, [0, 0, np.inf, np.inf]], np.float32)
    check_node("RoiAlign", [draw((1, 2, 3, 3)), boxes, [0, 0, 0]], np.zeros((3, 2, 1, 1), np.float32))


def test_max_roi_pool(draw):
    boxes = np.column_stack([IMAGE_OF_BOX, BOXES]).astype(np.float32)
    check_like_runtime("MaxRoiPool", [draw((2, 5, 7, 8)), boxes], pooled_shape=[3, 2], spatial_scale=0.5)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_float_types(dtype, draw):
    x = draw((2, 2, 7, 8))
    check_like_float32("GridSample", [x, draw((2, 2, 3, 2))], dtype)
    check_like_float32("AffineGrid", [draw((1, 2, 3)), [1, 1, 2, 3]], dtype)
    check_like_float32("RoiAlign", [x, BOXES[:2], IMAGE_OF_BOX[:2]], dtype)
    check_like_float32("MaxRoiPool", [x, [[1.0, 1.0, 2.0, 5.0, 6.0]]], dtype, pooled_shape=[2, 2])


@pytest.mark.parametrize("center_point_box", [0, 1])
@pytest.mark.parametrize("settings", [[], [[7]], [[100], [0.3]], [[2**63 - 1], [0.5], [0.25]], [[9], None, [9.0]]])
def test_non_max_suppression(settings, center_point_box, draw):
    boxes = draw((2, 60, 4))
    tied_scores = np.round(draw((2, 3, 60)), 1)
    check_like_runtime("NonMaxSuppression", [boxes, tied_scores, *settings], center_point_box=center_point_box)


def test_no_boxes(draw):
    check_node("NonMaxSuppression", [draw((1, 0, 4)), draw((1, 2, 0)), [5]], np.zeros((0, 3), np.int64))
    check_node("RoiAlign", [draw((1, 2, 3, 3)), draw((0, 4)), []], draw((0, 2, 1, 1)))


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "message"),
    [
        ("GridSample", [(1, 1, 2, 2), (1, 2, 2, 3)], {}, "3 coordinates"),
        ("GridSample", [(1, 1, 2, 2), (2, 2, 2, 2)], {}, "1 images"),
        ("GridSample", [(1, 1, 0, 2), (1, 2, 2, 2)], {}, "empty image"),
        ("GridSample", [(1, 1, 2, 2), (1, 2, 2, 2)], {"padding_mode": "wrap"}, "wrap"),
        ("AffineGrid", [(1, 2, 3), [2, 1, 2, 2]], {}, "theta"),
        ("RoiAlign", [(1, 1, 2, 2), (1, 4), [1]], {}, "batch index 1"),
        ("RoiAlign", [(1, 1, 2, 2), (2, 4), [0]], {}, "batch indices"),
        ("MaxRoiPool", [(1, 1, 2, 2), [[-1.0, 0.0, 0.0, 1.0, 1.0]]], {"pooled_shape": [1, 1]}, "batch index -1"),
        ("NonMaxSuppression", [(1, 3, 4), (1, 1, 4), [2]], {}, "do not go with"),
        ("NonMaxSuppression", [(1, 3, 4), (1, 1, 3), [2], [1.5]], {}, "1.5"),
    ],
)
def test_bad_input(operator, operands, attributes, message, draw):
    arrays = [draw(operand) if isinstance(operand, tuple) else operand for operand in operands]
    check_node_refused(operator, arrays, message, **attributes)


def test_the_maximum_of_a_region_keeps_nan():
    image = np.ones((1, 2, 4, 4), np.float32)
    image[0, 0, 1, 1] = np.nan
    expected = np.float32([np.nan, 1]).reshape(1, 2, 1, 1)
    check_node("MaxRoiPool", [image, [[0.0, 0, 0, 3, 3]]], expected, pooled_shape=[1, 1])
    check_node("RoiAlign", [image, [[0.0, 0, 4, 4]], [0]], expected, mode="max", sampling_ratio=4)
