"""A torchvision Faster R-CNN with seeded weights, exported with its resizing and its post-processing."""

import numpy as np
import pytest

import sardonyx
from bench.models.reference import reference_session
from tests.models.optimum_exports import CACHE

MIN_BOXES = 20


def export(path):
    import torch
    from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_320_fpn

    torch.manual_seed(0)
    model = fasterrcnn_mobilenet_v3_large_320_fpn(weights_backbone=None, num_classes=5, box_detections_per_img=40)
    # Untrained normalisations would let the features fade, and then every box would have the same score.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        model.backbone.train()(torch.randn(2, 3, 320, 320))
    free_sides = {"image": {1: "height", 2: "width"}}
    example = ([torch.rand(3, 300, 400)],)
    torch.onnx.export(
        model.eval(), example, path, input_names=["image"], dynamic_axes=free_sides, opset_version=17, dynamo=False
    )


@pytest.fixture(scope="module")
def detector():
    path = CACHE / "models" / "faster_rcnn.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        export(path.with_suffix(".partial"))
        path.with_suffix(".partial").rename(path)
    return sardonyx.InferenceSession(path), reference_session(path)


@pytest.mark.parametrize("sides", [(300, 400), (257, 231)])
def test_the_same_boxes_survive(detector, sides):
    feeds = {"image": np.random.default_rng(sides).random((3, *sides), "float32")}
    (boxes, labels, scores), (expected_boxes, expected_labels, expected_scores) = (
        session.run(None, feeds) for session in detector
    )
    assert len(expected_boxes) >= MIN_BOXES
    np.testing.assert_array_equal(labels, expected_labels)
    np.testing.assert_allclose(scores, expected_scores, rtol=1e-4)
    np.testing.assert_allclose(boxes, expected_boxes, atol=0.01)
