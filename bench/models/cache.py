"""The folder of model files, filled on demand."""

import os
import shutil
import tempfile
from pathlib import Path

from bench.models.recipe import Download, Pipeline, Quantization, Recipe


def models_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sardonyx" / "models"


def cached_path(recipe: Recipe) -> Path:
    """Where the model's file is, or will be."""
    return models_folder() / f"{recipe.name}.onnx"


def fetch(recipe: Recipe, force: bool = False) -> Path:
    """Returns the model's file, making it first if it is missing or `force` is set."""
    path = cached_path(recipe)
    if path.exists() and not force:
        return path

    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as staging:
        staged = Path(staging) / path.name
        _make(recipe, staged)
        # The model moves last, so that once it exists its external data does too.
        for data_file in staged.parent.glob(f"{staged.name}.*"):
            data_file.replace(path.with_name(data_file.name))
        staged.replace(path)
    return path


def _make(recipe: Recipe, destination: Path) -> None:
    # These imports take seconds, and a full cache does not need them installed.
    if isinstance(recipe.source, Download):
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(recipe.source.repository, recipe.source.filename), destination)
    elif isinstance(recipe.source, Pipeline):
        from bench.models.pipelines import fit_and_convert

        fit_and_convert(recipe.source.name, recipe.inputs, destination)
    elif isinstance(recipe.source, Quantization):
        from bench.models.quantization import quantize

        quantize(fetch(recipe.source.original), recipe.source.scheme, recipe.inputs, destination)
    else:
        from bench.models.export import export

        export(recipe.source, recipe.inputs, destination)
