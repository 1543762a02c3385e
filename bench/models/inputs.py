"""Seeded inputs that resemble real ones, for any batch size and sequence length."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class InputSize:
    """The dynamic dimensions of a model's inputs. A model ignores those that it lacks or has fixed."""

    batch: int = 1
    sequence: int = 128
    padded: bool = False
    height_and_width: tuple[int, int] | None = None
    past: int = 0  # The tokens in a decoder's cache.
    shortest: int | None = None  # The tokens of a padded batch's shortest possible row. By default half the sequence.


class Inputs(Protocol):
    """A kind of model input."""

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        """Maps each input, in the model's order, to the positions and names of its dynamic dimensions."""

    def make(self, size: InputSize, seed: int = 0) -> Feeds:
        """Returns the same arrays for the same size and seed."""


@dataclass(frozen=True)
class Images:
    """Normalised RGB images: squares of one side, which is only the default if the model is `resizable`."""

    side: int = 224
    resizable: bool = False

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        return {"image": {0: "batch", 2: "height", 3: "width"} if self.resizable else {0: "batch"}}

    def make(self, size: InputSize, seed: int = 0) -> Feeds:
        # White noise alone averages out in a network's pooling, which would give every image the same answer.
        # Photographs have structure at every scale, so patches of several sizes are added up.
        random = np.random.default_rng(seed)
        height, width = size.height_and_width if self.resizable and size.height_and_width else (self.side, self.side)
        image = np.zeros((size.batch, 3, height, width))
        for patches_per_side in (1, 4, 16, max(height, width)):
            colours = random.normal(scale=0.5, size=(size.batch, 3, patches_per_side, patches_per_side))
            patch_of_row = np.arange(height) * patches_per_side // height
            patch_of_column = np.arange(width) * patches_per_side // width
            image += colours.take(patch_of_row, axis=2).take(patch_of_column, axis=3)
        return {"image": image.astype(np.float32)}


@dataclass(frozen=True)
class Tokens:
    """Token identifiers with an attention mask and, for the BERT family, segment identifiers."""

    vocabulary: int
    has_segments: bool = False
    padding_token: int = 0

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        names = ["input_ids", "attention_mask"]
        if self.has_segments:
            names.append("token_type_ids")
        return {name: {0: "batch", 1: "sequence"} for name in names}

    def make(self, size: InputSize, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        first_word = self.vocabulary // 16  # Vocabularies begin with special and unused tokens.
        words = random.integers(first_word, self.vocabulary, size=(size.batch, size.sequence))

        lengths = np.full((size.batch, 1), size.sequence)
        if size.padded and size.sequence > 1:
            lengths = random.integers(size.shortest or size.sequence // 2, size.sequence, size=(size.batch, 1))
            lengths[1:2] = size.sequence  # A tokenizer pads a batch to its longest row.
        positions = np.arange(size.sequence)
        is_word = positions < lengths

        feeds = {"input_ids": np.where(is_word, words, self.padding_token), "attention_mask": is_word}
        if self.has_segments:
            feeds["token_type_ids"] = is_word & (positions >= lengths // 2)
        return {name: array.astype(np.int64) for name, array in feeds.items()}


@dataclass(frozen=True)
class CachedTokens:
    """A decoder's new tokens, with the keys and values of the earlier ones, under the names that Optimum gives them."""

    vocabulary: int
    layers: int
    heads: int
    head_size: int

    def cache_names(self, prefix: str) -> list[str]:
        return [f"{prefix}.{layer}.{part}" for layer in range(self.layers) for part in ("key", "value")]

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        return {
            "input_ids": {0: "batch", 1: "sequence"},
            "attention_mask": {0: "batch", 1: "total"},
            "position_ids": {0: "batch", 1: "sequence"},
            **{name: {0: "batch", 2: "past"} for name in self.cache_names("past_key_values")},
        }

    def make(self, size: InputSize, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        total = size.past + size.sequence
        mask = np.ones((size.batch, total), np.int64)
        mask[0, 0] = not size.padded
        feeds = {
            "input_ids": Tokens(self.vocabulary).make(InputSize(size.batch, size.sequence), seed)["input_ids"],
            "attention_mask": mask,
            "position_ids": np.tile(np.arange(size.past, total), (size.batch, 1)),
        }
        shape = (size.batch, self.heads, size.past, self.head_size)
        for name in self.cache_names("past_key_values"):
            feeds[name] = random.normal(scale=0.5, size=shape).astype(np.float32)
        return feeds


@dataclass(frozen=True)
class Features:
    """A batch of real-valued arrays of one shape, such as table rows or spectrograms."""

    shape: tuple[int, ...]

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        return {"features": {0: "batch"}}

    def make(self, size: InputSize, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        return {"features": random.normal(scale=0.5, size=(size.batch, *self.shape)).astype(np.float32)}


@dataclass(frozen=True)
class Table:
    """Rows of measurements, and perhaps of words from a short list."""

    numbers: int
    words: int = 0
    number_type: type[np.floating[Any]] = np.float32

    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        return {name: {0: "batch"} for name in self.make(InputSize())}

    def make(self, size: InputSize, seed: int = 0) -> Feeds:
        random = np.random.default_rng(seed)
        numbers = random.normal(size=(size.batch, self.numbers)) * np.arange(1, self.numbers + 1)
        if not self.words:
            return {"numbers": numbers.astype(self.number_type)}
        # A converter gives each column of a mixed table an input of its own.
        feeds = {f"number{index}": numbers[:, [index]].astype(self.number_type) for index in range(self.numbers)}
        vocabulary = np.array([f"kind {index}" for index in range(12)], object)
        return feeds | {f"word{index}": random.choice(vocabulary, (size.batch, 1)) for index in range(self.words)}
