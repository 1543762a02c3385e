"""The requests of OpenAI's API, and what their fields mean to a generator."""

import array
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from sardonyx._errors import InvalidArgumentError, UnsupportedError
from sardonyx.generation import Message
from sardonyx.serving._decoder import Prompt

# No tokenizer packs more into a token on average, and encoding takes some 100 bytes for each character.
_MOST_CHARACTERS_IN_A_TOKEN = 32

_Count = Annotated[int, Meta(ge=0, lt=1 << 31)]
_Penalty = Annotated[float, Meta(ge=-2, le=2)]
_Amount = Annotated[float, Meta(ge=0, le=1e6)]
_StopString = Annotated[str, Meta(max_length=256)]
_Alternatives = Annotated[int, Meta(ge=0, le=20)]

Texts = str | list[str | _Count | list[_Count]]
"""One or several, each as text or as tokens."""


def split_texts(texts: Texts) -> list[str | list[int]]:
    if isinstance(texts, str):
        return [texts]
    tokens = [part for part in texts if isinstance(part, int)]
    if not texts or 0 < len(tokens) < len(texts):
        raise InvalidArgumentError("the input must be a text, a list of tokens, or a list of either that is not empty")
    return [tokens] if tokens else [part for part in texts if not isinstance(part, int)]


def check_characters(count: int, context_length: int) -> None:
    if count > context_length * _MOST_CHARACTERS_IN_A_TOKEN:
        raise InvalidArgumentError(f"a text has {count} characters, which is too many for {context_length} tokens")


def encode_texts(
    texts: Sequence[str | list[int]], encode: Callable[[str], list[int]], context_length: int
) -> list[Sequence[int]]:
    check_characters(max(map(len, texts)), context_length)
    encoded: list[Sequence[int]] = []
    for index, text in enumerate(texts):
        tokens = encode(text) if isinstance(text, str) else text
        if not 0 < len(tokens) <= context_length:
            raise InvalidArgumentError(f"input {index} has {len(tokens)} tokens, but must have 1 to {context_length}")
        # A list would take nine times the memory while the request waits.
        encoded.append(array.array("i", tokens))
    return encoded


class EmbeddingRequest(msgspec.Struct):
    model: str
    input: Texts
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int, Meta(ge=1)] | None = None


class _StreamOptions(msgspec.Struct):
    include_usage: bool | None = None


class GenerationRequest(msgspec.Struct, kw_only=True):
    model: str
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    max_tokens: _Count | None = None
    stop: _StopString | Annotated[list[_StopString], Meta(max_length=16)] | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    seed: int | None = None
    temperature: _Amount | None = None
    top_p: _Amount | None = None
    top_k: Annotated[int, Meta(ge=-1, lt=1 << 31)] | None = None
    min_p: _Amount | None = None
    repetition_penalty: _Amount | None = None
    presence_penalty: _Penalty | None = None
    frequency_penalty: _Penalty | None = None
    logit_bias: dict[_Count, Annotated[float, Meta(ge=-100, le=100)]] | None = None

    def prompts(self, texts: Sequence[Sequence[int]], vocabulary_size: int, **own_settings: Any) -> list[Prompt]:
        """`n` for each text."""
        if (highest := max(self.logit_bias or [0])) >= vocabulary_size:
            raise InvalidArgumentError(f"logit_bias names the token {highest}, but the model has {vocabulary_size}")
        given = {
            name: getattr(self, name) for name in ("max_tokens", "temperature", "top_p", "min_p", "repetition_penalty")
        }
        settings = {"temperature": 1, "top_k": max(self.top_k or 0, 0)}
        settings |= {name: value for name, value in (given | own_settings).items() if value is not None}
        stop = [self.stop] if isinstance(self.stop, str) else self.stop or []
        return [
            Prompt(
                tokens,
                [string for string in stop if string],
                {
                    **settings,
                    "seed": None if self.seed is None else self.seed + choice,
                    "logits_hook": self._hook(len(tokens)),
                },
            )
            for tokens in texts
            for choice in range(self.n or 1)
        ]

    def _hook(self, prompt_length: int) -> Callable[[NDArray[np.int64], NDArray[np.float32]], None] | None:
        presence, frequency, biases = self.presence_penalty or 0, self.frequency_penalty or 0, self.logit_bias or {}
        biased, amounts = np.array(list(biases), np.int64), np.array(list(biases.values()), np.float32)

        def adjust(text: NDArray[np.int64], logits: NDArray[np.float32]) -> None:
            tokens, counts = np.unique(text[prompt_length:], return_counts=True)
            logits[tokens] -= presence + frequency * counts
            logits[biased] += amounts

        return adjust if presence or frequency or biases else None


def _refuse(**fields: object) -> None:
    """Ignoring one of these would give an answer to another question."""
    if given := [name for name, value in fields.items() if value]:
        raise UnsupportedError(f"this server does not support {', '.join(given)}")


class CompletionRequest(GenerationRequest, kw_only=True):
    prompt: Texts
    max_tokens: _Count | None = 16
    logprobs: _Alternatives | None = None
    echo: bool | None = None
    suffix: str | None = None
    best_of: int | None = None

    def check(self) -> None:
        _refuse(suffix=self.suffix, best_of=self.best_of not in (None, self.n or 1))
        _refuse(**{"echo with logprobs": self.echo and self.logprobs is not None})


class _Part(msgspec.Struct):
    type: Literal["text"]
    text: str


class _Turn(msgspec.Struct):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part]

    def to_message(self) -> Message:
        text = self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)
        return {"role": "system" if self.role == "developer" else self.role, "content": text}


class _ResponseFormat(msgspec.Struct):
    type: str


class ChatRequest(GenerationRequest, kw_only=True):
    messages: Annotated[list[_Turn], Meta(min_length=1, max_length=4096)]
    max_completion_tokens: _Count | None = None
    logprobs: bool | None = None
    top_logprobs: _Alternatives | None = None
    chat_template_kwargs: Annotated[dict[str, bool], Meta(max_length=16)] | None = None
    response_format: _ResponseFormat | None = None
    tools: list[msgspec.Raw] | None = None
    functions: list[msgspec.Raw] | None = None
    tool_choice: Any = None

    def check(self) -> None:
        _refuse(
            tools=(self.tools or self.functions) and self.tool_choice != "none",
            response_format=self.response_format is not None and self.response_format.type != "text",
        )
        if {"self", "messages"} & (self.chat_template_kwargs or {}).keys():
            raise InvalidArgumentError("chat_template_kwargs cannot set 'self' or 'messages'")
