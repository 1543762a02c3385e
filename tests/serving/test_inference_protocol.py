"""With Triton's own client, and with requests that it would never write."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, triton_to_np_dtype

import sardonyx
from tests.serving.conftest import TYPES
from tests.support import assert_matches


def connect(server):
    return triton.InferenceServerClient(f"127.0.0.1:{server.port}")


@pytest.fixture
def client(server):
    with connect(server) as connection:
        yield connection


def inputs_of(feed, is_binary=True):
    return [
        triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, is_binary
        )
        for name, array in feed.items()
    ]


def extremes_of(datatype):
    dtype = np.dtype(triton_to_np_dtype(datatype))
    if dtype.kind in "iuf":
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        return np.array([[limits.min, limits.max], [0, 1 / 3 if dtype.kind == "f" else 3], [1, 2]], dtype)
    return np.array([["", 'a"\\'], ["été", "\n"], ["x", "y"]] if datatype == "BYTES" else [[1, 0]] * 3, dtype)


def test_the_server_describes_itself_and_its_models(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("double.v2", "1")
    assert not client.is_model_ready("absent")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert client.get_model_metadata("double.v2")["inputs"] == [{"name": "x", "datatype": "FP32", "shape": [-1]}]
    assert "echo" in [model["name"] for model in client.get_model_repository_index()]


@pytest.mark.parametrize("binary_in", [True, False])
@pytest.mark.parametrize("binary_out", [True, False])
def test_every_type_comes_back_exactly(client, binary_in, binary_out):
    feed = {name: extremes_of(name) for name in TYPES}
    outputs = [triton.InferRequestedOutput(f"{name}_out", binary_out) for name in TYPES]
    result = client.infer("echo", inputs_of(feed, binary_in), outputs=outputs, request_id="7")
    assert result.get_response()["id"] == "7"
    for name, array in feed.items():
        expected = np.vectorize(str.encode, "O")(array) if name == "BYTES" and binary_out else array
        assert result.as_numpy(f"{name}_out").tolist() == expected.tolist()


@pytest.mark.parametrize("is_binary", [True, False])
@pytest.mark.parametrize("values", [[np.nan, np.inf, -np.inf, 1], [], range(200_000)])
def test_infinite_empty_and_long_outputs(client, is_binary, values):
    outputs = [triton.InferRequestedOutput("z", is_binary)]
    result = client.infer("double.v2", inputs_of({"x": np.array(values, "f")}), outputs=outputs)
    np.testing.assert_array_equal(result.as_numpy("z"), -np.array(values, "f"))
    assert result.as_numpy("y") is None


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_a_request_may_be_compressed(client, algorithm):
    result = client.infer("double.v2", inputs_of({"x": np.float32([1, 2])}), request_compression_algorithm=algorithm)
    assert result.as_numpy("y").tolist() == [2, 4]


def test_maps_come_as_json_texts(client):
    result = client.infer("classes", inputs_of({"x": np.float32([[0.25, 0.75]])}))
    assert [json.loads(text) for text in result.as_numpy("y")] == [{"7": 0.25, "9": 0.75}]


def test_concurrent_clients_get_their_own_answers_and_errors(server, models):
    session = sardonyx.InferenceSession(models / "reranker.onnx")

    def ask(seed):
        generator = np.random.default_rng(seed)
        with connect(server) as client:
            for _ in range(20):
                ids = generator.integers(0, 303, (generator.integers(1, 4), generator.integers(1, 40)))
                feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
                if ids.max() < 300:
                    result = client.infer("reranker", inputs_of(feed))
                    assert_matches(result.as_numpy(session.get_outputs()[0].name), session.run(None, feed)[0])
                else:
                    with pytest.raises(InferenceServerException, match=r"\[400\].*30[012]"):
                        client.infer("reranker", inputs_of(feed))

    with ThreadPoolExecutor(8) as callers:
        list(callers.map(ask, range(8)))


def tensor(**changes):
    return {"inputs": [{"name": "x", "shape": [2], "datatype": "FP32", "data": [1, 2.5], **changes}]}


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf", b" \r\n"])
def test_json_may_be_nested_and_saved_by_any_editor(server, prefix):
    body = prefix + json.dumps(tensor(shape=[2, 2], data=[[1, 2], [3, 4]]), indent=2).encode()
    assert server.request("/v2/models/classes/infer", body).json()["outputs"][0]["shape"] == [2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "truncated"),
        (b'{"inputs": [{"data": ' + b"[" * 100_000, "cannot read the request"),
        ({}, "missing required field `inputs`"),
        ({"inputs": []}, "'x'"),
        ({"inputs": tensor()["inputs"] * 2}, "given twice"),
        (tensor(name="w"), "'w'"),
        (tensor(shape=[3]), "its shape is [3], but its data has the shape [2]"),
        (tensor(shape=[-1]), ">= 0"),
        (tensor(shape=[0, 1 << 40, 1 << 40], data=[]), "too large"),
        (tensor(shape=[1, 2], data=[[1], [2]]), "its data has the shape [2, 1]"),
        (tensor(datatype="float"), "must be one of BOOL"),
        (tensor(datatype="FP64"), "float"),
        (tensor(datatype="INT8"), "Expected `int`, got `float`"),
        (tensor(datatype="INT8", data=[1, 128]), "<= 127"),
        (tensor(datatype="UINT64", data=[1, 1 << 64]), "not an array of UINT64"),
        (tensor(data=["1", "2"]), "got `str`"),
        (tensor(data=[1, 1e300]), "overflow"),
        (tensor(parameters={"binary_data_size": 8}), "takes 8 bytes, but it has 0"),
        (tensor(datatype="BYTES", parameters={"binary_data_size": 0}), "not 2 strings"),
        (tensor(parameters={"shared_memory_region": "/etc/passwd"}), "no shared memory"),
        ({**tensor(), "outputs": [{"name": "w"}]}, "'w'"),
        ({**tensor(), "outputs": [{"name": "y", "parameters": {"classification": 3}}]}, "no classification"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_request_is_told_why(server, body, message):
    reply = server.request("/v2/models/double.v2/infer", body)
    assert reply.status == 400
    assert message in reply.json()["error"]


@pytest.mark.parametrize("length", ["-1", "x", "9999", "²", "9" * 5000])
def test_the_length_of_the_json_must_fit(server, length):
    assert (
        server.request("/v2/models/double.v2/infer", tensor(), {"Inference-Header-Content-Length": length}).status
        == 400
    )


def test_no_request_can_name_a_file(server, models):
    for path in (
        f"/v2/models/{models}/echo.onnx/infer",
        "/v2/models/..%2Fecho/infer",
        "/v2/repository/models/echo/load",
    ):
        assert server.request(path, tensor()).status == 404
    assert server.request("/v1/completions", {"model": str(models / "decoder"), "prompt": "a"}).status == 404
