"""The operators of ai.onnx.ml that prepare features, encode categories, and read or make maps."""

import numpy as np
import pytest

from tests.support.ml_nodes import check_ml_node, check_ml_node_fails, ml_model, reference_values, strings

NAN = float("nan")
FEATURE_TYPES = ["float32", "float64", "int32", "int64"]
MATRIX = np.array([[1, -3, 2], [0, 0, 0], [-1, -2, -4]], np.float32)
WORDS = strings([["red", "green", ""], ["blue", "grün", "red"]])


@pytest.mark.parametrize("dtype", FEATURE_TYPES)
@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 3, 4)], ids=str)
def test_array_feature_extractor(shape, dtype, draw):
    check_ml_node("ArrayFeatureExtractor", [draw(shape, dtype), np.array([[3], [0], [3]])])


@pytest.mark.parametrize("words", [WORDS, WORDS[0]], ids=["matrix", "vector"])
def test_array_feature_extractor_of_strings(words):
    check_ml_node("ArrayFeatureExtractor", [words, np.array([2, 0])])


@pytest.mark.parametrize("dtype", FEATURE_TYPES)
@pytest.mark.parametrize("threshold", [None, -1.5, 1.0])
def test_binarizer(threshold, dtype):
    check_ml_node(
        "Binarizer", [MATRIX.astype(dtype)], np.greater(MATRIX, threshold or 0).astype(dtype), threshold=threshold
    )


@pytest.mark.parametrize("dtype", FEATURE_TYPES)
def test_feature_vectorizer_cuts_and_pads_its_inputs(dtype, draw):
    inputs = [draw((2, 3), dtype), draw((2, 1), dtype), draw((2, 2, 2), dtype)]
    check_ml_node("FeatureVectorizer", inputs, inputdimensions=[2, 3, 4])
    check_ml_node("FeatureVectorizer", [draw((3,), dtype)], inputdimensions=[3])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("substitutes", [[7.0], [7.0, 8.0, 9.0]], ids=str)
@pytest.mark.parametrize("marker", [None, -2.0, NAN])
def test_imputer_of_floats(marker, substitutes, dtype):
    x = np.array([[NAN, 0, -2], [-2, NAN, 0]], dtype)
    is_missing = np.isnan(x) if marker is NAN else x == (marker or 0)
    expected = np.where(is_missing, substitutes, x).astype(dtype)
    check_ml_node("Imputer", [x], expected, replaced_value_float=marker, imputed_value_floats=substitutes)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_imputer_of_integers(dtype):
    expected = np.where(MATRIX == -2, 8, MATRIX).astype(dtype)
    check_ml_node("Imputer", [MATRIX.astype(dtype)], expected, replaced_value_int64=-2, imputed_value_int64s=[7, 8, 9])


@pytest.mark.parametrize("dtype", FEATURE_TYPES)
@pytest.mark.parametrize("norm", [None, "L1", "L2"])
def test_normalizer(norm, dtype):
    check_ml_node("Normalizer", [MATRIX.astype(dtype)], norm=norm)
    check_ml_node("Normalizer", [MATRIX[0].astype(dtype)], norm=norm)


@pytest.mark.parametrize("dtype", FEATURE_TYPES)
def test_scaler(dtype):
    check_ml_node("Scaler", [MATRIX.astype(dtype)], offset=[0.5, 1.0, -2.0], scale=[2.0, 0.1, -1.0])
    check_ml_node("Scaler", [MATRIX[0].astype(dtype)], offset=[0.5], scale=[3.0])


@pytest.mark.parametrize("x", [WORDS, np.array([[1, 9], [0, -4]])], ids=["from strings", "from integers"])
@pytest.mark.parametrize("defaults", [{}, {"default_int64": 7, "default_string": "other"}], ids=["built in", "given"])
def test_mapping_between_strings_and_integers(x, defaults):
    check_ml_node("CategoryMapper", [x], cats_strings=["red", "grün"], cats_int64s=[9, -4], **defaults)


def test_first_label_encoder_maps_to_and_from_positions():
    classes = {"version": 1, "classes_strings": ["red", "grün"]}
    check_ml_node("LabelEncoder", [WORDS], default_int64=7, **classes)
    check_ml_node("LabelEncoder", [np.array([1, 2, 0, -1])], default_string="other", **classes)


LISTS = {"strings": ["red", "blue"], "int64s": [2, -4], "floats": [2.0, -4.0]}
ENCODER_INPUTS = {"strings": WORDS, "int64s": MATRIX.astype(np.int64), "floats": MATRIX}


@pytest.mark.parametrize("version", [2, 4])
@pytest.mark.parametrize("values", LISTS)
@pytest.mark.parametrize("keys", LISTS)
def test_label_encoder(keys, values, version):
    lists = {f"keys_{keys}": LISTS[keys], f"values_{values}": LISTS[values]}
    check_ml_node("LabelEncoder", [ENCODER_INPUTS[keys]], version=version, **lists)


@pytest.mark.parametrize(("key_type", "value_type"), [("int16", "float64"), ("float64", "int32"), ("int32", "int16")])
def test_label_encoder_with_tensors(key_type, value_type):
    tensors = {
        "keys_tensor": np.array([2, -4], key_type),
        "values_tensor": np.array([10, 20], value_type),
        "default_tensor": np.array([30], value_type),
    }
    expected = np.array([30, 10, 20], value_type)
    check_ml_node("LabelEncoder", [np.array([0, 2, -4], key_type)], expected, version=4, **tensors)


def test_label_encoder_matches_any_nan_and_either_zero_and_takes_the_last_repeated_key():
    x = np.array([-NAN, -0.0, 1], np.float32)
    lists = {"keys_floats": [NAN, 0.0, 1.0, 1.0], "values_int64s": [1, 2, 3, 4]}
    check_ml_node("LabelEncoder", [x], np.array([1, 2, 4]), version=4, **lists)


@pytest.mark.parametrize("dtype", FEATURE_TYPES)
def test_one_hot_encoder(dtype):
    expected = (MATRIX[..., None] == [2, 0, -4]).astype(np.float32)
    check_ml_node("OneHotEncoder", [(MATRIX * 1.1).astype(dtype)], expected, cats_int64s=[2, 0, -4])


def test_one_hot_encoder_puts_nan_in_no_category():
    check_ml_node("OneHotEncoder", [np.float32([np.nan, 0])], np.float32([[0, 0], [0, 1]]), cats_int64s=[2, 0])


def test_one_hot_encoder_of_strings():
    check_ml_node("OneHotEncoder", [WORDS], cats_strings=["red", "", "blue"])


@pytest.mark.parametrize(
    ("entries", "vocabulary", "expected"),
    [
        ({"b": 1.5, "z": 2.0, "a": -1.0}, {"string_vocabulary": ["a", "c", "b"]}, np.float32([[-1, 0, 1.5]])),
        ({"b": 1, "a": -1}, {"string_vocabulary": ["a", "c", "b"]}, np.int64([[-1, 0, 1]])),
        ({7: 1.5, -2: 2.0}, {"int64_vocabulary": [-2, 0, 7]}, np.float32([[2, 0, 1.5]])),
        ({7: "x", -2: "y"}, {"int64_vocabulary": [-2, 0, 7]}, strings([["y", "", "x"]])),
    ],
)
def test_dict_vectorizer(entries, vocabulary, expected):
    check_ml_node("DictVectorizer", [entries], expected, **vocabulary)


@pytest.mark.parametrize("form", [{}, {"map_form": "SPARSE", "max_map": 5}], ids=["dense", "sparse"])
@pytest.mark.parametrize("cast_to", ["TO_FLOAT", "TO_INT64"])
def test_cast_map_to_numbers(cast_to, form):
    floats, texts = {3: 2.5, 0: -1.0, 9: 4.0}, {3: "2.5", 0: "-1", 9: " +4"}
    expected = reference_values(ml_model("CastMap", [floats], cast_to=cast_to, **form))
    check_ml_node("CastMap", [floats], expected, cast_to=cast_to, **form)
    check_ml_node("CastMap", [texts], expected, cast_to=cast_to, **form)


def test_cast_map_to_strings():
    check_ml_node("CastMap", [{3: 2.5, 0: -1.0}], cast_to="TO_STRING")
    check_ml_node("CastMap", [{0: 2**-30, 1: 1 / 3}], strings([["9.3132257e-10", "0.33333334"]]), cast_to="TO_STRING")
    sparse = {"cast_to": "TO_STRING", "map_form": "SPARSE", "max_map": 3}
    check_ml_node("CastMap", [{2: "b", 0: "a", 3: "c"}], strings([["a", "0", "b"]]), **sparse)


@pytest.mark.parametrize("x", [MATRIX, MATRIX[0], MATRIX[:0]], ids=["matrix", "vector", "empty"])
@pytest.mark.parametrize("labels", [{"classlabels_int64s": [5, -1, 3]}, {"classlabels_strings": list("cab")}], ids=str)
def test_zip_map(labels, x):
    check_ml_node("ZipMap", [x], **labels)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "message"),
    [
        ("ArrayFeatureExtractor", [MATRIX, np.array([3])], {}, "3"),
        ("ArrayFeatureExtractor", [WORDS, np.array([3])], {}, "3"),
        ("CastMap", [{0: "many"}], {}, "'many' is not a number"),
        ("CastMap", [{-1: 1.0}], {"map_form": "SPARSE"}, "the key -1"),
        ("CategoryMapper", [WORDS], {"cats_strings": ["a"], "cats_int64s": [1, 2]}, "1 keys but 2 values"),
        ("DictVectorizer", [{1: 1.0}], {"string_vocabulary": ["a"]}, "keys of type string"),
        ("FeatureVectorizer", [MATRIX], {"inputdimensions": [1, 2]}, "2 sizes for 1 inputs"),
        ("Imputer", [MATRIX], {"imputed_value_int64s": [1]}, "imputed_value_floats"),
        ("LabelEncoder", [MATRIX], {"keys_strings": ["a"], "values_int64s": [1]}, "the keys are string"),
        ("Normalizer", [MATRIX], {"norm": "L3"}, "L3"),
        ("OneHotEncoder", [MATRIX], {"cats_int64s": [1], "zeros": 0}, "'-3' is not among"),
        ("OneHotEncoder", [WORDS], {"cats_strings": ["red"], "zeros": 0}, "'green' is not among"),
        ("Scaler", [MATRIX], {"scale": [1.0, 2.0]}, "Scaler"),
        ("Scaler", [MATRIX[:, :1]], {"scale": [1.0, 2.0]}, "Scaler"),
        ("ZipMap", [MATRIX], {"classlabels_int64s": [1, 2]}, "2 labels for rows of 3"),
    ],
)
def test_bad_nodes_and_inputs(operator, inputs, attributes, message):
    check_ml_node_fails(operator, inputs, message, **attributes)
