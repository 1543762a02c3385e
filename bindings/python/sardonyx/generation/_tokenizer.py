"""Between text and token ids: a folder's `tokenizer.json` and its chat template."""

import copy
import functools
import json
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from sardonyx._errors import FileError, InvalidArgumentError, InvalidModelError
from sardonyx._model_files import read_settings, read_text_file

Message = Mapping[str, Any]
"""Such as `{"role": "user", "content": "Hello"}`."""


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        try:
            import jinja2  # noqa: F401
            import tokenizers
        except ImportError as error:
            raise ImportError(f"text needs the package {error.name}: pip install 'sardonyx[generation]'") from error
        self._folder = folder
        if (definition := read_text_file(folder / "tokenizer.json", str)) is None:
            raise FileError(f"there is no tokenizer.json in '{folder}'")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # The library has no class of its own.
            raise InvalidModelError(f"cannot read '{folder / 'tokenizer.json'}': {error}") from error
        # Some files keep these from training, and would cut a prompt short.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        settings = read_settings(folder / "special_tokens_map.json") | read_settings(folder / "tokenizer_config.json")
        self._settings = settings
        self._named_tokens = {
            name: token.get("content") if isinstance(token, dict) else token
            for name, token in settings.items()
            if name.endswith("_token") and isinstance(token, dict | str)
        }

    @property
    def end_token(self) -> int | None:
        token: int | None = self._tokenizer.token_to_id(self._named_tokens.get("eos_token") or "")
        return token

    def encode(self, text: str) -> list[int]:
        """With the special tokens that the model expects around a text, and any that the text spells out."""
        # Unlike `encode`, this lets other threads run meanwhile.
        return list(self._tokenizer.encode_batch_fast([_checked(text)])[0].ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens)))

    def decoder_after(self, prompt: Sequence[int]) -> Callable[[int], str]:
        """Gives the text that each further token adds, which is empty until a character is whole."""
        from tokenizers.decoders import DecodeStream

        # Whether a token begins with a space can depend on those before it.
        stream = DecodeStream(list(prompt[-8:]), skip_special_tokens=True)
        return lambda token: stream.step(self._tokenizer, token) or ""

    def encode_chat(self, messages: Sequence[Message], **variables: object) -> list[int]:
        """Up to the start of the reply. A message that spells out a special token stays text."""
        mark = secrets.token_hex(16)
        marked = [_with_marks(message, self._control_tokens(message), mark) for message in messages]
        pieces = self._render(marked, variables).split(mark)
        (encoding,) = self._tokenizer.encode_batch([_checked("".join(pieces))], add_special_tokens=False)
        tokens: list[int] = list(encoding.ids)
        added = self._tokenizer.get_added_tokens_decoder()
        place = sum(map(len, pieces))
        for piece in reversed(pieces[1:]):
            place -= len(piece)
            if (index := encoding.char_to_token(place)) is not None and tokens[index] in added:
                tokens[index : index + 1] = self._spelling.encode(
                    added[tokens[index]].content, add_special_tokens=False
                ).ids
        return tokens

    @functools.cached_property
    def _spelling(self) -> Any:
        """Encodes the added tokens as the letters that they are made of."""
        spelling = copy.deepcopy(self._tokenizer)
        spelling.add_special_tokens([token.content for token in spelling.get_added_tokens_decoder().values()])
        spelling.encode_special_tokens = True
        return spelling

    def _control_tokens(self, message: Message) -> list[str]:
        # The model's own turns keep what it writes itself, such as the tags around its thoughts.
        template = "" if message.get("role") == "assistant" else self._template_text
        added = self._tokenizer.get_added_tokens_decoder().values()
        return [
            token.content for token in added if token.special or (token.content.strip() and token.content in template)
        ]

    def _has_template(self) -> bool:
        try:
            return bool(self._template_text)
        except InvalidModelError:
            return False

    @functools.cached_property
    def _template_text(self) -> str:
        template = (
            read_text_file(self._folder / "chat_template.jinja", str)
            or self._settings.get("chat_template")
            or read_settings(self._folder / "chat_template.json").get("chat_template")
        )
        if isinstance(template, list):
            named = [entry for entry in template if isinstance(entry, dict) and entry.get("name") == "default"]
            template = named[0].get("template") if named else None
        if not isinstance(template, str):
            raise InvalidModelError(f"'{self._folder}' has no chat template: give the model a plain prompt instead")
        return template

    @functools.cached_property
    def _template(self) -> Any:
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
        environment.globals.update(raise_exception=_refuse, strftime_now=lambda form: datetime.now().strftime(form))
        # These tags only mark the replies, for training.
        text = re.sub(r"({%-?\s*)generation(\s*-?%})", r"\1if true\2", self._template_text)
        return environment.from_string(re.sub(r"({%-?\s*)endgeneration(\s*-?%})", r"\1endif\2", text))

    def _render(self, messages: Sequence[Message], variables: Mapping[str, object]) -> str:
        import jinja2

        try:
            return str(
                self._template.render(
                    {**self._named_tokens, "messages": messages, "add_generation_prompt": True, **variables}
                )
            )
        except (jinja2.TemplateError, ArithmeticError, RecursionError, TypeError) as error:
            raise InvalidModelError(f"the chat template in '{self._folder}' failed: {error}") from error


def _refuse(message: str) -> NoReturn:
    raise InvalidArgumentError(f"the chat template refuses the messages: {message}")


def _checked(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(f"the text is not valid Unicode at character {error.start}") from None
    return text


def _with_marks(value: Any, tokens: Sequence[str], mark: str) -> Any:
    """A copy with the mark in front of each of the tokens, in all its strings."""
    if isinstance(value, str):
        found = sorted((token for token in tokens if token in value), key=len, reverse=True)
        return re.sub("|".join(map(re.escape, found)), lambda match: mark + match[0], value) if found else value
    if isinstance(value, Mapping):
        return {key: _with_marks(part, tokens, mark) for key, part in value.items()}
    return [_with_marks(part, tokens, mark) for part in value] if isinstance(value, list | tuple) else value
