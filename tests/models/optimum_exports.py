"""Exports models with Optimum, into the cache. It needs an older `transformers`, so it gets a folder of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sardonyx"
PACKAGES = [
    "optimum==2.1.*",
    "optimum-onnx==0.1.0",
    "transformers==4.57.*",
    "huggingface-hub==0.36.*",
    "tokenizers==0.22.*",
]
HTTP_PACKAGES = ["requests", "urllib3", "certifi", "idna", "charset-normalizer"]
EXPORT = "import sys; from optimum.exporters.onnx import main_export; main_export(*sys.argv[1:], do_validation=False)"
EXPORT_RANDOM = """
import json, sys, torch, transformers
from optimum.exporters.onnx import onnx_export_from_model
model_type, implementation, settings, folder = sys.argv[1:]
torch.manual_seed(0)
config = transformers.AutoConfig.for_model(model_type, **json.loads(settings))
model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation=implementation).eval()
onnx_export_from_model(model, folder, task="text-generation-with-past", do_validation=False, no_post_process=True)
"""


def optimum_folder():
    folder = CACHE / "optimum"
    if not folder.exists():
        staging = folder.with_suffix(".partial")
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target", staging]
        subprocess.run([*install, *PACKAGES, *HTTP_PACKAGES], check=True)
        staging.rename(folder)
    return folder


def exported(repository, task):
    """The folder of the model's files."""
    folder = CACHE / "models" / repository.replace("/", "--")
    if not folder.exists():
        staging = folder.with_suffix(".partial")
        environment = os.environ | {"PYTHONPATH": str(optimum_folder())}
        subprocess.run([sys.executable, "-c", EXPORT, repository, staging, task], env=environment, check=True)
        staging.rename(folder)
    return folder


def exported_with_random_weights(model_type, implementation, settings, folder):
    """The file of a decoder that takes a past."""
    environment = os.environ | {"PYTHONPATH": str(optimum_folder())}
    arguments = [model_type, implementation, json.dumps(settings), folder]
    subprocess.run([sys.executable, "-c", EXPORT_RANDOM, *arguments], env=environment, check=True)
    return folder / "model.onnx"
