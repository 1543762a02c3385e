"""Trained models in float32, with samples to calibrate on and others to judge by."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from huggingface_hub import hf_hub_download, snapshot_download
from tokenizers import Tokenizer

from bench.models.cache import models_folder
from bench.models.inputs import Feeds


@dataclass(frozen=True)
class Subject:
    model: Path
    samples: list[Feeds]
    held_out: list[Feeds]
    is_decoder: bool = False


def _crops(names: list[str], count: int) -> list[Feeds]:
    """Of photographs that come with scikit-image."""
    from PIL import Image
    from skimage import data

    generator = np.random.default_rng(0)
    photographs = [Image.fromarray(getattr(data, name)()).convert("RGB") for name in names]
    crops: list[Feeds] = []
    for index in range(count):
        photograph = photographs[index % len(photographs)]
        side = int(min(photograph.size) * generator.uniform(0.4, 1))
        left, top = (int(generator.integers(size - side + 1)) for size in photograph.size)
        pixels = np.asarray(photograph.crop((left, top, left + side, top + side)).resize((224, 224))) / 255
        normalized = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        crops.append({"pixels": normalized.transpose(2, 0, 1)[None].astype(np.float32)})
    return crops


def _texts(tokenizer_file: str | Path, topic: str, count: int, length: int) -> list[np.ndarray]:
    """Pieces of the English prose that every Python has."""
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    tokenizer.no_padding()
    tokenizer.enable_truncation(length)
    words = topics[topic].split()
    pieces = (" ".join(words[start : start + length]) for start in range(0, count * length // 2, length // 2))
    return [np.array([tokenizer.encode(piece).ids]) for piece in pieces]


def resnet50() -> Subject:
    model = models_folder() / "trained_resnet50.onnx"
    if not model.exists():
        import torch
        import transformers

        model.parent.mkdir(parents=True, exist_ok=True)
        network = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50", return_dict=False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            example = (torch.zeros(1, 3, 224, 224),)
            torch.onnx.export(network.eval(), example, model, dynamo=False, opset_version=17, input_names=["pixels"])
    samples = _crops(["astronaut", "rocket", "camera", "immunohistochemistry"], 32)
    return Subject(model, samples, _crops(["coffee", "chelsea", "hubble_deep_field", "coins"], 48))


def minilm() -> Subject:
    tokenizer = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")

    def feeds(topic: str) -> list[Feeds]:
        texts = _texts(tokenizer, topic, 24, 128)
        return [{"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids} for ids in texts]

    return Subject(
        Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), feeds("types"), feeds("compound")
    )


def smollm2_checkpoint() -> Path:
    files = ["*.json", "*.safetensors", "*.txt", "*.jinja"]
    return Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files))


def smollm2() -> Subject:
    folder = models_folder() / "decoders" / "trained-135M-fp32"
    if not (folder / "genai_config.json").exists():
        from bench.generation.builder import build

        build(smollm2_checkpoint(), folder, "fp32")

    def feeds(topic: str, count: int) -> list[Feeds]:
        return [{"input_ids": ids} for ids in _texts(folder / "tokenizer.json", topic, count, 256)]

    return Subject(folder / "model.onnx", feeds("types", 8), feeds("compound", 8), is_decoder=True)


SUBJECTS: dict[str, Callable[[], Subject]] = {"resnet50": resnet50, "minilm": minilm, "smollm2": smollm2}
