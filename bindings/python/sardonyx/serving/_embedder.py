"""From texts to vectors, as an embedding model's folder describes it."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sardonyx._batcher import Batcher
from sardonyx._errors import InvalidModelError, UnsupportedError
from sardonyx._model_files import read_settings, read_text_file
from sardonyx._model_info import NodeArg
from sardonyx.generation import Tokenizer
from sardonyx.serving._limits import Limits

Vectors = NDArray[np.float32]

POOLINGS: dict[str, Callable[[Vectors], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
}

_TOKEN_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_DTYPES = {
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
    "tensor(float16)": np.float16,
}

# A larger run would be no faster, and other requests would wait longer for their turn.
_TOKENS_IN_A_RUN = 2048


def normalized(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
    return unit


class Embedder:
    def __init__(self, folder: Path, batcher: Batcher, pooling: str | None, limits: Limits) -> None:
        self.batcher, self.tokenizer = batcher, Tokenizer(folder)
        self._inputs = batcher.get_inputs()
        self._max_rows = limits.max_batch if batcher.pads else 1
        for value in self._inputs:
            if value.name not in _TOKEN_INPUTS and not value.name.startswith("past"):
                raise UnsupportedError(f"'{folder}' is no model of text embeddings: it has the input {value.name!r}")
        outputs = [value.name for value in batcher.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if self._output == "logits":
            raise UnsupportedError(f"cannot tell what '{folder}' is: put its config.json there, or name its .onnx file")
        modules = _read_modules(folder)
        is_pooled = len(batcher.get_outputs()[outputs.index(self._output)].shape) == 2
        if not is_pooled and (missing := modules.keys() - {"Transformer", "Pooling", "Normalize"}):
            raise UnsupportedError(
                f"the model in '{folder}' lacks the module {min(missing)}: export it with its modules"
            )
        self.pooling = (
            "its own" if is_pooled else pooling or _read_pooling(folder / modules.get("Pooling", "1_Pooling"))
        )
        if not is_pooled and self.pooling not in POOLINGS:
            raise UnsupportedError(
                f"the pooling of '{folder}' is {self.pooling!r}, but must be one of {', '.join(POOLINGS)}"
            )
        self.normalizes = not modules or "Normalize" in modules
        self.context_length = _read_context_length(folder)
        self._lowers_case = bool(read_settings(folder / "sentence_bert_config.json").get("do_lower_case"))

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text.lower() if self._lowers_case else text)

    async def embed(self, texts: Sequence[Sequence[int]]) -> Vectors:
        """A request takes one place in the queue at a time, however many texts it has."""
        vectors: dict[int, Vectors] = {}
        for group in self._groups(texts):
            run = self.batcher.submit([self._output], self._feed([texts[index] for index in group]))
            (rows,) = await asyncio.wrap_future(run)
            for index, row in zip(group, rows.astype(np.float32, copy=False), strict=True):
                vectors[index] = np.array(row if row.ndim == 1 else POOLINGS[self.pooling](row[: len(texts[index])]))
        stacked = np.stack([vectors[index] for index in range(len(texts))])
        return normalized(stacked) if self.normalizes else stacked

    def _groups(self, texts: Sequence[Sequence[int]]) -> Iterator[list[int]]:
        """Texts of like length, by their numbers."""
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        while order:
            rows = max(1, min(self._max_rows, _TOKENS_IN_A_RUN // len(texts[order[0]])))
            yield order[:rows]
            del order[:rows]

    def _feed(self, texts: Sequence[Sequence[int]]) -> dict[str, object]:
        """The first text is the longest."""
        positions = np.tile(np.arange(len(texts[0])), (len(texts), 1))
        mask = positions < np.array([len(tokens) for tokens in texts])[:, None]
        ids = np.zeros_like(positions)
        ids[mask] = np.concatenate(texts)
        arrays = dict(zip(_TOKEN_INPUTS, (ids, mask, 0 * ids, positions), strict=True))
        return {
            value.name: (arrays[value.name] if value.name in arrays else _empty_past(value, len(texts))).astype(
                _DTYPES.get(value.type, np.float32)
            )
            for value in self._inputs
        }


def _empty_past(value: NodeArg, rows: int) -> NDArray[Any]:
    return np.zeros([rows, *(size if isinstance(size, int) else 0 for size in value.shape[1:])])


def _read_modules(folder: Path) -> dict[str, str]:
    """The folder of each kind of module that Sentence Transformers would apply."""
    listed = read_text_file(folder / "modules.json", json.loads) or []
    try:
        return {module["type"].rpartition(".")[2]: str(module["path"]) for module in listed}
    except (AttributeError, KeyError, TypeError):
        raise InvalidModelError(f"cannot read '{folder / 'modules.json'}': it is not a list of modules") from None


def _read_pooling(folder: Path) -> str:
    settings = read_settings(folder / "config.json")
    modes = [
        name.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for name, is_on in settings.items()
        if name.startswith("pooling_mode_") and is_on
    ]
    return str(settings.get("pooling_mode") or " and ".join(modes) or "mean")


def _read_context_length(folder: Path) -> int:
    # Where a tokenizer's settings know no length, they have a huge one.
    lengths = [
        read_settings(folder / "config.json").get("max_position_embeddings"),
        read_settings(folder / "tokenizer_config.json").get("model_max_length"),
    ]
    return min((length for length in lengths if isinstance(length, int) and 0 < length < 1 << 30), default=512)
