"""Tiny decoders with random weights, of every text family that onnxruntime-genai's builder and Transformers share."""

import json
import shutil
from dataclasses import dataclass, field

from tests.generation.checks import save_byte_tokenizer
from tests.models.optimum_exports import CACHE

VOCABULARY = 320
WINDOW = 8

SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 256,
    "initializer_range": 0.1,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 64}
LOCAL_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
SHORT_CONVOLUTIONS = {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False}
DELTA_NET = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "partial_rotary_factor": 0.5,
        "mrope_section": [3, 3, 2],
        "mrope_interleaved": True,
    },
}
MROPE = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}}
LONG_ROPE = {
    "original_max_position_embeddings": 32,
    "rope_parameters": {
        "rope_type": "longrope",
        "type": "longrope",
        "rope_theta": 1e4,
        "short_factor": [1.0] * 8,
        "long_factor": [2.0] * 8,
        "original_max_position_embeddings": 32,
    },
}
# ONNX Runtime turns no fewer than 16 elements of a head, and these families turn half.
WIDE_HEADS = {"head_dim": 32, "hidden_size": 128}
OLD_GEMMA3 = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}, "rope_local_base_freq": 1e4}
GLOBAL_HEADS = {"global_head_dim": 32, "num_global_key_value_heads": 1}
GEMMA4 = SLIDING | GLOBAL_HEADS | {"hidden_size_per_layer_input": 0, "attention_k_eq_v": True}
OLD_GEMMA4 = {"allow_global_per_layer_attribute_access": True} | GLOBAL_HEADS
VISION = {"depth": 1, "num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 32, "out_hidden_size": 64}
VISION |= {"num_heads": 2, "num_attention_heads": 2, "head_dim": 16}


@dataclass(frozen=True)
class Family:
    model_type: str
    settings: dict = field(default_factory=dict)
    is_multimodal: bool = False
    old_settings: dict = field(default_factory=dict)


FAMILIES = {
    "ernie4_5": Family("ernie4_5"),
    "gemma": Family("gemma"),
    "gemma2": Family("gemma2", SLIDING),
    "gemma3": Family("gemma3_text", SLIDING, old_settings=OLD_GEMMA3),
    "gemma4": Family("gemma4_unified", GEMMA4, True, OLD_GEMMA4),
    "gemma4_moe": Family("gemma4", GEMMA4 | EXPERTS | {"enable_moe_block": True, "top_k_experts": 2}, True, OLD_GEMMA4),
    "gpt_oss": Family("gpt_oss", SLIDING | LOCAL_EXPERTS | {"intermediate_size": 64}),
    "granite": Family("granite", {"residual_multiplier": 0.5, "logits_scaling": 2.0, "attention_multiplier": 0.25}),
    "granite_moe": Family(
        "granitemoehybrid",
        LOCAL_EXPERTS
        | {"layer_types": ["attention"] * 2, "shared_intermediate_size": 64, "position_embedding_type": "rope"}
        | {"mamba_n_heads": 4},
    ),
    "hunyuan": Family("hunyuan_v1_dense"),
    "lfm2": Family("lfm2", SHORT_CONVOLUTIONS),
    "lfm2_moe": Family("lfm2_moe", SHORT_CONVOLUTIONS | EXPERTS | {"num_dense_layers": 1}),
    "llama": Family("llama"),
    "mistral": Family("mistral", {"sliding_window": WINDOW}),
    "mistral3": Family("mistral3", {"model_type": "mistral", "sliding_window": None}, True),
    "nemotron": Family("nemotron", WIDE_HEADS),
    "olmo": Family("olmo"),
    "phi": Family("phi", WIDE_HEADS),
    "phi3": Family("phi3", {"original_max_position_embeddings": 256}),
    "phi3_long": Family("phi3", LONG_ROPE),
    "qwen2": Family("qwen2"),
    "qwen2_5_vl": Family("qwen2_5_vl", MROPE, True),
    "qwen3": Family("qwen3"),
    "qwen3_vl": Family("qwen3_vl", MROPE, True),
    "qwen3_5": Family("qwen3_5", DELTA_NET, True),
    "qwen3_5_moe": Family("qwen3_5_moe", DELTA_NET | EXPERTS | {"shared_expert_intermediate_size": 64}, True),
    # The builder fails on a layer without RoPE.
    "smollm3": Family("smollm3", {"no_rope_layers": [1, 1]}),
}


@dataclass(frozen=True)
class Form:
    family: str
    precision: str = "fp32"
    options: tuple[str, ...] = ()
    provider: str = "cpu"

    def __str__(self):
        return "-".join([self.family, self.precision, self.provider, *self.options]).replace("/", "+")


FORMS = [
    *(Form(family, precision) for family in FAMILIES for precision in ("fp32", "int4")),
    Form("llama", "fp16"),
    Form("llama", "int8"),
    Form("llama", "int4", ("accuracy_level=0",)),
    Form("llama", "int4", ("use_qdq=true",)),
    Form("llama", "int4", ("algo_config=k_quant_mixed",)),
    Form("llama", "int4", ("is_symmetric=false", "block_size=16")),
    Form("llama", "int4", ("op_types_to_quantize=MatMul/Gather", "prune_lm_head=true")),
    Form("gemma", "int4", ("shared_embeddings=true",)),
    Form("llama", "fp32", ("kv_cache_quant_scheme=int8_per_tensor",)),
    Form("llama", "fp32", ("kv_cache_quant_scheme=int8_per_channel",)),
    Form("llama", "fp32", ("kv_cache_quant_scheme=int4_per_channel",)),
    Form("gemma2", "fp32", ("kv_cache_quant_scheme=int8_per_channel",)),
    Form("gemma2", "fp32", ("windowed_kv_cache=false",)),
    Form("gpt_oss", "int4", ("moe_quant_type=int8",)),
    Form("gpt_oss", "int4", ("qmoe_block_size=0",)),
    Form("qwen3_5", "fp16", ("linear_attn_op=gated_delta_net",), "cuda"),
    Form("llama", "fp16", provider="cuda"),
    Form("llama", "int4", provider="cuda"),
    Form("gemma2", "int4", provider="cuda"),
    Form("qwen3", "int4", provider="cuda"),
    Form("lfm2", "fp16", provider="cuda"),
    Form("gpt_oss", "fp16", provider="cuda"),
    Form("gpt_oss", "int4", ("qmoe_weights_prepacked=0",), "cuda"),
]


def add_mxfp4_experts(path):
    """The builder quantises GPT-OSS's experts from the form in which they are published."""
    import torch
    from safetensors.torch import load_file, save_file

    weights = load_file(path)
    for name in [name for name in weights if name.endswith(("experts.gate_up_proj", "experts.down_proj"))]:
        experts, depth, columns = weights[name].shape
        weights[f"{name}_blocks"] = torch.randint(256, (experts, columns, depth // 32, 16), dtype=torch.uint8)
        weights[f"{name}_scales"] = torch.full((experts, columns, depth // 32), 122, dtype=torch.uint8)
    save_file(weights, path, {"format": "pt"})


def save_checkpoint(family, folder):
    import torch
    import transformers

    torch.manual_seed(0)
    settings = SIZES | family.settings
    if family.is_multimodal:
        tokens = {key: value for key, value in SIZES.items() if key.endswith("token_id")}
        config = transformers.AutoConfig.for_model(
            family.model_type, text_config=settings, vision_config=VISION, **tokens
        )
        model = transformers.AutoModelForImageTextToText.from_config(config)
    else:
        config = transformers.AutoConfig.for_model(family.model_type, **settings)
        model = transformers.AutoModelForCausalLM.from_config(config)
    # Gains and biases start as ones and zeros, which would hide a mix-up.
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    if family.model_type == "gpt_oss":
        add_mxfp4_experts(folder / "model.safetensors")
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=save_byte_tokenizer(folder), **special).save_pretrained(
        folder
    )


def cache_scales(form, folder):
    """The option that a quantised cache needs."""
    scheme = next((option for option in form.options if option.startswith("kv_cache_quant_scheme")), None)
    if scheme is None:
        return []
    step = 0.03 if "int8" in scheme else 0.4
    scales = [step * (1 + channel / 64) for channel in range(32)] if "per_channel" in scheme else step
    (folder / "scales.json").write_text(json.dumps({"scales": {"k_scales": [scales] * 2, "v_scales": [scales] * 2}}))
    return [f"kv_cache_scale_file={folder / 'scales.json'}"]


def built(form):
    """The form's folder in the cache."""
    folder = CACHE / "models" / "builder" / str(form)
    if not folder.exists():
        from bench.generation.builder import build

        staging = folder.with_name(folder.name + ".partial")
        shutil.rmtree(staging, ignore_errors=True)
        family = FAMILIES[form.family]
        save_checkpoint(family, staging / "checkpoint")
        options = [*form.options, *cache_scales(form, staging), "exclude_embeds=false"]
        build(staging / "checkpoint", staging, form.precision, options, form.provider, family.old_settings)
        shutil.rmtree(staging / "checkpoint")
        staging.rename(folder)
    return folder
