"""A request as token ids go in and come out."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError, check_count

LogitsHook = Callable[[NDArray[np.int64], NDArray[np.float32]], NDArray[np.float32] | None]

# In the order of FinishReason in sardonyx/generator.h.
_FINISH_REASONS = (None, "stop", "length", "cancelled", "error")


class Token(NamedTuple):
    id: int
    log_probability: float
    alternatives: tuple[tuple[int, float], ...]
    """The likeliest tokens with their log-probabilities, if they were asked for."""


class Summary(NamedTuple):
    finish_reason: str | None
    reused_tokens: int
    drafted_tokens: int
    accepted_tokens: int
    prompt_log_probabilities: list[float]


class Generation:
    """Iterating gives a request's tokens as they come. Dropping it, or leaving its `with` block, cancels it."""

    def __init__(self, native: _native.Generation) -> None:
        self._native = native

    def __iter__(self) -> "Generation":
        return self

    def __next__(self) -> Token:
        if (token := self._native.next()) is None:
            raise StopIteration
        return Token(*token)

    def __enter__(self) -> "Generation":
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()

    def is_ready(self) -> bool:
        """Whether the next token, or the end, is there already."""
        return self._native.is_ready()

    def cancel(self) -> None:
        self._native.cancel()

    @property
    def summary(self) -> Summary:
        summary = self._native.summary()
        return Summary(_FINISH_REASONS[summary[0]], *summary[1:])


def to_ids(name: str, tokens: Iterable[int]) -> list[int]:
    try:
        return [operator.index(token) for token in tokens]
    except TypeError:
        raise TypeError(f"{name} must be a flat sequence of token ids") from None


def make_request(
    prompt: Iterable[int],
    *,
    max_tokens: int | None = None,
    temperature: float = 0,
    top_k: int = 0,
    top_p: float = 1,
    min_p: float = 0,
    repetition_penalty: float = 1,
    seed: int | None = None,
    stop_tokens: Iterable[int] | None = None,
    alternatives: int = 0,
    scores_prompt: bool = False,
    logits_hook: LogitsHook | None = None,
) -> _native.GenerationRequest:
    request = _native.GenerationRequest()
    request.prompt = to_ids("the prompt", prompt)
    if max_tokens is not None:
        request.max_tokens = check_count("max_tokens", max_tokens)
    request.temperature, request.top_p, request.min_p = float(temperature), float(top_p), float(min_p)
    request.top_k, request.alternatives = check_count("top_k", top_k), check_count("alternatives", alternatives)
    request.repetition_penalty = float(repetition_penalty)
    request.scores_prompt = bool(scores_prompt)
    if seed is not None:
        request.seed = operator.index(seed) % 2**64
    if stop_tokens is not None:
        request.stop_tokens = to_ids("stop_tokens", stop_tokens)
    if logits_hook is not None:
        request.set_logits_hook(_in_place(logits_hook))
    return request


def _in_place(hook: LogitsHook) -> Callable[[Any, Any], None]:
    def change(text: NDArray[np.int64], logits: NDArray[np.float32]) -> None:
        if (changed := hook(text, logits)) is not None:
            if np.shape(changed) != logits.shape:
                raise InvalidArgumentError(f"the hook gave logits of the shape {np.shape(changed)}, not {logits.shape}")
            logits[:] = changed

    return change
