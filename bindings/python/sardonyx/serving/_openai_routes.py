"""OpenAI's API, for decoders and embedding models."""

import base64
import time
from collections.abc import Callable
from typing import Any, TypeVar

import anyio.to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from sardonyx._errors import InvalidArgumentError, UnsupportedError
from sardonyx.serving._catalog import TensorModel, find_model
from sardonyx.serving._decoder import Decoder
from sardonyx.serving._embedder import Embedder, normalized
from sardonyx.serving._messages import json_response, read_json
from sardonyx.serving._openai_replies import ChatCompletion, TextCompletion
from sardonyx.serving._openai_requests import (
    ChatRequest,
    CompletionRequest,
    EmbeddingRequest,
    check_characters,
    encode_texts,
    split_texts,
)

_Tokens = TypeVar("_Tokens")

_MOST_EMBEDDINGS = 2048
_STARTED = int(time.time())


async def _tokenize(request: Request, encode: Callable[..., _Tokens], *arguments: object) -> _Tokens:
    return await anyio.to_thread.run_sync(encode, *arguments, limiter=request.app.state.tokenizing)


async def _complete(request: Request) -> ASGIApp:
    asked = read_json(request, CompletionRequest)
    decoder, texts = find_model(request, asked.model, Decoder), split_texts(asked.prompt)
    asked.check()
    decoder.require_room(len(texts) * (asked.n or 1))
    tokens = await _tokenize(request, encode_texts, texts, decoder.tokenizer.encode, decoder.generator.context_length)
    prompts = asked.prompts(tokens, decoder.generator.vocabulary_size, alternatives=asked.logprobs)
    completion = TextCompletion(decoder, asked, prompts, asked.logprobs is not None)
    if asked.echo:
        completion.echoes = [text if isinstance(text, str) else decoder.tokenizer.decode(text) for text in texts]
    return completion


async def _chat(request: Request) -> ASGIApp:
    asked = read_json(request, ChatRequest)
    decoder, messages = find_model(request, asked.model, Decoder), [turn.to_message() for turn in asked.messages]
    asked.check()
    if not decoder.tokenizer._has_template():
        raise UnsupportedError(f"the model {asked.model!r} has no chat template: use /v1/completions")
    decoder.require_room(asked.n or 1)
    check_characters(sum(len(message["content"]) for message in messages), decoder.generator.context_length)
    tokens = await _tokenize(
        request, lambda: decoder.tokenizer.encode_chat(messages, **asked.chat_template_kwargs or {})
    )
    limit = asked.max_tokens if asked.max_completion_tokens is None else asked.max_completion_tokens
    prompts = asked.prompts(
        [tokens], decoder.generator.vocabulary_size, max_tokens=limit, alternatives=asked.top_logprobs
    )
    return ChatCompletion(decoder, asked, prompts, bool(asked.logprobs))


async def _embed(request: Request) -> Response:
    asked = read_json(request, EmbeddingRequest)
    embedder, texts = find_model(request, asked.model, Embedder), split_texts(asked.input)
    if len(texts) > _MOST_EMBEDDINGS:
        raise HTTPException(413, f"the request has {len(texts)} inputs, and the limit is {_MOST_EMBEDDINGS}")
    tokens = await _tokenize(request, encode_texts, texts, embedder.encode, embedder.context_length)
    vectors = await embedder.embed(tokens)
    if asked.dimensions is not None:
        if asked.dimensions > vectors.shape[1]:
            raise InvalidArgumentError(f"dimensions is {asked.dimensions}, but the model has {vectors.shape[1]}")
        vectors = normalized(vectors[:, : asked.dimensions]) if embedder.normalizes else vectors[:, : asked.dimensions]
    written = (
        [base64.b64encode(row.tobytes()).decode() for row in vectors]
        if asked.encoding_format == "base64"
        else vectors.tolist()
    )
    count = sum(map(len, tokens))
    return json_response(
        {
            "object": "list",
            "model": asked.model,
            "data": [{"object": "embedding", "index": index, "embedding": row} for index, row in enumerate(written)],
            "usage": {"prompt_tokens": count, "total_tokens": count},
        }
    )


def _cards(request: Request) -> dict[str, dict[str, Any]]:
    return {
        name: {"id": name, "object": "model", "created": _STARTED, "owned_by": "sardonyx"}
        for name, model in request.app.state.models.items()
        if not isinstance(model, TensorModel)
    }


async def _list_models(request: Request) -> Response:
    return json_response({"object": "list", "data": list(_cards(request).values())})


async def _show_model(request: Request) -> Response:
    if card := _cards(request).get(request.path_params["name"]):
        return json_response(card)
    raise HTTPException(404, "there is no such decoder or embedding model")


ROUTES = [
    Route("/v1/chat/completions", _chat, methods=["POST"]),
    Route("/v1/completions", _complete, methods=["POST"]),
    Route("/v1/embeddings", _embed, methods=["POST"]),
    Route("/v1/models", _list_models),
    Route("/v1/models/{name}", _show_model),
]
