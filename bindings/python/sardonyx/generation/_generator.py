"""The generator, and a conversation with it."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sardonyx import _native
from sardonyx._environment import Environment
from sardonyx._errors import InvalidArgumentError, check_count
from sardonyx._model_info import NodePlacement
from sardonyx._native_setup import NativeSetup
from sardonyx._options import FilePath, SessionOptions
from sardonyx._providers import Provider, public_name
from sardonyx.generation._text import TextStream, read_stop_strings
from sardonyx.generation._tokenizer import Message, Tokenizer
from sardonyx.generation._tokens import Generation, make_request

# By ONNX's numbers.
_CACHE_TYPES = {None: 0, "float32": 1, "float16": 10, "bfloat16": 16}


class Generator:
    """A decoder with its KV caches. Any number of threads may use it, and their requests share its steps."""

    def __init__(
        self,
        model: FilePath,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        *,
        max_batch: int = 16,
        chunk_tokens: int = 0,
        cache_limit: int = 0,
        kept_conversations: int = 8,
        context_length: int = 0,
        cache_type: str | None = None,
        speculates: bool = True,
        environment: Environment | None = None,
    ) -> None:
        """`model` is a folder from onnxruntime-genai's builder, Optimum or onnx-community, or an ONNX file in one."""
        if cache_type not in _CACHE_TYPES:
            raise InvalidArgumentError(f"cache_type is {cache_type!r}, but must be float32, float16 or bfloat16")
        options = _native.GeneratorOptions()
        options.max_batch = check_count("max_batch", max_batch)
        options.chunk_tokens = check_count("chunk_tokens", chunk_tokens)
        options.cache_limit = check_count("cache_limit", cache_limit)
        options.kept_conversations = check_count("kept_conversations", kept_conversations)
        options.context_length = check_count("context_length", context_length)
        options.speculates = bool(speculates)
        options.set_cache_type(_CACHE_TYPES[cache_type])

        self._setup = NativeSetup(sess_options, providers, environment)
        self._native = _native.Generator(Path(model).absolute(), options, self._setup.options, self._setup.environment)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self._native.folder())

    @property
    def vocabulary_size(self) -> int:
        return self._native.vocabulary_size()

    @property
    def context_length(self) -> int:
        return self._native.context_length()

    @property
    def cache_bytes(self) -> int:
        return self._native.cache_bytes()

    @property
    def batches(self) -> bool:
        """Whether requests share steps. For some models they can only take turns."""
        return self._native.batches()

    def get_placement(self) -> list[NodePlacement]:
        return [
            NodePlacement(node, op, public_name(provider), why) for node, op, provider, why in self._native.placement()
        ]

    def start(self, prompt: Iterable[int], **settings: Any) -> Generation:
        """Queues a request on token ids."""
        return Generation(self._native.start(make_request(prompt, **settings)))

    def stream(
        self,
        prompt: str | Sequence[Message],
        *,
        stop: str | Iterable[str] = (),
        template_variables: Mapping[str, object] | None = None,
        **settings: Any,
    ) -> TextStream:
        """Queues a request that continues a text, or replies to a list of messages."""
        if isinstance(prompt, str):
            tokens = self.tokenizer.encode(prompt)
        elif all(isinstance(message, Mapping) for message in prompt):
            tokens = self.tokenizer.encode_chat(prompt, **(template_variables or {}))
        else:
            raise TypeError("the prompt must be text or a list of messages; for token ids, call start()")
        return self._stream_after(tokens, stop, **settings)

    def _stream_after(self, tokens: Sequence[int], stop: str | Iterable[str], **settings: Any) -> TextStream:
        stop_strings = read_stop_strings(stop)
        if settings.get("stop_tokens") is None:
            settings["stop_tokens"] = {*self._native.stop_tokens(), self.tokenizer.end_token} - {None}
        return TextStream(self.start(tokens, **settings), self.tokenizer.decoder_after(tokens), stop_strings)

    def generate(self, prompt: str | Sequence[Message], **settings: Any) -> str:
        """The whole text of `stream`."""
        with self.stream(prompt, **settings) as stream:
            return stream.read()

    def chat(self, system: str | None = None, **settings: Any) -> "Chat":
        """The settings hold for every reply."""
        return Chat(self, [] if system is None else [{"role": "system", "content": system}], settings)

    def step(self) -> bool:
        """Makes one step, for a server with a loop of its own. False if there was no request."""
        return self._native.step()

    def release_memory(self) -> None:
        """Forgets the finished conversations, and gives the system the working memory."""
        self._native.release_memory()


class Chat:
    """A conversation. Each turn computes only what is new, because the generator keeps the cache of the last."""

    def __init__(self, generator: Generator, messages: list[Message], settings: Mapping[str, Any]) -> None:
        self._generator, self._messages, self._settings = generator, messages, settings
        self._reply: TextStream | None = None

    @property
    def messages(self) -> list[Message]:
        """All so far, with as much of the last reply as has been read."""
        return self._messages + ([] if self._reply is None else [{"role": "assistant", "content": self._reply.text}])

    def send(self, text: str, **settings: Any) -> TextStream:
        """Ends any reply that is still coming. If the request is refused, the conversation stays as it was."""
        messages = [*self.messages, {"role": "user", "content": text}]
        reply = self._generator.stream(messages, **{**self._settings, **settings})
        if self._reply is not None:
            self._reply.cancel()
        self._messages, self._reply = messages, reply
        return reply
