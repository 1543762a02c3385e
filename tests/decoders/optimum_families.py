"""Tiny decoders with random weights, of every family that Optimum exports with a cache and Transformers has."""

import json
import os
import subprocess
import sys

from tests.decoders.builder_families import LOCAL_EXPERTS, SIZES, SLIDING, WINDOW
from tests.models.optimum_exports import CACHE, optimum_folder

# Configurations compute these, or take them under other names.
WITHOUT_GROUPS = {"head_dim": None, "num_key_value_heads": None}
BART = WITHOUT_GROUPS | {"decoder_layers": 2, "decoder_attention_heads": 4, "decoder_ffn_dim": 128}
BART |= {"decoder_start_token_id": 1, "init_std": 0.1}

# Transformers fails to import GPT-BigCode beside today's PyTorch, and InternLM2 is not part of it.
FAMILIES = {
    "arcee": {},
    "bart": BART,
    "bigbird_pegasus": BART,
    "blenderbot": BART,
    "blenderbot-small": BART,
    "bloom": WITHOUT_GROUPS,
    "codegen": WITHOUT_GROUPS | {"rotary_dim": 8},
    "cohere": {},
    "deepseek_v3": {"num_key_value_heads": 4, "head_dim": None, "qk_rope_head_dim": 8, "qk_nope_head_dim": 16}
    | {"v_head_dim": 16, "q_lora_rank": 32, "kv_lora_rank": 32, "first_k_dense_replace": 2},
    "falcon": WITHOUT_GROUPS,
    "gemma": {},
    "gemma2": SLIDING,
    "gemma3_text": SLIDING,
    "glm": {},
    "gpt2": WITHOUT_GROUPS,
    "gpt_neo": WITHOUT_GROUPS | {"attention_types": [[["global", "local"], 1]], "num_layers": 2, "window_size": WINDOW},
    "gpt_neox": WITHOUT_GROUPS,
    "gpt_oss": SLIDING | LOCAL_EXPERTS,
    "gptj": WITHOUT_GROUPS | {"rotary_dim": 8},
    "granite": {},
    "helium": {},
    "llama": {},
    "marian": BART | {"decoder_vocab_size": SIZES["vocab_size"]},
    "mbart": BART,
    "mistral": {"sliding_window": WINDOW},
    "mpt": WITHOUT_GROUPS | {"max_seq_len": 256},
    "nemotron": {},
    "olmo": {},
    "olmo2": {},
    "opt": WITHOUT_GROUPS | {"ffn_dim": 128, "init_std": 0.1},
    "pegasus": BART,
    "phi": {"num_key_value_heads": 4},
    "phi3": {},
    "qwen2": {},
    "qwen3": {},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 64},
    "smollm3": {"no_rope_layers": [1, 0]},
    "stablelm": {},
}

EXPORT = """
import json, pathlib, sys, torch, transformers
from optimum.exporters.onnx import onnx_export_from_model
for model_type, settings in json.loads(sys.argv[2]).items():
    folder = pathlib.Path(sys.argv[1], model_type)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(model_type, **settings))
    staging = folder.with_suffix(".partial")
    onnx_export_from_model(model.eval(), staging, task="text-generation-with-past", do_validation=False)
    staging.rename(folder)
"""


def exported(family):
    """The family's folder in the cache. All that are missing are made at once, because importing takes longest."""
    folder = CACHE / "models" / "optimum"
    if not (folder / family).exists():
        missing = {
            name: {key: value for key, value in (SIZES | FAMILIES[name]).items() if value is not None}
            for name in [family, *FAMILIES]
            if not (folder / name).exists()
        }
        environment = os.environ | {"PYTHONPATH": str(optimum_folder())}
        subprocess.run([sys.executable, "-c", EXPORT, folder, json.dumps(missing)], env=environment, check=False)
    assert (folder / family).exists(), f"Optimum could not export {family}"
    return folder / family
