"""A request's tokens as pieces of text, up to a stop string."""

from collections.abc import Callable, Iterable

from sardonyx._errors import InvalidArgumentError
from sardonyx.generation._tokens import Generation, Summary, Token


def read_stop_strings(stop: str | Iterable[str]) -> list[str]:
    strings = [stop] if isinstance(stop, str) else list(stop)
    if not all(isinstance(string, str) and string for string in strings):
        raise InvalidArgumentError(f"each stop string must be text that is not empty, but they are {strings!r}")
    return strings


class TextStream:
    """Iterating gives the text in pieces of whole characters. A piece that may begin a stop string is held back."""

    def __init__(self, generation: Generation, decode: Callable[[int], str], stop_strings: list[str]) -> None:
        self._generation, self._decode, self._stop_strings = generation, decode, stop_strings
        self._pieces: list[str] = []
        self._held = ""
        self._has_stopped = False
        self.tokens: list[Token] = []
        """Those so far, with the ones of a stop string."""

    def __iter__(self) -> "TextStream":
        return self

    def __next__(self) -> str:
        for token in self._generation:
            self.tokens.append(token)
            self._held += self._decode(token.id)
            if piece := self._release(self._settled_length()):
                return piece
        if piece := self._release(len(self._held)):
            return piece
        raise StopIteration

    def __enter__(self) -> "TextStream":
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()

    @property
    def text(self) -> str:
        """The pieces so far."""
        return "".join(self._pieces)

    @property
    def summary(self) -> Summary:
        summary = self._generation.summary
        return summary._replace(finish_reason="stop") if self._has_stopped else summary

    def read(self) -> str:
        """Runs to the end, and gives the whole text."""
        for _ in self:
            pass
        return self.text

    def cancel(self) -> None:
        self._generation.cancel()
        self._held = ""

    def _settled_length(self) -> int:
        """How much of the held text is sure to come before any stop string. One that is whole ends the request."""
        held = self._held
        if starts := [held.index(string) for string in self._stop_strings if string in held]:
            self._generation.cancel()
            self._has_stopped, self._held = True, held[: min(starts)]
            return min(starts)
        may_stop = (
            start for start in range(len(held)) if any(string.startswith(held[start:]) for string in self._stop_strings)
        )
        return next(may_stop, len(held))

    def _release(self, length: int) -> str:
        piece, self._held = self._held[:length], self._held[length:]
        self._pieces.append(piece)
        return piece
