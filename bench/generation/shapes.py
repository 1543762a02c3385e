"""The decoders that are raced, and their files in the cache: a checkpoint, the builder's folders and a GGUF file."""

import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.models.cache import models_folder

_TOKENIZER_SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _llama(width: int, hidden: int, layers: int, heads: int, shared_heads: int, vocabulary: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": hidden,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": shared_heads,
        "vocab_size": vocabulary,
        "max_position_embeddings": 8192,
        "tie_word_embeddings": True,
    }


# A published model, or the sizes of a Llama whose seeded weights are bfloat16, as published ones are.
SHAPES: Mapping[str, str | Mapping[str, int]] = {
    "135M": _TOKENIZER_SOURCE,
    "360M": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "1.2B": _llama(2048, 8192, 16, 32, 8, 128256),
    "1.2B-128": _llama(1536, 8960, 22, 12, 2, 151936),
}


@dataclass(frozen=True)
class Form:
    """How the builder is asked for it."""

    precision: str
    options: tuple[str, ...] = ()
    provider: str = "cpu"


FORMS = {
    "int4": Form("int4"),
    "int4-level0": Form("int4", ("accuracy_level=0",)),
    "int4-qdq": Form("int4", ("use_qdq=true", "shared_embeddings=false")),
    "mixed": Form("int4", ("algo_config=k_quant_mixed",)),
    "int8": Form("int8", ("accuracy_level=4",)),
    "int8-level0": Form("int8", ("accuracy_level=0",)),
    "q4f16": Form("int4", ("matmulnbits_weights_prepacked=0",), "cuda"),
    "fp16": Form("fp16", (), "cuda"),
    "fp32": Form("fp32"),
}


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    path = models_folder() / "decoders" / name
    if not path.exists():
        staging = path.with_name(f"{name}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        make(staging)
        staging.rename(path)
    return path


def checkpoint(shape: str) -> Path:
    def save(folder: Path) -> None:
        import torch
        import transformers

        source = SHAPES[shape]
        torch.manual_seed(0)
        if isinstance(source, str):
            network = transformers.AutoModelForCausalLM.from_pretrained(source)
        else:
            network = transformers.LlamaForCausalLM(transformers.LlamaConfig(**source)).bfloat16()
        network.save_pretrained(folder)
        tokenizer = source if isinstance(source, str) else _TOKENIZER_SOURCE
        transformers.AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)

    return _cached(f"{shape}-checkpoint", save)


def _quantize_as_bnb4(original: Path, destination: Path) -> None:
    import onnx
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

    quantizer = MatMulBnb4Quantizer(onnx.load(original), MatMulBnb4Quantizer.NF4, block_size=64)
    quantizer.process()
    quantizer.model.save_model_to_file(str(destination), True)


def _quantize_dynamically(original: Path, destination: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(original, destination, ["MatMul"], use_external_data_format=True, extra_options=options)


# The forms that onnx-community publishes and the builder does not write.
QUANTIZERS = {"bnb4": _quantize_as_bnb4, "dynamic-int8": _quantize_dynamically}


def onnx_folder(shape: str, form: str) -> Path:
    """`form` is one of `FORMS` or of `QUANTIZERS`."""

    def export(folder: Path) -> None:
        from bench.generation.builder import build

        build(checkpoint(shape), folder, FORMS[form].precision, FORMS[form].options, FORMS[form].provider)

    def quantize(folder: Path) -> None:
        original = onnx_folder(shape, "fp32")
        shutil.copytree(original, folder, ignore=shutil.ignore_patterns("model.onnx*"), dirs_exist_ok=True)
        QUANTIZERS[form](original / "model.onnx", folder / "model.onnx")

    return _cached(f"{shape}-{form}", quantize if form in QUANTIZERS else export)


def gguf_file(shape: str, llama_programs: Path) -> Path:
    """Q4_0 throughout, which is the builder's int4: blocks of 32, with no zero points."""

    def convert(folder: Path) -> None:
        from bench.generation.gguf_export import write_gguf

        write_gguf(checkpoint(shape), folder / "f16.gguf")
        command = [llama_programs / "llama-quantize", "--pure", folder / "f16.gguf", folder / "model.gguf", "Q4_0"]
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        (folder / "f16.gguf").unlink()

    return _cached(f"{shape}-gguf", convert) / "model.gguf"
