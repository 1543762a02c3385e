"""The operators of classical machine learning, and those on text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import numpy_helper

from bench.operators.case import CONTRIB, ML, Array, Case, indices, sample, words

_ROW_COUNTS = (50_000, 1)
_COLUMNS = 20
_CLASSES = [0, 1, 2]


def cases() -> Iterator[Case]:
    for rows in _ROW_COUNTS:
        yield from _features(rows)
        yield from _categories(rows)
        yield from _predictors(sample((rows, _COLUMNS)))
        yield from _forests(sample((rows // 10 + 1, _COLUMNS)))
        yield from _texts(rows // 5 + 1)
    yield Case(f"{ML}DictVectorizer", [dict.fromkeys(words(50), 1.0)], {"string_vocabulary": words(1000)})
    yield Case(f"{ML}CastMap", [dict.fromkeys(range(50), 1.0)])


def _numbers(count: int) -> Any:
    return sample((count,), "float32", 0.1, 1).tolist()


def _features(rows: int) -> Iterator[Case]:
    for table in (sample((rows, _COLUMNS)), sample((rows, 3)), sample((rows, _COLUMNS), "float64")):
        columns = table.shape[1]
        yield Case(f"{ML}Scaler", [table], {"offset": _numbers(columns), "scale": _numbers(columns)})
        yield Case(f"{ML}Binarizer", [table])
        yield Case(f"{ML}Imputer", [table], {"imputed_value_floats": _numbers(columns), "replaced_value_float": np.nan})
        yield from (Case(f"{ML}Normalizer", [table], {"norm": norm}, remark=norm) for norm in ("L1", "L2", "MAX"))
        yield Case(f"{ML}FeatureVectorizer", [table, table], {"inputdimensions": [columns] * 2}, fed=2)


def _categories(rows: int) -> Iterator[Case]:
    names, numbers = words(100), list(range(100))
    texts, codes = sample((rows, 1), "string"), sample((rows, 1), "int64")
    yield Case(f"{ML}OneHotEncoder", [texts], {"cats_strings": names[:12]})
    yield from (
        Case(f"{ML}OneHotEncoder", [codes], {"cats_int64s": numbers[:count]}, remark=f"of {count}")
        for count in (12, 100)
    )
    yield from (
        Case(f"{ML}CategoryMapper", [keys], {"cats_strings": names, "cats_int64s": numbers}) for keys in (texts, codes)
    )
    yield Case(f"{ML}LabelEncoder", [texts], {"keys_strings": names, "values_int64s": numbers})
    yield Case(f"{ML}LabelEncoder", [codes], {"keys_int64s": numbers, "values_floats": _numbers(100)})
    yield Case(f"{ML}LabelEncoder", [codes], {"keys_int64s": numbers, "values_strings": names}, remark="to string")
    yield Case(f"{ML}ZipMap", [sample((rows, 3))], {"classlabels_int64s": _CLASSES})
    yield Case(f"{ML}ZipMap", [sample((rows, 10))], {"classlabels_strings": names[:10]})


def _predictors(table: Array) -> Iterator[Case]:
    yield Case(f"{ML}LinearRegressor", [table], {"coefficients": _numbers(_COLUMNS), "intercepts": [0.5]})
    linear = {"coefficients": _numbers(3 * _COLUMNS), "intercepts": _numbers(3), "classlabels_ints": _CLASSES}
    for transform in ("NONE", "SOFTMAX", "LOGISTIC"):
        yield Case(
            f"{ML}LinearClassifier", [table], linear | {"post_transform": transform}, outputs=2, remark=transform
        )
    for kernel in ("RBF", "POLY"):
        vectors = {"kernel_type": kernel, "kernel_params": [0.05, 1.0, 3.0], "support_vectors": _numbers(60 * _COLUMNS)}
        regressor = {"n_supports": 60, "coefficients": _numbers(60), "rho": [0.5]}
        yield Case(f"{ML}SVMRegressor", [table], vectors | regressor, remark=kernel)
        classifier = {"vectors_per_class": [20] * 3, "coefficients": _numbers(120), "rho": _numbers(3)}
        yield Case(
            f"{ML}SVMClassifier",
            [table],
            vectors | classifier | {"classlabels_ints": _CLASSES},
            outputs=2,
            remark=kernel,
        )


def _forests(table: Array) -> Iterator[Case]:
    """Whole trees, in which node `n` has the children `2n + 1` and `2n + 2`."""
    for trees, depth in ((100, 3), (50, 9), (1, 9)):
        branches, size = 2**depth - 1, 2 ** (depth + 1) - 1
        tree, node = np.divmod(np.arange(trees * size), size)
        is_branch = node < branches
        features, thresholds = indices(_COLUMNS, node.size), sample((node.size,))
        weights = sample((node.size,), "float32", 0, 1)[~is_branch]
        nodes = {
            "nodes_treeids": tree.tolist(),
            "nodes_nodeids": node.tolist(),
            "nodes_featureids": features.tolist(),
            "nodes_values": thresholds.tolist(),
            "nodes_modes": np.where(is_branch, "BRANCH_LEQ", "LEAF").tolist(),
            "nodes_truenodeids": ((2 * node + 1) * is_branch).tolist(),
            "nodes_falsenodeids": ((2 * node + 2) * is_branch).tolist(),
        }
        leaves = {
            "treeids": tree[~is_branch].tolist(),
            "nodeids": node[~is_branch].tolist(),
            "weights": weights.tolist(),
        }
        remark = f"{trees} of depth {depth}"
        targets = {f"target_{name}": values for name, values in leaves.items()} | {"target_ids": [0] * weights.size}
        yield Case(f"{ML}TreeEnsembleRegressor", [table], nodes | targets | {"n_targets": 1}, remark=remark)
        votes = {f"class_{name}": values for name, values in leaves.items()} | {
            "class_ids": indices(3, weights.size).tolist()
        }
        yield Case(
            f"{ML}TreeEnsembleClassifier",
            [table],
            nodes | votes | {"classlabels_int64s": _CLASSES},
            outputs=2,
            remark=remark,
        )

        # The newer operator numbers branches and leaves apart.
        compact: dict[str, Any] = {
            "tree_roots": list(range(0, trees * branches, branches)),
            "nodes_featureids": features[is_branch].tolist(),
            "nodes_splits": numpy_helper.from_array(thresholds[is_branch]),
            "nodes_modes": numpy_helper.from_array(np.zeros(trees * branches, np.uint8)),
            "leaf_targetids": [0] * weights.size,
            "leaf_weights": numpy_helper.from_array(weights),
        }
        for side, offset in (("true", 1), ("false", 2)):
            child, owner = 2 * node[is_branch] + offset, tree[is_branch]
            is_leaf = child >= branches
            compact[f"nodes_{side}leafs"] = is_leaf.astype(int).tolist()
            compact[f"nodes_{side}nodeids"] = (owner * branches + child + is_leaf * (owner - branches)).tolist()
        yield Case(f"{ML}TreeEnsemble", [table], compact | {"n_targets": 1}, remark=remark)


def _texts(rows: int) -> Iterator[Case]:
    tokens = sample((rows, 8), "string")
    sentences = np.array([" ".join(row) for row in tokens], object)
    yield Case("StringConcat", [sentences, sentences], fed=2)
    yield Case("StringSplit", [sentences], outputs=2)
    yield Case("StringNormalizer", [sentences], {"case_change_action": "UPPER", "locale": "C"})
    yield Case("RegexFullMatch", [sentences], {"pattern": r"word\d+ .*7"})
    yield Case("Equal", [tokens, np.array("word7", object)])
    yield Case("Gather", [sentences, indices(rows, rows)], fed=2)
    yield Case(
        f"{CONTRIB}Tokenizer", [sentences], {"mark": 0, "mincharnum": 1, "pad_value": "#", "tokenexp": "[a-z0-9]+"}
    )
    yield from (Case(f"{CONTRIB}MurmurHash3", [keys]) for keys in (tokens, sample((rows, 8), "int32")))
    grams = {"mode": "TF", "min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    yield Case("TfIdfVectorizer", [tokens], grams | {"ngram_indexes": list(range(100)), "pool_strings": words(100)})
