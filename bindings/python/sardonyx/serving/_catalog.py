"""The models that a server loads as it starts. A request can only choose among their names."""

import copy
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from sardonyx import _native
from sardonyx._batcher import Batcher
from sardonyx._errors import InvalidArgumentError
from sardonyx._model_files import read_settings
from sardonyx._options import FilePath, SessionOptions
from sardonyx.generation import Generator
from sardonyx.serving._decoder import Decoder
from sardonyx.serving._embedder import Embedder
from sardonyx.serving._limits import Limits


class TensorModel:
    """Its requests and responses are the graph's own inputs and outputs."""

    def __init__(self, batcher: Batcher) -> None:
        self.batcher = batcher
        self.output_names = [output.name for output in batcher.get_outputs()]


Model = TensorModel | Decoder | Embedder

_Kind = TypeVar("_Kind", bound=Model)

_ENDPOINTS = {TensorModel: "/v2/models/{}/infer", Decoder: "/v1/chat/completions", Embedder: "/v1/embeddings"}


def endpoint_of(name: str, model: Model) -> str:
    return _ENDPOINTS[type(model)].format(name)


def find_model(request: Request, name: str, kind: type[_Kind]) -> _Kind:
    models: dict[str, Model] = request.app.state.models
    if name not in models:
        raise HTTPException(404, f"there is no model {name[:200]!r}: the models are {', '.join(models)}")
    request.state.model = name
    if not isinstance(model := models[name], kind):
        raise HTTPException(400, f"the model {name!r} is served at {endpoint_of(name, model)}")
    return model


def load_models(
    paths: Iterable[FilePath], options: SessionOptions, limits: Limits, pooling: str | None, cache_type: str | None
) -> dict[str, Model]:
    named: dict[str, Path] = {}
    # A link keeps its own name.
    for path in (Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100
        name = path.name if path.is_dir() else path.stem
        if name in named:
            raise InvalidArgumentError(
                f"'{named[name]}' and '{path}' would both be named {name!r}: link to one by another name"
            )
        named[name] = path
    return {name: _load(path, copy.copy(options), limits, pooling, cache_type) for name, path in named.items()}


def _kind_of(path: Path) -> type[Model]:
    if not path.is_dir():
        return TensorModel
    if (path / "modules.json").exists() and not _has_architecture(path, "ForSequenceClassification"):
        return Embedder
    has_decoder_settings = any((path / name).exists() for name in ("genai_config.json", "generation_config.json"))
    if has_decoder_settings or _has_architecture(path, "ForCausalLM", "LMHeadModel"):
        return Decoder
    has_head = _has_architecture(path, "Classification", "ForQuestionAnswering", "ForMultipleChoice")
    return Embedder if (path / "tokenizer.json").exists() and not has_head else TensorModel


def _has_architecture(folder: Path, *endings: str) -> bool:
    names = read_settings(folder / "config.json").get("architectures")
    return isinstance(names, list) and any(str(name).endswith(endings) for name in names)


def _load(path: Path, options: SessionOptions, limits: Limits, pooling: str | None, cache_type: str | None) -> Model:
    kind = _kind_of(path)
    options.memory_limit = options.memory_limit or limits.memory_limit
    if kind is Decoder:
        return Decoder(Generator(path, options, max_batch=limits.max_batch, cache_type=cache_type), limits)
    if kind is Embedder:
        # Pooling reads no row of padding.
        options.add_session_config_entry("session.padding", "zeros")
    batcher = Batcher(
        _native.model_file_of(path),
        options,
        max_batch=limits.max_batch,
        max_queue=limits.max_queue,
        max_queued_bytes=limits.max_buffered,
    )
    return Embedder(path, batcher, pooling, limits) if kind is Embedder else TensorModel(batcher)
