"""A generator, as an event loop uses it. Threads wait for its tokens, and one of them makes each step for all."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from sardonyx._errors import InvalidArgumentError, QueueFullError
from sardonyx.generation import Generator, Summary, TextStream, Token
from sardonyx.serving._limits import Limits


class Prompt(NamedTuple):
    tokens: Sequence[int]
    stop: Sequence[str]
    settings: Mapping[str, Any]


class Piece(NamedTuple):
    """Some text of one reply. Only its last piece has a summary."""

    reply: int
    text: str
    tokens: list[Token]
    summary: Summary | None


class Decoder:
    def __init__(self, generator: Generator, limits: Limits) -> None:
        self.generator, self.tokenizer, self._limits = generator, generator.tokenizer, limits
        self._threads = ThreadPoolExecutor(limits.max_batch, "sardonyx-text")
        self._jobs: set[Future[None]] = set()
        self._counting = threading.Lock()
        self.generated_tokens = 0

    @property
    def generating(self) -> int:
        return min(len(self._jobs), self._limits.max_batch)

    @property
    def queued(self) -> int:
        return len(self._jobs) - self.generating

    def require_room(self, texts: int) -> None:
        most = self._limits.max_batch + self._limits.max_queue
        if texts > most:
            raise InvalidArgumentError(f"the request asks for {texts} texts, and the limit is {most}")
        if len(self._jobs) + texts > most:
            raise QueueFullError("the model's queue is full")

    def start(self, prompts: Sequence[Prompt]) -> "Replies":
        self.require_room(len(prompts))
        replies = Replies(len(prompts))
        for index, prompt in enumerate(prompts):
            job = self._threads.submit(self._generate, prompt, index, replies)
            self._jobs.add(job)
            job.add_done_callback(self._jobs.discard)
            replies.on_close(job.cancel)
        return replies

    def _generate(self, prompt: Prompt, index: int, replies: "Replies") -> None:
        try:
            with self.generator._stream_after(prompt.tokens, prompt.stop, **prompt.settings) as stream:
                replies.on_close(stream.cancel)
                self._relay(stream, index, replies)
        except Exception as error:
            replies.put(error)

    def _relay(self, stream: TextStream, index: int, replies: "Replies") -> None:
        sent = 0
        for text in stream:
            replies.put(Piece(index, text, stream.tokens[sent:], None))
            sent = len(stream.tokens)
        with self._counting:
            self.generated_tokens += len(stream.tokens)
        replies.put(Piece(index, "", stream.tokens[sent:], stream.summary))


class Replies:
    """Iterating gives the pieces of a request's replies as they come. Closing it cancels what is left."""

    def __init__(self, count: int) -> None:
        self._unfinished = count
        self._loop = asyncio.get_running_loop()
        self._pieces: asyncio.Queue[Piece | Exception] = asyncio.Queue()
        self._cancellers: list[Callable[[], object]] = []
        self._is_closed = False

    def __aiter__(self) -> "Replies":
        return self

    async def __anext__(self) -> Piece:
        if self._unfinished == 0:
            raise StopAsyncIteration
        if isinstance(piece := await self._pieces.get(), Exception):
            raise piece
        self._unfinished -= piece.summary is not None
        return piece

    def put(self, piece: Piece | Exception) -> None:
        """From any thread."""
        if not self._is_closed:
            self._loop.call_soon_threadsafe(self._pieces.put_nowait, piece)

    def on_close(self, cancel: Callable[[], object]) -> None:
        """From any thread. Listing it before looking means that either this or `close` calls it."""
        self._cancellers.append(cancel)
        if self._is_closed:
            cancel()

    def close(self) -> None:
        self._is_closed = True
        while self._cancellers:
            self._cancellers.pop()()
