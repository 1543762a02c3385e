"""DepthToSpace, SpaceToDepth and CenterCropPad."""

import pytest

from tests.support import check_node
from tests.support.peer_checks import check_like_evaluator, check_node_refused


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int64", "bool"])
@pytest.mark.parametrize("side", [1, 2, 3])
def test_depth_and_space(side, dtype, draw):
    for mode in ("DCR", "CRD"):
        check_like_evaluator("DepthToSpace", [draw((2, 36, 2, 3), dtype)], blocksize=side, mode=mode)
    check_like_evaluator("SpaceToDepth", [draw((2, 2, 6, 12), dtype)], blocksize=side)


def test_empty_batch(draw):
    check_node("DepthToSpace", [draw((0, 8, 1, 3))], draw((0, 2, 2, 6)), blocksize=2)
    check_node("SpaceToDepth", [draw((0, 2, 2, 6))], draw((0, 8, 1, 3)), blocksize=2)


@pytest.mark.parametrize(
    ("sizes", "axes"), [([2, 9, 3], None), ([8, 3, 6], None), ([4, 2], [-1, 0]), ([0], [1]), ([5, 6, 3], None)]
)
def test_center_crop_pad(sizes, axes, draw):
    check_like_evaluator("CenterCropPad", [draw((5, 6, 3)), sizes], axes=axes)


def test_bad_input(draw):
    check_node_refused("DepthToSpace", [draw((1, 6, 2, 2))], "cannot reshape", blocksize=2)
    check_node_refused("DepthToSpace", [draw((4, 2, 2))], "cannot reshape", blocksize=2)
    check_node_refused("SpaceToDepth", [draw((1, 1, 3, 2))], "cannot reshape", blocksize=2)
    check_node_refused("SpaceToDepth", [draw((1, 1, 2, 2))], "blocksize", blocksize=0)
    check_node_refused("CenterCropPad", [draw((2, 2)), [3]], "cannot reshape")
    check_node_refused("CenterCropPad", [draw((2, 2)), [3, -1]], "-1")
