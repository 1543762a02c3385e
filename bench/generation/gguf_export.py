"""Writes a Llama checkpoint for llama.cpp to time. It has no tokenizer, and Q and K are not reordered for its RoPE."""

from pathlib import Path

import gguf
import transformers


def write_gguf(checkpoint: Path, destination: Path) -> None:
    network = transformers.AutoModelForCausalLM.from_pretrained(checkpoint)
    config = network.config
    writer = gguf.GGUFWriter(destination, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weights in network.named_parameters():
        stored = weights.detach().half() if weights.ndim > 1 else weights.detach().float()
        writer.add_tensor(str(names.get_name(name, try_suffixes=[".weight"])), stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
