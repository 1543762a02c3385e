import os
from pathlib import Path

import onnx.parser
import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "release"

AFFINE = """
<ir_version: 9, opset_import: ["": 19], producer_name: "producer", domain: "domain", model_version: 7,
 doc_string: "description", metadata_props: ["key": "value"]>
affine (float[batch, 2] x, float[2] bias = {10, 20}) => (float[batch, 2] y, float[batch, 2] negated)
<float[2] weights = {2, 3}> {
    same = Identity(x)
    scaled = Mul(same, weights)
    y = Add(scaled, bias)
    negated = Neg(x)
}"""

KINDS = """
<ir_version: 9, opset_import: ["": 19, "ai.onnx.ml": 1]>
kinds (string[N] text, seq(int64[M]) list, map(string, float) table, optional(float) maybe)
    => (string[N] same_text, int64[K] joined, seq(map(int64, float)) rows, bool is_given) {
    same_text = Identity(text)
    joined = ConcatFromSequence<axis = 0>(list)
    row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(table)
    rows = ai.onnx.ml.ZipMap<classlabels_int64s = [1, 2]>(row)
    is_given = OptionalHasElement(maybe)
}"""

LABELS = """
<ir_version: 9, opset_import: ["": 19, "ai.onnx.ml": 1]>
labels (string[N] text, float[M, 2] scores) => (string[N] same_text, seq(map(string, float)) rows) {
    same_text = Identity(text)
    rows = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "yes"]>(scores)
}"""

# It needs working memory as large as its input.
STAGED = """
<ir_version: 9, opset_import: ["": 19]>
staged (float[batch, 2] x) => (float[1, 1] y) {
    shares = Softmax(x)
    y = ReduceMax(shares)
}"""

SPELLED = """
<ir_version: 9, opset_import: ["": 19, "client": 1]>
spelled (float[2] x) => (string[2] y) {
    scaled = client.Scale<factors = [2, 3]>(x)
    y = client.Spell(scaled)
}"""


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with the models that the clients load."""
    folder = tmp_path_factory.mktemp("models")
    affine, *others = map(onnx.parser.parse_model, (AFFINE, KINDS, LABELS, STAGED, SPELLED))
    affine.graph.doc_string = "of the graph"
    affine.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    for model in (affine, *others):
        onnx.save(model, folder / f"{model.graph.name}.onnx")
    for tensor in affine.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
    onnx.save(affine, folder / "external.onnx", save_as_external_data=True, location="affine.bin", size_threshold=0)
    (folder / "custom.onnx").symlink_to(ROOT / "examples" / "custom_ops" / "model.onnx")
    (folder / "operators.so").symlink_to(BUILD / "lib" / "libcustom_ops_example.so")
    return folder


@pytest.fixture(scope="session")
def library():
    return BUILD / "lib" / "sardonyx-ort" / "libonnxruntime.so.1"


@pytest.fixture(scope="session")
def onnx_runtime():
    """Where ONNX Runtime's own library and headers are installed."""
    prefix = Path(os.environ.get("ONNXRUNTIME_PREFIX", "/"))
    if not (prefix / "include" / "onnxruntime" / "core" / "session").is_dir():
        pytest.skip("ONNXRUNTIME_PREFIX does not hold conda-forge's onnxruntime-cpp, which ./dev gets with micromamba")
    return prefix
