"""Drives a decoder's file by hand, in a session of any engine, as the oracle for its logits."""

import json

import numpy as np
from onnx import TensorProto, helper

DTYPES = {
    f"tensor({name.lower()})": helper.tensor_dtype_to_np_dtype(number) for name, number in TensorProto.DataType.items()[1:]
}


class Stepper:
    """One text, whose cache grows by copying."""

    def __init__(self, session, folder):
        self._session, self._length = session, 0
        self._inputs = {each.name: each for each in session.get_inputs()}
        settings = folder / "genai_config.json"
        self._decoder = json.loads(settings.read_text())["model"]["decoder"] if settings.exists() else {}
        self._cache = {name: self._empty(each) for name, each in self._inputs.items() if name.startswith("past")}

    def _empty(self, past):
        sizes = {"batch_size": 1, "kv_cache_dim": self._decoder.get("head_size")}
        sizes["past_sliding_length"] = self._decoder.get("sliding_window", {}).get("window_size")
        return np.zeros([size if isinstance(size, int) else sizes.get(size, 0) for size in past.shape], DTYPES[past.type])

    def __call__(self, tokens):
        """The logits of the tokens, or of the last if the file computes no others."""
        end = self._length + len(tokens)
        feeds = self._cache | {"input_ids": np.int64([tokens]), "attention_mask": np.ones((1, end), np.int64)}
        if positions := self._inputs.get("position_ids"):
            shape = (*positions.shape[:-2], 1, len(tokens))
            feeds["position_ids"] = np.broadcast_to(np.arange(self._length, end), shape).copy()
        names = [name.replace("past_key_values", "present").replace("past", "present") for name in self._cache]
        logits, *presents = self._session.run(["logits", *names], feeds)
        self._cache, self._length = dict(zip(self._cache, presents, strict=True)), end
        return logits[0].astype(np.float32)
