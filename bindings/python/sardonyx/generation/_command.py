"""`onnx_run chat`: a conversation in a terminal, or a reply to each line of a pipe."""

import argparse
import contextlib
import re
import sys
from collections.abc import Iterator, Sequence

import sardonyx
from sardonyx._session_flags import add_session_flags, session_options_from
from sardonyx.generation import Chat, Generator

# A terminal would take these as commands.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_SETTINGS = {
    "max_tokens": (int, "the most tokens in a reply (default: up to the end of the context)"),
    "temperature": (float, "0 takes the likeliest token (default: 0)"),
    "top_k": (int, "sample from so many of the likeliest tokens"),
    "top_p": (float, "sample from the likeliest tokens that have this probability together"),
    "min_p": (float, "sample from the tokens that are at least this share as likely as the first"),
    "repetition_penalty": (float, "above 1, makes the tokens that have occurred less likely"),
    "seed": (int, "makes sampling repeatable"),
}


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="onnx_run chat",
        description="Chats with a decoder. Ctrl-C ends a reply, and Ctrl-D the conversation.",
        epilog="example: onnx_run chat smollm2 --temperature 0.7",
    )
    parser.add_argument("folder", metavar="FOLDER", help="a decoder's folder, or an .onnx file in it")
    parser.add_argument("--system", metavar="TEXT", help="a system message")
    parser.add_argument("--prompt", metavar="TEXT", help="reply to this one message, and read no others")
    for name, (kind, description) in _SETTINGS.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=kind, metavar="N" if kind is int else "X", help=description
        )
    add_session_flags(parser)
    return parser.parse_args(arguments)


def _messages() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from (line.strip().removeprefix("\ufeff") for line in sys.stdin)
        return
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 - it gives `input` its line editing.
    with contextlib.suppress(EOFError):
        while True:
            yield input("> ").strip()
    print()


def _reply(chat: Chat, message: str) -> None:
    with chat.send(message) as reply:
        try:
            for piece in reply:
                print(_CONTROL_CHARACTERS.sub("", piece) if sys.stdout.isatty() else piece, end="", flush=True)
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
        print(flush=True)


def main(arguments: Sequence[str]) -> int:
    given = _parse(arguments)
    try:
        generator = Generator(given.folder, session_options_from(given), cache_type=given.cache_type)
        # What is missing shows before anyone types.
        generator.tokenizer.encode_chat([{"role": "user", "content": "?"}])
        chat = generator.chat(
            given.system, **{name: value for name in _SETTINGS if (value := getattr(given, name)) is not None}
        )
        for message in [given.prompt] if given.prompt is not None else filter(None, _messages()):
            _reply(chat, message)
    except (sardonyx.Error, ImportError, UnicodeError) as error:
        print(f"onnx_run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
