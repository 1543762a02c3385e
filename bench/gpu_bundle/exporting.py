"""Makes the models' files, each in a process of its own: `python -m bench.gpu_bundle.exporting MODEL PRECISION`."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bench.gpu_bundle.machine import count_cores
from bench.gpu_bundle.parts import Deadline, ProgramError, python_module, run_program
from bench.models import cache, catalogue
from bench.models.half_precision import save_as_float16
from bench.models.recipe import Export, Quantization, Recipe

_DOWNLOADED_WEIGHTS = ("resnet50", "minilm", "whisper_tiny_encoder")


class ModelFile(NamedTuple):
    model: str
    precision: str = "float32"

    @property
    def recipe(self) -> Recipe:
        """With seeded weights in place of any that would be downloaded."""
        recipe = catalogue.RECIPES[self.model]
        return replace(recipe, source=Export(f"offline.{self.model}")) if self.model in _DOWNLOADED_WEIGHTS else recipe

    @property
    def path(self) -> Path:
        path = cache.cached_path(self.recipe)
        return path if self.precision == "float32" else path.with_stem(f"{self.model}_{self.precision}")

    @property
    def original(self) -> "ModelFile":
        """The exported file that this one is, or is made from."""
        source = self.recipe.source
        return ModelFile(source.original.name if isinstance(source, Quantization) else self.model)


def export_missing(files: Iterable[ModelFile], deadline: Deadline) -> list[str]:
    """Returns a line for each file that could not be made."""
    families = defaultdict(list)
    for file in files:
        families[file.original].append(file)

    def export(original: ModelFile) -> list[str]:
        failures = []
        for file in dict.fromkeys([original, *families[original]]):
            try:
                if not file.path.exists():
                    run_program(python_module(__name__, *file), deadline)
            except ProgramError as error:
                failures.append(f"FAIL exporting {file.path.name}: {error}")
                if file == original:
                    break
        return failures

    with ThreadPoolExecutor(count_cores()) as pool:
        return [failure for failures in pool.map(export, families) for failure in failures]


def _export(file: ModelFile) -> None:
    exported = cache.fetch(file.recipe)
    if file.precision == "float16":
        partial = file.path.with_suffix(".partial")
        save_as_float16(exported, partial)
        partial.replace(file.path)


if __name__ == "__main__":
    _export(ModelFile(*sys.argv[1:]))
