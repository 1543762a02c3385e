"""The three tree ensembles, on random forests of every kind of split."""

from collections import defaultdict

import numpy as np
import pytest

from tests.support import EXACT, open_session
from tests.support.ml_nodes import check_ml_node, check_ml_node_fails, ml_model, reference_values, transformed

NAN, INF = float("nan"), float("inf")
FEATURES = 4
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
AGGREGATES = ["AVERAGE", "SUM", "MIN", "MAX"]


def random_rows(draw, count=19, dtype="float32"):
    """Small whole numbers, which often equal a threshold. Among floats there are NaN and infinities."""
    rows = draw.integers((count, FEATURES), -2, 2, dtype)
    if rows.dtype.kind == "f":
        rows.flat[::7], rows.flat[3::23], rows.flat[5::29] = NAN, INF, -INF
    return rows


def numbered_forest(draw, prefix, targets, modes=MODES[:1], trees=11, weight=None):
    """Uneven trees in the older format, where each leaf votes for each of `targets`."""
    lists = defaultdict(list)
    for tree in range(trees):
        splits = draw.integer(0, 6)
        for node in range(2 * splits + 1):
            is_split = node < splits
            entries = {
                "treeids": tree,
                "nodeids": node,
                "modes": draw.choice(modes) if is_split else "LEAF",
                "featureids": draw.integer(0, FEATURES - 1),
                "values": float(draw.integer(-2, 2)),
                "truenodeids": 2 * node + 1 if is_split else 0,
                "falsenodeids": 2 * node + 2 if is_split else 0,
                "missing_value_tracks_true": draw.integer(0, 1),
            }
            for name, entry in entries.items():
                lists[f"nodes_{name}"].append(entry)
            for target in [] if is_split else targets:
                vote = {"treeids": tree, "nodeids": node, "ids": target, "weights": float((weight or draw)(()))}
                for name, entry in vote.items():
                    lists[f"{prefix}_{name}"].append(entry)
    return dict(lists)


def positional_forest(draw, dtype, targets=2, trees=9):
    """Trees of three splits and four leaves in the format of TreeEnsemble."""
    modes = draw.integers((3 * trees,), 0, 6, "uint8")
    modes[0] = 6
    sets = [[2, -1, NAN] if index % 2 else [0, NAN] for index in range(np.count_nonzero(modes == 6))]
    tree = np.arange(trees)[:, None]
    return {
        "n_targets": targets,
        "tree_roots": list(range(0, 3 * trees, 3)),
        "nodes_modes": modes,
        "nodes_featureids": draw.integers((3 * trees,), 0, FEATURES - 1).tolist(),
        "nodes_splits": draw.integers((3 * trees,), -2, 2, dtype),
        "nodes_missing_value_tracks_true": draw.integers((3 * trees,), 0, 1).tolist(),
        "nodes_truenodeids": (tree * [3, 4, 4] + [1, 0, 2]).ravel().tolist(),
        "nodes_falsenodeids": (tree * [3, 4, 4] + [2, 1, 3]).ravel().tolist(),
        "nodes_trueleafs": [0, 1, 1] * trees,
        "nodes_falseleafs": [0, 1, 1] * trees,
        "membership_values": np.concatenate(sets).astype(dtype),
        "leaf_targetids": draw.integers((4 * trees,), 0, targets - 1).tolist(),
        "leaf_weights": draw.integers((4 * trees,), 1, 8, dtype) / 8,
    }


def stump(**changes):
    """A regressor that gives 1 where its one test of feature 0 is true, and otherwise 2."""
    return {
        "n_targets": 1,
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_treeids": [0, 0],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": [1.0, 2.0],
    } | changes


@pytest.mark.parametrize("modes", [*([mode] for mode in MODES), MODES], ids=str)
def test_modes_and_missing_values(modes, draw):
    forest = numbered_forest(draw, "target", [0], modes)
    check_ml_node("TreeEnsembleRegressor", [random_rows(draw)], n_targets=1, **forest)


@pytest.mark.parametrize("threshold", [-INF, INF, NAN, 0.0])
@pytest.mark.parametrize("mode", MODES)
def test_extreme_thresholds(mode, threshold):
    x = np.float32([[-INF], [-1e-45], [-0.0], [1e-45], [INF], [NAN]])
    forest = stump(nodes_modes=[mode, "LEAF", "LEAF"], nodes_values=[threshold, 0.0, 0.0])
    check_ml_node("TreeEnsembleRegressor", [x], **forest)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_aggregates_and_base_values(aggregate, targets, draw):
    options = {"n_targets": targets, "aggregate_function": aggregate, "base_values": draw((targets,)).tolist()}
    forest = numbered_forest(draw, "target", range(targets))
    check_ml_node("TreeEnsembleRegressor", [random_rows(draw)], **forest, **options)


@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_a_target_without_votes_keeps_its_base_value(aggregate):
    forest = stump(n_targets=2, base_values=[10.0, 20.0], aggregate_function=aggregate)
    check_ml_node("TreeEnsembleRegressor", [np.float32([[1]])], np.float32([[12, 20]]), **forest)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("rows", [0, 1, 8, 531])
def test_input_types_and_batch_sizes(rows, dtype, draw):
    forest = numbered_forest(draw, "class", range(3), MODES) | {"classlabels_strings": ["ant", "bee", "cat"]}
    check_ml_node("TreeEnsembleClassifier", [random_rows(draw, rows, dtype)], version=1, **forest)


def test_double_thresholds_keep_their_precision():
    forest = stump(nodes_values=None, nodes_values_as_tensor=np.array([1 + 1e-12, 0, 0]))
    check_ml_node("TreeEnsembleRegressor", [np.array([[1 + 1e-12], [1 + 2e-12]])], np.float32([[1], [2]]), **forest)


def test_splits_may_share_a_branch():
    """LightGBM's converter writes a categorical split as a chain of tests with one true branch."""
    forest = stump(
        nodes_treeids=[0, 0, 0, 0],
        nodes_nodeids=[0, 3, 1, 2],
        nodes_modes=["BRANCH_EQ", "BRANCH_EQ", "LEAF", "LEAF"],
        nodes_featureids=[0, 0, 0, 0],
        nodes_values=[4.0, 6.0, 0.0, 0.0],
        nodes_truenodeids=[1, 1, 0, 0],
        nodes_falsenodeids=[3, 2, 0, 0],
    )
    check_ml_node("TreeEnsembleRegressor", [np.float32([[4], [5], [6]])], np.float32([[1], [2], [1]]), **forest)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("base_values", [None, [0.1, -0.2, 0.3]], ids=str)
def test_classifier(base_values, transform, draw):
    options = {"classlabels_int64s": [7, -1, 4], "base_values": base_values, "post_transform": transform}
    check_ml_node("TreeEnsembleClassifier", [random_rows(draw)], **numbered_forest(draw, "class", range(3)), **options)


def test_one_base_value_serves_every_class(draw):
    rows, forest = random_rows(draw), numbered_forest(draw, "class", range(3))

    def scores(base_values):
        model = ml_model(
            "TreeEnsembleClassifier", [rows], classlabels_int64s=[0, 1, 2], base_values=base_values, **forest
        )
        return open_session(model).run(None, model.feeds)[1]

    np.testing.assert_array_equal(scores([0.5]), scores([0.5] * 3))


def binary_stump(voted, weights, **changes):
    nodes = {name: entries for name, entries in stump().items() if name.startswith("nodes_")}
    votes = {"class_treeids": [0, 0], "class_nodeids": [1, 2], "class_ids": [voted] * 2, "class_weights": weights}
    return nodes | votes | {"classlabels_int64s": [7, 4]} | changes


@pytest.mark.parametrize(("voted", "base_values"), [(0, None), (0, [0.1]), (1, None)], ids=str)
@pytest.mark.parametrize("votes", ["probabilities", "margins"])
def test_binary_classifier_with_votes_for_one_class(votes, voted, base_values, draw):
    weight = (lambda shape: draw.positive(shape) / 28) if votes == "probabilities" else draw
    forest = numbered_forest(draw, "class", [voted], weight=weight)
    options = {"classlabels_int64s": [7, 4], "base_values": base_values}
    check_ml_node("TreeEnsembleClassifier", [random_rows(draw)], **forest, **options)


@pytest.mark.parametrize("transform", TRANSFORMS[1:])
@pytest.mark.parametrize("base_values", [None, [-0.5], [-0.5, -0.5]], ids=str)
@pytest.mark.parametrize("leaves", [[0.25, 2.0], [0.25, 0.75], [-0.25, 0.25], [-2.0, -0.25]], ids=str)
def test_a_transformed_lone_score_is_a_margin_whatever_the_signs_of_the_leaves(leaves, base_values, transform):
    margins = np.float32(leaves)[:, None] + np.float32(base_values[0] if base_values else 0)
    expected = [np.where(margins[:, 0] > 0, 4, 7), transformed(margins * np.float32([-1, 1]), transform)]
    forest = binary_stump(0, leaves, base_values=base_values, post_transform=transform)
    check_ml_node("TreeEnsembleClassifier", [np.float32([[0], [1]])], expected, **forest)


@pytest.mark.parametrize("transform", TRANSFORMS[1:3])
def test_transformed_votes_for_the_second_class_compete_with_its_base_value(transform):
    expected = [np.int64([7, 4]), transformed(np.float32([[0.25, 0.125], [0.25, 0.375]]), transform)]
    forest = binary_stump(1, [0.125, 0.375], base_values=[0.25, 0.0], post_transform=transform)
    check_ml_node("TreeEnsembleClassifier", [np.float32([[0], [1]])], expected, **forest)


def test_a_single_target_is_transformed_too():
    expected = transformed(np.float32([[1], [2]]), "LOGISTIC")
    check_ml_node("TreeEnsembleRegressor", [np.float32([[0], [1]])], expected, **stump(post_transform="LOGISTIC"))


def test_binary_classifier_with_votes_for_both_classes_takes_the_higher_score():
    nodes = {name: entries for name, entries in stump().items() if name.startswith("nodes_")}
    votes = {"class_treeids": [0] * 4, "class_nodeids": [1, 1, 2, 2], "class_ids": [0, 1, 0, 1]}
    scores = np.float32([[0.8, 0.2], [0.3, 0.7]])
    options = {"class_weights": scores.ravel().tolist(), "classlabels_int64s": [7, 4]}
    expected = [np.array([7, 4]), scores]
    check_ml_node("TreeEnsembleClassifier", [np.float32([[0], [1]])], expected, **nodes, **votes, **options)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("aggregate", [None, 0, 2, 3])
def test_tree_ensemble(aggregate, dtype, draw):
    forest = positional_forest(draw, dtype) | {"aggregate_function": aggregate}
    check_ml_node("TreeEnsemble", [random_rows(draw, dtype=dtype)], version=5, **forest)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tree_ensemble_numbers_its_transforms_as_specified(dtype, draw):
    """ONNX Runtime takes 1 for the logistic function and 2 for softmax."""
    rows, forest = random_rows(draw, dtype=dtype), positional_forest(draw, dtype)
    powers = np.exp(reference_values(ml_model("TreeEnsemble", [rows], version=5, **forest))[0])
    for transform, expected in ((1, powers / powers.sum(1, keepdims=True)), (2, powers / (1 + powers))):
        check_ml_node("TreeEnsemble", [rows], expected, version=5, post_transform=transform, **forest)


def test_tree_ensemble_of_float16(draw):
    rows, forest = random_rows(draw), positional_forest(draw, "float32")
    model = ml_model("TreeEnsemble", [rows], version=5, **forest)
    expected = open_session(model).run(None, model.feeds)[0].astype(np.float16)
    forest |= {name: forest[name].astype(np.float16) for name in ("nodes_splits", "membership_values", "leaf_weights")}
    check_ml_node("TreeEnsemble", [rows.astype(np.float16)], expected, EXACT, version=5, **forest)


def test_a_row_has_the_same_bits_alone_and_in_a_batch_on_any_number_of_threads(draw):
    rows = random_rows(draw, 700)
    model = ml_model("TreeEnsembleRegressor", [rows], n_targets=1, **numbered_forest(draw, "target", [0], trees=40))
    session = open_session(model, intra_op_num_threads=1)
    alone = np.concatenate([session.run(None, {"input0": row[None]})[0] for row in rows])
    for threads in (1, 3):
        [batch] = open_session(model, intra_op_num_threads=threads).run(None, model.feeds)
        np.testing.assert_array_equal(batch, alone)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle"),
        ({"nodes_modes": ["BRANCH_LT", "BRANCH_LT", "LEAF"]}, "cycle"),
        ({"nodes_falsenodeids": [5, 0, 0]}, "tree 0 has no node 5"),
        ({"nodes_nodeids": [0, 1, 1]}, "lists node 1 twice"),
        ({"nodes_featureids": [-1, 0, 0]}, "feature -1"),
        ({"nodes_featureids": [FEATURES, 0, 0]}, "read 5 features, but a row has 4"),
        ({"nodes_values": [0.0]}, "'nodes_values' has 1 elements"),
        ({"nodes_modes": ["BRANCH_ODD", "LEAF", "LEAF"]}, "BRANCH_ODD"),
        ({"target_ids": [0, 1]}, "target 1 of 1"),
        ({"target_treeids": [0, 3]}, "tree 3 has no node 2"),
        ({"n_targets": 2**40}, "targets"),
        ({"base_values": [1.0, 2.0]}, "2 base values"),
        ({"aggregate_function": "MEDIAN"}, "MEDIAN"),
    ],
    ids=str,
)
def test_bad_regressor(change, message, draw):
    check_ml_node_fails("TreeEnsembleRegressor", [random_rows(draw)], message, **stump(**change))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tree_roots": [3]}, "no node 3"),
        ({"nodes_truenodeids": [1, 0, 4]}, "no leaf 4"),
        ({"nodes_trueleafs": [0, 0, 1]}, "cycle"),
        ({"nodes_modes": np.uint8([7, 0, 0])}, "no node mode 7"),
        ({"membership_values": None}, "too few sets"),
        ({"leaf_targetids": [0, 0, 0, -1]}, "target -1"),
        ({"post_transform": 5}, "post_transform 5"),
    ],
    ids=str,
)
def test_bad_tree_ensemble(change, message, draw):
    forest = positional_forest(draw, "float32", trees=1) | change
    check_ml_node_fails("TreeEnsemble", [random_rows(draw)], message, version=5, **forest)
