"""Drives a decoder's file by hand, in a session of any engine, as a program without a generator would."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

_DTYPES = {
    f"tensor({name.lower()})": helper.tensor_dtype_to_np_dtype(number)
    for name, number in TensorProto.DataType.items()[1:]
}


class Stepper:
    """One text, whose cache grows by copying. The builder's files leave sizes to their folder."""

    def __init__(self, session: Any, folder: Path | None = None) -> None:
        self._session, self._length = session, 0
        self._inputs = {each.name: each for each in session.get_inputs()}
        settings = folder and folder / "genai_config.json"
        self._decoder = json.loads(settings.read_text())["model"]["decoder"] if settings and settings.exists() else {}
        self._cache = {name: self._empty(each) for name, each in self._inputs.items() if name.startswith("past")}
        self._presents = [name.replace("past_key_values", "present").replace("past", "present") for name in self._cache]

    def _empty(self, past: Any) -> NDArray[Any]:
        sizes = {"kv_cache_dim": self._decoder.get("head_size")}
        sizes["past_sliding_length"] = self._decoder.get("sliding_window", {}).get("window_size")
        shape: list[Any] = [size if isinstance(size, int) else sizes.get(size, 0) for size in past.shape]
        return np.zeros([shape[0] or 1, *shape[1:]], _DTYPES[past.type])

    def __call__(self, tokens: Iterable[int]) -> NDArray[np.float32]:
        """The logits of the tokens, or of the last if the file computes no others."""
        ids = np.array([list(tokens)], np.int64)
        end = self._length + ids.size
        feeds = self._cache | {"input_ids": ids, "attention_mask": np.ones((1, end), np.int64)}
        if positions := self._inputs.get("position_ids"):
            feeds["position_ids"] = np.broadcast_to(
                np.arange(self._length, end), (*positions.shape[:-2], *ids.shape)
            ).copy()
        logits, *presents = self._session.run(["logits", *self._presents], feeds)
        self._cache, self._length = dict(zip(self._cache, presents, strict=True)), end
        return np.asarray(logits[0], np.float32)


def generate(session: Any, prompt: Iterable[int], count: int) -> Iterator[int]:
    """Yields the likeliest next token, `count` times."""
    step, tokens = Stepper(session), list(prompt)
    for _ in range(count):
        tokens = [int(step(tokens)[-1].argmax())]
        yield tokens[0]
