"""The Open Inference Protocol over HTTP, with its extension for binary tensors."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import sardonyx
from sardonyx._errors import InvalidArgumentError
from sardonyx._model_info import NodeArg
from sardonyx.serving import _tensors
from sardonyx.serving._catalog import TensorModel, find_model
from sardonyx.serving._messages import json_response, read_json

_JSON_LENGTH = "Inference-Header-Content-Length"

_Size = Annotated[int, msgspec.Meta(ge=0)]


class _InputParameters(msgspec.Struct, frozen=True):
    binary_data_size: _Size | None = None
    shared_memory_region: str | None = None


class _Input(msgspec.Struct):
    name: str
    shape: Annotated[list[_Size], msgspec.Meta(max_length=_tensors.MOST_AXES)]
    datatype: str
    data: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    parameters: _InputParameters | None = None


class _OutputParameters(msgspec.Struct, frozen=True):
    binary_data: bool | None = None
    classification: int = 0
    shared_memory_region: str | None = None


class _Output(msgspec.Struct):
    name: str
    parameters: _OutputParameters | None = None


class _RequestParameters(msgspec.Struct):
    binary_data_output: bool = False


class _Inference(msgspec.Struct):
    inputs: list[_Input]
    outputs: list[_Output] | None = None
    id: str | None = None
    parameters: _RequestParameters | None = None


def _model_of(request: Request) -> TensorModel:
    model = find_model(request, request.path_params["name"], TensorModel)
    if request.path_params.get("version", "1") != "1":
        raise HTTPException(404, "each model has only the version 1")
    return model


def _read_inputs(inputs: Sequence[_Input], binary: memoryview) -> dict[str, object]:
    feed: dict[str, object] = {}
    for tensor in inputs:
        parameters = tensor.parameters or _InputParameters()
        try:
            if tensor.name in feed:
                raise InvalidArgumentError("it is given twice")
            if parameters.shared_memory_region is not None:
                raise InvalidArgumentError("this server has no shared memory")
            if (size := parameters.binary_data_size) is not None:
                feed[tensor.name] = _tensors.from_binary(tensor.datatype, tensor.shape, binary[:size])
                binary = binary[size:]
            elif len(tensor.data) > 0:
                feed[tensor.name] = _tensors.from_json(tensor.datatype, tensor.shape, tensor.data)
            else:
                raise InvalidArgumentError("it has neither data nor a binary_data_size")
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"input {tensor.name[:200]!r}: {error}") from None
    if binary:
        raise InvalidArgumentError(f"the request has {len(binary)} bytes after its last input")
    return feed


def _wanted_outputs(inference: _Inference, model: TensorModel) -> dict[str, bool]:
    """Whether each goes back as bytes."""
    is_binary = inference.parameters is not None and inference.parameters.binary_data_output
    if not inference.outputs:
        return dict.fromkeys(model.output_names, is_binary)
    wanted = {}
    for output in inference.outputs:
        parameters = output.parameters or _OutputParameters()
        if parameters.classification or parameters.shared_memory_region is not None:
            raise InvalidArgumentError(
                f"output {output.name[:200]!r}: this server has no classification or shared memory"
            )
        wanted[output.name] = is_binary if parameters.binary_data is None else parameters.binary_data
    return wanted


def _write_outputs(answer: dict[str, Any], wanted: dict[str, bool], results: list[Any]) -> Response:
    outputs, binaries = [], []
    for (name, is_binary), result in zip(wanted.items(), results, strict=True):
        datatype, array = _tensors.to_array(result)
        output: dict[str, Any] = {"name": name, "datatype": datatype, "shape": array.shape}
        if is_binary:
            binaries.append(_tensors.to_binary(datatype, array))
            output["parameters"] = {"binary_data_size": len(binaries[-1])}
        else:
            output["data"] = _tensors.to_json(datatype, array)
        outputs.append(output)
    answer["outputs"] = outputs
    if not binaries:
        return json_response(answer)
    header = msgspec.json.encode(answer)
    return Response(b"".join([header, *binaries]), 200, {_JSON_LENGTH: str(len(header))}, "application/octet-stream")


async def _infer(request: Request) -> Response:
    model, body = _model_of(request), memoryview(request.state.body)
    length = request.headers.get(_JSON_LENGTH, str(len(body)))
    if not length.isdecimal() or len(length) > 20 or int(length) > len(body):
        raise InvalidArgumentError(f"{_JSON_LENGTH} is {length[:40]!r}, but the body has {len(body)} bytes")
    inference = read_json(request, _Inference, int(length))
    wanted = _wanted_outputs(inference, model)
    run = model.batcher.submit(list(wanted), _read_inputs(inference.inputs, body[int(length) :]))
    answer = {"model_name": request.path_params["name"], "model_version": "1"}
    if inference.id is not None:
        answer["id"] = inference.id
    return _write_outputs(answer, wanted, await asyncio.wrap_future(run))


def _describe(values: Sequence[NodeArg]) -> list[dict[str, Any]]:
    return [
        {
            "name": value.name,
            "datatype": _tensors.datatype_of(value.type),
            "shape": [size if isinstance(size, int) else -1 for size in value.shape]
            if value.type.startswith("tensor")
            else [-1],
        }
        for value in values
    ]


async def _model_metadata(request: Request) -> Response:
    batcher = _model_of(request).batcher
    return json_response(
        {
            "name": request.path_params["name"],
            "versions": ["1"],
            "platform": "onnx_onnxv1",
            "inputs": _describe(batcher.get_inputs()),
            "outputs": _describe(batcher.get_outputs()),
        }
    )


async def _model_ready(request: Request) -> Response:
    _model_of(request)
    return json_response({"name": request.path_params["name"], "ready": True})


async def _server_metadata(_request: Request) -> Response:
    return json_response({"name": "sardonyx", "version": sardonyx.__version__, "extensions": ["binary_tensor_data"]})


async def _index(request: Request) -> Response:
    names = [name for name, model in request.app.state.models.items() if isinstance(model, TensorModel)]
    return json_response([{"name": name, "version": "1", "state": "READY"} for name in names])


ROUTES = [
    *(
        Route(model + action, endpoint, methods=[method])
        for model in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}")
        for action, endpoint, method in (
            ("/infer", _infer, "POST"),
            ("/ready", _model_ready, "GET"),
            ("", _model_metadata, "GET"),
        )
    ),
    Route("/v2", _server_metadata),
    Route("/v2/repository/index", _index, methods=["POST"]),
]
