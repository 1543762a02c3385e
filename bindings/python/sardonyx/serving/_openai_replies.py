"""Generated text in the forms of OpenAI's API: whole, or as a stream of events."""

import abc
import asyncio
import contextlib
import itertools
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

import msgspec
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from sardonyx.generation import Token
from sardonyx.serving._decoder import Decoder, Piece, Prompt, Replies
from sardonyx.serving._messages import explain, json_response, openai_error
from sardonyx.serving._openai_requests import GenerationRequest

# What OpenAI gives for a token that cannot occur. JSON has no infinity.
_IMPOSSIBLE = -9999.0


class Completion(abc.ABC):
    """An ASGI response that generates as it is sent, so that nothing goes on once that ends or is cancelled."""

    whole_name: str
    chunk_name: str

    def __init__(
        self, decoder: Decoder, request: GenerationRequest, prompts: Sequence[Prompt], has_logprobs: bool
    ) -> None:
        self._decoder, self._request, self._prompts, self._has_logprobs = decoder, request, prompts, has_logprobs
        self._heading = {"id": f"cmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": request.model}
        self._generated = 0
        self._spellings: dict[int, str] = {}
        self._characters: dict[int, int] = {}  # Sent so far, of each reply that has begun.

    @abc.abstractmethod
    def _content(self, piece: Piece, is_first: bool) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _logprobs(self, tokens: Sequence[Token], offset: int) -> dict[str, Any]: ...

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.closing(self._decoder.start(self._prompts)) as replies:
            if self._request.stream:
                # A request that is wrong can still get its status until the first piece.
                events = self._events(await anext(replies), replies)
                await StreamingResponse(events, 200, {"Cache-Control": "no-cache"}, "text/event-stream")(
                    scope, receive, send
                )
            else:
                await json_response(await self._whole(replies))(scope, receive, send)

    def _spelling(self, token: int) -> str:
        if token not in self._spellings:
            self._spellings[token] = self._decoder.tokenizer.decoder_after(self._prompts[0].tokens)(token) or "\ufffd"
        return self._spellings[token]

    def _choice(self, piece: Piece) -> dict[str, Any]:
        is_first, offset = piece.reply not in self._characters, self._characters.get(piece.reply, 0)
        self._characters[piece.reply] = offset + len(piece.text)
        self._generated += len(piece.tokens)
        return {
            "index": piece.reply,
            **self._content(piece, is_first),
            "logprobs": self._logprobs(piece.tokens, offset) if self._has_logprobs else None,
            "finish_reason": piece.summary and piece.summary.finish_reason,
        }

    def _usage(self) -> dict[str, int]:
        prompted = sum(len(prompt.tokens) for prompt in self._prompts) // (self._request.n or 1)
        return {
            "prompt_tokens": prompted,
            "completion_tokens": self._generated,
            "total_tokens": prompted + self._generated,
        }

    async def _whole(self, replies: Replies) -> dict[str, Any]:
        pieces: list[list[Piece]] = [[] for _ in self._prompts]
        async for piece in replies:
            pieces[piece.reply].append(piece)
        choices = []
        for reply in pieces:
            text, tokens = "".join(piece.text for piece in reply), [token for piece in reply for token in piece.tokens]
            choices.append(self._choice(reply[-1]._replace(text=text, tokens=tokens)))
        return {**self._heading, "object": self.whole_name, "choices": choices, "usage": self._usage()}

    async def _events(self, first: Piece, replies: Replies) -> AsyncIterator[bytes]:
        heading = {**self._heading, "object": self.chunk_name}
        try:
            yield _event({**heading, "choices": [self._choice(first)]})
            async for piece in replies:
                yield _event({**heading, "choices": [self._choice(piece)]})
                # Pieces that have piled up must not keep the loop from seeing that the client has left.
                await asyncio.sleep(0)
        except Exception as error:
            yield _event(openai_error(*explain(error)))
            return
        if self._request.stream_options and self._request.stream_options.include_usage:
            yield _event({**heading, "choices": [], "usage": self._usage()})
        yield b"data: [DONE]\n\n"


def _event(content: object) -> bytes:
    return b"data: " + msgspec.json.encode(content) + b"\n\n"


class TextCompletion(Completion):
    whole_name = chunk_name = "text_completion"

    echoes: Sequence[str] = ()
    """The prompts, if the replies are to begin with them."""

    def _content(self, piece: Piece, is_first: bool) -> dict[str, Any]:
        echo = self.echoes[piece.reply // (self._request.n or 1)] if is_first and self.echoes else ""
        return {"text": echo + piece.text}

    def _logprobs(self, tokens: Sequence[Token], offset: int) -> dict[str, Any]:
        spellings = [self._spelling(token.id) for token in tokens]
        return {
            "tokens": spellings,
            "text_offset": list(itertools.accumulate(map(len, spellings), initial=offset))[:-1],
            "token_logprobs": [token.log_probability for token in tokens],
            "top_logprobs": [
                {self._spelling(other): max(score, _IMPOSSIBLE) for other, score in reversed(token.alternatives)}
                for token in tokens
            ],
        }


class ChatCompletion(Completion):
    whole_name, chunk_name = "chat.completion", "chat.completion.chunk"

    def _content(self, piece: Piece, is_first: bool) -> dict[str, Any]:
        message = {"role": "assistant", "content": piece.text} if is_first else {"content": piece.text}
        return {"delta" if self._request.stream else "message": message}

    def _logprobs(self, tokens: Sequence[Token], offset: int) -> dict[str, Any]:
        def describe(token: int, score: float) -> dict[str, Any]:
            spelling = self._spelling(token)
            return {
                "token": spelling,
                "logprob": max(score, _IMPOSSIBLE),
                "bytes": None if spelling == "\ufffd" else list(spelling.encode()),
            }

        return {
            "content": [
                {
                    **describe(token.id, token.log_probability),
                    "top_logprobs": [describe(*other) for other in token.alternatives],
                }
                for token in tokens
            ]
        }
