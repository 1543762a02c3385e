"""Writes a Llama with seeded weights in the form of onnxruntime-genai's builder, and needs nothing but onnx for it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_BLOCK = 32
_CONTRIB = "com.microsoft"


@dataclass(frozen=True)
class SeededDecoder:
    width: int = 64
    hidden: int = 96
    layers: int = 2
    heads: int = 4
    shared_heads: int = 2
    head_size: int = 16
    vocabulary: int = 300
    context_length: int = 1024
    dtype: str = "float32"
    is_int4: bool = False
    window: int = -1  # Of every other layer.
    softcap: float = 0
    has_sinks: bool = False

    def save(self, folder: Path) -> Path:
        """Returns the folder."""
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(_Writer(self).model(), folder / "model.onnx", save_as_external_data=True, location="model.onnx.data")
        decoder = {"filename": "model.onnx", "head_size": self.head_size}
        settings = {"model": {"context_length": self.context_length, "eos_token_id": 2, "decoder": decoder}}
        (folder / "genai_config.json").write_text(json.dumps(settings, indent=2) + "\n")
        return folder


class _Writer:
    def __init__(self, sizes: SeededDecoder) -> None:
        self._sizes, self._random = sizes, np.random.default_rng(0)
        self._type = helper.np_dtype_to_tensor_dtype(np.dtype(sizes.dtype))
        names = ("input_ids", "attention_mask")
        self._model = helper.make_model(
            helper.make_graph(
                [],
                "decoder",
                [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", f"{name}_length"]) for name in names],
                [],
            ),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)],
            ir_version=10,
        )
        self._graph = self._model.graph

    def model(self) -> onnx.ModelProto:
        sizes = self._sizes
        counts = self._add(
            "Cast",
            self._add("ReduceSum", "attention_mask", self._constant(np.array([1])), keepdims=0),
            to=TensorProto.INT32,
        )
        total = self._add(
            "Cast",
            self._add("Gather", self._add("Shape", "attention_mask"), self._constant(np.array(1))),
            to=TensorProto.INT32,
        )
        angles = np.outer(np.arange(sizes.context_length), 1e4 ** -np.linspace(0, 1, sizes.head_size // 2))
        positions = [self._add("Sub", counts, self._constant(np.array(1, np.int32))), total]
        positions += [self._floats(np.cos(angles)), self._floats(np.sin(angles))]

        state = self._add("Gather", self._floats(self._draw(sizes.vocabulary, sizes.width)), "input_ids")
        for layer in range(sizes.layers):
            state = self._add("Add", state, self._attention(self._normalized(state), layer, positions))
            state = self._add("Add", state, self._gated_network(self._normalized(state)))
        self._graph.node.append(
            helper.make_node(
                "Identity", [self._product(self._normalized(state), sizes.width, sizes.vocabulary)], ["logits"]
            )
        )
        self._graph.output.insert(
            0, helper.make_tensor_value_info("logits", self._type, ["batch", "input_ids_length", sizes.vocabulary])
        )
        return self._model

    def _draw(self, *shape: int) -> NDArray[np.float32]:
        return self._random.standard_normal(shape, np.float32)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _floats(self, array: NDArray[Any]) -> str:
        return self._constant(array.astype(self._sizes.dtype))

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _normalized(self, state: str) -> str:
        return self._add(
            "SimplifiedLayerNormalization", state, self._floats(1 + self._draw(self._sizes.width) / 10), epsilon=1e-5
        )

    def _product(self, data: str, depth: int, columns: int) -> str:
        if not self._sizes.is_int4:
            return self._add("MatMul", data, self._floats(self._draw(depth, columns) / depth**0.5))
        codes = self._random.integers(256, size=(columns, depth // _BLOCK, _BLOCK // 2), dtype=np.uint8)
        scales = self._floats(self._draw(columns, depth // _BLOCK) / (4 * depth**0.5))
        return self._add(
            "MatMulNBits",
            data,
            self._constant(codes),
            scales,
            domain=_CONTRIB,
            K=depth,
            N=columns,
            bits=4,
            block_size=_BLOCK,
        )

    def _gated_network(self, data: str) -> str:
        gate, up = (self._product(data, self._sizes.width, self._sizes.hidden) for _ in range(2))
        gated = self._add("Mul", self._add("Mul", gate, self._add("Sigmoid", gate)), up)
        return self._product(gated, self._sizes.hidden, self._sizes.width)

    def _attention(self, data: str, layer: int, positions: list[str]) -> str:
        sizes = self._sizes
        pasts, presents = (
            [f"{prefix}.{layer}.{kind}" for kind in ("key", "value")] for prefix in ("past_key_values", "present")
        )
        for values, names, length in [(self._graph.input, pasts, "past"), (self._graph.output, presents, "total")]:
            values.extend(
                helper.make_tensor_value_info(name, self._type, ["batch", sizes.shared_heads, length, sizes.head_size])
                for name in names
            )
        packed = self._product(data, sizes.width, (sizes.heads + 2 * sizes.shared_heads) * sizes.head_size)
        sinks = ["", "", self._floats(self._draw(sizes.heads))] if sizes.has_sinks else []
        heads = self._add(
            "GroupQueryAttention",
            *[packed, "", "", *pasts, *positions, *sinks],
            domain=_CONTRIB,
            num_heads=sizes.heads,
            kv_num_heads=sizes.shared_heads,
            do_rotary=1,
            local_window_size=-1 if layer % 2 else sizes.window,
            softcap=float(sizes.softcap),
        )
        self._graph.node[-1].output.extend(presents)
        return self._product(heads, sizes.heads * sizes.head_size, sizes.width)
