"""Tiny transformers from both of PyTorch's exporters and from Optimum: each layer has one Attention."""

import itertools
import re
import warnings
from typing import NamedTuple

import numpy as np
import pytest
import torch
import transformers

import sardonyx
from bench.comparison import relative_error
from bench.models.networks.adapters import CachedDecoder, TextEncoder
from bench.models.reference import FLOAT32_TOLERANCE, reference_session
from tests.models.optimum_exports import exported_with_random_weights

LAYERS, HEADS, SHARED_HEADS, SIZE = 2, 4, 2, 8
SIZES = {
    "vocab_size": 50,
    "hidden_size": HEADS * SIZE,
    "intermediate_size": 48,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
}
DECODER_SIZES = SIZES | {"num_key_value_heads": SHARED_HEADS, "head_dim": SIZE}


class Family(NamedTuple):
    config: transformers.PretrainedConfig
    implementation: str
    parameters: tuple[str, ...] = ()  # What the printed Attention must show.

    @property
    def is_decoder(self):
        return hasattr(self.config, "num_key_value_heads")


CAUSAL = ("ahead=0", "shares_heads=true")
FAMILIES = {
    "llama eager": Family(transformers.LlamaConfig(**DECODER_SIZES), "eager", CAUSAL),
    "llama sdpa": Family(transformers.LlamaConfig(**DECODER_SIZES), "sdpa", CAUSAL),
    "gemma2": Family(
        transformers.Gemma2Config(**DECODER_SIZES, layer_types=["full_attention"] * LAYERS),
        "eager",
        (*CAUSAL, "softcap=50"),
    ),
    "bert sdpa": Family(transformers.BertConfig(**SIZES), "sdpa"),
    "mpnet": Family(transformers.MPNetConfig(**SIZES), "eager"),
}
OPTIMUM_FAMILIES = {
    "mistral": Family(transformers.MistralConfig(**DECODER_SIZES), "sdpa", ("behind=5", *CAUSAL)),
    "gemma2": Family(transformers.Gemma2Config(**DECODER_SIZES), "eager", (*CAUSAL, "softcap=50")),
}


def feeds_of(family, batch, tokens, past):
    """The first entry is padded: on the left for a decoder, whose first queries then see no key at all."""
    random = np.random.default_rng(tokens)
    mask = np.ones((batch, tokens + (past if family.is_decoder else 0)), np.int64)
    mask[0, slice(2) if family.is_decoder else slice(2, None)] = 0
    feeds = {"input_ids": random.integers(2, 50, (batch, tokens)), "attention_mask": mask}
    if family.is_decoder:
        feeds["position_ids"] = np.tile(np.arange(past, past + tokens), (batch, 1))
        for layer, part in itertools.product(range(LAYERS), ("key", "value")):
            feeds[f"past_key_values.{layer}.{part}"] = random.standard_normal(
                (batch, SHARED_HEADS, past, SIZE), np.float32
            )
    return feeds


def export(family, uses_dynamo, path):
    torch.manual_seed(0)
    kind, adapter = (
        (transformers.AutoModelForCausalLM, CachedDecoder)
        if family.is_decoder
        else (transformers.AutoModel, TextEncoder)
    )
    network = adapter(kind.from_config(family.config, attn_implementation=family.implementation)).eval()
    feeds = feeds_of(family, 3, 12, 5)
    free_axes = {name: [0, 2 if name.startswith("past") else 1] for name in feeds}
    shapes = [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free_axes.values()]
    shapes = (*shapes[:3], tuple(shapes[3:])) if family.is_decoder else tuple(shapes)
    options = {"dynamic_shapes": shapes, "verbose": False} if uses_dynamo else {"dynamic_axes": free_axes}
    example = tuple(map(torch.from_numpy, feeds.values()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing warns about each Python condition in the network's code.
        torch.onnx.export(network, example, path, dynamo=uses_dynamo, opset_version=18, input_names=[*feeds], **options)


@pytest.mark.parametrize("uses_dynamo", [False, True], ids=["TorchScript", "dynamo"])
@pytest.mark.parametrize("name", FAMILIES)
def test_each_layer_has_one_attention(name, uses_dynamo, tmp_path, capfd):
    family, path = FAMILIES[name], tmp_path / "model.onnx"
    export(family, uses_dynamo, path)
    check_export(family, path, capfd)


@pytest.mark.parametrize("name", OPTIMUM_FAMILIES)
def test_optimum_exports_have_one_attention_for_each_layer(name, tmp_path, capfd):
    family = OPTIMUM_FAMILIES[name]
    path = exported_with_random_weights(
        family.config.model_type, family.implementation, DECODER_SIZES | {"sliding_window": 6}, tmp_path
    )
    check_export(family, path, capfd)


def check_export(family, path, capfd):
    options = sardonyx.SessionOptions()
    options.log_severity_level = 0
    capfd.readouterr()
    session = sardonyx.InferenceSession(path, options)
    log = capfd.readouterr().err

    attentions = re.findall(r"= Attention\(.*", log)
    assert len(attentions) == LAYERS
    assert all(text in node for node in attentions for text in family.parameters)
    assert not re.search(r"= (Softmax|LessOrEqual|GreaterOrEqual)\(", log)
    reference = reference_session(path)
    for sizes in [(2, 9, 0), (2, 1, 9), (1, 150, 3)]:
        available = feeds_of(family, *sizes)
        feeds = {each.name: available[each.name] for each in session.get_inputs()}
        assert relative_error(session.run(None, feeds), reference.run(None, feeds)) < FLOAT32_TOLERANCE
