"""One small valid use of each operator, from which a model is made for every version and type.

An example gives values by their names in the schema. One goes to the input of that name if the version has one, and
otherwise to the attribute, so the same example serves when a list moves from an attribute to an input. A required input
that is not named is `DEFAULT`.
"""

import numpy as np
from onnx import helper


def ones(*shape):
    return np.ones(shape)


DEFAULT = ones(1, 4, 2, 2)
MATRIX = ones(2, 2)
PER_CHANNEL = ones(4)
FILTERS = ones(4, 4, 1, 1)
WINDOW = {"kernel_shape": [1, 1]}
SCATTER = {"data": MATRIX, "indices": [[0, 1]], "updates": ones(1, 2)}
SCALES = {f"{name}_{part}": 1 for name in "abxwy" for part in ("scale", "zero_point")}
LOSS = {"input": MATRIX, "scores": MATRIX, "target": [0, 1], "labels": [0, 1]}


def passing_body(inputs, outputs):
    """A subgraph whose outputs are some of its inputs, or the value `captured`. Their types are left to inference."""
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in outputs]
    untyped = helper.make_empty_tensor_value_info
    return helper.make_graph(nodes, "body", [*map(untyped, inputs)], [untyped(f"{name}_out") for name in outputs])


def recurrent(gates):
    return {"X": ones(2, 1, 2), "W": ones(1, gates, 2), "R": ones(1, gates, 1), "sequence_lens": [2], "hidden_size": 1}


def stump(kind):
    """One split and two leaves, for the older tree operators. `kind` is `class` or `target`."""
    return {
        "X": MATRIX,
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [0, 0, 0],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_values": [0.5, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        f"{kind}_treeids": [0, 0],
        f"{kind}_nodeids": [1, 2],
        f"{kind}_ids": [0, 1],
        f"{kind}_weights": [1.0, 1.0],
        "n_targets": 2,
    }


EXAMPLES = {
    "AffineGrid": {"theta": ones(1, 2, 3), "size": [1, 1, 2, 2]},
    "Attention": {"attn_mask": MATRIX},
    "AveragePool": WINDOW,
    "BatchNormalization": {
        **dict.fromkeys(["scale", "B", "mean", "var", "input_mean", "input_var"], PER_CHANNEL),
        "consumed_inputs": [0, 0, 0, 1, 1],
        "is_test": 1,
    },
    "BitShift": {"direction": "LEFT"},
    "BlackmanWindow": {"size": 4},
    "CausalConvWithState": {"input": ones(1, 2, 3), "weight": ones(2, 1, 2)},
    "CenterCropPad": {"shape": [1, 4, 1, 3]},
    "Clip": {"min": 0.0, "max": 1.0},
    "Col2Im": {"input": ones(1, 1, 4), "image_shape": [2, 2], "block_shape": [1, 1]},
    "Compress": {"condition": [1, 0], "axis": 2},
    "Concat": {"axis": 1},
    "ConcatFromSequence": {"axis": 0},
    "ConstantOfShape": {"input": [2, 2]},
    "Conv": {"W": FILTERS},
    "ConvInteger": {"w": FILTERS},
    "ConvTranspose": {"W": FILTERS},
    "CumProd": {"axis": 1},
    "CumSum": {"axis": 1},
    "DFT": {"input": ones(1, 4, 1), "dft_length": 4},
    "DeformConv": {"W": FILTERS, "offset": ones(1, 2, 2, 2)},
    "DepthToSpace": {"blocksize": 2},
    "DequantizeLinear": {"x_scale": 1},
    "DequantizePacked": {"x": ones(18), "format": "gguf:q4_0", "shape": [32]},
    "Dropout": {"ratio": 0.0, "is_test": 1},
    "Einsum": {"equation": "abcd->dcb"},
    "Expand": {"shape": [2, 1, 1, 1]},
    "EyeLike": {"input": MATRIX},
    "GRU": recurrent(3),
    "Gather": {"indices": [0]},
    "GatherElements": SCATTER,
    "GatherND": SCATTER,
    "Gemm": dict.fromkeys("ABC", MATRIX),
    "GridSample": {"grid": ones(1, 2, 2, 2), "mode": "nearest"},
    "GroupNormalization": {"scale": PER_CHANNEL, "bias": PER_CHANNEL, "num_groups": 4},
    "GroupedMatMul": {"input": MATRIX, "weights": ones(2, 2, 2), "group_indices": MATRIX},
    "HammingWindow": {"size": 4},
    "HannWindow": {"size": 4},
    "If": {"cond": 1, "then_branch": passing_body([], ["captured"]), "else_branch": passing_body([], ["captured"])},
    "ImageDecoder": {"encoded_stream": list(b"P5 1 1 255 x")},
    "InstanceNormalization": {"scale": PER_CHANNEL, "B": PER_CHANNEL},
    "LRN": {"size": 3},
    "LSTM": recurrent(4),
    "LayerNormalization": {"Scale": ones(2)},
    "LinearAttention": {
        **dict.fromkeys(["query", "key", "value"], ones(1, 2, 2)),
        "past_state": ones(1, 1, 2, 2),
        "q_num_heads": 1,
        "kv_num_heads": 1,
        "update_rule": "linear",
    },
    "Loop": {"M": 2, "cond": 1, "body": passing_body(["count", "going", "state"], ["going", "state"])},
    "LpPool": WINDOW,
    "MaxPool": WINDOW,
    "MaxRoiPool": {"rois": [[0, 0, 0, 1, 1]], "pooled_shape": [1, 1]},
    "MaxUnpool": WINDOW,
    "MelWeightMatrix": {
        "num_mel_bins": 2,
        "dft_length": 8,
        "sample_rate": 100,
        "lower_edge_hertz": 0,
        "upper_edge_hertz": 50,
    },
    "Mod": {"fmod": 1},
    "Multinomial": {"input": MATRIX},
    "NegativeLogLikelihoodLoss": LOSS,
    "NonMaxSuppression": {"boxes": ones(1, 1, 4), "scores": ones(1, 1, 1)},
    "OneHot": {"depth": 2, "values": [0, 1]},
    "Optional": {"input": DEFAULT},
    "OptionalHasElement": {"input": DEFAULT},
    "PRelu": {"slope": [1]},
    "Pack": {"bits": 2},
    "Pad": {"pads": [0, 0, 0, 1] * 2, "paddings": [0, 0, 0, 1] * 2},
    "QLinearConv": {**SCALES, "w": FILTERS},
    "QLinearMatMul": SCALES,
    "QuantizeLinear": {"y_scale": 1, "y_zero_point": 0},
    "RMSNormalization": {"scale": ones(2)},
    "RNN": recurrent(1),
    "RandomNormal": {"shape": [2]},
    "RandomUniform": {"shape": [2]},
    "Range": {"start": 0, "limit": 3, "delta": 1},
    "Reshape": {"shape": [4, 4]},
    "Resize": {"roi": [], "scales": [1.0, 1.0, 2.0, 2.0]},
    "ReverseSequence": {"input": MATRIX, "sequence_lens": [2, 1]},
    "RoiAlign": {"rois": [[0, 0, 1, 1]], "batch_indices": [0]},
    "RotaryEmbedding": {"cos_cache": ones(2, 1), "sin_cache": ones(2, 1), "position_ids": [[0, 1]]},
    "STFT": {"signal": ones(1, 8, 1), "frame_step": 2, "frame_length": 4},
    "Scan": {"num_scan_inputs": 1, "body": passing_body(["part"], ["part"])},
    "Scatter": SCATTER,
    "ScatterElements": SCATTER,
    "ScatterND": {**SCATTER, "updates": [1]},
    "SequenceAt": {"position": 0},
    "SequenceErase": {"position": 0},
    "SequenceInsert": {"position": 0},
    "SequenceMap": {"body": passing_body(["member", "other"], ["member"])},
    "Slice": {"starts": [0], "ends": [1]},
    "SoftmaxCrossEntropyLoss": LOSS,
    "SpaceToDepth": {"blocksize": 2},
    "Split": {"num_outputs": 1},
    "SplitToSequence": {"split": 1},
    "StringNormalizer": {"X": ones(2)},
    "TfIdfVectorizer": {
        "X": ones(2),
        "mode": "TF",
        "ngram_indexes": [0],
        "ngram_counts": [0],
        "max_skip_count": 0,
        "min_gram_length": 1,
        "max_gram_length": 1,
    },
    "Tile": {"repeats": [1, 1, 2, 1], "tiles": 2, "axis": 1},
    "TopK": {"k": 1, "K": [1]},
    "Unpack": {"X": ones(1), "count": 2, "bits": 2},
    "Unsqueeze": {"axes": [0]},
    "Upsample": {"scales": [1.0, 1.0, 2.0, 2.0], "height_scale": 2.0, "width_scale": 2.0},
    # ai.onnx.ml
    "ArrayFeatureExtractor": {"X": MATRIX, "Y": [1]},
    "CategoryMapper": {"cats_int64s": [1], "cats_strings": ["1"]},
    "FeatureVectorizer": {"X": MATRIX, "inputdimensions": [2]},
    "Imputer": {"X": MATRIX},
    "LinearClassifier": {"X": MATRIX, "coefficients": [1.0, 2.0, 3.0, 4.0], "intercepts": [0.0, 0.0]},
    "LinearRegressor": {"X": MATRIX, "coefficients": [1.0, 2.0]},
    "Normalizer": {"X": MATRIX},
    "SVMClassifier": {"X": MATRIX, "coefficients": [1.0, 2.0, 3.0, 4.0], "rho": [0.0]},
    "SVMRegressor": {"X": MATRIX, "coefficients": [1.0, 2.0], "rho": [0.0]},
    "Scaler": {"X": MATRIX, "offset": [1.0], "scale": [2.0]},
    "TreeEnsemble": {
        "X": MATRIX,
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_featureids": [0],
        "nodes_truenodeids": [0],
        "nodes_falsenodeids": [1],
        "nodes_trueleafs": [1],
        "nodes_falseleafs": [1],
        "leaf_targetids": [0, 0],
    },
    "TreeEnsembleClassifier": stump("class"),
    "TreeEnsembleRegressor": stump("target"),
    "ZipMap": {"X": MATRIX},
}
