"""Exports models with Optimum, into the cache. It needs an older `transformers`, so it gets a folder of its own."""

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
