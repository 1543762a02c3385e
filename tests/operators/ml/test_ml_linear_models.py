"""Linear models and support vector machines, against ONNX Runtime except where it leaves out a transform."""

import numpy as np
import pytest

from tests.support.ml_nodes import check_ml_node, check_ml_node_fails, ml_model, reference_values, transformed

FEATURES = 3
TRANSFORMS = ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"]
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]


def integer_labels(classes):
    return {"classlabels_ints": [7, -1, 4, 9, 2][:classes]}


def linear_weights(rows, draw):
    return {"coefficients": draw((rows * FEATURES,)).tolist(), "intercepts": draw((rows,)).tolist()}


def svc_weights(classes, draw, kernel="RBF", probabilities=False):
    sizes = [2, 3, 1, 4, 2][:classes]
    pairs = classes * (classes - 1) // 2
    weights = {
        "kernel_type": kernel,
        "kernel_params": [0.3, 0.5, 3.0],
        "vectors_per_class": sizes,
        "support_vectors": draw((sum(sizes) * FEATURES,)).tolist(),
        "coefficients": draw((sum(sizes) * (classes - 1),)).tolist(),
        "rho": (draw((pairs,)) / 4).tolist(),
    }
    if probabilities:
        weights |= {"prob_a": (-draw.positive((pairs,))).tolist(), "prob_b": draw((pairs,)).tolist()}
    return weights | integer_labels(classes)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_linear_regressor(transform, draw):
    weights = linear_weights(3, draw)
    check_ml_node("LinearRegressor", [draw((5, FEATURES))], targets=3, post_transform=transform, **weights)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("operator", ["LinearRegressor", "SVMRegressor"])
def test_a_single_target_is_transformed_too(operator, transform, draw):
    x, offset = draw((5, 1)), {"intercepts" if operator == "LinearRegressor" else "rho": [0.25]}
    expected = transformed(2 * x + 0.25, transform)
    check_ml_node(operator, [x], expected, coefficients=[2.0], post_transform=transform, **offset)


def test_probit():
    probabilities = np.array([[0.001], [0.2], [0.5], [0.7], [0.99]], np.float32)
    check_ml_node("LinearRegressor", [probabilities], coefficients=[1.0], post_transform="PROBIT")


def test_softmax_zero_leaves_zeros_out():
    weights = {"coefficients": [1.0, 0.0, -2.0], "targets": 3}
    check_ml_node("LinearRegressor", [np.float32([[1], [-3]])], post_transform="SOFTMAX_ZERO", **weights)


def test_a_class_that_softmax_zero_leaves_out_is_not_the_label():
    weights = {"coefficients": [0.0, -1.0, -2.0], "post_transform": "SOFTMAX_ZERO", **integer_labels(3)}
    scores = np.float32([[0, *transformed(np.float32([[-1, -2]]), "SOFTMAX")[0]], [1 / 3] * 3])
    check_ml_node("LinearClassifier", [np.float32([[1], [0]])], [np.int64([-1, 7]), scores], **weights)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("classes", [2, 4])
def test_linear_classifier(classes, transform, draw):
    weights = linear_weights(classes, draw) | integer_labels(classes)
    check_ml_node("LinearClassifier", [draw((9, FEATURES))], post_transform=transform, **weights)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_one_row_of_coefficients_gives_the_margin_of_the_second_class(transform):
    margins = np.float32([[-2], [-0.2], [0.2], [2]])
    expected = [np.int64([7, 7, -1, -1]), transformed(margins * np.float32([-1, 1]), transform)]
    weights = {"coefficients": [1.0], "intercepts": [0.0], **integer_labels(2)}
    check_ml_node("LinearClassifier", [margins], expected, post_transform=transform, **weights)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("shape", [(FEATURES,), (4, FEATURES), (0, FEATURES)], ids=str)
def test_input_types_and_shapes_with_string_labels(shape, dtype, draw):
    labels = {"classlabels_strings": ["ant", "bee", "cat"]}
    check_ml_node("LinearClassifier", [draw(shape, dtype)], **linear_weights(3, draw), **labels)


@pytest.mark.parametrize("one_class", [0, 1])
@pytest.mark.parametrize("kernel", KERNELS)
def test_svm_regressor(kernel, one_class, draw):
    weights = {"support_vectors": draw((5 * FEATURES,)).tolist(), "coefficients": draw((5,)).tolist(), "rho": [0.2]}
    options = {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 3.0], "one_class": one_class}
    check_ml_node("SVMRegressor", [draw((9, FEATURES))], n_supports=5, **weights, **options)


def test_svms_without_support_vectors_are_linear(draw):
    x = draw((9, FEATURES))
    common = {"rho": [0.2], "kernel_params": [0.0, 0.0, 0.0]}
    check_ml_node("SVMRegressor", [x], coefficients=draw((FEATURES,)).tolist(), **common)
    check_ml_node("SVMClassifier", [x], coefficients=draw((3 * FEATURES,)).tolist(), **common, **integer_labels(3))


def test_radial_kernel_keeps_its_precision_far_from_zero():
    weights = {"support_vectors": [10000.0], "coefficients": [1.0], "rho": [0.0], "kernel_params": [1.0, 0.0, 0.0]}
    expected = np.exp(np.float32([[-0.25]]))
    check_ml_node("SVMRegressor", [np.float32([[10000.5]])], expected, kernel_type="RBF", n_supports=1, **weights)


@pytest.mark.parametrize("probabilities", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("kernel", KERNELS)
def test_svm_classifier(kernel, classes, probabilities, draw):
    check_ml_node("SVMClassifier", [draw((9, FEATURES))], **svc_weights(classes, draw, kernel, probabilities))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("transform", TRANSFORMS[1:])
def test_svm_classifier_with_a_transform(transform, classes, draw):
    x, weights = draw((9, FEATURES)), svc_weights(classes, draw)
    labels, scores = reference_values(ml_model("SVMClassifier", [x], **weights))
    check_ml_node("SVMClassifier", [x], [labels, transformed(scores, transform)], post_transform=transform, **weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel_type": "CUBIC"}, "CUBIC"),
        ({"kernel_params": [1.0]}, "kernel_params"),
        ({"post_transform": "SQUARE"}, "SQUARE"),
        ({"vectors_per_class": [3, 3]}, "2 elements for 3 classes"),
        ({"vectors_per_class": [8, -3, 1]}, "lists -3 vectors"),
        ({"support_vectors": [1.0] * 7}, "do not make 6 rows"),
        ({"support_vectors": [1.0] * 12}, "has 3 columns, but must have 2"),
        ({"coefficients": [1.0] * 14}, "has 7 columns, but must have 6"),
        ({"rho": [1.0]}, "'rho' has 1 elements"),
        ({"prob_a": [1.0] * 3}, "'prob_b' has 0 elements"),
        ({"classlabels_ints": None}, "classlabels_ints"),
    ],
    ids=str,
)
def test_bad_svm_classifier(change, message, draw):
    check_ml_node_fails("SVMClassifier", [draw((2, FEATURES))], message, **svc_weights(3, draw) | change)


def test_linear_model_refuses_rows_of_another_length(draw):
    check_ml_node_fails("LinearRegressor", [draw((2, FEATURES + 1))], "LinearRegressor", **linear_weights(1, draw))
