"""Hugging Face encoder families, narrow and two layers deep: their operators matter here, not their size."""

from typing import Any

import transformers
from torch import nn

from bench.models.catalogue import SMALL_VOCABULARY
from bench.models.networks.adapters import FirstOutput, TextEncoder
from bench.models.networks.seeded_weights import with_seeded_weights

_WIDTH = 96
_HEADS = 4
_LAYERS = 2
_FEED_FORWARD_WIDTH = 160

_LAYER_SIZES: dict[str, Any] = {
    "hidden_size": _WIDTH,
    "num_attention_heads": _HEADS,
    "num_hidden_layers": _LAYERS,
    "intermediate_size": _FEED_FORWARD_WIDTH,
}


def _text_encoder(model_class: Any, attention: str, **settings: Any) -> nn.Module:
    config = model_class.config_class(vocab_size=SMALL_VOCABULARY, attn_implementation=attention, **settings)
    return TextEncoder(with_seeded_weights(model_class(config)))


def bert_eager() -> nn.Module:
    return _text_encoder(transformers.BertModel, "eager", **_LAYER_SIZES)


def bert_sdpa() -> nn.Module:
    return _text_encoder(transformers.BertModel, "sdpa", **_LAYER_SIZES)


def distilbert() -> nn.Module:
    return _text_encoder(
        transformers.DistilBertModel,
        "sdpa",
        dim=_WIDTH,
        n_heads=_HEADS,
        n_layers=_LAYERS,
        hidden_dim=_FEED_FORWARD_WIDTH,
    )


def roberta() -> nn.Module:
    return _text_encoder(transformers.RobertaModel, "sdpa", **_LAYER_SIZES)


def albert() -> nn.Module:
    return _text_encoder(transformers.AlbertModel, "sdpa", embedding_size=32, **_LAYER_SIZES)


def electra() -> nn.Module:
    return _text_encoder(transformers.ElectraModel, "eager", embedding_size=32, **_LAYER_SIZES)


def mpnet() -> nn.Module:
    return _text_encoder(transformers.MPNetModel, "eager", **_LAYER_SIZES)


def deberta_v2() -> nn.Module:
    """With the disentangled relative attention that the published DeBERTa-v3 models use."""
    return _text_encoder(
        transformers.DebertaV2Model,
        "eager",
        relative_attention=True,
        position_buckets=16,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        **_LAYER_SIZES,
    )


def modernbert() -> nn.Module:
    """One global layer, and one whose window is short enough for test inputs to cross."""
    special_tokens = {"pad_token_id": 0, "bos_token_id": 1, "cls_token_id": 1, "eos_token_id": 2, "sep_token_id": 2}
    return _text_encoder(transformers.ModernBertModel, "sdpa", local_attention=16, **special_tokens, **_LAYER_SIZES)


def t5_encoder() -> nn.Module:
    return _text_encoder(
        transformers.T5EncoderModel,
        "eager",
        d_model=_WIDTH,
        d_kv=16,
        num_heads=_HEADS,
        num_layers=_LAYERS,
        d_ff=_FEED_FORWARD_WIDTH,
        feed_forward_proj="gated-gelu",
    )


def vit_encoder() -> nn.Module:
    config = transformers.ViTConfig(image_size=48, patch_size=8, **_LAYER_SIZES)
    return FirstOutput(with_seeded_weights(transformers.ViTModel(config)))
