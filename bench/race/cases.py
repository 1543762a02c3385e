"""What is raced: a model of the catalogue at one input size."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.models import catalogue
from bench.models.inputs import CachedTokens, InputSize, Table, Tokens
from bench.models.recipe import Recipe

DEFAULT_SETS = ("float", "overhead")

# The sets that have a figure of their own. The headline models are part of the float set.
_SCORED_SETS = [name for name in catalogue.SETS if name != "headline"]

# A sentence embedder mostly sees short queries, where reading the weights costs as much as the arithmetic.
_USUAL_SEQUENCES = {
    "minilm": (16, 128),
    "electra_small": (157,),
    "mpnet_base": (91,),
    "albert_base": (75,),
    "t5_small_encoder": (203,),
}

_PADDED_BATCH = 16
_TABLE_ROWS = 100_000

# The tokens of a prompt, which are also those in the cache when a single token follows.
_USUAL_PROMPT = 256


@dataclass(frozen=True)
class Case:
    recipe: Recipe
    size: InputSize

    @property
    def has_tokens(self) -> bool:
        return isinstance(self.recipe.inputs, Tokens | CachedTokens)

    @property
    def label(self) -> str:
        parts = [self.recipe.name]
        if self.size.batch != 1:
            parts.append(f"batch {self.size.batch}")
        if isinstance(self.recipe.inputs, CachedTokens):
            parts.append(f"a token after {self.size.past}" if self.size.past else f"prompt of {self.size.sequence}")
        elif self.has_tokens:
            parts.append(f"{self.size.sequence} tokens")
        return ", ".join(parts)

    @property
    def set_name(self) -> str:
        return next(name for name in _SCORED_SETS if self.recipe in catalogue.SETS[name])


def make_cases(recipes: Iterable[Recipe], batch: int | None = None, sequence: int | None = None) -> list[Case]:
    """One case for each model at the given sequence length or, without one, at each of its usual lengths.

    A decoder has two: a prompt of that length, and one token after it.
    """
    cases: list[Case] = []
    for recipe in recipes:
        cases.extend(Case(recipe, size) for size in _sizes(recipe, batch, sequence))
    return cases


def _sizes(recipe: Recipe, batch: int | None, sequence: int | None) -> list[InputSize]:
    if isinstance(recipe.inputs, CachedTokens):
        prompt = sequence or _USUAL_PROMPT
        return [InputSize(batch or 1, 1, past=prompt), InputSize(batch or 1, prompt)]
    if isinstance(recipe.inputs, Table):
        return [InputSize(batch or _TABLE_ROWS)]
    lengths = (sequence,) if sequence else _USUAL_SEQUENCES.get(recipe.name, (InputSize().sequence,))
    if recipe in catalogue.PADDED:
        return [InputSize(batch or _PADDED_BATCH, length, padded=True, shortest=1) for length in lengths]
    return [InputSize(batch or 1, length) for length in lengths]
