import json

import onnx.parser
import pytest

from bench.models.seeded_decoder import SeededDecoder
from bench.serving.process import ServerProcess
from tests.generation.checks import save_byte_tokenizer
from tests.support.encoders import save_text_encoder

# The protocol's name of each type, and ONNX's.
TYPES = {
    "BOOL": "bool",
    **{f"{kind}{bits}".upper(): f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    "FP16": "float16",
    "FP32": "float",
    "FP64": "double",
    "BYTES": "string",
}

GRAPHS = {
    "echo": "graph ({}) => ({}) {{ {} }}".format(
        ", ".join(f"{onnx_type}[N, 2] {name}" for name, onnx_type in TYPES.items()),
        ", ".join(f"{onnx_type}[N, 2] {name}_out" for name, onnx_type in TYPES.items()),
        " ".join(f"{name}_out = Identity({name})" for name in TYPES),
    ),
    "double.v2": "graph (float[N] x) => (float[N] y, float[N] z) { y = Add(x, x) z = Neg(x) }",
    "classes": """graph (float[N, 2] x) => (seq(map(int64, float)) y) {
        y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 9]>(x) }""",
    "zeros": "graph (int64[1] size) => (float[N] y) { y = ConstantOfShape(size) }",
    "count": """graph (int64 turns) => (int64 total) <int64 zero = {0}, int64 one = {1}> {
        total = Loop<body = body (int64 turn, bool go, int64 sum) => (bool still, int64 next) {
            still = Identity(go) next = Add(sum, one) }>(turns, , zero) }""",
}


def save_embedder(folder):
    (folder / "onnx").mkdir(parents=True)
    save_text_encoder(folder / "onnx" / "model.onnx", is_pooled=False)
    save_byte_tokenizer(folder)
    (folder / "config.json").write_text(json.dumps({"architectures": ["BertModel"], "max_position_embeddings": 64}))
    return folder


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, graph in GRAPHS.items():
        model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>' + graph)
        onnx.save(model, folder / f"{name}.onnx")
    save_byte_tokenizer(SeededDecoder().save(folder / "decoder"))
    save_text_encoder(folder / "reranker.onnx", is_pooled=True)
    save_embedder(folder / "embedder")
    return folder


@pytest.fixture(scope="package")
def server(models):
    with ServerProcess.of_onnx_run(*sorted(models.iterdir())) as process:
        yield process
