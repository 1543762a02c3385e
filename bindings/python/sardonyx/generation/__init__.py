"""Generates text with a decoder. Token ids need nothing more, and text needs `pip install sardonyx[generation]`."""

from sardonyx.generation._generator import Chat, Generator
from sardonyx.generation._text import TextStream
from sardonyx.generation._tokenizer import Message, Tokenizer
from sardonyx.generation._tokens import Generation, Summary, Token

__all__ = ["Chat", "Generation", "Generator", "Message", "Summary", "TextStream", "Token", "Tokenizer"]
